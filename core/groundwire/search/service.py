"""A search from request to result: policy, cache, routing, and cutting to size."""

from functools import partial
from typing import TYPE_CHECKING

from groundwire.cache.keys import cache_key
from groundwire.cache.shared import Made
from groundwire.errors import ConfigError, GroundwireError, NotCached
from groundwire.plugin.provider import Query
from groundwire.plugin.records import Attempt
from groundwire.policy.caller import Caller
from groundwire.results import SearchResults
from groundwire.runtime.call import Call
from groundwire.search.choice import provider_names
from groundwire.search.request import MAX_COUNT, SearchRequest
from groundwire.search.route import Answer, Route
from groundwire.search.routing import Router
from groundwire.tools.render import render_results

if TYPE_CHECKING:
    from groundwire.runtime.engine import Engine

DEFAULT_TIMEOUT = 15.0

_INCOMPLETE_TTL = 60.0


class SearchService:
    """Searches for one engine."""

    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self._settings = engine.settings.search
        self.routes = [Route(engine, name) for name in provider_names(engine.configuration, engine.registry)]
        local = [route.name for route in self.routes if route.can.local]
        if 0 < len(local) < len(self.routes) and self._settings.strategy != "fuse":
            raise ConfigError(
                f"Web search and {local[0]} cannot stand in for each other. "
                'Name only one kind, or search both at once with strategy = "fuse".'
            )
        self._is_cached = not local
        self._is_local = len(local) == len(self.routes)
        self._identity = cache_key(
            "routes", [r.identity for r in self.routes], self._settings.strategy == "fuse"
        )
        self._timeout = self._settings.timeout or max(r.can.timeout or DEFAULT_TIMEOUT for r in self.routes)

    async def search(self, caller: Caller, request: SearchRequest) -> SearchResults:
        """Search, and record the call."""
        call = Call(self._engine, caller, "search", request.text, request.options())
        return await call.perform(partial(self._search, call, request), self._timeout)

    async def probe(self, route: Route) -> Attempt:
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

    async def _answer(self, call: Call, query: Query, fresh: bool) -> tuple[Answer, bool]:
        cache, settings = self._engine.cache, self._engine.settings.cache
        if self._is_local:
            return await self._route(call, query), False
        key = cache_key("search", self._identity, query)
        if settings.offline:
            if not fresh and (held := await cache.peek(key, Answer)):
                return held, True
            raise NotCached("Offline mode is on, and the cache does not hold this search.")
        ttl = settings.search_ttl if self._is_cached else 0

        async def produce(_stale: Answer | None) -> Made[Answer]:
            answer = await self._route(call, query)
            lifetime = 0 if not answer.storable else ttl if answer.complete else min(ttl, _INCOMPLETE_TTL)
            return Made(answer, lifetime, personal=call.was_refused and not answer.complete)

        return await cache.obtain(key, Answer, produce, max_age=ttl, deadline=call.deadline, fresh=fresh)

    async def _route(self, call: Call, query: Query) -> Answer:
        answer: Answer = await getattr(Router(call, query, self.routes), self._settings.strategy)()
        return answer

    def _results(
        self, call: Call, query: Query, answer: Answer, *, cached: bool, max_chars: int | None = None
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
