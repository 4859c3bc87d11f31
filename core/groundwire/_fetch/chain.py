"""Getting a page that the cache lacks: each fetcher in turn, until one has it."""

import asyncio
import math
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import attrs

from groundwire._contracts.fetcher import Download, Fetcher, PageRequest
from groundwire._fetch.cached_page import (
    CachedPage,
    FetchRules,
    Hop,
    conditions,
    seconds_fresh,
    worth_keeping,
)
from groundwire._fetch.gate import CallGate
from groundwire._fetch.quotas import MemoryQuota, PageQuota, ThreadQuotas
from groundwire._fetch.reply import read
from groundwire._net.page_client import PageClient
from groundwire._net.target import Target
from groundwire._runtime.cache import Produced, cache_key
from groundwire._runtime.call import Call
from groundwire.errors import (
    GroundwireError,
    InvalidRequest,
    NeedsBrowser,
    Outage,
    PolicyRefused,
    ProviderError,
)

if TYPE_CHECKING:
    from groundwire._web.engine import Engine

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


class Chain:
    """The fetchers of one engine, and what they share."""

    def __init__(
        self, engine: "Engine", fetchers: list[Fetcher[Any]], client: PageClient, lanes: ThreadQuotas
    ) -> None:
        self._engine, self._fetchers, self._client, self._lanes = engine, fetchers, client, lanes
        self._max_bytes = int(engine.settings.fetch.max_mb * 1e6)
        self._memory = MemoryQuota()

    async def get(
        self, call: Call, rules: FetchRules, target: Target, *, fresh: bool, stale: CachedPage | None
    ) -> Produced[CachedPage]:
        """Go on to the next fetcher only after a shell, a challenge or a service's failure."""
        job = _PageJob(call, rules, target, fresh, stale)
        failures: list[tuple[str, GroundwireError]] = []
        for fetcher in self._fetchers:
            name = fetcher.context.name
            if fetcher.third_party and not await self._may_leave(job):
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
        raise _summary(failures)

    async def aclose(self) -> None:
        await self._client.aclose()

    async def _may_leave(self, job: _PageJob) -> bool:
        target = job.target
        job.asked.append(Hop.to(target, await self._client.check_by_name(target)))
        return not any(hop.is_private or job.rules.addresses.lists(hop.host, hop.port) for hop in job.asked)

    async def _try(self, fetcher: Fetcher[Any], job: _PageJob, share: PageQuota) -> Produced[CachedPage]:
        call, name, settings = job.call, fetcher.context.name, fetcher.settings
        stale = job.stale if job.stale and job.stale.fetcher == name else None
        robots = partial(self._check_robots, call)
        gate = CallGate(call, self._client, share, stale=stale, check_robots=robots)
        if fetcher.third_party:
            await robots(job.target)
        await self._take_turn(fetcher, call)
        price = fetcher.usd_per_call if settings.usd_per_call is None else settings.usd_per_call
        async with call.attempt(name, price) as charge:
            try:
                download = await self._download(fetcher, job, gate)
            finally:
                job.asked.extend(gate.hops)
            if download.usd is not None and settings.usd_per_call is None:
                charge.usd = download.usd
            if download.size > share.limit:
                raise share.too_large()
            if stale and download.status == 304 and stale.is_from(download.url):
                entry = attrs.evolve(stale, retrieved_at=call.now())
            else:
                final = await self._arrival(download, job)
                document = await read(attrs.evolve(download, url=final.url), self._lanes, call.deadline)
                entry = CachedPage.of(document, final.url + final.route, name, call.now())
        headers = entry.headers | dict(download.headers)
        entry = attrs.evolve(
            entry,
            usd=charge.usd,
            hops=tuple(dict.fromkeys((*entry.hops, *job.asked))),
            parts=tuple(gate.parts),
            only_for=job.rules.fingerprint if gate.refused_a_part else None,
            headers=worth_keeping(headers),
        )
        return self._with_lifetime(entry, [*gate.redirect_headers, headers])

    async def _download(self, fetcher: Fetcher[Any], job: _PageJob, gate: CallGate) -> Download:
        url = job.target.url + job.target.route
        seconds = job.call.deadline - asyncio.get_running_loop().time()
        request = PageRequest(url=url, gate=gate, seconds=seconds, max_bytes=self._max_bytes, fresh=job.fresh)
        try:
            return await fetcher.fetch(request)
        except GroundwireError:
            raise
        except Exception as error:
            raise job.call.outage_from(error) from None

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

    async def _take_turn(self, fetcher: Fetcher[Any], call: Call) -> None:
        settings = fetcher.settings
        rate = fetcher.rate_per_second if settings.rate_per_second is None else settings.rate_per_second
        if rate:
            key = cache_key("pace", fetcher.context.name, settings.base_url, settings.api_key)
            await self._engine.pacer.wait(key, rate, deadline=call.deadline)

    async def _check_robots(self, call: Call, target: Target) -> None:
        if self._engine.settings.fetch.obey_robots:
            from groundwire._fetch.robots import check_robots

            # MemoryQuota of its own, so that it never waits for the page that is waiting for it.
            with MemoryQuota().share(_ROBOTS_BYTES) as share:
                await check_robots(call, self._lanes, CallGate(call, self._client, share), target)

    def _with_lifetime(self, entry: CachedPage, replies: list[Mapping[str, str]]) -> Produced[CachedPage]:
        longest, ttl = self._engine.settings.cache.page_ttl, math.inf
        for headers in replies:
            if (seconds := seconds_fresh(headers, self._engine.clock())) is None:
                return Produced(attrs.evolve(entry, storable=False), 0)
            ttl = min(ttl, seconds, longest)
        return Produced(entry, ttl, keep=longest + ttl if conditions(entry.headers) else longest)


def _summary(failures: list[tuple[str, GroundwireError]]) -> GroundwireError:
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
    if isinstance(first, NeedsBrowser) and len(failures) == 1 and name == "http":
        said.append("The operator can add 'browser' or 'jina' to fetch.fetchers.")
    first.args = (" ".join(said),)
    return first
