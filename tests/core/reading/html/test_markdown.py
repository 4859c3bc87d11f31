import pytest

from groundwire import read_html
from groundwire.plugin import without_links
from tests.core.reading.html.pages import PROSE, page, visible

HALF = "<mfrac><mn>1</mn><mn>2</mn></mfrac>"
SUM = "<mrow><mi>a</mi><mo>+</mo><mi>b</mi></mrow>"


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        (f"<math>{HALF}</math>", "1/2"),
        (f"<math><mn>3</mn>{HALF}</math>", "3(1/2)"),
        (f"<math><mfrac>{SUM}<msup><mi>x</mi><mn>2</mn></msup></mfrac></math>", "(a+b)/(x^2)"),
        (f"<math><msqrt>{SUM}</msqrt></math>", "√(a+b)"),
        ("<math><mroot><mn>8</mn><mn>3</mn></mroot></math>", "8^(1/3)"),
        ('<table><tr><th>Plan<th>API<tr><td>Pro<td><img alt="Yes"></table>', "| Pro | Yes |"),
        ("<p>One.<em> </em>Two.</p>", "One. Two."),
        ("<p># not a heading</p>", "\\# not a heading"),
        ('<p>See <a href="c d.html">this</a>.</p>', "See [this](https://example.com/guide/c%20d.html)."),
    ],
)
def test_markup_keeps_its_meaning(html, markdown):
    assert markdown in visible(page(PROSE + html)).splitlines()


def test_a_long_base_does_not_blow_a_page_up():
    html = page("<a href=x>i</a> " * 10_000, f'<base href="https://example.com/{"a" * 1900}/">')
    text = visible(html)
    assert text.startswith("[i](https://example.com/aaa")
    assert text.count("i") == 10_000
    assert len(text) < 15 * len(html)


def test_a_break_that_opens_a_block_leaves_no_backslash():
    text = visible(page("<p>One.</p><div><br><br>Two.</div><pre>a\n\\\nb</pre>"))
    assert text == "One.\n\nTwo.\n\n```\na\n\\\nb\n```"


@pytest.mark.parametrize(
    "rows",
    [
        "<tr><td>c<td>d<tr><td title=unseen>last",
        "<tr><td>c<td>d<td title=unseen>last<tr></tr>",
        "<tr>" + "<td>c" * 300 + "<tr><td>d" * 300 + "<tr><td title=unseen>last",
    ],
    ids=["short row", "long row", "mostly gaps"],
)
def test_an_uneven_table_is_never_written_as_html(rows):
    text = visible(page(f"{PROSE}<table><tr><th>a<th>b{rows}</table>"))
    assert "last" in text
    assert "unseen" not in text
    assert len(text) < 5000


def test_an_unclosed_frame_in_noscript_does_not_swallow_the_page():
    text = visible(page(f'<noscript><iframe src="tags.html" /></noscript>{PROSE}<p>The end.</p>'))
    assert text.endswith("The end.")
    assert "iframe" not in text


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ('<label>M<span class="note">US 6-9</span></label>', "M US 6-9"),
        ('<p>Written by<span class="name">Ann Lee</span></p>', "Written by Ann Lee"),
        ('<p>T<span class="small-caps">HE END</span></p>', "THE END"),
        ('<p>Harbour<span class="brand">News</span></p>', "HarbourNews"),
        ('<p>un<span class="stress">likely words</span></p>', "unlikely words"),
        ('<p><code>get<span class="n">Item(a, b)</span></code></p>', "`getItem(a, b)`"),
    ],
)
def test_a_styled_phrase_is_parted_from_the_text_that_it_touches(html, markdown):
    assert markdown in visible(page(PROSE + html)).splitlines()


@pytest.mark.parametrize(
    "pair", ["{}<a href='/x'>{}</a>", "<a href='/x'>{}</a>{}", "<a href='/y'>{}</a><a href='#x'>{}</a>"]
)
def test_code_that_touches_linked_code_stays_markdown(pair):
    touching = pair.format("<code>purpose=</code>", "<code>SERVER_AUTH</code>")
    content = read_html(
        page(f"{PROSE}<p>The certificates of servers are loaded with {touching} by default.</p>")
    ).content
    assert "with `purpose=` `SERVER_AUTH` by" in without_links(content)


def test_a_formula_in_a_shadow_tree_is_spelled_out():
    html = f'<x-a><template shadowrootmode="open"><p><math>{HALF}</math></p></template></x-a>'
    assert "1/2" in visible(page(PROSE + html)).splitlines()
