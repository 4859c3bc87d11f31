"""Tools, requests and replies in the Messages protocol."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any, ClassVar

import attrs

from groundwire import ConversionError, Page, ToolOutput, ToolSpec
from groundwire.history import (
    CallIds,
    Json,
    Message,
    ReasoningDelta,
    Reply,
    Request,
    StopReason,
    Text,
    TextDelta,
    Tokens,
    ToolCall,
    paired,
)
from groundwire.plugin import ModelTurn, StreamReader, model_error
from groundwire_plugins.protocols.anthropic.messages import read_messages, write_messages
from groundwire_plugins.protocols.common import (
    REFUSALS,
    ModelProtocol,
    Quirks,
    arguments_object,
    arguments_text,
    blocks_of,
    count,
    cut_short,
    declared,
    is_signed_thinking,
    present,
    sendable_name,
    stop_reason,
    texts_at,
)

_CALL_ID = "[a-zA-Z0-9_-]+"
_DEFAULT_MAX_TOKENS = 16_000
_STOPS: dict[str, StopReason] = {
    "tool_use": "tool_calls",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refusal",
    "pause_turn": "paused",
    "compaction": "paused",
    "error": "failed",
    "schema_enforcement_failed": "lost_calls",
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
                yield from self._start(event["index"], event["content_block"])
            case "message_start":
                self._head = event["message"]
                self._usage.update(self._head.get("usage") or {})
                # A call that the model's code makes comes whole, in the first event.
                for index, block in enumerate(self._head.get("content") or ()):
                    yield from self._start(index, block)
            case "message_delta":
                self._message.update(event["delta"])
                self._usage.update(present(event.get("usage") or {}))
            case "message_stop":
                self._message.setdefault("stop_reason", self._head.get("stop_reason"))
            case kind if kind == "error" or event.get("error"):
                raise model_error(event)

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

    def _start(self, index: int, block: Json) -> Iterator[TextDelta]:
        self._blocks[index] = dict(block)
        if block.get("text"):
            yield TextDelta(block["text"])

    def _extend(self, index: int, delta: Json) -> Iterator[TextDelta | ReasoningDelta]:
        for field, value in delta.items():
            if field == "citation":
                block = self._blocks[index]
                block["citations"] = [*(block.get("citations") or ()), value]
            elif field != "type" and isinstance(value, str):
                self._pieces[index, field].append(value)
                if value and field in ("text", "thinking"):
                    yield TextDelta(value) if field == "text" else ReasoningDelta(value)


@attrs.frozen(kw_only=True)
class AnthropicSettings(Quirks):
    search_results: bool = False
    """Give results as `search_result` blocks, which Claude cites natively."""

    system_messages: bool = True
    """Models before Opus 4.8 take no system message within the history; there it becomes the user's."""


class Anthropic(ModelProtocol[AnthropicSettings]):
    path = "/v1/messages"
    stream_reader = MessageStream
    refusals: ClassVar = {
        "role.{1,20}system|system.{1,20}role": {"system_messages": False},
        **REFUSALS,
    }
    binds_reasoning = True

    def headers(self, key: str | None) -> dict[str, str]:
        # The older version, as compatible servers know no other.
        return present({"anthropic-version": "2023-06-01", "x-api-key": key})

    def definitions(self, tools: Sequence[ToolSpec]) -> list[Json]:
        return [declared(tool, "input_schema") for tool in tools]

    def read_turn(self, reply: Any) -> ModelTurn:
        ids, calls, content = CallIds(_CALL_ID), [], []
        if reply.get("tool_calls"):
            raise ConversionError("it holds calls of the chat protocol")
        for block in blocks_of(reply["content"]):
            # The API refuses what the SDK adds, and empty text.
            block = {k: v for k, v in block.items() if k not in ("parsed_output", "__json_buf")}
            if block["type"] == "tool_use":
                arguments = arguments_text(block.get("input"))
                block["id"], block["name"] = ids.claim(block.get("id")), str(block.get("name") or "")
                if not isinstance(block.get("input"), dict):
                    block["input"] = arguments_object(arguments)
                calls.append(ToolCall(block["id"], block["name"], arguments))
                block["name"] = sendable_name(block["name"])
            if block.get("text") != "":
                content.append(block)
        return ModelTurn(
            messages=[{"role": "assistant", "content": content}] if content else [],
            calls=calls,
            call_objects=[block for block in content if block["type"] == "tool_use"],
            text="".join(block["text"] for block in content if block["type"] == "text"),
            stop=stop_reason(_STOPS.get(reply.get("stop_reason"), "end"), bool(calls)),
        )

    def read_reply(self, reply: Json) -> Reply:
        read, met = super().read_reply(reply), reply.get("stop_sequence")
        return attrs.evolve(read, stop_sequence=met) if isinstance(met, str) else read

    def results(self, answered: Sequence[tuple[ToolCall, ToolOutput]]) -> list[Json]:
        blocks = []
        for call, output in answered:
            content = _citable(output) if self.settings.search_results and output.sources else output.text
            block = {"type": "tool_result", "tool_use_id": call.id, "content": content}
            blocks.append({**block, "is_error": True} if output.is_error else block)
        return [{"role": "user", "content": blocks}]

    def rewritten(self, turn: ModelTurn, text: str, calls: Sequence[ToolCall]) -> Json:
        others = [block for block in turn.messages[0]["content"] if block["type"] not in ("text", "tool_use")]
        uses = ({"type": "tool_use", "id": c.id, "name": c.name, "input": c.arguments} for c in calls)
        return {"content": [*others, {"type": "text", "text": text}, *turn.call_objects, *uses]}

    def results_in(self, history: Sequence[Json]) -> Iterator[tuple[int, Json, str]]:
        names = {}
        for place, message in enumerate(history):
            for block in blocks_of(message["content"]):
                if block["type"] == "tool_use":
                    names[block["id"]] = block["name"]
                elif block["type"] == "tool_result":
                    yield from texts_at(place, block, "content")
                    # Only their tool's name tells our citable blocks from those of the user's own search.
                    if names.get(block["tool_use_id"]) in ("web_search", "web_fetch"):
                        found = blocks_of(block.get("content"))
                        yield from ((place, b, "content") for b in found if b["type"] == "search_result")

    def without_bound_reasoning(self, item: Json) -> Json | None:
        if not isinstance(item["content"], list):
            return item
        kept = [block for block in item["content"] if not is_signed_thinking(block)]
        return {**item, "content": kept} if kept or not item["content"] else None

    def read_history(self, items: Sequence[Json]) -> list[Message]:
        return read_messages(items, self.origin)

    def write_history(self, messages: Sequence[Message]) -> list[Json]:
        return write_messages(paired(messages, self.origin, _CALL_ID), self.settings.system_messages)

    def request_fields(self, request: Request, stream: bool) -> Json:
        quirks, wanted = self.settings, request.output_format
        leading = list(takewhile(lambda message: message.role == "system", request.messages))
        system = [request.system, *(p.text for m in leading for p in m.parts if isinstance(p, Text))]
        output: Json = {}
        if request.effort and quirks.effort:
            output["effort"] = "low" if request.effort in ("none", "minimal") else request.effort
        if wanted and wanted.schema is None:
            system.append("Answer with one JSON object and nothing else.")
        elif wanted:
            output["format"] = {"type": "json_schema", "schema": wanted.schema}
        tools = [
            {**tool, "strict": True} if tool["name"] in request.strict_tools else tool
            for tool in self.definitions(request.tools)
        ]
        return {
            "max_tokens": request.max_tokens or _DEFAULT_MAX_TOKENS,
            "system": "\n\n".join(filter(None, system)) or None,
            "messages": self.write_history(request.messages[len(leading) :]),
            "tools": tools or None,
            "tool_choice": self._tool_choice(request),
            "stop_sequences": list(request.stop) or None,
            "output_config": output or None,
        }

    def tokens(self, usage: Any) -> Tokens:
        cached, written = count(usage, "cache_read_input_tokens"), count(usage, "cache_creation_input_tokens")
        return Tokens(
            input=count(usage, "input_tokens") + cached + written,
            output=count(usage, "output_tokens"),
            cached=cached,
            cache_write=written,
            reasoning=count(usage, "output_tokens_details.thinking_tokens"),
        )

    def _tool_choice(self, request: Request) -> Json | None:
        choice = self.settings.choice(request, lambda name: {"type": "tool", "name": name}) or "auto"
        kind = "any" if choice == "required" else choice
        written: Json = choice if isinstance(choice, dict) else {"type": kind}
        if request.parallel_tool_calls is False and request.tools and choice != "none":
            written["disable_parallel_tool_use"] = True
        return None if written == {"type": "auto"} else written


def _citable(output: ToolOutput) -> list[Json]:
    """A text block is the least that Claude can cite, so a page is given by paragraphs."""
    blocks = []
    for source in output.sources:
        if isinstance(output.data, Page):
            texts = [*output.data.content.split("\n\n"), output.data.note or ""]
        else:
            texts = [source.snippet]
        if source.published_at:
            texts.append(f"Published: {source.published_at.date()}")
        title = source.title or source.url
        content = [{"type": "text", "text": text} for text in [t for t in texts if t.strip()] or [title]]
        block = {"type": "search_result", "source": source.url, "title": title, "content": content}
        blocks.append({**block, "citations": {"enabled": True}})
    return blocks
