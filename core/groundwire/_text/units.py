"""Markdown or plain text, split into the smallest pieces that make sense alone."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

Kind = Literal["prose", "heading", "code", "row"]

_MOST_UNITS = 20_000
_SHORT_SENTENCE = 30

_LINE = re.compile(r"\S[^\n]*")
FENCE = r"[ \t>]*+(?:[-*+] |\d{1,3}[.)] )?(?P<ticks>`{3,}+(?![^\n]*`)|~{3,}+)"
"""The pattern of a line's start that opens or closes a block of code."""

SENTENCE_END = (
    # After a full stop, the look-behinds pass over initials and abbreviations such as "U.S." and "Mr.".
    r"""[.!?。！？；।॥؟۔።။។](?:(?<![.!?])[”’」』）]{0,4}+\s*+|(?<!\b\w\.)(?<!\b[A-Z][a-z]\.)"""
    r"""(?<!\b[A-Z][a-z]{2}\.)["'”’»)*_]{0,4}+\s++(?![a-zа-я]))"""
)
"""The pattern of a sentence's last mark, up to four closing marks, and the white space after them."""

_SENTENCE_END = re.compile(SENTENCE_END)
_BLOCK = re.compile(
    rf"\n(?:(?P<heading>#{{1,6}}[ \t][^\n]{{1,200}}+(?![^\n]))|(?P<fence>{FENCE}[^\n]{{0,80}}+\n)"
    r"|(?P<header>[ \t]*+\|[^\n]*+\n[ \t]*+\|[ \t:]*+-[ \t:|-]*+\r?\n)(?:[ \t]*+\|[^\n]*+\n)*+)"
)
_TO_END_OF_WORD = re.compile(r".*[^\w\\]", re.S)
_EDGES = (("\n\n",), ("\n",), (". ", "? ", "! ", "。", "？", "！", "। "), (", ", "; ", "，", "、"), (" ",))


class Unit(NamedTuple):
    """A sentence, a short line, a heading, a table row or some lines of code."""

    start: int
    end: int
    kind: Kind

    heading: int
    """The index of the heading that it stands under, or -1."""

    opening: str = ""
    """The fence or table header that must come first if the unit before is left out."""

    closing: str = ""
    """The fence that must follow if the unit after is left out."""


def split_units(text: str, longest: int, whole_line: int = 240) -> list[Unit]:
    """Return units of at most about `longest` characters, with only white space between them.

    A line of up to `whole_line` characters is not split into sentences.
    """
    splitter = _Splitter(text, max(longest, len(text) // (_MOST_UNITS * 2)), whole_line)
    # With a line end put first, a block's position in `padded` is that of its first character in `text`.
    padded, position = f"\n{text}\n", 0
    while len(splitter.units) < _MOST_UNITS * 4 and (block := _BLOCK.search(padded, position)):
        splitter.add_prose(position, block.start())
        if block["heading"]:
            position = block.end() - 1
            splitter.add_heading(block.start(), position)
        elif block["header"]:
            position = block.end() - 2
            splitter.add_table(block.start(), position, block["header"])
        else:
            fence = re.compile(rf"\n[ \t>]*+{block['ticks'][0]}{{{len(block['ticks'])},}}+[ \t\r]*+(?=\n)")
            closing = fence.search(padded, block.end() - 1)
            position = closing.end() - 1 if closing else len(text)
            splitter.add_code(block.start(), position, block["fence"], block["ticks"])
    splitter.add_prose(position, len(text))
    return splitter.units


def split_spans(text: str, longest: int, start: int = 0, end: int | None = None) -> Iterator[tuple[int, int]]:
    """Yield ranges of at most `longest` characters that leave out only white space, cut at the best edges."""
    end = len(text) if end is None else end
    while start < end:
        stop = end
        if end - start > longest:
            stop = last_edge(text, start + longest // 3, min(start + longest, end - longest // 4))
        if length := len(text[start:stop].rstrip()):
            yield start, start + length
        start = stop


def last_edge(text: str, earliest: int, latest: int) -> int:
    """Return the best place to cut in a range: after a paragraph, else a line, a sentence, or a word."""
    for marks in _EDGES:
        edges = [at + len(mark) for mark in marks if (at := text.rfind(mark, earliest, latest)) >= 0]
        if edges:
            return max(edges)
    return word.end() if (word := _TO_END_OF_WORD.match(text, earliest, latest)) else latest


class _Splitter:
    def __init__(self, text: str, longest: int, whole_line: int) -> None:
        self.units: list[Unit] = []
        self._text = text
        self._longest = longest
        self._whole_line = min(whole_line, longest)
        # Very many tiny lines are taken together, which bounds the work done for each unit.
        self._shortest = min(len(text) // _MOST_UNITS, longest // 2)
        self._headings = [(0, -1)]

    def add_heading(self, start: int, end: int) -> None:
        line = self._text[start:end]
        level = len(line) - len(line.lstrip("#"))
        while self._headings[-1][0] >= level:
            self._headings.pop()
        self.units.append(Unit(start, end, "heading", self._headings[-1][1]))
        self._headings.append((level, len(self.units) - 1))

    def add_prose(self, start: int, end: int) -> None:
        heading = self._headings[-1][1]
        for first, last in self._paragraphs(start, end):
            if last - first <= self._whole_line:
                self.units.append(Unit(first, last, "prose", heading))
            else:
                self.units += [Unit(*span, "prose", heading) for span in self._sentences(first, last)]

    def add_table(self, start: int, end: int, header: str) -> None:
        heading, body = self._headings[-1][1], min(start + len(header), end)
        if len(header) > self._longest * 2:
            self.add_prose(start, end)
            return
        self.units.append(Unit(start, start + len(header) - 1, "row", heading))
        for row in self._paragraphs(body, end):
            self.units += [
                Unit(*span, "row", heading, header)
                for span in split_spans(self._text, self._longest * 2, *row)
            ]

    def add_code(self, start: int, end: int, fence: str, ticks: str) -> None:
        heading = self._headings[-1][1]
        indent = re.sub(r"[^\s>]", " ", fence[: fence.index(ticks)])
        opening, closing = indent + fence[len(indent) :], f"\n{indent}{ticks}"
        self.units += [
            Unit(first, last, "code", heading, opening * (first > start), closing * (last < end))
            for first, last in split_spans(self._text, self._longest, start, end)
        ]

    def _paragraphs(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """Yield lines, joining those that were wrapped in mid-sentence, as in a PDF."""
        text, first, last = self._text, -1, -1
        for line in _LINE.finditer(text, start, end):
            at = line.start()
            if first < 0:
                first = at
            elif last - first >= self._shortest and not (
                text[at].islower() and last - first > 40 and text.count("\n", last, at) == 1
            ):
                yield first, last
                first = at
            last = line.end()
        if first >= 0:
            yield first, last

    def _sentences(self, start: int, end: int) -> list[tuple[int, int]]:
        shortest = max(self._shortest, _SHORT_SENTENCE)
        spans = []
        while stop := _SENTENCE_END.search(self._text, start + shortest, end - _SHORT_SENTENCE // 2):
            if stop.end() - start <= self._longest:
                spans.append((start, stop.start() + len(stop[0].rstrip())))
            else:
                spans += split_spans(self._text, self._longest, start, stop.end())
            start = stop.end()
        spans += split_spans(self._text, self._longest, start, end)
        return spans
