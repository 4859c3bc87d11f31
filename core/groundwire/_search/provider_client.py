"""Asking one provider: fit the query, wait for a turn, pay, ask, and sift the hits."""

import asyncio
from collections import deque
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import attrs

from groundwire._base.addresses import AddressRules
from groundwire._contracts.provider import Found, Hit, Query, SearchProvider
from groundwire._runtime.cache import cache_key, digest
from groundwire._runtime.call import Call
from groundwire._runtime.upstream import CircuitBreaker
from groundwire._search import filters
from groundwire._search.filters import HitFilter, public_part
from groundwire._text.clean import one_line, shorten
from groundwire._types.results import Enforcement, Source
from groundwire.errors import DeadlineExceeded, GroundwireError, ProviderError, Throttled

if TYPE_CHECKING:
    from groundwire._web.engine import Engine

# These settings do not change what a provider answers.
_NOT_IN_KEY = {"api_key", "rate_per_second", "usd_per_call"}

# A page with fewer new hits than this is taken for the last.
_FULL_PAGE = 10


@attrs.frozen(kw_only=True)
class SearchAnswer:
    """A search's outcome before it is cut to size. This is what the cache holds."""

    sources: tuple[Source, ...]
    provider: str
    filters: dict[str, Enforcement]
    notes: tuple[str, ...]
    usd: float
    storable: bool

    complete: bool = True
    """False where some of the providers or pages that should have contributed did not."""


@attrs.frozen
class _Haul:
    """What the pages so far have brought."""

    hits: Sequence[Hit] = ()
    new_hits: int = 0
    sources: Sequence[Source] = ()
    notes: Sequence[str] = ()
    usd: float = 0.0


class ProviderClient:
    """A provider with its pacing, health and usual latency."""

    def __init__(self, engine: "Engine", name: str) -> None:
        self.name = name
        self.provider: SearchProvider[Any] = engine.plugin("provider", name)
        self.can = self.provider.capabilities
        settings = self.provider.settings
        options = attrs.asdict(
            settings, filter=lambda f, value: f.name not in _NOT_IN_KEY and not callable(value)
        )

        self.identity = digest(name, options)
        """Covers everything about the provider that changes its answers."""

        account = (name, settings.base_url, settings.api_key)
        self.health = CircuitBreaker(engine.backend, cache_key("health", account), engine.clock)
        self._pace_key = cache_key("pace", account)
        self._addresses = AddressRules.parse(engine.settings.fetch.allow_private)
        self._latencies: deque[float] = deque(maxlen=50)

    def usual_seconds(self) -> float | None:
        """Return the median of the latest answers' latency, once there have been a few."""
        return sorted(self._latencies)[len(self._latencies) // 2] if len(self._latencies) >= 3 else None

    async def ask(self, call: Call, asked: Query, deadline: float) -> SearchAnswer:
        """Get the provider's answer by `deadline`, without retrying."""
        public = asked if self.can.local else public_part(asked, self._addresses)
        sent = filters.fit(public, self.provider)
        haul = await self._request(call, asked, sent, deadline, _Haul())
        complete = True
        for page in range(2, self.can.pages + 1):
            if len(haul.sources) == asked.count or haul.new_hits < _FULL_PAGE:
                break
            # A page that hangs must leave time to return those before it.
            halfway = (asyncio.get_running_loop().time() + deadline) / 2
            try:
                haul = await self._request(call, asked, attrs.evolve(sent, page=page), halfway, haul)
            except GroundwireError:
                if not haul.sources:
                    raise
                complete = False
                break
        notes = [shorten(call.engine.redact(one_line(note)), 300) for note in haul.notes[:5]]
        if not complete:
            notes.append("There may be more results, but the next page of them could not be had.")
        if sent.count < asked.count and haul.new_hits >= sent.count:
            notes.append(f"{self.name} gives at most {sent.count} results a search.")
        if filters.may_be_stale(asked, sent, haul.sources):
            notes.append(f"Undated hits from {self.name} may be up to {sent.freshness_days} days old.")
        if public.text != asked.text:
            notes.append("A private URL was left out of the query.")
        if sent.text != public.text:
            notes.append(
                f"The query was too long, so only its first {len(sent.text)} characters were searched."
            )
        return SearchAnswer(
            sources=tuple(haul.sources),
            provider=self.name,
            filters=filters.report(asked, sent, self.can, haul.sources),
            notes=tuple(notes),
            usd=haul.usd,
            storable=self.provider.settings.store_results,
            complete=complete,
        )

    async def _request(self, call: Call, asked: Query, sent: Query, deadline: float, earlier: _Haul) -> _Haul:
        configured = self.provider.settings.usd_per_call
        price = self.provider.price(sent) if configured is None else configured
        await self._wait_for_turn(call, deadline)
        try:
            async with call.attempt(self.name, price, counted=not self.can.local) as charge:
                found, sources = await self._search(call, asked, sent, deadline, earlier.hits)
                if found.usd is not None and configured is None:
                    charge.usd = found.usd
        except (ProviderError, DeadlineExceeded) as error:
            await self.health.failed(error, self.provider.stated_rate)
            raise
        self._latencies.append(call.attempts[-1].seconds)
        await self.health.succeeded(self.provider.stated_rate)
        seen = {hit.url for hit in earlier.hits}
        new = [hit for hit in found.hits if hit.url not in seen]
        notes = earlier.notes or found.notes
        return _Haul([*earlier.hits, *new], len(new), sources, notes, earlier.usd + charge.usd)

    async def _wait_for_turn(self, call: Call, deadline: float) -> None:
        if pause := self.health.pause_left():
            if pause >= deadline - asyncio.get_running_loop().time():
                raise Throttled(f"asked not to be called for {pause:.0f} s more", retry_after=pause)
            await asyncio.sleep(pause)
        rate, burst = self.provider.settings.rate_per_second, 1
        if rate is None:
            listed, stated = self.can.rate_per_second, self.health.status.rate
            rate, burst = (
                (stated, 1) if stated and (not listed or stated < listed) else (listed, self.can.burst)
            )
        if rate:
            # Setting up the client takes long enough to push the first request onto the second.
            _ = call.engine.http
            await call.engine.pacer.wait(self._pace_key, rate, deadline=deadline, burst=burst)

    async def _search(
        self, call: Call, asked: Query, sent: Query, deadline: float, earlier: Sequence[Hit]
    ) -> tuple[Found, list[Source]]:
        started = asyncio.get_running_loop().time()
        try:
            async with asyncio.timeout_at(deadline):
                reply = await self.provider.search(attrs.evolve(sent, seconds=deadline - started))
            found = reply if isinstance(reply, Found) else Found(reply)
            sieve = HitFilter(
                query=asked, domains=call.domains, now=call.now(), redact=call.engine.secrets.redact_content
            )
            return found, sieve.sources([*earlier, *found.hits], self.name, self.can)
        except GroundwireError:
            raise
        except TimeoutError:
            waited = asyncio.get_running_loop().time() - started
            raise DeadlineExceeded(f"gave no answer in {waited:.1f} s") from None
        except Exception as error:
            raise call.outage_from(error) from None
