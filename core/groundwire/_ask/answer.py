"""What `ask` reports, while it works and at the end."""

from typing import Any, Literal

import attrs
import msgspec

from groundwire._types.exchange import Tokens
from groundwire._types.messages import Citation
from groundwire._types.results import Source

Limit = Literal["rounds", "budget"]
StepKind = Literal["think", "plan", "search", "fetch", "error", "limit"]


@attrs.frozen
class Step:
    """Something that is about to be done, or that went wrong."""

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
    """Replies of the model."""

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
