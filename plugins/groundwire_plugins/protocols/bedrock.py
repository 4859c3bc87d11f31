"""Bedrock Converse: https://docs.aws.amazon.com/bedrock/latest/userguide/tool-use.html"""

from base64 import b64decode
from collections.abc import Iterator, Sequence
from typing import Any

import attrs

from groundwire import ToolOutput, ToolSpec
from groundwire.history import CallIds, Json, StopReason, ToolCall
from groundwire.plugin import ModelTurn, ProtocolAdapter
from groundwire_plugins.protocols.common import (
    arguments_object,
    arguments_text,
    sendable_name,
    stop_reason,
    texts_at,
)

_STOPS: dict[str, StopReason] = {
    "tool_use": "tool_calls",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "guardrail_intervened": "refusal",
    "content_filtered": "refusal",
    "malformed_tool_use": "lost_calls",
    "malformed_model_output": "failed",
}


@attrs.frozen(kw_only=True)
class BedrockSettings:
    error_status: bool = True
    """Flag failed results. Only Nova and Claude are documented to take the flag."""


class Base64(str):
    """Bytes as JSON holds them. boto3 calls `encode` where it wants bytes, and so gets them back."""

    __slots__ = ()

    def encode(self, encoding: str = "utf-8", errors: str = "strict") -> bytes:
        return b64decode(str(self))


class Bedrock(ProtocolAdapter[BedrockSettings]):
    """The definitions go in `toolConfig={"tools": ...}`."""

    def definitions(self, tools: Sequence[ToolSpec]) -> list[Json]:
        specs = (
            {"name": t.name, "description": t.description, "inputSchema": {"json": t.parameters}}
            for t in tools
        )
        return [{"toolSpec": spec} for spec in specs]

    def read_turn(self, reply: Any) -> ModelTurn:
        message = reply if "role" in reply else reply["output"]["message"]
        ids, calls, calling, content = CallIds(r"[a-zA-Z0-9_.:-]{1,64}"), [], [], []
        for block in message["content"]:
            use, reasoning = block.get("toolUse"), block.get("reasoningContent", {})
            if use and use.get("type") != "server_tool_use":
                use = {**use, "toolUseId": ids.claim(use.get("toolUseId"))}
                calls.append(
                    call := ToolCall(
                        use["toolUseId"], use.get("name") or "", arguments_text(use.get("input"))
                    )
                )
                use["name"] = sendable_name(call.name)
                if not isinstance(use.get("input"), dict):
                    use["input"] = arguments_object(call.arguments)
                calling.append(block := {**block, "toolUse": use})
            elif "redactedContent" in reasoning:
                block = {"reasoningContent": {"redactedContent": Base64(reasoning["redactedContent"])}}
            # Some models write blank text before a call, and Bedrock refuses to take it back.
            if block.get("text", "x").strip():
                content.append(block)
        return ModelTurn(
            messages=[{**message, "content": content}] if content else [],
            calls=calls,
            call_objects=calling,
            text="".join(map(_text, message["content"])),
            stop=stop_reason(_STOPS.get(reply.get("stopReason"), "end"), bool(calls)),
        )

    def results(self, answered: Sequence[tuple[ToolCall, ToolOutput]]) -> list[Json]:
        content = []
        for call, output in answered:
            text = output.text if output.text.strip() else "(empty)"
            result = {"toolUseId": call.id, "content": [{"text": text}]}
            if output.is_error and self.settings.error_status:
                result["status"] = "error"
            content.append({"toolResult": result})
        return [{"role": "user", "content": content}]

    def results_in(self, history: Sequence[Json]) -> Iterator[tuple[int, Json, str]]:
        for place, message in enumerate(history):
            for block in message["content"]:
                yield from texts_at(place, block.get("toolResult", {}), "content")

    def without_bound_reasoning(self, item: Json) -> Json | None:
        kept = [block for block in item["content"] if "reasoningContent" not in block]
        return {**item, "content": kept} if kept or not item["content"] else None


def _text(block: Json) -> str:
    """Words that cite a document stand in a block of their own kind."""
    cited = (block.get("citationsContent") or {}).get("content") or ()
    return "".join(each.get("text", "") for each in (block, *cited))
