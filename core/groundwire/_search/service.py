"""A search from request to result: the cache, routing, and cutting to size."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import attrs

from groundwire._base.secrets import Secrets
from groundwire._base.urls import mask_credentials
from groundwire._contracts.provider import Query
from groundwire._runtime.cache import Produced, SharedCache, cache_key, digest
from groundwire._runtime.call import Call, cost_of
from groundwire._search.provider_client import ProviderClient, SearchAnswer
from groundwire._search.routing import Router
from groundwire._settings.schema import Settings
from groundwire._types.options import MAX_COUNT, SearchFilters, SearchOptions, WebRequest
from groundwire._types.render import render_results
from groundwire._types.results import SearchResults, Source
from groundwire.errors import ConfigError, NotCached

DEFAULT_TIMEOUT = 15.0

_INCOMPLETE_TTL = 60.0

_ALWAYS_IN_KEY = "allowed_domains blocked_domains count freshness_days language location page seconds text"


class Searching(NamedTuple):
    """A search whose hits are known, and not yet cut to size."""

    subject: str

    query: Query
    """Without the subject's `site:` operators, which became its filters."""

    answer: SearchAnswer
    cached: bool
    notes: tuple[str, ...]
    max_chars: int

    @property
    def usd_saved(self) -> float:
        return self.answer.usd if self.cached else 0.0

    def render(
        self, hits: Sequence[Source], max_chars: int, notes: Sequence[str]
    ) -> tuple[str, tuple[Source, ...]]:
        """Return the text for a model, and the hits as it shows them."""
        return render_results(hits, notes, max_chars, mark_undated=bool(self.query.freshness_days))

    def results(self, call: Call, text: str, shown: Sequence[Source], notes: Sequence[str]) -> SearchResults:
        return SearchResults(
            query=self.subject,
            results=tuple(shown),
            text=text,
            provider=self.answer.provider,
            filters=dict(self.answer.filters),
            notes=tuple(notes),
            cached=self.cached,
            usd=cost_of(call.attempts),
            storable=self.answer.storable,
        )


class SearchService:
    """Answers searches with these providers."""

    def __init__(
        self, providers: Sequence[ProviderClient], settings: Settings, cache: SharedCache, secrets: Secrets
    ) -> None:
        self.providers = providers
        self._settings, self._caching, self._cache, self._secrets = (
            settings.search,
            settings.cache,
            cache,
            secrets,
        )
        for provider in providers:
            provider.remember_refusals_in(cache)
        fuses = self._settings.strategy == "fuse"
        local = [provider.name for provider in providers if provider.can.local]
        if 0 < len(local) < len(providers) and not fuses:
            raise ConfigError(
                f"Web search and {local[0]} cannot stand in for each other. "
                'Name only one kind, or search both at once with strategy = "fuse".'
            )
        self._ttl = 0 if local else self._caching.search_ttl
        self._is_local = len(local) == len(providers)
        self._identity = digest("routes", [provider.identity for provider in providers], fuses)
        self.timeout = self._settings.timeout or max(
            (each.can.timeout or DEFAULT_TIMEOUT for each in providers), default=DEFAULT_TIMEOUT
        )

    async def answer(self, call: Call, request: WebRequest[SearchOptions]) -> tuple[SearchResults, float]:
        """Return the hits that fit."""
        found = await self.find(call, request)
        text, shown = found.render(found.answer.sources, found.max_chars, found.notes)
        return found.results(call, text, shown, found.notes), found.usd_saved

    async def find(self, call: Call, request: WebRequest[SearchOptions]) -> Searching:
        """Ask the cache, or else the providers."""
        query, fresh = self._query(call, request), request.options.get("fresh", False)
        subject = query.text
        if "site:" in subject.lower():
            from groundwire._search.sites import narrowed  # Its patterns are slow to compile.

            query, domains = narrowed(query, call.domains)
            call = attrs.evolve(call, domains=domains)
        key = self._key(query)
        if self._is_local:
            answer, cached = (await self._produce(call, query, None)).value, False
        elif not self._caching.offline:
            produce = partial(self._produce, call, query)
            answer, cached = await self._cache.obtain(
                key, SearchAnswer, produce, max_age=self._ttl, deadline=call.deadline, fresh=fresh
            )
        elif not fresh and (held := await self._cache.peek(key, SearchAnswer)):
            answer, cached = held, True
        else:
            raise NotCached("Offline mode is on, and the cache does not hold this search.")
        notes = answer.notes
        if ignored := [name for name, how in answer.filters.items() if how == "unsupported"]:
            notes = (*notes, f"This search could not be filtered by {' or '.join(ignored)}.")
        max_chars = request.options.get("max_chars") or self._settings.max_chars
        return Searching(subject, query, answer, cached, notes, max_chars)

    def _query(self, call: Call, request: WebRequest[SearchOptions]) -> Query:
        filters: dict[str, Any] = {"count": min(self._settings.count, MAX_COUNT)}
        filters |= {
            name: value for name, value in request.options.items() if name in SearchFilters.__annotations__
        }
        filters["page_text"] = request.options.get("read", False)
        filters["allowed_domains"], filters["blocked_domains"] = call.domains.as_lists()
        return Query(mask_credentials(self._secrets.redact_content(request.subject)), **filters)

    def _key(self, query: Query) -> str:
        """Pinned caches keep hits under it, so a field that `Query` gains counts only where it matters."""
        fields = {name: getattr(query, name) for name in _ALWAYS_IN_KEY.split()}
        if query.page_text and any(provider.can.page_text for provider in self.providers):
            fields["page_text"] = True
        if query.sites or query.blocked_paths:
            fields["paths"] = query.sites, query.blocked_paths
        return cache_key("search", self._identity, fields)

    async def _produce(self, call: Call, query: Query, _stale: SearchAnswer | None) -> Produced[SearchAnswer]:
        router = Router(call, query, self.providers, self._settings)
        answer: SearchAnswer = await getattr(router, self._settings.strategy)()
        ttl = 0 if not answer.storable else self._ttl if answer.complete else min(self._ttl, _INCOMPLETE_TTL)
        # A whole answer from a cheaper provider serves all who are under the same caps.
        personal = call.spending.was_refused and (not answer.complete or bool(call.caller.budgets))
        return Produced(answer, ttl, personal=personal)
