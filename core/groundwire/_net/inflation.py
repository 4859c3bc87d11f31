"""Undo a reply's content coding in small steps, so that a bomb is seen before it fills the memory.

aiohttp's own decoders take a stream that was cut short for a whole one.
"""

import zlib
from collections.abc import Callable, Iterator
from functools import partial

from aiohttp import ClientPayloadError

_STEP = 1 << 18
_MOST_CODINGS = 3
_DAMAGED = "the compressed reply is damaged"
_GZIP = 0x1F
_ZSTD_WINDOW_LOG = 23  # The 8 MB that RFC 9659 allows. By default a few bytes could ask for 128.


class BodyTooLarge(ClientPayloadError):
    """A body passed its cap, as sent or once inflated."""

    def __init__(self, limit: int) -> None:
        super().__init__(f"the reply is larger than {limit / 1e6:g} MB")


class Inflater:
    """Takes a body piece by piece. This one is for a body that is not compressed."""

    is_midway = False
    """Whether a stream has begun and not ended."""

    window = 0
    """The bytes that it may come to hold for itself."""

    def feed(self, data: bytes) -> Iterator[bytes]:
        yield data


def inflater_for(header: str, limit: int) -> Inflater:
    """Like a browser, take a coding that does not exist, such as `utf-8`, for none."""
    codings = [coding for coding in map(str.strip, header.split(",")) if coding in _INFLATERS]
    if len(codings) > _MOST_CODINGS:
        raise ClientPayloadError(f"the reply is compressed more than {_MOST_CODINGS} times")
    inflater = _INFLATERS[codings.pop()]() if codings else Inflater()
    for coding in reversed(codings):
        inflater = _Stacked(inflater, coding, limit)
    return inflater


class _Stacked(Inflater):
    """Undoes a further coding in what another gives. That is capped too, or padding could go on for ever."""

    def __init__(self, outer: Inflater, coding: str, limit: int) -> None:
        self._outer, self._coding, self._limit = outer, coding, limit
        self._inner, self._taken = _INFLATERS[coding](), 0
        self.window = outer.window + self._inner.window

    def feed(self, data: bytes) -> Iterator[bytes]:
        for piece in self._outer.feed(data):
            if piece and not self._taken and self._coding == "gzip" and piece[0] != _GZIP:
                self._inner = Inflater()  # A proxy repeated the header, and not the compression.
            self._taken += len(piece)
            if self._taken > self._limit:
                raise BodyTooLarge(self._limit)
            if piece:
                yield from self._inner.feed(piece)
            yield b""  # Other calls get their turn even while nothing comes out.
        self.is_midway = self._outer.is_midway or self._inner.is_midway


class _Zlib(Inflater):
    def __init__(self, *, may_be_raw: bool = False) -> None:
        self._may_be_raw = may_be_raw
        self._stream: zlib._Decompress | None = None

    def feed(self, data: bytes) -> Iterator[bytes]:
        while data:
            if self._stream is None or self._stream.eof:
                if self._stream and data[0] != _GZIP:
                    return  # Padding after the stream, not a further gzip member.
                # Many servers leave zlib's header off "deflate".
                is_raw = self._may_be_raw and data[0] & 15 != 8 and data[0] != _GZIP
                self._stream = zlib.decompressobj(-15 if is_raw else 47)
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
    window = 1 << 24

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
    window = 1 << _ZSTD_WINDOW_LOG

    def feed(self, data: bytes) -> Iterator[bytes]:
        from groundwire._base.zstd import zstd

        while data or (self.is_midway and not self._frame.needs_input):
            if not self.is_midway:
                options: dict[int, int] = {zstd.DecompressionParameter.window_log_max: _ZSTD_WINDOW_LOG}
                self._frame: zstd.ZstdDecompressor = zstd.ZstdDecompressor(options=options)
            try:
                piece = self._frame.decompress(data, _STEP)
            except zstd.ZstdError:
                raise ClientPayloadError(_DAMAGED) from None
            data, self.is_midway = self._frame.unused_data, not self._frame.eof
            yield piece


_INFLATERS: dict[str, Callable[[], Inflater]] = {
    "gzip": _Zlib,
    "x-gzip": _Zlib,
    "deflate": partial(_Zlib, may_be_raw=True),
    "br": _Brotli,
    "zstd": _Zstandard,
}
