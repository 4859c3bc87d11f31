"""Ask pdfium for a page's words with their places, and join them into runs that no wide gap parts."""

import ctypes
import math
import re
from collections import defaultdict
from typing import Any

import attrs
from pypdfium2 import raw  # type: ignore[import-untyped]

from groundwire._reader.pdf.underscores import Underscores

SPLIT = "\ufffe"
"""Stands for a hyphen at the end of a line."""
CELL_GAP = 0.9
"""The narrowest gap that may part cells or columns, in font sizes, as are all distances in a layout."""

_WORD = re.compile(rf"[^\s\0-\x1f{SPLIT}][^\s\0{SPLIT}]*+{SPLIT}?")
_MAY_END_RAISED = re.compile(r"(?<=.)\d(?=[.,;:)]?$)")
_MONOSPACED = re.compile(
    rb"courier|mono(?!type)|consol|menlo|monaco|typewriter|nimbusmon|code|(?:cm|sf|tx|ec)tt", re.I
)
_BOLD = re.compile(
    rb"bold|black|heavy|demi|-medi(?!um)|(?:cm|sf|ec)(?:ss|s)?bx|cmb10|[-,]Bd|LinLibertineT?B", re.I
)
_MATHEMATICAL = re.compile(rb"math|cm(?:mi|sy|ex)|ms[ab]m|[tp]x(?:mi|sy|ex)|mt(?:mi|sy|ex)", re.I)
_MARKS = frozenset("123456789*∗†‡")
_SAMPLES = 8
_FARTHEST = 1e9


@attrs.define(eq=False)
class Font:
    """What a font's name and measures say about the text that is set in it."""

    is_bold: bool
    is_mathematical: bool
    is_monospaced: bool
    pitches: dict[str, float] = attrs.Factory(dict)
    """The mean width of a letter, for a few words."""


@attrs.define(eq=False)
class PdfWord:
    """`y` is its baseline, and grows down the page."""

    text: str
    left: float
    right: float
    y: float
    size: float
    font: Font
    index: int
    """That of its first character among the page's."""


@attrs.define(eq=False)
class Run:
    """Words that follow each other closely on one line. It has the baseline and size of its longest."""

    words: list[PdfWord]
    left: float
    right: float
    y: float
    size: float
    text: str
    turn: int = 0
    """The quarter turns by which its text is rotated. Its place is given as if the page were turned back."""
    order: int = 0

    @classmethod
    def of(cls, words: list[PdfWord], turn: int = 0, order: int = 0) -> "Run":
        """Join words."""
        first, last = words[0], words[-1]
        main = first
        if first.size != last.size or first.y != last.y:
            main = max(words, key=lambda word: len(word.text))
        text = " ".join([word.text for word in words])
        return cls(
            words,
            min(first.left, last.left),
            max(first.right, last.right),
            main.y,
            main.size,
            text,
            turn,
            order,
        )


def _quick(function: Any, result: Any, *arguments: Any) -> Any:
    """Bind a function to plain addresses, which ctypes passes several times as fast as typed pointers."""
    return ctypes.PYFUNCTYPE(result, *arguments)(ctypes.cast(function, ctypes.c_void_p).value or 0)


_POINTER, _INT = ctypes.c_void_p, ctypes.c_int
_object_at = _quick(raw.FPDFText_GetTextObject, _POINTER, _POINTER, _INT)
_origin_at = _quick(raw.FPDFText_GetCharOrigin, _INT, _POINTER, _INT, _POINTER, _POINTER)
_box_at = _quick(raw.FPDFText_GetLooseCharBox, _INT, _POINTER, _INT, _POINTER)
_matrix_at = _quick(raw.FPDFText_GetMatrix, _INT, _POINTER, _INT, _POINTER)
_size_at = _quick(raw.FPDFText_GetFontSize, ctypes.c_double, _POINTER, _INT)
_font_of = _quick(raw.FPDFTextObj_GetFont, _POINTER, _POINTER)
_name_of = _quick(raw.FPDFFont_GetBaseFontName, ctypes.c_size_t, _POINTER, _POINTER, ctypes.c_size_t)


def read_runs(text_page: Any, underscores: Underscores) -> list[Run]:
    """Return a page's runs in the order in which they are drawn, at a few calls a word."""
    page = ctypes.cast(text_page.raw, _POINTER).value
    point, box, matrix = (ctypes.c_double * 2)(), (ctypes.c_float * 4)(), (ctypes.c_float * 6)()
    at_x, at_box, at_matrix = ctypes.addressof(point), ctypes.addressof(box), ctypes.addressof(matrix)
    fonts: dict[int, Font] = {}
    font = Font(is_bold=False, is_mathematical=False, is_monospaced=False)
    lines: list[tuple[list[PdfWord], int]] = []
    drawn, size, turn, last = None, 1.0, 0, None
    for found in _WORD.finditer(_characters(text_page)):
        (start, end), text = found.span(), found[0]
        # The mark of a note may open a word, and says nothing of its type or its line.
        is_marked = text[0] in _MARKS and text[-3:].isalpha() and len(text) > 3
        typical = end - 1 if is_marked else start
        if (current := _object_at(page, typical)) != drawn and current:
            drawn = current
            _matrix_at(page, typical, at_matrix)
            a, b, c, d = matrix[:4]
            size = abs(_size_at(page, typical) * (a * d - b * c)) / (math.hypot(a, b) or 1) or 1.0
            turn = (0 if a > 0 else 2) if abs(a) >= abs(b) else (1 if b > 0 else 3)
            handle = _font_of(current)
            font = fonts.get(handle) or fonts.setdefault(handle, _font(handle))
        _origin_at(page, start, at_x, at_x + 8)
        _box_at(page, end - 1, at_box)
        if turn:
            left, right, y = _turned_back(turn, point[:], box[:])
        else:
            left, right, y = point[0], box[2], -point[1]
            if is_marked:
                _origin_at(page, typical, at_x, at_x + 8)
                y = -point[1]
            elif len(text) > 1 and (text[-1].isdigit() or text[-2].isdigit()):
                text = _with_exponent(text, page, start, -y + 0.2 * size)
        if not abs(left) + abs(right) + abs(y) + size < _FARTHEST:  # also if it is no number
            left, right, y, size = 0, 1, 0, 1
        if right < left:  # written from right to left
            left, right = right - size / 2, left + size / 2
        elif len(font.pitches) < _SAMPLES and len(text) > 2 and text.isalpha() and text.isascii():
            font.pitches[text] = (right - left) / size / len(text)
        word = PdfWord(text, left, right, y, size, font, start)
        if last is None or turn != lines[-1][1] or not _follows(last, word):
            lines.append(([word], turn))
        elif size < 0.9 * last.size and last.y - y > 0.2 * last.size and left - last.right < 0.15 * size:
            last.text, last.right = f"{last.text}^{_grouped(text)}", right
            continue
        else:
            lines[-1][0].append(word)
        last = word
    for each in fonts.values():
        pitches = each.pitches.values()
        each.is_monospaced |= len(pitches) > 3 and max(pitches) < 1.01 * min(pitches)
    return [
        Run.of(_underscored(words, underscores) if underscores and not turn else words, turn, order)
        for order, (words, turn) in enumerate(lines)
    ]


def character_spans(text_page: Any, word: PdfWord) -> list[tuple[float, float]]:
    """Return where each character begins and ends, unless we have added some to the word."""
    page = ctypes.cast(text_page.raw, _POINTER).value
    point, box, spans = (ctypes.c_double * 2)(), (ctypes.c_float * 4)(), []
    for index, char in enumerate(word.text, word.index):
        if char in "^_" and raw.FPDFText_GetUnicode(text_page, index) != ord(char):
            return []
        _origin_at(page, index, ctypes.addressof(point), ctypes.addressof(point) + 8)
        _box_at(page, index, ctypes.addressof(box))
        spans.append((point[0], box[2]))
    return spans


def _underscored(words: list[PdfWord], underscores: Underscores) -> list[PdfWord]:
    joined: list[PdfWord] = []
    for word in words:
        before, left = underscores.beside(word.left, word.y, word.size, -1)
        after, word.right = underscores.beside(word.right, word.y, word.size, 1)
        if before and joined and left < (last := joined[-1]).right and last.text[-1] == "_":
            last.text, last.right = f"{last.text}{word.text}{after}", word.right
        else:
            word.text, word.left = f"{before}{word.text}{after}", left
            joined.append(word)
    return joined


def _characters(text_page: Any) -> str:
    """Return one code unit for each of pdfium's characters, so that both are counted alike."""
    count = text_page.count_chars()
    units = (ctypes.c_ushort * (count + 1))()
    if raw.FPDFText_GetText(text_page, 0, count, units) == count + 1:
        text = bytes(units)[:-2].decode("utf-16-le", "surrogatepass")
        if len(text) != count:
            text = "".join(map(chr, units[:count]))
    else:
        text = "".join(chr(min(raw.FPDFText_GetUnicode(text_page, at), 0x10FFFF)) for at in range(count))
    return text.replace("\x02", SPLIT)


def _font(handle: int) -> Font:
    buffer = ctypes.create_string_buffer(200)
    _name_of(handle, ctypes.addressof(buffer), len(buffer))
    name = buffer.value.rpartition(b"+")[2].replace(b"nicode", b"")
    return Font(bool(_BOLD.search(name)), bool(_MATHEMATICAL.search(name)), bool(_MONOSPACED.search(name)))


def _turned_back(turn: int, origin: list[float], box: list[float]) -> tuple[float, float, float]:
    (x, y), (left, top, _, bottom) = origin, box
    return ((y, top, x), (-x, -left, y), (-y, -bottom, -x))[turn - 1]


def _with_exponent(text: str, page: int | None, start: int, height: float) -> str:
    """Keep ten to the sixth from reading as 106."""
    if not (digit := _MAY_END_RAISED.search(text)):
        return text
    point, at = (ctypes.c_double * 2)(), digit.end()
    address = ctypes.addressof(point)
    while at and _origin_at(page, start + at - 1, address, address + 8) and point[1] > height:
        at -= 1
    return text if at in (0, digit.end()) else f"{text[:at]}^{text[at:]}"


def _grouped(exponent: str) -> str:
    return f"({exponent})" if re.search(r"\w[-+−/]\w", exponent) else exponent


def _follows(last: PdfWord, word: PdfWord) -> bool:
    size = last.size if last.size > word.size else word.size
    gap = word.left - last.right
    if gap < -size:
        gap = abs(last.left - word.right)
    return gap < CELL_GAP * size and abs(word.y - last.y) < 0.5 * size


def rows_of(runs: list[Run]) -> list[list[Run]]:
    """Group runs by baseline, from the top down and from left to right."""
    rows: list[list[Run]] = []
    for run in sorted(runs, key=lambda run: run.y):
        if rows and run.y - rows[-1][0].y < 0.4 * max(run.size, rows[-1][0].size):
            rows[-1].append(run)
        else:
            rows.append([run])
    for row in rows:
        if len(row) > 1:
            row.sort(key=lambda run: run.left)
    return rows


def main_size(runs: list[Run]) -> float:
    """Return the size in which most of the text is set."""
    amounts: defaultdict[float, int] = defaultdict(int)
    for run in runs:
        amounts[round(run.size, 1)] += len(run.text)
    return max(amounts, key=amounts.__getitem__, default=0) or 1.0
