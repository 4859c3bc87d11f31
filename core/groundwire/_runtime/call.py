"""One call from start to record: the policy, the deadline, the attempts and their cost."""

import asyncio
import logging
import os
import re
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from itertools import count
from time import perf_counter, time_ns
from typing import Any, Generic, Protocol, TypeVar

import attrs

from groundwire._base.domains import DomainRules
from groundwire._base.secrets import MASK, Secrets
from groundwire._base.urls import mask_credentials
from groundwire._contracts.stores import RecordStore
from groundwire._runtime.budget import Caller, Spending
from groundwire._settings.policy import LivePolicy
from groundwire._settings.schema import Settings
from groundwire._types.documents import Document
from groundwire._types.messages import with_strings
from groundwire._types.options import WebRequest
from groundwire._types.records import Attempt, CallRecord
from groundwire._types.results import Page, SearchResults, Source
from groundwire.errors import DeadlineExceeded, GroundwireError, PolicyRefused, StoreError

log = logging.getLogger("groundwire")

_MASKED = re.compile(rf"(?<![a-z]){re.escape(MASK)}")


@attrs.frozen
class Opened:
    """A whole page that a search reads. What is shown of it goes into the search's record."""

    document: Document
    fetcher: str
    cached: bool
    usd: float


T = TypeVar("T")
Result = TypeVar("Result", bound=SearchResults | Page | Opened, covariant=True)


@attrs.frozen(kw_only=True)
class Call:
    """A search or a fetch while it runs."""

    caller: Caller

    domains: DomainRules
    """The operator's rules, narrowed by the caller's and the request's."""

    deadline: float
    """In the event loop's time."""

    spending: Spending
    attempts: list[Attempt]
    _ledger: "Ledger"

    def now(self) -> datetime:
        """Return the time by the `Web`'s clock."""
        return self._ledger.now()

    def within(self, seconds: float) -> "Call":
        """Return this call with a deadline that is at most so far away."""
        return attrs.evolve(self, deadline=min(self.deadline, asyncio.get_running_loop().time() + seconds))

    def said(self, error: GroundwireError) -> str:
        """Return an error's message without keys."""
        return self._ledger.scrub(str(error))

    def note(self, name: str, at: datetime, started: float, usd: float, error: BaseException | None) -> None:
        """Add an attempt that has ended. `started` is by `perf_counter`."""
        seconds, ending = perf_counter() - started, self._ledger.ending(error)
        self.attempts.append(Attempt(provider=name, started_at=at, seconds=seconds, usd=usd, **ending))
        self._ledger.emit(self.attempts[-1])


class Service(Protocol[Result]):
    """What answers one of the two tools."""

    @property
    def timeout(self) -> float: ...

    async def answer(self, call: Call, request: WebRequest[Any], /) -> tuple[Result, float]:
        """Return the result, and what it first cost if it comes from the cache."""


@attrs.frozen
class OneCall(Generic[Result]):
    """A service for one call."""

    work: Callable[[Call], Awaitable[tuple[Result, float]]]
    timeout: float

    async def answer(self, call: Call, _: WebRequest[Any]) -> tuple[Result, float]:
        return await self.work(call)


class Ledger:
    """Runs calls, and commits the record of each before its result is returned."""

    def __init__(
        self,
        settings: Settings,
        policy: LivePolicy,
        store: RecordStore[Any],
        secrets: Secrets,
        clock: Callable[[], float],
        observe: Callable[[Attempt | CallRecord], None] | None,
    ) -> None:
        self.settings, self.store = settings, store
        self._policy, self._secrets, self._clock, self._observe = policy, secrets, clock, observe
        self._token, self._numbers = os.urandom(4).hex(), count()

        self.running: set[asyncio.Task[Any] | None] = set()

        self._store_works = False
        """Until a record has been written, nothing is spent on results that may have to be thrown away."""

    async def run(self, service: Service[Result], caller: Caller, request: WebRequest[Any]) -> Result:
        """The one way in which a search or a fetch is made."""
        call_id, started_at, started = self.new_id(), self.now(), perf_counter()
        spending = Spending(
            self.store, self.settings, caller, started_at.date(), prepay=not self._store_works
        )
        attempts: list[Attempt] = []
        ending: dict[str, Any]
        self.running.add(task := asyncio.current_task())
        try:
            if self._holds_a_key(request):
                request = WebRequest(request.tool, MASK, {})
                raise PolicyRefused("The address holds one of this program's keys, so it was not sent.")
            call = Call(
                caller=caller,
                domains=self._policy.domains().narrowed(caller.domains).narrowed(request.domains),
                deadline=asyncio.get_running_loop().time() + service.timeout,
                spending=spending,
                attempts=attempts,
                ledger=self,
            )
            result, usd_saved = await in_time(service.answer, call, request, service.timeout)
            ending = _shown(result, keeps_text=caller.conversation is not None) | {"usd_saved": usd_saved}
            return result
        except BaseException as error:
            if isinstance(error, GroundwireError):
                error.args = (self._secrets.redact(str(error)),)
            ending = self.ending(error)
            raise
        finally:
            record = CallRecord(
                id=call_id,
                namespace=self.settings.namespace,
                conversation=caller.conversation,
                tool=request.tool,
                request=request.subject,
                options=_recorded(request),
                started_at=started_at,
                seconds=perf_counter() - started,
                usd=cost_of(attempts),
                attempts=tuple(attempts),
                accounts=caller.accounts,
                **ending,
            )
            try:
                record = await self.commit(record, spending)
            finally:
                self.running.discard(task)
            log.debug("%s %s: %s in %.3f s", record.tool, record.id, record.outcome, record.seconds)
            self.emit(record)

    async def commit(self, record: CallRecord, spending: Spending | None = None) -> CallRecord:
        """Keep a record, without its keys and the credentials of its URLs, and return it as it was kept."""
        texts = [record.request, repr(record.options), record.error or "", record.text or ""]
        for source in record.sources:
            texts += source.url, source.title, source.snippet, source.passages or ""
        if self.scrub(joined := "\n".join(texts)) != joined:
            fields = ("request", "options", "error", "text", "sources")
            record = attrs.evolve(record, **{f: with_strings(getattr(record, f), self.scrub) for f in fields})
        try:
            await self.store.add(record, spending.owed() if spending else ())
        except StoreError:
            self._store_works = False
            raise
        self._store_works = True
        return record

    def scrub(self, text: str) -> str:
        """Mask keys, and the credentials in URLs, in a text that is kept or sent to a provider."""
        return mask_credentials(self._secrets.redact_content(text))

    def new_id(self) -> str:
        """Return an id that is unique among processes and sorts by time."""
        return f"{time_ns():016x}{self._token}{next(self._numbers) & 0xFFFF:04x}"

    def now(self) -> datetime:
        """Return the time by the `Web`'s clock."""
        return datetime.fromtimestamp(self._clock(), UTC)

    def emit(self, event: Attempt | CallRecord) -> None:
        """Tell the observers."""
        if self._observe:
            self._observe(event)

    def ending(self, error: BaseException | None) -> dict[str, Any]:
        """Describe how an attempt or a call ended, in the fields that both have."""
        if isinstance(error, GroundwireError):
            return {"outcome": error.code, "error": self._secrets.redact(str(error))}
        if isinstance(error, Exception):
            return {"outcome": GroundwireError.code, "error": self._secrets.redact(repr(error))}
        return {"outcome": "ok" if error is None else "cancelled"}

    def _holds_a_key(self, request: WebRequest[Any]) -> bool:
        if request.tool == "search":
            domains = request.domains
            return any(map(self._secrets.occur_in, (*(domains.allowed or ()), *domains.blocked)))
        # A model's words have passed the mask already.
        return self._secrets.occur_in(request.subject) or (
            request.by_model and bool(_MASKED.search(request.subject))
        )


async def in_time(
    work: Callable[[Call, WebRequest[Any]], Awaitable[T]],
    call: Call,
    request: WebRequest[Any],
    timeout: float,
) -> T:
    """Do the work by the call's deadline, or else raise an error that names the `timeout` that set it."""
    try:
        async with asyncio.timeout_at(call.deadline) as timer:
            return await work(call, request)
    except TimeoutError as error:
        if isinstance(error, DeadlineExceeded) and not timer.expired():
            raise
        limit = f"{timeout:g} s ({request.tool}.timeout)"
        raise DeadlineExceeded(f"The {request.tool} did not finish within {limit}.") from None


def cost_of(attempts: list[Attempt]) -> float:
    """Return US dollars."""
    return round(sum([attempt.usd for attempt in attempts]), 9)


def _recorded(request: WebRequest[Any]) -> dict[str, Any]:
    options = {name: value for name, value in request.options.items() if value and name != "max_chars"}
    return options | {"location": attrs.asdict(options["location"])} if "location" in options else options


def _shown(result: SearchResults | Page | Opened, keeps_text: bool) -> dict[str, Any]:
    if isinstance(result, Opened):
        return {"outcome": "ok", "provider": result.fetcher, "cached": result.cached}
    if isinstance(result, Page):
        source = result.as_source()
        sources: tuple[Source, ...] = (source if keeps_text else source.with_text(source.title, ""),)
        provider, text, withheld = result.fetcher, result.content, False
    else:
        sources, provider, text, withheld = result.results, result.provider, result.text, not result.storable
        if not keeps_text:
            sources = tuple(attrs.evolve(hit, passages="") if hit.passages else hit for hit in sources)
    return {
        "outcome": "ok",
        "provider": provider,
        "cached": result.cached,
        "sources": tuple(source.bare() for source in sources) if withheld else sources,
        "text": text if keeps_text and not withheld else None,
        "withheld": withheld,
    }
