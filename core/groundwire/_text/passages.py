"""The passages of a text that best answer a query."""

import sys
from collections.abc import Sequence

import numpy as np

from groundwire._base.clean import shorten
from groundwire._text.links import without_links
from groundwire._text.matching import Floats, match
from groundwire._text.ranking import relevance
from groundwire._text.selection import Selection, longest_unit
from groundwire._text.units import Unit, split_units
from groundwire._types.options import string, whole_number

# Both are in log-odds: what a unit outside the main content loses, and how far below the best one is padding.
_ASIDE = 2.5
_PADDING = 9.0
_MOST_MISFITS = 15
_SCRAP = 16


def select_passages(text: str, query: str, max_chars: int) -> str:
    """Return the passages that best answer the query, within `max_chars`.

    They keep the text's order and their headings, and `[…]` marks each gap. A text that fits is returned
    whole, and one that has no word of the query is returned from its start.
    """
    string("query", query)
    if len(string("text", text)) <= whole_number("max_chars", max_chars, 0, sys.maxsize):
        return text
    return best_passages(text, query, max_chars) or shorten(text, max_chars)


def best_passages(text: str, query: str, max_chars: int, main: str | None = None) -> str | None:
    """Return the passages, or None if nothing matches. Lines that are also in `main` are preferred."""
    units = split_units(text, longest_unit(max_chars))
    matches = match(text, units, query)
    if not matches.found:
        return None
    if main is None and len(text) <= max_chars:
        return text
    odds = relevance(text, units, matches)
    wanted = odds > odds.max() - _PADDING
    if main is not None:
        aside = _outside(main, text, units)
        odds -= _ASIDE * aside
        wanted = np.where(aside, odds > odds.max() - _ASIDE - 1.5, wanted | (len(main) <= max_chars))
    selection = Selection(text, units, max_chars)
    best = int(odds.argmax())
    if not selection.add(best):
        return shorten(text[units[best].start : units[best].end], max_chars)
    _fill(selection, units, np.where(wanted, odds, -np.inf), matches.whole.max(axis=0).tolist())
    return selection.render()


def _fill(selection: Selection, units: Sequence[Unit], odds: Floats, matched: list[float]) -> None:
    """Add the units that give the most evidence for their length, until no more fit."""
    lengths = [unit.end - unit.start for unit in units]
    worth = 1 / (1 + np.exp(-odds)) / np.sqrt(np.array(lengths) + 20)
    misfits = 0
    for index in np.argsort(-worth, kind="stable")[: np.count_nonzero(worth)].tolist():
        # Without a word of the query, a heading or a scrap such as "Share" is noise when it stands alone.
        is_scrap = lengths[index] < _SCRAP and not selection.touches(index)
        if not matched[index] and (is_scrap or units[index].kind == "heading"):
            continue
        misfits += lengths[index] > selection.room or not selection.add(index)
        if misfits > _MOST_MISFITS:
            return


def _outside(main: str, text: str, units: Sequence[Unit]) -> Floats:
    """Return 1 for each unit that starts on a line which the main content lacks."""
    kept = set(map(str.strip, without_links(main).split("\n")))
    lines = text.split("\n")
    lacking = np.array([without_links(line).strip() not in kept for line in lines], dtype=np.float64)
    ends = np.cumsum([len(line) + 1 for line in lines])
    return lacking[np.searchsorted(ends, [unit.start for unit in units], side="right")]
