"""The client for pages, whose addresses a model chose."""

import asyncio
import io
import socket
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from aiohttp.connector import Connection
from propcache.api import cached_property
from yarl import URL

from groundwire._base.addresses import AddressRules, parse_address
from groundwire._net.heads import MAX_HEADERS, TolerantConnector
from groundwire._net.inflation import BodyTooLarge
from groundwire._net.memory import PageQuota
from groundwire._net.target import Target
from groundwire._net.tls import tls_context
from groundwire._net.wire import Proxies, describe, may_pass, open_session, read_body
from groundwire._types.documents import Download
from groundwire.errors import Unreachable

Resolver = Callable[[str], Awaitable[list[str]]]
"""Gives a name's addresses, or raises `OSError`."""

Admit = Callable[[tuple[str, ...]], None]
"""Is told where a request is about to go, and may raise to stop it."""

_POOL: dict[str, Any] = {"limit": 512, "keepalive_timeout": 5}
_DNS_PATIENCE_BEHIND_PROXY = 2.0

_check_peer: ContextVar[Callable[[str, bool], None]] = ContextVar("check_peer")
"""Is given a connection's address, and whether it has served a request before."""


def look_up(name: str) -> list[str]:
    """Ask the system's resolver. It blocks."""
    return [str(found[4][0]) for found in socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)]


class PageClient:
    """Makes single requests, only to addresses that the rules permit."""

    def __init__(self, rules: AddressRules, resolve: Resolver) -> None:
        self._rules = rules
        self._resolve = resolve
        self._proxies = Proxies()

    async def check_by_name(self, target: Target, patience: float | None = None) -> tuple[str, ...]:
        """Judge a target to which someone else will connect, and return its addresses.

        A name that does not resolve here passes unless it looks local: where a proxy is the only way out,
        it is often the only one with DNS.
        """
        addresses: tuple[str, ...] = ()
        if parse_address(target.host):
            addresses = (target.host,)
        else:
            with suppress(OSError):
                addresses = tuple(await asyncio.wait_for(self._resolve(target.host), patience))
        self._rules.check(target.host, target.port, addresses)
        return addresses

    async def send(
        self,
        target: Target,
        method: str,
        headers: Mapping[str, str],
        body: bytes,
        admit: Admit,
        quota: PageQuota,
        may_resend: bool = True,
    ) -> Download:
        """Return the whole reply, whatever its status."""
        is_reused = False

        def check_peer(address: str, was_used: bool) -> None:
            nonlocal is_reused
            self._rules.check(target.host, target.port, (address,))
            admit((address,))
            is_reused = was_used

        url = URL(target.url, encoded=True)
        if proxy := self._proxies.for_url(url):
            admit(await self.check_by_name(target, _DNS_PATIENCE_BEHIND_PROXY))
        elif parse_address(target.host):
            self._rules.check(target.host, target.port)  # aiohttp asks no resolver about an address.
        token = _check_peer.set(check_peer)
        try:
            async with (self._proxied if proxy else self._direct).request(
                method,
                url,
                # Some servers and firewalls know a header only as browsers spell it.
                headers={name.title(): value for name, value in headers.items()},
                data=body or None,
                allow_redirects=False,
                max_headers=MAX_HEADERS,
                proxy=proxy,
                ssl=tls_context() if url.scheme == "https" else True,
            ) as reply:
                is_reused = False
                return await _download(target, reply, quota)
        except BodyTooLarge:
            raise quota.too_large() from None
        except (aiohttp.ClientError, ValueError) as error:
            if may_resend and is_reused and method in ("GET", "HEAD") and may_pass(error):
                # The server closed it just as it was taken from the pool. Like a browser, send once more.
                return await self.send(target, method, headers, body, admit, quota, may_resend=False)
            advice = "" if isinstance(error, aiohttp.ClientSSLError) else " Check the URL and the network."
            failure = Unreachable(f"{target.host} could not be read: {describe(error)}.{advice}")
            failure.retryable = may_pass(error)
            raise failure from None
        finally:
            _check_peer.reset(token)

    async def aclose(self) -> None:
        for name in ("_direct", "_proxied"):
            if session := vars(self).get(name):
                await session.close()

    @cached_property
    def _direct(self) -> aiohttp.ClientSession:
        return open_session(_GuardedConnector(resolver=_GuardedResolver(self._rules, self._resolve), **_POOL))

    @cached_property
    def _proxied(self) -> aiohttp.ClientSession:
        # A pool of its own, since the proxy's address is the operator's choice and no page may share it.
        return open_session(TolerantConnector(**_POOL))


async def _download(target: Target, reply: aiohttp.ClientResponse, quota: PageQuota) -> Download:
    headers: dict[str, str] = {}
    for written, value in reply.headers.items():
        name = written.lower()
        if name not in headers:
            headers[name] = value
        elif value != headers[name] and name not in ("location", "content-type", "etag", "last-modified"):
            headers[name] += ("\n" if name == "set-cookie" else ", ") + value
    head = Download(url=target.url, status=reply.status, headers=headers)
    if head.redirect or reply.status == 304 or reply.method == "HEAD":
        return head
    with io.BytesIO() as body:
        async for piece in read_body(reply, quota.limit, quota):
            await quota.take(body.write(piece))
        return Download(url=target.url, status=reply.status, headers=headers, body=body.getvalue())


class _GuardedResolver(AbstractResolver):
    """Gives the pool only permitted addresses, so that no other is even connected to."""

    def __init__(self, rules: AddressRules, resolve: Resolver) -> None:
        self._rules = rules
        self._resolve = resolve

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        found = await self._resolve(host)
        permitted = [address for address in found if self._rules.permits(host, port, address)]
        if not permitted:
            self._rules.check(host, port, found)
            raise OSError("the name has no address")
        return [
            ResolveResult(hostname=host, host=address, port=port, family=socket.AF_UNSPEC, proto=0, flags=0)
            for address in permitted
        ]

    async def close(self) -> None:
        """It holds nothing."""


class _GuardedConnector(TolerantConnector):
    """Shows each request the peer of its connection, new or reused, before a byte of it is written."""

    async def connect(self, *arguments: Any, **options: Any) -> Connection:
        connection = await super().connect(*arguments, **options)
        try:
            peer = connection.transport and connection.transport.get_extra_info("peername")
            if not peer:
                raise aiohttp.ServerDisconnectedError
            _check_peer.get()(peer[0], getattr(connection.protocol, "was_used", False))
        except BaseException:
            connection.close()
            raise
        return connection
