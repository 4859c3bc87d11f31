"""Checking an agent's answer against the results in its own messages."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from langchain_core.messages import AIMessage, MessageLikeRepresentation, ToolMessage, convert_to_messages

import groundwire
from groundwire import Evidence, InvalidRequest, Verification
from groundwire.integration import evidence_in_text, fetch_arguments


def verify(messages: Iterable[MessageLikeRepresentation] | Mapping[str, Any]) -> Verification:
    """Check the last answer's citations against the tool results before it. A graph's state will do too."""
    given = messages.get("messages", ()) if isinstance(messages, Mapping) else messages
    if isinstance(given, str):
        raise InvalidRequest("verify takes an agent's messages. For a text, use a conversation's verify.")
    listed = convert_to_messages(given)
    while listed and not isinstance(listed[-1], AIMessage):
        listed.pop()
    if not listed or not isinstance(answer := listed[-1], AIMessage) or answer.tool_calls or not answer.text:
        raise InvalidRequest("These messages do not end in an answer of the model's.")
    evidence: list[Evidence] = []
    arguments: dict[str | None, object] = {}
    for message in listed:
        if isinstance(message, AIMessage):
            arguments = {call["id"]: call["args"] for call in message.tool_calls}
        elif isinstance(message, ToolMessage):
            evidence += evidence_in_text(str(message.text), _urls(arguments.get(message.tool_call_id)))
    return groundwire.verify(str(answer.text), evidence)


def _urls(arguments: object) -> list[str]:
    with suppress(InvalidRequest):
        asked = fetch_arguments(arguments)
        return list(asked.get("urls", [asked["url"]] * bool(asked["url"])))
    return []
