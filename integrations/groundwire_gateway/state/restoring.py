"""From the history that a client sends back to the one that the model had.

Models refuse their own reasoning once anything before it has changed, so each of their messages is put back
as they wrote it, with its results to the byte. Where the client has edited one, its edit stands.
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import groupby

import attrs
import msgspec

from groundwire import Evidence, Source
from groundwire.history import (
    HostedCall,
    Message,
    Opaque,
    Part,
    Text,
    ToolCall,
    ToolResult,
    load_messages,
)
from groundwire_gateway.state.ids import is_own
from groundwire_gateway.state.memory import Memo, Memory, Result, is_token

_TOKEN_FIELDS = ("encrypted_content", "signature", "data")


@attrs.define
class History:
    """What a model is to be sent, and what is known of it."""

    messages: list[Message] = attrs.field(factory=list)
    evidence: list[Evidence] = attrs.field(factory=list)

    unrun: list[ToolCall] = attrs.field(factory=list)
    """Hosted calls that end the model's last message and have no result yet."""


@attrs.define
class _Step:
    """One message of the model's, as its client has it."""

    parts: list[Part] = attrs.field(factory=list)
    results: list[ToolResult] = attrs.field(factory=list)
    opening: tuple[Part, ...] = ()
    memo: Memo | None = None
    has_calls: bool = False
    only_hosted: bool = False

    def messages(self) -> Iterator[Message]:
        message, results = Message("assistant", tuple(self._visible())), self.results
        if self.memo:
            [written], unseen = load_messages(self.memo.step), self.memo.unseen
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


async def restore(messages: Sequence[Message], memory: Memory) -> History:
    """Open the tokens in a history that an adapter has read."""
    history = History()
    runs = [list(run) for _, run in groupby(messages, lambda message: message.role == "assistant")]
    for place, run in enumerate(runs):
        if run[0].role != "assistant":
            history.messages += run
            continue
        parts = [part for message in run for part in message.parts]
        entries = await _opened(parts, memory)
        if not any(message.text for later in runs[place + 1 : place + 2] for message in later):
            is_last = place + 2 >= len(runs)
            entries = [_resumed(entry, history) if is_last else entry for entry in entries]
        for entry in entries:
            history.evidence += entry.evidence if isinstance(entry, Result) else _visible_evidence(entry)
        history.messages += (message for step in _steps(entries) for message in step.messages())
    return history


async def _opened(parts: Sequence[Part], memory: Memory) -> list[Part | Memo | Result]:
    """Replace each token by its memo, and each hosted call by its result where that can be had."""
    entries: list[Part | Memo | Result] = []
    results: dict[str, Result] = {}
    for part in parts:
        memos = [memory.open(token) for token in _tokens(part)]
        for memo in memos:
            results |= memo.results
        if memos and isinstance(part, Opaque):
            entries += (memo for memo in memos if memo.opening or memo.step)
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


def _resumed(entry: Part | Memo | Result, history: History) -> Part | Memo | Result:
    if not (isinstance(entry, HostedCall) and entry.raw[-1].get("type") == "server_tool_use"):
        return entry
    history.unrun.append(ToolCall(entry.id, entry.tool, msgspec.json.encode(entry.arguments).decode()))
    return history.unrun[-1]


def _steps(entries: Iterable[Part | Memo | Result]) -> list[_Step]:
    steps = [_Step()]
    for entry in entries:
        if _begins_step(entry, steps[-1]):
            steps.append(_Step())
        step = steps[-1]
        if isinstance(entry, Memo) and entry.step:
            step.memo = entry
        elif isinstance(entry, Memo):
            step.opening = load_messages(entry.opening)[0].parts
        elif isinstance(entry, Result):
            step.parts.append(entry.call)
            step.only_hosted = not entry.mixed
            step.results.append(ToolResult(entry.call.id, (Text(entry.text),), entry.is_error))
        else:
            step.parts.append(entry)
        step.has_calls |= isinstance(entry, Result | ToolCall | HostedCall)
    return steps


def _begins_step(entry: Part | Memo | Result, step: _Step) -> bool:
    if isinstance(entry, Result):
        return entry.first and step.has_calls
    if isinstance(entry, ToolCall | HostedCall):
        return step.only_hosted
    if isinstance(entry, Memo) and entry.opening:
        return bool(step.parts or step.memo)
    return bool(step.memo or step.results) or (isinstance(entry, Memo) and step.has_calls)


def _needs_no_citations(part: Part) -> bool:
    """Say whether this is text whose links, if any, are written out in it."""
    return isinstance(part, Text) and (not part.citations or "://" in part.text)


def _visible_evidence(entry: object) -> Iterator[Evidence]:
    """Yield the pages of a call that a vendor ran, or whose result is lost, so that they can be cited."""
    for hit in entry.hits if isinstance(entry, HostedCall) else ():
        source = Source(
            title=hit.title,
            url=hit.url,
            source="",
            published_at=None,
            retrieved_at=datetime.now(UTC),
            snippet="",
            search_provider=None,
        )
        yield Evidence(source=source, seen="snippet", text=hit.text)
