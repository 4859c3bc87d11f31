"""What is asked of a model, and what it answers."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, TypeAlias

import attrs

from groundwire._types.messages import Json, Message, Part

if TYPE_CHECKING:
    from groundwire._types.tools import ToolSpec


@attrs.frozen
class NamedTool:
    """The choice of one tool that the model must call."""

    name: str


ToolChoice: TypeAlias = Literal["auto", "none", "required"] | NamedTool
"""Whether the model may, must or must not call a tool, or which one it must call."""

StopReason: TypeAlias = Literal["end", "tool_calls", "length", "refusal", "paused", "lost_calls", "failed"]
"""`tool_calls` exactly when there are calls to run. `lost_calls`: the model's calls did not arrive.

`failed`: the server gave up on the reply. A `ModelClient` raises that, so only `tools.run` returns it.
"""


@attrs.frozen(kw_only=True)
class OutputFormat:
    """The answer must be JSON."""

    schema: Json | None = None
    """None for any object."""

    name: str = "answer"
    strict: bool = False


@attrs.frozen(kw_only=True)
class Request:
    """One request to a model. What is None is left to the model's settings, and then to its vendor."""

    messages: Sequence[Message]
    system: str = ""
    tools: Sequence["ToolSpec"] = ()

    strict_tools: frozenset[str] = frozenset()
    """Names of the tools whose schema the server must enforce."""

    tool_choice: ToolChoice = "auto"
    """A model that refuses to be forced is asked with `auto`, so check the reply."""

    parallel_tool_calls: bool | None = None
    max_tokens: int | None = None

    effort: str | None = None
    """`none`, `minimal`, `low`, `medium`, `high`, `xhigh` or `max`."""

    temperature: float | None = None
    top_p: float | None = None
    stop: Sequence[str] = ()
    output_format: OutputFormat | None = None

    extra: Json = attrs.field(factory=dict)
    """Fields put into the body as they are. They must be of the client's own protocol."""


@attrs.frozen(kw_only=True)
class Tokens:
    """Token counts, which can be added up."""

    input: int = 0
    """All of the input, with what was read from or written to the vendor's cache."""

    output: int = 0
    """All of the output, with the reasoning."""

    cached: int = 0
    cache_write: int = 0
    reasoning: int = 0

    @property
    def total(self) -> int:
        return self.input + self.output

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(**{name: count + getattr(other, name) for name, count in attrs.asdict(self).items()})


@attrs.frozen(kw_only=True)
class Reply:
    """A model's whole turn. Its calls have distinct ids."""

    message: Message
    stop: StopReason
    tokens: Tokens = Tokens()

    stop_sequence: str | None = None
    """The one of the request's at which the text ended, where that is known."""


@attrs.frozen
class TextDelta:
    """More of the answer. Joined, a stream's deltas are its reply's `message.text`."""

    text: str

    opening: tuple[Part, ...] = attrs.field(default=(), eq=False, repr=False, kw_only=True)
    """On the first delta, the parts so far if reasoning is among them, which a relay sends first."""


@attrs.frozen
class ReasoningDelta:
    """More of the reasoning that the vendor lets people read."""

    text: str


StreamEvent: TypeAlias = TextDelta | ReasoningDelta | Reply
"""Deltas, then one `Reply`. Calls come only whole, as servers garble their fragments."""
