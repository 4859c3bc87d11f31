"""Putting a streamed message together."""

from collections import defaultdict
from collections.abc import Iterator

from groundwire.history import Json, ReasoningDelta, TextDelta
from groundwire.plugin import StreamReader
from groundwire_plugins.protocols.common import arguments_object, cut_short, failure, present

_FIELDS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}


class MessageStream(StreamReader):
    def __init__(self) -> None:
        self._head: Json = {}
        self._message: Json = {}
        self._usage: Json = {}
        self._blocks: dict[int, Json] = {}
        self._pieces: defaultdict[tuple[int, str], list[str]] = defaultdict(list)

    def feed(self, event: Json) -> Iterator[TextDelta | ReasoningDelta]:
        match event.get("type"):
            case "content_block_delta":
                yield from self._extend(event["index"], event["delta"])
            case "content_block_start":
                block = self._blocks[event["index"]] = dict(event["content_block"])
                if block.get("text"):
                    yield TextDelta(block["text"])
            case "message_start":
                self._head = event["message"]
                self._usage.update(self._head.get("usage") or {})
            case "message_delta":
                self._message.update(event["delta"])
                self._usage.update(present(event.get("usage") or {}))
            case "message_stop":
                self._message.setdefault("stop_reason", None)
            case "error":
                raise failure(event["error"])

    def finish(self) -> Json:
        if "stop_reason" not in self._message:
            raise cut_short()
        return self._assembled()

    def so_far(self) -> Json | None:
        return self._assembled() if len(self._blocks) > 1 else None

    def _assembled(self) -> Json:
        blocks = {index: dict(block) for index, block in self._blocks.items()}
        for (index, field), pieces in self._pieces.items():
            block, text = blocks[index], "".join(pieces)
            if field != "partial_json":
                block[field] = (block.get(field) or "") + text
            elif text:
                block["input"] = arguments_object(text)
        return {**self._head, **self._message, "content": list(blocks.values()), "usage": self._usage}

    def _extend(self, index: int, delta: Json) -> Iterator[TextDelta | ReasoningDelta]:
        if field := _FIELDS.get(delta["type"]):
            self._pieces[index, field].append(text := delta[field])
            if text and field in ("text", "thinking"):
                yield TextDelta(text) if field == "text" else ReasoningDelta(text)
        elif delta["type"] == "citations_delta":
            block = self._blocks[index]
            block["citations"] = [*(block.get("citations") or ()), delta["citation"]]
