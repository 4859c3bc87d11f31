"""Tools, requests and replies in the Responses protocol."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import attrs

from groundwire import ConversionError, ToolOutput, ToolSpec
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
from groundwire.plugin import ModelTurn, StreamReader, dig, model_error
from groundwire_plugins.protocols.common import (
    REFUSALS,
    ModelProtocol,
    Quirks,
    arguments_text,
    count,
    cut_short,
    declared,
    output_format,
    sendable,
    stop_reason,
    texts_at,
    unsupported,
)
from groundwire_plugins.protocols.responses.items import read_call, read_items, read_text, write_message

_CALLS = ("function_call", "custom_tool_call")

# Each of these is answered in a shape of its own, which only the application can give.
_OTHER_CALLS = (
    "apply_patch_call",
    "computer_call",
    "local_shell_call",
    "mcp_approval_request",
    "shell_call",
    "tool_search_call",
)


class ResponseStream(StreamReader):
    def __init__(self) -> None:
        self._items: list[Json] = []
        self._begun: list[Json] = []
        self._text: list[str] = []
        self._response: Json | None = None

    def feed(self, event: Json) -> Iterator[TextDelta | ReasoningDelta]:
        match event.get("type"):
            case "response.output_text.delta" | "response.refusal.delta":
                self._text.append(event["delta"])
                yield TextDelta(event["delta"])
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                yield ReasoningDelta(event["delta"])
            case "response.output_item.added" if event["item"].get("type") == "message":
                self._begun = [{**event["item"], "role": "assistant", "content": []}]
            case "response.output_item.done":
                self._items.append(event["item"])
            case "response.completed" | "response.incomplete" | "response.failed":
                self._response = event["response"]
                # Some gateways end every stream with `completed`, and tell the truth only inside it.
                if self._response.get("status") not in ("incomplete", "failed", "cancelled"):
                    self._response = {**self._response, "status": event["type"].removeprefix("response.")}
            case kind if kind == "error" or event.get("error"):
                raise model_error(event)

    def so_far(self) -> Json | None:
        return {"output": [*self._items, *self._begun]} if self._items else None

    def finish(self) -> Json:
        if self._response is None:
            raise cut_short()
        # Some gateways leave the output out of the last event.
        output = max(self._items, self._response.get("output") or [], key=len)
        if self._text and not any(item["type"] == "message" for item in output):
            content = [{"type": "output_text", "text": "".join(self._text)}]
            output = [*output, {"type": "message", "role": "assistant", "content": content}]
        return {**self._response, "output": output}


@attrs.frozen(kw_only=True)
class ResponsesQuirks(Quirks):
    encrypted_reasoning: bool = True
    """Ask for the reasoning to come back sealed, as nothing is stored with the vendor."""


class Responses(ModelProtocol[ResponsesQuirks]):
    path = "/responses"
    has_stop_sequences = False
    stream_reader = ResponseStream
    refusals: ClassVar = {
        unsupported("encrypted.content"): {"encrypted_reasoning": False},
        **REFUSALS,
    }

    def definitions(self, tools: Sequence[ToolSpec]) -> list[Json]:
        return [{"type": "function", **declared(tool), "strict": False} for tool in tools]

    def read_turn(self, reply: Any) -> ModelTurn:
        whole = reply if isinstance(reply, dict) else {"output": reply}
        if whole.get("status") in ("failed", "cancelled", "queued", "in_progress"):
            raise ConversionError(f"its status is {whole['status']}")
        ids = CallIds()
        items = [_mended(item, ids) for item in whole["output"]]
        calling = [item for item in items if item["type"] in _CALLS]
        calls = [read_call(item, self.origin) for item in calling]
        for item in calling:
            if item["type"] == "function_call":
                item |= sendable(item["name"], item["arguments"])
        said = [item for item in items if item["type"] == "message"]
        stated: StopReason = "end"
        if whole.get("status") == "incomplete" or dig(whole, "incomplete_details.reason"):
            filtered = dig(whole, "incomplete_details.reason") == "content_filter"
            stated = "refusal" if filtered else "length"
        elif any(block["type"] == "refusal" for item in said for block in item["content"]):
            stated = "refusal"
        elif _waits_for_application(items):
            stated = "paused"
        return ModelTurn(
            messages=items,
            calls=calls,
            call_objects=calling,
            text=self.answer_in(Message("assistant", tuple(read_text(item, self.origin) for item in said))),
            stop=stop_reason(stated, bool(calls)),
        )

    def read_reply(self, reply: Json) -> Reply:
        if reply.get("status") in ("failed", "cancelled") and not reply.get("error"):
            raise cut_short()
        return super().read_reply(reply)

    def answer_in(self, message: Message) -> str:
        texts = (part for part in message.parts if isinstance(part, Text))
        final = [
            part.text for part in texts if not part.extra or part.extra.data.get("phase") != "commentary"
        ]
        return "".join(final) if final else message.text

    def results(self, answered: Sequence[tuple[ToolCall, ToolOutput]]) -> list[Json]:
        return [
            {"type": f"{_kind(call)}_output", "call_id": call.id, "output": out.text}
            for call, out in answered
        ]

    def rewritten(self, turn: ModelTurn, text: str, calls: Sequence[ToolCall]) -> list[Json]:
        said = [item for item in turn.messages if item["type"] == "message"]
        *earlier, last = [item for item in said if item.get("phase") != "commentary"] or said
        new = {**last, "content": [{"type": "output_text", "text": text, "annotations": []}]}
        gone = earlier if text else [*earlier, last]
        items = [new if item is last else item for item in turn.messages if item not in gone]
        return items + [
            {"type": "function_call", "call_id": c.id, "name": c.name, "arguments": c.arguments}
            for c in calls
        ]

    def results_in(self, history: Sequence[Json]) -> Iterator[tuple[int, Json, str]]:
        for place, item in enumerate(history):
            if item.get("type") in ("function_call_output", "custom_tool_call_output"):
                yield from texts_at(place, item, "output")

    def read_history(self, items: Sequence[Json]) -> list[Message]:
        return read_items(items, self.origin)

    def write_history(self, messages: Sequence[Message]) -> list[Json]:
        return [
            item for message in paired(messages, self.origin, ".{1,64}") for item in write_message(message)
        ]

    def request_fields(self, request: Request, stream: bool) -> Json:
        quirks, wanted = self.settings, output_format(request)
        tools = [{**t, "strict": t["name"] in request.strict_tools} for t in self.definitions(request.tools)]
        return {
            "instructions": request.system or None,
            "input": self.write_history(request.messages),
            "tools": tools or None,
            "tool_choice": quirks.choice(request, lambda name: {"type": "function", "name": name}),
            "parallel_tool_calls": request.parallel_tool_calls,
            # The API refuses less.
            "max_output_tokens": request.max_tokens and max(request.max_tokens, 16),
            "reasoning": {"effort": request.effort} if request.effort and quirks.effort else None,
            "store": False,
            "include": ["reasoning.encrypted_content"] if quirks.encrypted_reasoning else None,
            "text": wanted and {"format": wanted},
        }

    def tokens(self, usage: Any) -> Tokens:
        return Tokens(
            input=count(usage, "input_tokens"),
            output=count(usage, "output_tokens"),
            cached=count(usage, "input_tokens_details.cached_tokens"),
            cache_write=count(usage, "input_tokens_details.cache_write_tokens"),
            reasoning=count(usage, "output_tokens_details.reasoning_tokens"),
        )


def _kind(call: ToolCall) -> str:
    return str((call.extra.data if call.extra else {}).get("type", "function_call"))


def _waits_for_application(items: Sequence[Json]) -> bool:
    """A hosted shell or tool search has its output in the same reply."""
    answered = {(item["type"], item.get("call_id")) for item in items}
    return any(
        item["type"] in _OTHER_CALLS
        and item.get("execution") != "server"
        and (f"{item['type']}_output", item.get("call_id")) not in answered
        for item in items
    )


def _mended(item: Json, ids: CallIds) -> Json:
    # The API refuses what the SDK adds: a null status, and the values that it parsed.
    item = {name: value for name, value in item.items() if name != "parsed_arguments"}
    if item.get("status", "") is None:
        del item["status"]
    if item["type"] in _CALLS:
        item["call_id"] = ids.claim(item.get("call_id"))
    if item["type"] == "function_call":
        item["name"], item["arguments"] = str(item.get("name") or ""), arguments_text(item.get("arguments"))
    elif item["type"] == "message":
        item.setdefault("role", "assistant")
        item["content"] = [{k: v for k, v in block.items() if k != "parsed"} for block in item["content"]]
    return item
