"""The passages of several pages, ranked against each other."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from groundwire._text.matching import Floats, match
from groundwire._text.passages import Ranking, select_passages
from groundwire._text.ranking import relevance
from groundwire._text.reading import Reading, bare_words
from groundwire._text.selection import GAP, longest_unit
from groundwire._text.units import Unit, split_units

_LONGEST_PAGE = 200_000
SHORTEST_REPEAT = 12
_SHORTEST_COPY = 25
_LIKELY = 300
_NAME_OR_FIGURE = re.compile(r"(?<=[\w,] )[A-ZÀ-ÞА-Я0-9$€£]\w+")

# The ranking was fitted to single pages that hold the evidence, and is too sure of itself in a pool.
_TRUST = 0.45

# In log-odds: how much likelier a later copy must be to take the place of the first, and what a page loses
# for each that the provider put before it.
_LATER_COPY = 0.5
_LATER_PAGE = 0.3

# No document holds a form feed. The mark is as wide as the label that takes its place.
_MARK = "\f{:<9}\f"
_MARKS = re.compile(r"\f(\d+) *\f")

_EDGE_GAPS = re.compile(r"\A\[…\]\n+|\n\[…\]\Z")


class SplitPage(NamedTuple):
    """One page's share of a pool."""

    text: str
    units: list[Unit]

    known: list[int]
    """The units that the reader has seen already: the page's title, and the sentences of its snippet."""

    @classmethod
    def of(cls, page: Reading, title: str, snippet: str, query: str, max_chars: int) -> "SplitPage":
        """Split a page into units. A very long one gives only its best part, which bounds the pool's work."""
        if len(page.text) > _LONGEST_PAGE:
            page = Reading(select_passages(page.text, query, _LONGEST_PAGE // 4))
        units = split_units(page.text, longest_unit(max_chars), whole_line=0, terms=page.terms)
        known, said = [], letters(snippet)
        for index, unit in enumerate(units):
            text = page.text[unit.start : unit.end]
            if unit.kind == "heading":
                known += [0] if index == 0 and letters(text) in letters(title) else []
            elif unit.kind == "prose" and (text[2:10] in snippet or text[-10:-2] in snippet):
                known += [index] if len(text := letters(text)) >= SHORTEST_REPEAT and text in said else []
        return cls(page.text, units, known)


class PagePool:
    """Pages joined into one text, each under a mark that stands as its heading."""

    def __init__(self, pages: Sequence[SplitPage], query: str) -> None:
        text, units, marks = "", list[Unit](), []
        for number, page in enumerate(pages):
            marks.append(mark := len(units))
            units.append(Unit(len(text), len(text := text + _MARK.format(number)), "heading", -1))
            shift = len(text) + 1
            units += [
                Unit(start + shift, end + shift, kind, heading + mark + 1, opening, closing)
                for start, end, kind, heading, opening, closing in page.units
            ]
            text = f"{text}\n{page.text}\n"
        wordless = [unit._replace(end=unit.start) if unit.heading < 0 else unit for unit in units]
        matches = match(text, wordless, query)
        page_of = np.searchsorted(marks, np.arange(len(units)), side="right") - 1
        origins = [units[mark].start for mark in marks]
        if matches.found:
            odds = relevance(text, units, matches, origins)
        else:
            odds = -np.log1p(np.arange(len(units)) - np.take(marks, page_of))
        odds += _news(text, units, odds)
        odds = (odds - odds.max()) * _TRUST - _LATER_PAGE * page_of
        known = {mark + 1 + index for mark, page in zip(marks, pages, strict=True) for index in page.known}
        kept, units = _without_repeats(text, units, odds, known)
        self.ranking = Ranking(text, units, odds[kept], len(units), found=True)
        self._pages = pages

    def passages(self, max_chars: int) -> list[str]:
        """Return each page's share of the best passages, which may be empty."""
        shares = [""] * len(self._pages)
        _, *marked = _MARKS.split(self.ranking.select(max_chars, len(shares)).render())
        for number, share in zip(map(int, marked[::2]), marked[1::2], strict=True):
            shares[number] = f"{shares[number]}{share}".strip("\n")
        return [_ended(share, page.text) for share, page in zip(shares, self._pages, strict=True)]

    def best(self, count: int) -> list[tuple[int, str, float]]:
        """Return the best passages one by one: the number of its page, its text and its score."""
        marked = ((_MARKS.split(text), score) for text, score in self.ranking.best(count))
        return [(int(parts[1]), _EDGE_GAPS.sub("", parts[-1].strip("\n")), score) for parts, score in marked]


def letters(text: str) -> str:
    """Return what two copies of a text have in common, however each is marked up."""
    return bare_words(text).replace("\n", "").lower()


def _news(text: str, units: list[Unit], odds: Floats) -> Floats:
    """Favour names and figures that no likelier unit has. Pages about one event mostly repeat each other."""
    news, known = np.zeros(len(units)), set[str]()
    for index in np.argsort(-odds, kind="stable")[:_LIKELY].tolist():
        names = set(_NAME_OR_FIGURE.findall(text, units[index].start, units[index].end)) - known
        news[index] = len(names)
        known |= names
    return np.log1p(news)


def _without_repeats(
    text: str, units: list[Unit], odds: Floats, known: set[int]
) -> tuple[list[int], list[Unit]]:
    """Leave out the units that are known, and all but one of those that say the same."""
    said = [text[unit.start : unit.end].strip() for unit in units]
    seen = {said[index] for index in known}
    chosen: dict[object, int] = {}
    for index, unit in enumerate(units):
        key = said[index] if unit.kind != "heading" and len(said[index]) >= _SHORTEST_COPY else index
        is_new = index not in known and key not in seen
        if is_new and (key not in chosen or odds[index] > odds[chosen[key]] + _LATER_COPY):
            chosen[key] = index
    kept = sorted(chosen.values())
    moved = {-1: -1} | {old: new for new, old in enumerate(kept)}
    return kept, [
        Unit(start, end, kind, moved[heading if heading in moved else heading - 1], opening, closing)
        for start, end, kind, heading, opening, closing in map(units.__getitem__, kept)
    ]


def _ended(share: str, page: str) -> str:
    """Drop a last gap that stands only for the pages that follow."""
    before = share.removesuffix(GAP).rstrip()
    return before if page.rstrip().endswith(before[-60:]) else share
