"""Choosing whom to ask, and when: failover, retries, hedging and fusion."""

import asyncio
import math
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

import attrs

from groundwire._base.retries import MARGIN_SECONDS, Retries
from groundwire._base.urls import canonical_url
from groundwire._contracts.provider import Query
from groundwire._runtime.call import Call
from groundwire._search.filters import fused
from groundwire._search.provider_client import ProviderClient, SearchAnswer
from groundwire._settings.schema import SearchSettings
from groundwire._types.results import Enforcement
from groundwire.errors import BudgetExceeded, DeadlineExceeded, GroundwireError, ProviderError, StoreError

# A provider is late at this multiple of its usual latency, or after the fixed time while that is unknown.
_LATE_FACTOR = 2.5
_LATE_SECONDS_AT_LEAST = 0.05
_LATE_SECONDS_UNKNOWN = 1.0

# Once one provider has answered, fusion waits this long for the others.
_FUSE_PATIENCE_SECONDS = 3.0

_WEAKEST_FIRST: tuple[Enforcement, ...] = ("unsupported", "local", "native")

Asking = asyncio.Task[SearchAnswer | None]


@attrs.define
class _Candidate:
    provider: ProviderClient
    retries: Retries
    ready_at: float = 0.0
    error: GroundwireError | None = None


class Router:
    """Gets one search answered. Each public method is a strategy."""

    def __init__(
        self, call: Call, query: Query, providers: Sequence[ProviderClient], settings: SearchSettings
    ) -> None:
        self._call = call
        self._query = query
        self._settings = settings
        self._deadline = call.deadline - MARGIN_SECONDS
        self._time = asyncio.get_running_loop().time
        self._candidates = [_Candidate(provider, Retries(settings.retries)) for provider in providers]

    async def failover(self) -> SearchAnswer:
        """Ask each provider in order, and retry only once all have failed."""
        healthy, failing = await self._by_health()
        return await self._first_answer(healthy + failing) or self._fail()

    async def hedge(self) -> SearchAnswer:
        """Like failover, but ask the next provider as soon as one is late, and take the first answer."""
        healthy, failing = await self._by_health()
        async with _abandoning() as asking:
            for candidate in healthy:
                asking.append(asyncio.create_task(self._try(candidate, self._deadline)))
                patience = None if candidate is healthy[-1] else self._late_after(candidate.provider)
                if answer := await _any_answer(asking, patience):
                    return answer
        return await self._first_answer(healthy + failing) or self._fail()

    async def fuse(self) -> SearchAnswer:
        """Ask all at once, and merge their rankings."""
        healthy, failing = await self._by_health()
        async with _abandoning() as asking:
            asking += [asyncio.create_task(self._first_answer([candidate])) for candidate in healthy]
            if await _any_answer(asking, None):
                await asyncio.wait(asking, timeout=_FUSE_PATIENCE_SECONDS)
            answers = [answer for task in asking if task.done() and (answer := task.result())]
        return self._merged(answers or [await self._first_answer(failing) or self._fail()])

    async def _by_health(self) -> tuple[list[_Candidate], list[_Candidate]]:
        healthy: list[_Candidate] = []
        failing: list[_Candidate] = []
        for candidate in self._candidates:
            breaker = candidate.provider.upstream.breaker
            await breaker.refresh()
            (failing if (is_open := breaker.is_open()) else healthy).append(candidate)
            if is_open and not breaker.pause_left():
                candidate.retries.left = 0
        return healthy, failing

    async def _first_answer(self, candidates: list[_Candidate]) -> SearchAnswer | None:
        while waiting := [c for c in candidates if c.ready_at < self._deadline]:
            candidate = min(waiting, key=lambda c: c.ready_at)
            if (wait := candidate.ready_at - self._time()) > 0:
                await asyncio.sleep(wait)
                await candidate.provider.upstream.breaker.refresh()
            now = self._time()
            # A provider that hangs must leave time for those not asked yet.
            leaves_time = any(c.error is None for c in waiting if c is not candidate)
            deadline = (now + self._deadline) / 2 if leaves_time else self._deadline
            if answer := await self._try(candidate, deadline):
                return answer
        return None

    async def _try(self, candidate: _Candidate, deadline: float) -> SearchAnswer | None:
        try:
            return await candidate.provider.ask(self._call, self._query, deadline)
        except (ProviderError, DeadlineExceeded, BudgetExceeded, StoreError) as error:
            # A provider that the budget refuses may be followed by a cheaper or a free one.
            candidate.error = error
            retryable = isinstance(error, DeadlineExceeded) or getattr(error, "retryable", False)
            wait = candidate.retries.take(getattr(error, "retry_after", None)) if retryable else None
            candidate.ready_at = math.inf if wait is None else self._time() + wait
            return None

    def _late_after(self, provider: ProviderClient) -> float:
        usual = provider.usual_seconds()
        late = _LATE_SECONDS_UNKNOWN if usual is None else max(usual * _LATE_FACTOR, _LATE_SECONDS_AT_LEAST)
        return min(self._settings.hedge_after or late, (self._deadline - self._time()) / 2)

    def _merged(self, answers: list[SearchAnswer]) -> SearchAnswer:
        answered = [answer.provider for answer in answers]
        missing = [c.provider.name for c in self._candidates if c.provider.name not in answered]
        notes = [note for answer in answers for note in answer.notes]
        if missing:
            notes.append(f"These results lack those of {', '.join(missing)}, which did not answer.")
        sources = fused((answer.sources for answer in answers), self._query.count)
        texts = {canonical_url(url): text for answer in answers[::-1] for url, text in answer.texts.items()}
        return SearchAnswer(
            sources=tuple(sources),
            texts={s.url: text for s in sources if texts and (text := texts.get(canonical_url(s.url)))},
            provider="+".join(answered),
            filters={
                name: min((answer.filters[name] for answer in answers), key=_WEAKEST_FIRST.index)
                for name in answers[0].filters
            },
            notes=tuple(dict.fromkeys(notes)),
            usd=sum(answer.usd for answer in answers),
            storable=all(answer.storable for answer in answers),
            complete=not missing,
        )

    def _fail(self) -> SearchAnswer:
        """Raise the providers' common kind of error, with what each said."""
        errors = {c.provider.name: c.error for c in self._candidates if c.error}
        kinds = {type(error) for error in errors.values()} or {DeadlineExceeded}
        # These concern this caller alone. As a `ProviderError` they would fail those who share the request.
        personal = [kind for kind in (BudgetExceeded, StoreError) if kind in kinds]
        if personal and len(kinds) == 1:
            raise personal[0](str(next(iter(errors.values()))))
        kind = personal[0] if personal else kinds.pop() if len(kinds) == 1 else ProviderError
        said = "; ".join(f"{name}: {str(error).rstrip('.')}" for name, error in errors.items())
        failure = kind(f"The search failed. {said or 'No time was left'}.")
        if isinstance(failure, ProviderError):
            waits = [wait for error in errors.values() if (wait := getattr(error, "retry_after", None))]
            failure.retry_after = min(waits, default=None)
        raise failure


@asynccontextmanager
async def _abandoning() -> AsyncIterator[list[Asking]]:
    """Cancel what is still being asked at the end, and wait until its attempts are in the ledger."""
    asking: list[Asking] = []
    try:
        yield asking
    finally:
        for task in asking:
            task.cancel()
        await asyncio.gather(*asking, return_exceptions=True)


async def _any_answer(asking: list[Asking], patience: float | None) -> SearchAnswer | None:
    """Wait for an answer. With `patience`, give up after that long or at the next failure."""
    while True:
        for task in asking:
            if task.done() and (answer := task.result()):
                return answer
        running = [task for task in asking if not task.done()]
        if not running or patience == 0:
            return None
        await asyncio.wait(running, timeout=patience, return_when=asyncio.FIRST_COMPLETED)
        if patience is not None:
            patience = 0
