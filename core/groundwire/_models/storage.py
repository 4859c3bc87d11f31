"""What journals hold: JSON values without secrets. A part may gain a field there, but never lose one."""

from collections.abc import Callable, Iterable
from itertools import accumulate, pairwise
from typing import Any

import msgspec

from groundwire._base.secrets import Secrets
from groundwire._base.urls import mask_credentials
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
_OFFSETS = ("start", "end", "start_index", "end_index")


def scrubbed(entry: object, secrets: Secrets) -> Any:
    """Return an entry without known keys and the credentials of URLs: the same object, if it has none.

    Signed reasoning may not survive that. `ModelClient` leaves it out once a model has refused it.
    """

    def scrub(text: str) -> str:
        # Some servers write these signs of a URL as escapes in a call's arguments.
        spelled = (text := secrets.redact_content(text)).replace(r"\u0026", "&").replace(r"\u003d", "=")
        return text if (masked := mask_credentials(spelled)) == spelled else masked

    written = msgspec.json.encode(entry).decode()
    return entry if scrub(written) == written else _scrubbed(msgspec.json.decode(written), scrub)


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


def _scrubbed(value: Any, scrub: Callable[[str], str]) -> Any:
    if isinstance(value, list):
        return [_scrubbed(member, scrub) for member in value]
    if not isinstance(value, dict):
        return scrub(value) if isinstance(value, str) else value
    fields = {scrub(name): _scrubbed(member, scrub) for name, member in value.items()}
    notes = fields.get("citations") or fields.get("annotations")
    if isinstance(text := value.get("text"), str) and text != fields["text"] and isinstance(notes, list):
        # Citations move with their text.
        places = [(n, f) for n in notes if isinstance(n, dict) for f in _OFFSETS if isinstance(n.get(f), int)]
        cuts = sorted({0, *(note[field] for note, field in places)})
        lengths = (len(scrub(text[start:end])) for start, end in pairwise(cuts))
        moved = dict(zip(cuts, accumulate(lengths, initial=0), strict=True))
        for note, field in places:
            note[field] = min(moved[note[field]], len(fields["text"]))
    return fields
