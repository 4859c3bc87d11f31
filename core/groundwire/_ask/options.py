"""What can be said about one question."""

import math
from collections.abc import Callable, Sequence
from typing import Annotated, Any

from groundwire._ask.answer import Step
from groundwire._base.values import string
from groundwire._types.options import ToolOptions, between
from groundwire.errors import InvalidRequest


def _dollars(name: str, value: object) -> float:
    if not (isinstance(value, int | float) and 0 < value < math.inf):
        raise InvalidRequest(f"{name} must be a number above 0.")
    return value


def _function(name: str, value: object) -> object:
    if not callable(value):
        raise InvalidRequest(f"{name} must be a function.")
    return value


class AskOptions(ToolOptions, total=False):
    """The keywords of `ask`, besides those of the tools. None is as good as leaving one out."""

    on_text: Annotated[Callable[[str], object] | None, _function]
    """Gets the model's text as it arrives. Callbacks run on the caller's thread, or its loop."""

    on_event: Annotated[Callable[[Step], object] | None, _function]

    max_rounds: Annotated[int | None, between(0, 1000)]
    """How often the model may call tools before it must answer: 8, and 3 after `deep`'s own reading."""

    max_pages: Annotated[int | None, between(0, 1000)]
    """How many pages `deep` reads before the model takes over: 12."""

    max_usd: Annotated[float | None, _dollars]
    """For the model and the searches together. It needs the model's prices."""

    max_total_tokens: Annotated[int | None, between(1)]

    system: Annotated[str | None, string]
    """Added to the recommended system prompt."""

    effort: Annotated[str | None, string]

    max_tokens: Annotated[int | None, between(1)]
    """Of each reply."""

    history: Sequence[Any] | None
    """Messages from a loop of your own, which join the conversation before the question."""

    history_protocol: Annotated[str | None, string]
    """By default the model's."""
