"""Stand in for the Chinese, Japanese and Korean fonts that a PDF names but does not embed.

pdfium drops text that draws nothing, so such text would vanish on a host without these fonts. Only the
characters matter here, so one font serves for all: it draws each of them as a square. The host's fonts are
never opened, and a PDF reads the same everywhere.
"""

import ctypes
from functools import cache
from struct import pack
from typing import Any

from pypdfium2 import raw  # type: ignore[import-untyped]

_CHARSETS = (
    raw.FXFONT_SHIFTJIS_CHARSET,
    raw.FXFONT_HANGEUL_CHARSET,
    raw.FXFONT_GB2312_CHARSET,
    raw.FXFONT_CHINESEBIG5_CHARSET,
)
_EM, _ASCENT, _DESCENT = 1000, 880, -120


def _square_font() -> bytes:
    """Return a TrueType font with one outline, to which every character maps."""
    box = (50, 0, 950, 800)
    square = pack(">5h2H4B8h", 1, *box, 3, 0, 1, 1, 1, 1, 50, 0, 900, 0, 0, 800, 0, -800) + b"\0\0"
    tables = {
        b"cmap": pack(">4HI2H6I", 0, 1, 3, 10, 12, 13, 0, 28, 0, 1, 0x21, 0x10FFFF, 1),
        b"glyf": square * 2,
        b"head": pack(">4I2H2q4h2H3h", 1 << 16, 0, 0, 0x5F0F3CF5, 0, _EM, 0, 0, *box, 0, 8, 2, 0, 0),
        b"hhea": pack(">I3hH11hH", 1 << 16, _ASCENT, _DESCENT, 0, _EM, 50, 50, 950, 1, *[0] * 7, 2),
        b"hmtx": pack(">Hh", _EM, 50) * 2,
        b"loca": pack(">3H", 0, len(square) // 2, len(square)),
        b"maxp": pack(">I14H", 1 << 16, 2, 4, 1, 0, 0, 1, *[0] * 8),
    }
    directory, body = pack(">I4H", 1 << 16, len(tables), 64, 2, 48), b""
    for name, table in tables.items():
        directory += pack(">4s3I", name, 0, 12 + 16 * len(tables) + len(body), len(table))
        body += table + bytes(-len(table) % 4)
    return directory + body


@cache  # pdfium keeps a pointer to what this returns
def install_stand_in() -> Any:
    """Make the square font all that pdfium finds on the host. It has Latin fonts of its own."""
    font = _square_font()

    def find(_: object, weight: int, italic: int, charset: int, *rest: object) -> int:
        return int(charset in _CHARSETS)

    def read(_: object, handle: int, table: int, buffer: Any, size: int) -> int:
        if table:
            return 0
        if buffer and size >= len(font):
            ctypes.memmove(buffer, font, len(font))
        return len(font)

    fonts = raw.FPDF_SYSFONTINFO(version=1)
    for name, callback in {"MapFont": find, "GetFontData": read}.items():
        setattr(fonts, name, type(getattr(fonts, name))(callback))
    raw.FPDF_SetSystemFontInfo(fonts)
    return fonts
