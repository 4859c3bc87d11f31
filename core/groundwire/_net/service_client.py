"""The client for providers and models: httpx on aiohttp's connections, which serve many more calls."""

import logging
from collections.abc import AsyncIterator
from contextvars import ContextVar
from functools import lru_cache
from http.cookiejar import CookieJar, DefaultCookiePolicy
from ssl import SSLContext
from typing import Any

import aiohttp
import httpx
from aiohttp.typedefs import LooseHeaders
from propcache.api import cached_property
from yarl import URL

from groundwire._net.tls import tls_context
from groundwire._net.wire import DEFAULT_HEADERS, Proxies, describe, open_session, read_body

MAX_REPLY_BYTES = 64_000_000

RawReply = tuple[int, list[tuple[bytes, bytes]], bytes]
"""The status, the headers and the body."""

_NO_TIMEOUT = aiohttp.ClientTimeout()
_latest_url: ContextVar[httpx.URL | None] = ContextVar("latest_url", default=None)


def service_client(shared: httpx.AsyncBaseTransport | None = None) -> httpx.AsyncClient:
    """Return a client for addresses that the operator chose. Use and close it on one event loop.

    It follows no redirect, keeps no cookie and sets no timeout: its callers hold the deadlines.
    Closing it leaves a `shared` transport open.
    """
    return httpx.AsyncClient(
        transport=_BorrowedTransport(shared) if shared else ServiceTransport(),
        headers=DEFAULT_HEADERS,
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=())),
        timeout=None,
        trust_env=False,
    )


class ServiceTransport(httpx.AsyncBaseTransport):
    """Honours the proxy and certificate variables, and caps the size of a reply."""

    def __init__(self) -> None:
        self._proxies = Proxies()
        self._session: aiohttp.ClientSession | None = None

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        limits, content = request.extensions.get("timeout") or {}, await request.aread()
        timeout = aiohttp.ClientTimeout(sock_connect=limits.get("connect"), sock_read=limits.get("read"))
        # The body has been read whole, so it goes with a length and not in chunks.
        headers = [pair for pair in request.headers.multi_items() if pair[0] != "transfer-encoding"]
        try:
            reply = await self._open(request.method, str(request.url), headers, content, timeout)
        except (aiohttp.ClientError, ValueError) as error:
            raise _translate(error, request) from None
        _latest_url.set(request.url)
        reason = {"reason_phrase": (reply.reason or "").encode(errors="replace")}
        body = _ReplyBody(reply, request)
        return httpx.Response(reply.status, headers=_headers(reply), stream=body, extensions=reason)

    async def exchange(self, method: str, url: str, headers: dict[str, str], content: bytes) -> RawReply:
        """Make a plain request without httpx's objects, which cost as much CPU as the exchange itself."""
        endpoint, mark, query = url.partition("?")
        try:
            async with self._open(
                method, _normalised(endpoint) + mark + query, headers, content, _NO_TIMEOUT
            ) as reply:
                body = b"".join([piece async for piece in read_body(reply, MAX_REPLY_BYTES)])
        except (aiohttp.ClientError, ValueError) as error:
            raise _translate(error, None) from None
        return reply.status, _headers(reply), body

    @cached_property
    def _tls(self) -> SSLContext:
        return tls_context()

    def _open(
        self, method: str, url: str, headers: LooseHeaders, content: bytes, timeout: aiohttp.ClientTimeout
    ) -> Any:
        if self._session is None:
            self._session = open_session(aiohttp.TCPConnector(limit=0))
        address = URL(url.partition("#")[0], encoded=True)
        return self._session.request(
            method,
            address,
            headers=headers,
            data=content or None,
            allow_redirects=False,
            skip_auto_headers=None if content else ("Content-Type",),
            proxy=self._proxies.for_url(address),
            ssl=self._tls if address.scheme == "https" else True,
            timeout=timeout,
        )

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()


class _BorrowedTransport(httpx.AsyncBaseTransport):
    def __init__(self, shared: httpx.AsyncBaseTransport) -> None:
        self._shared = shared

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        return await self._shared.handle_async_request(request)


class _ReplyBody(httpx.AsyncByteStream):
    def __init__(self, reply: aiohttp.ClientResponse, request: httpx.Request) -> None:
        self._reply = reply
        self._request = request

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            async for piece in read_body(self._reply, MAX_REPLY_BYTES):
                yield piece
        except aiohttp.ClientError as error:
            raise _translate(error, self._request) from None

    async def aclose(self) -> None:
        self._reply.release()


@lru_cache(maxsize=64)
def _normalised(endpoint: str) -> str:
    return str(httpx.URL(endpoint))


def _headers(reply: aiohttp.ClientResponse) -> list[tuple[bytes, bytes]]:
    # The body is inflated already, under a cap that httpx's decoders lack.
    return [pair for pair in reply.raw_headers if pair[0].lower() != b"content-encoding"]


_ERRORS: tuple[tuple[type[Exception], type[httpx.TransportError]], ...] = (
    (aiohttp.ConnectionTimeoutError, httpx.ConnectTimeout),
    (TimeoutError, httpx.ReadTimeout),
    (aiohttp.ClientHttpProxyError, httpx.ProxyError),
    (aiohttp.ClientConnectorError, httpx.ConnectError),
    (aiohttp.NonHttpUrlClientError, httpx.UnsupportedProtocol),
    (ValueError, httpx.LocalProtocolError),
    (OSError, httpx.ReadError),
    (Exception, httpx.RemoteProtocolError),
)


def _translate(error: Exception, request: httpx.Request | None) -> httpx.TransportError:
    kind = next(ours for theirs, ours in _ERRORS if isinstance(error, theirs))
    return kind(describe(error), request=request)


def _is_anothers(record: logging.LogRecord) -> bool:
    """httpx logs each URL, and the query string of ours can hold a key or a user's search."""
    return not any(argument is _latest_url.get() for argument in record.args or () if argument is not None)


logging.getLogger("httpx").addFilter(_is_anothers)
