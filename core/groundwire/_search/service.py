"""A search from request to result: policy, cache, routing, and cutting to size."""

import logging
from functools import cache, partial
from typing import TYPE_CHECKING

from groundwire._contracts.plugin import Spec
from groundwire._contracts.provider import Query
from groundwire._runtime.budget import Caller
from groundwire._runtime.cache import Produced, cache_key, digest
from groundwire._runtime.call import Call
from groundwire._runtime.registry import Registry
from groundwire._search.provider_client import ProviderClient, SearchAnswer
from groundwire._search.routing import Router
from groundwire._settings.configuration import Configuration
from groundwire._types.options import MAX_COUNT, SearchRequest
from groundwire._types.records import Attempt
from groundwire._types.render import render_results
from groundwire._types.results import SearchResults
from groundwire.errors import ConfigError, GroundwireError, NotCached

if TYPE_CHECKING:
    from groundwire._web.engine import Engine

DEFAULT_TIMEOUT = 15.0

_INCOMPLETE_TTL = 60.0


class SearchService:
    """Searches for one engine."""

    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self._settings = engine.settings.search
        self.routes = [
            ProviderClient(engine, name) for name in provider_names(engine.configuration, engine.registry)
        ]
        local = [route.name for route in self.routes if route.can.local]
        if 0 < len(local) < len(self.routes) and self._settings.strategy != "fuse":
            raise ConfigError(
                f"Web search and {local[0]} cannot stand in for each other. "
                'Name only one kind, or search both at once with strategy = "fuse".'
            )
        self._is_cached = not local
        self._is_local = len(local) == len(self.routes)
        self._identity = digest(
            "routes", [r.identity for r in self.routes], self._settings.strategy == "fuse"
        )
        self._timeout = self._settings.timeout or max(r.can.timeout or DEFAULT_TIMEOUT for r in self.routes)

    async def search(self, caller: Caller, request: SearchRequest) -> SearchResults:
        """Search, and record the call."""
        call = Call(self._engine, caller, "search", request.text, request.options())
        return await call.perform(partial(self._search, call, request), self._timeout)

    async def probe(self, route: ProviderClient) -> Attempt:
        """Make one small request of a provider, past the cache, and say how it went."""
        query = Query("weather", 1)
        call = Call(self._engine, Caller(), "search", query.text, {"probe": True})

        async def ask() -> SearchResults:
            if self._engine.settings.cache.offline and not route.can.local:
                raise NotCached("Offline mode is on, so no provider is asked.")
            return self._results(call, query, await route.ask(call, query, call.deadline), cached=False)

        try:
            await call.perform(ask, self._timeout)
        except GroundwireError as error:
            if not call.attempts:
                return Attempt(
                    provider=route.name,
                    started_at=call.started_at,
                    seconds=0.0,
                    outcome=error.code,
                    error=str(error),
                )
        return call.attempts[-1]

    async def _search(self, call: Call, request: SearchRequest) -> SearchResults:
        call.domains = call.domains.narrowed(request.domains)
        allowed, blocked = call.domains.as_lists()
        count = request.count or min(self._settings.count, MAX_COUNT)
        text = self._engine.scrub(request.text)
        query = Query(
            text, count, request.freshness_days, allowed, blocked, request.language, request.location
        )
        answer, cached = await self._answer(call, query, request.fresh)
        return self._results(call, query, answer, cached=cached, max_chars=request.max_chars)

    async def _answer(self, call: Call, query: Query, fresh: bool) -> tuple[SearchAnswer, bool]:
        cache, settings = self._engine.cache, self._engine.settings.cache
        if self._is_local:
            return await self._route(call, query), False
        key = cache_key("search", self._identity, query)
        if settings.offline:
            if not fresh and (held := await cache.peek(key, SearchAnswer)):
                return held, True
            raise NotCached("Offline mode is on, and the cache does not hold this search.")
        ttl = settings.search_ttl if self._is_cached else 0

        async def produce(_stale: SearchAnswer | None) -> Produced[SearchAnswer]:
            answer = await self._route(call, query)
            lifetime = 0 if not answer.storable else ttl if answer.complete else min(ttl, _INCOMPLETE_TTL)
            return Produced(answer, lifetime, personal=call.was_refused and not answer.complete)

        return await cache.obtain(
            key, SearchAnswer, produce, max_age=ttl, deadline=call.deadline, fresh=fresh
        )

    async def _route(self, call: Call, query: Query) -> SearchAnswer:
        answer: SearchAnswer = await getattr(Router(call, query, self.routes), self._settings.strategy)()
        return answer

    def _results(
        self, call: Call, query: Query, answer: SearchAnswer, *, cached: bool, max_chars: int | None = None
    ) -> SearchResults:
        notes = answer.notes
        if ignored := [name for name, how in answer.filters.items() if how == "unsupported"]:
            notes = (*notes, f"This search could not be filtered by {' or '.join(ignored)}.")
        text, shown = render_results(
            answer.sources,
            notes,
            max_chars or self._settings.max_chars,
            mark_undated=bool(query.freshness_days),
        )
        call.usd_saved = answer.usd if cached else 0.0
        return SearchResults(
            query=query.text,
            results=shown,
            text=text,
            provider=answer.provider,
            filters=dict(answer.filters),
            notes=notes,
            cached=cached,
            usd=call.usd,
            storable=answer.storable,
        )


log = logging.getLogger("groundwire")

KEYLESS = "tavily-keyless"


def provider_names(configuration: Configuration, registry: Registry) -> list[str]:
    """Return those named; else those with a search key; else those set up at all; else the keyless one."""
    settings = configuration.settings
    for name in (*settings.search.providers, *settings.providers):
        registry.spec("provider", name)
    if settings.search.providers:
        return list(dict.fromkeys(settings.search.providers))

    def has_key(spec: Spec) -> bool:
        table, _ = configuration.plugin_table(spec, f"providers.{spec.name}")
        return spec.automatic and bool(table.keys() & spec.env.keys())

    def is_set_up(spec: Spec) -> bool:
        variables = configuration.variables(spec).values()
        return spec.name in settings.providers or any(name.startswith("GROUNDWIRE_") for name in variables)

    specs = registry.specs("provider")
    if chosen := list(filter(has_key, specs)) or list(filter(is_set_up, specs)):
        return [spec.name for spec in chosen]
    _announce_keyless()
    return [KEYLESS]


@cache
def _announce_keyless() -> None:
    log.warning(
        "No search provider is set up, so queries go to Tavily's keyless access, which is rate-limited. "
        "Set a key such as BRAVE_API_KEY or TAVILY_API_KEY to choose."
    )
