"""The client for providers and models: httpx's interface on aiohttp's connections."""

from collections.abc import AsyncIterator
from functools import lru_cache
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any

import aiohttp
import httpx
from yarl import URL

from groundwire.net.environment import Proxies, tls_context
from groundwire.net.wire import DEFAULT_HEADERS, describe, open_session, read_body

MAX_REPLY_BYTES = 64_000_000


def service_client() -> httpx.AsyncClient:
    """Return a client for addresses that the operator chose. Use and close it on one event loop.

    It follows no redirect, keeps no cookie and sets no timeout: its callers hold the deadlines.
    """
    return _ServiceClient()


class _ServiceClient(httpx.AsyncClient):
    """Skips httpx's cookie, redirect and authentication rounds, and its log line, which would show queries."""

    def __init__(self) -> None:
        self._wire = _Transport()
        super().__init__(
            transport=self._wire,
            headers=DEFAULT_HEADERS,
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=())),
            timeout=None,
            trust_env=False,
        )

    async def send(self, request: httpx.Request, *, stream: bool = False, **options: Any) -> httpx.Response:
        if self.is_closed or any(
            value and value is not httpx.USE_CLIENT_DEFAULT for value in options.values()
        ):
            return await super().send(request, stream=stream, **options)
        response = await self._wire.handle_async_request(request)
        if not stream:
            try:
                await response.aread()
            finally:
                await response.aclose()
        return response


class _Transport(httpx.AsyncBaseTransport):
    def __init__(self) -> None:
        self._proxies = Proxies()
        self._session: aiohttp.ClientSession | None = None

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        if self._session is None:
            self._session = open_session(aiohttp.TCPConnector(limit=0))
        limits = request.extensions.get("timeout", {})
        try:
            url = _parse(str(request.url))
            reply = await self._session.request(
                request.method,
                url,
                headers=request.headers.multi_items(),
                data=await request.aread() or None,
                allow_redirects=False,
                proxy=self._proxies.for_url(url),
                ssl=tls_context() if url.scheme == "https" else True,
                timeout=aiohttp.ClientTimeout(
                    sock_connect=limits.get("connect"), sock_read=limits.get("read")
                ),
            )
        except (aiohttp.ClientError, ValueError) as error:
            raise _translate(error, request) from None
        headers = [pair for pair in reply.raw_headers if pair[0].lower() != b"content-encoding"]
        return httpx.Response(reply.status, headers=headers, stream=_Body(reply, request), request=request)

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()


class _Body(httpx.AsyncByteStream):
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
def _parse(url: str) -> URL:
    return URL(url, encoded=True)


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
