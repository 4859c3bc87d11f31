"""What the loop tells a front."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from typing import ClassVar, Literal

from groundwire import Evidence, ToolOutput
from groundwire.history import Json, Tokens, ToolCall
from groundwire_gateway.delivery import EventStream
from groundwire_gateway.exchange import Exchange
from groundwire_gateway.hosting.tools import HostedUse
from groundwire_gateway.state.ids import Ids, conversation_in, locate
from groundwire_gateway.state.memory import HostedResult, SealedState

Stop = Literal["end", "tool_calls", "length", "refusal", "paused", "gave_up"]
"""`gave_up`: the model went on calling hosted tools after it was told to answer."""


class Writer(EventStream):
    """Writes a vendor's events and builds the reply that they add up to, whether or not it is streamed.

    For each message of the model's the order is: reasoning, text, `end_text`, hosted calls, `end_hosted`,
    the client's calls. `remember` comes before the text and before the calls, if the model reasoned.
    """

    call_prefix: ClassVar[str]

    def __init__(
        self, exchange: Exchange, evidence: Sequence[Evidence], *, stream: bool, previous: str | None = None
    ) -> None:
        self._responder, self._memory = exchange.responder, exchange.memory
        self._ids = Ids(locate(previous)[0] if previous else conversation_in(exchange.raw))
        self.conversation = exchange.caller.conversation(self._ids.conversation)

        self._evidence = evidence
        """What the text may cite. The loop adds to it."""

        self.stop_sequence: str | None = None
        """The one at which the model's last message ended. The loop sets it."""

        self.is_live = stream
        self._begun = False
        self._open: str | None = None
        self._pieces: list[str] = []
        self._succeeded: Counter[str] = Counter()
        self._responder.headers["groundwire-conversation"] = self.conversation.id
        if stream:
            self._responder.begin_stream(self)

    def call_id(self) -> str:
        """Return the id by which the client will know a hosted call."""
        return self._ids.of_item(self.call_prefix)

    @abstractmethod
    def reasoning(self, delta: str) -> None:
        """Show more of the model's readable reasoning."""

    @abstractmethod
    def remember(self, state: SealedState) -> None:
        """End the reasoning with state that the client is to send back."""

    @abstractmethod
    def text(self, delta: str) -> None:
        """Show more of the answer."""

    @abstractmethod
    def end_text(self) -> None:
        """End the text and the reasoning, if either was begun."""

    @abstractmethod
    def hosted_call(self, use: HostedUse) -> None:
        """Show that a hosted call has begun."""

    @abstractmethod
    def hosted_result(self, use: HostedUse, output: ToolOutput, result: HostedResult) -> None:
        """Show its outcome, and see to it that `result` can be restored."""

    def end_hosted(self) -> None:
        """End the hosted calls of one message."""

    @abstractmethod
    def client_call(self, call: ToolCall) -> None:
        """Hand the client a call of its own tool."""

    @abstractmethod
    async def finish(self, stop: Stop, tokens: Tokens) -> Json:
        """Store what must be stored, end the stream and return the reply."""
