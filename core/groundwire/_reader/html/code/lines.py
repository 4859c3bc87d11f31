"""Find where the markup of a listing ends its lines."""

import re

from groundwire._reader.html.tree import Element, Text, elements_in

LINE_WORD = re.compile(r"(?<![a-z])line(?![a-z])|Line(?![a-z])")
KEEPS_SPACE = re.compile(r"white-space:\s*+(?:pre(?!-line)|break-spaces)")
BLOCK_ROWS = ("div", "p", "li", "tr", "pre")
INLINE_ROWS = (
    ":is(span, code):is(.line, .code-line, .token-line, [data-line], [style*=':flex'], [style*=': flex'], "
    "[style*=':block'], [style*=': block']), code[class*=language-]"
)
_ROW_EDGE = "\uffff"
_EDGES_AFTER_TEXT = re.compile(f"(?<=[^\n{_ROW_EDGE}]){_ROW_EDGE}+")


def undo_pretty_printing(listing: Element) -> None:
    """Where `<br>` ends the lines outside a `<pre>`, the line ends of the markup are only spaces."""
    if listing.find("br") and not listing.find("pre") and not KEEPS_SPACE.search(listing.attr("style") or ""):
        for node in [node for node in listing.descendants if isinstance(node, Text) and "\n" in node.data]:
            node.data = re.sub(r"\n[ \t\n]*+", " ", re.sub(r"\A[ \t]*+\n[ \t\n]*+", "", node.data))


def source_of(listing: Element) -> str:
    """Return the text, with a line end wherever the layout makes one."""
    if not any(listing.iter_elements()):
        return listing.text
    for line_break in list(listing.iter_elements("br")):
        line_break.replace_with(Text("\n"))
    rows = list(listing.iter_elements(BLOCK_ROWS))
    for holder in elements_in({row.parent for row in rows}):
        drop_space_between(holder)
    if not rows and len(spans := listing.select(INLINE_ROWS)) > 1:
        lines = [span for span in spans if not span.select_one(INLINE_ROWS)]
        rows = lines if listing.text.count("\n") < len(lines) - 1 else []
    for row in rows:
        is_line = row.tag != "div" or row.attr("class") is None or LINE_WORD.search(row.attr("class") or "")
        if is_line and not any(row.strings) and not any(row.iter_elements(BLOCK_ROWS)):
            row.text = "\n"
        row.insert_before(Text(_ROW_EDGE))
        row.insert_after(Text(_ROW_EDGE))
    return _EDGES_AFTER_TEXT.sub("\n", listing.text).replace(_ROW_EDGE, "") if rows else listing.text


def drop_space_between(holder: Element) -> None:
    """Remove the indentation of the markup from an element that holds only rows or cells."""
    nodes = list(holder)
    gaps = [node for node in nodes if isinstance(node, Text) and not node.data.strip()]
    boxes = sum(
        isinstance(node, Element) and node.tag in (*BLOCK_ROWS, "td", "table", "ol") for node in nodes
    )
    if boxes + len(gaps) == len(nodes):
        for gap in gaps:
            gap.extract()
