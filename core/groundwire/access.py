"""What a `Web` and a conversation can both do."""

import copy
import os
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Self, TypeVar, Unpack

import attrs

from groundwire.checks import identifier, whole_number
from groundwire.fetch.request import FetchOptions, FetchRequest
from groundwire.plugin.records import RecordStore
from groundwire.policy.caller import Caller
from groundwire.policy.domains import DomainRules
from groundwire.results import Page, SearchResults
from groundwire.runtime import loop
from groundwire.runtime.call import Call
from groundwire.runtime.engine import Engine
from groundwire.runtime.lifetime import Lifetime
from groundwire.search.request import SearchOptions, SearchRequest
from groundwire.settings.budget import Budget
from groundwire.settings.schema import Settings
from groundwire.settings.structure import refuse_unknown_options, structure

if TYPE_CHECKING:
    from groundwire.conversation import Conversation
    from groundwire.plugin.adapter import ProtocolAdapter
    from groundwire.search.batch import Outcome, Progress
    from groundwire.tools.contract import ToolOptions
    from groundwire.tools.runner import Tools
    from groundwire.tools.toolbox import Toolbox

T = TypeVar("T")


class Access:
    """Search and fetch under some caller's limits. Any thread, event loop or forked child may use it."""

    def __init__(self, lifetime: Lifetime, caller: Caller) -> None:
        self._lifetime = lifetime
        self._caller = caller

    def __deepcopy__(self, memo: object) -> Self:
        # Frameworks copy their tools, and the copies must go on sharing one engine.
        return self

    @property
    def settings(self) -> Settings:
        """The settings as they were merged at the start."""
        return self._engine.settings

    def search(self, query: str, **options: Unpack[SearchOptions]) -> SearchResults:
        """Search. No hits is an empty result; a failure raises.

        The options are `count`, `freshness_days`, `allowed_domains`, `blocked_domains`, `language`,
        `location`, `max_chars`, and `fresh` to skip the cache.
        """
        refuse_unknown_options(options, SearchOptions)
        return loop.run(self._search(SearchRequest.checked(query, **options)))

    async def asearch(self, query: str, **options: Unpack[SearchOptions]) -> SearchResults:
        """Like `search`."""
        refuse_unknown_options(options, SearchOptions)
        return await loop.arun(self._search(SearchRequest.checked(query, **options)))

    def search_many(
        self,
        queries: Iterable[str],
        *,
        on_progress: Callable[["Progress"], object] | None = None,
        concurrency: int = 16,
        **options: Unpack[SearchOptions],
    ) -> list["Outcome"]:
        """Return each query's results, or the error that it met, in the order of the queries."""
        return loop.relay(self._batch(queries, concurrency, options), on_progress or id)

    async def asearch_many(
        self,
        queries: Iterable[str],
        *,
        on_progress: Callable[["Progress"], object] | None = None,
        concurrency: int = 16,
        **options: Unpack[SearchOptions],
    ) -> list["Outcome"]:
        """Like `search_many`."""
        return await loop.arelay(self._batch(queries, concurrency, options), on_progress or id)

    def _batch(
        self, queries: Iterable[str], concurrency: int, options: SearchOptions
    ) -> Callable[[loop.Send], Coroutine[Any, Any, list["Outcome"]]]:
        from groundwire.search.batch import search_all

        refuse_unknown_options(options, SearchOptions)
        batch = [queries] if isinstance(queries, str) else list(queries)
        search = partial(self.asearch, **options)
        return partial(search_all, search, batch, whole_number("concurrency", concurrency, 1))

    def fetch(self, url: str, **options: Unpack[FetchOptions]) -> Page:
        """Read a page: the passages that answer `query`, the matches of `find`, or else on from `start`.

        `max_chars` bounds the content, and `fresh` skips the cache.
        """
        refuse_unknown_options(options, FetchOptions)
        return loop.run(self._fetch(FetchRequest.checked(url, **options)))

    async def afetch(self, url: str, **options: Unpack[FetchOptions]) -> Page:
        """Like `fetch`."""
        refuse_unknown_options(options, FetchOptions)
        return await loop.arun(self._fetch(FetchRequest.checked(url, **options)))

    def conversation(self, id: str | None = None) -> "Conversation":  # noqa: A002
        """Begin a conversation, or continue the one with this id from any process."""
        from groundwire.conversation import Conversation

        chosen = os.urandom(16).hex() if id is None else identifier("A conversation's id", id)
        return Conversation(self._lifetime, attrs.evolve(self._caller, conversation=chosen))

    def limited(
        self,
        *,
        allowed_domains: Iterable[str] | None = None,
        blocked_domains: Iterable[str] | None = None,
        account: str | None = None,
        budget: Budget | Mapping[str, float] | None = None,
        live_fetch: bool = True,
        known_urls_only: bool = False,
    ) -> Self:
        """Return a view with further limits. It shares everything else, and can never widen a limit.

        With an `account`, the daily caps of `budget` count only what is spent under that name.
        `live_fetch=False` reads pages from the cache alone.
        """
        caller, view = self._caller, copy.copy(self)
        budgets = caller.budgets
        if account is not None or budget is not None:
            budgets = (*budgets, (account or "", structure(Budget, budget or {}, "budget")))
        view._caller = Caller(
            conversation=caller.conversation,
            domains=caller.domains.narrowed(DomainRules.parse(allowed_domains, blocked_domains)),
            budgets=budgets,
            live_fetch=caller.live_fetch and live_fetch,
            known_urls_only=caller.known_urls_only or known_urls_only,
        )
        return view

    def toolbox(self, **options: Unpack["ToolOptions"]) -> "Toolbox":
        """Return the two tools in no protocol's spelling, for building an integration."""
        from groundwire.tools.toolbox import Toolbox

        return Toolbox(self, **options)

    def tools(self, protocol: str, **options: Any) -> "Tools":
        """Return the two tools for `responses`, `anthropic`, `chat`, `gemini`, `bedrock` or another protocol.

        The options are those of `ToolOptions`, and the adapter's own.
        """
        from groundwire.tools.runner import Tools

        own = self._engine.registry.load("adapter", protocol).Settings
        for_adapter = {name: options.pop(name) for name in attrs.fields_dict(own) if name in options}
        return Tools(self.toolbox(**options), self.adapter(protocol, **for_adapter))

    def adapter(self, protocol: str, **options: Any) -> "ProtocolAdapter[Any]":
        """Return a protocol's codec."""
        adapter: ProtocolAdapter[Any] = self._engine.adapter(protocol, options)
        return adapter

    def redact(self, text: str) -> str:
        """Mask every key that is in use."""
        return self._engine.redact(text)

    @property
    def _engine(self) -> Engine:
        return self._lifetime.engine

    async def _search(self, request: SearchRequest) -> SearchResults:
        return await self._engine.searcher.search(self._caller, request)

    async def _fetch(self, request: FetchRequest) -> Page:
        engine = self._engine
        call = Call(engine, self._caller, "fetch", request.url, request.options())
        return await call.perform(partial(engine.fetcher.fetch, call, request), engine.settings.fetch.timeout)

    async def _with_records(self, use: Callable[[RecordStore[Any]], Awaitable[T]]) -> T:
        async def on_loop() -> T:
            return await use(await self._engine.current_records())

        return await loop.arun(on_loop())
