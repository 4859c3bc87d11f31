"""TeX draws the underscores of `a_name` as short rules, which are no part of a page's text."""

import ctypes
from collections import defaultdict
from typing import Any

from pypdfium2 import raw  # type: ignore[import-untyped]

_MOST_OBJECTS = 20_000
_TOUCHING = 0.2
"""In font sizes. A space is wider."""


class Underscores:
    """The rules of one page that are short and thin enough."""

    def __init__(self, page: Any) -> None:
        self._by_place: defaultdict[tuple[int, int], list[tuple[float, float, float]]] = defaultdict(list)
        bounds = [ctypes.c_float() for _ in range(4)]
        for index in range(min(raw.FPDFPage_CountObjects(page), _MOST_OBJECTS)):
            drawn = raw.FPDFPage_GetObject(page, index)
            if raw.FPDFPageObj_GetType(drawn) == raw.FPDF_PAGEOBJ_PATH and raw.FPDFPageObj_GetBounds(
                drawn, *bounds
            ):
                left, bottom, right, top = (bound.value for bound in bounds)
                if 3 * (top - bottom) < right - left < 15:
                    y = -(top + bottom) / 2
                    self._by_place[round(left / 16), round(y / 4)].append((left, right, y))

    def __bool__(self) -> bool:
        return bool(self._by_place)

    def beside(self, edge: float, baseline: float, size: float, step: int) -> tuple[str, float]:
        """Return those that go on from a word's edge, leftwards if `step` is -1, and the new edge."""
        marks = ""
        while len(marks) < 4 and (end := self._next(edge, baseline, size, step)) is not None:
            marks, edge = f"{marks}_", end
        return marks, edge

    def _next(self, edge: float, baseline: float, size: float, step: int) -> float | None:
        column, row = round(edge / 16), round(baseline / 4)
        for place in ((column + across, row + down) for across in (-1, 0, 1) for down in (-1, 0, 1)):
            for left, right, y in self._by_place.get(place, ())[:8]:
                near, far = (left, right)[::step]
                is_placed = abs(near - edge) < _TOUCHING * size and -0.1 < (y - baseline) / size < 0.2
                if is_placed and 0.25 < (right - left) / size < 0.7:
                    return far
        return None
