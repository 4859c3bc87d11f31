"""A client for any model whose protocol has a `HistoryAdapter`."""

from collections.abc import AsyncGenerator
from typing import TYPE_CHECKING, Self

import httpx

from groundwire.history.exchange import Reply, Request, StreamEvent, Tokens

if TYPE_CHECKING:
    from groundwire.web import Web


class ModelClient:
    """Sends neutral requests to one model. It belongs to the event loop of its httpx client.

    Keep one for each model: it serves many requests at once, and remembers the quirks that it meets.
    Every failure is a `ModelError`, with the HTTP status if there was one and never with the key.
    """

    name: str
    """As the settings know it."""

    model: str
    """As its vendor knows it."""

    protocol: str

    url: str
    """Where requests are posted."""

    origin: str
    """The tag of the opaque data in its replies. Data with another tag is never sent to it."""

    @classmethod
    def for_model(cls, web: "Web", name: str, http: httpx.AsyncClient) -> Self:
        """Return the client for an entry of `[models]`, a preset, or `preset/model`; else a `ConfigError`."""
        raise NotImplementedError

    async def headers(self) -> dict[str, str]:
        """Return the headers for a request to `url`, with the key or a fresh token."""
        raise NotImplementedError

    def stream(self, request: Request) -> AsyncGenerator[StreamEvent, None]:
        """Yield deltas, then the `Reply`. A busy model is asked again, unless something was yielded.

        Closing the generator closes the connection.
        """
        raise NotImplementedError

    async def complete(self, request: Request) -> Reply:
        """Return the reply without streaming it."""
        raise NotImplementedError

    def cost(self, tokens: Tokens) -> float | None:
        """Return US dollars, or None where the settings give no price."""
        raise NotImplementedError
