"""Putting a history into the one order that every protocol accepts."""

import os
import re
from collections import deque
from collections.abc import Iterable
from hashlib import blake2b
from operator import is_
from typing import Any

import attrs
import msgspec

from groundwire._types.messages import HostedCall, Message, Opaque, Part, Text, ToolCall, ToolResult
from groundwire._types.render import render_hosted
from groundwire.errors import ConversionError

_WITH_EXTRA = (Text, ToolCall)
_NO_BRACKETS = str.maketrans("[]\n", "() ")


class CallIds:
    """Gives tool calls distinct ids. It keeps each valid new id, as some models need their own back."""

    def __init__(self, pattern: str = ".+", *, repeatable: bool = False) -> None:
        self._valid = re.compile(pattern).fullmatch
        self._repeatable = repeatable
        self._taken: set[str] = set()

    def claim(self, wanted: object) -> str:
        """Return the id, or else nine letters and digits, which every vendor accepts."""
        chosen = wanted if isinstance(wanted, str) else ""
        if chosen in self._taken or not self._valid(chosen):
            seed = str(len(self._taken)).encode() if self._repeatable else os.urandom(8)
            while (chosen := (seed := blake2b(seed).digest()).hex()[:9]) in self._taken:
                pass
        self._taken.add(chosen)
        return chosen


def paired(messages: Iterable[Message], origin: str, id_pattern: str) -> list[Message]:
    """Return a history that an adapter can write part by part.

    Each assistant message with calls is followed by a user message of just their results, in call order.
    Ids are distinct and match the pattern. No `HostedCall`, citation, empty text or foreign data is left.
    """
    pairing = _Pairing(CallIds(id_pattern, repeatable=True))
    turn: list[Message] = []
    for given in messages:
        parts = _carried(given.parts, origin)
        message = given if parts is given.parts else Message(given.role, parts)
        if message.role == "assistant":
            turn.append(message)
            continue
        if turn:
            pairing.add_turn(turn)
            turn = []
        pairing.add(message)
    if turn:
        pairing.add_turn(turn)
    return pairing.finish()


def without_reasoning(messages: Iterable[Message]) -> list[Message]:
    """Return the history as if another vendor's model had written it."""
    return [
        Message(message.role, _carried(message.parts, "")) if message.role == "assistant" else message
        for message in messages
    ]


class _Pairing:
    """Reuses each message that needs no change, which is most of them and spares the garbage collector."""

    def __init__(self, ids: CallIds) -> None:
        self._ids = ids
        self._messages: list[Message] = []

        self._calls: dict[int, tuple[str, ...]] = {}
        """The new ids of a message's calls, by its place."""

        self._results: dict[str, ToolResult] = {}
        """By the new id of their call."""

        self._waiting: dict[str, deque[str]] = {}
        """For an id as it was given, the new ids of its unanswered calls."""

    def add_turn(self, run: list[Message]) -> None:
        """Add the model's parts, starting a new message wherever it had seen a hosted result."""
        step: list[Part] = []
        ids: list[str] = []
        searched = False
        for message in run:
            for part in message.parts:
                if isinstance(part, ToolCall):
                    ids.append(call_id := self._ids.claim(part.id))
                    self._waiting.setdefault(part.id, deque()).append(call_id)
                    if call_id != part.id:
                        part = attrs.evolve(part, id=call_id)
                elif isinstance(part, HostedCall):
                    ids.append(call_id := self._ids.claim(part.id))
                    failed, searched = part.error is not None, True
                    self._results[call_id] = ToolResult(call_id, (Text(_evidence(part)),), failed)
                    part = ToolCall(call_id, part.tool, msgspec.json.encode(part.arguments).decode())
                elif searched:
                    self._add_step(step, ids, message)
                    step, ids, searched = [], [], False
                step.append(part)
        self._add_step(step, ids, run[-1])

    def add(self, message: Message) -> None:
        """Add a message of the user or the system."""
        rest = []
        for part in message.parts:
            if not isinstance(part, ToolResult):
                rest.append(part)
            elif calls := self._waiting.get(part.call_id):
                call_id = calls.popleft()
                self._results[call_id] = (
                    part if call_id == part.call_id else attrs.evolve(part, call_id=call_id)
                )
                if not calls:
                    del self._waiting[part.call_id]
            else:
                raise ConversionError(f"The tool result for {part.call_id!r} answers no earlier call.")
        if rest:
            is_whole = len(rest) == len(message.parts)
            self._messages.append(message if is_whole else Message(message.role, tuple(rest)))

    def finish(self) -> list[Message]:
        # The last message's results may yet come.
        last = set(self._calls.get(len(self._messages) - 1, ()))
        for given, calls in self._waiting.items():
            if calls[0] not in last:
                raise ConversionError(f"The tool call {given!r} has no result. Add one, or remove the call.")
        messages, results = [], self._results
        for place, message in enumerate(self._messages):
            messages.append(message)
            if place in self._calls and (found := [results[i] for i in self._calls[place] if i in results]):
                messages.append(Message("user", tuple(found)))
        return messages

    def _add_step(self, step: list[Part], ids: list[str], given: Message) -> None:
        # Vendors refuse reasoning that led to nothing, as in a reply that was cut off.
        while step and isinstance(step[-1], Opaque) and not step[-1].essential:
            step.pop()
        if ids:
            self._calls[len(self._messages)] = tuple(ids)
        if step:
            is_same = len(step) == len(given.parts) and all(map(is_, step, given.parts))
            self._messages.append(given if is_same else Message("assistant", tuple(step)))


def _carried(parts: tuple[Part, ...], origin: str) -> tuple[Any, ...]:
    """Return what of the parts may go to this origin: the same tuple, if that is all of them unchanged."""
    carried: list[Part] = []
    changed = False
    for given in parts:
        part = given
        if isinstance(part, _WITH_EXTRA):
            if part.extra and part.extra.origin != origin:
                part = attrs.evolve(part, extra=None)
            if isinstance(part, Text):
                if not part.text:
                    continue
                if part.citations:
                    part = Text(_with_links(part), extra=part.extra)
        elif isinstance(part, ToolResult):
            if (content := _carried(part.content, origin)) is not part.content:
                part = attrs.evolve(part, content=content)
        elif isinstance(part, Opaque) and part.origin != origin:
            if not part.essential:
                continue
            kind = part.data.get("type", "unknown")
            raise ConversionError(
                f"Content of the type {kind!r} cannot be carried to another vendor. Remove it."
            )
        changed |= part is not given
        carried.append(part)
    return tuple(carried) if changed or len(carried) < len(parts) else parts


def _with_links(part: Text) -> str:
    """Write citations into the text, as no vendor takes another's."""
    pieces: list[str] = []
    done = 0
    for citation in sorted(part.citations, key=lambda citation: citation.end):
        end = max(done, citation.end)
        link = f" ([{citation.title.translate(_NO_BRACKETS) or 'source'}]({citation.url}))"
        if citation.url not in part.text[citation.start : end] and pieces[-1:] != [link]:
            pieces += [part.text[done:end], link]
            done = end
    return "".join(pieces) + part.text[done:]


def _evidence(call: HostedCall) -> str:
    if call.error is not None:
        return f"Error: {call.tool} failed ({call.error})."
    if not call.hits:
        return "The call worked, but the history holds no results of it."
    shown = render_hosted((hit.title, hit.url, hit.text) for hit in call.hits)
    return f"{shown}\n\nYour code printed this of it:\n{call.printed}" if call.printed else shown
