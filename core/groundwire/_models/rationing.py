"""How many of one reply's calls are run, and what the others are told."""

from collections.abc import Container, Sequence

from groundwire._types.messages import ToolCall
from groundwire._types.results import ToolOutput
from groundwire.errors import GroundwireError

MAX_WEB_CALLS = 16
"""The most searches and fetches that are run for one reply of a model."""

_MAX_CALLS = 4 * MAX_WEB_CALLS
"""Of all tools together. Further ones are not even answered, or the next request would be as large."""

Refusals = Sequence[ToolOutput | None]
"""For each call, the error that it gets instead of being run, or None."""


def ration(calls: Sequence[ToolCall], web_tools: Container[str]) -> list[ToolOutput | None]:
    """Judge the calls that stay in the history. A model in a loop writes calls until its tokens run out."""
    refusals: list[ToolOutput | None] = []
    web_calls = 0
    for call in calls[:_MAX_CALLS]:
        is_web = call.name in web_tools
        refusals.append(refusal_at(web_calls) if is_web else None)
        web_calls += is_web
    if len(calls) > _MAX_CALLS:
        why = f"you made {len(calls)} calls at once, and none from this one on was run"
        refusals.append(failed(f"not run: {why}. Make at most {MAX_WEB_CALLS} at a time."))
    return refusals


def refusal_at(place: int) -> ToolOutput | None:
    """Return the error of a web call that has so many before it in its reply, or None if it may run."""
    is_over = place >= MAX_WEB_CALLS
    return failed(f"not run: make at most {MAX_WEB_CALLS} web calls at a time.") if is_over else None


def failed(message: str) -> ToolOutput:
    """Return the result of a call that failed outside the toolbox."""
    return ToolOutput(text=f"Error: {message}", error=GroundwireError(message))
