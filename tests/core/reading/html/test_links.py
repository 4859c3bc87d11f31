"""Which links keep their targets, and where fragments lead."""

import re

import pytest
from hypothesis import given, settings, strategies as st

from groundwire import read_document, read_html
from tests.core.reading.html.pages import PROSE, URL, fetch, page, visible

WORDY = (
    "<p>It is told by " + ", by ".join(f'the <a href="/w/{n}">gauge</a> on the quay' for n in range(6)) + "."
)


def manual(html):
    return page(f'<div class="body" role="main">{PROSE}{html}</div>')


def targets(markdown):
    return re.findall(r"\]\((?:https://example.com)?([^)]*)\)", markdown)


def test_prose_keeps_only_the_words_of_its_links_but_all_stay_in_reach():
    html = manual(WORDY)
    assert "by the gauge on the quay, by the gauge" in fetch(html).content
    assert len(targets(visible(html))) == len(targets(read_html(html, URL).content)) == 6
    assert read_document(html.encode(), URL).abridged
    assert read_document(html.encode(), URL, full=True).content == visible(html)


def test_a_page_with_few_links_keeps_them():
    assert targets(fetch(manual('<p>The fix is <a href="/fix">here</a>, they say.')).content) == ["/fix"]


@pytest.mark.parametrize(
    ("html", "kept"),
    [
        ('<ul><li><a href="/a">A</a><li><a href="/b">B</a><li><a href="/a">A again</a></ul>', ["/a", "/b"]),
        ('<ul><li><p><a href="/a">A</a>, which is a fork of the older <a href="/b">B</a></ul>', ["/a"]),
        (
            '<ol><li>Ek, in <a href="/w">Nature</a>: <a href="https://doi.test/1">Tides</a></ol>',
            ["https://doi.test/1"],
        ),
        ('<table><tr><td>1.<td><a href="/a">A</a><td><a href="/b">Norway</a><tr><td>2.<td>c</table>', ["/a"]),
        ('<table><tr><th>Born<td><a href="/b">Norway</a></table>', []),
        ('<a href="/a"><h2>Neaps</h2><p>Small tides.</p></a>', ["/a"]),
        ('<h4>fn height(at: <a href="/t">Time</a>) -> <a href="/m">Metres</a></h4>', []),
        ('<p>Go to <a href="https://a.test/long">https://a.test/lo...</a> for it.', ["https://a.test/long"]),
        (
            '<ul><li><a href="tides.html#a">Here</a><li><a href="tides.html?p=2">Next</a></ul>',
            ["/guide/tides.html?p=2"],
        ),
    ],
)
def test_links_that_are_the_content_keep_their_targets_once(html, kept):
    assert targets(fetch(manual(WORDY + html)).content) == kept


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize(
    ("html", "line"),
    [
        ('<section id="x"><h2>Neaps</h2><p>Small.</p></section>', "## Neaps"),
        ('<span id="x"></span><span id="y"></span><h2>Neaps</h2>', "## Neaps"),
        ('<h2>Neaps<a id="x" href="#x">#</a></h2><p>Small.</p>', "## Neaps"),
        ('<div><h2>Neaps</h2><a id="user-content-x" href="#x"></a></div><p>Small.</p>', "## Neaps"),
        ('<p>Springs.</p><p><a name="x"></a>Neaps.</p>', "Neaps."),
        ('<dl><dt id="x"><code>neap()</code><dd>Small.</dl>', "`neap()`"),
        ('<table><tr><th>a<th>b<tr id="x"><td>c<td>d</table>', "| c | d |"),
        ('<ol><li>One<li id="x"><p>Two</ol>', "2. Two"),
        ('<p>Some 10<sup id="x">6</sup> tonnes.</p>', "Some 10^6 tonnes."),
    ],
)
def test_an_anchor_leads_to_the_start_of_its_line(html, line, full):
    document = fetch(manual(html), full=full)
    assert document.content[document.anchors["x"] :].split("\n")[0] == line


def test_what_was_left_out_has_an_anchor_only_in_the_full_text():
    html = page(
        f'<nav id="menu"><a href="/">Home</a></nav><h1>Tides</h1>{PROSE}<p id="unseen" hidden>No.</p>'
    )
    assert fetch(html).anchors == {}
    assert fetch(html, full=True).anchors == {"menu": 0}


TAGS = ["p", "b", "i", "li", "ul", "pre", "code", "h2", "sup", "table", "td", "blockquote", "br", "a href=/a"]
PIECES = st.sampled_from(TAGS).flatmap(lambda tag: st.sampled_from([f"<{tag} ID>", f"</{tag}>"]))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(PIECES | st.sampled_from(["tide", " ", "12", "`", "# ", "\n", "*"]), max_size=25))
def test_anchors_do_not_change_the_text(pieces):
    named = "".join(piece.replace("ID", f"id=n{number}") for number, piece in enumerate(pieces))
    document = read_html(named, URL, full=True)
    assert document.content == read_html("".join(pieces), URL, full=True).content
    assert all(at == 0 or document.content[at - 1] == "\n" for at in document.anchors.values())
