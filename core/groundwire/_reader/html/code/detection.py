"""Tell which elements other than a `<pre>` are listings."""

import re
from itertools import islice

from groundwire._reader.html.blocks import BLOCK_TAGS, HEADINGS
from groundwire._reader.html.code.furniture import GUTTER, NUMBERS, count_up
from groundwire._reader.html.code.lines import KEEPS_SPACE, LINE_WORD, drop_space_between
from groundwire._reader.html.tree import Element, Text, elements_in

_EDITOR = re.compile(
    r"(?<!\S)(?:cm-content|CodeMirror-code|view-lines|ace_text-layer|crayon-pre|enlighter|react-code-lines"
    r"|urvanov-syntax-highlighter-pre|syntaxhighlighter|w3-code)(?!\S)"
)
_CODE_BOX = re.compile(r"(?<!\S)(?:(?:source-?)?code(?:[-_]?(?:block|snippet|sample))?|fragment)(?!\S)", re.I)
_CODE_WORD = re.compile(
    r"(?<![a-z])(?:code|blob|hljs|diff|src|source)(?![a-z])|highlight|[lL]ine-?(?:[nNcC]|$)"
)
_MONOSPACED = re.compile(r"monospace|courier|consolas|menlo|monaco", re.I)
_OPENS_BLOCK = re.compile(r"(?:[{(]|\):)\n(?:  |\t)")
_PROSE = ("p", *HEADINGS, "ul", "img", "pre", "blockquote")
_HOLDS_ONE_LINE = "td, th, dt, a, h1, h2, h3, h4, h5, h6"


def is_listing(element: Element) -> bool:
    """Whether it is a block of code in anything but a `<pre>`."""
    tag, names = element.tag, element.attr("class") or ""
    if tag == "code":
        return _is_block_of_code(element)
    if tag == "table":
        return _has_row_for_each_line(element)
    if tag in ("xmp", "listing") or (names and _EDITOR.search(names)):
        return True
    if (style := element.attr("style")) and (space := KEEPS_SPACE.search(style)):
        is_box = tag in ("div", "p") and not any(element.iter_elements(_PROSE))
        text = element.text.strip() if is_box else ""
        is_unwrapped = not style.startswith("-", space.end()) and "\n" in text
        if text and (is_unwrapped or _MONOSPACED.search(style) or _OPENS_BLOCK.search(text)):
            return True
    if tag != "div":
        return False
    rows = list(islice(elements_in(element), 3))
    if rows and all(row.tag == "div" and LINE_WORD.search(row.attr("class") or "") for row in rows):
        return bool(_CODE_BOX.search(names) or (len(rows) > 1 and "code" in names.lower())) and not any(
            element.iter_elements(_PROSE[:-2])
        )
    return (
        bool(_CODE_BOX.search(names))
        and not any(element.iter_elements((*_PROSE, "div", "table")))
        and _has_lines(element)
    )


def _has_lines(element: Element) -> bool:
    return "\n" in element.text.strip() or element.find("br") is not None


def _is_block_of_code(code: Element) -> bool:
    if len(code) == 1 and type(only := code[0]) is Text and "\n" not in only.data:  # nearly all of them
        return False
    if code.find("pre") or code.closest(_HOLDS_ONE_LINE):
        return False
    if code.select_one("br:not(:last-child), div + div") or code.has_class("block"):
        return True
    return _has_lines(code) and (
        _is_alone(code)
        or bool(KEEPS_SPACE.search(code.attr("style") or ""))
        or code.select_one("br") is not None
    )


def _is_alone(element: Element) -> bool:
    """Whether no words share its line."""
    if not isinstance(parent := element.parent, Element) or parent.tag not in BLOCK_TAGS:
        return False
    for siblings in (element.previous_siblings, element.next_siblings):
        for node in islice(siblings, 3):
            if isinstance(node, Element) and node.tag in (*_PROSE, "div"):
                break
            if node.text.strip():
                return False
    return True


def _has_row_for_each_line(table: Element) -> bool:
    first = table.find("tr")
    cells = list(elements_in(first)) if first else []
    if not 2 <= len(cells) <= 3 or any(table.iter_elements(("th", "table", "p"))):
        return False
    names = " ".join(each.attr("class") or "" for each in (table, *cells))
    is_marked = any(map(_CODE_WORD.search, names.split())) and (
        GUTTER.search(names) or "num" in names or table.select_one("[data-line-number]")
    )
    if not (is_marked or cells[0].text.strip() == "1") or len(rows := list(table.iter_elements("tr"))) < 2:
        return False
    grid = [row for row in map(list, map(elements_in, rows)) if row]
    gutters, lines = [cell for row in grid for cell in row[:-1]], [row[-1] for row in grid]
    if not all(NUMBERS.fullmatch(cell.text) for cell in gutters):
        return False
    if not is_marked and not (count_up([cell.text for cell in gutters]) and _look_like_lines(lines)):
        return False
    for cell in gutters:
        cell.extract()
    for row in rows:
        drop_space_between(row)
    for marked in table.select("[data-code-marker]"):
        marked.insert(0, Text((marked.attr("data-code-marker") or "")[:1]))
    return True


def _look_like_lines(cells: list[Element]) -> bool:
    texts = [cell.text for cell in cells]
    is_indented = not texts[0][:1].isspace() and any(text[:2].isspace() and text.strip() for text in texts)
    return not any("\n" in text.rstrip() for text in texts) and (
        is_indented or all(cell.find("pre") for cell in cells)
    )
