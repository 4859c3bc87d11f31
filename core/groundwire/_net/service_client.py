"""The client for providers and models: httpx on aiohttp's connections, which serve many more calls."""

import logging
from collections.abc import AsyncIterator
from contextvars import ContextVar
from http.cookiejar import CookieJar, DefaultCookiePolicy

import aiohttp
import httpx
from yarl import URL

from groundwire._net.wire import DEFAULT_HEADERS, Proxies, describe, open_session, read_body, tls_context

MAX_REPLY_BYTES = 64_000_000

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
        if self._session is None:
            self._session = open_session(aiohttp.TCPConnector(limit=0))
            # aiohttp would send a GET again after a dropped connection, past the budget and the pacing.
            self._session._retry_connection = False
        timeout = self._session.timeout
        if (limits := request.extensions.get("timeout")) and any(limits.values()):
            timeout = aiohttp.ClientTimeout(sock_connect=limits["connect"], sock_read=limits["read"])
        try:
            url = URL(str(request.url).partition("#")[0], encoded=True)
            reply = await self._session.request(
                request.method,
                url,
                headers=request.headers.multi_items(),
                data=await request.aread() or None,
                allow_redirects=False,
                proxy=self._proxies.for_url(url),
                ssl=tls_context() if url.scheme == "https" else True,
                timeout=timeout,
            )
        except (aiohttp.ClientError, ValueError) as error:
            raise _translate(error, request) from None
        _latest_url.set(request.url)
        # The body is inflated here, under a cap that httpx's decoders lack.
        headers = [pair for pair in reply.raw_headers if pair[0].lower() != b"content-encoding"]
        return httpx.Response(reply.status, headers=headers, stream=_ReplyBody(reply, request))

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


def _translate(error: Exception, request: httpx.Request) -> httpx.TransportError:
    kind = next(ours for theirs, ours in _ERRORS if isinstance(error, theirs))
    return kind(describe(error), request=request)


def _is_anothers(record: logging.LogRecord) -> bool:
    """httpx logs each URL, and the query string of ours can hold a key or a user's search."""
    return not any(argument is _latest_url.get() for argument in record.args or () if argument is not None)


logging.getLogger("httpx").addFilter(_is_anothers)
