"""Messages as JSON values. Journals hold this form, so a part may gain a field but never lose one."""

from collections.abc import Iterable
from typing import Any

import msgspec

from groundwire._types.messages import (
    HostedCall,
    Json,
    Media,
    Message,
    Opaque,
    Part,
    Text,
    ToolCall,
    ToolResult,
)

_KINDS: dict[str, type[Part]] = {
    "text": Text,
    "media": Media,
    "call": ToolCall,
    "result": ToolResult,
    "hosted": HostedCall,
    "opaque": Opaque,
}
_TAGS = {kind: tag for tag, kind in _KINDS.items()}


def dump_messages(messages: Iterable[Message]) -> list[Json]:
    """Return JSON values from which `load_messages` makes equal messages."""
    return [{"role": message.role, "parts": [_dump(part) for part in message.parts]} for message in messages]


def load_messages(values: Iterable[Json]) -> list[Message]:
    """Undo `dump_messages`."""
    return [Message(value["role"], tuple(map(_load, value["parts"]))) for value in values]


def _dump(part: Part) -> Json:
    fields = msgspec.to_builtins(part)
    if isinstance(part, ToolResult):
        fields["content"] = [_dump(inner) for inner in part.content]
    return {"type": _TAGS[type(part)], **fields}


def _load(value: Json) -> Any:
    kind = _KINDS[value["type"]]
    if kind is ToolResult:
        return ToolResult(value["call_id"], tuple(map(_load, value["content"])), value["is_error"])
    return msgspec.convert(value, kind)
