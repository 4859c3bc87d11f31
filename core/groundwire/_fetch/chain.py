"""Getting a page that the cache lacks: each fetcher in turn, until one has it."""

import asyncio
import math
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import attrs
from propcache.api import cached_property

from groundwire._base.addresses import AddressRules
from groundwire._base.urls import mask_credentials
from groundwire._contracts.fetcher import Fetcher, PageRequest
from groundwire._fetch.cached_page import (
    CachedPage,
    FetchRules,
    Hop,
    conditions,
    seconds_fresh,
    url_to_keep,
    worth_keeping,
)
from groundwire._fetch.follow import Follower
from groundwire._fetch.gate import CallGate, Pause
from groundwire._fetch.lineup import Lineup
from groundwire._fetch.parts import Parts
from groundwire._fetch.quotas import ThreadQuotas
from groundwire._fetch.reply import read
from groundwire._fetch.turns import Claimed, Declined, FetcherTurn, Turns, Withheld
from groundwire._fetch.twins import is_negotiated
from groundwire._net.memory import MemoryQuota, PageQuota
from groundwire._net.target import Target
from groundwire._runtime.cache import Produced, SharedCache
from groundwire._runtime.call import Call
from groundwire._runtime.readers import ReaderChain
from groundwire._runtime.upstream import RateLimiter
from groundwire._settings.schema import Settings
from groundwire._types.documents import Download
from groundwire.errors import (
    DeadlineExceeded,
    FetchError,
    GroundwireError,
    InvalidRequest,
    NeedsBrowser,
    Outage,
    PolicyRefused,
    ProviderError,
    Refused,
    Unreachable,
)

if TYPE_CHECKING:
    from groundwire._net.page_client import PageClient

_ROBOTS_BYTES = 4_000_000


# A page that lacks a part, or stands in for a claiming fetcher's, is poorer, so it is soon asked for again.
_STAND_IN_SECONDS = 300.0


@attrs.define
class _PageJob:
    """One page to get for one call."""

    call: Call
    rules: FetchRules
    target: Target
    """What was asked for, or the claimed URL that it led to."""

    fresh: bool

    stale: CachedPage | None
    """What the cache still holds, if this caller may see it."""

    url: str
    """What was asked for."""

    asked: list[Hop] = attrs.field(factory=list)
    """Where the fetchers have been so far."""

    on_the_way: list[Hop] = attrs.field(factory=list)
    """Those of them without which there is no page."""

    was_refused: bool = False
    """The caller's rules stopped a request."""

    longest_fresh: float = math.inf

    pauses: dict[str, Pause] = attrs.field(factory=dict)

    may_hand_over: bool = False
    """Nobody claims the target, but someone may claim where it leads."""

    led_by: list[Mapping[str, str]] = attrs.field(factory=list)
    """The headers of the redirects to a claimed URL."""

    fragment: str = ""
    """The last that those named."""

    lesser: Produced[CachedPage] | None = None
    """The most that was got of a page that lacks content. It serves if no fetcher does better."""

    @asynccontextmanager
    async def noting(self, gate: CallGate) -> AsyncIterator[None]:
        """Keep what a try leaves for the next fetcher."""
        try:
            yield
        except Claimed:
            self.led_by, self.fragment = gate.redirect_headers, gate.fragment
            raise
        finally:
            self.pauses |= gate.pauses


class FetcherChain:
    """The fetchers, and what they share."""

    def __init__(
        self,
        lineup: Lineup,
        settings: Settings,
        cache: SharedCache,
        limiter: RateLimiter,
        open_client: Callable[[AddressRules, ThreadQuotas], "PageClient"],
        readers: ReaderChain,
    ) -> None:
        self.lineup, self.readers, self.threads = lineup, readers, ThreadQuotas()
        self.addresses = AddressRules.parse(settings.fetch.allow_private)
        self._settings, self._cache, self._limiter = settings, cache, limiter
        self._open_client = open_client
        self._max_bytes = int(settings.fetch.max_mb * 1e6)
        self._memory = MemoryQuota()

    @cached_property
    def _client(self) -> "PageClient":
        return self._open_client(self.addresses, self.threads)

    async def get(
        self, call: Call, rules: FetchRules, target: Target, *, fresh: bool, stale: CachedPage | None
    ) -> Produced[CachedPage]:
        """Return the page from the first fetcher that gets it."""
        job = _PageJob(call, rules, target, fresh, stale, target.url + target.route)
        turns = self._turns(job)
        try:
            while True:
                try:
                    if made := await self._take(await turns.next(), turns, job):
                        return made
                except Claimed as claimed:
                    job.target = claimed.target
                    turns = self._turns(job)
        except (FetchError, Refused, ProviderError, DeadlineExceeded):
            if not (made := job.lesser):
                raise
        ttl = 0 if job.was_refused or call.spending.was_refused else min(made.ttl, _STAND_IN_SECONDS)
        return attrs.evolve(made, ttl=ttl, keep=made.keep if ttl else 0, personal=made.personal or not ttl)

    def _turns(self, job: _PageJob) -> Turns:
        turns = Turns(self.lineup, job.target, self._settings.fetch.retries, job.call.deadline)
        job.may_hand_over = not turns.claimants
        if job.led_by and any(each.name not in self.lineup.fallbacks for each in turns.claimants):
            # The link's cache key does not tell apart the keys with which such a fetcher may see more.
            job.led_by.append({"cache-control": "no-store"})
        return turns

    async def _take(self, turn: FetcherTurn, turns: Turns, job: _PageJob) -> Produced[CachedPage] | None:
        """Return the page, or note why another fetcher is to be asked."""
        try:
            if turn.fetcher.service.third_party and not await self._may_leave(job):
                raise Withheld("is another party's service, so it gets no private URL")
            with self._memory.share(self._max_bytes) as share:
                made = await self._try(turn, job, share, turns.cut_off(turn))
            if not made.value.partial:
                return made
            if not job.lesser or len(made.value.content) > len(job.lesser.value.content):
                job.lesser = made
            if not turns.has_untried:
                return job.lesser
            raise NeedsBrowser("The page lacks content until its JavaScript runs.")
        except Claimed:
            raise
        except GroundwireError as error:
            # Or whoever keeps the error would keep the body, and its decompressor.
            error.__traceback__ = error.__context__ = None
            if turn.claimed and not isinstance(error, Declined | PolicyRefused):
                job.longest_fresh = _STAND_IN_SECONDS
            turns.failed(turn, error, self._cache.clock())
        return None

    async def aclose(self) -> None:
        if "_client" in vars(self):
            await self._client.aclose()

    async def _may_leave(self, job: _PageJob) -> bool:
        target = job.target
        job.asked.append(Hop.to(target, await self._client.check_by_name(target)))
        return not any(hop.is_private or job.rules.addresses.lists(hop.host, hop.port) for hop in job.asked)

    async def _try(
        self, turn: FetcherTurn, job: _PageJob, share: PageQuota, cut_off: float | None
    ) -> Produced[CachedPage]:
        upstream, claimed = turn.fetcher, turn.claimed
        call, name, fetcher = job.call, upstream.name, upstream.service
        time = asyncio.get_running_loop().time
        # A claimed page may be made of several replies, so that one 304 says nothing of it.
        stale = job.stale if job.stale and job.stale.fetcher == name and not claimed else None
        deadline = cut_off or call.deadline
        # To decline costs nothing, so a free claimant is charged only as it makes requests.
        counted = not claimed or fetcher.third_party or bool(upstream.price(fetcher.usd_per_call))
        robots = partial(self._check_robots, call)
        new_gate = partial(CallGate, call, self._client, share, self._settings.fetch, self._limiter)
        gate = new_gate(stale, robots, prepaid=counted or bool(job.led_by), has_parts=not claimed)
        # Where a service got the page, the operator may want the site never asked from here.
        for_parts = None if fetcher.third_party else partial(new_gate, None, robots, prepaid=0)
        parts = Parts({}, for_parts, call.deadline)
        gate.earlier_pauses = job.pauses if turn.tries == 1 else {}  # A further try has waited already.
        gate.is_claimed = self.lineup.claiming if job.may_hand_over and not fetcher.third_party else None
        gate.redirect_headers, gate.fragment = [*job.led_by], job.fragment
        if fetcher.third_party or claimed:
            await robots(job.target)
            await upstream.breaker.refresh()
        await upstream.wait_for_turn(fetcher.rate_per_second, 1, deadline)
        async with upstream.attempt(call, fetcher.usd_per_call, counted=counted) as charge, job.noting(gate):
            request = PageRequest(
                url=job.target.url + job.target.route,
                gate=gate,
                seconds=deadline - time(),
                max_bytes=self._max_bytes,
                fresh=job.fresh,
                as_html=job.target.as_html,
            )
            try:
                download = await (_in_time(name, fetcher, request) if cut_off else fetcher.fetch(request))
            except Unreachable:
                charge.correct(0.0 if fetcher.third_party else None)  # Services bill only for a reply.
                raise
            finally:
                job.asked += gate.hops
                job.on_the_way += () if claimed else gate.hops
                job.was_refused |= gate.was_refused
            if download is None:
                raise Declined("declined the page")
            turn.headers = download.headers
            charge.correct(download.usd)
            if download.size > share.limit:
                raise share.too_large()
            if stale and download.status == 304 and stale.is_from(download.url):
                entry = attrs.evolve(stale, retrieved_at=call.now())
            else:
                final = await self._arrival(download, job)
                reading = partial(
                    read, readers=self.readers, threads=self.threads, deadline=call.deadline, parts=parts
                )
                follower = Follower(
                    gate if gate.hops and not fetcher.third_party else None, reading, deadline, job.url
                )
                known = len(gate.hops)
                try:
                    download, document, body = await follower.open(attrs.evolve(download, url=final.url))
                finally:
                    job.on_the_way += () if claimed else gate.hops[known:]
                    for each in filter(None, (gate, parts.gate)):
                        job.asked += each.hops
                        job.was_refused |= each.was_refused
                    turn.headers = follower.headers
                final = final if download.url == final.url else await self._arrival(download, job)
                kept_url = url_to_keep(final.url + final.route, job.url)
                entry = CachedPage.of(document, kept_url, name, call.now(), body)
                entry = attrs.evolve(entry, has_html=True) if is_negotiated(download) else entry
        headers = entry.headers | dict(download.headers)
        if parts.got:  # A 304 would say nothing of them.
            headers = {name: headers[name] for name in headers.keys() - {"etag", "last-modified"}}
            if not all(parts.got.values()):
                job.longest_fresh = _STAND_IN_SECONDS
        entry = attrs.evolve(
            entry,
            usd=charge.usd,
            fragment=mask_credentials(f"#{gate.fragment}")[1:],
            hops=tuple(dict.fromkeys((*entry.hops, *job.on_the_way))),
            parts=tuple(gate.parts.union(entry.parts, job.asked).difference(job.on_the_way)),
            only_for=job.rules.fingerprint if job.was_refused else entry.only_for,
            headers=worth_keeping(headers),
        )
        if call.spending.was_refused:  # The fetcher made do with less than another caller would get.
            return Produced(entry, 0, personal=True)
        return self._with_lifetime(
            entry, [*gate.redirect_headers, headers, *parts.headers], job.longest_fresh
        )

    async def _arrival(self, download: Download, job: _PageJob) -> Target:
        """Judge where a fetcher says that it ended up, unless it got there through the gate."""
        try:
            final = Target.parse(download.url)
        except InvalidRequest:
            raise Outage("gave a page without a valid URL") from None
        if not any(hop.origin == final.origin for hop in job.asked):
            job.rules.domains.check(final.url)
            job.asked.append(Hop.to(final, await self._client.check_by_name(final)))
            job.on_the_way.append(job.asked[-1])
        return attrs.evolve(final, route=final.route or job.target.route)

    async def _check_robots(self, call: Call, target: Target) -> None:
        if self._settings.fetch.obey_robots:
            from groundwire._fetch.robots import check_robots

            # MemoryQuota of its own, so that it never waits for the page that is waiting for it.
            with MemoryQuota().share(_ROBOTS_BYTES) as share:
                gate = CallGate(call, self._client, share, self._settings.fetch, self._limiter)
                await check_robots(target, gate, self._cache, self.threads, call.deadline)

    def _with_lifetime(
        self, entry: CachedPage, replies: list[Mapping[str, str]], ttl: float
    ) -> Produced[CachedPage]:
        longest = self._settings.cache.page_ttl
        for headers in replies:
            if (seconds := seconds_fresh(headers, self._cache.clock())) is None:
                return Produced(attrs.evolve(entry, storable=False), 0)
            ttl = min(ttl, seconds, longest)
        return Produced(entry, ttl, keep=longest + ttl if conditions(entry.headers) else longest)


async def _in_time(name: str, fetcher: Fetcher[Any], request: PageRequest) -> Download | None:
    try:
        async with asyncio.timeout(request.seconds):
            return await fetcher.fetch(request)
    except DeadlineExceeded:
        raise
    except TimeoutError:
        raise DeadlineExceeded(f"{name} did not answer in {request.seconds:.1f} s (fetch.timeout).") from None
