"""Ask the model, run its hosted calls, and ask again until it answers or calls a tool of the client's."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import aclosing

import attrs

from groundwire import InvalidRequest, ModelError, ToolOutput
from groundwire.history import (
    MAX_WEB_CALLS,
    CallIds,
    Message,
    ModelClient,
    NamedTool,
    Opaque,
    Part,
    ReasoningDelta,
    Reply,
    Request,
    Text,
    TextDelta,
    Tokens,
    ToolCall,
    ToolResult,
    dump_messages,
    ration,
    with_first_calls,
)
from groundwire_gateway.hosting.stopping import until_stop
from groundwire_gateway.hosting.tools import HostedTools, HostedUse, UsedUp, evidence_of
from groundwire_gateway.hosting.writer import Stop, Writer
from groundwire_gateway.state.memory import Memo, Result
from groundwire_gateway.state.restoring import History

_MOST_IDLE_ROUNDS = 4


@attrs.frozen(kw_only=True)
class Rules:
    """What one front's protocol and request say of the loop."""

    rounds: int
    """How many of the model's messages may have their hosted calls run."""

    pauses: bool = False
    """After that, hand back to the client instead of asking the model to answer."""

    max_calls: int | None = None
    """Further calls are answered with an error, and not shown to the client."""

    total_tokens: int | None = None

    call_id: str = ".{1,64}"
    """A pattern for the ids of the client's calls."""


class HostedLoop:
    """One reply."""

    def __init__(
        self,
        *,
        model: ModelClient,
        request: Request,
        history: History,
        hosted: HostedTools,
        rules: Rules,
        writer: Writer,
        mint_id: Callable[[], str],
    ) -> None:
        self._model, self._history, self._hosted = model, history, hosted
        self._rules, self._writer, self._mint_id = rules, writer, mint_id
        self._client_tools = {tool.name for tool in request.tools}
        self._request = attrs.evolve(
            request,
            tools=[*request.tools, *hosted.specs()],
            system="\n\n".join(filter(None, (request.system, hosted.prompt(), self._urging(request)))),
        )
        self._ids = CallIds(rules.call_id)
        for call in (call for message in history.messages for call in message.calls):
            self._ids.claim(call.id)
        self._tokens = Tokens()
        self._rounds = self._calls = self._idle_rounds = 0

    async def run(self) -> object:
        """Return the reply."""
        kinds = self._hosted.kinds
        if unknown := [call.name for call in self._history.unrun if call.name not in kinds]:
            raise InvalidRequest(f"The history ends in a call of {unknown[0]}, which is not among the tools.")
        if len(self._history.unrun) > MAX_WEB_CALLS:
            raise InvalidRequest(f"The history ends in more than {MAX_WEB_CALLS} web calls without results.")
        if unrun := [HostedUse(call.id, kinds[call.name], call) for call in self._history.unrun]:
            await self._run_hosted(unrun, mixed=True, shown=True)
        while (stop := await self._round()) is None:
            pass
        return await self._writer.finish(stop, self._tokens)

    async def _round(self) -> Stop | None:
        reply = await self._ask()
        self._tokens += reply.tokens
        if reply.stop == "tool_calls":
            return await self._answer_calls(reply.message)
        if reply.stop != "lost_calls" or reply.message.text.strip():
            return reply.stop if reply.stop in ("length", "refusal") else "end"
        if self._idle_rounds:
            raise ModelError(f"The model {self._model.name!r} tried to call a tool, but no call arrived.")
        self._idle_rounds += 1
        return None

    async def _ask(self) -> Reply:
        writer, evidence = self._writer, self._history.evidence
        # Blank text before a call is common, and is no part of an answer.
        held: str | None = ""
        opening: tuple[Part, ...] = ()
        events = self._model.stream(self._next_request())
        if self._model.protocol == "responses" and (stops := list(filter(None, self._request.stop))):
            events = until_stop(events, stops)
        async with aclosing(events):
            async for event in events:
                if isinstance(event, TextDelta) and held is None:
                    writer.text(event.text, evidence)
                elif isinstance(event, TextDelta):
                    held, opening = f"{held}{event.text}", opening or event.opening
                    if held.strip():
                        self._open_text(opening)
                        writer.text(held, evidence)
                        held = None
                elif isinstance(event, ReasoningDelta):
                    if held is not None:
                        writer.reasoning(event.text)
                else:
                    reply = event
        if held is None or reply.stop != "tool_calls":
            writer.end_text(evidence)
        return reply

    def _next_request(self) -> Request:
        choice, limit = self._request.tool_choice, self._rules.total_tokens
        # A model that was refused one call may still turn to another tool.
        if self._idle_rounds > 1 or (self._is_spent() and not self._client_tools):
            choice = "none"
        elif self._rounds and choice != "none":
            choice = "auto"
        caps = (self._request.max_tokens, limit and limit - self._tokens.output)
        asked = min(filter(None, caps), default=None)
        return attrs.evolve(
            self._request,
            messages=self._history.messages,
            tool_choice=choice,
            max_tokens=asked and min(asked, self._model.settings.max_tokens or asked),
        )

    def _open_text(self, opening: Sequence[Part]) -> None:
        if _has_state(opening) and self._request.tools:
            parts = (attrs.evolve(part, text="") if isinstance(part, Text) else part for part in opening)
            kept = Message("assistant", tuple(part for part in parts if isinstance(part, Text | Opaque)))
            self._writer.remember(Memo(opening=dump_messages([kept])))

    async def _answer_calls(self, written: Message) -> Stop | None:
        refusals = ration(written.calls, self._hosted.kinds)
        message = self._as_kept(with_first_calls(written, len(refusals)))
        uses, for_client, unseen = self._sorted(message.calls, refusals)
        # Where the client takes over, only its next request can tell the model what was not run.
        if _has_state(message.parts) or (unseen and for_client):
            self._writer.remember(Memo(step=dump_messages([message]), unseen=unseen))
        self._writer.end_text(self._history.evidence)
        self._history.messages.append(message)
        outputs = await self._run_hosted(uses, mixed=bool(for_client)) if uses else []
        for call in for_client:
            self._writer.client_call(call)
        if for_client:
            return "tool_calls"
        if unseen:
            errors = (ToolResult(call_id, (Text(why),), True) for call_id, why in unseen.items())
            self._history.messages.append(Message("user", tuple(errors)))
        self._rounds += 1
        self._idle_rounds += all(isinstance(output.error, UsedUp) for output in outputs)
        if self._rules.total_tokens and self._tokens.output >= self._rules.total_tokens:
            return "length"
        if self._idle_rounds >= _MOST_IDLE_ROUNDS:
            return "gave_up"
        return "paused" if self._rules.pauses and self._rounds >= self._rules.rounds else None

    def _as_kept(self, message: Message) -> Message:
        """Return the message as `restore` will give it back, with call ids that are new in the history."""
        parts: Sequence[Part] = message.parts
        if not _has_state(parts):
            text = [Text(message.text)] if message.text.strip() else []
            parts = [*text, *(attrs.evolve(call, extra=None) for call in message.calls)]
        claim = self._ids.claim
        return Message(
            "assistant",
            tuple(attrs.evolve(p, id=claim(p.id)) if isinstance(p, ToolCall) else p for p in parts),
        )

    def _sorted(
        self, calls: Sequence[ToolCall], refusals: Sequence[str | None]
    ) -> tuple[list[HostedUse], list[ToolCall], dict[str, str]]:
        """Part the calls into those to run, those of the client's, and those that only get an error."""
        uses: list[HostedUse] = []
        for_client, unseen = [], {}
        for call, refusal in zip(calls, refusals, strict=True):
            kind = self._hosted.kinds.get(call.name)
            if kind and self._is_spent():
                unseen[call.id] = ToolOutput.of_error(UsedUp("This reply may use the web no more")).text
            elif refusal:
                unseen[call.id] = f"Error: {refusal}"
            elif kind:
                self._calls += 1
                uses.append(HostedUse(self._mint_id(), kind, call))
            elif self._client_tools and call.name not in self._hosted.names.values():
                for_client.append(call)
            else:
                unseen[call.id] = f"Error: There is no tool named {call.name[:80]!r}. Go on without it."
        return uses, for_client, unseen

    async def _run_hosted(
        self, uses: Sequence[HostedUse], *, mixed: bool, shown: bool = False
    ) -> list[ToolOutput]:
        """Run calls side by side, and show them one after another."""
        if any(use.kind == "web_fetch" for use in uses):
            await self._hosted.share_urls()
        running = [asyncio.create_task(self._hosted.run(use)) for use in uses]
        results = []
        try:
            for use, task in zip(uses, running, strict=True):
                if not shown:
                    self._writer.hosted_call(use)
                output = await task
                evidence = evidence_of(output)
                result = Result(
                    call=use.call,
                    text=output.text,
                    is_error=output.is_error,
                    evidence=evidence,
                    first=use is uses[0],
                    mixed=mixed,
                )
                self._writer.hosted_result(use, output, result)
                self._history.evidence += evidence
                results.append(ToolResult(use.call.id, (Text(output.text),), output.is_error))
        finally:
            for task in running:
                task.cancel()
        self._writer.end_hosted()
        self._history.messages.append(Message("user", tuple(results)))
        return [task.result() for task in running]

    def _is_spent(self) -> bool:
        most = 0 if self._request.tool_choice == "none" else self._rules.max_calls
        return self._rounds >= self._rules.rounds or (most is not None and self._calls >= most)

    def _urging(self, request: Request) -> str:
        """Say in words what `tool_choice` says, as many reasoning models refuse to be forced."""
        choice = request.tool_choice
        # Where reasoning is bound to the system prompt, that must stay the same from turn to turn.
        if choice in ("auto", "none") or self._model.adapter.binds_reasoning:
            return ""
        tool = choice.name if isinstance(choice, NamedTool) else "a tool"
        return f"Call {tool} at least once before you answer."


def _has_state(parts: Sequence[Part]) -> bool:
    """Say whether the model needs more back than its words and calls. An item's id alone is not needed."""
    return any(
        isinstance(part, Opaque)
        or (isinstance(part, ToolCall) and part.extra is not None and part.extra.data.keys() != {"id"})
        for part in parts
    )
