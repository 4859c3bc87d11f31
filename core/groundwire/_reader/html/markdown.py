"""Write a tree as Markdown that a reader would like, by first mending what converts badly."""

import re

from groundwire._base.clean import strip_invisible
from groundwire._reader.html.blocks import HEADINGS, holds_blocks
from groundwire._reader.html.links import Linking, mend_links
from groundwire._reader.html.tables import square_up
from groundwire._reader.html.tree import Element, Node, Text, to_markdown
from groundwire._reader.html.visibility import has_text

_EMPHASIS = ("b", "strong", "i", "em", "s", "del", "strike")
_EMPHASISED_ALREADY = (
    f":is(b, strong, {', '.join(HEADINGS)}) :is(b, strong), :is(i, em) :is(i, em), "
    ":is(s, del, strike) :is(s, del, strike)"
)
_NESTING = ("ul", "ol", "li", "blockquote")
_MAX_NESTING = 16
_LABEL = ":is(span, a, button, label, time)"
_TOUCHING = re.compile(r"(?=[^\u0e00-\uffff]{2})[\w:][\w$€£]")  # not in scripts that have no spaces
_CODE_OR_GAP = re.compile(r"\n(?:[ >]*+(`{3,}+)(?s:.*?)(?:\1|\Z)|(?: *+\n)+ *+(?=\n))")
_CODE_OR_LEADING_BREAKS = re.compile(r"\n(?:[ >]*+(`{3,}+)(?s:.*?)(?:\1|\Z)|\\(?=\n))")
_BARE_MARKER = r"(?P<marker>[ >]*+(?:(?:-|\d{1,9}\.) )++)(?: *+|\\)(?=\n|\Z)"
_HAS_BARE_MARKER = re.compile(rf"\n(?=[-\d >]){_BARE_MARKER}")
_CODE_OR_BARE_MARKER = re.compile(
    rf"\n(?:[ >]*+(`{{3,}}+)(?s:.*?)(?:\1|\Z)|{_BARE_MARKER}"
    r"(?P<gap>(?:\n[ >]*+\\?(?=\n))*+)(?:(?=\n(?P<before_block>[ >]*+)(?:```|\|))|\n(?P<indent>[ >]*+))?)"
)
_MAX_CELL_LABEL = 20
_PHRASE_REACH = 30
_FALSE_MARKUP = re.compile(r"#{1,6}(?:\s|$)|```")
_CODE_OR_REPEATED_BREAKS = re.compile(r"\n[ >]*+(`{3,}+)(?s:.*?)(?:\1|\Z)|  \n(?:([ >]*+)\\\n)++")


def write_markdown(body: Element, base: str) -> str:
    """Write all that is in a tree, with links made absolute against `base`."""
    mend(body, Linking(base))
    return write_mended(body)


def write_mended(body: Element) -> str:
    """Write a tree that has been mended."""
    markdown = strip_invisible(to_markdown(body)).replace("\xa0", " ")
    markdown = _without_bare_markers(f"\n{markdown}")
    if "\\\n" in markdown:
        markdown = _CODE_OR_REPEATED_BREAKS.sub(
            lambda match: match[0] if match[1] else f"\n{match[2]}\n", markdown
        )
        markdown = _CODE_OR_LEADING_BREAKS.sub(lambda match: match[0] if match[1] else "", f"\n{markdown}")
    if "\n\n\n" in markdown or "\n \n" in markdown:
        markdown = _CODE_OR_GAP.sub(lambda match: match[0] if match[1] else "\n", f"\n{markdown}")
    return markdown.strip()


def _without_bare_markers(markdown: str) -> str:
    """Move an item's first words up to its bullet or number, and drop an item that has none."""
    before = ""
    for _ in range(_MAX_NESTING):
        if markdown == before or not _HAS_BARE_MARKER.search(markdown):
            break
        before, markdown = markdown, _CODE_OR_BARE_MARKER.sub(_settle_marker, markdown)
    return markdown


def _settle_marker(match: re.Match[str]) -> str:
    if not (marker := match["marker"]):
        return match[0]
    if len(indent := match["indent"] or "") >= len(marker):
        return f"\n{marker}{indent[len(marker) :]}"
    if len(match["before_block"] or "") >= len(marker):  # code and tables must start their lines
        return f"\n{marker}"
    return match[0][match.start("gap") - match.start() :]


def mend(body: Element, linking: Linking) -> None:
    """Make links absolute, and change whatever would come out empty, run together or as raw HTML."""
    for table in list(body.iter_elements("table")):
        _label_picture_cells(table)
    body.remove("img, input")
    _escape_false_markup(body)
    mend_links(body, linking)
    _separate_neighbours(body)
    _limit_nesting(body, _MAX_NESTING)
    for element in list(body.iter_elements((*HEADINGS, "li", "table", "blockquote", "pre", "hr"))):
        if not has_text(element) or (element.tag in HEADINGS and element.text.isspace()):
            element.tag = "div"
            element.clear()
        elif element.tag == "table":
            square_up(element)
    for emphasis in list(body.iter_elements(_EMPHASIS))[::-1]:  # each before those around it
        if emphasis.matches(_EMPHASISED_ALREADY) or holds_blocks(emphasis) or not has_text(emphasis):
            emphasis.tag = "span"


def _label_picture_cells(table: Element) -> None:
    """A tick or a flag that is all of a cell is its value."""
    for picture in list(table.iter_elements("img")):
        label = (picture.attr("alt") or "").strip()
        if 0 < len(label) <= _MAX_CELL_LABEL:
            cell = picture.closest("td, th, [hidden], [style*=none]")
            if cell is not None and cell.tag in ("td", "th") and not has_text(cell):
                picture.replace_with(Text(label))


def _escape_false_markup(body: Element) -> None:
    """Keep a paragraph from reading as a heading, or from opening a listing that never ends."""
    for paragraph in list(body.iter_elements("p")):
        if len(paragraph) and isinstance(first := paragraph[0], Text) and _FALSE_MARKUP.match(first.data):
            first.data = f"\\{first.data}"


def _limit_nesting(root: Element, levels: int) -> None:
    """Make plain whatever nests deeper than Markdown can say."""
    found = list(root.iter_elements(_NESTING))
    index = 0
    while len(found) > levels and index < len(found):
        element = found[index]
        if not levels:
            element.tag = "div"
        elif inner := len(list(element.iter_elements(_NESTING))):
            if inner >= levels:
                _limit_nesting(element, levels - 1)
            index += inner
        index += 1


def _separate_neighbours(body: Element) -> None:
    """Put a space between labels that touch in the markup and that a stylesheet would set apart."""
    for element in body.select(f"{_LABEL} + {_LABEL}, span[class]"):
        before = element.previous_sibling
        if before is not None and _run_together(before, element) and not element.closest("pre, code"):
            element.insert_before(Text(" "))


def _run_together(before: Node, after: Element) -> bool:
    left, right = before.text[-2:], after.text[:_PHRASE_REACH]
    if not _TOUCHING.fullmatch(left[-1:] + right[:1]):
        return False
    if before.matches(_LABEL):  # unless they are one word in several styles
        return after.tag != "span" or (len(left) > 1 and len(right) > 1 and not right[0].islower())
    # A phrase after bare text is a note on it. After a capital it may go on in small capitals.
    is_phrase = isinstance(before, Text) and right[0].isupper() and " " in right.rstrip()
    return is_phrase and (not left[-1].isupper() or after.closest("label, button") is not None)
