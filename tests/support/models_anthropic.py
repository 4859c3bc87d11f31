"""What Anthropic accepts, and how it answers."""

import hashlib
import json
import re

from tests.support.models_dialect import (
    CACHED_TOKENS,
    INPUT_TOKENS,
    OUTPUT_TOKENS,
    THOUGHT,
    Dialect,
    arguments_text,
    pieces,
    require,
    text_of,
)


class Anthropic(Dialect):
    """Claude, with thinking bound to all that came before it."""

    path = "/v1/messages"
    key_header = "x-api-key"
    types = "anthropic.types.message_create_params:MessageCreateParams"

    def typed_part(self, body):
        # The older API version takes these, though the SDK has dropped them.
        return {name: value for name, value in body.items() if name not in ("temperature", "top_p", "top_k")}

    def error(self, message):
        return {"type": "error", "error": {"type": "invalid_request_error", "message": message}}

    def too_long(self, tokens, window):
        return f"prompt is too long: {tokens} tokens > {window} maximum"

    def read(self, headers, body, asked):
        require("anthropic-version" in headers, "anthropic-version: header is required")
        require(body.get("max_tokens") and body["messages"], "max_tokens and messages are required")
        for tool in body.get("tools", []):
            self.declare(asked, tool["name"], tool.get("input_schema", {"type": "object"}))
        choice = body.get("tool_choice", {"type": "auto"})
        asked.tool_choice = choice.get("name") or {"any": "required"}.get(choice["type"], choice["type"])
        forced = choice["type"] in ("any", "tool")
        require(not (forced and self.thinking), "tool_choice: this type is not supported for this model")
        asked.system = text_of(body.get("system"))
        roles = "".join(message["role"][0] for message in body["messages"])
        require(
            not re.search("(?<!u)s|s[us]", roles),
            "role 'system' must follow a user turn and precede the reply",
        )
        require(not roles.endswith("a"), "This model does not support assistant message prefill.")
        waiting, used = [], set()
        for place, message in enumerate(body["messages"]):
            blocks = self.blocks(message["content"])
            require(blocks, f"messages.{place}: content must not be empty")
            answered = [block.get("tool_use_id") for block in blocks[: len(waiting)]]
            require(
                set(answered) == set(waiting), "`tool_use` ids were found without `tool_result` blocks after"
            )
            for block in blocks:
                self.read_block(block, waiting, used, asked, place)
            asked.hear(message["role"], [block for block in blocks if block["type"] == "text"])
            waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]

    def read_block(self, block, waiting, used, asked, place):
        match block["type"]:
            case "text":
                require(block["text"].strip(), "text content blocks must contain non-whitespace text")
                require(
                    not any("encrypted_index" in c for c in block.get("citations") or ()), "Invalid citation"
                )
            case "tool_use":
                require(
                    re.fullmatch("[a-zA-Z0-9_-]+", block["id"]), "tool_use.id: String should match pattern"
                )
                require(block["id"] not in used, "`tool_use` ids must be unique")
                self.check_call(block["name"])
                used.add(block["id"])
            case "document" if block["source"]["type"] == "base64":
                require(
                    block["source"]["media_type"] == "application/pdf", "Input should be 'application/pdf'"
                )
            case "tool_result":
                require(block["tool_use_id"] in waiting, "unexpected `tool_use_id` in `tool_result` blocks")
                require(block.get("content") or not block.get("is_error"), "an error needs content")
                kinds = {inner["type"] == "search_result" for inner in self.blocks(block.get("content", []))}
                require(len(kinds) < 2, "if any block is a search_result, all must be")
                waiting.remove(block["tool_use_id"])
                asked.hear("tool", block.get("content"))
            case "thinking" | "redacted_thinking":
                bound = self.issued.get(block.get("signature"))
                require(bound, "Invalid `signature` in `thinking` block")
                require(bound == self.prefix(asked.body, place), "The `thinking` block's prefix has changed")
            case "web_search_tool_result":
                require(
                    not isinstance(block["content"], list) or not block["content"],
                    "Invalid encrypted_content",
                )

    def blocks(self, content):
        return [{"type": "text", "text": content}] if isinstance(content, str) else content

    def prefix(self, body, place):
        def bare(blocks):
            kept = (block for block in self.blocks(blocks) if block.get("type") != "thinking")
            return [
                {k: v for k, v in block.items() if v is not None and k != "cache_control"} for block in kept
            ]

        messages = [(message["role"], bare(message["content"])) for message in body["messages"][:place]]
        earlier = [bare(body.get("system", [])), bare(body.get("tools", [])), messages]
        return hashlib.sha256(json.dumps(earlier, sort_keys=True).encode()).hexdigest()

    def reply(self, say, asked):
        content = []
        if self.thinking:
            signature = self.issue("sig", self.prefix(asked.body, len(asked.body["messages"])))
            content.append({"type": "thinking", "thinking": THOUGHT, "signature": signature})
        if say.text:
            content.append({"type": "text", "text": say.text})
        for name, arguments in say.calls:
            content.append({"type": "tool_use", "id": self.issue("toolu_"), "name": name, "input": arguments})
        return {
            "id": self.issue("msg_"),
            "type": "message",
            "role": "assistant",
            "model": asked.body["model"],
            "content": content,
            "stop_reason": say.stop or ("tool_use" if say.calls else "end_turn"),
            "stop_sequence": None,
            "usage": {
                "input_tokens": INPUT_TOKENS - CACHED_TOKENS,
                "cache_read_input_tokens": CACHED_TOKENS,
                "output_tokens": OUTPUT_TOKENS,
            },
        }

    def events(self, reply, asked):
        begun = {**reply, "content": [], "stop_reason": None, "usage": {**reply["usage"], "output_tokens": 1}}
        yield {"type": "message_start", "message": begun}
        yield {"type": "ping"}
        for index, block in enumerate(reply["content"]):
            blank = {
                k: {"text": "", "thinking": "", "signature": "", "input": {}}.get(k, v)
                for k, v in block.items()
            }
            yield {"type": "content_block_start", "index": index, "content_block": blank}
            deltas = [
                {"type": f"{f}_delta", f: p} for f in ("text", "thinking") for p in pieces(block.get(f, ""))
            ]
            if "signature" in block:
                deltas.append({"type": "signature_delta", "signature": block["signature"]})
            if "input" in block:
                deltas += (
                    {"type": "input_json_delta", "partial_json": p}
                    for p in pieces(arguments_text(block["input"]))
                )
            yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
            yield {"type": "content_block_stop", "index": index}
        ending = {"stop_reason": reply["stop_reason"], "stop_sequence": None}
        yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": OUTPUT_TOKENS}}
        yield {"type": "message_stop"}
