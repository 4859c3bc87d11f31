"""Finding markup in text that is still arriving, and telling its use from its mention."""

import re
from collections.abc import Iterable

_ELEMENT = re.compile(
    r"(?P<syntax>\(\?<!.\)|\(\?P<\w+>|\(\?:|\)(?:\?|\{[\d,]+\})?|[|^])"
    r"|(?:\[(?:\\.|[^]])+\]|\\.|.)(?:\?|\{[\d,]+\})?"
)
_CODE_MARK = re.compile(r"^[ \t]*(?P<fence>`{3,}|~{3,})|`+|\n", re.MULTILINE)


def any_of(patterns: Iterable[str]) -> str:
    """Return a group of alternatives."""
    return f"(?:{'|'.join(patterns)})"


def unfinished(pattern: str) -> re.Pattern[str]:
    """Return a pattern for the end of a text that is a match, or may yet become one.

    The given one may have groups, classes, `^`, `?` and counted repeats, which keep a match short.
    """
    body = _ELEMENT.sub(lambda found: found["syntax"] or rf"(?:{found[0]}|\Z)", pattern)
    return re.compile(rf"(?:{body})\Z", re.MULTILINE)


class Code:
    """Follows Markdown's code blocks and inline code through a text."""

    def __init__(self) -> None:
        self.fence = self._ticks = ""
        self._at_line_start = True

    def is_open_after(self, more: str) -> bool:
        """Read on, up to a place that is not within a run of backticks."""
        text = more if self._at_line_start else f".{more}"
        for mark in _CODE_MARK.finditer(text):
            if self.fence:
                self.fence = "" if mark[0].lstrip().startswith(self.fence) else self.fence
            elif mark["fence"] or mark[0] == "\n":
                self.fence, self._ticks = mark["fence"] or "", ""
            elif self._ticks in ("", mark[0]):
                self._ticks = "" if self._ticks else mark[0]
        self._at_line_start = not text or text.endswith("\n")
        return bool(self.fence or self._ticks)
