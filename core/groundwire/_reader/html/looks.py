"""Put into the text what a page says by its looks: struck out, raised, lowered, ticked or lettered."""

import re
from itertools import islice

from groundwire._reader.html.blocks import BLOCK_TAGS, holds_blocks
from groundwire._reader.html.classes import Classes
from groundwire._reader.html.tables import holds_data
from groundwire._reader.html.tree import Element, Text, elements_in, text_nodes
from groundwire._reader.html.visibility import SCREEN_READER_CLASSES

_STRUCK_TAGS = ("s", "del", "strike")
_MARKED_TAGS = ("sup", "sub", "ol", "dt", "input", *_STRUCK_TAGS)
_NOTE_LINKS = ("a[role=doc-noteref]", "a.footnote-anchor")
_MAYBE_MARKED = (
    "[class*=trike]", ".line-through", "[class*=rice]", "[style*=-through]", "[data-a-strike]",
    *_NOTE_LINKS,
)  # fmt: skip
_STRUCK_CLASS = re.compile(
    r"(?<!\S)(?:[\w-]*[-_])?(?:line-through|strike(?:d|-?through|d?-?out)?)(?!\S)"
    r"|(?<![a-z])(?:(?:old|was|compare(?:[-_]?at)?)[-_]*price"
    r"|price[-_]*(?:old|was|compare(?:[-_]?at)?))(?![a-z])",
    re.I,
)
_NOT_STRUCK = re.compile(r"(?<![a-z])no[nt]?[-_]", re.I)
_MAX_STRUCK_BY_NAME = 60
_STRUCK_STYLE = re.compile(r"text-decoration(?:-line)?\s*+:[^;]*line-through")

_SCRIPT = re.compile(r"[-+−–±]?\w[\w.,/()+−–=*^ -]{0,24}|[-+−]|\([\w+−-]{1,12}\)|[-+−]?∞")
_SIMPLE_SCRIPT = re.compile(r"[-+−–]?(?:\d++(?:\.\d++)?|[^\W\d_]++)|\d*+[-+−]|\(.*\)")
_WORDS = re.compile(r"[^\W\d]{2} [^\W\d]{2}|^(?:TM|SM|MD|MC)$")
_NEEDS_NO_SIGN = re.compile(
    r"(?:(?:\d|\b[IVX]+)\^(?:st|nd|rd|th|e|er|re|[eè]re|[eè]me|[oaºª])|\bM\^(?:me|lle|r)|\b[nN]\^o"  # 1st
    r"|(?:[A-Z][a-z]?|[A-Z\d]\))_\d++"  # CO2, as people search for it
    r"|[⁄/]_\d++|\s_\w++|^\^\d++\.)$"
)
_CENTS = re.compile(r"[$€£] ?(?!10\^1)[\d,]++\^\d\d$")
_FRACTION_BARS = ("⁄", "/")
_NOTE_MARK = re.compile(r"\d{1,3}|[a-z]{1,2}")

_FOR_SCREEN_READERS = ", ".join(SCREEN_READER_CLASSES)
_ICONS = (
    "svg, i, :is(span, div, td):is([aria-label], [title], [class*=icon], [class*=check]), "
    + _FOR_SCREEN_READERS
)
_ICON_NAMES = {
    "✓": re.compile(r"(?<![a-z])(?:check(?:mark)?|tick)(?![a-z])"),
    "✗": re.compile(r"(?<![a-z])(?:xmark|times|cross)(?![a-z])|(?:lucide|bi|icon|octicon)-x(?![a-z])"),
}
_NOT_A_VALUE = "a, button, [hidden], [style*=':none'], [style*=': none'], [role=tooltip]"
_MAX_CELL_LABEL = 30

_LIST_STYLE = re.compile(r"list-style(?:-type)?\s*+:\s*+(lower|upper)-(alpha|latin|roman)")
_ROMAN = (
    (1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc"), (50, "l"), (40, "xl"),
    (10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i"),
)  # fmt: skip


def label_icon_cells(body: Element) -> None:
    """An icon that is all of a cell is its value. Call this before drawings and hidden text go."""
    for table in [table for table in body.iter_elements("table") if table.find("table") is None]:
        cells = dict.fromkeys(icon.closest("td, th") for icon in table.select(_ICONS))
        blank = [cell for cell in cells if cell is not None and _shows_no_text(cell)]
        for cell in blank if blank and holds_data(table) else ():
            _label_cell(cell)


def _shows_no_text(cell: Element) -> bool:
    return all(
        isinstance(text.parent, Element) and text.parent.closest(f"title, desc, {_FOR_SCREEN_READERS}")
        for text in text_nodes(cell)
    )


def _label_cell(cell: Element) -> None:
    icons = [icon for icon in (*cell.select(_ICONS)[:8], cell) if not icon.closest(_NOT_A_VALUE)]
    stated = [(icon, icon.attr("aria-label") or icon.attr("title") or icon.text) for icon in icons]
    drawn = [
        (icon, sign)
        for icon in icons
        for sign, name in _ICON_NAMES.items()
        if name.search(icon.attr("class") or "") and not icon.find("input")
    ]
    for icon, words in stated + drawn:
        if 0 < len(label := " ".join(words.split())) <= _MAX_CELL_LABEL:
            if icon == cell:
                cell.text = label
                return
            # It keeps its class and style, by which it may yet prove hidden.
            looks = () if icon.matches(_FOR_SCREEN_READERS) else ("class", "style")
            icon.replace_with(Element("span", {name: icon.attr(name) or "" for name in looks}, [Text(label)]))
            return


def keep_looks(body: Element, classes: Classes) -> None:
    """Rewrite the visible text whose look changes its meaning."""
    marked = list(body.iter_elements(_MARKED_TAGS))
    struck = [element for element in marked if element.tag in _STRUCK_TAGS]
    for element in classes.select(body, _MAYBE_MARKED):
        if element.tag == "a" and any(map(element.matches, _NOTE_LINKS)):
            _write_note_mark(element)
        elif _looks_struck(element):
            struck.append(element)
    for element in reversed(marked):  # inner ones first
        tag = element.tag
        if tag in ("sup", "sub"):
            _write_script(element)
        elif tag == "ol":
            _number_items(element)
        elif tag == "input":
            _write_check_box(element)
        elif tag == "dt":
            _plain_signature(element)
    done: set[Element] = set()
    for element in struck:
        if element not in done:
            done.update(element.iter_elements(include_self=True))
            _strike(element)


def _looks_struck(element: Element) -> bool:
    if element.attr("data-a-strike") == "true" or _STRUCK_STYLE.search(element.attr("style") or ""):
        return True
    names = (element.attr("class") or "")[:300]
    found = _STRUCK_CLASS.search(names)
    if not found or _NOT_STRUCK.search(found[0]):
        return False
    if "through" in found[0] and "price" not in found[0]:
        return True
    # Other names are a guess, which holds for a bare price that no inner element strikes already.
    text = " ".join(islice(element.stripped_strings, 10))
    is_price = len(text) <= _MAX_STRUCK_BY_NAME and len(set(re.findall(r"\d[\d.,]*", text))) == 1
    return (is_price or found[0] == "strike") and not any(element.iter_elements(_STRUCK_TAGS))


def _strike(element: Element) -> None:
    if element.tag in BLOCK_TAGS or holds_blocks(element):
        for node in list(text_nodes(element)):
            node.wrap(Element("s"))
        if element.tag in _STRUCK_TAGS:
            element.tag = "span"
    elif element.tag == "tr":
        for cell in element.select("td, th"):
            cell.wrap_children(Element("s"))
    elif element.tag not in _STRUCK_TAGS:
        element.wrap_children(Element("s"))
    elif element.closest("code") and not element.closest("pre") and element.text.strip():
        element.text = f"~~{element.text}~~"


def _write_script(script: Element) -> None:
    """Keep 10<sup>6</sup> from reading as 106, and a footnote's mark from reading as a power."""
    if sum(map(len, islice(script.stripped_strings, 60))) > 200:
        return
    before, after = _text_beside(script.previous_sibling)[-12:], _text_beside(script.next_sibling)[:1]
    if links := script.select("a[href]") or list(filter(None, [script.closest("a[href*='#']")])):
        for link in links if not before.endswith("[") else ():
            _write_note_mark(link)
        return
    text, sign = script.text.strip(), "^" if script.tag == "sup" else "_"
    if not _SCRIPT.fullmatch(text) or _WORDS.search(text) or _NEEDS_NO_SIGN.search(f"{before}{sign}{text}"):
        return
    if sign == "^" and after in _FRACTION_BARS and script.matches(":has(+ sub)"):
        written = f" {text}" if before[-1:].isdigit() else text
    elif _CENTS.search(f"{before}{sign}{text}"):
        written = f".{text}"
    elif before.strip() and (not _SIMPLE_SCRIPT.fullmatch(text) or _would_merge(text[-1], after)):
        written = f"{sign}({text})"
    else:
        written = f"{sign}{text}"
    script.text = script.text.replace(text, written, 1)


def _would_merge(last: str, following: str) -> bool:
    return following.isdigit() or (last.isalpha() and following.isalpha())


def _text_beside(node: object) -> str:
    is_inline = isinstance(node, Element) and node.tag not in BLOCK_TAGS
    return node.text if isinstance(node, Text) or (isinstance(node, Element) and is_inline) else ""


def _write_note_mark(link: Element) -> None:
    mark = link.text.strip()
    is_bracketed = _text_beside(link.previous_sibling).endswith("[")
    if _NOTE_MARK.fullmatch(mark) and not is_bracketed and not link.closest(".mw-cite-backlink"):
        link.text = link.text.replace(mark, f"[^{mark}]")


def _plain_signature(term: Element) -> None:
    """Stars of emphasis around some parameters would read as the stars of others."""
    if term.has_class("sig") or "(" in term.text:
        for emphasis in list(term.iter_elements(("em", "i"))):
            if emphasis.find("code") is None:
                emphasis.tag = "var"


def _write_check_box(box: Element) -> None:
    """A box that states something is written. One that opens a menu or filters a list is not."""
    if (box.attr("type") or "").lower() != "checkbox":
        return
    after = box.next_sibling
    is_labelled = (isinstance(after, Text) and after.data.strip()) or box.matches("td > *, li > :not([id])")
    is_stated = box.matches("[disabled], [readonly], [class*=task]") or (
        is_labelled and not box.closest("form")
    )
    if is_stated and not box.matches("[hidden], [style*=none], pre *"):
        gap = "" if _text_beside(after)[:1].isspace() else " "
        box.replace_with(Text(f"[{' ' if box.attr('checked') is None else 'x'}]{gap}"))


def _number_items(items: Element) -> None:
    """Markdown counts only upwards and in digits, and the text may refer to "item (b)"."""
    style = _LIST_STYLE.search(items.attr("style") or "")
    kind = items.attr("type") or ""
    if style:
        kind = "i" if style[2] == "roman" else "a"
        kind = kind.upper() if style[1] == "upper" else kind
    step = 1 if items.attr("reversed") is None else -1
    is_lettered = kind in ("a", "A", "i", "I")
    if not is_lettered and step == 1:
        return
    entries = [child for child in elements_in(items) if child.tag == "li"]
    number = _whole_number(items.attr("start"), 1 if step == 1 else len(entries))
    for entry in entries:
        number = _whole_number(entry.attr("value"), number)
        if not is_lettered:
            entry.attrs["value"] = str(number)
        elif first := next(text_nodes(entry), None):
            mark = _roman(number) if kind in "iI" else _letters(number)
            _line_start(first, entry).insert_before(Text(f"{mark.upper() if kind.isupper() else mark}. "))
        number += step
    if is_lettered:
        items.tag = "ul"


def _line_start(text: Text, entry: Element) -> Element | Text:
    start: Element | Text = text
    while isinstance(outer := start.parent, Element) and outer != entry and outer.tag not in ("p", "div"):
        start = outer
    return start


def _whole_number(value: str | None, default: int) -> int:
    return int(value) if value and value.isdecimal() and len(value) < 7 else default


def _roman(number: int) -> str:
    if not 0 < number < 4000:
        return str(number)
    numeral = ""
    for value, letters in _ROMAN:
        times, number = divmod(number, value)
        numeral += letters * times
    return numeral


def _letters(number: int) -> str:
    if number < 1:
        return str(number)
    before, last = divmod(number - 1, 26)
    return (_letters(before) if before else "") + chr(ord("a") + last)
