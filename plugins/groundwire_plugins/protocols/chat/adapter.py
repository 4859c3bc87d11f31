"""Tools, requests and replies in Chat Completions."""

from collections.abc import Sequence
from typing import Any, ClassVar

import attrs

from groundwire import ModelError, ToolOutput, ToolSpec
from groundwire.history import (
    CallIds,
    Json,
    Message,
    NamedTool,
    Reply,
    Request,
    StopReason,
    Text,
    Tokens,
    ToolCall,
    paired,
)
from groundwire.plugin import ModelTurn
from groundwire_plugins.protocols.chat.messages import read_message, write_message
from groundwire_plugins.protocols.chat.stream import ChatStream, without_markup
from groundwire_plugins.protocols.common import (
    REFUSALS,
    ModelProtocol,
    Quirks,
    arguments_text,
    count,
    declared,
    output_format,
    read_each,
    stop_reason,
    unsupported,
)

_STOPS: dict[str, StopReason] = {"tool_calls": "tool_calls", "length": "length", "content_filter": "refusal"}


@attrs.frozen(kw_only=True)
class ChatQuirks(Quirks):
    reasoning_content: bool = True
    """Give other models' turns an empty `reasoning_content`, which DeepSeek demands and some refuse."""

    max_tokens_field: str = "max_tokens"
    stream_usage: bool = True

    effort_with_tools: str | None = None
    """The only reasoning effort at which the model takes tools."""

    call_id_pattern: str = ".{1,64}"


class Chat(ModelProtocol[ChatQuirks]):
    Settings = ChatQuirks
    path = "/chat/completions"
    stream_reader = ChatStream
    refusals: ClassVar = {
        r"function tools.*reasoning_effort": {"effort_with_tools": "none"},
        "max_completion_tokens": {"max_tokens_field": "max_completion_tokens"},
        "stream_options": {"stream_usage": False},
        unsupported("reasoning_content"): {"reasoning_content": False},
        "call id.*length of 9": {"call_id_pattern": "[a-zA-Z0-9]{9}"},
        **REFUSALS,
    }

    def definitions(self, tools: Sequence[ToolSpec]) -> list[Json]:
        return [{"type": "function", "function": declared(tool)} for tool in tools]

    def read_turn(self, reply: Any) -> ModelTurn:
        choice = (
            {"message": reply} if "role" in reply else reply if "message" in reply else reply["choices"][0]
        )
        # `parsed` is the SDK's addition, and servers refuse an empty list of calls.
        message = {"role": "assistant", "content": None, **choice["message"]}
        message.pop("parsed", None)
        ids = CallIds()
        if calls := [_mended(call, ids) for call in message.pop("tool_calls", None) or ()]:
            message["tool_calls"] = calls
        stated = _STOPS.get(choice.get("finish_reason") or "", "end")
        content = message["content"]
        if isinstance(content, str) and (cleaned := without_markup(content)) != content:
            message["content"], stated = cleaned, "tool_calls"
        elif content is None and not calls:
            message["content"] = ""
        if message.get("refusal"):
            stated = "refusal"
        read = read_message(message, self.origin)
        return ModelTurn(
            messages=[message],
            calls=read.calls,
            call_objects=calls,
            text=read.text,
            stop=stop_reason(stated, bool(calls)),
        )

    def results(self, answered: Sequence[tuple[ToolCall, ToolOutput]]) -> list[Json]:
        return [
            {"role": "tool", "tool_call_id": call.id, "content": output.text} for call, output in answered
        ]

    def read_history(self, items: Sequence[Json]) -> list[Message]:
        return read_each(items, "chat", lambda item: read_message(item, self.origin))

    def write_history(self, messages: Sequence[Message]) -> list[Json]:
        return [
            written
            for message in paired(messages, self.origin, self.settings.call_id_pattern)
            for written in write_message(message, self.settings.reasoning_content)
        ]

    def request_fields(self, request: Request, stream: bool) -> Json:
        quirks, tools = self.settings, self.definitions(request.tools)
        for tool in tools:
            if tool["function"]["name"] in request.strict_tools:
                tool["function"]["strict"] = True
        choice: Any = quirks.choice(request)
        if isinstance(choice, NamedTool):
            choice = {"type": "function", "function": {"name": choice.name}}
        return {
            "messages": self.write_history([Message("system", (Text(request.system),)), *request.messages]),
            "tools": tools or None,
            "tool_choice": choice,
            "parallel_tool_calls": request.parallel_tool_calls if tools else None,
            quirks.max_tokens_field: request.max_tokens,
            "reasoning_effort": (quirks.effort_with_tools if tools else None)
            or (request.effort if quirks.effort else None),
            "stop": list(request.stop) or None,
            "stream_options": {"include_usage": True} if stream and quirks.stream_usage else None,
            "response_format": output_format(request, lambda schema: {"json_schema": schema}),
        }

    def tokens(self, usage: Any) -> Tokens:
        return Tokens(
            input=count(usage, "prompt_tokens"),
            output=count(usage, "completion_tokens"),
            cached=count(usage, "prompt_tokens_details.cached_tokens")
            or count(usage, "prompt_cache_hit_tokens"),
            reasoning=count(usage, "completion_tokens_details.reasoning_tokens"),
        )

    def read_reply(self, reply: Json) -> Reply:
        stated = None if reply.get("error") else reply["choices"][0].get("finish_reason")
        if stated == "insufficient_system_resource":
            raise ModelError("is overloaded.", 503)
        return super().read_reply(reply)


def _mended(call: Json, ids: CallIds) -> Json:
    call = {**call, "id": ids.claim(call.get("id"))}
    if call.get("type") != "custom":
        function = dict(call.get("function") or {})
        function.pop("parsed_arguments", None)
        function.update(
            name=str(function.get("name") or ""), arguments=arguments_text(function.get("arguments"))
        )
        call.update(type="function", function=function)
    return call
