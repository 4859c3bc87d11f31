"""Getting a page that the cache lacks: each fetcher in turn, until one has it."""

import asyncio
import math
from collections.abc import Callable, Mapping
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
from groundwire._fetch.gate import CallGate
from groundwire._fetch.quotas import ThreadQuotas
from groundwire._fetch.reply import read
from groundwire._net.memory import MemoryQuota, PageQuota
from groundwire._net.target import Target
from groundwire._runtime.cache import Produced, SharedCache
from groundwire._runtime.call import Call
from groundwire._runtime.upstream import RateLimiter, Upstream
from groundwire._settings.schema import Settings
from groundwire._types.results import Download
from groundwire.errors import (
    GroundwireError,
    InvalidRequest,
    NeedsBrowser,
    Outage,
    PolicyRefused,
    ProviderError,
)

if TYPE_CHECKING:
    from groundwire._net.page_client import PageClient

_ROBOTS_BYTES = 4_000_000


@attrs.frozen
class _PageJob:
    """One page to get for one call."""

    call: Call
    rules: FetchRules
    target: Target
    fresh: bool

    stale: CachedPage | None
    """What the cache still holds, if this caller may see it."""

    asked: list[Hop] = attrs.field(factory=list)
    """Where the fetchers have been so far."""


class FetcherChain:
    """The fetchers that the settings name, and what they share. `spare` names those that could be added."""

    def __init__(
        self,
        fetchers: list[Upstream[Fetcher[Any]]],
        spare: list[str],
        settings: Settings,
        cache: SharedCache,
        limiter: RateLimiter,
        open_client: Callable[[AddressRules, ThreadQuotas], "PageClient"],
    ) -> None:
        self.fetchers, self.threads = fetchers, ThreadQuotas()
        self.addresses = AddressRules.parse(settings.fetch.allow_private)
        self._spare, self._settings, self._cache, self._limiter = spare, settings, cache, limiter
        self._open_client = open_client
        self._max_bytes = int(settings.fetch.max_mb * 1e6)
        self._memory = MemoryQuota()

    @cached_property
    def _client(self) -> "PageClient":
        return self._open_client(self.addresses, self.threads)

    async def get(
        self, call: Call, rules: FetchRules, target: Target, *, fresh: bool, stale: CachedPage | None
    ) -> Produced[CachedPage]:
        """Go on to the next fetcher only after a shell, a challenge or a service's failure."""
        job = _PageJob(call, rules, target, fresh, stale)
        failures: list[tuple[str, GroundwireError]] = []
        for fetcher in self.fetchers:
            name = fetcher.name
            if fetcher.service.third_party and not await self._may_leave(job):
                failures.append(
                    (name, PolicyRefused("is another party's service, so it gets no private URL"))
                )
                continue
            try:
                with self._memory.share(self._max_bytes) as share:
                    return await self._try(fetcher, job, share)
            except GroundwireError as error:
                error.__traceback__ = None  # Or whoever keeps the error would keep the body.
                if not isinstance(error, NeedsBrowser | ProviderError):
                    raise
                failures.append((name, error))
        raise _summary(failures, self._spare)

    async def aclose(self) -> None:
        if "_client" in vars(self):
            await self._client.aclose()

    async def _may_leave(self, job: _PageJob) -> bool:
        target = job.target
        job.asked.append(Hop.to(target, await self._client.check_by_name(target)))
        return not any(hop.is_private or job.rules.addresses.lists(hop.host, hop.port) for hop in job.asked)

    async def _try(
        self, upstream: Upstream[Fetcher[Any]], job: _PageJob, share: PageQuota
    ) -> Produced[CachedPage]:
        call, name, fetcher = job.call, upstream.name, upstream.service
        stale = job.stale if job.stale and job.stale.fetcher == name else None
        robots = partial(self._check_robots, call)
        gate = CallGate(call, self._client, share, self._settings.fetch, self._limiter, stale, robots)
        if fetcher.third_party:
            await robots(job.target)
            await upstream.breaker.refresh()
        await upstream.wait_for_turn(fetcher.rate_per_second, 1, call.deadline)
        async with upstream.attempt(call, fetcher.usd_per_call) as charge:
            url, seconds = (
                job.target.url + job.target.route,
                call.deadline - asyncio.get_running_loop().time(),
            )
            request = PageRequest(
                url=url, gate=gate, seconds=seconds, max_bytes=self._max_bytes, fresh=job.fresh
            )
            try:
                download = await fetcher.fetch(request)
            finally:
                job.asked.extend(gate.hops)
            charge.correct(download.usd)
            if download.size > share.limit:
                raise share.too_large()
            if stale and download.status == 304 and stale.is_from(download.url):
                entry = attrs.evolve(stale, retrieved_at=call.now())
            else:
                final = await self._arrival(download, job)
                document, body = await read(
                    attrs.evolve(download, url=final.url), self.threads, call.deadline
                )
                kept_url = url_to_keep(final.url + final.route, url)
                entry = CachedPage.of(document, kept_url, name, call.now(), body)
        headers = entry.headers | dict(download.headers)
        entry = attrs.evolve(
            entry,
            usd=charge.usd,
            fragment=mask_credentials(f"#{gate.fragment}")[1:],
            hops=tuple(dict.fromkeys((*entry.hops, *job.asked))),
            parts=tuple(gate.parts),
            only_for=job.rules.fingerprint if gate.refused_a_part else None,
            headers=worth_keeping(headers),
        )
        return self._with_lifetime(entry, [*gate.redirect_headers, headers])

    async def _arrival(self, download: Download, job: _PageJob) -> Target:
        """Judge where a fetcher says that it ended up, unless it got there through the gate."""
        try:
            final = Target.parse(download.url)
        except InvalidRequest:
            raise Outage("gave a page without a valid URL") from None
        if not any(hop.origin == final.origin for hop in job.asked):
            job.rules.domains.check(final.url)
            job.asked.append(Hop.to(final, await self._client.check_by_name(final)))
        return attrs.evolve(final, route=final.route or job.target.route)

    async def _check_robots(self, call: Call, target: Target) -> None:
        if self._settings.fetch.obey_robots:
            from groundwire._fetch.robots import check_robots

            # MemoryQuota of its own, so that it never waits for the page that is waiting for it.
            with MemoryQuota().share(_ROBOTS_BYTES) as share:
                gate = CallGate(call, self._client, share, self._settings.fetch, self._limiter)
                await check_robots(target, gate, self._cache, self.threads, call.deadline)

    def _with_lifetime(self, entry: CachedPage, replies: list[Mapping[str, str]]) -> Produced[CachedPage]:
        longest, ttl = self._settings.cache.page_ttl, math.inf
        for headers in replies:
            if (seconds := seconds_fresh(headers, self._cache.clock())) is None:
                return Produced(attrs.evolve(entry, storable=False), 0)
            ttl = min(ttl, seconds, longest)
        return Produced(entry, ttl, keep=longest + ttl if conditions(entry.headers) else longest)


def _summary(failures: list[tuple[str, GroundwireError]], spare: list[str]) -> GroundwireError:
    """Return the failure that says most about the page, with what became of the other fetchers."""
    failures.sort(
        key=lambda each: (not isinstance(each[1], NeedsBrowser), isinstance(each[1], PolicyRefused))
    )
    name, first = failures[0]
    said = [str(first) if isinstance(first, NeedsBrowser) else f"{name} {first}."]
    said += (
        f"{name} did no better." if isinstance(error, NeedsBrowser) else f"{name} {error}."
        for name, error in failures[1:]
    )
    if isinstance(first, NeedsBrowser) and len(failures) == 1 and spare:
        said.append(f"The operator can add {' or '.join(map(repr, spare))} to fetch.fetchers.")
    first.args = (" ".join(said),)
    return first
