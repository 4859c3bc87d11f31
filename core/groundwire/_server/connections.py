"""uvicorn's HTTP protocol with a deadline for a request's headers, which no ASGI app can see arrive."""

import asyncio

from uvicorn.protocols.http.auto import AutoHTTPProtocol

_HEADER_SECONDS = 30


class HttpProtocol(AutoHTTPProtocol):  # type: ignore[misc, valid-type]
    """uvicorn's HTTP protocol, changed to close a connection whose headers do not come in 30 seconds.

    uvicorn itself times only the pause after a reply, and any byte stops that timer for good.
    """

    _closing: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._await_request()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self.cycle is None or self.cycle.response_complete:
            self._await_request()
        else:
            self._stop_waiting()

    def connection_lost(self, error: Exception | None) -> None:
        self._stop_waiting()
        super().connection_lost(error)

    def _await_request(self) -> None:
        self._closing = self._closing or self.loop.call_later(_HEADER_SECONDS, self.transport.close)

    def _stop_waiting(self) -> None:
        if self._closing:
            self._closing.cancel()
            self._closing = None
