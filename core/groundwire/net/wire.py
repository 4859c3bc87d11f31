"""What both clients do with aiohttp: a session that keeps no state, and bodies read under a cap."""

import asyncio
import zlib
from collections.abc import AsyncIterator

import aiohttp

from groundwire.net.environment import USER_AGENT

DEFAULT_HEADERS = {"User-Agent": USER_AGENT, "Accept-Encoding": "gzip"}

_STEP = 1 << 18


class BodyTooLarge(aiohttp.ClientPayloadError):
    """A body passed its cap, as sent or once inflated."""

    def __init__(self, limit: int) -> None:
        super().__init__(f"the reply is larger than {limit / 1e6:g} MB")


def open_session(connector: aiohttp.BaseConnector) -> aiohttp.ClientSession:
    """Return a session without cookies, timeouts, `.netrc` or inflation of its own."""
    return aiohttp.ClientSession(
        connector=connector,
        headers=DEFAULT_HEADERS,
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(),
        auto_decompress=False,
        # Content-Security-Policy and Link headers pass aiohttp's 8 KB on real sites.
        max_line_size=1 << 16,
        max_field_size=1 << 16,
    )


async def read_body(reply: aiohttp.ClientResponse, limit: int) -> AsyncIterator[bytes]:
    """Yield the inflated body. Raise a `ClientError` if it is cut or passes `limit` bytes."""
    if (reply.content_length or 0) > limit:
        raise BodyTooLarge(limit)
    inflater = _Inflater(reply.headers.get("Content-Encoding", "").lower())
    received = produced = 0
    while data := await reply.content.readany():
        received += len(data)
        while data:
            piece, data = inflater.step(data)
            produced += len(piece)
            if max(received, produced) > limit:
                raise BodyTooLarge(limit)
            yield piece
            if data:
                await asyncio.sleep(0)
    inflater.finish()


class _Inflater:
    """Inflates in small steps. aiohttp's own takes a gzip stream that was cut short for a whole one."""

    def __init__(self, coding: str) -> None:
        self._coding = coding
        self._stream: zlib._Decompress | None = None

    def step(self, data: bytes) -> tuple[bytes, bytes]:
        """Return some output, and the input that is left."""
        if self._coding not in ("gzip", "x-gzip", "deflate"):
            if self._coding in ("br", "zstd") or "," in self._coding:
                raise aiohttp.ClientPayloadError("the reply is compressed in a way that was not asked for")
            return data, b""
        if self._stream is None or self._stream.eof:
            if self._stream and data[0] != 0x1F:
                return b"", b""  # Padding after the stream, not a further gzip member.
            # Many servers leave zlib's header off "deflate".
            self._stream = zlib.decompressobj(-15 if self._coding == "deflate" and data[0] & 15 != 8 else 47)
        try:
            piece = self._stream.decompress(data, _STEP)
            if left := self._stream.unused_data if self._stream.eof else self._stream.unconsumed_tail:
                return piece, left
            return piece + self._stream.decompress(b""), b""
        except zlib.error:
            raise aiohttp.ClientPayloadError("the compressed reply is damaged") from None

    def finish(self) -> None:
        if self._stream and not self._stream.eof:
            raise aiohttp.ClientPayloadError("the compressed reply was cut short")


def describe(error: Exception) -> str:
    """Say what failed, without aiohttp's habit of quoting URLs, which can hold keys and proxy passwords."""
    match error:
        case aiohttp.ClientHttpProxyError():
            return f"the proxy answered HTTP {error.status}"
        case aiohttp.ClientResponseError():
            return "the reply is not valid HTTP"
        case aiohttp.ClientConnectorCertificateError():
            reason = getattr(error.certificate_error, "verify_message", "") or "it could not be verified"
            return f"the certificate of {error.host} is not trusted: {reason}"
        case aiohttp.ClientSSLError():
            return f"the TLS handshake with {error.host}:{error.port} failed; it may serve only http://"
        case aiohttp.ClientConnectorDNSError():
            return f"the name {error.host} could not be resolved"
        case aiohttp.ClientConnectorError():
            proxy = "the proxy " if isinstance(error, aiohttp.ClientProxyConnectionError) else ""
            why = "it was refused" if isinstance(error.os_error, ConnectionRefusedError) else error.strerror
            return f"no connection to {proxy}{error.host}:{error.port}: {why or 'it was reset'}"
        case TimeoutError():
            return "the connection timed out"
        case aiohttp.ClientPayloadError() if not error.__cause__:
            return str(error)
        case ValueError():
            return "the URL or a header is not valid"
    return "the connection was cut before the reply was whole"
