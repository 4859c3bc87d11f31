"""Small pages to read."""

from groundwire._reader.html import read_web_page

URL = "https://example.com/guide/tides.html"
SENTENCES = [
    "The tide rises twice a day along this coast, and the second flood is usually the higher of the two.",
    "Boats that draw more than two metres should wait outside the bar until an hour before high water.",
    "In winter the channel moves north, so the buoys are lifted, surveyed and laid again every April.",
    "Visitors may lie alongside the east quay, where there is fresh water, power and a sheltered berth.",
]
PROSE = "".join(f"<p>{sentence}</p>" for sentence in SENTENCES)


def page(body, head="<title>Tides</title>"):
    return f"<!doctype html><html><head>{head}</head><body>{body}</body></html>"


def in_template(article, head="<title>Tides of the estuary | Harbour News</title>"):
    """An article amid what a real site puts around one."""
    menu = "".join(f'<li class="menu-item item-{n}"><a href="/s/{n}">Section {n}</a></li>' for n in range(25))
    teasers = "".join(
        f'<li class="teaser"><a href="/story/{n}">Another story, number {n}</a></li>' for n in range(8)
    )
    return page(
        f'<header class="site-header"><nav class="menu"><ul>{menu}</ul></nav></header>'
        '<div class="cookie-banner"><p>We use cookies to improve your experience on this website.</p></div>'
        f'<main class="site-main"><article class="post"><h1 class="entry-title">Tides of the estuary</h1>'
        f'<div class="entry-content">{article}</div></article></main>'
        f'<aside class="sidebar"><h3 class="widget-title">Related</h3><ul>{teasers}</ul></aside>'
        '<footer class="site-footer"><p>Copyright Harbour News. All rights reserved.</p></footer>',
        head,
    )


def fetch(html, **options):
    return read_web_page(html.encode(), URL, **options)


def visible(html, **options):
    return fetch(html, full=True, **options).content
