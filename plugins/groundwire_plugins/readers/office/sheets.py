"""Write a workbook's sheets, whichever format they came from."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

import attrs

from groundwire_plugins.readers.office import writing
from groundwire_plugins.readers.office.writing import Omissions, TextBlock

MOST_CELLS = 500_000
"""Of a workbook. Reading them takes some seconds."""

Place = tuple[int, int]


@attrs.define
class Sheet:
    """The cells that show something, by row and column. Its size does not depend on where they are."""

    cells: dict[Place, str] = attrs.field(factory=dict)
    merged: list[tuple[range, range]] = attrs.field(factory=list)
    hidden_rows: set[int] = attrs.field(factory=set)
    hidden_columns: set[int] = attrs.field(factory=set)

    def link(self, place: Place, target: str) -> None:
        if place in self.cells:
            self.cells[place] = writing.write_link(self.cells[place], target)

    def comment(self, place: Place, text: str) -> None:
        self.cells[place] = f"{self.cells.get(place, '')} (comment: {' '.join(text.split())})".lstrip()


def sheet_heading(name: str, is_hidden: bool) -> TextBlock:
    """Name a sheet."""
    return writing.heading(2, f"{name}{' (hidden)' * is_hidden}")


def note_cut(omissions: Omissions) -> None:
    """Say that the workbook goes on."""
    omissions.remarks.add(
        f"Only the first {MOST_CELLS:,} cells were read; later rows and sheets are missing."
    )


def sheet_blocks(sheet: Sheet, omissions: Omissions) -> Iterator[TextBlock]:
    """Write one table, with one empty row or column for each gap."""
    rows = _shown({row for row, _ in sheet.cells}, sheet.hidden_rows, "row", omissions)
    columns = _shown({column for _, column in sheet.cells}, sheet.hidden_columns, "column", omissions)
    columns = sorted([*columns, *_gaps(columns, sheet)])
    writing.check_size(len(rows), len(columns))
    index = {column: at for at, column in enumerate(columns)}
    grid: defaultdict[int, list[str]] = defaultdict(lambda: [""] * len(columns))
    for (row, column), text in sheet.cells.items():
        if column in index and (omissions.full or row not in sheet.hidden_rows):
            grid[row][index[column]] = text
    _fill_merged(sheet, grid, rows, columns)
    rows = [row for row in rows if any(grid[row])]
    # A title above the table must not become its header.
    start = next((at for at, row in enumerate(rows) if any(grid[row][1:])), 0)
    yield from (writing.paragraph(grid[row][0]) for row in rows[:start])
    lines = []
    for at in range(start, len(rows)):
        if at > start and rows[at] - rows[at - 1] > 1 and rows[at] - 1 not in sheet.hidden_rows:
            lines.append([""])
        lines.append(grid[rows[at]])
    yield writing.table(lines)


def _shown(used: set[int], hidden: set[int], what: str, omissions: Omissions) -> list[int]:
    return sorted(used - hidden if omissions.holds_back(what, len(used & hidden)) else used)


def _gaps(columns: list[int], sheet: Sheet) -> set[int]:
    """Return an empty column between each two tables that stand side by side."""
    gaps = {right - 1 for left, right in pairwise(columns) if right - left > 1} - sheet.hidden_columns
    return gaps - {across[-1] for _, across in sheet.merged if across}


def _fill_merged(sheet: Sheet, grid: dict[int, list[str]], rows: list[int], columns: list[int]) -> None:
    filled = 0
    for down, across in sheet.merged:
        covered = rows[bisect_left(rows, down.start) : bisect_left(rows, down.stop)]
        first, last = bisect_left(columns, across.start), bisect_left(columns, across.stop)
        writing.check_size(filled := filled + len(covered) * max(last - first, 1), 1)  # They could overlap.
        text = sheet.cells.get((down.start, across.start), "")
        if covered and first < last and (down.start, across.start) in sheet.cells:
            is_banner = last - first == len(columns)
            for row in covered:
                grid[row][first:last] = ["" if is_banner else writing.repeated(text)] * (last - first)
            grid[covered[0]][first] = text
