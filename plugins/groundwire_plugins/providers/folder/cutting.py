"""Cutting a long text into pieces, so that it need not be worked on all at once."""

import re
from collections.abc import Iterator

_EDGES = ("\n\n", ".\n", "\n", ". ", "。", " ")
_TO_LAST_BREAK = re.compile(r".*[^\w\\]", re.S)
_FENCE = re.compile(r"^[ \t]*+(?:```|~~~)", re.M)


def pieces(text: str, shortest: int, longest: int) -> Iterator[str]:
    """Yield all of the text, cut after paragraphs, else lines, else sentences, else words."""
    start = 0
    while len(text) - start > longest:
        earliest, latest = start + shortest, start + longest
        edges = (at + len(mark) for mark in _EDGES if (at := text.rfind(mark, earliest, latest)) >= 0)
        if not (end := next(edges, 0)):
            end = last.end() if (last := _TO_LAST_BREAK.match(text, earliest, latest)) else latest
        yield text[start:end]
        start = end
    yield text[start:]


def sections(text: str, longest: int, *, is_markdown: bool) -> Iterator[str]:
    """Yield large pieces. One that begins within a block of code opens its fence again."""
    section = ""
    for piece in pieces(text, longest // 2, longest):
        section = f"```\n{piece}" if is_markdown and len(_FENCE.findall(section)) % 2 else piece
        yield section
