"""Running the calls in a model's reply, for a loop that the application owns."""

import asyncio
from collections import deque
from collections.abc import Callable, Coroutine, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, TypeAlias

import attrs

from groundwire._base.values import plain
from groundwire._contracts.adapter import ModelTurn, ProtocolAdapter
from groundwire._models.inline.calls import take_calls
from groundwire._models.inline.events import new_calls
from groundwire._models.inline.reasoning import Reasoning
from groundwire._models.rationing import Refusals, failed, ration
from groundwire._runtime import loop
from groundwire._tools.handlers import HandlerCall
from groundwire._tools.toolbox import Toolbox
from groundwire._types.exchange import StopReason
from groundwire._types.messages import Json, ToolCall
from groundwire._types.records import Evidence
from groundwire._types.results import ToolOutput
from groundwire.errors import ConversionError, InvalidRequest

Handlers: TypeAlias = Mapping[str, Callable[..., Any]]

_MAX_THREADS = 32
_REMEMBERED_RESULTS = 64
_NOT_RUN: dict[StopReason, str] = {
    "length": "the reply reached its token limit, so the call may be incomplete. Make it again.",
    "refusal": "the reply was withdrawn.",
    "lost_calls": "the call was malformed. Make it again.",
    "failed": "the reply broke off, so the call may be incomplete. Make it again.",
}


@attrs.frozen(kw_only=True)
class Turn:
    """One reply of the model, with its calls answered."""

    messages: list[Json]
    """To add to the history: the model's turn, then the results in call order. A flood of calls is cut."""

    done: bool
    """The model called nothing, so `text` is its answer."""

    text: str
    stop: StopReason
    calls: tuple[ToolCall, ...] = ()

    outputs: tuple[ToolOutput, ...] = ()
    """One for each of `calls`."""


class Tools:
    """The two tools in one vendor's protocol. Any number of threads and event loops may share it."""

    def __init__(
        self,
        toolbox: Toolbox,
        adapter: ProtocolAdapter[Any],
        evidence: Callable[[], Coroutine[Any, Any, list[Evidence]]] | None = None,
    ) -> None:
        self.toolbox = toolbox
        self._adapter, self._evidence = adapter, evidence

        self._results: deque[str] = deque(maxlen=_REMEMBERED_RESULTS)
        """With the conversation's evidence, what the model may be quoting when its text holds a call."""

    @property
    def definitions(self) -> list[Json]:
        """A new list of the tools, as a request takes them. It has today's date, so take it each time."""
        return self._adapter.definitions(self.toolbox.specs)

    @property
    def system_prompt(self) -> str:
        """The recommended instructions, with these tools' names."""
        return self.toolbox.system_prompt

    def run(self, reply: object, *, handlers: Handlers | None = None) -> Turn:
        """Run a reply's calls, all at once. `reply` is the SDK's object or its dict.

        `handlers` are the application's own tools, sync or async, and get the arguments by keyword.
        A lone sync one runs on this thread; others get threads of their own.
        """
        read, handlers = self._read(reply, handlers or {}), handlers or {}
        turn = self._parsed(read, handlers)
        if self._evidence and len(turn.calls) > len(read.calls):
            turn = self._parsed(read, handlers, loop.run(self._evidence()))
        refusals, ours, theirs = self._share_out(turn, handlers)
        if not theirs:
            return self._finish(turn, refusals, loop.run(self._call_all(ours)) if ours else {})
        pending = loop.submit(self._call_all(ours))
        try:
            if len(theirs) == 1 and not _loop_is_running():
                handled = {place: job.run() for place, job in theirs.items()}
            else:
                with ThreadPoolExecutor(_MAX_THREADS) as pool:
                    futures = {
                        place: pool.submit(copy_context().run, job.run) for place, job in theirs.items()
                    }
                handled = {place: future.result() for place, future in futures.items()}
            return self._finish(turn, refusals, pending.result() | handled)
        finally:
            pending.cancel()

    async def arun(self, reply: object, *, handlers: Handlers | None = None) -> Turn:
        """As `run`. Async handlers run on the caller's loop, and sync ones in threads."""
        read, handlers = self._read(reply, handlers or {}), handlers or {}
        turn = self._parsed(read, handlers)
        if self._evidence and len(turn.calls) > len(read.calls):
            turn = self._parsed(read, handlers, await self._evidence())
        refusals, ours, theirs = self._share_out(turn, handlers)
        if not theirs:
            return self._finish(turn, refusals, await loop.arun(self._call_all(ours)) if ours else {})
        if not _loop_is_running():
            raise InvalidRequest("Handlers run on asyncio. Under trio, call `run` in a thread.")
        handling = asyncio.gather(*(job.arun() for job in theirs.values()))
        outputs, handled = await asyncio.gather(loop.arun(self._call_all(ours)), handling)
        return self._finish(turn, refusals, outputs | dict(zip(theirs, handled, strict=True)))

    def _read(self, reply: object, handlers: Handlers) -> ModelTurn:
        for name, handler in handlers.items():
            if not callable(handler):
                raise InvalidRequest(f"The handler of {name!r} must be a function.")
        try:
            return self._adapter.read_turn(plain(reply))
        except (LookupError, TypeError, AttributeError, ConversionError) as error:
            raise ConversionError(
                f"This {type(reply).__name__} is no whole {self._adapter.context.name} reply "
                f"({type(error).__name__}: {error}). Pass the SDK's reply, or a stream's final one."
            ) from None

    def _parsed(self, turn: ModelTurn, handlers: Handlers, evidence: Sequence[Evidence] = ()) -> ModelTurn:
        """Take the calls and the reasoning out of a turn's text."""
        if not turn.text:
            return turn
        reasoning = Reasoning()
        reasoning.feed(turn.text, is_last=True)
        offer = {spec.name: spec.parameters for spec in self.toolbox.specs}
        offer |= {name: {} for name in handlers}
        shown = [*self._results.copy(), *(piece.text or "" for piece in evidence)]
        text, calls = take_calls("".join(reasoning.words), offer, shown)
        added = new_calls(calls, turn.calls)
        if text == turn.text or (reply := self._adapter.rewritten(turn, text, added)) is None:
            return turn
        if not calls:
            return attrs.evolve(turn, text=text)
        parsed = self._adapter.read_turn(reply)
        stop: StopReason = "tool_calls" if turn.calls or any(call.name for call in added) else "lost_calls"
        # The adapter has mended broken arguments for their way back, but a tool gets them as they were.
        return attrs.evolve(
            parsed,
            calls=[*turn.calls, *added],
            stop=turn.stop if turn.stop in ("length", "refusal", "failed") else stop,
        )

    def _share_out(
        self, turn: ModelTurn, handlers: Handlers
    ) -> tuple[Refusals, dict[int, ToolCall], dict[int, HandlerCall]]:
        refusals = ration(turn.calls, {*self.toolbox.names} - handlers.keys())
        if turn.stop in _NOT_RUN:
            refusals = [failed(f"not run: {_NOT_RUN[turn.stop]}")] * len(refusals)
        calls = {place: turn.calls[place] for place, refusal in enumerate(refusals) if not refusal}
        ours = {place: call for place, call in calls.items() if call.name not in handlers}
        theirs = {
            place: HandlerCall(call, handlers[call.name], self.toolbox._performer.secrets)
            for place, call in calls.items()
            if place not in ours
        }
        return refusals, ours, theirs

    async def _call_all(self, calls: dict[int, ToolCall]) -> dict[int, ToolOutput]:
        running = [self.toolbox.acall(call.name, call.arguments) for call in calls.values()]
        # A lone call is spared the cost of a task.
        outputs = [await running[0]] if len(running) == 1 else await asyncio.gather(*running)
        return dict(zip(calls, outputs, strict=True))

    def _finish(self, turn: ModelTurn, refusals: Refusals, by_place: dict[int, ToolOutput]) -> Turn:
        text = self.toolbox._performer.secrets.redact_content(turn.text)
        if not turn.calls:
            return Turn(messages=turn.messages, done=turn.stop != "paused", text=text, stop=turn.stop)
        outputs = [refusal or by_place[place] for place, refusal in enumerate(refusals)]
        self._results.extend([output.text for output in by_place.values()])
        outputs += [failed("not run.")] * (len(turn.calls) - len(outputs))
        messages, answered = turn.messages, list(zip(turn.calls, outputs, strict=True))
        if dropped := set(map(id, turn.call_objects[len(refusals) :])):
            messages, answered = _without(messages, dropped), answered[: len(refusals)]
        return Turn(
            messages=messages + self._adapter.results(answered),
            done=False,
            text=text,
            stop="tool_calls" if by_place else turn.stop,
            calls=tuple(turn.calls),
            outputs=tuple(outputs),
        )


def _loop_is_running() -> bool:
    return asyncio._get_running_loop() is not None


def _without(value: Any, dropped: set[int]) -> Any:
    """Copy JSON, leaving out the members of lists that have these identities."""
    if isinstance(value, list):
        return [_without(each, dropped) for each in value if id(each) not in dropped]
    return {name: _without(each, dropped) for name, each in value.items()} if type(value) is dict else value
