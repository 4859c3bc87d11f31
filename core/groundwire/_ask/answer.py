"""What `ask` takes, and what it reports while it works and at the end."""

import math
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal

import attrs
import msgspec

from groundwire._types.exchange import Tokens
from groundwire._types.messages import Citation
from groundwire._types.options import ToolOptions, between, string
from groundwire._types.results import Source
from groundwire.errors import InvalidRequest

Limit = Literal["rounds", "budget"]
StepKind = Literal["think", "plan", "search", "fetch", "error", "limit"]


@attrs.frozen
class Step:
    """A progress event of `ask`: something that it is about to do, or that went wrong."""

    kind: StepKind

    detail: str
    """The model's name, the sub-questions, the query, the URL, the error or the limit, on one line."""

    def __str__(self) -> str:
        return f"{_VERBS[self.kind]} {self.detail}"


_VERBS = {
    "think": "Asking",
    "plan": "Planned:",
    "search": "Searching for",
    "fetch": "Reading",
    "error": "Failed:",
    "limit": "Answering now, at the limit of",
}


@attrs.frozen(kw_only=True)
class Action:
    """One tool call."""

    tool: str
    """`search` or `fetch` whatever the tools are called, or else the unknown name that the model used."""

    arguments: dict[str, Any]
    urls: tuple[str, ...]
    error: str | None
    cached: bool


@attrs.frozen(kw_only=True)
class Answer:
    """A model's answer, and what went into it."""

    text: str
    citations: tuple[Citation, ...]

    sources: tuple[Source, ...]
    """What this question's calls showed, then what the answer cites from earlier ones."""

    actions: tuple[Action, ...]

    rounds: int
    """How many replies the model gave."""

    tokens: Tokens

    cost: float | None
    """US dollars for the model and the tools together; None without the model's prices or token counts."""

    tool_cost: float

    stop: Literal["answered", "length", "refusal"] | Limit
    """`rounds` and `budget`: the model had to answer from what it had. `length`: its text is cut off."""

    model: str
    mode: str
    conversation: str
    seconds: float

    def __str__(self) -> str:
        return self.text

    def as_dict(self) -> dict[str, Any]:
        """Return the fields as JSON values."""
        fields: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return fields


def _dollars(name: str, value: object) -> float:
    if not (isinstance(value, int | float) and 0 < value < math.inf):
        raise InvalidRequest(f"{name} must be a number above 0.")
    return value


def _function(name: str, value: object) -> object:
    if not callable(value):
        raise InvalidRequest(f"{name} must be a function.")
    return value


class AskOptions(ToolOptions, total=False):
    """The keyword arguments of `ask`, besides `ToolOptions`. Passing None is the same as leaving one out."""

    on_text: Annotated[Callable[[str], object] | None, _function]
    """Gets the model's text as it arrives. Callbacks run on the caller's thread, or its loop."""

    on_event: Annotated[Callable[[Step], object] | None, _function]

    max_rounds: Annotated[int | None, between(0, 1000)]
    """How many rounds of tool calls the model gets before it must answer: 8, or 3 in `deep` mode."""

    max_pages: Annotated[int | None, between(0, 1000)]
    """The most pages that `deep` reads before the model takes over: 20."""

    max_usd: Annotated[float | None, _dollars]
    """The most US dollars to spend on the model and the tools together. It needs the model's prices."""

    max_total_tokens: Annotated[int | None, between(1)]

    system: Annotated[str | None, string]
    """Added to the recommended system prompt."""

    effort: Annotated[str | None, string]

    max_tokens: Annotated[int | None, between(1)]
    """The most tokens in each of the model's replies."""

    history: Sequence[Any] | None
    """Messages from a loop of your own, which join the conversation before the question."""

    history_protocol: Annotated[str | None, string]
    """The protocol in which `history` is written; by default the model's own."""
