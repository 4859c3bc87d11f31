"""What can be said about one question."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal, get_args

from groundwire._ask.answer import Step
from groundwire._base.suggestions import refuse_unknown_options, suggestion
from groundwire._types.options import string, whole_number
from groundwire._types.tools import ToolOptions
from groundwire.errors import InvalidRequest

Mode = Literal["quick", "agentic", "deep"]

MAX_QUESTION_CHARS = 1_000_000


class AskOptions(ToolOptions, total=False):
    """The keywords of `ask`, besides those of the tools. None is as good as leaving one out."""

    on_text: Callable[[str], object] | None
    """Gets the model's text as it arrives. Callbacks run on the caller's thread, or its loop."""

    on_event: Callable[[Step], object] | None

    max_rounds: int | None
    """How often the model may call tools before it must answer: 8, and 3 after `deep`'s own reading."""

    max_pages: int | None
    """How many pages `deep` reads before the model takes over: 12."""

    max_usd: float | None
    """For the model and the searches together. It needs the model's prices."""

    max_total_tokens: int | None

    system: str | None
    """Added to the recommended system prompt."""

    effort: str | None

    max_tokens: int | None
    """Of each reply."""

    history: Sequence[Any] | None
    """Messages from a loop of your own, which join the conversation before the question."""

    history_protocol: str | None
    """By default the model's."""


def check(question: str, model: str, mode: str, options: AskOptions) -> None:
    """Refuse a bad argument before anything is spent."""
    string("model", model)
    if not string("question", question).strip():
        raise InvalidRequest("The question is empty. Say what to find out.")
    if len(question) > MAX_QUESTION_CHARS:
        raise InvalidRequest(f"A question may have at most {MAX_QUESTION_CHARS:,} characters.")
    if mode not in get_args(Mode):
        raise InvalidRequest(f"There is no mode {mode!r}. {suggestion(mode, get_args(Mode))}")
    refuse_unknown_options(options, AskOptions)
    for name, value in options.items():
        if value is not None:
            _check_value(name, value)


def _check_value(name: str, value: object) -> None:
    if name in ("max_rounds", "max_pages"):
        whole_number(name, value, 0, 1000)
    elif name in ("max_tokens", "max_total_tokens"):
        whole_number(name, value, 1)
    elif name in ("system", "effort", "history_protocol"):
        string(name, value)
    elif name == "max_usd" and not (isinstance(value, int | float) and 0 < value < math.inf):
        raise InvalidRequest("max_usd must be a number above 0.")
    elif name in ("on_text", "on_event") and not callable(value):
        raise InvalidRequest(f"{name} must be a function.")
