"""The passages of a text that best answer a query."""

import heapq
import sys

import numpy as np
from numpy.typing import NDArray

from groundwire._base.clean import shorten
from groundwire._text.matching import Floats, Matches, match
from groundwire._text.ranking import relevance
from groundwire._text.reading import Reading, Searched
from groundwire._text.selection import Selection, Span
from groundwire._text.units import split_units
from groundwire._types.options import string, whole_number

# In log-odds: what a unit outside the main content loses, how far below the best one it is still a rival,
# and how far below that any unit is padding.
_ASIDE = 2.5
_RIVAL = 1.5
_PADDING = 9.0
_SCRAP = 30
_MOST_MISFITS = 30

# A result should be a few passages and not many shreds. So a gap weighs as much as a share of the room, and
# past a few of them only a strong piece may open another.
_GAP_WEIGHT = 0.03
_FEW_GAPS = 7
_SHORT_PASSAGE = 220
_CHARS_A_GAP = 850

_STRONG = 0.5
"""The share of the best unit's chance that is worth another gap, or cutting a paragraph that does not fit."""

_LENGTH_POWER = 0.7

_CARRIED = [0.5, 0.05, 0.2, 0.05, 0.0]
"""By the seam between them, how much of a passage's worth passes to what stands next to it."""


def select_passages(text: str, query: str, max_chars: int) -> str:
    """Return the passages that best answer the query, within `max_chars`.

    They keep the text's order and their headings, and `[…]` marks each gap. A text that fits is returned
    whole, and one that has no word of the query is returned from its start.
    """
    string("query", query)
    if len(string("text", text)) <= whole_number("max_chars", max_chars, 0, sys.maxsize):
        return text
    found = best_passages(Searched(Reading(text), None, max_chars), query, max_chars)
    return found[0] if found else shorten(text, max_chars)


def best_sentence(text: str, query: str, max_chars: int) -> tuple[int, int]:
    """Return where the sentence or line that best answers the query begins and ends, within `max_chars`."""
    if not (units := split_units(text, max_chars, whole_line=0)):
        return 0, 0
    matches = match(text, units, query)
    odds = relevance(text, units, matches) if matches.found else np.zeros(1)
    best = units[int(odds.argmax())]
    return best.start, min(best.end, best.start + max_chars)


def best_passages(page: Searched, query: str, max_chars: int) -> tuple[str, list[int]] | None:
    """Return the passages and where each begins, or None if nothing matches."""
    text, units, own = page.text, page.units, page.own
    # The words of the mark before what lies outside are not the page's.
    mark = [unit._replace(end=unit.start) for unit in units[own : own + 1]]
    matches = match(text, units[:own] + mark + units[own + 1 :], query)
    if not matches.found:
        return None
    odds = relevance(text, units, matches)
    odds[own:] -= _ASIDE
    wanted = odds > odds.max() - _PADDING
    wanted[own:] = ((odds > odds.max() - _ASIDE - _RIVAL) & _says_more(page, matches))[own:]
    chances = wanted / (1 + np.exp(-odds))
    selection = Selection(text, units, max_chars)
    if own:
        selection.add(0, own - 1)  # Content that fits is shown whole.
    _fill(selection, chances, own, max_chars)
    if shown := selection.render():
        return shown, list(selection.starts())
    best = units[int(odds.argmax())]
    return shorten(text[best.start : best.end], max_chars), [best.start]


def _says_more(page: Searched, matches: Matches) -> NDArray[np.bool_]:
    """Say which units outside the content are worth showing. Menus only repeat its words."""
    is_long = [len(word.text) > 2 or not word.text.isascii() for word in matches.words]
    lacking = ~matches.whole[:, : page.own].any(axis=1) & (np.array(is_long) | (not any(is_long)))
    is_new = matches.whole[lacking].any(axis=0)
    is_text = np.array([unit.end - unit.start > _SCRAP and unit.kind != "heading" for unit in page.units])
    is_text[list(page.labels)] = False
    under_new = np.append(is_new, False)[[unit.heading for unit in page.units]]
    worthy: NDArray[np.bool_] = is_new | under_new | (is_text & matches.whole.any(axis=0))
    return worthy


def _fill(selection: Selection, chances: Floats, own: int, max_chars: int) -> None:
    """Add the pieces that give the most evidence for their room, the best first, until no more fit."""
    units, seams = selection.units, selection.seams
    totals, top = [0.0, *chances.cumsum().tolist()], chances.max()
    piece_of: dict[int, Span] = {}
    queue: list[tuple[float, Span, float]] = []

    def offer(piece: Span, carried: float = 0.0) -> None:
        piece_of[piece[0]] = piece_of[piece[1]] = piece
        worth = totals[piece[1] + 1] - totals[piece[0]] + carried
        # A title comes with what stands under it, and never alone.
        if worth > 0 and units[piece[1]].kind != "heading":
            heapq.heappush(queue, (-worth / (selection.length(*piece) + 20) ** _LENGTH_POWER, piece, worth))

    for piece in selection.pieces(0, len(units) - 1):
        offer(piece)
    misfits, spare_gaps = 0, max(min(_FEW_GAPS, max_chars // _SHORT_PASSAGE), max_chars // _CHARS_A_GAP)
    while queue and misfits < _MOST_MISFITS:
        _, (first, last), worth = heapq.heappop(queue)
        is_strong = chances[first : last + 1].max() >= _STRONG * top
        chars, gaps = selection.cost(first, last)
        is_shred = gaps > 0 and (gaps > spare_gaps or selection.length(first, last) < _SCRAP)
        rank = -worth / max(chars + 20 + _GAP_WEIGHT * max_chars * gaps, 20) ** _LENGTH_POWER
        if queue and rank > queue[0][0]:
            heapq.heappush(queue, (rank, (first, last), worth))
        elif (first in selection and last in selection) or (is_shred and not is_strong):
            continue
        elif selection.add(first, last):
            spare_gaps -= gaps
            for beside, seam in (first - 1, seams[first]), (last + 1, seams[last + 1]):
                if beside in piece_of and beside not in selection:
                    offer(piece_of[beside], _CARRIED[seam] * worth * (beside < own))
        elif first < last and is_strong:
            for part in selection.parts(first, last):
                offer(part)
        else:
            misfits += 1
