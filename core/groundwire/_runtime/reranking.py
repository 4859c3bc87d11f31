"""Having the operator's ranker order passages, with word matching to fall back on."""

import asyncio
import logging
import math
from typing import TYPE_CHECKING, Any

from groundwire._contracts.ranker import Ranker
from groundwire._runtime.call import Call
from groundwire._runtime.upstream import Upstream
from groundwire._settings.schema import PassageSettings
from groundwire.errors import DeadlineExceeded, GroundwireError, Outage

if TYPE_CHECKING:
    from groundwire._text.passages import Ranking

log = logging.getLogger("groundwire")

_FELL_BACK = "The ranker did not answer, so passages were chosen by their words."
_SECONDS_TO_FINISH = 0.5


class Reranker:
    """One ranker, paced, priced and recorded like any other service."""

    def __init__(self, upstream: Upstream[Ranker[Any]], settings: PassageSettings) -> None:
        self._upstream, self.timeout = upstream, settings.timeout
        self._candidates = settings.candidates or upstream.service.candidates

    async def improve(self, call: Call, query: str, ranking: "Ranking") -> str | None:
        """Change the ranking, or else return a note that says why not."""
        passages = await asyncio.to_thread(ranking.candidates, self._candidates)
        if len(passages) < 2:
            return None
        await self._upstream.breaker.refresh()
        if self._upstream.breaker.is_open():
            return _FELL_BACK
        try:
            ranking.rescore(await self._scores(call, query, passages))
        except GroundwireError as error:
            log.warning("The ranker %s was passed over: %s", self._upstream.name, call.said(error))
            return _FELL_BACK
        return None

    async def check(self) -> None:
        """Give a ranker on this machine two passages, so that it has to load its model."""
        if self._upstream.service.local:
            await self._upstream.service.score("tea", ["Tea is a drink.", "It rains."])

    async def _scores(self, call: Call, query: str, passages: list[str]) -> list[float]:
        upstream, now = self._upstream, asyncio.get_running_loop().time()
        deadline = min(now + self.timeout, call.deadline - _SECONDS_TO_FINISH)
        await upstream.wait_for_turn(0, 1, deadline)
        async with upstream.attempt(call, 0.0, counted=not upstream.service.local):
            try:
                async with asyncio.timeout_at(deadline):
                    scores = list(map(float, await upstream.service.score(query, passages)))
            except TimeoutError:
                raise DeadlineExceeded(
                    f"no scores came in {deadline - now:.1f} s (passages.timeout)"
                ) from None
            if len(scores) != len(passages) or any(map(math.isnan, scores)):
                raise Outage(f"did not give a score for each of {len(passages)} passages")
        return scores
