"""Find the questions in lines of text, which may be the rows of a table."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import dropwhile, islice
from typing import NamedTuple

from groundwire import InvalidRequest
from groundwire_compare.expected import heads_answers

Entry = tuple[str, Sequence[object]]
"""A question, and the cells or values that hold its expected answers."""

# In order of preference: a table may have a `question` and the `query` that should find its answer.
_HEADINGS = (
    r"questions?(?: text)?|fragen?|preguntas?|perguntas?|domand[ae]|vra(?:ag|gen)"
    r"|вопросы?|问题|問題|質問|질문",
    r"query|queries|prompts?",
)
_DELIMITERS = "\t;,|"
_ROWS_TO_HEADER = 20
_LINES_OF_TITLE = 4
_STATED_DELIMITER = re.compile(r'\s*+"?sep=([^"\r\n])"?[,;\t ]*+$', re.IGNORECASE | re.MULTILINE)
_LINE = re.compile(r'^[ \t]*+"((?:[^"]|"")*+)"[ \t]*+$|^.+', re.MULTILINE)
_SENTENCE = re.compile(r"\w\W*? \W*+\w|[?？؟]|[\u0e00-\u0eff\u3040-\u9fff]{4}")


class _TableRow(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, place: int) -> str:
        return self.cells[place].strip() if place < len(self.cells) else ""

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


def questions_in_rows(text: str, column: str | None, answers: str | None, *, is_table: bool) -> list[Entry]:
    """Return the column of questions. Unless it `is_table`, only a header or tabs make a text a table."""
    delimiters = _DELIMITERS
    if stated := _STATED_DELIMITER.match(text):
        text, delimiters, is_table = "\n" * stated[0].count("\n") + text[stated.end() :], stated[1], True
    found = ((mark, _header(text, mark, column)) for mark in delimiters)
    headers = {mark: row for mark, row in found if row and (is_table or column or _opens_a_text(row))}
    above = 0
    if headers:
        delimiter, header = max(headers.items(), key=lambda item: (item[1].filled, len(item[1].cells)))
        if header.filled > 1 or len(header.cells) > 1:
            return _under_header(header, _rows(text, delimiter), column, answers)
        above, column = header.line, None
    elif column and not column.isdecimal():
        raise InvalidRequest(f"No column is headed {column!r}. Give --column a heading or a number.")
    # Under a lone heading each line is one question, unless it was the title of a numbered table.
    text = "\n" * above + text.split("\n", above)[-1] if text.count("\n") >= above else ""
    for delimiter in delimiters if is_table or column or answers else "\t":
        if _has_columns(text, delimiter) and not (above and _is_unnumbered(text, delimiter)):
            return _without_header(_rows(text, delimiter), column, answers)
    if answers or column not in (None, "1"):
        raise InvalidRequest(f"It has one column, so there is no column {answers or column}.")
    lines = _lines(text, comments=not is_table)
    if not above and not column:
        _refuse_a_likely_title(lines, 0, is_table=is_table)
    return [(row.cell(0), ()) for row in lines]


def named_column(headings: Sequence[str], column: str | None, line: int) -> int | None:
    """Return the place of the heading that was asked for, or else of one that means "question"."""
    for pattern in [re.escape(_plain(column))] if column else _HEADINGS:
        places = [place for place, heading in enumerate(headings) if re.fullmatch(pattern, _plain(heading))]
        if len(places) > 1:
            raise InvalidRequest(
                f"On line {line}, both {headings[places[0]]!r} and {headings[places[1]]!r} could head the "
                "questions. Choose with --column, or rename one."
            )
        if places:
            return places[0]
    return None


def answer_columns(headings: Sequence[str], answers: str | None) -> list[int]:
    """Return the places of the heading that was asked for, or else of all that mean "answer"."""
    fits = _plain(answers).__eq__ if answers else heads_answers
    return [place for place, heading in enumerate(headings) if fits(_plain(heading))]


def _plain(heading: str) -> str:
    return " ".join(heading.casefold().replace("_", " ").strip().strip("#:：*'\"").split())


def _rows(text: str, delimiter: str, most: int | None = None) -> list[_TableRow]:
    """Return the rows that are not blank. A look at the first few forgives bad quoting."""
    reader = csv.reader(
        io.StringIO(text), delimiter=delimiter, strict=most is None, skipinitialspace=most is None
    )
    rows, line = [], 1
    try:
        for cells in islice(reader, most):
            if (row := _TableRow(line, cells)).filled:
                rows.append(row)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InvalidRequest(
            f"The row on line {line} is not valid CSV ({error}). "
            "Put a cell that holds quotes in quotes, and double those inside it."
        ) from None
    return rows


def _first_rows(text: str, delimiter: str) -> list[_TableRow]:
    with suppress(InvalidRequest):
        return _rows(text, delimiter, _ROWS_TO_HEADER)
    return []


def _lines(text: str, *, comments: bool) -> list[_TableRow]:
    """Return each line whole, or the cell that a spreadsheet has put in quotes."""
    rows, line, counted = [], 1, 0
    for found in _LINE.finditer(text):
        line, counted = line + text.count("\n", counted, found.start()), found.start()
        cell = found[0] if found[1] is None else found[1].replace('""', '"')
        is_remark = cell.startswith("```") or (comments and cell.startswith("# "))
        if re.search(r"\w", cell) and not is_remark:
            rows.append(_TableRow(line, [cell]))
    return rows


def _header(text: str, delimiter: str, column: str | None) -> _TableRow | None:
    wanted = None if column is None or column.isdecimal() else column
    best, rows = None, _first_rows(text, delimiter)
    for row in rows:
        cells = [cell.strip().strip('"') for cell in row.cells]
        # A title may ask something, but the questions themselves end the search.
        if any(map(_asks, cells)) and (best or row.filled > 1 or row is not rows[0]):
            break
        is_named = any(named_column([cell], wanted, row.line) == 0 for cell in cells)
        # "Questions" alone may be the title above the header.
        if is_named and (best is None or best.filled == 1):
            best = row
    return best


def _opens_a_text(header: _TableRow) -> bool:
    """Tell a header from a question that happens to list a word such as "query"."""
    return header.line <= _LINES_OF_TITLE + 1 and not any(cell.startswith(" ") for cell in header.cells)


def _under_header(
    header: _TableRow, rows: list[_TableRow], column: str | None, answers: str | None
) -> list[Entry]:
    if column and column.isdecimal():
        place = _numbered_column(column, len(header.cells))
    else:
        place = named_column(header.cells, column, header.line) or 0
    body = [row for row in rows if row.line > header.line]
    _refuse_spilled_cells(body, len(header.cells))
    places = answer_columns(header.cells, answers) or _by_number(answers, len(header.cells))
    return _entries([row for row in body if row.cell(place) != header.cell(place).strip('"')], place, places)


def _entries(rows: list[_TableRow], question: int, answers: list[int]) -> list[Entry]:
    return [(row.cell(question), [row.cell(at) for at in answers if at != question]) for row in rows]


def _by_number(answers: str | None, width: int) -> list[int]:
    if answers and not answers.isdecimal():
        raise InvalidRequest(f"No column is headed {answers!r}. Give --answer-column a heading or a number.")
    return [_numbered_column(answers, width)] if answers else []


def _has_columns(text: str, delimiter: str) -> bool:
    """Tell a delimiter from the commas of prose, which a space or three more digits follow."""

    def is_divided(row: _TableRow) -> bool:
        is_numbered = row.cell(0).isdecimal() and len(row.cells) > 1
        return is_numbered or any(not re.match(r" |\d{3}\b\D", cell) for cell in row.cells[1:])

    rows = _first_rows(text, delimiter)
    return 2 * sum(map(is_divided, rows)) > len(rows)


def _is_unnumbered(text: str, delimiter: str) -> bool:
    return any(not re.fullmatch(r"\S*\d", row.cell(0)) for row in _first_rows(text, delimiter))


def _without_header(rows: list[_TableRow], column: str | None, answers: str | None) -> list[Entry]:
    widths = [len(row.cells) for row in rows]
    width = max(sorted(set(widths)), key=widths.count)
    _refuse_spilled_cells(rows, width)
    if 2 * sum(row.filled > 1 for row in rows) > len(rows):
        rows = list(dropwhile(lambda row: row.filled == 1 and not _asks(row.cell(0)), rows))
    if column:
        place = _numbered_column(column, width)
    else:
        place = _likely_column(rows, width)
        _refuse_a_likely_title(rows, place, is_table=True)
    return _entries(rows, place, _by_number(answers, width))


def _likely_column(rows: list[_TableRow], width: int) -> int:
    signs: list[Callable[[str], object]] = [bool, _asks, _SENTENCE.search]
    for sign in signs:
        places = [
            place for place in range(width) if 2 * sum(bool(sign(r.cell(place))) for r in rows) > len(rows)
        ]
        if len(places) == 1:
            return places[0]
    raise InvalidRequest(
        f"It has {width} columns, and none is headed 'question'. Line {rows[0].line} holds "
        f"{', '.join(repr(cell[:40]) for cell in rows[0].cells[:6])}. Give --column a heading or a number."
    )


def _asks(cell: str) -> bool:
    return cell.endswith(("?", "？", "؟"))


def _numbered_column(column: str, width: int) -> int:
    if not 1 <= int(column) <= width:
        raise InvalidRequest(f"It has columns 1 to {width}, so there is no column {column}.")
    return int(column) - 1


def _refuse_spilled_cells(rows: list[_TableRow], width: int) -> None:
    for row in rows:
        if any(cell.strip() for cell in row.cells[width:]):
            raise InvalidRequest(
                f"Line {row.line} has {len(row.cells)} cells, where the table has {width} columns. "
                "Put quotes around a cell that holds the separator."
            )


def _refuse_a_likely_title(rows: list[_TableRow], place: int, *, is_table: bool) -> None:
    """Neither drop what may be a question, nor pay for answers to a title."""
    if len(rows) < 3 or _asks(first := rows[0].cell(place)) or first.endswith((".", "!", "。")):
        return
    others = [row.cell(place) for row in rows[1:]]
    is_one_word = is_table and not _SENTENCE.search(first) and all(map(_SENTENCE.search, others))
    stands_apart = rows[1].line > rows[0].line + first.count("\n") + 1 and rows[2].line == rows[1].line + 1
    if first and (is_one_word or stands_apart or first.endswith(":")):
        raise InvalidRequest(
            f"Line {rows[0].line}, {first[:60]!r}, may be a heading or a question. If it is a heading, "
            f"remove it or give it as --column; if it is a question, give --column {place + 1}."
        )
