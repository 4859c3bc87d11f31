"""What both clients share: proxies, a session without state, and capped bodies."""

import asyncio
import ipaddress
import socket
import urllib.request
from collections.abc import AsyncIterator
from contextlib import suppress

import aiohttp
from yarl import URL

from groundwire._base.retries import PASSING_STATUSES
from groundwire._net.inflation import BodyTooLarge, inflater_for
from groundwire._net.memory import PageQuota
from groundwire._net.target import USER_AGENT
from groundwire._net.tls import remedy
from groundwire.errors import ConfigError


class Proxies:
    """The proxy variables, as they were when this was made."""

    def __init__(self) -> None:
        self._variables = urllib.request.getproxies_environment()

    def for_url(self, url: URL) -> URL | None:
        """Return the proxy that a request must go through, if any."""
        proxy = self._variables.get(url.scheme) or self._variables.get("all")
        if not proxy or self._exempt(url):
            return None
        with suppress(ValueError):
            parsed = URL(proxy if "://" in proxy else f"http://{proxy}")
            if parsed.scheme in ("http", "https") and parsed.host:
                return parsed
        # Going direct instead would defeat a proxy that is there for privacy.
        raise ConfigError(
            f"The proxy for {url.scheme} URLs must be an http:// or https:// URL; SOCKS is not supported. "
            f"Set {url.scheme.upper()}_PROXY to one, or add {url.host} to NO_PROXY."
        )

    def _exempt(self, url: URL) -> bool:
        host = (url.raw_host or "").rstrip(".")
        for entry in self._variables.get("no", "").lower().replace(",", " ").split():
            name = entry.removesuffix(f":{url.port}").lstrip("*.").strip("[]")
            if entry == "*" or f".{host}".endswith(f".{name}"):
                return True
            with suppress(ValueError):
                if ipaddress.ip_address(host) in ipaddress.ip_network(name, strict=False):
                    return True
        return False


DEFAULT_HEADERS = {"User-Agent": USER_AGENT, "Accept-Encoding": "gzip"}

_SMALL = 200_000
"""A body of this size leaves a decompressor's window all but untouched."""


def open_session(connector: aiohttp.BaseConnector) -> aiohttp.ClientSession:
    """Return a session without cookies, timeouts, retries, `.netrc` or inflation of its own."""
    session = aiohttp.ClientSession(
        connector=connector,
        headers=DEFAULT_HEADERS,
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(),
        auto_decompress=False,
        # Content-Security-Policy and Link headers pass aiohttp's 8 KB on real sites.
        max_line_size=1 << 18,
        max_field_size=1 << 18,
    )
    # aiohttp would send a GET again after a dropped connection, past the budget and the pacing.
    session._retry_connection = False
    return session


async def read_body(
    reply: aiohttp.ClientResponse, limit: int, quota: PageQuota | None = None
) -> AsyncIterator[bytes]:
    """Yield the inflated body. Raise a `ClientError` if it is cut or passes `limit` bytes."""
    if (reply.content_length or 0) > limit:
        raise BodyTooLarge(limit)
    codings = reply.headers.getall("Content-Encoding", ())
    inflater = inflater_for(",".join(codings).lower(), limit) if codings else None
    received, produced, window = 0, 0, inflater.window if inflater else 0
    while data := await reply.content.readany():
        received += len(data)
        if received > limit:
            raise BodyTooLarge(limit)
        if quota and window:  # One step of Brotli can fill 16 MB.
            await quota.wait_for_room()
        for step, piece in enumerate(inflater.feed(data) if inflater else [data]):
            if quota and window and (step or produced + len(piece) > _SMALL):
                quota.hold_window(window)
            produced += len(piece)
            if produced > limit:
                raise BodyTooLarge(limit)
            yield piece
            if step:
                await asyncio.sleep(0)
    if inflater and inflater.is_midway:
        raise aiohttp.ClientPayloadError("the compressed reply was cut short")


def may_pass(error: Exception) -> bool:
    """Say whether the connection broke or timed out, rather than being refused or answered wrongly."""
    match error:
        case aiohttp.ClientHttpProxyError():
            return error.status in PASSING_STATUSES
        case aiohttp.ClientConnectorDNSError():
            return error.os_error.errno == socket.EAI_AGAIN
        case aiohttp.ClientSSLError():
            return False
        case aiohttp.ClientConnectorError():
            return isinstance(error.os_error, ConnectionResetError | ConnectionAbortedError | TimeoutError)
        case aiohttp.ClientPayloadError():
            return error.__cause__ is not None  # The others are ours, about a body that came whole.
    return isinstance(error, aiohttp.ClientConnectionError)


def describe(error: Exception) -> str:
    """Say what failed, without aiohttp's habit of quoting URLs, which can hold keys and proxy passwords."""
    match error:
        case aiohttp.ClientHttpProxyError():
            return f"the proxy answered HTTP {error.status}"
        case aiohttp.ClientResponseError():
            return "the reply is not valid HTTP"
        case aiohttp.ClientConnectorCertificateError():
            reason = getattr(error.certificate_error, "verify_message", "") or "it could not be verified"
            advice = remedy(error.certificate_error)
            return f"the certificate of {error.host} is not trusted: {reason.rstrip('.')} ({advice})"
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
