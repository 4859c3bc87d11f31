"""Find running headers and footers: what stands apart at the edge of a page, and again on a page nearby."""

import re
from collections.abc import Collection
from itertools import pairwise
from statistics import mode

import attrs

from groundwire._reader.pdf.words import Run, main_size, rows_of

NEARBY = 4
"""How many pages on either side are compared."""

_MARGIN = 0.16
_MOST_ROWS = 3
_APART = 1.4
_NUMBER = re.compile(r"\d{1,6}")
_FOLIO = re.compile(r"[-–— ]*+(?:(\d{1,5})|[ivxl]{1,7})[-–— ]*+")
_PAGE_WORD = re.compile(r"(?:page|seite|p[aá]g(?:ina)?|p|s|стр|第|[|/·•–—-])\.? ?$|^$", re.I)


@attrs.frozen
class Edge:
    """A row of text at the top or bottom of a page."""

    page: int
    runs: list[Run]
    text: str
    is_large: bool

    def folios(self) -> set[int | None]:
        """Return how far each number that stands alone at an end is from the page's own, None if Roman."""
        found = filter(None, (_FOLIO.fullmatch(run.text) for run in (self.runs[0], self.runs[-1])))
        return {int(number[1]) - self.page if number[1] else None for number in found}


@attrs.frozen
class Margins:
    """A page's edges, and the baselines between which the rest of its text lies."""

    edges: list[Edge] = attrs.Factory(list)
    body: tuple[float, float] = (0, -1)


def margins_of(runs: list[Run], page: int, box: tuple[float, float, float, float]) -> Margins:
    """Return the rows in the margins that a gap parts from the rest."""
    turn = mode(run.turn for run in runs) if runs else 0
    top, bottom = ((-box[3], -box[1]), (box[0], box[2]), (box[1], box[3]), (-box[2], -box[0]))[turn]
    rows = rows_of([run for run in runs if run.turn == turn])
    margin, size = _MARGIN * (bottom - top), main_size(runs)
    found: list[list[Run]] = []
    for side, limit in ((rows, top), (rows[::-1], bottom)):
        outer = 0
        for count, row in enumerate(side[:_MOST_ROWS], 1):
            if abs(row[0].y - limit) > margin or count == len(side):
                break
            if _stands_apart(side[count - 1 : count + 5]):
                outer = count
                if abs(side[count][0].y - limit) > margin / 2:
                    break
        found += side[:outer]
    inner = [row[0].y for row in rows if not any(row is edge for edge in found)]
    return Margins(
        [Edge(page, row, " ".join(run.text for run in row), row[0].size > 1.25 * size) for row in found],
        (inner[0] - 1, inner[-1] + 1) if inner else (0, -1),
    )


def _stands_apart(rows: list[list[Run]]) -> bool:
    """Whether the first row is further from the next than those are from each other, and heads no table."""
    row, following = rows[:2]
    gap, *later = (abs(one[0].y - two[0].y) for one, two in pairwise(rows))
    size = row[0].size
    in_columns = sum(
        any(abs(run.left - other.left) < 1 or abs(run.right - other.right) < 1 for other in following)
        for run in row
    )
    if gap < 3 * size and min(in_columns, len(following)) > 1 and in_columns == len(row):
        return False
    return gap > _APART * size and (gap > 1.25 * min(later, default=0) or gap > 3 * size)


def running(page: Margins, nearby: Collection[Margins]) -> set[Run]:
    """Return the runs of a bare page number, and of the edges that other pages repeat outside their text."""
    others = [edge for each in nearby for edge in each.edges]
    found: set[Run] = set()
    for edge in page.edges:
        covered = sum(each.body[0] < edge.runs[0].y < each.body[1] for each in nearby)
        repeats = sum(_repeats(edge, other) for other in others)
        if repeats > covered or (len(edge.runs) == 1 and 0 in edge.folios() and not covered):
            found.update(edge.runs)
    return found


def _repeats(edge: Edge, other: Edge) -> bool:
    one, two = edge.runs[0], other.runs[0]
    if edge.page == other.page or abs(one.y - two.y) > 2 or abs(one.size - two.size) > 1 or edge.is_large:
        return False
    if edge.text == other.text:
        return len(edge.runs) < 4  # more is the head of a table
    if len(edge.runs) < 4 and edge.folios() & other.folios():
        return True
    if _NUMBER.sub("", edge.text) != _NUMBER.sub("", other.text):
        return False
    pairs = zip(_NUMBER.finditer(edge.text), _NUMBER.finditer(other.text), strict=False)
    return all(
        _counts_pages(edge, here, int(there[0]) - other.page) for here, there in pairs if here[0] != there[0]
    )


def _counts_pages(edge: Edge, number: re.Match[str], offset: int) -> bool:
    """Invoice 1001 and Invoice 1002 also count up with their pages."""
    return int(number[0]) - edge.page == offset and (
        abs(offset) < 40 or _PAGE_WORD.search(edge.text[: number.start()]) is not None
    )
