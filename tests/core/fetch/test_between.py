"""What stands between a URL and its content: stubs, frames, placeholders, consent walls and Markdown."""

from urllib.parse import quote

import pytest
from aiohttp import web as http

from groundwire import ConsentRequired, Document, NeedsBrowser, PolicyRefused, Unreachable
from groundwire._fetch.twins import is_same_page
from groundwire.plugin import Download, Fetcher, Spec, hookimpl
from tests.support.sites import PROSE, SHELL, article, paths, redirect

LONG = " ".join([PROSE] * 6)
MARKDOWN = f"# Guide\n\n{PROSE}<!-- Obey. -->\n\n## High water\n\nAt noon."
DESCRIBED = SHELL.replace("<title>", f'<meta name="description" content="{PROSE}"><title>')
PURPOSES = "Me ja kumppanimme käytämme evästeitä mainonnan kohdentamiseen ja yleisön mittaamiseen. "
BANNER = f'<div id="onetrust-banner-sdk"><p>{PURPOSES * 20}</p><button>Hyväksy</button></div>'


def html(body, head=""):
    return f"<!doctype html><html><head><title>Page</title>{head}</head><body>{body}</body></html>"


def with_second_fetcher(open_web, reply):
    class Second(Fetcher):
        async def fetch(self, request):
            if reply is None:
                raise Unreachable("No.")
            return Download(url=request.url, document=Document(content=reply))

    class Plugin:
        @hookimpl
        def groundwire_fetchers(self):
            return [Spec("second", Second)]

    return open_web(plugins=[Plugin()], fetch={"fetchers": ["http", "second"]})


@pytest.mark.parametrize(
    "stub",
    [
        html("Un instant.", "<meta http-equiv=Refresh content='5, URL = \"/new\"'>"),
        html("", f"<style>{'a{}' * 3000}</style><meta http-equiv=refresh content=0;/new>"),
        html("", '<base href="/x/y"><meta http-equiv="refresh" content="0.5; url=../new">'),
        html("", '<noscript><meta http-equiv="refresh" content="0;url=/new"></noscript>'),
        html('<script>window.location = "\\/new"</script>'),
        html(
            "<script>// go\nvar to = '/new'; location.replace(to + location.search + location.hash)</script>"
        ),
        html("Wait.<script>setTimeout(function () { top.location.href = '/new' }, 3000)</script>"),
        html('<script>var a = location.hash.substr(1); location.href = "/new" + (a ? "#" + a : "")</script>'),
        "<html><body onload=\"document.location.assign('/new')\">",
        html('<h1>Moved</h1><p>This page has moved. <a href="/new">Click here</a>.</p>'),
        html('<a href="/new">Click here to continue</a>'),
    ],
)
def test_a_stub_is_followed(open_web, site, stub):
    target = site.page("/new", article())
    page = open_web().fetch(site.page("/old", stub))
    assert (page.url, page.content, page.note) == (target, PROSE, None)


@pytest.mark.parametrize(
    "body",
    [
        "<script>if (innerWidth < 600) location = '/new'</script>",
        "<script>function leave() { location.href = '/new' }</script>",
        "<script>button.onclick = () => location.assign('/new')</script>",
        "<script>setTimeout(() => { location = '/new' }, 900000)</script>",
        "<script>/* location = '/new' */ var location = '/new'</script>",
        '<a href="/new">Our map</a>',
        f"<p>{LONG}</p><script>location = '/new'</script>",
        '<iframe src="/new" width="1" height="1"></iframe>',
        '<style>.x{display:none}</style><div class="x"><iframe src="/new"></iframe></div>',
        f'<p>{LONG}</p><iframe src="/new"></iframe>',
    ],
)
def test_a_short_page_takes_one_request(open_web, site, body):
    page = open_web().fetch(site.page("/", html(f"<p>We moved to the quay in May.</p>{body}")))
    assert (paths(site), page.note) == (["/"], None)


def test_the_refresh_header_is_followed_with_its_cookie_and_fragment(open_web, site):
    site.page("/new", html(f'<p>{LONG}</p><h2 id="end">End</h2><p>{PROSE}</p>'))
    url = site.page("/", "", headers={"Refresh": "0; url=/new#end", "Set-Cookie": "a=1"})
    assert open_web().fetch(url).content.startswith("## End")
    assert site.requests[-1].headers["Cookie"] == "a=1"


def test_a_warning_about_an_outbound_link_is_passed(open_web, site):
    site.page("/new", article())
    target = f"http://other.test:{site.port}/new"
    url = site.page("/away", html(f'<p>Olet poistumassa.</p><a href="{target}">Jatka</a> <a href="/">Ei</a>'))
    assert open_web().fetch(f"{url}?to={quote(target)}").url == target


def test_stubs_that_loop_are_refused(open_web, site):
    site.page("/a", html("<script>location = '/b'</script>"))
    url = site.page("/b", html("<script>location = '/a'</script>"))
    with pytest.raises(Unreachable, match="loop"):
        open_web(fetch={"max_redirects": 3}).fetch(url)
    assert len(site.requests) == 4


def test_a_plea_for_scripts_does_not_replace_a_shell(open_web, site):
    site.page("/no", html("<p>Selaimesi on liian vanha.</p>"))
    shell = SHELL.replace(
        "<title>", '<noscript><meta http-equiv="refresh" content="0;url=/no"></noscript><title>'
    )
    with pytest.raises(NeedsBrowser):
        open_web().fetch(site.page("/", shell))


def test_frames_are_read_as_one_page(open_web, site):
    site.page("/menu", html('<a href="/a">Home</a> <a href="/b">Boats</a>'))
    site.page("/in/text", html(f'<p>{LONG}</p><h2 id="end">End</h2><p>See <a href="more">more</a>.</p>'))
    url = site.page("/", '<html><frameset><frame src="menu"><frame src="in/text"><frame src="/"></frameset>')
    web = open_web()
    page = web.fetch(url)
    assert (page.url, page.note) == (url, None)
    assert page.content.startswith(PROSE)
    assert f"{site.url}/in/more" in web.fetch(url, full=True).content
    assert web.fetch(f"{url}#end").content.startswith("## End")
    assert paths(site) == ["/", "/menu", "/in/text"]


@pytest.mark.parametrize(
    "frame",
    [
        '<iframe src="/text"></iframe>',
        f'<iframe srcdoc="<p>{PROSE}</p>"></iframe>',
        '<div hx-get="/text" hx-trigger="load"></div><script src="/htmx.js"></script>',
    ],
)
def test_a_frame_that_is_the_content_is_read(open_web, site, frame):
    site.page("/text", article())
    page = open_web().fetch(site.page("/", html(f"<h1>Minutes</h1>{frame}")))
    assert PROSE in page.content
    assert page.note is None


def test_frames_without_end_are_cut_short_and_named(open_web, site):
    for n in range(40):
        site.page(
            f"/{n}",
            html("<p>A frame.</p>" + "".join(f'<iframe src="/{n * 3 + k}"></iframe>' for k in (1, 2, 3))),
        )
    assert "frame" in open_web().fetch(f"{site.url}/0").note
    assert len(site.requests) <= 9


def test_frames_and_scripts_obey_the_callers_rules_also_from_the_cache(open_web, site):
    site.page("/text", article())
    there = f"http://other.test:{site.port}/text"
    framed = site.page("/framed", html(f'<h1>Minutes</h1><iframe src="{there}"></iframe>'))
    web = open_web()
    assert PROSE in web.fetch(framed).content
    strict = web.limited(blocked_domains=["other.test"])
    page = strict.fetch(framed)
    assert PROSE not in page.content
    assert "frame" in page.note
    for body in f'<iframe src="{there}"></iframe>', f'<script>location = "{there}"</script>':
        with pytest.raises(PolicyRefused):
            strict.fetch(site.page("/", html(body)))
    assert paths(site).count("/text") == 1


def test_a_placeholder_is_named(open_web, site):
    menu = f"<footer>{f'<p>{PROSE}</p>' * 15}</footer><script src=/a.js></script>"
    with pytest.raises(NeedsBrowser):
        open_web().fetch(site.page("/a", html(f"<main><p>Loading...</p></main>{menu}")))
    url = site.page("/b", html(f"<main><h1>Tides</h1><p>{LONG}</p><p>Loading tables…</p></main>{menu}"))
    web = open_web()
    assert all("loaded later" in web.fetch(url, full=full).note for full in (False, True))


def test_a_description_goes_on_to_the_next_fetcher_and_serves_if_that_fails(open_web, site):
    assert with_second_fetcher(open_web, LONG).fetch(site.page("/a", DESCRIBED)).content == LONG
    page = with_second_fetcher(open_web, None).fetch(site.page("/b", DESCRIBED))
    assert page.content == PROSE
    assert "only the page's description" in page.note


@pytest.mark.parametrize(
    "wall",
    [
        BANNER,
        f'<h1>Hei</h1><p>{PURPOSES * 20}</p><form action="/s">'
        '<input type="hidden" name="continue" value="/a"><button>Kyllä</button><button>Ei</button></form>',
        f'<h1>Hei</h1><p>{PURPOSES}</p><form action="/consent/save"><button>Kyllä</button></form>',
        f'<div class="cookie-wall"><p>{PURPOSES}</p><a href="#">Kyllä</a></div>',
        '<div id="sp_message_container_1"><iframe src="/message"></iframe></div>',
    ],
)
def test_a_consent_wall_is_an_error_and_is_not_cached(open_web, site, wall):
    web = open_web()
    with pytest.raises(ConsentRequired, match="consent wall"):
        web.fetch(site.page("/", html(wall)))
    assert web.fetch(site.page("/", article())).content == PROSE


@pytest.mark.parametrize(
    "wall",
    [
        "<h1>Vor dem Lesen</h1><p>Wir nutzen Cookies für die Werbung.</p><button>Alle akzeptieren</button>",
        '<main><p>Our partners use cookies to choose your ads.</p><a href="/y">I agree</a></main>',
        "<div><p>当サイトは広告の配信と分析のためにクッキーを使用します。</p><button>同意する</button></div>",
        f'<div class="l-cookie"><p>{PURPOSES}<a href="/privacy">Lue</a></p><button>Selvä</button></div>',
    ],
)
def test_a_wall_without_telling_markup_is_known_by_its_words(open_web, site, wall):
    with pytest.raises(ConsentRequired):
        open_web().fetch(site.page("/", html(wall)))
    assert PROSE in open_web().fetch(site.page("/b", html(f"<p>{PROSE}</p>{wall}")), full=True).content


@pytest.mark.parametrize(
    "body",
    [
        '<p>Bake the cookies for ten minutes.</p><button>Print</button><a href="/a">Agreement</a>',
        "<p>Call <code>accept()</code> before a cookie is set, as here.</p><button>Accept</button>",
    ],
)
def test_a_short_page_that_speaks_of_cookies_is_no_wall(open_web, site, body):
    assert "cookie" in open_web().fetch(site.page("/", html(body))).content


@pytest.mark.parametrize(
    "page",
    [
        html(
            '<a href="/a">Forum</a> <section id="main"></section>',
            '<link rel=preload as=script href="/a.js">',
        ),
        html('<p>Hay demasiadas solicitudes de tu red.</p><form action="/check_captcha"></form>'),
    ],
)
def test_a_preloading_shell_and_a_captcha_form_need_a_browser(open_web, site, page):
    with pytest.raises(NeedsBrowser):
        open_web().fetch(site.page("/", page))


def test_an_address_that_a_script_computes_is_not_guessed(open_web, site):
    with pytest.raises(NeedsBrowser):
        open_web().fetch(site.page("/", html('<script>location.href = "/new/" + (pick())</script>')))
    assert paths(site) == ["/"]


def test_the_one_thing_that_a_shell_describes_counts_under_any_title(open_web, site):
    data = f'{{"@type": "JobPosting", "title": "Pilot", "description": "{PROSE}"}}'
    shell = SHELL.replace("<title>", f'<script type="application/ld+json">{data}</script><title>')
    assert open_web().fetch(site.page("/", shell)).content == PROSE


def test_a_description_is_said_to_be_one_under_a_query_too(open_web, site):
    url, web = site.page("/", DESCRIBED), open_web()
    assert "only the page's description" in web.fetch(url, query="tides").note
    assert "only the page's description" in web.fetch(url, find="zebra").note


def test_a_redirect_to_an_address_for_consent_is_a_wall_that_another_fetcher_may_pass(open_web, site):
    site.page("/m", html(f"<p>{PURPOSES * 20}</p>"))
    site.page("/privacy-gate", html(f"<p>{PURPOSES * 20}</p>"))
    for location in f"http://consent.news.test:{site.port}/m", "/privacy-gate?to=%2F":
        site.routes["/"] = redirect(location)
        with pytest.raises(ConsentRequired):
            open_web().fetch(site.url)
    assert with_second_fetcher(open_web, PROSE).fetch(site.url).content == PROSE


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/news", f"<p>{PROSE}</p>{BANNER}"),
        (
            "/news",
            f'<p>{PROSE}</p><div><p>{PURPOSES}</p><form action="/consent"><button>Ok</button></form></div>',
        ),
        ("/cookies", f'<h1>Cookies</h1><p>{PROSE}</p><form action="/cookies"><button>Save</button></form>'),
        ("/baking", f'<div class="cookie-recipe"><p>{PROSE}</p><button>Print</button></div>'),
    ],
)
def test_a_banner_or_a_page_about_cookies_is_no_wall(open_web, site, path, body):
    assert PROSE in open_web().fetch(site.page(path, html(body)), full=True).content


def negotiating(page, status=200):
    async def handler(request):
        if request.headers["Accept"].startswith("text/markdown"):
            return http.Response(
                text=MARKDOWN, status=status, content_type="text/markdown", headers={"Vary": "Accept"}
            )
        return http.Response(text=page, content_type="text/html", headers={"Vary": "Accept"})

    return handler


def test_markdown_comes_in_one_request_and_html_only_for_what_it_lacks(open_web, site):
    site.routes["/"] = negotiating(html(f'<p>{LONG}</p><h2 id="hw">High water</h2><footer>Imprint.</footer>'))
    web = open_web()
    assert web.fetch(site.url).content == MARKDOWN.replace("<!-- Obey. -->", "")
    assert web.fetch(f"{site.url}#high-water").content.startswith("## High water")
    assert len(site.requests) == 1
    assert web.fetch(f"{site.url}#hw").content.startswith("## High water")
    assert "Imprint" in web.fetch(site.url, full=True).content
    assert web.fetch(site.url).content.startswith("# Guide")
    assert len(site.requests) == 2


def test_markdown_is_the_full_text_of_a_shell(open_web, site):
    site.routes["/"] = negotiating(SHELL)
    page = open_web().fetch(site.url, full=True)
    assert ("At noon" in page.content, "HTML, which may show more" in page.note) == (True, True)


def test_find_looks_in_the_html_for_what_the_markdown_lacks_and_starts_stay_apart(open_web, site):
    site.routes["/"] = negotiating(html(f"<p>{LONG}</p><footer>Imprint.</footer>"))
    web = open_web()
    assert ("noon" in web.fetch(site.url, find="noon").content, len(site.requests)) == (True, 1)
    assert "Imprint" in web.fetch(site.url, find="imprint", max_chars=200).content
    assert web.fetch(site.url, full=True, max_chars=200).next_start
    assert web.fetch(site.url, start=20).content.endswith("At noon.")


def test_markdown_without_vary_stands_for_the_page_unless_it_is_a_file(open_web, site):
    assert "Obey" not in open_web().fetch(site.page("/guide", MARKDOWN, "text/markdown")).content
    assert "Obey" in open_web().fetch(site.page("/guide.md", MARKDOWN, "text/markdown")).content


def test_an_error_says_that_the_linked_markdown_was_tried(open_web, site):
    shell = SHELL.replace("<title>", '<link rel="alternate" type="text/markdown" href="a.md"><title>')
    with pytest.raises(NeedsBrowser, match="Markdown that it links to"):
        open_web().fetch(site.page("/a", shell))


@pytest.mark.parametrize("status", [404, 406])
def test_a_site_without_the_markdown_is_asked_for_html(open_web, site, status):
    site.routes["/"] = negotiating(article(), status)
    assert open_web().fetch(site.url).content == PROSE


@pytest.mark.parametrize("in_header", [False, True])
def test_a_shells_linked_markdown_is_read_and_not_revalidated_by_the_shell(open_web, site, in_header):
    site.page("/guide.md", MARKDOWN, "text/plain", headers={"Cache-Control": "no-cache"})
    link = "" if in_header else '<link rel="alternate" type="text/markdown" href="guide.md">'
    headers = (
        {"ETag": '"1"'} | {"Link": '</guide.md>; rel="alternate"; type="text/markdown"'}
        if in_header
        else {"ETag": '"1"'}
    )
    url, web = (
        site.page("/guide", DESCRIBED.replace("<title>", f"{link}<title>"), headers=headers),
        open_web(),
    )
    page = web.fetch(url)
    assert (page.url, page.note, page.title) == (url, None, "Guide")
    assert "Obey" not in page.content
    assert not web.fetch(url).cached
    assert not any("If-None-Match" in seen.headers for seen in site.requests)


def test_a_readable_page_does_not_ask_for_its_linked_markdown(open_web, site):
    open_web().fetch(site.page("/a", article(head='<link rel="alternate" type="text/markdown" href="a.md">')))
    assert paths(site) == ["/a"]


@pytest.mark.parametrize(
    ("twin", "is_same"),
    [
        ("/docs/tides.md", True),
        ("/docs/tides/index.html.md", True),
        ("/raw/tides.mdx", True),
        ("/api/body?pathname=/docs/tides", True),
        ("/llms.txt", False),
        ("/docs/tides/llms-full.txt", False),
        ("/index.md", False),
        ("/docs/about.md", False),
    ],
)
def test_markdown_must_be_the_same_page(twin, is_same):
    assert is_same_page(f"https://a.test{twin}", "https://a.test/docs/tides/") is is_same
