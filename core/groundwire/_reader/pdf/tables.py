"""Find the tables in a flow by the gaps that run down between their columns, and write them in Markdown."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import isclose

import attrs

from groundwire._reader.pdf.prose import LEADER, is_code, join_wrapped
from groundwire._reader.pdf.words import Run, rows_of

_MARKER = re.compile(r"\W|\(?(?:\d{1,3}|[a-zA-Z]|[ivx]+)[.)]|(?:\d+\.){2,}|\[\w{1,12}\]")
_TAG = re.compile(r"\(\d\d?(?:\.\d+)?[a-z]?\)|\[[A-Z][a-zA-Z ]+\]")
_SECTION_NUMBER = re.compile(r"\d+(?:\.\d+)*\.?")
_CAPTION = re.compile(r"(?:Table|Figure|表) ?\d[\d.-]*[:.：] ")
_ROW_GAP = 3.2
_HALF_LINE = 0.8
"""A cell of two lines may stand half a line above and below the rest of its row."""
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
        return min(bisect_left(self.rights, run.left), len(self.rights) - 1)

    def add(self, row: Row, *, is_part: bool = False) -> bool:
        """Take a row unless it runs across the columns. One of its cells may, once they are known."""
        cells = [cell for run in row for cell in self.parted(run)]
        fitting = [cell for cell in cells if len(self.touched(cell.left, cell.right, cell.size)) < 2]
        may_span = len(self.lefts) > 2 and (is_part or len(fitting) > (len(self.rows) < 2))
        if len(self.lefts) > _MOST_COLUMNS or len(cells) - len(fitting) > may_span:
            return False
        for cell in fitting:
            span = self.touched(cell.left, cell.right, cell.size)
            place = slice(span.start, max(span.start, span.stop))
            self.lefts[place] = [min([cell.left, *self.lefts[place]])]
            self.rights[place] = [max([cell.right, *self.rights[place]])]
        self.rows.append(cells)
        return True

    def parted(self, run: Run) -> list[Run]:
        """Cells that nearly touch came as one run."""
        if len(self.touched(run.left, run.right, run.size)) < 2:
            return [run]
        cells = [run.words[:1]]
        spaces = [two.left - one.right for one, two in pairwise(run.words)]
        space = 1.3 * min(spaces) if len(run.words) > len(self.lefts) else 0
        for before, word in pairwise(run.words):
            is_apart = word.left - before.right > max(space, _NARROWEST_GUTTER * run.size)
            if is_apart and len(self.touched(cells[-1][0].left, word.right, run.size)) > 1:
                cells.append([])
            cells[-1].append(word)
        return [Run.of(words, run.turn, run.order) for words in cells]


class Tables:
    """Reads flows in their order, since a table may go on in the next column or on the next page."""

    def __init__(self) -> None:
        self._open: tuple[_Grid, list[str]] | None = None
        """The table that nothing but footnotes has followed, and the header for its next part."""

    def found_in(self, flow: list[Run]) -> Iterator[tuple[list[Run], str]]:
        """Yield each table's runs and its Markdown."""
        drawn = rows_of(flow)
        rows = [
            [Run.of([word for run in row for word in run.words], order=row[0].order)]
            if _is_stretched(row)
            else row
            for row in drawn
        ]
        done = 0
        if self._open and (grid := _continued(self._open[0], rows)):
            header, cells = self._open[1], _cells(grid)
            if cells[0] != header:
                self._open, done = (grid, header), len(grid.rows)
                yield [run for row in drawn[:done] for run in row], _markdown([header, *cells])
        for first, end, grid, cells in _tables(rows, done):
            placed = _with_headings_placed(cells)
            yield [run for row in drawn[first:end] for run in row], _markdown(placed)
            self._open, done = (grid, cells[0] if _is_header(grid.rows[0]) else [""] * len(cells[0])), end
        if self._open and not all(_is_aside(row, self._open[0]) for row in rows[done:]):
            self._open = None


def _tables(rows: list[Row], done: int) -> Iterator[tuple[int, int, _Grid, list[list[str]]]]:
    """Yield the range of rows, the grid and the cells of each table after those rows that are done."""
    start = done
    while start < len(rows):
        if len(rows[start]) < 2 or _is_item(rows[start]):
            start += 1
            continue
        grid = _grown(rows, start)
        end, first = start + len(grid.rows), start
        is_table = _is_table(grid)
        while is_table and first > done and _takes_above(grid, rows[max(done, first - 2) : first]):
            first -= 1
        if is_table and first > done and (head := _under_groups(rows[first - 1], grid.rows[0])):
            grid.rows[0], first = head, first - 1
        if is_table and len(cells := _cells(grid)) > 1:
            yield first, end, grid, cells
            start = done = end
        else:
            start += max(1, (end - start) // 2)


def _continued(before: _Grid, rows: list[Row]) -> _Grid | None:
    """Return the first rows in the columns of the table before, if they are set in those and have no head."""
    top, set_before = rows[0], [run for row in before.rows[-8:] for run in row]
    if _is_bold(top) and not _is_bold(before.rows[-1]):
        return None
    for shift in 0, top[0].left - before.lefts[0]:  # Facing pages have different margins.
        columns = [[x + shift for x in edges] for edges in (before.lefts, before.rights)]
        grid = _grown(rows, 0, *columns)
        is_set = all(any(_lines_up(run, above, shift) for above in set_before) for run in top)
        # The rest of a cell may come before the first whole row.
        has_row = any(len(set(map(grid.column, row))) > 1 for row in grid.rows[: 1 if shift else 4])
        if is_set and has_row and grid.column(top[-1]) > 0 and len(grid.lefts) == len(before.lefts):
            return grid
    return None


def _lines_up(run: Run, above: Run, shift: float) -> bool:
    left, right = run.left - above.left - shift, run.right - above.right - shift
    return abs(run.size - above.size) < 0.5 and min(abs(left), abs(right), abs(left + right)) < 1


def _is_header(row: Row) -> bool:
    """A list of terms opens with an entry like any other, which must not be repeated."""
    is_entry = any(run.words[0].font.is_monospaced or len(run.words) > 5 for run in row)
    return _is_bold(row) or not (is_entry or any(map(str.isdigit, row[0].text)))


def _is_bold(row: Row) -> bool:
    return all(run.words[0].font.is_bold for run in row)


def _has_leader(row: Row) -> bool:
    return bool(LEADER.search(" ".join([run.text for run in row])))


def _is_aside(row: Row, table: _Grid) -> bool:
    """Whether it is a footnote, or says that the table goes on."""
    is_small = all(run.size < 0.93 * table.rows[-1][0].size for run in row)
    return is_small or (len(row[0].words) < 7 and "continue" in row[0].text.lower())


def _is_stretched(row: Row) -> bool:
    """Whether its gaps are the spaces of a justified line: all alike, and wider only after punctuation."""
    if len(row) < 2 or not any(
        len(word.text) > 1 and word.text.islower() for word in row[-1].words + row[-2].words
    ):
        return False
    words = [word for run in row for word in run.words]
    spaces = [
        ((two.left - one.right) / row[0].size, 4.5 if one.text.rstrip(")’”")[-1:] in ".,:;?!" else 1.1)
        for one, two in pairwise(words)
        if not (one.font.is_monospaced and two.font.is_monospaced and two.left - one.right < 0.7 * one.size)
    ]
    least = min((space for space, _ in spaces), default=0)
    return len(words) > 3 and least > 0.3 and all(space < least * most for space, most in spaces)


def _is_item(row: Row) -> bool:
    """Whether it is a bullet with its text, or a formula or definition with its tag."""
    return len(row) == 2 and bool(_MARKER.fullmatch(row[0].text) or _TAG.fullmatch(row[1].text))


def _grown(rows: list[Row], start: int, lefts: Sequence[float] = (), rights: Sequence[float] = ()) -> _Grid:
    grid, kept = _Grid([], list(lefts), list(rights)), 0
    for index in range(start, len(rows)):
        row = rows[index]
        gap = (row[0].y - grid.rows[-1][0].y) / row[0].size if grid.rows else 0
        if gap > _ROW_GAP or _has_leader(row) or len(grid.rows) > kept + 3:
            break
        if (len(grid.rows) == 1 and _is_spanned(grid, row)) or (gap > 1.45 and _begins_anew(grid, row)):
            break
        below = (rows[index + 1][0].y - row[0].y) / row[0].size if index + 1 < len(rows) else _ROW_GAP
        if not grid.add(row, is_part=min(gap, below) < _HALF_LINE):
            break
        cells = grid.rows[-1]
        is_wrapped = kept == len(grid.rows) - 1 and gap < 1.35 and _wraps(grid, grid.rows[-2:][0], cells)
        if len(cells) > 1 or is_wrapped or gap < _HALF_LINE or grid.column(cells[0]) > 0:
            kept = len(grid.rows)
    if kept == len(grid.rows):
        return grid
    trimmed = _Grid([], list(lefts), list(rights))
    for row in grid.rows[:kept]:
        trimmed.add(row, is_part=True)
    return trimmed


def _begins_anew(grid: _Grid, row: Row) -> bool:
    """Whether it is a sentence, a caption, a heading, or the bold head of another table."""
    is_numbered = len(row) == 1 and _is_bold(row) and _SECTION_NUMBER.fullmatch(row[0].words[0].text)
    if (
        is_numbered
        or _CAPTION.match(row[0].text)
        or row[0].size > 1.2 * max(run.size for run in grid.rows[0])
    ):
        return True
    if len(row) == 1:
        return len(row[0].words) > 4 and row[0].text.endswith((".", ":")) and grid.column(row[0]) == 0
    is_head = _is_bold(row) and not any(char.isdigit() for run in row for char in run.text)
    return is_head and len(grid.rows) > 1 and not grid.rows[-1][-1].words[0].font.is_bold


def _under_groups(row: Row, head: Row) -> Row:
    """Return the head with a name from the row above before each heading, if each names a like group."""
    width = len(head) // len(row)
    if len(row) < 2 or width < 2 or head[0].y - row[0].y > 2.2 * head[0].size:
        return []
    first = len(head) - width * len(row)
    pairs = list(zip(row, (head[at : at + width] for at in range(first, len(head), width)), strict=True))
    is_alike = len({tuple(cell.text for cell in group) for _, group in pairs}) == 1
    if not is_alike or not all(
        group[0].left < run.right and run.left < group[-1].right for run, group in pairs
    ):
        return []
    return head[:first] + [
        attrs.evolve(cell, text=f"{run.text} {cell.text}") for run, group in pairs for cell in group
    ]


def _is_spanned(grid: _Grid, row: Row) -> bool:
    """Whether the one row so far has a heading over several of these cells."""
    spans = [grid.touched(run.left, run.right, run.size) for run in row]
    return any(one and one == two for one, two in pairwise(spans)) or bool(_under_groups(grid.rows[0], row))


def _takes_above(grid: _Grid, rows: list[Row]) -> bool:
    """Add the last of these rows at the top, if its cells could be told apart only by the columns below."""
    row, top = rows[-1], grid.rows[0][0]
    gap = (top.y - row[0].y) / top.size
    is_half_line = gap < _HALF_LINE or (len(rows) > 1 and row[0].y - rows[0][0].y < _HALF_LINE * top.size)
    cells = [cell for run in row for cell in grid.parted(run)]
    fits = all(len(grid.touched(cell.left, cell.right, cell.size)) < 2 for cell in cells)
    is_spanning = len({grid.column(cell) for cell in cells}) < len(cells)
    is_over_gutter = not is_half_line and len(cells) < len(grid.rows[0]) - 1
    if (
        gap > _ROW_GAP
        or _has_leader(row)
        or is_over_gutter
        or not fits
        or is_spanning
        or not (is_half_line or len(cells) > len(grid.lefts) / 2)
    ):
        return False
    if grid.add(row):
        grid.rows.insert(0, grid.rows.pop())
        return True
    return False


def _is_table(grid: _Grid) -> bool:
    full = [row for row in grid.rows if len(row) > 1]
    if len(full) < 2 or len(grid.lefts) < 2:
        return False
    runs = [run for row in grid.rows for run in row]
    words = [word for run in runs for word in run.words]
    worded = [row for row in grid.rows if any(run.text.isascii() for run in row)]
    if worded and is_code(worded[0]) and sum(map(is_code, worded)) > 0.7 * len(worded):
        return False
    if sum(word.font.is_mathematical for word in words) > len(words) / 3:
        return False
    if all(_SECTION_NUMBER.fullmatch(row[0].text) for row in full):
        statements = sum(is_code(row[1:]) or row[-1].text.endswith((";", "{", "}")) for row in full)
        if statements > len(full) / 2 or (len(full) < 3 and len(grid.lefts) == 2):
            return False
    return len(full) > 3 or _is_aligned(grid, full)


def _is_aligned(grid: _Grid, rows: list[Row]) -> bool:
    """The wide spaces of a few justified lines may lie below each other, but their words do not."""
    columns: list[list[Run]] = [[] for _ in grid.lefts]
    for run in (run for row in rows for run in row):
        columns[grid.column(run)].append(run)
    shared = [column for column in columns[1:] if len(column) > 1]
    gaps = [(two.left - one.right) / two.size for row in rows for one, two in pairwise(row)]
    is_stretched = any(isclose(one, two, rel_tol=0.02) for one, two in pairwise(gaps))
    aligned = [
        any(
            abs(one.left - two.left) < 1
            or abs(one.left + one.right - two.left - two.right) < 2
            or (abs(one.right - two.right) < 1 and not two.text[-1].isalpha())
            for one, two in pairwise(column)
        )
        for column in shared
    ]
    return bool(shared) and (all(aligned) or (not is_stretched and min(gaps) > 2))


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
    drawn = sorted((run for row in grid.rows for run in row), key=lambda run: run.order)
    moves = [
        (grid.column(two) - grid.column(one), one.y - two.y > 0.4 * two.size) for one, two in pairwise(drawn)
    ]
    goes_back_up = any(across > 0 and is_upward for across, is_upward in moves)
    is_by_cell = goes_back_up and any(across < 0 for across, _ in moves)
    rows = []
    for runs in _rows_as_drawn(grid, drawn) if is_by_cell else _rows_as_set(grid):
        cells: list[list[Run]] = [[] for _ in grid.lefts]
        for run in runs:
            cells[grid.column(run)].append(run)
        rows.append([join_wrapped(cell) for cell in cells])
    return rows


def _rows_as_drawn(grid: _Grid, drawn: list[Run]) -> list[Row]:
    """Where each cell is drawn whole, a row ends when the drawing returns to the left or moves on down."""
    rows, bottom = [drawn[:1]], drawn[0].y
    for before, run in pairwise(drawn):
        across, down = grid.column(run) - grid.column(before), (run.y - bottom) / run.size
        if across < 0 or down > (0.9 if across else 1.7):
            rows.append([])
            bottom = run.y
        rows[-1].append(run)
        bottom = max(bottom, run.y)
    return sorted(rows, key=lambda row: row[0].y)


def _rows_as_set(grid: _Grid) -> list[Row]:
    bands = [list(grid.rows[0])]
    for before, line in pairwise(grid.rows):
        if line[0].y - before[0].y > _HALF_LINE * line[0].size:
            bands.append([])
        bands[-1] += line
    rows: list[Row] = []
    above: dict[int, Run] = {}
    for band in bands:
        if not (rows and band[0].y - rows[-1][-1].y < 1.45 * band[0].size and _goes_on(grid, band, above)):
            rows.append([])
            above = {}
        rows[-1] += band
        above |= {grid.column(run): run for run in band}
    return rows


def _goes_on(grid: _Grid, line: Row, above: dict[int, Run]) -> bool:
    """Whether a line holds only the rest of some cells above."""
    columns, is_lower = set(map(grid.column, line)), all(run.text[0].islower() for run in line)
    if not columns < above.keys() or (0 in columns and not is_lower):
        return False
    is_mid_sentence = is_lower and 0 not in columns and all(len(above[each].words) > 4 for each in columns)
    return is_mid_sentence or _wraps(grid, list(above.values()), line)


def _with_headings_placed(rows: list[list[str]]) -> list[list[str]]:
    """A heading set to the left of numbers that are set to the right seemed a column of its own."""
    columns: list[list[str]] = []
    has_labels = not rows[0][0] and not rows[0][-1]  # then the first column has no heading at all
    for column in map(list, zip(*rows, strict=True)):
        last = columns[-1] if len(columns) > has_labels else []
        if last and bool(last[0]) != bool(column[0]) and not any((last if last[0] else column)[1:]):
            columns[-1] = [one or two for one, two in zip(last, column, strict=True)]
        else:
            columns.append(column)
    return [list(row) for row in zip(*columns, strict=True)]


def _markdown(rows: list[list[str]]) -> str:
    lines = [[cell.replace("|", "\\|") for cell in row] for row in rows]
    lines.insert(1, ["---"] * len(rows[0]))
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
