"""Gemini's generateContent: https://ai.google.dev/gemini-api/docs/function-calling"""

from collections.abc import Iterator, Sequence
from typing import Any

from groundwire import ToolOutput, ToolSpec
from groundwire.history import CallIds, Json, StopReason, ToolCall
from groundwire.plugin import ModelTurn, NoSettings, ProtocolAdapter
from groundwire_plugins.protocols.common import arguments_text, declared, present, stop_reason, texts_at

_STOPS: dict[str | None, StopReason] = {
    None: "end",
    "STOP": "end",
    "FINISH_REASON_UNSPECIFIED": "end",
    "MAX_TOKENS": "length",
    "MALFORMED_FUNCTION_CALL": "lost_calls",
    "UNEXPECTED_TOOL_CALL": "lost_calls",
    "CONTINUATION": "length",
    **dict.fromkeys(("TOO_MANY_TOOL_CALLS", "MALFORMED_RESPONSE", "MISSING_THOUGHT_SIGNATURE"), "failed"),
    **dict.fromkeys(("OTHER", "IMAGE_OTHER", "NO_IMAGE"), "failed"),
}
"""Every other reason names a filter."""


class Gemini(ProtocolAdapter[NoSettings]):
    """Reads the REST API's spelling and the Python SDK's. Ids are optional, as results pair up by order."""

    def definitions(self, tools: Sequence[ToolSpec]) -> list[Json]:
        return [{"functionDeclarations": [declared(tool, "parametersJsonSchema") for tool in tools]}]

    def read_turn(self, reply: Any) -> ModelTurn:
        if "parts" in reply:
            candidate = {"content": reply}
        elif _field(reply, "promptFeedback", "prompt_feedback") and not reply.get("candidates"):
            return ModelTurn(messages=[], calls=(), text="", stop="refusal")
        else:
            candidate = reply["candidates"][0]
        parts = [present(part) for part in (candidate.get("content") or {}).get("parts") or ()]
        ids, calls = CallIds(), []
        for part in parts:
            name = "functionCall" if "functionCall" in part else "function_call"
            if call := part.get(name):
                if call.get("id"):
                    part[name] = call = {**call, "id": ids.claim(call["id"])}
                calls.append(
                    ToolCall(call.get("id") or "", call.get("name") or "", arguments_text(call.get("args")))
                )
        stated = _STOPS.get(_field(candidate, "finishReason", "finish_reason"), "refusal")
        return ModelTurn(
            messages=[{"role": "model", "parts": parts}] if parts else [],
            calls=calls,
            call_objects=[part for part in parts if _field(part, "functionCall", "function_call")],
            text="".join(part.get("text", "") for part in parts if not part.get("thought")),
            stop=stop_reason(stated, bool(calls)),
        )

    def results(self, answered: Sequence[tuple[ToolCall, ToolOutput]]) -> list[Json]:
        responses = (
            {
                "id": call.id or None,
                "name": call.name,
                "response": {"error" if output.is_error else "output": output.text},
            }
            for call, output in answered
        )
        return [{"role": "user", "parts": [{"functionResponse": present(each)} for each in responses]}]

    def results_in(self, history: Sequence[Json]) -> Iterator[tuple[int, Json, str]]:
        for place, message in enumerate(history):
            # The SDK also takes bare strings and parts.
            parts = message.get("parts") or [message] if isinstance(message, dict) else []
            for part in (part for part in parts if isinstance(part, dict)):
                answer = _field(part, "functionResponse", "function_response") or {}
                yield from texts_at(place, answer.get("response") or {}, "output")


def _field(fields: Json, wire_name: str, sdk_name: str) -> Any:
    return fields.get(wire_name) or fields.get(sdk_name)
