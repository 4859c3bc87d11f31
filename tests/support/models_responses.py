"""What OpenAI accepts, and how it answers."""

from tests.support.models_dialect import (
    CACHED_TOKENS,
    INPUT_TOKENS,
    OUTPUT_TOKENS,
    Dialect,
    arguments_text,
    pieces,
    require,
)


class Responses(Dialect):
    """It stores no responses."""

    path = "/v1/responses"
    key_header = "api-key"
    types = "openai.types.responses.response_create_params:ResponseCreateParams"

    def too_long(self, tokens, window):
        error = self.error("Your input exceeds the context window of this model.")["error"]
        return {"error": error | {"code": "context_length_exceeded", "param": "input"}}

    def read(self, headers, body, asked):
        require(not body.get("previous_response_id"), "Previous response not found.")
        for tool in body.get("tools", []):
            if tool["type"] == "function":
                self.declare(asked, tool["name"], tool["parameters"])
        choice = body.get("tool_choice", "auto")
        asked.tool_choice = choice if isinstance(choice, str) else choice.get("name", "required")
        asked.system = body.get("instructions") or ""
        items = (
            [{"role": "user", "content": body["input"]}] if isinstance(body["input"], str) else body["input"]
        )
        waiting, used = set(), set()
        for place, item in enumerate(items):
            kind = item.get("type", "message")
            self.check_identity(kind, item, items[place + 1 : place + 2], used)
            if kind == "function_call":
                require(0 < len(item["call_id"]) <= 64 and item["call_id"] not in used, "Invalid call_id")
                self.check_call(item["name"], item["arguments"])
                waiting.add(item["call_id"])
                used.add(item["call_id"])
            elif kind == "function_call_output":
                require(item["call_id"] in waiting, f"No tool call found for the output {item['call_id']}")
                waiting.remove(item["call_id"])
                asked.hear("tool", item["output"])
            elif kind == "message":
                # As llama.cpp does.
                require("type" in item or item["role"] != "assistant", "Cannot determine type of 'item'")
                asked.hear(item["role"], item["content"])
        require(not waiting, f"No tool output found for function call {waiting}")

    def check_identity(self, kind, item, following, used):
        item_id = item.get("id")
        if kind == "reasoning":
            sealed = item.get("encrypted_content")
            require(self.issued.get(sealed) == item_id, "The encrypted content could not be verified.")
            follows = following and following[0].get("role", "assistant") == "assistant"
            require(follows, f"Item {item_id} of type 'reasoning' was provided without its following item.")
        elif item_id and kind in ("function_call", "message", "web_search_call"):
            require(item_id in self.issued, f"Item with id {item_id!r} not found.")
            needs = self.issued[item_id]
            require(not needs or needs in used, f"Item {item_id} was provided without its 'reasoning' item.")
        require(not item_id or item_id not in used, f"Duplicate item found with id {item_id}.")
        used.add(item_id)

    def reply(self, say, asked):
        output, reasoning = [], self.issue("rs_") if self.thinking else None
        if reasoning:
            sealed = self.issue("gAAAA", reasoning)
            output.append({"type": "reasoning", "id": reasoning, "summary": [], "encrypted_content": sealed})
        if say.text:
            output.append(
                {
                    "type": "message",
                    "id": self.issue("msg_", reasoning),
                    "role": "assistant",
                    "status": "completed",
                    "phase": "commentary" if say.calls else "final_answer",
                    "content": [{"type": "output_text", "text": say.text, "annotations": []}],
                }
            )
        for name, arguments in say.calls:
            ids = {"id": self.issue("fc_", reasoning), "call_id": self.issue("call_"), "status": "completed"}
            output.append(
                {"type": "function_call", "name": name, "arguments": arguments_text(arguments), **ids}
            )
        return {
            "id": self.issue("resp_"),
            "object": "response",
            "created_at": 1,
            "model": asked.body["model"],
            "status": "incomplete" if say.stop else "completed",
            "incomplete_details": say.stop and {"reason": say.stop},
            "output": output,
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            "usage": {
                "input_tokens": INPUT_TOKENS,
                "input_tokens_details": {"cached_tokens": CACHED_TOKENS, "cache_write_tokens": 0},
                "output_tokens": OUTPUT_TOKENS,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
            },
        }

    def events(self, reply, asked):
        for number, (name, fields) in enumerate(self.named_events(reply)):
            yield {"type": f"response.{name}", "sequence_number": number, **fields}

    def named_events(self, reply):
        yield "created", {"response": {**reply, "status": "in_progress", "output": [], "usage": None}}
        for index, item in enumerate(reply["output"]):
            at = {"output_index": index, "item_id": item["id"]}
            blank = {"message": {"content": []}, "function_call": {"arguments": ""}}
            begun = {**item, **blank.get(item["type"], {"encrypted_content": "partial"})}
            yield "output_item.added", {"output_index": index, "item": begun}
            for piece in pieces(item.get("arguments", "")):
                yield "function_call_arguments.delta", {**at, "delta": piece}
            for part in item.get("content", []):
                at["content_index"] = 0
                yield "content_part.added", {**at, "part": {**part, "text": ""}}
                yield from (
                    ("output_text.delta", {**at, "delta": p, "logprobs": []}) for p in pieces(part["text"])
                )
                yield "output_text.done", {**at, "text": part["text"], "logprobs": []}
                yield "content_part.done", {**at, "part": part}
            yield "output_item.done", {"output_index": index, "item": item}
        yield reply["status"], {"response": reply}
