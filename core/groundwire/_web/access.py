"""What a `Web` and a conversation can both do, and what only a conversation can."""

import asyncio
import copy
import operator
import os
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping
from datetime import date
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar, Unpack

import attrs

from groundwire._base.domains import DomainRules
from groundwire._runtime import loop
from groundwire._runtime.budget import Caller
from groundwire._runtime.records import ConversationRecords
from groundwire._settings.schema import Budget, Settings
from groundwire._settings.structure import structure
from groundwire._tools.toolbox import Toolbox
from groundwire._types.options import (
    FetchOptions,
    SearchOptions,
    ToolOptions,
    WebRequest,
    fetch_request,
    identifier,
    search_request,
    whole_number,
)
from groundwire._types.records import Evidence, Spent, Usage, distinct_sources
from groundwire._types.results import Page, Passage, Retrieved, SearchResults, Source
from groundwire._web.batch import Outcome, Progress, Relayed, batch
from groundwire._web.engine import Engine, EngineHandle

if TYPE_CHECKING:
    import httpx

    from groundwire._ask.answer import Answer, AskOptions
    from groundwire._contracts.adapter import ProtocolAdapter
    from groundwire._models.client import ModelClient
    from groundwire._tools.runner import Tools
    from groundwire._verify.report import Verification

T = TypeVar("T")


class Access:
    """The methods that `Web` and `Conversation` share. Any thread, event loop or fork may call them."""

    def __init__(self, handle: EngineHandle, caller: Caller) -> None:
        self._handle, self._caller = handle, caller

    def __deepcopy__(self, memo: object) -> Self:
        # Frameworks copy their tools, and the copies must go on sharing one engine.
        return self

    @property
    def settings(self) -> Settings:
        """The settings as they were merged at the start."""
        return self._engine.settings

    def search(self, query: str, **options: Unpack[SearchOptions]) -> SearchResults:
        """Search the web. A search that finds nothing gives an empty result, and one that fails raises."""
        return loop.run(self._search(query, options))

    async def asearch(self, query: str, **options: Unpack[SearchOptions]) -> SearchResults:
        """Like `search`."""
        return await loop.arun(self._search(query, options))

    def search_many(
        self,
        queries: Iterable[str],
        *,
        on_progress: Callable[[Progress], object] | None = None,
        concurrency: int = 16,
        **options: Unpack[SearchOptions],
    ) -> list[Outcome]:
        """Return each query's results, or the error that it met, in the order of the queries."""
        return loop.relay(batch(self.asearch, queries, concurrency, options), on_progress or id)

    async def asearch_many(
        self,
        queries: Iterable[str],
        *,
        on_progress: Callable[[Progress], object] | None = None,
        concurrency: int = 16,
        **options: Unpack[SearchOptions],
    ) -> list[Outcome]:
        """Like `search_many`."""
        return await loop.arelay(batch(self.asearch, queries, concurrency, options), on_progress or id)

    def retrieve(self, query: str, *, k: int = 8, **options: Unpack[SearchOptions]) -> list[Passage]:
        """Search, read the top hits, and return the `k` best passages, the best first."""
        return loop.run(self.aretrieve(query, k=k, **options))

    async def aretrieve(self, query: str, *, k: int = 8, **options: Unpack[SearchOptions]) -> list[Passage]:
        """Like `retrieve`."""
        request: WebRequest[Any] = search_request(query, options)
        request = attrs.evolve(
            request, options={**request.options, "read": True, "k": whole_number("k", k, 1)}
        )
        found: Retrieved = await loop.arun(self._handle.perform(self._caller, request))
        return found.best

    def fetch(self, url: str, **options: Unpack[FetchOptions]) -> Page:
        """Read a page: the passages that answer `query`, the matches of `find`, or else on from `start`."""
        return loop.run(self._fetch(url, options))

    async def afetch(self, url: str, **options: Unpack[FetchOptions]) -> Page:
        """Like `fetch`."""
        return await loop.arun(self._fetch(url, options))

    def conversation(self, id: str | None = None) -> "Conversation":  # noqa: A002
        """Begin a conversation, or continue the one with this id from any process."""
        chosen = os.urandom(16).hex() if id is None else identifier("A conversation's id", id)
        chosen = self._engine.secrets.redact_name(chosen)
        return Conversation(self._handle, attrs.evolve(self._caller, conversation=chosen))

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
        has_caps = account is not None or budget is not None
        account = account and self._engine.secrets.redact_name(account)
        limits = Caller(
            domains=DomainRules.parse(allowed_domains, blocked_domains),
            budgets=((account or "", structure(Budget, budget or {}, "budget")),) if has_caps else (),
            live_fetch=live_fetch,
            known_urls_only=known_urls_only,
        )
        view = copy.copy(self)
        view._caller = self._caller.narrowed(limits)
        return view

    def usage(self, since: date | None = None) -> list[Usage]:
        """Return spend, cache hits and latency by provider, from a UTC day on.

        A conversation gives only its own, and so does a view with an `account`.
        """
        return loop.run(self.ausage(since))

    async def ausage(self, since: date | None = None) -> list[Usage]:
        """Like `usage`."""

        async def on_loop() -> list[Usage]:
            return await self._engine.records.usage(self._caller, since)

        return await loop.arun(on_loop())

    def usage_by(
        self, kind: Literal["account", "conversation"], since: date | None = None
    ) -> dict[str, list[Usage]]:
        """Return `usage` for each account, such as a gateway key, or for each conversation."""

        async def on_loop() -> dict[str, list[Usage]]:
            return await self._engine.records.usage_by(kind, self._caller, since)

        return loop.run(on_loop())

    def toolbox(self, **options: Unpack[ToolOptions]) -> Toolbox:
        """Return the two tools independent of any protocol, for building an integration."""
        return Toolbox(self._handle, self._caller, options)

    def tools(self, protocol: str, **options: Any) -> "Tools":
        """Return the two tools for `responses`, `anthropic`, `chat`, `gemini`, `bedrock` or another protocol.

        The options are those of `ToolOptions`, and the adapter's own.
        """
        from groundwire._tools.runner import Tools

        own = self._engine.plugins.registry.load("adapter", protocol).Settings
        for_adapter = {name: options.pop(name) for name in attrs.fields_dict(own) if name in options}
        evidence = self.aevidence if isinstance(self, Conversation) else None
        return Tools(self.toolbox(**options), self.adapter(protocol, **for_adapter), evidence)

    def adapter(self, protocol: str, **options: Any) -> "ProtocolAdapter[Any]":
        """Return the adapter that reads and writes a protocol's messages."""
        return self._engine.plugins.adapters.get(protocol, options)

    def model(self, name: str, http: "httpx.AsyncClient | None" = None) -> "ModelClient":
        """Return the client for an entry of `[models]`, a preset, or `preset/model`; else a `ConfigError`.

        To send requests with it, give it a `service_client()` that you close when you are done.
        """
        from groundwire._net.service_client import service_client

        return self._engine.model(name, http or service_client())

    def redact(self, text: str) -> str:
        """Mask every key that is in use."""
        return self._engine.secrets.redact(text)

    @property
    def _engine(self) -> Engine:
        return self._handle.engine

    def _search(self, query: str, options: SearchOptions) -> Coroutine[Any, Any, SearchResults]:
        return self._handle.perform(self._caller, search_request(query, options))

    def _fetch(self, url: str, options: FetchOptions) -> Coroutine[Any, Any, Page]:
        return self._handle.perform(self._caller, fetch_request(url, options))


class Conversation(Access):
    """A series of calls whose sources, history and spending are recorded under one id.

    `Web.conversation` makes one. Its state is in the record store, so any process can continue it.
    """

    @property
    def id(self) -> str:
        """Pass it to `Web.conversation` to continue, in any process that shares the record store."""
        assert self._caller.conversation is not None
        return self._caller.conversation

    def __repr__(self) -> str:
        return f"Conversation({self.id!r})"

    def sources(self) -> list[Source]:
        """Return each page that this conversation was shown, once, in the order shown."""
        return distinct_sources(self.evidence())

    async def asources(self) -> list[Source]:
        """Like `sources`."""
        return distinct_sources(await self.aevidence())

    def evidence(self) -> list[Evidence]:
        """Return the text that each call showed of each source."""
        return loop.run(self.aevidence())

    async def aevidence(self) -> list[Evidence]:
        """Like `evidence`."""
        return await self._use(ConversationRecords.evidence)

    def add_evidence(self, evidence: Iterable[Evidence], provider: str = "external") -> None:
        """Record what something else showed the model, such as a vendor's hosted search."""
        loop.run(self.aadd_evidence(evidence, provider))

    async def aadd_evidence(self, evidence: Iterable[Evidence], provider: str = "external") -> None:
        """Like `add_evidence`."""
        await self._use(partial(ConversationRecords.add_evidence, evidence=list(evidence), provider=provider))

    def verify(self, answer: str, *, judge: str | None = None) -> "Verification":
        """Check an answer's citations against the text that was shown. `judge` names a model to ask too."""
        return loop.run(self.averify(answer, judge=judge))

    async def averify(self, answer: str, *, judge: str | None = None) -> "Verification":
        """Like `verify`."""
        from groundwire._verify import verify as checks

        async def check(records: ConversationRecords) -> "Verification":
            evidence = await records.evidence()
            verification = await asyncio.to_thread(checks.verify, answer, evidence)
            if judge is None:
                return verification
            return await checks.judge(verification, evidence, self._engine.model(judge).reply_to)

        return await self._use(check)

    def ask(
        self, question: str, *, model: str, mode: str = "agentic", **options: Unpack["AskOptions"]
    ) -> "Answer":
        """Have a model answer with the two tools, going on from this conversation's earlier questions."""
        return loop.relay(self._asking(question, model, mode, options), operator.call)

    async def aask(
        self, question: str, *, model: str, mode: str = "agentic", **options: Unpack["AskOptions"]
    ) -> "Answer":
        """Like `ask`."""
        return await loop.arelay(self._asking(question, model, mode, options), operator.call)

    def allow_urls(self, text: str) -> None:
        """Let the model open the URLs in the user's text where `known_urls_only` is on."""
        loop.run(self.aallow_urls(text))

    async def aallow_urls(self, text: str) -> None:
        """Like `allow_urls`."""
        from groundwire._text.links import urls_in

        await self._use(partial(ConversationRecords.allow_urls, urls=urls_in(text)))

    def append(self, journal: str, entry: object) -> None:
        """Keep a JSON value with the conversation, at the end of a named list. Known keys are masked."""
        loop.run(self.aappend(journal, entry))

    async def aappend(self, journal: str, entry: object) -> None:
        """Like `append`."""
        await self._use(lambda records: records.append(journal, entry))

    def entries(self, journal: str) -> list[Any]:
        """Return what was appended to a list, oldest first."""
        return loop.run(self.aentries(journal))

    async def aentries(self, journal: str) -> list[Any]:
        """Like `entries`."""
        return await self._use(lambda records: records.entries(journal))

    def spent(self) -> Spent:
        """Return what counts against the conversation's caps."""
        return loop.run(self.aspent())

    async def aspent(self) -> Spent:
        """Like `spent`."""
        return await self._use(ConversationRecords.spent)

    def delete(self) -> int:
        """Remove its records, texts and history, and return the number of records.

        Its own caps begin afresh. What it spent still counts against the day's.
        """
        return loop.run(self.adelete())

    async def adelete(self) -> int:
        """Like `delete`."""
        return await self._use(lambda _: self._engine.records.forget(conversation=self.id))

    async def _use(self, work: Callable[[ConversationRecords], Awaitable[T]]) -> T:
        async def on_loop() -> T:
            return await work(ConversationRecords(self._engine.records, self.id))

        return await loop.arun(on_loop())

    def _asking(self, question: str, model: str, mode: str, given: "AskOptions") -> Relayed["Answer"]:
        """Check the arguments now, and return the work."""
        from groundwire._ask.modes import answer, checked_options
        from groundwire._ask.research import Research

        options = checked_options(question, model, mode, given)
        for_tools = {name: value for name, value in options.items() if name in ToolOptions.__annotations__}

        async def work(send: loop.Send) -> "Answer":
            engine, toolbox = self._engine, Toolbox(self._handle, self._caller, for_tools)
            records = ConversationRecords(engine.records, self.id)
            research = Research(engine.model(model), toolbox, records, options, send)
            return await answer(research, question, mode)

        return work
