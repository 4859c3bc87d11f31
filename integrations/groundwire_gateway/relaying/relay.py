"""Passing a request through to a model that speaks its protocol."""

import re
from collections.abc import Awaitable, Callable

import httpx
import msgspec

from groundwire import ContextFull, ModelError, QuotaSpent
from groundwire.history import Json, ModelClient
from groundwire.integration import ModelResponse, refuses_streams
from groundwire.plugin import dig, model_error
from groundwire_gateway.delivery import EventStream
from groundwire_gateway.events import DONE, events_of, usage_chunk
from groundwire_gateway.exchange import Exchange, objects_in
from groundwire_gateway.failures import Failure, is_worded_for_clients
from groundwire_gateway.relaying.masking import MaskedChunks, MaskedStream, mask_whole, restore_thinking
from groundwire_gateway.vendor_storage import Receipts

_REQUEST_HEADERS = ("anthropic-version", "anthropic-beta", "openai-beta")
_REPLY_HEADERS = re.compile(r"retry-after.*|x-should-retry|(x-)?request-id|.*ratelimit.*")
_ERROR = re.compile(r'"error"(?!: ?null)')
_FINISHED = ("response.completed", "response.incomplete")

Keep = Callable[[Json], Awaitable[None]]


class Passthrough(EventStream):
    """Sends the body on with the model's own name and key, and the reply back, streamed if it asks for that.

    `keep` is given a finished Responses reply before the client is.
    """

    def __init__(self, exchange: Exchange, model: ModelClient, body: Json, keep: Keep | None = None) -> None:
        self._exchange, self._responder, self._model = exchange, exchange.responder, model
        self._body, self._keep = body, keep
        self._receipts = Receipts(exchange, model, body)

        self._head: Json | None = None
        """The `response` with which a Responses stream began."""

        self._number = 0

        self._has_begun = self._has_stopped = False
        """Whether the stream has opened a reply, and said why it ends. Some then send no last event."""

    async def run(self, suffix: str = "") -> None:
        """Call the model's URL, with this after it."""
        model = self._model
        suffix += "?beta=true" if "beta" in self._exchange.request.query_params else ""
        try:
            if not await self._attempt(
                suffix, stream=bool(self._body.get("stream")) and model.settings.stream
            ):
                await self._attempt(suffix, stream=False)
        except (TimeoutError, httpx.HTTPError) as error:
            raise ModelError(f"The model {model.name!r} {model.describe(error)}") from None

    def ping(self) -> None:
        is_event = self._model.protocol == "anthropic"
        self._responder.write(b'event: ping\ndata: {"type": "ping"}\n\n' if is_event else b": ping\n\n")

    def must_carry(self, failure: Failure) -> bool:
        return self._model.protocol == "responses" and failure.ends_the_work

    def fail(self, failure: Failure) -> None:
        if self._model.protocol == "anthropic":
            self._responder.event(failure.for_anthropic())
            return
        if self._model.protocol == "chat":
            self._responder.event(failure.for_openai())
            return
        if (head := self._head) is None:
            head = {"id": "resp_failed", "object": "response", "status": "in_progress", "output": []}
            self._responder.event({"type": "response.created", "sequence_number": 0, "response": head})
        failed = head | {"status": "failed", "error": failure.in_response()}
        self._responder.event(failure.as_openai_event(self._number + 1))
        self._responder.event(
            {"type": "response.failed", "sequence_number": self._number + 2, "response": failed}
        )

    async def _attempt(self, suffix: str, *, stream: bool) -> bool:
        """Relay a reply, unless the model refuses to stream it."""
        asked, responder = self._exchange.request, self._responder
        headers = {name: asked.headers[name] for name in _REQUEST_HEADERS if name in asked.headers}
        content = self._content(stream) if asked.method == "POST" else b""
        async with self._model.send(content, asked.method, suffix, headers) as reply:
            whole = None if reply.is_success else await reply.whole()
            if stream and whole and refuses_streams(reply.status, whole.decode(errors="replace")):
                return False
            for name, value in reply.headers.items():
                if _REPLY_HEADERS.fullmatch(name):
                    responder.headers[name] = self._exchange.web.redact(value)
            if reply.is_success and self._body.get("stream"):
                responder.begin_stream(self)
            if whole is not None or not await reply.is_stream():
                await self._pass_whole(reply.status, await reply.whole() if whole is None else whole)
            elif responder.stream:
                await self._pass_events(reply)
            else:
                await self._pass_whole(reply.status, await self._assembled(reply))
        return True

    def _content(self, stream: bool) -> bytes:
        raw, model, body = self._exchange.raw, self._model, self._body
        changes: Json = {} if body["model"] == model.model else {"model": model.model}
        if body.get("stream") and not stream:
            changes["stream"] = False
            body = {name: value for name, value in body.items() if name != "stream_options"}
        # What was checked is what is sent: of a repeated field, another parser may take the other value.
        if restore_thinking(raw, body, model) or self._exchange.caller.is_confined or "stream" in changes:
            return msgspec.json.encode(body | changes)
        if not changes:
            return raw
        return msgspec.json.encode(msgspec.json.decode(raw, type=dict[str, msgspec.Raw]) | changes)

    async def _pass_whole(self, status: int, content: bytes) -> None:
        model, responder = self._model, self._responder
        try:
            fields = msgspec.json.decode(content, type=Json)
        except ValueError:
            if status > 299:
                self._judge(content.decode(errors="replace"), status)
            problem = f"The model {model.name!r} answered HTTP {status} without JSON."
            raise ModelError(problem, status) from None
        if status > 299 or fields.get("error"):
            self._judge(fields, status if status > 299 else None)
        written = (msgspec.json.encode(fields) if mask_whole(fields, model) else content).decode()
        text = self._masked(written, is_error=status > 299 or bool(fields.get("error")))
        if status <= 299:
            fields = fields if text == written else msgspec.json.decode(text, type=Json)
            await self._receipts.note(fields)
            if self._keep:
                await self._keep(fields)
        if responder.stream:
            for event in events_of(fields, model):
                responder.event(event)
            if model.protocol == "chat":
                if dig(self._body, "stream_options.include_usage"):
                    responder.event(usage_chunk(fields, fields.get("usage")))
                responder.write(DONE)
        else:
            responder.status, responder.headers["content-type"] = status, "application/json"
            responder.write(text.encode())

    async def _pass_events(self, reply: ModelResponse) -> None:
        masks = (MaskedChunks if self._model.protocol == "chat" else MaskedStream)(self._model)
        try:
            # Events go whole, so that a ping or an error never lands inside one.
            async for frame, data in reply.events(lenient=True):
                self._follow(event := data or {})
                frames = masks.take(bytes(frame), event)
                await self._receipts.note(event)
                if self._keep and event.get("type") in _FINISHED and isinstance(event.get("response"), dict):
                    await self._keep(event["response"])
                self._write(frames)
        finally:
            self._write(masks.rest())
        # SDKs would take the words so far for the whole reply.
        if self._has_begun and not (reply.has_ended or self._has_stopped):
            raise self._model.named(ModelError("broke off its reply."))

    def _follow(self, event: Json) -> None:
        """Judge an event's error, and note what `fail` needs."""
        if event.get("type") == "error" or event.get("error"):
            self._judge(event)
            self._has_stopped = True
        elif isinstance(response := event.get("response"), dict):
            if response.get("error"):
                self._judge(response)
            self._head = self._head or msgspec.json.decode(
                self._masked(msgspec.json.encode(response).decode(), is_error=False)
            )
        self._has_begun |= "choices" in event or event.get("type") in ("message_start", "response.created")
        self._has_stopped |= bool(dig(event, "delta.stop_reason")) or any(
            choice.get("finish_reason") for choice in objects_in(event.get("choices"))
        )
        if isinstance(number := event.get("sequence_number"), int):
            self._number = number

    def _write(self, frames: list[bytes]) -> None:
        for frame in frames:
            text = frame.decode(errors="replace")
            self._responder.write(self._masked(text, is_error=_ERROR.search(text) is not None).encode())

    def _judge(self, body: object, status: int | None = None) -> None:
        """Raise a model's error, unless the client would make the right thing of it as it is."""
        model, error = self._model, model_error(body, status)
        if isinstance(error, ContextFull | QuotaSpent):
            # Codex knows these two only as the end of a stream.
            is_for_codex = model.protocol == "responses" and self._body.get("stream")
            if is_for_codex and not self._responder.stream:
                self._responder.begin_stream(self)
            if is_for_codex or not is_worded_for_clients(error, model.protocol):
                raise model.named(error)
        elif error.status in (401, 403):
            raise model.named(error)  # The client would take it for a refusal of its own key.
        # Chat servers have many forms of error, and clients know only OpenAI's.
        elif model.protocol == "chat" and not (status and isinstance(dig(body, "error.message"), str)):
            raise model.named(error)

    async def _assembled(self, reply: ModelResponse) -> bytes:
        """Return the whole reply of a server that streams although it was not asked to."""
        adapter, head = self._model.adapter, Json()
        reader = adapter.stream_reader()
        try:
            async for _, event in reply.events(lenient=True):
                if event is not None:
                    head = event or head
                    list(reader.feed(event))
            whole = reader.finish()
            if self._model.protocol == "chat":
                choice = whole["choices"][0] | {"index": 0, "message": adapter.read_turn(whole).messages[0]}
                whole = head | whole | {"object": "chat.completion", "choices": [choice]}
            return msgspec.json.encode(whole)
        except ModelError as error:
            raise self._model.named(error) from None

    def _masked(self, text: str, *, is_error: bool) -> str:
        secrets = self._model.secrets
        return secrets.redact(text) if is_error else secrets.redact_content(text)
