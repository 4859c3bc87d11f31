"""Writing a thread: each post under a heading, so that a passage or an outline shows who said it."""

import re
from collections.abc import Iterable, Sequence
from functools import partial

import attrs
from turbohtml import Element, Text

from groundwire import Document
from groundwire.plugin import MARKDOWN_LINK, Body, html_to_markdown, parse_date, parse_html, without_links

_BLOCK = r"^[ >]*+(?P<fence>`{3,}+(?!.*`)|~{3,}+)(?s:.*?)(?:^[ >]*+(?P=fence)|\Z)"
_CODE = rf"(?P<code>{_BLOCK}|(?P<ticks>`++).{{1,500}}?(?P=ticks))"
_OUTSIDE_CODE = re.compile(
    rf"{_CODE}|^(?P<level>#{{1,6}})(?= )|<!--(?s:(?!<!--).)*?-->|{MARKDOWN_LINK}", re.M
)


@attrs.frozen(kw_only=True)
class ThreadPost:
    """The opening post, a comment, or the heading of a group of them."""

    author: str
    text: str
    date: str = ""
    facts: Sequence[str] = ()
    depth: int = 0
    anchor: str = ""


def markdown_of(element: Element | None, body: Body) -> str:
    """Return what is in an element, which may be a table's cell."""
    return "" if element is None else from_html(element.inner_html, body)


def from_html(html: str, body: Body) -> str:
    """GitHub quotes code and suggests changes in tables, which would lose their indentation."""
    if "blob-code-inner" in html:
        tree = parse_html(html.encode(errors="replace"), "utf-8")
        for table in tree.select("table:has(.blob-code-inner):not(:has(table))"):
            table.replace_with(Element("pre", children=[Text(code_in(table))]))
        html = tree.html
    return html_to_markdown(html, body.url)


def code_in(table: Element) -> str:
    """Return the lines of a listing or, with their signs, of a diff."""
    is_diff = table.select_one(".blob-code-addition, .blob-code-deletion")
    return "\n".join(
        (
            "+"
            if line.closest(".blob-code-addition")
            else "-"
            if line.closest(".blob-code-deletion")
            else " " * bool(is_diff)
        )
        + line.text.strip("\n")
        for line in table.select(".blob-code-inner")
    )


def as_shown(markdown: str, body: Body, level: int = 0) -> str:
    """Put headings below a level, and drop comments and, unless all is wanted, the targets of links."""
    return _OUTSIDE_CODE.sub(partial(_rewritten, level, body.full), markdown.replace("\r\n", "\n")).strip(
        "\n"
    )


def _rewritten(level: int, keep_links: bool, found: re.Match[str]) -> str:
    if found["code"] or (keep_links and found["anchor"] is not None):
        return found[0]
    if found["level"]:
        return "#" * min(level + len(found["level"]), 6)
    return "" if found["anchor"] is None else without_links(found[0])


def thread(
    body: Body,
    title: str,
    lead: str,
    posts: Sequence[ThreadPost],
    *,
    missing: str | None,
    read: Iterable[Element] | None = None,
) -> Document:
    """Return the posts. The full text goes on with the page, less the elements that were `read`."""
    blocks = [block for block in (title and f"# {' '.join(title.split())}", lead) if block]
    at, anchors = sum(len(block) + 2 for block in blocks), dict[str, int]()
    for post in posts:
        level, day = min(2 + post.depth, 6), parse_date(post.date)
        facts = " · ".join(filter(None, (post.author, *post.facts, str(day.date()) if day else "")))
        heading = facts and f"{'#' * level} {' '.join(facts.split())}"
        if block := "\n\n".join(filter(None, (heading, as_shown(post.text, body, level)))):
            anchors |= {post.anchor: at} if post.anchor else {}
            blocks.append(block)
            at += len(block) + 2
    if body.full and read is not None:
        for element in read:
            element.extract()
        blocks += filter(None, [markdown_of(body.tree.select_one("body"), body)])
    return Document(
        content="\n\n".join(blocks),
        title=title,
        published_at=parse_date(posts[0].date) if posts else None,
        anchors=anchors,
        missing=missing,
        abridged=True,
    )
