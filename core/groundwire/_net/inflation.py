"""Undo a reply's content coding in small steps, so that a bomb is seen before it fills the memory.

aiohttp's own decoders take a stream that was cut short for a whole one.
"""

import zlib
from collections.abc import Iterator

from aiohttp import ClientPayloadError

_STEP = 1 << 18
_DAMAGED = "the compressed reply is damaged"


class Inflater:
    """Takes a body piece by piece. This one is for a body that is not compressed."""

    is_midway = False
    """Whether a stream has begun and not ended."""

    def feed(self, data: bytes) -> Iterator[bytes]:
        yield data


def inflater_for(coding: str) -> Inflater:
    """Like a browser, take a coding that does not exist, such as `utf-8`, for none."""
    if coding in ("gzip", "x-gzip", "deflate"):
        return _Zlib(may_be_raw=coding == "deflate")
    if "," in coding:
        raise ClientPayloadError("the reply is compressed more than once")
    return _Brotli() if coding == "br" else _Zstandard() if coding == "zstd" else Inflater()


class _Zlib(Inflater):
    def __init__(self, *, may_be_raw: bool) -> None:
        self._may_be_raw = may_be_raw
        self._stream: zlib._Decompress | None = None

    def feed(self, data: bytes) -> Iterator[bytes]:
        while data:
            if self._stream is None or self._stream.eof:
                if self._stream and data[0] != 0x1F:
                    return  # Padding after the stream, not a further gzip member.
                # Many servers leave zlib's header off "deflate".
                self._stream = zlib.decompressobj(-15 if self._may_be_raw and data[0] & 15 != 8 else 47)
            try:
                piece = self._stream.decompress(data, _STEP)
                data = self._stream.unused_data if self._stream.eof else self._stream.unconsumed_tail
                if not data:
                    piece += self._stream.decompress(b"")
            except zlib.error:
                raise ClientPayloadError(_DAMAGED) from None
            self.is_midway = not self._stream.eof
            yield piece


class _Brotli(Inflater):
    def __init__(self) -> None:
        import brotli  # type: ignore[import-untyped]

        self._stream, self._error = brotli.Decompressor(), brotli.error

    def feed(self, data: bytes) -> Iterator[bytes]:
        try:
            while piece := self._stream.process(data, output_buffer_limit=_STEP):
                yield piece
                data = b""
        except self._error:
            raise ClientPayloadError(_DAMAGED) from None
        self.is_midway = not self._stream.is_finished()


class _Zstandard(Inflater):
    def feed(self, data: bytes) -> Iterator[bytes]:
        from groundwire._base.zstd import zstd

        while data or (self.is_midway and not self._frame.needs_input):
            if not self.is_midway:
                self._frame: zstd.ZstdDecompressor = zstd.ZstdDecompressor()
            try:
                piece = self._frame.decompress(data, _STEP)
            except zstd.ZstdError:
                raise ClientPayloadError(_DAMAGED) from None
            data, self.is_midway = self._frame.unused_data, not self._frame.eof
            yield piece
