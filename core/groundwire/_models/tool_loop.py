"""One round of a tool loop: ask the model, then ration, run and answer its calls."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from contextlib import aclosing
from itertools import groupby
from typing import TYPE_CHECKING

import attrs

from groundwire._contracts.model_errors import GarbledCall
from groundwire._models.pairing import without_reasoning
from groundwire._models.rationing import Refusals, ration
from groundwire._models.stop_sequences import until_stop
from groundwire._models.window import Window
from groundwire._types.exchange import Reply, Request, StreamEvent, Tokens
from groundwire._types.messages import Message, Text, ToolCall, ToolResult
from groundwire._types.results import ToolOutput
from groundwire.errors import ContextFull, ModelError

if TYPE_CHECKING:
    from groundwire._models.client import ModelClient

_MOST_TRIES = 8
"""Of a request that is too long. Where the server gives no number, each halves the guess."""


class ToolLoop(ABC):
    """What `ask` and the gateway share. Each keeps a history, shows the work and says when to stop."""

    def __init__(
        self,
        model: "ModelClient",
        web_tools: Collection[str],
        *,
        live: bool = True,
        owns_history: bool = False,
        earlier_tools: Collection[str] = (),
    ) -> None:
        """`earlier_tools` are names that the web tools may have in the history, though not on offer now."""
        self.model, self._web_tools, self._is_live = model, web_tools, live
        self.window = Window(model, {*web_tools, *earlier_tools}, owns_history=owns_history)
        self.tokens = Tokens()

        self._garbled: GarbledCall | None = None
        """What the server said, if it could not read the calls of the last reply."""

        self._history_asked: Sequence[Message] = ()
        """The whole of it. The model may still quote a page that the window has taken out."""

        self._has_begun = False
        """Whether the last request got a part of a reply."""

    @abstractmethod
    def next_request(self) -> Request:
        """Return the request that goes on with the history."""

    @abstractmethod
    def show(self, event: StreamEvent) -> None:
        """Pass on what the model says."""

    @abstractmethod
    async def take_calls(self, message: Message, refusals: Refusals) -> object:
        """Add the model's message to the history, with what `run_calls` gives."""

    @abstractmethod
    async def run_call(self, call: ToolCall) -> ToolOutput:
        """Return what the model is to be told."""

    async def round(self) -> Reply:
        """Have the model go on, and answer its calls if it makes any."""
        reply = await self.ask(self.next_request())
        if reply.stop == "lost_calls":
            reply = await self.ask(self.next_request(), self._second_try())
        if reply.stop == "lost_calls":
            raise self._garbled or ModelError(
                f"The model {self.model.name!r} tried twice to call a tool, but no call arrived. "
                f"Try `groundwire doctor --model {self.model.name}`."
            )
        if reply.stop == "tool_calls":
            refusals = ration(reply.message.calls, self._web_tools)
            later = set(map(id, reply.message.calls[len(refusals) :]))
            kept = tuple(part for part in reply.message.parts if id(part) not in later)
            await self.take_calls(Message("assistant", kept), refusals)
        return reply

    async def force_answer(self) -> Reply:
        """Forbid calls, and take the tools away from a model that still does not answer."""
        request = attrs.evolve(self.next_request(), tool_choice="none")
        reply = await self.ask(request)
        if reply.stop in ("tool_calls", "lost_calls") or is_silent(reply):
            reply = await self.ask(request, _without_tools)
            if self._garbled:
                raise self._garbled
            answer = Text(self.model.adapter.answer_in(reply.message))
            reply = attrs.evolve(reply, message=Message("assistant", (answer,)))
        return reply

    async def ask(self, request: Request, reword: Callable[[Request], Request] = lambda same: same) -> Reply:
        """Send as much of the history as the window holds."""
        self._history_asked = request.messages
        return await self.send_fitting(lambda: reword(self.window.fit(request)))

    async def send_fitting(self, fitted: Callable[[], Request], *, shown: bool = True) -> Reply:
        """Send a request that is made to the window's size, and again if the server shows that to be less."""
        sent, tries = fitted(), 0
        while True:
            tries += 1
            try:
                reply = await self.send(sent, shown=shown)
            except ContextFull as error:
                self.window.refused(sent, error)
                if self._has_begun:
                    raise
                if tries == _MOST_TRIES or (smaller := fitted()) == sent:
                    raise self.window.explained(error) from None
            else:
                # A request that only just fits is not refused, but leaves no room for a word or a call.
                is_lost = reply.stop == "length" and not reply.message.text.strip()
                if not is_lost or tries == _MOST_TRIES or (smaller := fitted()).messages == sent.messages:
                    return reply
            sent = smaller

    async def send(self, request: Request, *, shown: bool = True) -> Reply:
        """Send one request as it is, and count its tokens."""
        events = self.model.stream(
            request, known_tools=self._web_tools, live=self._is_live, history=self._history_asked
        )
        if not self.model.adapter.has_stop_sequences and (stops := list(filter(None, request.stop))):
            events = until_stop(events, stops)
        self._garbled, self._has_begun = None, False
        try:
            async with aclosing(events):
                async for event in events:
                    self._has_begun = True
                    if isinstance(event, Reply):
                        event = self.window.accepted(request, event)
                    if shown:
                        self.show(event)
        except GarbledCall as error:
            self._garbled, event = error, Reply(message=Message("assistant", ()), stop="lost_calls")
            if shown:
                self.show(event)
        assert isinstance(event, Reply)
        self.tokens += event.tokens
        return event

    async def run_calls(
        self,
        calls: Sequence[ToolCall],
        refusals: Refusals,
        watch: Callable[[ToolCall, Awaitable[ToolOutput]], Awaitable[ToolOutput]] = lambda _, task: task,
    ) -> list[ToolOutput]:
        """Run calls side by side. `watch` waits for each in turn, and so can show them one after another."""
        jobs = [
            refusal or asyncio.create_task(self.run_call(call))
            for call, refusal in zip(calls, refusals, strict=True)
        ]
        try:
            return [
                job if isinstance(job, ToolOutput) else await watch(call, job)
                for call, job in zip(calls, jobs, strict=True)
            ]
        finally:
            for job in jobs:
                if isinstance(job, asyncio.Task):
                    job.cancel()

    def _second_try(self) -> Callable[[Request], Request]:
        """Tell the model what its server objected to, as the same request tends to get the same call."""
        # The note stays out of the history, which would void reasoning that is bound to what came before it.
        if not self._garbled or self.model.adapter.binds_reasoning:
            return lambda request: request
        note = Text(f"Your last tool call was not valid. Make it again by its schema. ({self._garbled})")
        return lambda request: attrs.evolve(request, messages=[*request.messages, Message("user", (note,))])


def results_of(calls: Iterable[ToolCall], outputs: Iterable[ToolOutput]) -> Message:
    """Return the message that answers calls."""
    answered = zip(calls, outputs, strict=True)
    return Message("user", tuple(ToolResult(call.id, (Text(o.text),), o.is_error) for call, o in answered))


def is_silent(reply: Reply) -> bool:
    """Say whether the model ended its turn without a word."""
    return reply.stop == "end" and not reply.message.text.strip()


def _without_tools(request: Request) -> Request:
    """Retell a history without tool calls, for a model that will not stop calling."""
    kept = (message for message in without_reasoning(request.messages) if not message.calls)
    retold = [
        Message(role, tuple(Text(p.text) if isinstance(p, ToolResult) else p for m in run for p in m.parts))
        for role, run in groupby(kept, lambda message: message.role)
    ]
    return attrs.evolve(request, messages=retold, tools=(), tool_choice="auto")
