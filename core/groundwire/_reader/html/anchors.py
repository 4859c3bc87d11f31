"""Find where in the Markdown each of a page's ids and named anchors ends up.

A mark is put into the first word of each, and taken out of what is written. Inside a word it cannot change
how lines, spaces or emphasis come out.
"""

import re
from itertools import chain, islice

from groundwire._reader.html.blocks import HEADINGS
from groundwire._reader.html.tree import Element, Text

_SIGN = "\ufdd0"  # a noncharacter, which Unicode keeps for such uses
_MARK = re.compile(f"{_SIGN}([0-9]{{1,7}}){_SIGN}")
_WORD = re.compile(r"\w++")
_TITLES = ", ".join((*HEADINGS, "dt"))
_REACH = 200
_MAX_NAME = 200


def mark_anchors(body: Element) -> list[list[str]]:
    """Mark the tree, and return the names that each mark stands for."""
    places: dict[Element, Text | None] = {}
    named = body.select("[id], a[name], span[name]")
    for element in reversed(named):  # so that each search can end at the next anchor
        places[element] = _place(element, places)
    names: dict[Text, list[str]] = {}
    for element in named:
        if (text := places[element]) is not None:
            names.setdefault(text, []).extend(_names(element))
    for number, text in enumerate(names):
        mark = f"{_SIGN}{number}{_SIGN}"
        if isinstance(holder := text.parent, Element) and holder.tag in ("sup", "sub"):
            holder.insert_after(Text(mark))  # these are written by what they hold
        else:
            text.data = _WORD.sub(rf"\g<0>{mark}", text.data, count=1)
    return list(names.values())


def take_anchors(markdown: str, names: list[list[str]]) -> tuple[str, dict[str, int]]:
    """Return the text without its marks, and for each name the start of its line."""
    parts = _MARK.split(markdown)
    anchors: dict[str, int] = {}
    offset = line = 0
    for text, number in zip(parts[::2], map(int, parts[1::2]), strict=False):
        if (last_break := text.rfind("\n")) >= 0:
            line = offset + last_break + 1
        offset += len(text)
        for name in names[number] if number < len(names) else ():
            anchors.setdefault(name, line)
    return "".join(parts[::2]), anchors


def _names(element: Element) -> list[str]:
    names = element.attr("id"), element.attr("name") if element.tag in ("a", "span") else None
    # GitHub and its kin prefix the ids in what users write, and a script makes up for it.
    return [name.removeprefix("user-content-") for name in names if name and len(name) <= _MAX_NAME]


def _place(element: Element, known: dict[Element, Text | None]) -> Text | None:
    """Return the first words of an element. An empty one stands for its heading, or else for what follows."""
    if (own := _first_words(element)) is not None:
        return own
    title = element.closest(_TITLES) or (element.next_sibling is None and element.previous_sibling)
    if isinstance(title, Element) and title.matches(_TITLES) and (words := _first_words(title)):
        return words
    for node in chain(element.descendants, element.following):
        if type(node) is Text and _WORD.search(node.data):
            return node
        if type(node) is Element and node in known:
            return known[node]
    return None


def _first_words(element: Element) -> Text | None:
    for node in islice(element.descendants, _REACH):
        if type(node) is Text and _WORD.search(node.data):
            return node
    return None
