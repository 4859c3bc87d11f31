"""Part the cells of a table that touch, by the edges at which the cells above and below them are set."""

import re
from bisect import bisect_left, insort
from collections.abc import Callable, Iterator
from itertools import pairwise

import attrs

from groundwire._reader.pdf.prose import LEADER
from groundwire._reader.pdf.words import PdfWord, Run, rows_of

_NUMBER = re.compile(r"\W*\d[\d,.]+\W*")
_EXACT = 0.06
"""In points. By chance, few words begin as near as this to an edge."""
_REACH = 8
_CLEARANCE = 0.45
_JUMP = 0.02
_MOST_KERNING = 0.15
_MOST_EDGES = 200

Spans = Callable[[PdfWord], list[tuple[float, float]]]
"""Gives where each character of a word begins and ends."""


@attrs.define
class _ColumnEdge:
    """Where the cells of some rows begin, or their numbers end."""

    x: float
    is_left: bool
    size: int
    rows: list[float]

    before: float
    """Where the column to its left ends."""

    def is_at(self, run: Run) -> bool:
        """One row alone proves nothing, and a wide number starts further left without leaving its column."""
        first, last = (bisect_left(self.rows, run.y + side * _REACH * run.size) for side in (-1, 1))
        return last - first > 1 and round(run.size) == self.size and run.left < self.before


def with_cells_parted(runs: list[Run], spans: Spans) -> list[Run]:
    """Return the runs in their order, with those that hold several cells cut up."""
    rows = rows_of([run for run in runs if not run.turn])
    if not (edges := _edges(rows)):
        return runs
    places, parted = [edge.x for edge in edges], {}
    for row in rows:
        for run in row:
            first, last = (
                bisect_left(places, x) for x in (run.left + run.size / 2, run.right + run.size / 3)
            )
            if (near := [edge for edge in edges[first:last] if edge.is_at(run)]) and not LEADER.search(
                run.text
            ):
                is_cell = len(row) > 1 or (first > 0 and abs(places[first - 1] - run.left) < _EXACT)
                parted[run] = list(_cells(run, near, spans, is_cell))
    return [cell for run in runs for cell in parted.get(run, [run])]


def _edges(rows: list[list[Run]]) -> list[_ColumnEdge]:
    pairs = [
        pair for row in rows for pair in pairwise(row) if not _are_code(pair[0].words[-1], pair[1].words[0])
    ]
    marks = [(True, round(run.size), run.left, run.y, before.right) for before, run in pairs]
    numbers = [run for run, _ in pairs if _NUMBER.fullmatch(run.text)]
    marks += [(False, round(run.size), run.right, run.y, run.right) for run in numbers]
    edges: list[_ColumnEdge] = []
    for is_left, size, x, y, before in sorted(marks):
        if (
            not edges
            or abs(x - edges[-1].x) > _EXACT
            or (is_left, size) != (edges[-1].is_left, edges[-1].size)
        ):
            edges.append(_ColumnEdge(x, is_left, size, [], before))
        insort(edges[-1].rows, y)
        edges[-1].before = max(edges[-1].before, before)
    return sorted((edge for edge in edges if len(edge.rows) > 1), key=lambda edge: edge.x)[:_MOST_EDGES]


def _cells(run: Run, edges: list[_ColumnEdge], spans: Spans, is_cell: bool) -> Iterator[Run]:
    """Cells are made narrower than their text where that would leave no gutter."""
    clearance = _CLEARANCE * run.size
    for edge in edges:
        if halves := _halves(run.words, edge, spans, _JUMP if is_cell else _MOST_KERNING):
            cell, rest = (Run.of(words, run.turn, run.order) for words in halves)
            if edge.is_left:
                cell.right = min(cell.right, edge.x - clearance)
            else:
                rest.left = max(rest.left, edge.x + clearance)
            insort(edge.rows, run.y)
            cell.left, run = run.left, rest
            yield cell
        elif is_cell and edge.is_left and len(run.words) == 1:  # It was too long to wrap, and sticks out.
            run.right = min(run.right, edge.x - clearance)
    yield run


def _halves(
    words: list[PdfWord], edge: _ColumnEdge, spans: Spans, jump: float
) -> tuple[list[PdfWord], list[PdfWord]] | None:
    for at, (one, two) in enumerate(pairwise(words), 1):
        is_set = abs((two.left if edge.is_left else one.right) - edge.x) < _EXACT
        if is_set and not _are_code(one, two):
            return words[:at], words[at:]
    for at, word in enumerate(words):
        if edge.is_left and word.left < edge.x < word.right:
            for cut, ((_, end), (start, _)) in enumerate(pairwise(spans(word)), 1):
                # Inside a word, one letter begins where the last one ends.
                if abs(start - edge.x) < _EXACT and abs(start - end) > jump * word.size:
                    head = attrs.evolve(word, text=word.text[:cut], right=end)
                    tail = attrs.evolve(word, text=word.text[cut:], left=start, index=word.index + cut)
                    return [*words[:at], head], [tail, *words[at + 1 :]]
    return None


def _are_code(one: PdfWord, two: PdfWord) -> bool:
    """Words in a monospaced font line up anyway."""
    return one.font.is_monospaced and two.font.is_monospaced
