"""Units of a text, put together so that they still read as that text."""

from bisect import bisect
from collections.abc import Sequence

from groundwire._text.units import Unit

GAP = "[…]"


def longest_unit(max_chars: int) -> int:
    """Return a size of unit that leaves room for a few of them, with their headings."""
    return max(min(max_chars // 3, 500), 24)


class Selection:
    """Chosen units in the text's order, under their headings, with gaps marked and fences kept in pairs."""

    def __init__(self, text: str, units: Sequence[Unit], max_chars: int) -> None:
        self.room = max_chars
        self._text = text
        self._units = units
        self._chosen = [-1, len(units)]
        self._after = {-1: ""}

    def add(self, index: int) -> bool:
        """Take the unit if it fits with all that it needs around it, and say whether it is now in."""
        place = bisect(self._chosen, index)
        before, after = self._chosen[place - 1 : place + 1]
        if before == index:
            return True
        unit = self._units[index]
        leading, trailing = self._between(before, index), self._between(index, after)
        cost = len(leading) + unit.end - unit.start + len(trailing) - len(self._after[before])
        if cost > self.room:
            return False
        self.room -= cost
        self._chosen.insert(place, index)
        self._after[before], self._after[index] = leading, trailing
        return True

    def touches(self, index: int) -> bool:
        """Say whether the unit is next to one that is in."""
        return (index > 0 and index - 1 in self._after) or index + 1 in self._after

    def render(self) -> str:
        """Return the selection as text."""
        parts = [self._after[-1]]
        for index in self._chosen[1:-1]:
            parts += self._text[self._units[index].start : self._units[index].end], self._after[index]
        return "".join(parts)

    def _between(self, before: int, after: int) -> str:
        """Return what stands between two chosen units. -1 is the start of the text, `len(units)` its end."""
        text, units = self._text, self._units
        left = units[before] if before >= 0 else None
        if after == len(units):
            return f"{left.closing}\n{GAP}" if left and after > before + 1 else ""
        right = units[after]
        if after == before + 1:
            return text[left.end : right.start] if left else ""
        if right.heading > before:
            heading = units[right.heading]
            line = text[heading.start : heading.end]
            return self._between(before, right.heading) + line + self._between(right.heading, after)
        if left is None:
            return f"{GAP}\n{right.opening}"
        if right.kind == "row" and right.opening:
            # The rows of one table share one header.
            if left.opening is right.opening or units[before + 1].opening is right.opening:
                return f"\n{GAP}\n"
            return f"{left.closing}\n{GAP}\n\n{right.opening}"
        if (
            left.kind == right.kind == "prose"
            and text.find("\n", left.end, min(right.start, left.end + 2000)) < 0
        ):
            return f" {GAP} "
        return f"{left.closing}\n{GAP}\n{right.opening}"
