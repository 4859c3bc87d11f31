from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings, strategies as st

from groundwire._reader.html import read_html, read_web_page
from groundwire._reader.html.tree import MAX_TAGS
from groundwire.errors import TooLarge
from tests.core.reading.html.pages import PROSE, SENTENCES, URL, fetch, in_template, page, visible


def test_the_template_is_dropped_from_content_and_kept_in_the_full_text():
    document = fetch(in_template(PROSE))
    assert "\n\n".join(SENTENCES) in document.content
    for boilerplate in ("Section 3", "We use cookies", "Another story", "All rights reserved"):
        assert boilerplate not in document.content
        assert boilerplate in visible(in_template(PROSE))
    assert "### Related" in visible(in_template(PROSE))
    assert read_html(in_template(PROSE), URL).content == document.content


def test_a_plain_page_is_kept_whole_but_for_its_landmarks():
    html = page(f"<nav><a href=/>Home</a></nav><h1>Tides</h1>{PROSE}<p>Ends.</p><footer>Imprint</footer>")
    assert read_html(html).content == "\n\n".join(["# Tides", *SENTENCES, "Ends."])


@pytest.mark.parametrize("wrap", [in_template, page])
@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ('<h2>Depths<a class="headerlink" href="#d">¶</a></h2>', "## Depths\n"),
        (
            "<ol><li>Slow down<ul><li>to four knots</li></ul></li><li></li></ol>",
            "1. Slow down\n   - to four knots\n",
        ),
        (
            '<div class="highlight-python"><pre><span class="linenos">1</span>if a:\n  b</pre></div>',
            "```python\nif a:\n  b\n```",
        ),
        ('<pre><code class="hljs language-c">int *a_b;</code></pre>', "```c\nint *a_b;\n```"),
        (
            "<table><tr><th colspan=2>Port<tr><td rowspan=2>Dover<td>6 m<tr><td>a|b</table>",
            "| Port | |\n| --- | --- |\n| Dover | 6 m |\n| Dover | a\\|b |",
        ),
        (
            '<p>See the <a href="../map?a=1" title="x">map</a> first.</p>',
            "the [map](https://example.com/map?a=1) first",
        ),
        (
            '<p>Do <a href=" JaVa\nScript:go()">not</a> go<img src="data:image/png;base64,AA"> far.</p>',
            "Do not go far.",
        ),
        ("<p>Call max_depth[0] if a &lt; b.</p>", "Call max_depth[0] if a < b."),
        ("<p>Some 10<sup>6</sup> tonnes on the 1<sup>st</sup>.</p>", "10^6 tonnes on the 1st."),
        ("<p>It is<b> very </b>deep, <em>they say.</em>So.</p>", "It is **very** deep, *they say.*So."),
        ("<p>Above.</p><p><img src=a></p><p>&nbsp;</p><pre>a\n\n\nb</pre>", "Above.\n\n```\na\n\n\nb\n```"),
        ("<p>One line.<br><br><br>Another line.</p>", "One line.\n\nAnother line."),
        ('<p>So <math alttext="x^2"><mi>x</mi><mn>2</mn></math> grows.</p>', "So $x^2$ grows."),
        (
            "<p><span>Depth</span><span>12 m</span> at <span>H</span><span>igh</span> water.</p>",
            "Depth 12 m at High",
        ),
    ],
)
def test_structure_becomes_markdown(wrap, html, markdown):
    middle = PROSE.index("<p>In winter")
    content = read_html(wrap(PROSE[:middle] + html + PROSE[middle:]), URL).content
    assert markdown in content.replace("|  |", "| |")


def test_an_index_of_links_is_content():
    html = page("<h1>Charts</h1><ul><li><a href=/a>North</a><li><a href=/b>South</a></ul>")
    assert read_html(html).content == "# Charts\n\n- [North](/a)\n- [South](/b)"


def test_a_short_notice_in_a_template_is_content():
    assert "Closed today." in read_html(in_template("<p>Closed today.</p>")).content


def test_a_layout_table_is_not_a_table():
    html = page(f"<table><tr><td><h1>Tides</h1>{PROSE}</td><td>Open daily.</td></tr></table>")
    assert read_html(html).content.startswith(f"# Tides\n\n{SENTENCES[0]}\n\n")


def test_a_linked_card_keeps_its_blocks():
    html = page(f'<main>{PROSE}<a href="/a"><h2>Neaps</h2><p>Small tides.</p></a></main>')
    assert "## [Neaps](https://example.com/a)\n\nSmall tides." in read_html(html, URL).content


@pytest.mark.parametrize(
    ("base", "target"),
    [
        ("https://cdn.example/v2/", "https://cdn.example/v2/a"),
        ("javascript:x//", "https://example.com/guide/a"),
    ],
)
def test_links_honour_a_usable_base(base, target):
    html = page(
        '<p>A <a href="http://[">broken</a> and a <a href="a">good link</a> here.</p>',
        f'<base href="{base}">',
    )
    assert f"[good link]({target})" in read_html(html, URL).content


@pytest.mark.parametrize(
    ("text", "codec", "head", "charset"),
    [
        ("潮水每天涨落两次。", "gbk", '<meta charset="gb2312">', None),
        (
            "潮は一日に二回満ちる。",
            "shift_jis",
            '<meta http-equiv=content-type content="text/html; charset=Shift_JIS">',
            None,
        ),
        ("Прилив бывает дважды.", "koi8-r", '<meta charset="utf-8">', "KOI8-R"),
        ("Marée haute – 潮", "utf-8", "", None),
        ("Marée haute – 潮", "utf-8", "", "no-such-charset"),
        ("Marée haute – 潮", "utf-8-sig", "", "iso-8859-1"),
        ("Marée haute – 潮", "utf-16", "", None),
        ("La marée était très “haute” à Noël.", "cp1252", "", None),
    ],
)
def test_bytes_are_decoded_exactly(text, codec, head, charset):
    assert read_web_page(page(f"<p>{text}</p>", head).encode(codec), URL, charset=charset).content == text


@pytest.mark.parametrize(
    "opener", ["<div>", "<b>", "<ul><li>", "<table><tr><td>", "<blockquote>", "<a href=/x><div>"]
)
def test_deep_nesting_gives_the_text(opener):
    try:
        content = fetch(opener * 20_000 + SENTENCES[0]).content
    except TooLarge:
        assert opener.startswith("<a")  # misnested links are what can stall the parser
    else:
        assert SENTENCES[0] in content
        assert len(content) < 1000


def test_limits_are_refused():
    with pytest.raises(TooLarge, match="1,000,000 tags"):
        read_html("<p>" * (MAX_TAGS + 1))
    with pytest.raises(TooLarge, match="nested"):
        read_html("<div>" * 300_000 + "</p>x" * 300_000)


def test_a_huge_page_loses_only_landmarks_and_hidden_text():
    rows = "".join(f"<p>Reading {number}.</p>" for number in range(31_000))
    document = fetch(html := page(f"<nav>Menu</nav>{rows}<p hidden>SECRET</p>"))
    assert document.content.split("\n\n") == [f"Reading {number}." for number in range(31_000)]
    assert visible(html) == f"Menu\n\n{document.content}"


def test_threads_get_their_own_pages():
    pages = [
        in_template(f"{PROSE}<p>The gauge on the quay read {number} feet at noon.</p>")
        for number in range(24)
    ]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(read_html, pages)) == list(map(read_html, pages))


TAGS = [
    "p",
    "div",
    "a",
    "table",
    "tr",
    "td",
    "ul",
    "li",
    "pre",
    "h1",
    "b",
    "math",
    "svg",
    "template",
    "noscript",
    "style",
    "select",
    "frameset",
    "body",
    "time",
    "slot",
]
ATTRIBUTES = [
    "",
    " hidden",
    " href=//[",
    " colspan=99999",
    " rowspan=²",
    " id=S:1",
    " shadowrootmode=open",
    " class=\0",
]
SOUP = st.lists(
    st.builds("<{}{}>".format, st.sampled_from(TAGS), st.sampled_from(ATTRIBUTES))
    | st.sampled_from(TAGS).map("</{}>".format)
    | st.sampled_from(["&#0;", "\ud800", "a{display:none}", "}{", "2020-13-45", "\U000e0041", "|"])
    | st.text(max_size=8),
    max_size=40,
).map("".join)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(SOUP, st.sampled_from(["", URL, "http://[", "not a url"]))
def test_any_markup_gives_clean_text(html, url):
    document = read_html(html, url)
    assert not {"\0", "\ud800", "\U000e0041"} & set(document.content + document.title)
