"""Find where in the Markdown each of a page's ids and named anchors ends up, and each defined term.

A mark is put into the first word of each, and taken out of what is written. Inside a word it cannot change
how lines, spaces or emphasis come out.
"""

import re
from collections.abc import Iterator
from itertools import chain, groupby, islice

from groundwire._reader.html.blocks import HEADINGS
from groundwire._reader.html.classes import Classes
from groundwire._reader.html.tree import Element, Text, elements_in
from groundwire._text.blocks import Term

_SIGN = "\ufdd0"  # a noncharacter, which Unicode keeps for such uses
_MARK = re.compile(f"{_SIGN}([0-9]{{1,7}}){_SIGN}")
_WORD = re.compile(r"\w++")
_SIGNS = re.compile(r"[^\s`]++")
_TITLES = ", ".join((*HEADINGS, "dt"))
_BOXES = (
    "div[role=row]", "[role=comment]", ".admonition",
    *(f".{name}:has(> :is(h3, h4, h5))" for name in ("note", "tip", "warning", "caution", "important")),
)  # fmt: skip
_RULE = "---\n\n"
_LONGEST_BYLINE = 200
_REACH = 200
_MAX_NAME = 200


Name = str | tuple[int, int]
"""An anchor's name; or a term's number, with 0 for its start, 1 for its end and 2 for its definition's."""


def mark_anchors(body: Element, classes: Classes) -> list[list[Name]]:
    """Mark the tree, and return the names that each mark stands for."""
    places: dict[Element, Text | None] = {}
    named = body.select("[id], a[name], span[name]")
    for element in reversed(named):  # so that each search can end at the next anchor
        places[element] = _place(element, places)
    names: dict[Text, list[Name]] = {}
    for element in named:
        if (text := places[element]) is not None:
            names.setdefault(text, []).extend(_names(element))
    for number, term in enumerate(_terms(body, classes)):
        for part, text in enumerate(term):
            if text is not None:
                names.setdefault(text, []).append((number, part))
    for number, text in enumerate(names):
        mark = f"{_SIGN}{number}{_SIGN}"
        if isinstance(holder := text.parent, Element) and (
            holder.tag in ("sup", "sub") or holder.attr("href") == text.data.strip()
        ):
            holder.insert_after(Text(mark))  # these are written by what they hold
        elif word := _WORD.search(data := text.data) or _SIGNS.search(data):
            text.data = f"{data[: word.end()]}{mark}{data[word.end() :]}"
    return list(names.values())


def take_anchors(markdown: str, names: list[list[Name]]) -> tuple[str, dict[str, int], tuple[Term, ...]]:
    """Return the text without its marks, for each name the start of its line, and the terms."""
    parts = _MARK.split(markdown)
    lines: dict[Name, int] = {}
    offset = line = 0
    for text, number in zip(parts[::2], map(int, parts[1::2]), strict=False):
        if (last_break := text.rfind("\n")) >= 0:
            line = offset + last_break + 1
        offset += len(text)
        for name in names[number] if number < len(names) else ():
            lines.setdefault(name, line)
    content = "".join(parts[::2])
    terms = []
    for name, start in lines.items():
        if isinstance(name, tuple) and name[1] == 0:
            end, until = (lines.get((name[0], part), 0) for part in (1, 2))
            if start <= end < until:
                end, until = content.index("\n", end), content.find("\n", until)
                if end - start > _LONGEST_BYLINE and content.endswith(_RULE, 0, start):
                    start, end = start - len(_RULE), start - 2  # The post opens with its text.
                terms.append((start, end, until if until > 0 else len(content)))
    return content, {name: line for name, line in lines.items() if isinstance(name, str)}, tuple(terms)


def _terms(body: Element, classes: Classes) -> Iterator[tuple[Text | None, Text | None, Text | None]]:
    """Yield the first and last words of each term, and the last of its definition.

    The first line is the term of a post, of a warning or a note, and of a row that is written as paragraphs.
    """
    for owner in dict.fromkeys(term.parent for term in body.iter_elements("dt")):
        parts = (part for part in elements_in(owner or ()) if part.tag in ("dt", "dd"))
        titles: list[Element] = []
        for tag, run in groupby(parts, lambda part: part.tag):
            if tag == "dt":
                titles = list(run)
            elif titles:
                first = _first_words(titles[0]) or _operator(titles[0])
                yield first, _last_words(titles[-1:]) or _operator(titles[-1]), _last_words(list(run))
    for box in classes.select(body, _BOXES):
        yield (first := _first_words(box)), first, _last_words([box])


def _operator(term: Element) -> Text | None:
    """Return the code of a term that has no word, such as `*`."""
    code = term.find("code")
    return next((node for node in code.descendants if type(node) is Text), None) if code is not None else None


def _last_words(elements: list[Element]) -> Text | None:
    pending: list[object] = [*elements]
    for _ in range(_REACH):
        node = pending.pop() if pending else None
        if type(node) is Text and _WORD.search(node.data):
            return node
        if type(node) is Element:
            pending += node
    return None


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
