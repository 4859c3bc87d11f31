"""One call from start to record: the policy check, the deadline, the attempts and their cost."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from time import perf_counter
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import attrs
from propcache.api import cached_property

from groundwire._base.domains import DomainRules
from groundwire._base.secrets import MASK
from groundwire._runtime.budget import Caller, Spending
from groundwire._text.clean import shorten
from groundwire._types.records import Attempt, CallRecord
from groundwire._types.results import Page, SearchResults, Source
from groundwire.errors import (
    BudgetExceeded,
    DeadlineExceeded,
    GroundwireError,
    Outage,
    PolicyRefused,
    ProviderError,
    StoreError,
)

if TYPE_CHECKING:
    from groundwire._web.engine import Engine

log = logging.getLogger("groundwire")

R = TypeVar("R", SearchResults, Page)


@attrs.define
class Charge:
    """What an attempt costs. Its maker may correct it from the reply."""

    usd: float


class Call:
    """The ledger of one search or fetch."""

    domains: DomainRules
    """The operator's rules, narrowed by the caller's."""

    deadline: float
    """In the event loop's time."""

    def __init__(
        self,
        engine: "Engine",
        caller: Caller,
        tool: Literal["search", "fetch"],
        request: str,
        options: Mapping[str, Any],
    ) -> None:
        self.engine = engine
        self.caller = caller
        self.id = engine.new_call_id()
        self.started_at = self.now()
        self.attempts: list[Attempt] = []

        self.usd_saved = 0.0
        """A service sets it to what a cached answer first cost."""

        self.was_refused = False
        """Whether a request was not sent because this caller could not pay for it."""

        self._tool, self._request = tool, request
        self._options: Mapping[str, Any] = options
        self._started = perf_counter()

    def now(self) -> datetime:
        """Return the time by the `Web`'s clock."""
        return datetime.fromtimestamp(self.engine.clock(), UTC)

    @property
    def usd(self) -> float:
        """What the attempts so far have cost."""
        return round(sum(attempt.usd for attempt in self.attempts), 9)

    async def perform(self, work: Callable[[], Awaitable[R]], timeout: float) -> R:
        """Run a service's work under the policy and the deadline, and commit the record before returning."""
        engine, task = self.engine, asyncio.current_task()
        assert task is not None
        engine.retention.begin(engine.records)
        engine.running.add(task)
        try:
            result = await self._within(work, timeout)
        except BaseException as error:
            if isinstance(error, GroundwireError):
                error.args = (engine.redact(str(error)),)
            await self._commit(**self._describe_failure(error))
            raise
        else:
            await self._commit(outcome="ok", **self._describe(result))
            return result
        finally:
            engine.running.discard(task)

    @asynccontextmanager
    async def attempt(
        self, provider: str, usd: float = 0.0, *, counted: bool = True
    ) -> AsyncIterator[Charge]:
        """Wrap one request: refuse it past a cap, else time, price and record it.

        A request that the service refused costs no money. One that timed out or was cancelled may have been
        billed, so it keeps its price. `counted=False` is for work on this machine.
        """
        if counted:
            try:
                await self._purse.reserve(self.engine.records, usd)
            except (BudgetExceeded, StoreError):
                self.was_refused = True
                raise
        charge, started_at, started = Charge(usd), self.now(), perf_counter()
        ending: dict[str, Any] = {"outcome": "ok"}
        try:
            yield charge
        except BaseException as error:
            ending = self._describe_failure(error)
            if isinstance(error, ProviderError):
                charge.usd = 0.0
            raise
        finally:
            seconds = perf_counter() - started
            attempt = Attempt(
                provider=provider, started_at=started_at, seconds=seconds, usd=charge.usd, **ending
            )
            self.attempts.append(attempt)
            self.engine.emit(attempt)
            if counted and charge.usd != usd:
                await self._purse.correct(self.engine.records, usd, charge.usd)

    def outage_from(self, error: Exception) -> Outage:
        """Describe a plugin's own bug as a failure of its service, so that the next one is tried."""
        return Outage(f"failed unexpectedly ({shorten(self.engine.redact(repr(error)), 200)})")

    @cached_property
    def _purse(self) -> Spending:
        settings, day = self.engine.settings, self.started_at.date()
        # Nothing must be spent on results that can be neither returned nor counted.
        return Spending(
            settings.namespace, settings.budget, self.caller, day, prepay=not self.engine.records_work
        )

    async def _within(self, work: Callable[[], Awaitable[R]], timeout: float) -> R:
        self.domains = self.engine.configuration.ceiling.domains().narrowed(self.caller.domains)
        options: Mapping[str, Any] = self._options
        sites = [*options.get("allowed_domains", ()), *options.get("blocked_domains", ())]
        if (address := self._request if self._tool == "fetch" else " ".join(sites)) and (
            MASK in address or self.engine.secrets.occur_in(address)  # A model's words arrive masked.
        ):
            self._request, self._options = MASK, {}
            raise PolicyRefused("The address holds one of this program's keys, so it was not sent.")
        self.deadline = asyncio.get_running_loop().time() + timeout
        try:
            async with asyncio.timeout_at(self.deadline):
                return await work()
        except DeadlineExceeded:
            raise
        except TimeoutError:
            message = f"The {self._tool} did not finish within {timeout:g} s ({self._tool}.timeout)."
            raise DeadlineExceeded(message) from None

    def _describe_failure(self, error: BaseException) -> dict[str, Any]:
        if isinstance(error, GroundwireError):
            return {"outcome": error.code, "error": self.engine.redact(str(error))}
        if isinstance(error, Exception):
            return {"outcome": GroundwireError.code, "error": self.engine.redact(repr(error))}
        return {"outcome": "cancelled"}

    def _describe(self, result: SearchResults | Page) -> dict[str, Any]:
        keeps_text = self.caller.conversation is not None
        if isinstance(result, Page):
            source = result.as_source()
            sources: tuple[Source, ...] = (source if keeps_text else source.with_text(source.title, ""),)
            provider, text, withheld = result.fetcher, result.content, False
        else:
            sources, provider, text, withheld = (
                result.results,
                result.provider,
                result.text,
                not result.storable,
            )
        if withheld:
            sources = tuple(source.with_text("", "") for source in sources)
        return {
            "provider": provider,
            "cached": result.cached,
            "usd_saved": self.usd_saved,
            "sources": sources,
            "text": text if keeps_text and not withheld else None,
            "withheld": withheld,
        }

    async def _commit(self, **ending: Any) -> None:
        engine = self.engine
        record = CallRecord(
            id=self.id,
            namespace=engine.settings.namespace,
            conversation=self.caller.conversation,
            tool=self._tool,
            request=self._request,
            options=self._options,
            started_at=self.started_at,
            seconds=perf_counter() - self._started,
            usd=self.usd,
            attempts=tuple(self.attempts),
            **ending,
        )
        record = scrubbed(record, engine.scrub)
        try:
            await engine.records.add(record, self._purse.owed() if self.attempts else ())
        except StoreError:
            engine.records_work = False
            raise
        engine.records_work = True
        log.debug("%s %s: %s in %.3f s", record.tool, record.id, record.outcome, record.seconds)
        engine.emit(record)


def scrubbed(record: CallRecord, scrub: Callable[[str], str]) -> CallRecord:
    """Pass each text of a record that came from a caller or from the web through `scrub`."""

    def source(given: Source) -> Source:
        return attrs.evolve(
            given, url=scrub(given.url), title=scrub(given.title), snippet=scrub(given.snippet)
        )

    texts = [record.request, repr(record.options), record.error or "", record.text or ""]
    for each in record.sources:
        texts += each.url, each.title, each.snippet
    if scrub(joined := "\n".join(texts)) == joined:
        return record
    return attrs.evolve(
        record,
        request=scrub(record.request),
        options=in_strings(record.options, scrub),
        error=record.error and scrub(record.error),
        text=record.text and scrub(record.text),
        sources=tuple(map(source, record.sources)),
    )


def in_strings(value: Any, change: Callable[[str], str]) -> Any:
    """Change each string of a JSON value."""
    if isinstance(value, dict):
        return {name: in_strings(each, change) for name, each in value.items()}
    if isinstance(value, list):
        return [in_strings(each, change) for each in value]
    return change(value) if isinstance(value, str) else value
