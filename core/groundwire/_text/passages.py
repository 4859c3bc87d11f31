"""The passages of a text that best answer a query."""

import math
import re
import sys
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from groundwire._base.clean import shorten
from groundwire._text.filling import SCRAP, fill
from groundwire._text.links import without_links
from groundwire._text.matching import Floats, Matches, match
from groundwire._text.ranking import relevance
from groundwire._text.reading import Reading, Searched
from groundwire._text.selection import SECTION, Selection, Span
from groundwire._text.units import Unit, split_units
from groundwire._types.options import string, whole_number

# In log-odds: what a unit outside the main content loses, how far below the best one it is still a rival,
# and how far below that any unit is padding.
_ASIDE = 2.5
_RIVAL = 1.5
_PADDING = 9.0

_PASSAGE_CHARS = 1000

_CANDIDATE_CHARS = 180
_HEADING_CHARS = 100

# How a ranker's order becomes log-odds. Its first few places are nearly as good as each other, but the
# first keeps a lead, which chances near certainty would flatten.
_BY_PLACE = 2.0
_CLOSE_PLACES = 5
_BY_WORDS = 0.3
_BY_NOVELTY = 0.5
_SHARED = 0.5
_LEAD = 0.7
_DOUBT = 1.5

_LIKELY = 300
_NAME_OR_FIGURE = re.compile(r"(?<=[\w,] )[A-ZÀ-ÞА-Я0-9$€£]\w+")


class Ranking:
    """A text's units, with the log-odds that each holds evidence: by its words, until a ranker has spoken."""

    def __init__(self, text: str, units: Sequence[Unit], odds: Floats, own: int, *, found: bool) -> None:
        self.text, self.units, self._odds, self._own = text, units, odds, own

        self.found = found
        """Whether anything speaks for one unit rather than another."""

        self._candidates: list[Span] = []

    def candidates(self, most: int) -> list[str]:
        """Return the likeliest passages for a ranker to score, each after its heading."""
        units, taken = self.units, [unit.kind == "heading" for unit in self.units]
        self._candidates = []
        for first in np.argsort(-self._odds, kind="stable").tolist():
            if len(self._candidates) == most or self._odds[first] == -np.inf:
                break
            if taken[last := first]:
                continue
            # A sentence alone often lacks its subject.
            while beside := [
                at
                for at in (first - 1, last + 1)
                if 0 <= at < len(units)
                and not taken[at]
                and units[max(at, last)].end - units[min(at, first)].start <= _CANDIDATE_CHARS
            ]:
                likelier = max(beside, key=self._odds.__getitem__)
                first, last = min(first, likelier), max(last, likelier)
            taken[first : last + 1] = [True] * (last + 1 - first)
            self._candidates.append((first, last))
        return [self._passage(*span) for span in self._candidates]

    def rescore(self, scores: Sequence[float | None]) -> None:
        """Take a ranker's scores for the candidates. Only their order counts, as each has its own scale.

        A candidate without a score keeps its place by words.
        """
        scored = {index: score for index, score in enumerate(scores) if score is not None}
        if len(scored) < 2:
            return
        best_first = iter(sorted(scored, key=scored.__getitem__, reverse=True))
        spans = [self._candidates[next(best_first) if at in scored else at] for at in range(len(scores))]
        held = [slice(first, last + 1) for first, last in spans]
        by_place = -_BY_PLACE * np.log1p(np.arange(len(held) + 1) / _CLOSE_PLACES)
        odds = _BY_WORDS * (self._odds - self._odds.max()) + by_place[-1]
        for place, units in enumerate(held):
            own = odds[units] - odds[units].max()
            # Its units share a candidate's chance, or one of many short sentences would outweigh the rest.
            odds[units] = own - _SHARED * np.logaddexp.reduce(own) + by_place[place]
        # A ranker judges each passage alone, and so favours many that say the same.
        odds += _BY_NOVELTY * novelty(self.text, self.units, odds)
        first, *others = (np.logaddexp.reduce(odds[units]) for units in held)
        odds[held[0]] += max(max(others) + _LEAD - first, 0)
        self._odds, self.found = odds - _DOUBT, True

    def select(self, max_chars: int, pages: int = 1) -> Selection:
        """Choose the passages that fit."""
        selection = Selection(self.text, self.units, max_chars)
        if self._own:
            selection.add(0, self._own - 1)  # Content that fits is shown whole.
        wanted = self._odds > self._odds.max() - _PADDING
        fill(selection, wanted / (1 + np.exp(-self._odds)), self._own, max_chars, pages)
        return selection

    def best(self, count: int) -> list[tuple[str, float]]:
        """Return the best passages, each by itself, with its odds as a share of the first one's."""
        selection, units = Selection(self.text, self.units, _PASSAGE_CHARS), self.units
        runs: list[Span] = []
        for first, last in selection.pieces(0, len(units) - 1):
            first = next((at for at in range(first, last + 1) if units[at].kind != "heading"), last + 1)
            joins = runs and runs[-1][1] == first - 1 and selection.seams[first] != SECTION
            if joins and selection.length(runs[-1][0], last) <= _PASSAGE_CHARS:
                runs[-1] = runs[-1][0], last
            elif first <= last:
                runs.append((first, last))
        odds = [float(self._odds[first : last + 1].max()) for first, last in runs]
        order = sorted(range(len(runs)), key=lambda index: -odds[index])[:count]
        return [(selection.alone(*runs[index]), math.exp(odds[index] - odds[order[0]])) for index in order]

    def shown(self, max_chars: int) -> tuple[str, list[int]]:
        """Return the passages that fit, and where each begins."""
        if text := (selection := self.select(max_chars)).render():
            return text, list(selection.starts())
        best = self.units[int(self._odds.argmax())]
        return shorten(self.text[best.start : best.end], max_chars), [best.start]

    def _passage(self, first: int, last: int) -> str:
        opening = self.units[first]
        title = self.units[opening.heading] if opening.heading >= 0 else opening._replace(end=opening.start)
        heading = self.text[title.start : title.end]
        # In a pool, a mark between form feeds stands for each page's heading.
        heading = "" if "\f" in heading else shorten(without_links(heading).strip("# "), _HEADING_CHARS)
        body = opening.opening + self.text[opening.start : self.units[last].end]
        return f"{heading}\n{without_links(body)}".strip() or body


def novelty(text: str, units: Sequence[Unit], odds: Floats) -> Floats:
    """Favour names and figures that no likelier unit has. Pages about one event mostly repeat each other."""
    news, known = np.zeros(len(units)), set[str]()
    for index in np.argsort(-odds, kind="stable")[:_LIKELY].tolist():
        names = set(_NAME_OR_FIGURE.findall(text, units[index].start, units[index].end)) - known
        news[index] = len(names)
        known |= names
    return np.log1p(news)


def select_passages(text: str, query: str, max_chars: int) -> str:
    """Return the passages that best answer the query, within `max_chars`.

    They keep the text's order and their headings, and `[…]` marks each gap. A text that fits is returned
    whole, and one that has no word of the query is returned from its start.
    """
    string("query", query)
    if len(string("text", text)) <= whole_number("max_chars", max_chars, 0, sys.maxsize):
        return text
    ranking = rank(Searched(Reading(text), None, max_chars), query)
    return ranking.shown(max_chars)[0] if ranking.found else shorten(text, max_chars)


def best_sentence(text: str, query: str, max_chars: int) -> tuple[int, int]:
    """Return where the sentence or line that best answers the query begins and ends, within `max_chars`."""
    if not (units := split_units(text, max_chars, whole_line=0)):
        return 0, 0
    matches = match(text, units, query)
    odds = relevance(text, units, matches) if matches.found else np.zeros(1)
    best = units[int(odds.argmax())]
    return best.start, min(best.end, best.start + max_chars)


def rank(page: Searched, query: str) -> Ranking:
    """Rank a page's units by the query's words."""
    text, units, own = page.text, page.units, page.own
    # The words of the mark before what lies outside are not the page's.
    mark = [unit._replace(end=unit.start) for unit in units[own : own + 1]]
    matches = match(text, units[:own] + mark + units[own + 1 :], query)
    if not matches.found:
        return Ranking(text, units[:own], np.zeros(own), own, found=False)
    odds = relevance(text, units, matches)
    odds[own:] -= _ASIDE
    is_worthy = (odds > odds.max() - _ASIDE - _RIVAL) & _says_more(page, matches)
    odds[own:][~is_worthy[own:]] = -np.inf
    return Ranking(text, units, odds, own, found=True)


def _says_more(page: Searched, matches: Matches) -> NDArray[np.bool_]:
    """Say which units outside the content are worth showing. Menus only repeat its words."""
    is_long = [len(word.text) > 2 or not word.text.isascii() for word in matches.words]
    lacking = ~matches.whole[:, : page.own].any(axis=1) & (np.array(is_long) | (not any(is_long)))
    is_new = matches.whole[lacking].any(axis=0)
    is_text = np.array([unit.end - unit.start > SCRAP and unit.kind != "heading" for unit in page.units])
    is_text[list(page.labels)] = False
    under_new = np.append(is_new, False)[[unit.heading for unit in page.units]]
    worthy: NDArray[np.bool_] = is_new | under_new | (is_text & matches.whole.any(axis=0))
    return worthy
