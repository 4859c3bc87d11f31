"""Find the expected answers in a question's row or object."""

import ast
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

_HEADING = re.compile(
    r"(?:(?:expected|correct|right|accepted|acceptable|gold|golden|reference|true|ideal|short|final|possible"
    r"|other|alt|alternate|alternative) ?)?(?:answers?|alias(?:es)?|spellings?)"
    r"|expected(?: ?(?:output|result|response))?|gold|ground ?truths?|solutions?|targets?"
    r"|antwort(?:en)?|lösung|respuestas?|respostas?|r[ée]ponses?|rispost[ae]|antwoord(?:en)?|ответы?"
    r"|(?:标准|正确|参考)?答案|回答|答え|正解|정답"
)
_NUMBERING = re.compile(r"[ .]*(?:\d+|\(s\))\Z")
_FIELDS = ("text", "value", "answer", "aliases")
_BLANKS = ("", "-", "–", "—", "?", "n/a", "#n/a", "nan", "null", "tbd", "todo")
_MOST_LEVELS = 4


def heads_answers(plain_heading: str) -> bool:
    """Say whether a heading, in lower case and with spaces, means "expected answer"."""
    return bool(_HEADING.fullmatch(_NUMBERING.sub("", plain_heading.replace("-", " "))))


def spellings_in(cells: Sequence[object]) -> list[str]:
    """Return the accepted spellings in some cells or JSON values."""
    found = (text.strip() for cell in cells for text in _texts(_parsed(cell), _MOST_LEVELS))
    return [text for text in found if text.casefold() not in _BLANKS]


def _parsed(cell: object) -> object:
    """A cell may be a list as Python, JSON or NumPy prints it, or hold spellings between separators."""
    if not isinstance(cell, str):
        return cell
    if re.match(r"""\s*[\[{]\s*['"\d\[\]]""", cell):
        with (
            suppress(ValueError, TypeError, SyntaxError, MemoryError, RecursionError),
            warnings.catch_warnings(),
        ):
            warnings.simplefilter("ignore")
            return ast.literal_eval(re.sub(r"""(?<=[^\s\[,]['"])\s+(?=['"])""", ",", cell.strip()))
    return re.split(r"[|;；\n]", cell)


def _texts(value: object, levels: int) -> Iterator[str]:
    if isinstance(value, bool):
        yield from ("yes", "true") if value else ("no", "false")
    elif isinstance(value, str | int | float):
        yield str(value)
    elif levels and isinstance(value, list | tuple | set | Mapping):
        for member in map(value.get, _FIELDS) if isinstance(value, Mapping) else value:
            yield from _texts(member, levels - 1)
