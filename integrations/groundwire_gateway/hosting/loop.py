"""Ask the model, run its hosted calls, and ask again until it answers or calls a tool of the client's."""

from collections.abc import Awaitable, Sequence

import attrs

from groundwire import InvalidRequest, ToolOutput
from groundwire.history import (
    CallIds,
    Message,
    ModelClient,
    NamedTool,
    Opaque,
    Part,
    ReasoningDelta,
    Reply,
    Request,
    StreamEvent,
    Text,
    ToolCall,
)
from groundwire.integration import (
    MAX_WEB_CALLS,
    Refusals,
    ToolLoop,
    dump_messages,
    evidence_of,
    failed,
    results_of,
)
from groundwire_gateway.hosting.tools import KINDS, HostedTools, HostedUse, UsedUp
from groundwire_gateway.hosting.writer import Stop, Writer
from groundwire_gateway.state.memory import HostedResult, SealedState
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


class HostedLoop(ToolLoop):
    """One reply."""

    def __init__(
        self,
        model: ModelClient,
        request: Request,
        history: History,
        hosted: HostedTools,
        rules: Rules,
        writer: Writer,
    ) -> None:
        self._client_tools = {tool.name for tool in request.tools}
        ours = {*KINDS, *(f"hosted_{kind}" for kind in KINDS)} - self._client_tools
        super().__init__(model, hosted.kinds, live=writer.is_live, earlier_tools=ours)
        self._history, self._hosted, self._rules, self._writer = history, hosted, rules, writer
        self._request = attrs.evolve(
            request,
            messages=history.messages,
            tools=[*request.tools, *hosted.specs],
            system="\n\n".join(filter(None, (request.system, hosted.prompt, self._urging(request)))),
        )
        self.window.begin(history.messages)
        self._ids = CallIds(rules.call_id)
        for call in (call for message in history.messages for call in message.calls):
            self._ids.claim(call.id)
        self._rounds = self._calls = self._idle_rounds = 0
        self._is_clients_turn = False

        self._blank: str | None = ""
        """The message's text while it is blank, as is common before a call. That is no part of an answer."""

        self._opening: tuple[Part, ...] = ()

    async def run(self) -> object:
        """Return the reply."""
        unrun = self._history.unrun
        if unknown := [call.name for call in unrun if call.name not in self._hosted.kinds]:
            raise InvalidRequest(f"The history ends in a call of {unknown[0]}, which is not among the tools.")
        if len(unrun) > MAX_WEB_CALLS:
            raise InvalidRequest(f"The history ends in more than {MAX_WEB_CALLS} web calls without results.")
        if unrun:
            await self._answer(unrun, [None] * len(unrun), resumed=True)
        while (stop := self._stop_after(await self.round())) is None:
            pass
        return await self._writer.finish(stop, self.tokens)

    def next_request(self) -> Request:
        choice, limit = self._request.tool_choice, self._rules.total_tokens
        # A model that was refused one call may still turn to another tool.
        if self._idle_rounds > 1 or (self._is_spent() and not self._client_tools):
            choice = "none"
        elif self._rounds and choice != "none":
            choice = "auto"
        asked = min(
            filter(None, (self._request.max_tokens, limit and limit - self.tokens.output)), default=None
        )
        most = asked and min(asked, self.model.settings.max_tokens or asked)
        return attrs.evolve(self._request, tool_choice=choice, max_tokens=most)

    def show(self, event: StreamEvent) -> None:
        if isinstance(event, Reply):
            if self._blank is None or event.stop != "tool_calls":
                self._writer.end_text()
            self._blank, self._opening = "", ()
            self._writer.stop_sequence = event.stop_sequence and self.model.secrets.redact(
                event.stop_sequence
            )
        elif isinstance(event, ReasoningDelta):
            if self._blank is not None:
                self._writer.reasoning(event.text)
        elif self._blank is None:
            self._writer.text(event.text)
        else:
            self._blank, self._opening = self._blank + event.text, self._opening or event.opening
            if event.text.strip():
                self._keep_opening()
                self._writer.text(self._blank)
                self._blank = None

    async def run_call(self, call: ToolCall) -> ToolOutput:
        return await self._hosted.run(call)

    async def take_calls(self, message: Message, refusals: Refusals) -> None:
        message = self._as_kept(message)
        judged = [(call, self._refusal(call, why)) for call, why in zip(message.calls, refusals, strict=True)]
        ours = {call.id: refusal for call, refusal in judged if refusal or call.name in self._hosted.kinds}
        unseen = {call_id: refusal.text for call_id, refusal in ours.items() if refusal}
        self._is_clients_turn = len(ours) < len(judged)
        # Where the client takes over, only its next request can tell the model what was not run.
        if _has_state(message.parts) or (unseen and self._is_clients_turn):
            self._writer.remember(SealedState(step=dump_messages([message]), unseen=unseen))
        self._writer.end_text()
        self._history.messages.append(message)
        await self._answer([call for call in message.calls if call.id in ours], list(ours.values()))
        for call in message.calls:
            if call.id not in ours:
                self._writer.client_call(call)
        self._rounds += 1

    def _stop_after(self, reply: Reply) -> Stop | None:
        if reply.stop != "tool_calls":
            return reply.stop if reply.stop in ("length", "refusal", "paused") else "end"
        if self._is_clients_turn:
            return "tool_calls"
        if self._rules.total_tokens and self.tokens.output >= self._rules.total_tokens:
            return "length"
        if self._idle_rounds >= _MOST_IDLE_ROUNDS:
            return "gave_up"
        return "paused" if self._rules.pauses and self._rounds >= self._rules.rounds else None

    def _keep_opening(self) -> None:
        if _has_state(self._opening) and self._request.tools:
            parts = (attrs.evolve(p, text="") if isinstance(p, Text) else p for p in self._opening)
            kept = Message("assistant", tuple(part for part in parts if isinstance(part, Text | Opaque)))
            self._writer.remember(SealedState(opening=dump_messages([kept])))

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

    def _refusal(self, call: ToolCall, rationed: ToolOutput | None) -> ToolOutput | None:
        """Return the error for a call that is neither run nor shown to the client. Count one that runs."""
        if call.name in self._hosted.kinds:
            if self._is_spent():
                return ToolOutput.of_error(UsedUp("This reply may use the web no more"))
            self._calls += not rationed
        elif not self._client_tools or call.name in self._hosted.names.values():
            return rationed or failed(f"There is no tool named {call.name[:80]!r}. Go on without it.")
        return rationed

    async def _answer(self, calls: Sequence[ToolCall], refusals: Refusals, *, resumed: bool = False) -> None:
        """Run and show hosted calls. The client has seen those that are `resumed` begin."""
        ran: list[ToolOutput] = []

        async def watch(call: ToolCall, running: Awaitable[ToolOutput]) -> ToolOutput:
            use = HostedUse(
                call.id if resumed else self._writer.call_id(), self._hosted.kinds[call.name], call
            )
            if not resumed:
                self._writer.hosted_call(use)
            output = await running
            mixed = resumed or self._is_clients_turn
            result = HostedResult(
                call=call,
                text=output.text,
                is_error=output.is_error,
                evidence=evidence_of(output),
                first=not ran,
                mixed=mixed,
            )
            self._writer.hosted_result(use, output, result)
            self._history.evidence += result.evidence
            ran.append(output)
            return output

        if any(call.name == self._hosted.names["web_fetch"] for call in calls):
            await self._hosted.share_urls()
        self._history.messages.append(results_of(calls, await self.run_calls(calls, refusals, watch)))
        self._idle_rounds += not resumed and all(isinstance(output.error, UsedUp) for output in ran)
        if ran:
            self._writer.end_hosted()

    def _is_spent(self) -> bool:
        most = 0 if self._request.tool_choice == "none" else self._rules.max_calls
        return self._rounds >= self._rules.rounds or (most is not None and self._calls >= most)

    def _urging(self, request: Request) -> str:
        """Say in words what `tool_choice` says, as many reasoning models refuse to be forced."""
        choice = request.tool_choice
        # Where reasoning is bound to the system prompt, that must stay the same from turn to turn.
        if choice in ("auto", "none") or self.model.adapter.binds_reasoning:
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
