"""Filling a limited room with the pieces of a text that are most likely to hold evidence."""

import heapq

from groundwire._text.matching import Floats
from groundwire._text.selection import Selection, Span

SCRAP = 30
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


def fill(selection: Selection, chances: Floats, own: int, max_chars: int, pages: int) -> None:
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
    misfits, spare_gaps = (
        0,
        max(min(_FEW_GAPS + 2 * (pages - 1), max_chars // _SHORT_PASSAGE), max_chars // _CHARS_A_GAP),
    )
    while queue and misfits < _MOST_MISFITS:
        _, (first, last), worth = heapq.heappop(queue)
        is_strong = chances[first : last + 1].max() >= _STRONG * top
        chars, gaps = selection.cost(first, last)
        is_shred = gaps > 0 and (gaps > spare_gaps or selection.length(first, last) < SCRAP)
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
