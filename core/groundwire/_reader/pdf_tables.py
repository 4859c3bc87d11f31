"""Find the tables in a flow by the gaps that run down between their columns, and write them in Markdown."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import pairwise

import attrs

from groundwire._reader.pdf_prose import LEADER, is_code, join_wrapped
from groundwire._reader.pdf_words import Run, rows_of

_MARKER = re.compile(r"\W|\(?(?:\d{1,3}|[a-zA-Z]|[ivx]+)[.)]|\[\w{1,12}\]|\(\d+\.\d+\)")
_SECTION_NUMBER = re.compile(r"\d+(?:\.\d+)*\.?")
_ROW_GAP = 3.2
_NARROWEST_GUTTER = 0.4
_MOST_COLUMNS = 60

Row = list[Run]


@attrs.define
class _Grid:
    """Rows, and the spans from left to right that their text covers."""

    rows: list[Row] = attrs.Factory(list)
    lefts: list[float] = attrs.Factory(list)
    rights: list[float] = attrs.Factory(list)

    def touched(self, left: float, right: float, size: float) -> range:
        gutter = _NARROWEST_GUTTER * size
        return range(bisect_left(self.rights, left - gutter), bisect_right(self.lefts, right + gutter))

    def column(self, run: Run) -> int:
        return min(bisect_left(self.rights, run.right), len(self.rights) - 1)

    def add(self, row: Row) -> bool:
        """Take a row unless its text closes a gap between columns."""
        cells = [cell for run in row for cell in self._parted(run)]
        if len(self.lefts) > _MOST_COLUMNS or any(len(self.touched(c.left, c.right, c.size)) > 1 for c in cells):
            return False
        for cell in cells:
            span = self.touched(cell.left, cell.right, cell.size)
            place = slice(span.start, max(span.start, span.stop))
            self.lefts[place] = [min([cell.left, *self.lefts[place]])]
            self.rights[place] = [max([cell.right, *self.rights[place]])]
        self.rows.append(cells)
        return True

    def _parted(self, run: Run) -> list[Run]:
        """Cells that nearly touch came as one run."""
        if len(self.touched(run.left, run.right, run.size)) < 2:
            return [run]
        cells = [run.words[:1]]
        for before, word in pairwise(run.words):
            is_apart = word.left - before.right > 0.5 * run.size
            if is_apart and len(self.touched(cells[-1][0].left, word.right, run.size)) > 1:
                cells.append([])
            cells[-1].append(word)
        return [Run.of(words, run.turn, run.order) for words in cells]


def tables_in(flow: list[Run]) -> Iterator[tuple[list[Run], str]]:
    """Yield each table's runs and its Markdown."""
    rows = rows_of(flow)
    start = done = 0
    while start < len(rows):
        if len(rows[start]) < 2 or _is_item(rows[start]):
            start += 1
            continue
        grid = _grown(rows, start)
        first = start
        while first > done and _belongs_above(grid, rows[first - 1]):
            first -= 1
            grid.rows.insert(0, rows[first])
        end = first + len(grid.rows)
        if _is_table(grid) and len(cells := _cells(grid)) > 1:
            yield [run for row in rows[first:end] for run in row], _markdown(cells)
            start = done = end
        else:
            start += max(1, (end - start) // 2)


def _is_item(row: Row) -> bool:
    return len(row) == 2 and bool(_MARKER.fullmatch(row[0].text) or _MARKER.fullmatch(row[1].text) and row[1].text[0] == "(")


def _grown(rows: list[Row], start: int) -> _Grid:
    grid, kept = _Grid(), 0
    for index in range(start, len(rows)):
        row = rows[index]
        gap = (row[0].y - grid.rows[-1][0].y) / row[0].size if grid.rows else 0
        if gap > _ROW_GAP or any(LEADER.search(run.text) for run in row) or len(grid.rows) > kept + 3:
            break
        if len(grid.rows) == 1 and _is_spanned(grid, row):
            break
        if not grid.add(row):
            break
        cells = grid.rows[-1]
        is_wrapped = kept == len(grid.rows) - 1 and gap < 1.35 and _wraps(grid, grid.rows[-2:][0], cells)
        if len(cells) > 1 or is_wrapped or (grid.column(cells[0]) > 0 and kept == len(grid.rows) - 1):
            kept = len(grid.rows)
    if kept == len(grid.rows):
        return grid
    trimmed = _Grid()
    for row in grid.rows[:kept]:
        trimmed.add(row)
    return trimmed


def _is_spanned(grid: _Grid, row: Row) -> bool:
    """Whether the one row so far has a heading over several of these cells."""
    spans = [grid.touched(run.left, run.right, run.size) for run in row]
    return any(one and one == two for one, two in pairwise(spans))


def _belongs_above(grid: _Grid, row: Row) -> bool:
    """A cell of two lines may begin half a line above the rest of its row."""
    return (
        bool(grid.rows)
        and grid.rows[0][0].y - row[0].y < 0.8 * row[0].size
        and all(len(grid.touched(run.left, run.right, run.size)) == 1 for run in row)
    )


def _is_table(grid: _Grid) -> bool:
    full = [row for row in grid.rows if len(row) > 1]
    if len(full) < 2 or len(grid.lefts) < 2:
        return False
    runs = [run for row in grid.rows for run in row]
    words = [word for run in runs for word in run.words]
    if sum(map(is_code, grid.rows)) > 0.7 * len(grid.rows) and is_code(grid.rows[0]):
        return False
    if sum(word.font.is_mathematical for word in words) > len(words) / 3:
        return False
    widest = max(left - right for right, left in zip(grid.rights, grid.lefts[1:], strict=False)) / runs[0].size
    if len(grid.lefts) == 2:
        is_numbered = all(_SECTION_NUMBER.fullmatch(row[0].text) for row in full)
        if (is_numbered and len(full) < 3) or (is_numbered and all(is_code(row[1:]) for row in full)):
            return False
    return len(full) > 2 or widest > 1.5 or len(grid.lefts) == len(full[0]) == len(full[1]) > 2


def _wraps(grid: _Grid, above: Row, row: Row) -> bool:
    """Whether each cell goes on with words for which the cell above it had no room."""
    ends = {grid.column(run): run for run in above}
    for run in row:
        column = grid.column(run)
        if (before := ends.get(column)) is None or not any(map(str.isalpha, before.text)):
            return False
        needed = run.words[0].right - run.left if run.text.isascii() else run.size
        has_room = before.right + needed + run.size / 2 < grid.rights[column]
        if has_room or not (run.text[0].islower() or before.right - before.left > 10 * run.size):
            return False
    return True


def _cells(grid: _Grid) -> list[list[str]]:
    """Join the lines of each cell."""
    lines = grid.rows
    # Drawing that goes back up for the next cell shows that the lines between are one row.
    drawn = sorted((run.order, grid.column(run), line) for line, row in enumerate(lines) for run in row)
    leaps = [(two[2], one[2]) for one, two in pairwise(drawn) if two[2] < one[2] and two[1] > one[1]]
    is_by_cell = any(two[1] < one[1] for one, two in pairwise(drawn))
    joined = {line for top, bottom in leaps if is_by_cell for line in range(top + 1, bottom + 1)}
    rows: list[list[list[Run]]] = []
    above: dict[int, Run] = {}
    for line, row in enumerate(lines):
        gap = (row[0].y - lines[line - 1][0].y) / row[0].size
        goes_on = line > 0 and (
            line in joined
            or gap < 0.8
            or (gap < 1.45 and _is_partial(grid, row, above) and _wraps(grid, list(above.values()), row))
        )
        if not goes_on:
            rows.append([[] for _ in grid.lefts])
            above = {}
        for run in row:
            rows[-1][grid.column(run)].append(run)
            above[grid.column(run)] = run
    return _with_headings_placed([[join_wrapped(cell) for cell in row] for row in rows])


def _is_partial(grid: _Grid, row: Row, above: dict[int, Run]) -> bool:
    return len(row) < len(above) and (grid.column(row[0]) > 0 or all(run.text[0].islower() for run in row))


def _with_headings_placed(rows: list[list[str]]) -> list[list[str]]:
    """A heading set to the left of numbers that are set to the right seemed a column of its own."""
    columns: list[list[str]] = []
    for column in map(list, zip(*rows, strict=True)):
        last = columns[-1] if columns else []
        if last and bool(last[0]) != bool(column[0]) and not any((last if last[0] else column)[1:]):
            columns[-1] = [one or two for one, two in zip(last, column, strict=True)]
        else:
            columns.append(column)
    return [list(row) for row in zip(*columns, strict=True)]


def _markdown(rows: list[list[str]]) -> str:
    lines = [[cell.replace("|", "\\|") for cell in row] for row in rows]
    lines.insert(1, ["---"] * len(rows[0]))
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
