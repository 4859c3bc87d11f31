"""Markdown or plain text, split into the smallest pieces that make sense alone."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from groundwire._text.blocks import Block, Kind, Term, split_blocks

_MOST_UNITS = 20_000
_SHORT_SENTENCE = 30

_LINE = re.compile(r"\S[^\n]*")

SENTENCE_END = (
    # After a full stop, the look-behinds pass over initials and abbreviations such as "U.S." and "Mr.".
    r"""[.!?。！？；।॥؟۔።။។](?:(?<![.!?])[”’」』）]{0,4}+\s*+|(?<!\b\w\.)(?<!\b[A-Z][a-z]\.)"""
    r"""(?<!\b[A-Z][a-z]{2}\.)["'”’»)*_]{0,4}+\s++(?![a-zа-я]))"""
)
"""The pattern of a sentence's last mark, up to four closing marks, and the white space after them."""

_SENTENCE_END = re.compile(SENTENCE_END)
_TO_END_OF_WORD = re.compile(r".*[^\w\\]", re.S)
_EDGES = (("\n\n",), ("\n",), (". ", "? ", "! ", "。", "？", "！", "। "), (", ", "; ", "，", "、"), (" ",))


class Unit(NamedTuple):
    """A sentence, a short line, a heading or a term, a table row or some lines of code."""

    start: int
    end: int
    kind: Kind

    heading: int
    """The index of the heading or term that it stands under, or -1."""

    opening: str = ""
    """The fence or table header that must come first if the unit before is left out."""

    closing: str = ""
    """The fence that must follow if the unit after is left out."""


def split_units(text: str, longest: int, whole_line: int = 240, terms: Sequence[Term] = ()) -> list[Unit]:
    """Return units of at most about `longest` characters, with only white space between them.

    A line of up to `whole_line` characters is not split into sentences.
    """
    splitter = _Splitter(text, max(longest, len(text) // (_MOST_UNITS * 2)), whole_line)
    for block in split_blocks(text, terms):
        splitter.add(block)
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
        self._title_at: dict[int, int] = {}

    def add(self, block: Block) -> None:
        heading = self._title_at[block.path[-1].start] if block.path else -1
        if block.kind == "heading":
            self._title_at[block.start] = len(self.units)
            self.units.append(Unit(block.start, block.end, "heading", heading))
        elif block.kind == "code":
            self._add_code(block.start, block.end, block.head, heading)
        elif block.kind == "row" and len(block.head) <= self._longest * 2:
            self._add_table(block.start, block.end, block.head, heading)
        else:
            self._add_prose(block.start, block.end, heading)

    def _add_prose(self, start: int, end: int, heading: int) -> None:
        for first, last in self._paragraphs(start, end):
            if last - first <= self._whole_line:
                self.units.append(Unit(first, last, "prose", heading))
            else:
                self.units += [Unit(*span, "prose", heading) for span in self._sentences(first, last)]

    def _add_table(self, start: int, end: int, header: str, heading: int) -> None:
        self.units.append(Unit(start, start + len(header) - 1, "row", heading))
        for row in self._paragraphs(start + len(header), end):
            self.units += [
                Unit(*span, "row", heading, header)
                for span in split_spans(self._text, self._longest * 2, *row)
            ]

    def _add_code(self, start: int, end: int, fence: str, heading: int) -> None:
        marker, ticks = re.split("(`+|~+)", fence, maxsplit=1)[:2]
        indent = re.sub(r"[^\s>]", " ", marker)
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
