"""The passages of several pages, ranked against each other."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from groundwire._text.lists import ITEM, lead_ins
from groundwire._text.matching import Floats, match
from groundwire._text.passages import Ranking, novelty
from groundwire._text.ranking import relevance
from groundwire._text.reading import Reading, bare_words
from groundwire._text.selection import GAP, longest_unit
from groundwire._text.units import Unit, split_units

_MOST_UNITS = 1000
SHORTEST_REPEAT = 12
_SHORTEST_COPY = 25

# The ranking was fitted to single pages that hold the evidence, and is too sure of itself in a pool.
_TRUST = 0.45

# In log-odds: how much likelier a later copy must be to take the place of the first, and what a page loses
# for each that the provider put before it.
_LATER_COPY = 0.5
_LATER_PAGE = 0.3

# No document holds a form feed. The mark is as wide as the label that takes its place.
_MARK = "\f{:<9}\f"
_MARKS = re.compile(r"\f(\d+) *\f")

_ITEM = re.compile(ITEM)
_DOUBLE_GAP = re.compile(r"\[…\]\n+(?=\[…\])")
_EDGE_GAPS = re.compile(r"\A\[…\]\n+|\n\[…\]\Z")


class SplitPage(NamedTuple):
    """One page's share of a pool."""

    text: str
    units: list[Unit]

    snippet: str
    """What the reader has seen already."""

    has_title: bool
    """Whether the first unit is a heading that all the others stand under."""

    seen_until: int
    """Where that title ends, if the hit's says the same; or else 0."""

    @classmethod
    def of(cls, page: Reading, title: str, snippet: str, query: str, max_chars: int) -> "SplitPage":
        """Split a page into units. A long one gives only its likeliest, which bounds the pool's work."""
        text, terms = page.text, [*lead_ins(page.text), *page.terms]
        units = split_units(text, longest_unit(max_chars), whole_line=0, terms=terms)
        has_title = [unit.kind for unit in units if unit.heading < 0] == ["heading"]
        has_title = has_title and text[units[0].end - 1] not in ":："
        seen_until = units[0].end if has_title and letters(text[: units[0].end]) in letters(title) else 0
        if len(units) > _MOST_UNITS:
            matches = match(text, units, query)
            odds = relevance(text, units, matches) if matches.found else np.zeros(len(units))
            # Sentences are understood with their neighbours.
            odds = np.convolve(np.exp(odds), [0.25, 0.5, 1, 0.5, 0.25], "same")
            _, units = _only(units, np.argsort(-odds, kind="stable")[:_MOST_UNITS].tolist())
        return cls(text, units, snippet, has_title, seen_until)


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
        odds += novelty(text, units, odds)
        odds = (odds - odds.max()) * _TRUST - _LATER_PAGE * page_of
        titles = {mark + 1: page for mark, page in zip(marks, pages, strict=True) if page.has_title}
        repeats = _repeats(text, units, odds, {*marks, *titles}, [page.snippet for page in pages])
        # A heading goes with the last of what stands under it.
        parents = {unit.heading for unit in units}.difference(marks)
        seen = [index for index, page in titles.items() if page.seen_until]
        kept, units = _only(units, set(range(len(units))) - repeats - parents, without=seen)
        self.ranking = Ranking(text, units, odds[kept], len(units), found=True)
        self._pages = pages

    def passages(self, max_chars: int) -> list[str]:
        """Return each page's share of the best passages, which may be empty."""
        shares = [""] * len(self._pages)
        _, *marked = _MARKS.split(self.ranking.select(max_chars, len(shares)).render())
        for number, share in zip(map(int, marked[::2]), marked[1::2], strict=True):
            shares[number] = f"{shares[number]}{share}".strip("\n")
        return [_without_false_gaps(share, page) for share, page in zip(shares, self._pages, strict=True)]

    def best(self, count: int) -> list[tuple[int, str, float]]:
        """Return the best passages one by one: the number of its page, its text and its score."""
        marked = ((_MARKS.split(text), score) for text, score in self.ranking.best(count))
        return [(int(parts[1]), _EDGE_GAPS.sub("", parts[-1].strip("\n")), score) for parts, score in marked]


def letters(text: str) -> str:
    """Return what two copies of a text have in common, however each is marked up."""
    return bare_words(text).replace("\n", "").lower()


def _repeats(text: str, units: list[Unit], odds: Floats, tops: set[int], snippets: list[str]) -> set[int]:
    """Return the units that a snippet shows, and all but one of those that say the same.

    The same words under another heading say something else, as a dose does under "Adults" and "Children".
    """
    copies: dict[str, dict[str, range]] = {}
    repeats, listed, shown = set[int](), "\n".join(snippets), " ".join(map(letters, snippets))
    for whole in _wholes(text, units):
        first = units[whole.start]
        said, above = text[first.start : units[whole[-1]].end].strip(), units[first.heading]
        subject = "" if first.heading in tops else text[above.start : above.end].strip("#* ").lower()
        subjects = copies.setdefault(said, {})
        same = subject if subject in subjects else "" if subject else next(iter(subjects), "")
        if not (rival := subjects.get(same)) or len(said) < _SHORTEST_COPY:
            subjects[subject] = whole
        elif odds[whole].max() <= odds[rival].max() + _LATER_COPY:
            repeats.update(whole)
        else:
            repeats.update(subjects.pop(same))
            subjects[subject] = whole
    for said, (whole, *others) in zip(copies, map(dict.values, copies.values()), strict=True):
        if others or len(whole) > 1 or not (said[2:10] in listed or said[-10:-2] in listed):
            continue
        if (
            units[whole.start].kind == "prose"
            and len(bare := letters(said)) >= SHORTEST_REPEAT
            and bare in shown
        ):
            repeats.update(whole)
    return repeats


def _wholes(text: str, units: list[Unit]) -> Iterator[range]:
    """Yield what is a copy only as a whole: a sentence, or a list, table or listing with its lead-in."""
    start, was_part, end = None, False, 0
    for index, unit in enumerate(units):
        is_part = unit.kind != "prose" or bool(_ITEM.match(text, unit.start))
        is_part = is_part or (was_part and start is not None and text.find("\n", end, unit.start) < 0)
        goes_on = unit.kind != "heading" and ((was_part and is_part) or text[end - 1] in ":：")
        if start is not None and not goes_on:
            yield range(start, index)
            start = None
        if start is None and unit.kind != "heading":
            start = index
        was_part, end = is_part, unit.end
    if start is not None:
        yield range(start, len(units))


def _only(
    units: list[Unit], wanted: Iterable[int], without: Collection[int] = ()
) -> tuple[list[int], list[Unit]]:
    """Return the wanted units with their headings and their tables' headers, and their former indexes."""
    needed, header = set[int](), -1
    for index in wanted:
        while index >= 0 and index not in needed:
            needed.add(index)
            index = units[index].heading
    for index, unit in enumerate(units):
        if unit.kind == "row" and not unit.opening:
            header = index
        elif unit.kind == "row" and index in needed:
            needed |= {header, header + 1}  # A selection knows a header's table by the row that follows it.
    kept = sorted(needed.difference(without))
    moved = {-1: -1} | {old: new for new, old in enumerate(kept)}
    moved |= {index: moved[units[index].heading] for index in without}
    return kept, [
        Unit(start, end, kind, moved[heading], opening, closing)
        for start, end, kind, heading, opening, closing in map(units.__getitem__, kept)
    ]


def _without_false_gaps(share: str, page: SplitPage) -> str:
    """Drop the gaps that stand only for the page's title, for other pages, or for each other."""
    if (share := _DOUBLE_GAP.sub("", share)).strip() == GAP:
        return ""
    inner = _EDGE_GAPS.sub("", share).strip()
    starts = page.text[page.seen_until : page.seen_until + 200].lstrip().startswith(inner[:100])
    ends = page.text[-200:].rstrip().endswith(inner[-100:])
    if starts:
        share = share.removeprefix(GAP).lstrip("\n")
    return share.removesuffix(GAP).rstrip() if ends else share
