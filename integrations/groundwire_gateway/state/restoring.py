"""From the history that a client sends back to the one that the model had.

Models refuse their own reasoning once anything before it has changed, so each of their messages is put back
as they wrote it, with its results to the byte. Where the client has edited one, its edit stands.
"""

from collections.abc import Container, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import groupby
from typing import Any

import attrs
import msgspec

from groundwire import Evidence
from groundwire.history import (
    HostedCall,
    Json,
    Message,
    ModelClient,
    Opaque,
    Part,
    Text,
    ToolCall,
    ToolResult,
)
from groundwire.integration import hosted_evidence, load_messages
from groundwire_gateway.exchange import Exchange
from groundwire_gateway.state.ids import is_own
from groundwire_gateway.state.memory import HostedResult, Memory, SealedState, is_token

_TOKEN_FIELDS = ("encrypted_content", "signature", "data")


@attrs.define
class History:
    """What a model is to be sent, and what is known of it."""

    messages: list[Message] = attrs.field(factory=list)
    evidence: list[Evidence] = attrs.field(factory=list)

    unrun: list[ToolCall] = attrs.field(factory=list)
    """Hosted calls that end the model's last message and have no result yet."""

    def given_text(self) -> str:
        """Return what the user and the operator have said."""
        given = (part for each in self.messages if each.role != "assistant" for part in each.parts)
        return "\n".join(part.text for part in given if isinstance(part, Text))


@attrs.define
class _ShownMessage:
    """One message of the model's, as its client has it."""

    parts: list[Part] = attrs.field(factory=list)
    results: list[ToolResult] = attrs.field(factory=list)
    opening: tuple[Part, ...] = ()
    state: SealedState | None = None
    has_calls: bool = False
    only_hosted: bool = False

    def messages(self) -> Iterator[Message]:
        message, results = Message("assistant", tuple(self._visible())), self.results
        if self.state:
            [written], unseen = load_messages(self.state.step), self.state.unseen
            seen = sorted(call.id for call in written.calls if call.id not in unseen)
            if written.text.strip() == message.text.strip() and seen == sorted(c.id for c in message.calls):
                message = written
                results = [*results, *(ToolResult(key, (Text(why),), True) for key, why in unseen.items())]
        if message.parts:
            yield message
        if results:
            yield Message("user", tuple(results))

    def _visible(self) -> Iterator[Part]:
        yield from (part for part in self.opening if isinstance(part, Opaque))
        extra = next((part.extra for part in self.opening if isinstance(part, Text)), None)
        for is_plain, run in groupby(self.parts, _needs_no_citations):
            if is_plain:
                yield Text(Message("assistant", tuple(run)).text, extra=extra)
                extra = None
            else:
                yield from run


async def read_history(
    exchange: Exchange,
    protocol: str,
    items: Sequence[Json],
    model: ModelClient,
    unanswered: Container[str] = (),
    *,
    needs_open_reasoning: bool = False,
) -> History:
    """Return a front's messages or items as a neutral history, with what the gateway had hidden in them.

    `unanswered` has the ids of the hosted calls that the client was shown without a result. With
    `needs_open_reasoning`, the model gets back the reasoning of a turn that it began outside the gateway.
    """
    history, now = History(), datetime.fromtimestamp(model.clock(), UTC)
    messages = exchange.upstreams.readers[protocol].read_history(items)
    if model.protocol == protocol:
        opened = _start_of_turn(messages) if needs_open_reasoning else len(messages)
        messages = [
            Message(
                each.role, tuple(_addressed(p, protocol, model.origin, place >= opened) for p in each.parts)
            )
            for place, each in enumerate(messages)
        ]
    runs = [list(run) for _, run in groupby(messages, lambda message: message.role == "assistant")]
    for place, run in enumerate(runs):
        if run[0].role != "assistant":
            history.messages += run
            continue
        entries = await _opened([part for message in run for part in message.parts], exchange.memory)
        is_open = place + 2 >= len(runs) and not any(
            each.text for later in runs[place + 1 :] for each in later
        )
        for index, entry in enumerate(entries):
            if isinstance(entry, HostedResult):
                history.evidence += entry.evidence
            elif is_open and isinstance(entry, HostedCall) and entry.id in unanswered:
                entries[index] = call = ToolCall(
                    entry.id, entry.tool, msgspec.json.encode(entry.arguments).decode()
                )
                history.unrun.append(call)
        # What a vendor ran, or what has lost its result, can still be cited.
        visible = Message("assistant", tuple(entry for entry in entries if isinstance(entry, HostedCall)))
        history.evidence += hosted_evidence([visible], now, "hosted")
        history.messages += model_messages(entries)
    return history


def model_messages(entries: Iterable[Part | SealedState | HostedResult]) -> list[Message]:
    """Return the messages and results behind one reply, from what its writer was told, in that order."""
    return [message for step in _steps(entries) for message in step.messages()]


async def _opened(parts: Sequence[Part], memory: Memory) -> list[Part | SealedState | HostedResult]:
    """Replace each token by its state, and each hosted call by its result where that can be had."""
    entries: list[Part | SealedState | HostedResult] = []
    results: dict[str, HostedResult] = {}
    for part in parts:
        states = [memory.open(token) for token in _tokens(part)]
        for state in states:
            results |= state.results
        if states and isinstance(part, Opaque):
            entries += (state for state in states if state.opening or state.step)
        else:
            entries.append(part)
    for place, call in enumerate(entries):
        if isinstance(call, HostedCall):
            if call.id not in results and is_own(call.id) and (stored := await memory.stored(call.id)):
                results |= stored.results
            if result := results.get(call.id):
                memory.charge(len(result.text))
                entries[place] = result
    return entries


def _tokens(part: Part) -> Iterable[str]:
    holders = []
    if isinstance(part, Opaque):
        holders = [part.data]
    elif isinstance(part, HostedCall) and isinstance(hits := part.raw[-1].get("content"), list):
        holders = hits
    values = (holder.get(field) for holder in holders for field in _TOKEN_FIELDS)
    return dict.fromkeys(filter(is_token, values))


def _steps(entries: Iterable[Part | SealedState | HostedResult]) -> list[_ShownMessage]:
    steps = [_ShownMessage()]
    for entry in entries:
        if _begins_step(entry, steps[-1]):
            steps.append(_ShownMessage())
        step = steps[-1]
        if isinstance(entry, SealedState) and entry.step:
            step.state = entry
        elif isinstance(entry, SealedState):
            step.opening = load_messages(entry.opening)[0].parts
        elif isinstance(entry, HostedResult):
            step.parts.append(entry.call)
            step.only_hosted = not entry.mixed
            step.results.append(ToolResult(entry.call.id, (Text(entry.text),), entry.is_error))
        else:
            step.parts.append(entry)
        step.has_calls |= isinstance(entry, HostedResult | ToolCall | HostedCall)
    return steps


def _begins_step(entry: Part | SealedState | HostedResult, step: _ShownMessage) -> bool:
    if isinstance(entry, HostedResult):
        return entry.first and step.has_calls
    if isinstance(entry, ToolCall | HostedCall):
        return step.only_hosted
    if isinstance(entry, SealedState) and entry.opening:
        return bool(step.parts or step.state)
    return bool(step.state or step.results) or (isinstance(entry, SealedState) and step.has_calls)


def _needs_no_citations(part: Part) -> bool:
    """Say whether this is text whose links, if any, are written out in it."""
    return isinstance(part, Text) and (not part.citations or "://" in part.text)


def _start_of_turn(messages: Sequence[Message]) -> int:
    """Return the place of the last question: the last message of the user's that answers no call."""
    asking = (
        place
        for place, message in enumerate(messages)
        if message.role == "user" and not any(isinstance(part, ToolResult) for part in message.parts)
    )
    return max(asking, default=0)


def _addressed(part: Any, protocol: str, origin: str, with_reasoning: bool = False) -> Any:
    """Let a block that only this protocol knows go on to a model that speaks it."""
    if isinstance(part, Opaque) and (part.essential or with_reasoning) and part.origin == protocol:
        return attrs.evolve(part, origin=origin)
    if isinstance(part, ToolResult):
        return attrs.evolve(part, content=tuple(_addressed(each, protocol, origin) for each in part.content))
    return part
