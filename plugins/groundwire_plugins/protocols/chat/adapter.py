"""Tools, requests and replies in Chat Completions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import attrs

from groundwire import ModelError, ToolOutput, ToolSpec
from groundwire.history import (
    CallIds,
    Json,
    Message,
    Opaque,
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
from groundwire_plugins.protocols.chat.fragments import joined_content, joined_details, unrepeated
from groundwire_plugins.protocols.chat.messages import (
    INLINE_REASONING,
    in_accepted_order,
    read_message,
    write_call,
    write_message,
)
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
    output_format,
    present,
    read_each,
    sendable,
    stop_reason,
    texts_at,
    unsupported,
)

_STOPS: dict[str, StopReason] = {
    "tool_calls": "tool_calls",
    **dict.fromkeys(("length", "model_length", "max_tokens", "model_context_window_exceeded"), "length"),
    **dict.fromkeys(("content_filter", "sensitive", "safety", "recitation", "refusal"), "refusal"),
    **dict.fromkeys(("function_call_filter", "malformed_function_call"), "lost_calls"),
    **dict.fromkeys(
        ("error", "network_error", "abort", "repetition", "insufficient_system_resource"), "failed"
    ),
}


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
    """Puts a streamed completion together, whatever the server does to its fragments."""

    def __init__(self) -> None:
        self._texts: defaultdict[str, list[str]] = defaultdict(list)
        self._lists: defaultdict[str, list[Any]] = defaultdict(list)
        self._content: list[str | Json] = []
        self._calls: list[_PartialCall] = []
        self._by_index: dict[object, _PartialCall] = {}
        self._finish_reason: str | None = None
        self._usage: Json | None = None
        self._ended = False

    def feed(self, event: Json) -> Iterator[TextDelta | ReasoningDelta]:
        if event.get("error") or event.get("object") == "error":
            raise model_error(event)
        self._ended |= not event
        self._usage = event.get("usage") or self._usage
        for choice in (event.get("choices") or ())[:1]:
            if choice.get("error"):
                raise model_error(choice)
            # Some servers send a finish reason after every chunk, so only the last one counts.
            self._finish_reason = choice.get("finish_reason") or self._finish_reason
            for field, value in (choice.get("delta") or {}).items():
                if field == "tool_calls":
                    for fragment in value or ():
                        self._add_fragment(fragment)
                elif field == "content":
                    yield from self._add_content(value or [])
                elif isinstance(value, list):
                    self._lists[field] += value
                elif isinstance(value, str) and field != "role":
                    self._texts[field].append(value)
                    if value and field in ("reasoning_content", "reasoning"):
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
        has_reasoning = len(fields) > 1 or isinstance(fields["content"], list)
        return {"choices": [{"message": fields}]} if has_reasoning else None

    def _fields(self) -> Json:
        fields: Json = {**self._lists, **{field: "".join(pieces) for field, pieces in self._texts.items()}}
        if details := fields.get("reasoning_details"):
            fields["reasoning_details"] = joined_details(details)
        return {**fields, "content": joined_content(self._content) or None}

    def _add_content(self, content: str | list[Json]) -> Iterator[TextDelta | ReasoningDelta]:
        pieces: Sequence[str | Json] = content if isinstance(content, list) else (content,)
        for piece in pieces:
            self._content.append(piece)
            if isinstance(piece, str) or piece["type"] == "text":
                if text := piece if isinstance(piece, str) else piece["text"]:
                    yield TextDelta(text)
            elif piece["type"] == "thinking":
                thoughts = (inner.get("text") for inner in blocks_of(piece.get("thinking")))
                yield from map(ReasoningDelta, filter(None, thoughts))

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


@attrs.frozen(kw_only=True)
class ChatQuirks(Quirks):
    reasoning_content: bool = True
    """Give other models' turns an empty `reasoning_content`, which DeepSeek demands and some refuse."""

    max_tokens_field: str = "max_tokens"
    stream_usage: bool = True

    effort_with_tools: str | None = None
    """The only reasoning effort at which the model takes tools."""

    call_id_pattern: str = ".{1,64}"

    system_messages: bool = True
    """Where the model has no such role, their text is the user's."""

    user_after_tool: bool = True
    """Mistral's templates demand a word of the model's between a tool's result and the user's message."""


class Chat(ModelProtocol[ChatQuirks]):
    path = "/chat/completions"
    stream_reader = ChatStream
    refusals: ClassVar = {
        r"function tools.*reasoning_effort": {"effort_with_tools": "none"},
        "max_completion_tokens": {"max_tokens_field": "max_completion_tokens"},
        "stream_options": {"stream_usage": False},
        unsupported("reasoning_content"): {"reasoning_content": False},
        "call id.*length of 9": {"call_id_pattern": "[a-zA-Z0-9]{9}"},
        "role 'user' after role 'tool'": {"user_after_tool": False},
        unsupported("role.{1,30}system|system.{1,10}role"): {"system_messages": False},
        "developer instruction is not enabled|role 'system' after": {"system_messages": False},
        **REFUSALS,
    }

    def definitions(self, tools: Sequence[ToolSpec]) -> list[Json]:
        return [{"type": "function", "function": declared(tool)} for tool in tools]

    def read_turn(self, reply: Any) -> ModelTurn:
        choice = (
            {"message": reply} if "role" in reply else reply if "message" in reply else reply["choices"][0]
        )
        message = _without_additions(choice["message"])
        ids = CallIds()
        if calls := [_mended(call, ids) for call in message.pop("tool_calls", None) or ()]:
            message["tool_calls"] = calls
        stated = _stated_stop(choice)
        if message["content"] is None and not calls:
            message["content"] = ""
        if message.get("refusal"):
            stated = "refusal"
        read = read_message(message, self.origin)
        for call in calls:
            if call["type"] == "function":
                call["function"] |= sendable(call["function"]["name"], call["function"]["arguments"])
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

    def rewritten(self, turn: ModelTurn, text: str, calls: Sequence[ToolCall]) -> Json:
        [message] = turn.messages
        others = [block for block in blocks_of(message["content"]) if block["type"] != "text"]
        return {
            **message,
            "content": joined_content([*others, text]) or None,
            "tool_calls": [*turn.call_objects, *map(write_call, calls)],
        }

    def kept_reasoning(self, text: str) -> Sequence[Opaque]:
        return [Opaque(self.origin, {INLINE_REASONING: text})]

    def results_in(self, history: Sequence[Json]) -> Iterator[tuple[int, Json, str]]:
        for place, message in enumerate(history):
            if message.get("role") == "tool":
                yield from texts_at(place, message, "content")

    def without_bound_reasoning(self, item: Json) -> Json | None:
        """Proxies carry Claude's thinking in fields of their own, and LangChain in the content."""
        bare = {name: value for name, value in item.items() if name != "thinking_blocks"}
        if any(
            detail.get("format") == "anthropic-claude-v1" for detail in item.get("reasoning_details") or ()
        ):
            del bare["reasoning_details"]
        if isinstance(content := item.get("content"), list):
            bare["content"] = [block for block in content if not is_signed_thinking(block)]
        return bare

    def read_history(self, items: Sequence[Json]) -> list[Message]:
        return read_each(items, "chat", lambda item: read_message(item, self.origin))

    def write_history(self, messages: Sequence[Message]) -> list[Json]:
        quirks = self.settings
        history = [
            written
            for message in paired(messages, self.origin, quirks.call_id_pattern)
            for written in write_message(message, quirks.reasoning_content)
        ]
        if quirks.system_messages and quirks.user_after_tool:
            return history
        return in_accepted_order(history, quirks.system_messages, quirks.user_after_tool)

    def request_fields(self, request: Request, stream: bool) -> Json:
        quirks, tools = self.settings, self.definitions(request.tools)
        for tool in tools:
            if tool["function"]["name"] in request.strict_tools:
                tool["function"]["strict"] = True
        return {
            "messages": self.write_history([Message("system", (Text(request.system),)), *request.messages]),
            "tools": tools or None,
            "tool_choice": quirks.choice(
                request, lambda name: {"type": "function", "function": {"name": name}}
            ),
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
        for choice in (reply.get("choices") or ())[:1]:
            if choice.get("error"):
                raise model_error(choice)
            if _stated_stop(choice) == "failed":
                reason = choice["finish_reason"]
                is_overloaded = reason == "insufficient_system_resource"
                what = "is overloaded" if is_overloaded else "broke off its reply"
                raise ModelError(f"{what} (finish_reason {reason!r}).", 503 if is_overloaded else 502)
        return super().read_reply(reply)


def _stated_stop(choice: Json) -> StopReason:
    # Gemini's compatible endpoint adds its own reason after a colon.
    reason = str(choice.get("finish_reason")).partition(":")[0].lower()
    return "failed" if choice.get("error") else _STOPS.get(reason, "end")


def _without_additions(given: Json) -> Json:
    """Remove what an SDK adds, and the blank fields that servers such as Snowflake send but do not take."""
    message = {"role": "assistant", "content": None, **given}
    message.pop("parsed", None)
    for name in ("function_call", "audio"):
        if isinstance(message.get(name), dict) and not any(message[name].values()):
            del message[name]
    if str(message["role"]).startswith("assistant"):  # OpenAI's SDK joins the roles of a stream.
        message["role"] = "assistant"
    if details := message.get("reasoning_details"):
        message["reasoning_details"] = list(map(unrepeated, details))
    return message


def _mended(call: Json, ids: CallIds) -> Json:
    call = {**call, "id": ids.claim(call.get("id"))}
    if call.get("type") != "custom":
        function = dict(call.get("function") or {})
        function.pop("parsed_arguments", None)
        call.pop("custom", None)
        function.update(
            name=str(function.get("name") or ""), arguments=arguments_text(function.get("arguments"))
        )
        call.update(type="function", function=function)
    return call
