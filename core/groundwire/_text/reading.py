"""A page's text as it is searched: the main content, and after it what only the full text has."""

import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from groundwire._text.blocks import Term
from groundwire._text.links import without_links
from groundwire._text.lists import lead_ins
from groundwire._text.selection import longest_unit
from groundwire._text.units import Unit, split_units

OUTSIDE = "[Outside the main content]"

_NOT_WORDS = re.compile(r"[^\w\n]+|_+")
_LINKS_ONLY = re.compile(r"(?:[\W\d]*?\[[^\[\]\n]*+\]\([^\s]*+)++\W*+")
_SHORT_ITEM = re.compile(r" *+(?:[-*+]|\d++\.) .{0,60}[^.!?。！？]")


class Reading(NamedTuple):
    """The main content or the full text of a page, with the offsets that its reader knows."""

    text: str
    anchors: Mapping[str, int] = {}
    terms: Sequence[Term] = ()


class Searched:
    """The units of one reading, and then those of the `full` one that are no copies of them."""

    def __init__(self, main: Reading, full: Reading | None, max_chars: int) -> None:
        self.text, self._longest = main.text, longest_unit(max_chars)
        self.units = split_units(main.text, self._longest, terms=[*lead_ins(main.text), *main.terms])

        self.own = len(self.units)
        """How many of the units are the main reading's."""

        self.border = len(main.text)
        """Where the full text begins in `text`."""

        self.labels: set[int] = set()
        """The units outside that look like a menu's: links alone, or an item that is no sentence."""

        if full and full.text != main.text:
            self._add_rest(full)

    def unit_at(self, position: int) -> int:
        """Return the index of the last unit that begins at or before a position."""
        return max(bisect_right(self.units, position, key=lambda unit: unit.start) - 1, 0)

    def _add_rest(self, full: Reading) -> None:
        verbatim, known = set(self.text.split("\n")), set(bare_words(self.text).split())
        units = split_units(full.text, self._longest, terms=full.terms)
        kept: set[int] = set()
        labels, line_start, line_end, is_new, is_label = set(), 0, -1, False, False
        for index, unit in enumerate(units):
            if unit.end > line_end:
                line_start = full.text.rfind("\n", 0, unit.start) + 1
                line_end = end if (end := full.text.find("\n", unit.end)) >= 0 else len(full.text)
                line = full.text[line_start:line_end]
                is_new = line not in verbatim and not known.issuperset(bare_words(line).split())
                is_label = is_new and unit.kind in ("prose", "heading") and _is_label(line)
            if is_new and is_label:
                labels.add(index)
            while is_new and index >= 0 and index not in kept:
                kept.add(index)
                index = units[index].heading
        if not kept:
            return
        self.units.append(Unit(self.border + 2, self.border + 2 + len(OUTSIDE), "heading", -1))
        self.text = f"{self.text}\n\n{OUTSIDE}\n\n{full.text}"
        self.border = shift = len(self.text) - len(full.text)
        moved = {-1: self.own} | {old: new for new, old in enumerate(sorted(kept), self.own + 1)}
        for start, end, kind, heading, opening, closing in map(units.__getitem__, sorted(kept)):
            self.units.append(Unit(start + shift, end + shift, kind, moved[heading], opening, closing))
        self.labels = {moved[index] for index in labels}


def bare_words(markdown: str) -> str:
    """Return only the letters, digits and line ends, which are the same however a line is marked up."""
    return _NOT_WORDS.sub("", without_links(markdown) if "](" in markdown else markdown)


def _is_label(line: str) -> bool:
    return len(line) < 2000 and bool(_LINKS_ONLY.fullmatch(line) or _SHORT_ITEM.fullmatch(line))
