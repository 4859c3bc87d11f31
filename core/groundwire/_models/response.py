"""A model's reply as it arrives, for as long as the model keeps saying something."""

import asyncio
import re
from codecs import BOM_UTF8
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager
from time import monotonic

import httpx
import msgspec

from groundwire._types.messages import Json

_CONNECT_SECONDS = 10
_SECONDS_AFTER_END = 1
_LAST_EVENTS = frozenset({"message_stop", "response.completed", "response.incomplete", "response.failed"})
_LABELS = frozenset({"type", "role", "id", "name"})
_PLACES = ("type", "index", "output_index", "content_index", "summary_index", "partial_image_index")
_END_OF_EVENT = re.compile(rb"\n\r?\n|\r\r")
# Some builds of llama.cpp write an error in a field of its own, in place of `data`.
_ERROR_EVENT = re.compile(rb"^(?:event: ?error\r?$|error:)(.*)", re.MULTILINE)
_NO_STREAMS = re.compile(r"\bstream(ing)?\b", re.IGNORECASE)


class ModelResponse:
    """A model server's HTTP response, read whole or as events. A long silence is a `TimeoutError`.

    Comments, pings, empty deltas and blank space keep a connection open, but count as silence.
    """

    def __init__(self, http: httpx.Response, timeout: float) -> None:
        self.status, self.headers, self.is_success = http.status_code, http.headers, http.is_success
        self._chunks = http.aiter_bytes()
        self._first = b""
        self._timeout = timeout
        self._silence = 0.0
        self.has_ended = False
        """Whether a stream's last event has come."""

        self._kinds_heard: set[str] = set()

    async def is_stream(self) -> bool:
        """Tell a stream from a whole reply by its first byte. SDKs ignore its label, so that may be wrong."""
        while not self._first and (chunk := await self._next()) is not None:
            self._first = chunk.removeprefix(BOM_UTF8).lstrip()
        # The fields are data, event, id and retry, and a colon opens a comment.
        return self.is_success and self._first[:1] in (b"d", b"e", b"i", b"r", b":")

    async def events(self, *, lenient: bool = False) -> AsyncIterator[tuple[bytearray, Json | None]]:
        """Yield whole server-sent events: as written, and their data if they have any. `[DONE]` is `{}`.

        Data that is no JSON object is a `ValueError`, unless `lenient`.
        """
        held, chunk = bytearray(), self._first or await self._next()
        while chunk is not None:
            searched = max(len(held) - 2, 0)
            held += chunk
            while end := _END_OF_EVENT.search(held, searched):
                frame, searched = held[: end.end()], 0
                del held[: len(frame)]
                yield frame, self._hear(frame, lenient)
            chunk = await self._next()
        if held.strip():  # The last event may lack its blank line, or be cut short.
            yield held + b"\n\n", self._hear(held, lenient=True)

    async def whole(self) -> bytes:
        """Return a body that is no stream."""
        pieces = [self._first]
        while True:
            if pieces[-1].strip():
                self.note_progress()
            if (chunk := await self._next()) is None:
                return b"".join(pieces)
            pieces.append(chunk)

    def _hear(self, frame: bytearray, lenient: bool) -> Json | None:
        """Decode an event's data. It ends the silence if it adds words, or is the first of its kind."""
        lines = [line[5:] for line in frame.splitlines() if line.startswith(b"data:")]
        data = b"\n".join(lines).decode(errors="replace").strip()
        if b"error" in frame and (failed := _ERROR_EVENT.search(frame)):
            return _error_event(data or failed[1].decode(errors="replace").strip())
        try:
            event = {} if (is_done := data == "[DONE]") else msgspec.json.decode(data, type=Json)
        except ValueError:
            if data and not lenient:
                raise
            return None
        if is_done or str(event.get("type")) in _LAST_EVENTS:
            self.has_ended, self._timeout = True, min(self._timeout, _SECONDS_AFTER_END)
        if _adds_words(event):
            self.note_progress()
        elif (kind := str([event.get(place) for place in _PLACES])) not in self._kinds_heard:
            self._kinds_heard.add(kind)
            self.note_progress()
        return event

    def note_progress(self) -> None:
        """Count the silence anew."""
        self._silence = 0.0

    async def _next(self) -> bytes | None:
        began = monotonic()
        try:
            # Straight after content the connection's own timeout is the right one, which spares a timer.
            if not self._silence and not self.has_ended:
                return await anext(self._chunks, None)
            async with asyncio.timeout(self._timeout - self._silence):
                return await anext(self._chunks, None)
        except (TimeoutError, httpx.ReadTimeout):
            if self.has_ended:
                return None
            raise TimeoutError from None
        finally:
            self._silence += monotonic() - began


@asynccontextmanager
async def receive(
    http: httpx.AsyncClient, method: str, url: str, body: bytes, headers: Mapping[str, str], seconds: float
) -> AsyncIterator[ModelResponse]:
    """Send a request, and give its reply, which may be silent for so many seconds."""
    connect = min(_CONNECT_SECONDS, seconds)
    timeout = httpx.Timeout(seconds, connect=connect)
    request = http.build_request(method, url, content=body, headers=headers, timeout=timeout)
    try:
        # A server can also stall by sending interim replies, or its headers byte by byte.
        async with asyncio.timeout(connect + seconds):
            response = await http.send(request, stream=True)
    except httpx.ReadTimeout:
        raise TimeoutError from None
    async with aclosing(response):
        yield ModelResponse(response, seconds)


def refuses_streams(status: int | None, message: str) -> bool:
    """Say whether an error may mean that the server only gives whole replies."""
    return status in (400, 422, 501) and _NO_STREAMS.search(message) is not None


def _error_event(data: str) -> Json:
    """Return an error as every protocol's reader knows it, whatever its server made of it."""
    try:
        said = msgspec.json.decode(data)
    except ValueError:
        said = data
    fields = said if isinstance(said, dict) and said.get("error") else {"error": said or "no cause given"}
    return {**fields, "type": "error"}


def _adds_words(event: Json) -> bool:
    choices = event.get("choices")
    holder = choices[0] if choices and isinstance(choices, list) and isinstance(choices[0], dict) else event
    return _has_words(holder.get("delta"))


def _has_words(delta: object) -> bool:
    if isinstance(delta, str):
        return bool(delta.strip())
    if isinstance(delta, dict):
        for name, value in delta.items():
            if name not in _LABELS and _has_words(value):
                return True
    return isinstance(delta, list) and any(map(_has_words, delta))
