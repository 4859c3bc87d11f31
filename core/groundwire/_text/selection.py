"""Units of a text, put together so that they still read as that text."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise

from groundwire._text.units import Unit

GAP = "[…]"

Span = tuple[int, int]
"""The indexes of a first and a last unit."""

# What parts two units, from the least to the most.
SENTENCE, LINE, LEAD_IN, PARAGRAPH, SECTION = range(5)

# By its widest inner seam, the share of a result that a piece may take and stay whole.
_WHOLE = [0.7, 0.25, 0.3, 0.12, 0]
_SHORT_LINE = 50
_WRAP = re.compile(r"[\w,]\s++[^\W\d]")
_SPACE = re.compile(r"\s*+")


def longest_unit(max_chars: int) -> int:
    """Return a size of unit that leaves room for a few of them, with their headings."""
    return max(min(max_chars // 3, 500), 24)


class Selection:
    """Chosen units in the text's order, under their titles, with gaps marked and fences kept in pairs."""

    def __init__(self, text: str, units: Sequence[Unit], max_chars: int) -> None:
        self.text, self.units = text, units
        self.room = self._max_chars = max_chars
        self.seams = [SECTION, *map(self._seam, range(1, len(units))), SECTION]
        """What parts each unit from the one before."""

        self._chosen = [-1, len(units)]
        self._after = {-1: ""}

    def pieces(self, first: int, last: int) -> Iterator[Span]:
        """Split units into what should stay whole: a short section, a paragraph, a list, a listing, a row."""
        widest = max(self.seams[first + 1 : last + 1], default=SENTENCE)
        if first == last or (first < last and self.length(first, last) <= _WHOLE[widest] * self._max_chars):
            yield first, last
        elif first < last:
            for part in self.parts(first, last):
                yield from self.pieces(*part)

    def parts(self, first: int, last: int) -> list[Span]:
        """Split several units at their widest seams."""
        widest = max(self.seams[first + 1 : last + 1])
        cuts = [index for index in range(first + 1, last + 1) if self.seams[index] == widest]
        return [(start, stop - 1) for start, stop in pairwise([first, *cuts, last + 1])]

    def length(self, first: int, last: int) -> int:
        """Return the characters from one unit to another."""
        return self.units[last].end - self.units[first].start

    def cost(self, first: int, last: int) -> tuple[int, int]:
        """Return the characters and the gaps that taking these units would add."""
        before, *inside, after = self._around(first, last)
        old = self._after[before] + "".join(map(self._written, inside))
        new = self._between(before, first) + self._between(last, after)
        return len(new) + self.length(first, last) - len(old), new.count(GAP) - old.count(GAP)

    def add(self, first: int, last: int) -> bool:
        """Take the units if they fit with all that they need around them, and say whether they are in."""
        if (cost := self.cost(first, last)[0]) > self.room:
            return False
        self.room -= cost
        before, *inside, after = self._around(first, last)
        place = bisect_left(self._chosen, first)
        self._chosen[place : place + len(inside)] = range(first, last + 1)
        for left, right in pairwise([before, *range(first, last + 1), after]):
            self._after[left] = self._between(left, right)
        return True

    def __contains__(self, index: int) -> bool:
        return index >= 0 and index in self._after

    def render(self) -> str:
        """Return the selection as text."""
        return self._after[-1] + "".join(map(self._written, self._chosen[1:-1]))

    def alone(self, first: int, last: int) -> str:
        """Return these units as a passage by itself, under their titles."""
        own = self.text[self.units[first].start : self.units[last].end]
        return self._between(-1, first) + own + self._between(last, len(self.units))

    def starts(self) -> Iterator[int]:
        """Yield where each section's part of each passage begins: at its title, if that is right above it."""
        for before, index in pairwise(
            [-1, *(i for i in self._chosen[1:-1] if self.units[i].kind != "heading")]
        ):
            title = self.units[index].heading
            if before < 0 or title != self.units[before].heading or not self._adjoin(before, index):
                yield self.units[title if title >= 0 and self._adjoin(title, index) else index].start

    def _around(self, first: int, last: int) -> list[int]:
        return self._chosen[bisect_left(self._chosen, first) - 1 : bisect_right(self._chosen, last) + 1]

    def _written(self, index: int) -> str:
        return self.text[self.units[index].start : self.units[index].end] + self._after[index]

    def _adjoin(self, before: int, after: int) -> bool:
        """Say whether only white space lies between two units. The list need not hold all of the text's."""
        start = self.units[before].end if before >= 0 else 0
        end = self.units[after].start if after < len(self.units) else len(self.text)
        return after == before + 1 and bool(_SPACE.fullmatch(self.text, start, end))

    def _seam(self, index: int) -> int:
        left, right = self.units[index - 1], self.units[index]
        if not self._adjoin(index - 1, index):
            return SECTION
        if right.heading == index - 1:
            return LEAD_IN
        if right.kind == "heading" or right.heading != left.heading:
            return SECTION
        breaks = self.text.count("\n", left.end, right.start)
        if not breaks or (right.kind == "code" and right.opening):
            return SENTENCE
        if breaks == 1:
            is_wrapped = left.kind == right.kind == "prose" and _WRAP.match(self.text, left.end - 1)
            return SENTENCE if is_wrapped and left.end - left.start > _SHORT_LINE else LINE
        introduces = left.kind == "prose" and (right.kind != "prose" or self.text[left.end - 1] in ":：")
        return LEAD_IN if introduces else PARAGRAPH

    def _between(self, before: int, after: int) -> str:
        """Return what stands between two chosen units. -1 is the start of the text, `len(units)` its end."""
        text, units = self.text, self.units
        left = units[before] if before >= 0 else None
        if after == len(units):
            return f"{left.closing}\n{GAP}" if left and not self._adjoin(before, after) else ""
        right = units[after]
        if self._adjoin(before, after):
            return text[left.end : right.start] if left else ""
        title = text[units[right.heading].start : units[right.heading].end] if right.heading >= 0 else ""
        if right.heading > before:
            return self._between(before, right.heading) + title + self._between(right.heading, after)
        if left is None:
            return f"{GAP}\n{right.opening}"
        if title and right.kind != "heading" and right.heading not in (before, left.heading):
            # A definition goes on after one inside it, and must not seem to be that one's.
            return f"{left.closing}\n{GAP}\n{title}\n{GAP}\n{right.opening}"
        if right.kind == "row" and right.opening:
            # The rows of one table share one header.
            if left.kind == "row" and (left.opening or units[before + 1].opening) is right.opening:
                return f"\n{GAP}\n"
            return f"{left.closing}\n{GAP}\n\n{right.opening}"
        if (
            left.kind == right.kind == "prose"
            and text.find("\n", left.end, min(right.start, left.end + 2000)) < 0
        ):
            return f" {GAP} "
        return f"{left.closing}\n{GAP}\n{right.opening}"
