"""What the loop tells a front."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Literal

from groundwire import Evidence, ToolOutput
from groundwire.history import Json, Tokens, ToolCall
from groundwire_gateway.failures import Failure
from groundwire_gateway.hosting.tools import HostedUse
from groundwire_gateway.state.memory import Memo, Result

Stop = Literal["end", "tool_calls", "length", "refusal", "paused", "gave_up"]
"""`gave_up`: the model went on calling hosted tools after it was told to answer."""


class Writer(ABC):
    """Writes a vendor's events and builds the reply that they add up to, whether or not it is streamed.

    For each message of the model's the order is: reasoning, text, `end_text`, hosted calls, `end_hosted`,
    the client's calls. `remember` comes before the text and before the calls, if the model reasoned.
    """

    @abstractmethod
    def reasoning(self, delta: str) -> None:
        """Show more of the model's readable reasoning."""

    @abstractmethod
    def remember(self, memo: Memo) -> None:
        """End the reasoning with state that the client is to send back."""

    @abstractmethod
    def text(self, delta: str, evidence: Sequence[Evidence]) -> None:
        """Show more of the answer, which may cite this evidence."""

    @abstractmethod
    def end_text(self, evidence: Sequence[Evidence]) -> None:
        """End the text and the reasoning, if either was begun."""

    @abstractmethod
    def hosted_call(self, use: HostedUse) -> None:
        """Show that a hosted call has begun."""

    @abstractmethod
    def hosted_result(self, use: HostedUse, output: ToolOutput, result: Result) -> None:
        """Show its outcome, and see to it that `result` can be restored."""

    def end_hosted(self) -> None:  # noqa: B027 - only one front needs it
        """End the hosted calls of one message."""

    @abstractmethod
    def client_call(self, call: ToolCall) -> None:
        """Hand the client a call of its own tool."""

    @abstractmethod
    async def finish(self, stop: Stop, tokens: Tokens) -> Json:
        """Store what must be stored, end the stream and return the reply."""

    @abstractmethod
    def ping(self) -> None:
        """Show that the stream is alive."""

    @abstractmethod
    def fail(self, failure: Failure) -> None:
        """End the stream with an error."""
