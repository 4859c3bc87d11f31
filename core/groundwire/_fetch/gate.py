"""The way from a fetcher to the web. Every request passes the caller's rules, and leaves a trace."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple

import attrs

from groundwire._base.dates import seconds_to_wait
from groundwire._base.retries import PASSING_STATUSES
from groundwire._fetch.cached_page import CachedPage, Hop, conditions
from groundwire._fetch.turns import Claimed
from groundwire._net.memory import PageQuota
from groundwire._net.target import USER_AGENT, Target
from groundwire._runtime.call import Call
from groundwire._runtime.upstream import RateLimiter
from groundwire._settings.schema import FetchSettings
from groundwire._types.documents import Download
from groundwire.errors import (
    AddressRefused,
    DeadlineExceeded,
    InvalidRequest,
    PolicyRefused,
    Throttled,
    TooLarge,
    Unreachable,
)

if TYPE_CHECKING:
    from groundwire._net.page_client import PageClient

MAX_REQUESTS = 300

_CREDENTIALS = ("authorization", "cookie")


class Pause(NamedTuple):
    """A reply that asked for one, and its end in the loop's time."""

    reply: Download
    until: float


@attrs.define
class _Trail:
    """What is carried from one request for a page to the next."""

    origin: str = ""
    headers: dict[str, str] = attrs.field(factory=dict)
    redirects: int = 0

    jars: dict[str, dict[str, str]] = attrs.field(factory=dict)
    """Some sites redirect until their cookie comes back. It goes nowhere else and ends with this call."""


class CallGate:
    """The gate of one fetcher's try at one page. `prepaid` requests are in the budget already."""

    def __init__(
        self,
        call: Call,
        client: "PageClient",
        share: PageQuota,
        settings: FetchSettings,
        limiter: RateLimiter,
        stale: CachedPage | None = None,
        check_robots: Callable[[Target], Awaitable[None]] | None = None,
        *,
        prepaid: float = math.inf,
        has_parts: bool = True,
    ) -> None:
        self._call, self._client, self._share = call, client, share
        self._stale, self._check_robots = stale, check_robots
        self._settings, self._limiter = settings, limiter
        self.user_agent = settings.user_agent or USER_AGENT
        self._prepaid, self._has_parts = prepaid, has_parts
        self._asked = self._redirects_sent = 0
        self._trail, self._is_inner = _Trail(), False

        self.hops: list[Hop] = []
        self.parts: set[Hop] = set()

        self.was_refused = False
        """The caller's rules stopped a request, so another caller might get more."""

        self.pauses: dict[str, Pause] = {}
        """By URL, those that this fetcher was asked for."""

        self.earlier_pauses: Mapping[str, Pause] = {}
        """Those that other fetchers were asked for, which bind this one too."""

        self.is_claimed: Callable[[Target], object] | None = None
        """Says of a place that the page leads to whether its own fetcher is to take over."""

        self.fragment = ""
        """The last that a redirect named."""

        self.redirect_headers: list[Mapping[str, str]] = []
        """A page is no fresher than the redirects that lead to it."""

    async def get(self, url: str, headers: Mapping[str, str] | None = None) -> Download:
        target = Target.parse(url)
        self._trail = _Trail(target.origin, {name.lower(): value for name, value in (headers or {}).items()})
        return await self._walk(target, self._trail)

    async def follow(self, page: Download, url: str, *, inner: bool, anew: bool = False) -> Download:
        """Go on from a page, as from a redirect or, `anew`, to something `inner` that it needs."""
        self._stale, self._is_inner = None, inner
        trail = self._trail
        if anew:
            trail.redirects = 0
        else:
            self.redirect_headers.append(page.headers)
        return await self._walk(self._leave(page, url, trail, is_redirect=not anew), trail)

    async def _walk(self, target: Target, trail: "_Trail") -> Download:
        while True:
            is_led_on = 0 < trail.redirects <= self._settings.max_redirects and not self._is_inner
            if is_led_on and self.is_claimed and self.is_claimed(target):
                self._call.domains.check(target.url)
                await self._client.check_by_name(target)
                raise Claimed(target)
            is_home = target.origin == trail.origin
            sent = {
                name: value for name, value in trail.headers.items() if is_home or name not in _CREDENTIALS
            }
            if jar := trail.jars.get(target.origin):
                sent.setdefault("cookie", "; ".join(jar.values()))
            if self._stale and self._stale.is_from(target.url):
                sent |= conditions(self._stale.headers)
            download = await self._send(target, sent, "GET", b"", trail.redirects, part=False)
            if (location := download.redirect) is None:
                return download
            target = self._leave(download, location, trail)

    def _leave(self, reply: Download, location: str, trail: "_Trail", *, is_redirect: bool = True) -> Target:
        try:
            following = Target.parse(location, reply.url)
        except InvalidRequest:
            raise Unreachable("The page redirects to something that is not a valid URL.") from None
        for line in reply.headers.get("set-cookie", "").splitlines():
            if (pair := line.partition(";")[0]).isascii() and pair.isprintable():
                trail.jars.setdefault(Target.parse(reply.url).origin, {})[pair.partition("=")[0]] = pair
        trail.redirects += is_redirect
        if not self._is_inner:
            self.fragment = following.fragment or self.fragment
        return following

    async def send(
        self,
        url: str,
        headers: Mapping[str, str] | None = None,
        *,
        method: str = "GET",
        body: bytes = b"",
        part: bool = False,
    ) -> Download:
        sent = {name.lower(): value for name, value in (headers or {}).items()}
        part = part and self._has_parts
        # A browser goes from page to page by itself, in ways that cannot be told apart here.
        redirects = self._redirects_sent
        self._redirects_sent += self._has_parts and not part
        return await self._send(Target.parse(url), sent, method, body, redirects, part=part)

    async def _send(
        self, target: Target, headers: dict[str, str], method: str, body: bytes, redirects: int, *, part: bool
    ) -> Download:
        def admit(addresses: tuple[str, ...]) -> None:
            hop = Hop.to(target, addresses)
            is_part = part or self._is_inner
            from_public_page = (is_part or method != "GET") and self.hops and not self.hops[-1].is_private
            if from_public_page and hop.is_private:
                raise AddressRefused("A public page may not make requests to a private address.")
            if is_part:
                self.parts.add(hop)
            else:
                self.hops.append(hop)

        time = asyncio.get_running_loop().time
        if pause := self.earlier_pauses.get(target.url):
            if pause.until > (time() + self._call.deadline) / 2:
                return pause.reply
            await asyncio.sleep(pause.until - time())
        headers["user-agent"] = f"{headers.get('user-agent', '')} {self.user_agent}".lstrip()
        for name in ("host", "accept-encoding", "content-length"):
            headers.pop(name, None)
        try:
            self._call.domains.check(target.url)
            self._asked += 1
            if self._asked > MAX_REQUESTS:
                raise TooLarge(f"The page makes more than {MAX_REQUESTS} requests.")
            if not part:
                await self._take_turn(target, redirects)
            download = await self._client.send(target, method, headers, body, admit, self._share)
        except PolicyRefused:
            self.was_refused = True
            raise
        if download.redirect and not part:
            self.redirect_headers.append(download.headers)
        is_busy = download.status in PASSING_STATUSES and method == "GET"
        if is_busy and (wait := seconds_to_wait(download.headers, self._call.now().timestamp())):
            reply = Download(url=target.url, status=download.status, headers=download.headers)
            self.pauses[target.url] = Pause(reply, time() + wait)
        return download

    async def _take_turn(self, target: Target, redirects: int) -> None:
        if redirects > (most := self._settings.max_redirects):
            raise Unreachable(
                f"The page redirects in a loop, or more than {most} times (fetch.max_redirects)."
            )
        if self._check_robots:
            await self._check_robots(target)
        rate = self._settings.rate_per_host
        try:
            await self._limiter.wait(
                f"pace:host:{target.host}", rate, deadline=self._call.deadline, burst=math.ceil(rate)
            )
        except Throttled as error:
            message = f"No turn at {target.host}: {error} (fetch.rate_per_host). Try again later."
            raise DeadlineExceeded(message) from None
        if not redirects:
            self._prepaid -= 1
            if self._prepaid < 0:
                await self._call.spending.reserve(0.0)
