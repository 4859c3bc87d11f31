"""The tests that every ranker must pass."""

import asyncio
import math
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import aclosing, nullcontext
from typing import Any, ClassVar, TypeVar

from groundwire._contracts.ranker import Ranker
from groundwire._testing.plugins import make_plugin, web_with
from groundwire._testing.services import HttpReply, HttpRequest, LoopbackServer, ServiceContract

T = TypeVar("T")

_QUERY = "When does the last ferry leave?"
_ANSWER = "The last ferry leaves at 21:40."
_OTHERS = ("Green tea steeps for two minutes.", "A barrage gives tidal power.", "The museum is closed.")
_PASSAGES = (*_OTHERS[:2], _ANSWER, *_OTHERS[2:])
_AWKWARD = (
    "潮汐发电 и énergie 🌊",
    '"\\ [SEP] </s> {0} %s',
    "—",
    "x" * 2000,
    "ferry " * 2000,
    _ANSWER,
    _ANSWER,
)


async def _scores(query: str, passages: Sequence[str], ranker: Ranker[Any]) -> list[float | None]:
    scores = list(await ranker.score(query, passages))
    assert len(scores) == len(passages), f"{len(passages)} passages got {len(scores)} scores"
    assert not any(math.isnan(score or 0) for score in scores), f"A score is not a number: {scores}"
    return scores


def _assert_answer_is_first(passages: Sequence[str], scores: Sequence[float | None]) -> None:
    others = dict(zip(passages, scores, strict=True))
    best = others.pop(_ANSWER)
    is_first = best is not None and all(score is None or score < best for score in others.values())
    assert is_first, f"For {_QUERY!r}, {_ANSWER!r} got {best}, and the others {others}"


class RankerContract:
    """For a ranker that works on this machine. Subclass it as `TestSomething`, and give it `plugin`."""

    plugin: ClassVar[type[Any]]
    settings: ClassVar[Mapping[str, Any]] = {}

    def _server(self) -> LoopbackServer | None:
        return None

    def _table(self, server: LoopbackServer | None) -> dict[str, Any]:
        return dict(self.settings)

    def _with_ranker(self, use: Callable[[Ranker[Any]], Awaitable[T]]) -> T:
        async def main(settings: dict[str, Any]) -> T:
            async with aclosing(make_plugin(self.plugin, **settings)) as ranker:
                await ranker.load(offline=False)
                return await use(ranker)

        with self._server() or nullcontext() as server:
            return asyncio.run(main(self._table(server)))

    def test_the_answer_scores_highest_wherever_it_stands(self) -> None:
        async def use(ranker: Ranker[Any]) -> None:
            orders = [(*_OTHERS[:at], _ANSWER, *_OTHERS[at:]) for at in range(len(_PASSAGES))]
            at_once = await asyncio.gather(*(_scores(_QUERY, passages, ranker) for passages in orders))
            for passages, scores in zip(orders, at_once, strict=True):
                _assert_answer_is_first(passages, scores)

        self._with_ranker(use)

    def test_it_takes_any_text_and_all_its_candidates(self) -> None:
        async def use(ranker: Ranker[Any]) -> None:
            for query in (_QUERY, *_AWKWARD[:5]):
                await _scores(query, _AWKWARD, ranker)
            many = [*(f"Room {number} is closed." for number in range(ranker.candidates - 1)), _ANSWER]
            _assert_answer_is_first(many, await _scores(_QUERY, many, ranker))

        self._with_ranker(use)

    def test_it_leaves_the_event_loop_free(self) -> None:
        async def use(ranker: Ranker[Any]) -> None:
            scoring = asyncio.ensure_future(ranker.score(_QUERY, _PASSAGES))
            await asyncio.sleep(0)
            assert not scoring.done(), "`score` never waits, so it works on the event loop; use a thread"
            await scoring

        self._with_ranker(use)

    def test_a_cancelled_call_does_not_spoil_the_next(self) -> None:
        async def use(ranker: Ranker[Any]) -> None:
            scoring = asyncio.ensure_future(ranker.score(_QUERY, _OTHERS))
            await asyncio.sleep(0)
            scoring.cancel()
            _assert_answer_is_first(_PASSAGES, await _scores(_QUERY, _PASSAGES, ranker))

        self._with_ranker(use)

    def test_it_serves_a_web(self) -> None:
        text = "\n\n".join(f"## Notice\n\n{passage}" for passage in (*_OTHERS * 6, _ANSWER))
        with (
            LoopbackServer(lambda _: HttpReply(200, text, {"Content-Type": "text/markdown"})) as site,
            self._server() or nullcontext() as server,
        ):
            passages, fetch = {"ranker": "tested", **self._table(server)}, {"allow_private": [site.address]}
            with web_with("groundwire_rankers", self.plugin, passages=passages, fetch=fetch) as web:
                web.check()
                page = web.fetch(site.url, query=_QUERY, max_chars=500)
                last = next(web.records()).attempts[-1]
        assert (last.provider, last.outcome) == ("tested", "ok"), f"The last attempt was {last}"
        assert _ANSWER in page.content, f"The passages are {page.content!r}"


class ServiceRankerContract(RankerContract, ServiceContract):
    """The same for a ranker that calls a service. Give it `errors` and `answer` too."""

    @abstractmethod
    def answer(self, request: HttpRequest, score: Callable[[str], float]) -> HttpReply:
        """Return the reply that gives each passage in the request its `score`. It may `assert` too."""

    def _server(self) -> LoopbackServer:
        return LoopbackServer(self._succeed)

    def _table(self, server: LoopbackServer | None) -> dict[str, Any]:
        return {**self._settings(), "base_url": server and server.url}

    async def _use(self, plugin: Any) -> object:
        await plugin.load(offline=False)
        return await _scores(_QUERY, _PASSAGES, plugin)

    def _succeed(self, request: HttpRequest) -> HttpReply:
        return self.answer(request, lambda passage: 0.9 if _ANSWER in passage else 0.5 / (1 + len(passage)))

    def test_the_query_arrives_as_it_was_written(self) -> None:
        query = "c++ & c# 100% a=b/c? 潮汐"

        async def use(ranker: Ranker[Any]) -> None:
            await ranker.load(offline=False)
            await _scores(query, _PASSAGES, ranker)

        _, requests = self._run(self._succeed, use)
        sent = str([(request.query, request.body and request.json) for request in requests])
        assert query in sent, f"{query!r} is not in {sent}"
