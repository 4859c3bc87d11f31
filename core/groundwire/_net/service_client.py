"""The client for providers and models: httpx's interface on aiohttp's connections."""

from base64 import b64encode
from collections.abc import AsyncIterator, Iterable
from contextlib import aclosing
from functools import cached_property, lru_cache
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any
from urllib.parse import quote

import aiohttp
import httpx
from aiohttp.typedefs import LooseHeaders
from yarl import URL

from groundwire._net.wire import DEFAULT_HEADERS, Proxies, describe, open_session, read_body, tls_context

MAX_REPLY_BYTES = 64_000_000

_NO_URL = httpx.URL()
_KEPT_IN_QUERY = "%/:?@!$&'()*+,;=[]\\^`{|}"


def service_client() -> httpx.AsyncClient:
    """Return a client for addresses that the operator chose. Use and close it on one event loop.

    It follows no redirect, keeps no cookie and sets no timeout: its callers hold the deadlines.
    """
    return _ServiceClient()


class _ServiceClient(httpx.AsyncClient):
    """Takes a plain request straight to aiohttp.

    httpx's own way costs as much CPU again as the exchange itself, and logs each URL with its query.
    """

    def __init__(self) -> None:
        self._wire = _Transport()
        super().__init__(
            transport=self._wire,
            headers=DEFAULT_HEADERS,
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=())),
            timeout=None,
            trust_env=False,
        )

    async def request(self, method: str, url: httpx.URL | str, **options: Any) -> httpx.Response:
        headers, content = options.get("headers") or {}, options.get("content") or b""
        if type(login := options.get("auth")) is tuple and type(headers) is dict:
            headers = options["headers"] = {**headers, "Authorization": _basic(*login)}
            del options["auth"]
        others = (value for name, value in options.items() if name not in ("headers", "content"))
        if self.is_closed or _any_given(others) or type(headers) is not dict or type(content) is not bytes:
            return await super().request(method, url, **options)
        request = _Request(method, str(url), headers, content)
        reply = await self._wire.open(request, _on_the_wire(str(url)), headers, content)
        try:
            body = b"".join([piece async for piece in read_body(reply, MAX_REPLY_BYTES)])
        except aiohttp.ClientError as error:
            raise _translate(error, request) from None
        finally:
            reply.release()
        return _Whole(reply.status, headers=_headers(reply), stream=httpx.ByteStream(body), request=request)

    async def send(self, request: httpx.Request, *, stream: bool = False, **options: Any) -> httpx.Response:
        if self.is_closed or _any_given(options.values()):
            return await super().send(request, stream=stream, **options)
        response = await self._wire.handle_async_request(request)
        if not stream:
            async with aclosing(response):
                await response.aread()
        return response


class _Transport(httpx.AsyncBaseTransport):
    def __init__(self) -> None:
        self._proxies = Proxies()
        self._session: aiohttp.ClientSession | None = None

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url = _on_the_wire(str(request.url))
        reply = await self.open(request, url, request.headers.multi_items(), await request.aread())
        return httpx.Response(
            reply.status, headers=_headers(reply), stream=_Body(reply, request), request=request
        )

    async def open(
        self, request: httpx.Request, url: URL, headers: LooseHeaders, content: bytes
    ) -> aiohttp.ClientResponse:
        if self._session is None:
            self._session = open_session(aiohttp.TCPConnector(limit=0))
        timeout = self._session.timeout
        if limits := request.extensions.get("timeout"):
            timeout = aiohttp.ClientTimeout(sock_connect=limits["connect"], sock_read=limits["read"])
        try:
            return await self._session.request(
                request.method,
                url,
                headers=headers,
                data=content or None,
                allow_redirects=False,
                proxy=self._proxies.for_url(url),
                ssl=tls_context() if url.scheme == "https" else True,
                timeout=timeout,
            )
        except (aiohttp.ClientError, ValueError) as error:
            raise _translate(error, request) from None

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()


class _Request(httpx.Request):
    """Parses its URL only if someone looks at it: httpx takes long over that."""

    def __init__(self, method: str, url: str, headers: dict[str, str], content: bytes) -> None:
        super().__init__(method, _NO_URL, headers=headers, stream=httpx.ByteStream(content))
        del self.url
        self._written_url = url

    @cached_property
    def url(self) -> httpx.URL:  # type: ignore[override]
        return httpx.URL(self._written_url)


class _Whole(httpx.Response):
    """A reply whose body is at hand, and need not pass through httpx's decoders and chunkers."""

    stream: httpx.ByteStream

    @property
    def content(self) -> bytes:
        return b"".join(self.stream)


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


def _on_the_wire(url: str) -> URL:
    endpoint, mark, query = url.partition("#")[0].partition("?")
    return URL(f"{_checked(endpoint)}{mark}{quote(query, _KEPT_IN_QUERY)}", encoded=True)


@lru_cache(maxsize=64)
def _checked(endpoint: str) -> str:
    return str(httpx.URL(endpoint))


def _basic(user: str, password: str) -> str:
    return f"Basic {b64encode(f'{user}:{password}'.encode()).decode()}"


def _any_given(options: Iterable[object]) -> bool:
    return any(
        not (value is None or value is False or value is httpx.USE_CLIENT_DEFAULT) for value in options
    )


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


def _translate(error: Exception, request: httpx.Request) -> httpx.TransportError:
    kind = next(ours for theirs, ours in _ERRORS if isinstance(error, theirs))
    return kind(describe(error), request=request)
