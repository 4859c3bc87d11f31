"""Putting a streamed completion together, whatever the server does to its fragments."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import attrs

from groundwire.history import Json, ReasoningDelta, TextDelta
from groundwire.plugin import StreamReader
from groundwire_plugins.protocols.common import arguments_object, arguments_text, cut_short, failure, present

_MARKUP = "<｜DSML｜"


def without_markup(text: str) -> str:
    """Remove the calls that DeepSeek's models write at the end of their text when they may not call."""
    before, found, markup = text.partition(_MARKUP)
    return before if found and markup.rstrip().endswith(("_calls>", "invoke>")) else text


@attrs.define
class _PartialCall:
    fields: Json = attrs.field(factory=dict)
    name: str = ""
    pieces: list[str] = attrs.field(factory=list)

    def is_followed_by(self, name: str | None, call_id: object, piece: str) -> bool:
        """Say whether a fragment with this call's index starts another call. Ids alone cannot be trusted."""
        if not name or not self.name:
            return False
        if name != self.name:
            return True
        starts = piece.lstrip().startswith("{") or (
            not piece and call_id not in (None, "", self.fields.get("id"))
        )
        ended = starts and bool(self.pieces) and self.pieces[-1].rstrip().endswith("}")
        return ended and "invalid_json" not in arguments_object("".join(self.pieces))


class ChatStream(StreamReader):
    def __init__(self) -> None:
        self._texts: defaultdict[str, list[str]] = defaultdict(list)
        self._lists: defaultdict[str, list[Any]] = defaultdict(list)
        self._calls: list[_PartialCall] = []
        self._by_index: dict[object, _PartialCall] = {}
        self._held = ""
        self._finish_reason: str | None = None
        self._usage: Json | None = None
        self._ended = False

    def feed(self, event: Json) -> Iterator[TextDelta | ReasoningDelta]:
        if event.get("error"):
            raise failure(event["error"])
        self._ended |= not event
        self._usage = event.get("usage") or self._usage
        for choice in (event.get("choices") or ())[:1]:
            # Some servers send a finish reason after every chunk, so only the last one counts.
            self._finish_reason = choice.get("finish_reason") or self._finish_reason
            for field, value in (choice.get("delta") or {}).items():
                if field == "tool_calls":
                    for fragment in value or ():
                        self._add_fragment(fragment)
                elif isinstance(value, list):
                    self._lists[field] += value
                elif isinstance(value, str) and field != "role":
                    self._texts[field].append(value)
                    if field == "content" and (text := self._released(value)):
                        yield TextDelta(text)
                    elif value and field in ("reasoning_content", "reasoning"):
                        yield ReasoningDelta(value)

    def finish(self) -> Json:
        if not (self._ended or self._finish_reason):
            raise cut_short()
        calls = [
            {**call.fields, "function": {"name": call.name, "arguments": "".join(call.pieces)}}
            for call in self._calls
        ]
        message = {**self._fields(), "tool_calls": calls}
        return {"choices": [{"message": message, "finish_reason": self._finish_reason}], "usage": self._usage}

    def so_far(self) -> Json | None:
        fields = self._fields()
        return {"choices": [{"message": fields}]} if fields.keys() - {"content"} else None

    def _fields(self) -> Json:
        return {**self._lists, **{field: "".join(pieces) for field, pieces in self._texts.items()}}

    def _released(self, more: str) -> str:
        """Hold back what may be call markup. If it was not, the client shows it at the end."""
        if self._held == _MARKUP:
            return ""
        text = self._held + more
        start = text.find(_MARKUP)
        if start < 0 and not _MARKUP.startswith(text[(start := text.rfind("<")) :]):
            start = -1
        self._held = text[start : start + len(_MARKUP)] if start >= 0 else ""
        return text[:start] if start >= 0 else text

    def _add_fragment(self, fragment: Json) -> None:
        function, call_id = fragment.get("function") or {}, fragment.get("id")
        piece = function.get("arguments") or ""
        piece = piece if isinstance(piece, str) else arguments_text(piece)
        index = fragment.get("index")
        call = self._by_index.get(index)
        if index is None and call_id:
            opens = function.get("name") and piece.startswith("{") and call and call.pieces
            call = self._by_index.get(call_id, None if opens else call)
        if call is None or call.is_followed_by(function.get("name"), call_id, piece):
            call = _PartialCall()
            self._calls.append(call)
        self._by_index[index] = call
        if call_id:
            self._by_index[str(call_id)] = call
        call.fields = present({**fragment, **call.fields, "id": call.fields.get("id") or call_id})
        call.name = call.name or function.get("name") or ""
        if piece:
            call.pieces.append(piece)
