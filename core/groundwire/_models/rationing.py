"""How many calls one reply may make. A model in a loop writes them until its tokens run out."""

from collections.abc import Container, Sequence

from groundwire._types.messages import Message, ToolCall

MAX_WEB_CALLS = 16

_MAX_CALLS = 4 * MAX_WEB_CALLS
"""Of all tools together. Further ones are not even answered, or the next request would be as large."""


def ration(calls: Sequence[ToolCall], web_tools: Container[str]) -> list[str | None]:
    """Return, for each call that stays in the history, why it is not run, or None if it is."""
    verdicts: list[str | None] = []
    web_calls = 0
    for call in calls[:_MAX_CALLS]:
        web_calls += (is_web := call.name in web_tools)
        is_over = is_web and web_calls > MAX_WEB_CALLS
        verdicts.append(f"not run: make at most {MAX_WEB_CALLS} web calls at a time." if is_over else None)
    if len(calls) > _MAX_CALLS:
        verdicts.append(
            f"not run: you made {len(calls)} calls at once, and none from this one on was run. "
            f"Make at most {MAX_WEB_CALLS} at a time."
        )
    return verdicts


def with_first_calls(message: Message, count: int) -> Message:
    """Return a message without its later calls."""
    later = set(map(id, message.calls[count:]))
    return Message(message.role, tuple(part for part in message.parts if id(part) not in later))
