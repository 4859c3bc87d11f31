"""Read a file of questions: lines of text, a table or JSON Lines."""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import IO

from groundwire import InvalidRequest, decode_text
from groundwire.plugin import strip_invisible
from groundwire_compare.columns import Entry, answer_columns, named_column, questions_in_rows
from groundwire_compare.expected import spellings_in

MAX_BYTES = 10_000_000
MAX_QUESTIONS = 10_000

_JSON_START = re.compile(r'\s*+(?:\{\s*+"|\[\s*+[{"])')
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*+m")
_BETWEEN_VALUES = re.compile(r"[\s,]*+")


class Question(str):
    """A question's text, which also carries the accepted spellings of its answer."""

    expected: tuple[str, ...]

    def __new__(cls, text: str, expected: Iterable[str] = ()) -> "Question":
        question = super().__new__(cls, text)
        question.expected = tuple(dict.fromkeys([expected] if isinstance(expected, str) else expected))
        return question


def read_questions(
    file: IO[bytes], name: str = "", column: str | None = None, answer_column: str | None = None
) -> list[Question]:
    """Return the questions in order. Either column is a heading, a number from 1, or a JSON field.

    The `name`, by default the file's own, stands in messages, and its suffix tells the format.
    """
    name = name or str(getattr(file, "name", "The file"))
    try:
        text, suffix = _text_of(file.read(MAX_BYTES + 1)), PurePath(name).suffix.lower()
        if suffix in (".json", ".jsonl", ".ndjson") or _JSON_START.match(text):
            found = list(_questions_in_json(text, column, answer_column))
        else:
            found = questions_in_rows(text, column, answer_column, is_table=suffix in (".csv", ".tsv"))
    except InvalidRequest as error:
        raise InvalidRequest(f"{name}: {error}") from None
    questions = [
        Question(question, filter(None, map(_tidy, spellings_in(cells))))
        for written, cells in found
        if (question := _tidy(written))
    ]
    if not questions:
        raise InvalidRequest(f"{name} holds no questions. Write one on each line.")
    if len(questions) > MAX_QUESTIONS:
        raise InvalidRequest(f"{name} holds more than {MAX_QUESTIONS:,} questions. Split it.")
    if answer_column and not any(question.expected for question in questions):
        raise InvalidRequest(f"{name} holds no expected answer under {answer_column!r}.")
    return questions


def _text_of(body: bytes) -> str:
    if len(body) > MAX_BYTES:
        raise InvalidRequest(f"It is larger than {MAX_BYTES // 1_000_000} MB. Split it.")
    text = decode_text(body)
    if "\0" in text:
        raise InvalidRequest("It is a workbook, or text in no known encoding. Save it as CSV in UTF-8.")
    return text


def _tidy(question: str) -> str:
    whole = question.encode(errors="replace").decode()  # JSON can spell half a surrogate pair.
    visible = strip_invisible(_COLOUR_CODE.sub("", whole))  # Text that a terminal's output was saved as.
    return unicodedata.normalize("NFC", visible).replace("\xa0", " ").strip()


def _questions_in_json(text: str, column: str | None, answers: str | None) -> Iterator[Entry]:
    for line, value in _json_values(text):
        for entry in value if isinstance(value, list) else [value]:
            question, expected = entry, []
            if isinstance(entry, dict):
                place = named_column(list(entry), column, line)
                if place is None:
                    raise InvalidRequest(
                        f"Line {line} has no field {column or 'question'!r}, only "
                        f"{', '.join(map(repr, entry))[:200] or 'braces'}. Name the field with --column."
                    )
                values = list(entry.values())
                question = values[place]
                expected = [values[at] for at in answer_columns(list(entry), answers) if at != place]
            if not isinstance(question, str):
                raise InvalidRequest(f"The question on line {line} is not a string. Put it in quotes.")
            yield question, expected


def _json_values(text: str) -> Iterator[tuple[int, object]]:
    """Yield each value with the line on which it begins."""
    decoder, line, start, end = json.JSONDecoder(strict=False), 1, 0, 0
    while (gap := _BETWEEN_VALUES.match(text, end)) and gap.end() < len(text):
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            raise InvalidRequest(
                f'Line {line} is not JSON ({error}). Write each line as {{"question": "..."}}.'
            ) from None
        yield line, value
