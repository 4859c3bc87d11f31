"""Asking one provider: fit the query, wait for a turn, pay, ask, and sift the hits."""

import asyncio
import logging
import re
from collections import deque
from collections.abc import Sequence
from typing import Any

import attrs

from groundwire._base.addresses import AddressRules
from groundwire._base.clean import one_line, shorten
from groundwire._base.secrets import Secrets
from groundwire._contracts.provider import Capabilities, Found, Hit, Query, SearchProvider
from groundwire._runtime.cache import SharedCache, digest
from groundwire._runtime.call import Call
from groundwire._runtime.upstream import Upstream
from groundwire._search import filters
from groundwire._search.filters import HitFilter, public_part
from groundwire._search.refusals import Refusals
from groundwire._types.results import Enforcement, Source
from groundwire.errors import BadRequest, DeadlineExceeded, GroundwireError, Throttled

log = logging.getLogger("groundwire")

# These settings do not change what a provider answers.
_NOT_IN_KEY = re.compile(r"api_key|rate_per_second|usd_per_call|usd_per_million_\w+")

# A page with fewer new hits than this is taken for the last.
_FULL_PAGE = 10

_MOST_REFUSALS = 3
_MOST_WARNINGS = 100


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

    texts: dict[str, str] = attrs.field(factory=dict)
    """Under `Query.page_text`, the pages that came with the hits, by the URL of their source."""


@attrs.frozen
class _Pages:
    """What the pages so far have brought."""

    hits: Sequence[Hit] = ()
    new_hits: int = 0
    sources: Sequence[Source] = ()
    notes: Sequence[str] = ()
    usd: float = 0.0


class ProviderClient:
    """Asks one provider."""

    def __init__(
        self, upstream: Upstream[SearchProvider[Any]], addresses: AddressRules, secrets: Secrets
    ) -> None:
        self.upstream, self.name, self.provider = upstream, upstream.name, upstream.service
        self.can = self.provider.capabilities
        options = attrs.asdict(
            self.provider.settings,
            filter=lambda f, value: not _NOT_IN_KEY.fullmatch(f.name) and not callable(value),
        )

        self.identity = digest(self.name, options)
        """Covers everything about the provider that changes its answers."""

        self._addresses, self._secrets = addresses, secrets
        self._latencies: deque[float] = deque(maxlen=50)
        self._refusals: Refusals | None = None
        self._warned: set[str] = set()

    def remember_refusals_in(self, cache: SharedCache) -> None:
        """Do so only for a provider that can tell what was refused, so that the others look nothing up."""
        if type(self.provider).reduced is not SearchProvider.reduced:
            self._refusals = Refusals(self.provider, self.identity, cache)

    def usual_seconds(self) -> float | None:
        """Return the median of the latest answers' latency, once there have been a few."""
        return sorted(self._latencies)[len(self._latencies) // 2] if len(self._latencies) >= 3 else None

    async def ask(self, call: Call, asked: Query, deadline: float) -> SearchAnswer:
        """Get the provider's answer by `deadline`, without retrying."""
        public = asked if self.can.local else public_part(asked, self._addresses)
        worded, sent, pages = await self._first_page(call, asked, public, deadline)
        complete = True
        for page in range(2, self.can.pages + 1):
            if len(pages.sources) == asked.count or pages.new_hits < _FULL_PAGE:
                break
            # A page that hangs must leave time to return those before it.
            halfway = (asyncio.get_running_loop().time() + deadline) / 2
            try:
                pages = await self._request(call, asked, attrs.evolve(sent, page=page), halfway, pages)
            except GroundwireError:
                if not pages.sources:
                    raise
                complete = False
                break
        notes = [self._quoted(note) for note in pages.notes[:5]]
        if asked.sites and not pages.sources:
            elsewhere = self._sources(call, attrs.evolve(asked, sites=()), pages.hits)
            if (pages := attrs.evolve(pages, sources=elsewhere)).sources:
                notes.append("Nothing was found under that path, so these are from the rest of the site.")
        if not complete:
            notes.append("There may be more results, but the next page of them could not be had.")
        if sent.count < asked.count and pages.new_hits >= sent.count:
            notes.append(f"{self.name} gives at most {sent.count} results a search.")
        if filters.may_be_stale(asked, sent, pages.sources):
            notes.append(f"Undated hits from {self.name} may be up to {sent.freshness_days} days old.")
        if public.text != asked.text:
            notes.append("A private URL was left out of the query.")
        if sent.text != worded.text:
            notes.append(
                f"The query was too long, so only its first {len(sent.text)} characters were searched."
            )
        return SearchAnswer(
            sources=tuple(pages.sources),
            provider=self.name,
            filters=filters.report(asked, sent, self.can, pages.sources),
            notes=tuple(notes),
            usd=pages.usd,
            storable=self.provider.settings.store_results,
            complete=complete,
            texts=filters.page_texts(pages.hits, pages.sources, self._secrets.redact_content)
            if sent.page_text
            else {},
        )

    async def _first_page(
        self, call: Call, asked: Query, public: Query, deadline: float
    ) -> tuple[Query, Query, _Pages]:
        """Ask, and again without what the account is refused. Return the query before and after fitting."""
        refusals = self._refusals if self._refusals and Refusals.concern(public) else None
        can = await refusals.recall() if refusals else self.can
        worded, sent = self._fitted(public, can)
        refused: list[Query] = []
        while True:
            try:
                pages = await self._request(call, asked, sent, deadline, _Pages())
            except BadRequest as refusal:
                refused.append(sent)
                can = self.provider.reduced(can, sent, refusal)
                worded, sent = self._fitted(public, can)
                if sent in refused or len(refused) > _MOST_REFUSALS:
                    raise
            else:
                # Only now is it certain that the filter was at fault, and not the query's own words.
                if refused and refusals:
                    await refusals.learn(can)
                return worded, sent, pages

    def _fitted(self, query: Query, can: Capabilities) -> tuple[Query, Query]:
        lost_domains = can.allowed_domains < self.can.allowed_domains
        if sites := query.sites or (query.allowed_domains if lost_domains else ()):
            query = filters.with_sites_as_words(query, sites, can)
        return query, filters.fit(query, self.provider, can)

    def _sources(self, call: Call, asked: Query, hits: Sequence[Hit]) -> list[Source]:
        hit_filter = HitFilter(
            query=asked, domains=call.domains, now=call.now(), redact=self._secrets.redact_content
        )
        return hit_filter.sources(hits, self.name, self.can)

    def _quoted(self, said: str) -> str:
        return shorten(self._secrets.redact(one_line(said)), 300)

    async def _request(
        self, call: Call, asked: Query, sent: Query, deadline: float, earlier: _Pages
    ) -> _Pages:
        can, time = self.can, asyncio.get_running_loop().time
        try:
            await self.upstream.wait_for_turn(can.rate_per_second, can.burst, deadline)
        except Throttled as error:
            # The remedy for the refusal that began a pause holds for as long as the pause does.
            if self.upstream.breaker.pause_left() and (advice := self.provider.advice.get(Throttled)):
                raise Throttled(f"{error}; {advice}", retry_after=error.retry_after) from None
            raise
        async with self.upstream.attempt(call, self.provider.price(sent), counted=not can.local) as charge:
            started = time()
            try:
                async with asyncio.timeout_at(deadline):
                    reply = await self.provider.search(attrs.evolve(sent, seconds=deadline - started))
            except TimeoutError as error:
                if isinstance(error, GroundwireError):
                    raise
                raise DeadlineExceeded(f"gave no answer in {time() - started:.1f} s") from None
            found = reply if isinstance(reply, Found) else Found(reply)
            charge.correct(found.usd, found.usd_estimated)
            sources = self._sources(call, asked, [*earlier.hits, *found.hits])
        for warning in map(self._quoted, found.warnings):
            if warning not in self._warned and len(self._warned) < _MOST_WARNINGS:
                self._warned.add(warning)
                log.warning("%s warns: %s", self.name, warning)
        self._latencies.append(time() - started)
        seen = {hit.url for hit in earlier.hits}
        new = [hit for hit in found.hits if hit.url not in seen]
        notes = earlier.notes or found.notes
        return _Pages([*earlier.hits, *new], len(new), sources, notes, earlier.usd + charge.usd)
