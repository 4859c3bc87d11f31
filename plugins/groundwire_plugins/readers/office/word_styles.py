"""What a Word paragraph takes from its style, and the number that its list gives it."""

import re
from collections import defaultdict

from groundwire_plugins.readers.office.numerals import numeral
from groundwire_plugins.readers.office.package import Element, Part, elements_in

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"

_LEVELS = 9


def value(element: Element | None, *path: str) -> str | None:
    """Return the value of a property: "1" if it is merely present, and None if it is absent."""
    for name in path:
        element = None if element is None else next(element.iterchildren(W + name), None)
    return None if element is None else element.get(f"{W}val", "1")


class Styles:
    """A document's styles."""

    def __init__(self, document: Part) -> None:
        self._styles = {
            each.get(f"{W}styleId"): each for each in elements_in(document, "styles", f"{W}style")
        }
        self._known: dict[tuple[str | None, tuple[str, ...]], str | None] = {}

    def inherited(self, style: str | None, *path: str) -> str | None:
        """Return a property of a style, or of the nearest that it is based on."""
        if (style, path) not in self._known:
            self._known[style, path] = None  # Ends a circle of styles.
            if (element := self._styles.get(style)) is not None:
                self._known[style, path] = value(element, *path) or self.inherited(
                    value(element, "basedOn"), *path
                )
        return self._known[style, path]

    def name(self, style: str | None) -> str:
        """Return a style's name in lower case. Those of the built-in ones are English in every language."""
        return (value(self._styles.get(style), "name") or style or "").lower()


class Numbering:
    """Counts the items of each list, as Word does when it shows the document."""

    def __init__(self, document: Part, styles: Styles) -> None:
        found = elements_in(document, "numbering", "*")
        self._lists = {each.get(f"{W}numId"): each for each in found if each.tag == f"{W}num"}
        self._kinds = {each.get(f"{W}abstractNumId"): each for each in found if each.tag == f"{W}abstractNum"}
        self._styles = styles
        self._counts: defaultdict[str | None, dict[int, int]] = defaultdict(dict)
        self._restarted: set[tuple[str, int]] = set()

    def count(self, properties: Element | None, style: str | None) -> tuple[int, str | None] | None:
        """Count a paragraph that is in a list. Return its level and its label, or None for a bullet."""
        number = value(properties, "numPr", "numId") or self._styles.inherited(style, "pPr", "numPr", "numId")
        if number is None or number not in self._lists:
            return None
        kind, levels, starts = self._definition(number)
        stated = value(properties, "numPr", "ilvl") or self._styles.inherited(style, "pPr", "numPr", "ilvl")
        linked = (at for at, each in levels.items() if style and value(each, "pStyle") == style)
        level = int(stated) if stated else next(linked, 0)
        if level not in levels:
            return level, None

        def first(at: int) -> int:
            return int(starts.get(at) or value(levels.get(at), "start") or 0)

        # Lists of one kind count on from each other, unless one states its own start.
        counts = self._counts[kind]
        if level in starts and (number, level) not in self._restarted:
            self._restarted.add((number, level))
            counts.pop(level, None)
        counts[level] = counts.get(level, first(level) - 1) + 1
        for at in range(_LEVELS):
            if at < level:
                counts.setdefault(at, first(at))
            elif level < min(at, int(value(levels.get(at), "lvlRestart") or at)):
                counts.pop(at, None)

        def shown(place: re.Match[str]) -> str:
            at = int(place[0][1]) - 1
            form = "decimal" if value(levels[level], "isLgl") == "1" else value(levels.get(at), "numFmt")
            return "" if form in ("none", "bullet") else numeral(counts.get(at, first(at)), form or "")

        if value(levels[level], "numFmt") == "bullet":
            return level, None
        return level, re.sub("%[1-9]", shown, value(levels[level], "lvlText") or "").strip()

    def _definition(self, number: str) -> tuple[str | None, dict[int, Element], dict[int, str]]:
        """Return a list's kind, its levels, and the starts that it states for itself."""
        own = self._lists[number]
        kind = value(own, "abstractNumId")
        if style := value(self._kinds.get(kind), "numStyleLink"):
            kind = value(
                self._lists.get(self._styles.inherited(style, "pPr", "numPr", "numId")), "abstractNumId"
            )
        sources = [self._kinds[kind], own] if kind in self._kinds else [own]
        levels = {int(each.get(f"{W}ilvl", 0)): each for source in sources for each in source.iter(f"{W}lvl")}
        starts = {int(each.get(f"{W}ilvl", 0)): value(each, "startOverride") for each in own}
        return kind, levels, {at: start for at, start in starts.items() if start}
