"""What a `Web` and a conversation can both do, and what only a conversation can."""

import asyncio
import copy
import os
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Self, TypeVar, Unpack

import attrs
import msgspec

from groundwire._base.domains import DomainRules
from groundwire._base.suggestions import refuse_unknown_options
from groundwire._contracts.stores import RecordFilter, RecordStore
from groundwire._runtime import loop
from groundwire._runtime.budget import MICRO, Caller, conversation_scope
from groundwire._runtime.call import Call
from groundwire._runtime.records import forget, records_of
from groundwire._settings.schema import Budget, Settings
from groundwire._settings.structure import structure
from groundwire._types.options import (
    FetchOptions,
    FetchRequest,
    SearchOptions,
    SearchRequest,
    identifier,
    whole_number,
)
from groundwire._types.records import Evidence, distinct_sources, evidence_in
from groundwire._types.results import Page, SearchResults, Source
from groundwire._web.engine import Engine, EngineHandle

if TYPE_CHECKING:
    from groundwire._ask.answer import Answer
    from groundwire._ask.options import AskOptions
    from groundwire._contracts.adapter import ProtocolAdapter
    from groundwire._tools.runner import Tools
    from groundwire._tools.toolbox import Toolbox
    from groundwire._types.tools import ToolOptions
    from groundwire._verify.report import Verification
    from groundwire._web.batch import Outcome, Progress

T = TypeVar("T")


class Access:
    """Search and fetch under some caller's limits. Any thread, event loop or forked child may use it."""

    def __init__(self, lifetime: EngineHandle, caller: Caller) -> None:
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
        from groundwire._web.batch import search_all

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
        from groundwire._tools.toolbox import Toolbox

        return Toolbox(self, **options)

    def tools(self, protocol: str, **options: Any) -> "Tools":
        """Return the two tools for `responses`, `anthropic`, `chat`, `gemini`, `bedrock` or another protocol.

        The options are those of `ToolOptions`, and the adapter's own.
        """
        from groundwire._tools.runner import Tools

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


@attrs.frozen
class Spent:
    """What a conversation's requests to providers and fetchers have cost."""

    usd: float
    calls: int


class Conversation(Access):
    """Made by `Web.conversation`. It holds no state: everything is in the record store under its id."""

    @property
    def id(self) -> str:
        """Continues the conversation, in any process that shares the record store."""
        assert self._caller.conversation is not None
        return self._caller.conversation

    def __repr__(self) -> str:
        return f"Conversation({self.id!r})"

    def sources(self) -> list[Source]:
        """Return every page that it was shown, once each, in the order shown."""
        return distinct_sources(self.evidence())

    async def asources(self) -> list[Source]:
        """Like `sources`."""
        return distinct_sources(await self.aevidence())

    def evidence(self) -> list[Evidence]:
        """Return the text that each call showed of each source."""
        return loop.run(self.aevidence())

    async def aevidence(self) -> list[Evidence]:
        """Like `evidence`."""
        which = RecordFilter(namespace=self.settings.namespace, conversation=self.id)
        return evidence_in(await self._with_records(lambda store: store.calls(which)))

    def add_evidence(self, evidence: Iterable[Evidence], provider: str = "external") -> None:
        """Record what something else showed the model, such as a vendor's hosted search."""
        loop.run(self.aadd_evidence(evidence, provider))

    async def aadd_evidence(self, evidence: Iterable[Evidence], provider: str = "external") -> None:
        """Like `add_evidence`."""
        for record in records_of(evidence, provider, self.id, self._engine):
            await self._with_records(lambda store: store.add(record))  # noqa: B023 - awaited at once

    def verify(self, answer: str, *, judge: str | None = None) -> "Verification":
        """Check an answer's citations against the text that was shown. `judge` names a model to ask too."""
        return loop.run(self.averify(answer, judge=judge))

    async def averify(self, answer: str, *, judge: str | None = None) -> "Verification":
        """Like `verify`."""
        from groundwire._verify import verify as checks

        evidence = await self.aevidence()
        verification = await loop.arun(asyncio.to_thread(checks.verify, answer, evidence))
        if judge is None:
            return verification
        from groundwire._ask.entry import complete

        return await loop.arun(checks.judge(verification, evidence, partial(complete, self, judge)))

    def ask(
        self, question: str, *, model: str, mode: str = "agentic", **options: Unpack["AskOptions"]
    ) -> "Answer":
        """Have a model answer with the two tools, going on from this conversation's earlier questions."""
        from groundwire._ask.entry import ask_and_wait

        return ask_and_wait(self, question, model=model, mode=mode, **options)

    async def aask(
        self, question: str, *, model: str, mode: str = "agentic", **options: Unpack["AskOptions"]
    ) -> "Answer":
        """Like `ask`."""
        from groundwire._ask.entry import ask

        return await ask(self, question, model=model, mode=mode, **options)

    def allow_urls(self, text: str) -> None:
        """Let the model open the URLs in the user's text where `known_urls_only` is on."""
        loop.run(self.aallow_urls(text))

    async def aallow_urls(self, text: str) -> None:
        """Like `allow_urls`."""
        from groundwire._fetch.known_urls import USER_URLS
        from groundwire._text.links import urls_in

        if urls := urls_in(text):
            await self.aappend(USER_URLS, list(map(self._engine.scrub, urls)))

    def append(self, journal: str, entry: object) -> None:
        """Keep a JSON value with the conversation, at the end of a named list."""
        loop.run(self.aappend(journal, entry))

    async def aappend(self, journal: str, entry: object) -> None:
        """Like `append`."""
        encoded = msgspec.json.encode(entry)
        await self._with_records(
            lambda store: store.append(self.settings.namespace, self.id, journal, encoded)
        )

    def entries(self, journal: str) -> list[Any]:
        """Return what was appended to a list, oldest first."""
        return loop.run(self.aentries(journal))

    async def aentries(self, journal: str) -> list[Any]:
        """Like `entries`."""
        encoded = await self._with_records(
            lambda store: store.entries(self.settings.namespace, self.id, journal)
        )
        return [msgspec.json.decode(entry) for entry in encoded]

    def spent(self) -> Spent:
        """Return what counts against the conversation's caps."""
        return loop.run(self.aspent())

    async def aspent(self) -> Spent:
        """Like `spent`."""
        scope = conversation_scope(self.settings.namespace, self.id)
        total = await self._with_records(lambda store: store.spent(scope))
        return Spent(total.micro_usd / MICRO, total.calls)

    def delete(self) -> int:
        """Remove its records, texts and history, and return the number of records.

        Its own caps begin afresh. What it spent still counts against the day's.
        """
        return loop.run(self.adelete())

    async def adelete(self) -> int:
        """Like `delete`."""
        return await self._with_records(
            partial(forget, namespace=self.settings.namespace, conversation=self.id)
        )
