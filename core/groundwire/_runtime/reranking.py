"""Having the operator's ranker order passages, with word matching to fall back on."""

import asyncio
import logging
import math
from contextvars import Context
from typing import TYPE_CHECKING, Any

from groundwire._contracts.ranker import Ranker
from groundwire._runtime.call import Call
from groundwire._runtime.upstream import FIRST_OPEN_SECONDS, Upstream
from groundwire._settings.schema import PassageSettings
from groundwire.errors import ConfigError, DeadlineExceeded, GroundwireError, Outage

if TYPE_CHECKING:
    from groundwire._text.passages import Ranking

log = logging.getLogger("groundwire")

_BY_WORDS = "{}, so passages were chosen by their words."
_FELL_BACK = _BY_WORDS.format("The ranker did not answer")
_SECONDS_TO_FINISH = 0.5


class Reranker:
    """One ranker, paced, priced and recorded like any other service."""

    def __init__(self, upstream: Upstream[Ranker[Any]], settings: PassageSettings, *, offline: bool) -> None:
        self._upstream, self.timeout, self._offline = upstream, settings.timeout, offline
        self._candidates = settings.candidates or upstream.service.candidates
        self._loading: asyncio.Task[GroundwireError | None] | None = None
        self._patient_until = self._failed_at = math.inf

    async def improve(self, call: Call, query: str, ranking: "Ranking") -> str | None:
        """Change the ranking, or else return a note that says why not."""
        passages = await asyncio.to_thread(ranking.candidates, self._candidates)
        if len(passages) < 2:
            return None
        if self._offline and not self._upstream.service.local:
            return _BY_WORDS.format("Offline mode is on")
        now = asyncio.get_running_loop().time()
        deadline = min(now + self.timeout, call.deadline - _SECONDS_TO_FINISH)
        if not (loading := self._load(retry_after=FIRST_OPEN_SECONDS)).done():
            await asyncio.wait([loading], timeout=min(deadline, self._patient_until) - now)
        if not loading.done():
            return _BY_WORDS.format("The ranker is still loading")
        if isinstance(failure := loading.result(), ConfigError):
            raise ConfigError(str(failure))
        await self._upstream.breaker.refresh()
        if failure or self._upstream.breaker.is_open():
            return _FELL_BACK
        try:
            ranking.rescore(await self._scores(call, query, passages, deadline))
        except GroundwireError as error:
            log.warning("The ranker %s was passed over: %s", self._upstream.name, call.said(error))
            return _FELL_BACK
        return None

    async def check(self) -> None:
        """Load the ranker, however long that takes, and give one on this machine two passages."""
        if failure := await asyncio.shield(self._load(retry_after=0)):
            raise ConfigError(str(failure)) from failure
        if self._upstream.service.local:
            await self._upstream.service.score("tea", ["Tea is a drink.", "It rains."])

    def _load(self, retry_after: float) -> asyncio.Task[GroundwireError | None]:
        """Loading outlives the call that began it. Calls wait for it only during its first `timeout`."""
        if self._loading is None or self._upstream.service.context.clock() >= self._failed_at + retry_after:
            # A source that was down is likely to be slow to fail again.
            if self._loading is None or isinstance(self._loading.result(), ConfigError):
                self._patient_until = asyncio.get_running_loop().time() + self.timeout
            self._failed_at = math.inf
            self._loading = asyncio.create_task(self._failure_to_load(), context=Context())
        return self._loading

    async def _failure_to_load(self) -> GroundwireError | None:
        name, service = self._upstream.name, self._upstream.service
        try:
            await service.load(offline=self._offline)
        except Exception as error:
            self._failed_at = service.context.clock()
            if isinstance(error, ConfigError):
                return error
            # Another error's message could hold a key.
            cause = error if isinstance(error, GroundwireError) else type(error).__name__
            log.warning("%s", failure := Outage(f"The ranker {name} did not load: {cause}"))
            return failure
        return None

    async def _scores(
        self, call: Call, query: str, passages: list[str], deadline: float
    ) -> list[float | None]:
        upstream, now = self._upstream, asyncio.get_running_loop().time()
        await upstream.wait_for_turn(0, 1, deadline)
        async with upstream.attempt(call, 0.0, counted=not upstream.service.local):
            try:
                async with asyncio.timeout_at(deadline):
                    given = await upstream.service.score(query, passages)
            except TimeoutError:
                raise DeadlineExceeded(
                    f"no scores came in {deadline - now:.1f} s (passages.timeout)"
                ) from None
            scores = [None if score is None else float(score) for score in given]
            if len(scores) != len(passages) or any(math.isnan(score or 0) for score in scores):
                raise Outage(f"did not give a score for each of {len(passages)} passages")
        return scores
