"""Getting a reply to its client: whole or as a stream with pings, and only while the client is there."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Coroutine
from typing import Any

import msgspec

from groundwire import Web
from groundwire.history import Json
from groundwire.serving import Receive, Scope, Send, send_json
from groundwire_gateway.failures import Failure

_encode = msgspec.json.Encoder().encode


def framed(event: Json) -> bytes:
    """Return a server-sent event. Those of Chat Completions have no name."""
    name = f"event: {event['type']}\n".encode() if "type" in event else b""
    return b"%bdata: %b\n\n" % (name, _encode(event))


class EventStream(ABC):
    """What only a stream's author can put into it."""

    def must_carry(self, failure: Failure) -> bool:
        """Say whether clients know this failure only as an event, and not by its HTTP status."""
        return False

    @abstractmethod
    def ping(self) -> None:
        """Show that the stream is alive."""

    @abstractmethod
    def fail(self, failure: Failure) -> None:
        """End the stream with an error."""


class Responder:
    """Where a handler writes. The status line waits for the first bytes, so an early error has its own."""

    def __init__(self, web: Web, scope: Scope, receive: Receive, send: Send) -> None:
        self._web, self._path, self._receive, self._send = web, scope["path"], receive, send
        self.status = 200
        self.headers: dict[str, str] = {}
        self.stream: EventStream | None = None
        self._pending: list[bytes] = []
        self._started = False
        self._changed = asyncio.Event()

    def begin_stream(self, stream: EventStream) -> None:
        """Make the reply one of server-sent events."""
        self.stream = stream
        self.headers |= {
            "content-type": "text/event-stream; charset=utf-8",
            "cache-control": "no-cache",
            "x-accel-buffering": "no",
        }

    def write(self, data: bytes) -> None:
        """Send bytes as soon as the handler next waits, so that a burst of events costs one system call."""
        self._pending.append(data)
        self._changed.set()

    def event(self, event: Json) -> None:
        """Write a server-sent event, if the reply is a stream."""
        if self.stream:
            self.write(framed(event))

    async def deliver(self, work: Coroutine[Any, Any, object]) -> None:
        """Run a handler. What it returns is sent as JSON, unless it wrote its reply itself."""
        working, leaving = asyncio.create_task(work), asyncio.ensure_future(self._receive())
        for task in working, leaving:
            task.add_done_callback(lambda _: self._changed.set())
        try:
            while not (working.done() or leaving.done()):
                await (self._flush(more=True) if self._pending else self._wait())
        finally:
            leaving.cancel()
            if abandoned := working.cancel():
                await asyncio.gather(working, return_exceptions=True)
        if abandoned:
            return
        try:
            value = working.result()
        except Exception as error:
            failure = Failure.of(error, self._web)
            if not (self._started or (self.stream and self.stream.must_carry(failure))):
                status = failure.status_at(self._path)
                await send_json(self._send, failure.body(self._path), status, failure.headers)
                return
            assert self.stream
            self.stream.fail(failure)
        if self._started or self._pending:
            await self._flush(more=False)
        else:
            await send_json(self._send, value, self.status, self.headers)

    async def _wait(self) -> None:
        self._changed.clear()
        timer = asyncio.get_running_loop().call_later(self._web.settings.server.ping_seconds, self._ping)
        try:
            await self._changed.wait()
        finally:
            timer.cancel()

    def _ping(self) -> None:
        if self.stream:
            self.stream.ping()
        self._changed.set()

    async def _flush(self, *, more: bool) -> None:
        if not self._started:
            self._started = True
            headers = [(name.encode(), value.encode()) for name, value in self.headers.items()]
            await self._send({"type": "http.response.start", "status": self.status, "headers": headers})
        body, self._pending = b"".join(self._pending), []
        await self._send({"type": "http.response.body", "body": body, "more_body": more})
