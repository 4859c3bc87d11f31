"""The contract of a protocol adapter: a pure codec between groundwire and one wire format.

Adapters keep no state between calls, so any thread may use them.
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Self

import attrs

from groundwire._contracts.plugin import Context, Plugin, S
from groundwire._types.exchange import ReasoningDelta, Reply, Request, StopReason, TextDelta
from groundwire._types.messages import Json, Message, Opaque, ToolCall
from groundwire._types.results import ToolOutput
from groundwire._types.tools import ToolSpec
from groundwire.errors import ConversionError


@attrs.frozen(kw_only=True)
class ModelTurn:
    """What an adapter finds in a reply."""

    messages: list[Json]
    """The model's turn as it must be sent back, with nothing dropped and the ids that `calls` have."""

    calls: Sequence[ToolCall]
    text: str

    stop: StopReason = "end"
    """Calls in a turn that was cut off, refused or garbled are answered with an error and not run."""

    call_objects: Sequence[Json] = ()
    """For each call, the very object in a list of `messages` that holds it, so that a flood can be cut."""


class ProtocolAdapter(Plugin[S], ABC):
    """Translates tool definitions, calls and results for one vendor's API, which `tools(protocol)` needs."""

    @abstractmethod
    def definitions(self, tools: Sequence[ToolSpec]) -> list[Json]:
        """Return the tools as a request lists them."""

    @abstractmethod
    def read_turn(self, reply: Any) -> ModelTurn:
        """Read a copy of a reply, made of JSON values. `CallIds` mends missing and repeated ids."""

    @abstractmethod
    def results(self, answered: Sequence[tuple[ToolCall, ToolOutput]]) -> list[Json]:
        """Return the messages that answer one turn's calls."""

    def rewritten(self, turn: ModelTurn, text: str, calls: Sequence[ToolCall]) -> Any:
        """Return a reply for `read_turn` that is the turn with this text for its own, and these calls added.

        Without it, calls and reasoning that the model wrote as text stay text.
        """
        return None

    def results_in(self, history: Sequence[Json]) -> Iterable[tuple[int, Json, str]]:
        """For `compact`, yield where each tool result's text is: its item's place, its object and its key."""
        raise ConversionError(
            f"{self.context.name} histories cannot be compacted: its adapter has no results_in."
        )

    def without_bound_reasoning(self, item: Json) -> Json | None:
        """Return a history's item as it may be sent after an earlier one has changed, or None for nothing."""
        return item


class StreamReader(ABC):
    """Puts one streamed reply together."""

    @abstractmethod
    def feed(self, event: Json) -> Iterable[TextDelta | ReasoningDelta]:
        """Take the data of one server-sent event, and return what it adds. An error event is a `ModelError`.

        The marker `[DONE]` comes as an empty object.
        """

    @abstractmethod
    def finish(self) -> Json:
        """Return the reply as it would have come unstreamed, or raise `ModelError` if it was cut short."""

    def so_far(self) -> Json | None:
        """Return the reply as it stands at its first text, or None if no reasoning came before."""
        return None


class HistoryAdapter(ProtocolAdapter[S], ABC):
    """An adapter that also serves `convert`, `ask` and the gateway. Its settings are the vendors' quirks."""

    path: ClassVar[str]
    """What follows the base URL."""

    refusals: ClassVar[Mapping[str, Json]] = {}
    """For a pattern in the message of an HTTP 400, the settings with which to ask again."""

    binds_reasoning: ClassVar[bool] = False
    """Whether reasoning is refused once anything before it has changed."""

    has_stop_sequences: ClassVar[bool] = True
    """Where the protocol has none, groundwire cuts the reply itself."""

    def __init__(self, context: Context[S]) -> None:
        super().__init__(context)
        self.origin = context.name
        """The tag of the opaque data that it reads, and of the only such data that it writes."""

    def at(self, origin: str) -> Self:
        """Return this adapter for one endpoint, whose opaque data no other may get."""
        adapter = copy.copy(self)
        adapter.origin = origin
        return adapter

    def headers(self, key: str | None) -> dict[str, str]:
        """Return the headers that the protocol demands."""
        return {"Authorization": f"Bearer {key}"} if key else {}

    def answer_in(self, message: Message) -> str:
        """Return the text of a model's message without the remarks on its work that the protocol marks."""
        return message.text

    def kept_reasoning(self, text: str) -> Sequence[Opaque]:
        """Return the parts that give a model back reasoning that came in its text, and led to calls."""
        return ()

    @abstractmethod
    def read_history(self, items: Sequence[Json]) -> list[Message]:
        """Read a request's messages or items; a malformed one is a `ConversionError`.

        Hosted searches become `HostedCall`s, reasoning becomes `Opaque`, and a block or item of any
        other unknown type becomes an essential `Opaque`. The caller may replace these before writing.
        """

    @abstractmethod
    def write_history(self, messages: Sequence[Message]) -> list[Json]:
        """Write a valid history: each call followed by its result, and ids changed only where they must be.

        A longer history is written with the same beginning. What cannot be carried is a `ConversionError`.
        """

    @abstractmethod
    def write_request(self, request: Request, *, model: str, stream: bool) -> Json:
        """Return a request's body."""

    @abstractmethod
    def read_reply(self, reply: Json) -> Reply:
        """Read a reply's body."""

    @abstractmethod
    def stream_reader(self) -> StreamReader:
        """Return a reader for one streamed reply."""
