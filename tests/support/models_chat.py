"""What DeepSeek accepts, and how it answers."""

from tests.support.models_dialect import (
    CACHED_TOKENS,
    INPUT_TOKENS,
    OUTPUT_TOKENS,
    THOUGHT,
    Dialect,
    Refusal,
    arguments_text,
    pieces,
    require,
)

_NOT_PERMITTED = "Extra inputs are not permitted"


class Chat(Dialect):
    """In thinking mode, which is its default."""

    path = "/v1/chat/completions"
    key_header = "api-key"
    types = "openai.types.chat.completion_create_params:CompletionCreateParams"

    strict_template = False
    """Also refuse what Mistral's and Gemma's servers do."""

    def too_long(self, tokens, window):
        return (
            f"This model's maximum context length is {window} tokens. However, you requested {tokens} tokens "
            f"({tokens} in the messages, 0 in the completion)."
        )

    def typed_part(self, body):
        own = ("reasoning_content", "reasoning_details", "annotations")
        messages = [
            {k: v for k, v in message.items() if k not in own} for message in body.get("messages", [])
        ]
        for message in messages:
            if message.get("tool_calls"):
                message["tool_calls"] = [
                    {k: v for k, v in c.items() if k != "index"} for c in message["tool_calls"]
                ]
        return {**{k: v for k, v in body.items() if k != "thinking"}, "messages": messages}

    def read(self, headers, body, asked):
        for tool in body.get("tools", []):
            self.declare(asked, tool["function"]["name"], tool["function"]["parameters"])
        choice = body.get("tool_choice", "auto")
        asked.tool_choice = choice if isinstance(choice, str) else choice["function"]["name"]
        require(asked.tools or "tool_choice" not in body, "tool_choice needs tools")
        require(
            choice in ("auto", "none") or not self.thinking, "Thinking mode does not support this tool_choice"
        )
        if self.strict_template:
            self.check_template(body["messages"])
        waiting, used = set(), set()
        for message in body["messages"]:
            if message["role"] == "tool":
                require(
                    message["tool_call_id"] in waiting, "A tool message must answer a preceding tool call"
                )
                waiting.remove(message["tool_call_id"])
            else:
                require(
                    not waiting, "An assistant message with 'tool_calls' must be followed by tool messages"
                )
            if message["role"] == "assistant":
                waiting = self.read_turn(message, asked, used)
            asked.hear(message["role"], message.get("content"))
        require(not waiting, "An assistant message with 'tool_calls' must be followed by tool messages")

    def check_template(self, messages):
        for place, message in enumerate(messages):
            if "reasoning_content" in message:
                fault = {"loc": ["body", "messages", place, "reasoning_content"], "msg": _NOT_PERMITTED}
                raise Refusal({"object": "error", "message": {"detail": [fault]}}, 422)
        roles = " ".join(message["role"] for message in messages)
        require("system" not in roles, "System role not supported")
        require("tool user" not in roles, "Unexpected role 'user' after role 'tool'")
        require("user user" not in roles, "Conversation roles must alternate")

    def read_turn(self, message, asked, used):
        calls, reasoning = message.get("tool_calls"), message.get("reasoning_content")
        require(calls != [], "tool_calls: empty array")
        require(calls or message.get("content") is not None, "content or tool_calls must be set")
        if self.thinking and asked.tools:
            missing = "The `reasoning_content` in the thinking mode must be passed back to the API."
            require(reasoning is not None, missing)
            require(all(reasoning == self.issued.get(call["id"], reasoning) for call in calls or ()), missing)
        for detail in message.get("reasoning_details", ()):
            is_claudes = detail.get("format") == "anthropic-claude-v1"
            require(not is_claudes or (detail.get("text") and detail.get("signature")), "Unsigned thinking")
        for call in calls or ():
            require(0 < len(call["id"]) <= 64 and call["id"] not in used, "Invalid or repeated tool call id")
            self.check_call(call["function"]["name"], call["function"]["arguments"])
            used.add(call["id"])
        return {call["id"] for call in calls or ()}

    def reply(self, say, asked):
        message = {"role": "assistant", "content": say.text or None}
        if self.thinking:
            message["reasoning_content"] = THOUGHT
        if say.calls:
            message["tool_calls"] = [
                {
                    "id": self.issue("call_", THOUGHT),
                    "type": "function",
                    "function": {"name": name, "arguments": arguments_text(arguments)},
                }
                for name, arguments in say.calls
            ]
        stop = say.stop or ("tool_calls" if say.calls else "stop")
        return {
            "id": self.issue("chatcmpl-"),
            "object": "chat.completion",
            "created": 1,
            "model": asked.body["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": stop}],
            "usage": {
                "prompt_tokens": INPUT_TOKENS,
                "completion_tokens": OUTPUT_TOKENS,
                "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
                "prompt_cache_hit_tokens": CACHED_TOKENS,
            },
        }

    def events(self, reply, asked):
        [choice] = reply["choices"]
        head = {"id": reply["id"], "object": "chat.completion.chunk", "created": 1, "model": reply["model"]}

        def chunk(stop=None, **delta):
            return {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": stop}]}

        yield chunk(role="assistant")
        for field in ("reasoning_content", "content"):
            yield from (chunk(**{field: piece}) for piece in pieces(choice["message"].get(field) or ""))
        for index, call in enumerate(choice["message"].get("tool_calls", [])):
            yield chunk(
                tool_calls=[{**call, "index": index, "function": {**call["function"], "arguments": ""}}]
            )
            for piece in pieces(call["function"]["arguments"]):
                yield chunk(tool_calls=[{"index": index, "function": {"arguments": piece}}])
        yield chunk(choice["finish_reason"])
        if asked.body.get("stream_options", {}).get("include_usage"):
            yield {**head, "choices": [], "usage": reply["usage"]}
        yield "[DONE]"
