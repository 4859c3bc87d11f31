"""A model that says what it was told to."""

import json
from collections.abc import Callable, Sequence
from itertools import count
from typing import TypeAlias

import attrs
import msgspec

from groundwire._types.messages import Json, ToolCall
from groundwire.errors import InvalidRequest


def call(name: str, /, **arguments: object) -> ToolCall:
    """Return a tool call for a script. The model gives it an id."""
    return ToolCall("", name, msgspec.json.encode(arguments).decode())


Step: TypeAlias = str | ToolCall | Sequence[str | ToolCall]
"""One turn: an answer, a call, or several calls and texts."""


class ScriptedModel:
    """A fake model that gives the next step of its script at each turn."""

    def __init__(self, *steps: Step) -> None:
        self.steps = list(steps)
        """What it has yet to say."""

        self.requests: list[Json] = []
        """What `ask` sent it, as Chat Completions bodies."""

        self._numbers = count(1)

    def reply(self, protocol: str) -> Json:
        """Return the next turn as that protocol's API would, for `tools.run`."""
        if protocol not in _WRITERS:
            raise InvalidRequest(f"A scripted model speaks {', '.join(_WRITERS)}, not {protocol!r}.")
        if not self.steps:
            raise AssertionError("The model was asked for another turn, but its script has ended.")
        step = self.steps.pop(0)
        parts = [step] if isinstance(step, str | ToolCall) else step
        calls = [
            attrs.evolve(part, id=part.id or f"call_{next(self._numbers)}")
            for part in parts
            if isinstance(part, ToolCall)
        ]
        return _WRITERS[protocol]("".join(part for part in parts if isinstance(part, str)), calls)

    def answer(self, request: bytes) -> Json:
        """Note a Chat Completions request, and return the next turn."""
        self.requests.append(json.loads(request))
        return self.reply("chat")


def _responses(text: str, calls: list[ToolCall]) -> Json:
    content = [{"type": "output_text", "text": text, "annotations": []}]
    said = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content}
    called = [
        {"type": "function_call", "call_id": made.id, "name": made.name, "arguments": made.arguments}
        for made in calls
    ]
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 0,
        "model": "scripted",
        "status": "completed",
        "output": [said, *called] if text else called,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
    }


def _anthropic(text: str, calls: list[ToolCall]) -> Json:
    called = [
        {"type": "tool_use", "id": made.id, "name": made.name, "input": json.loads(made.arguments)}
        for made in calls
    ]
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "scripted",
        "content": [{"type": "text", "text": text}, *called] if text else called,
        "stop_reason": "tool_use" if calls else "end_turn",
        "usage": {"input_tokens": 0, "output_tokens": 0},
    }


def _chat(text: str, calls: list[ToolCall]) -> Json:
    message: Json = {"role": "assistant", "content": text or None}
    if calls:
        message["tool_calls"] = [
            {"id": made.id, "type": "function", "function": {"name": made.name, "arguments": made.arguments}}
            for made in calls
        ]
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 0,
        "model": "scripted",
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}],
    }


def _gemini(text: str, calls: list[ToolCall]) -> Json:
    called = [
        {"functionCall": {"id": made.id, "name": made.name, "args": json.loads(made.arguments)}}
        for made in calls
    ]
    content = {"role": "model", "parts": [{"text": text}, *called] if text else called}
    return {"candidates": [{"content": content, "finishReason": "STOP"}]}


def _bedrock(text: str, calls: list[ToolCall]) -> Json:
    called = [
        {"toolUse": {"toolUseId": made.id, "name": made.name, "input": json.loads(made.arguments)}}
        for made in calls
    ]
    content = [{"text": text}, *called] if text else called
    return {
        "output": {"message": {"role": "assistant", "content": content}},
        "stopReason": "tool_use" if calls else "end_turn",
        "usage": {"inputTokens": 0, "outputTokens": 0, "totalTokens": 0},
        "metrics": {"latencyMs": 0},
    }


_WRITERS: dict[str, Callable[[str, list[ToolCall]], Json]] = {
    "responses": _responses,
    "anthropic": _anthropic,
    "chat": _chat,
    "gemini": _gemini,
    "bedrock": _bedrock,
}
