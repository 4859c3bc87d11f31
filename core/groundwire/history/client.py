"""A client for any model whose protocol has a `HistoryAdapter`."""

import asyncio
import inspect
import random
import re
from codecs import BOM_UTF8
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from typing import TYPE_CHECKING, Any, Self

import attrs
import httpx
import msgspec
from httpx_sse import EventSource

from groundwire.errors import ConfigError, ConversionError, ModelError
from groundwire.history.endpoints import Endpoint, find_endpoint
from groundwire.history.exchange import Reply, Request, StreamEvent, TextDelta, Tokens
from groundwire.history.messages import Json
from groundwire.history.pairing import without_reasoning
from groundwire.plugin.adapter import HistoryAdapter
from groundwire.plugin.replies import error_text, seconds_to_wait
from groundwire.settings.configuration import flatten

if TYPE_CHECKING:
    from groundwire.access import Access
    from groundwire.runtime.engine import Engine

_BUSY = frozenset({408, 429, 500, 502, 503, 504, 529})
_LONGEST_WAIT = 60
_SECRET_NAME = re.compile("auth|key|token|secret|cookie|passw|credential|signature", re.IGNORECASE)
_NO_STREAMS = re.compile(r"\bstream(ing)?\b", re.IGNORECASE)
_STALE_REASONING = re.compile(r"signature|thinking.{0,40}(block|prefix)|encrypted.content", re.IGNORECASE)


class _Failure(ModelError):
    """A failure, with the seconds after which another try may help."""

    def __init__(self, message: str, status: int | None = None, *, wait: float | None = None) -> None:
        super().__init__(message, status)
        self.wait = wait


class ModelClient:
    """Sends neutral requests to one model. It belongs to the event loop of its httpx client.

    Keep one for each model: it serves many requests at once, and remembers the quirks that it meets.
    Every failure is a `ModelError`, with the HTTP status if there was one and never with the key.
    """

    def __init__(self, engine: "Engine", name: str, endpoint: Endpoint, http: httpx.AsyncClient) -> None:
        self.name = name
        """As the settings know it."""

        self.model = endpoint.model
        """As its vendor knows it."""

        self.origin = f"{endpoint.protocol} {endpoint.base_url} {endpoint.model}"
        """The tag of the opaque data in its replies. Data with another tag is never sent to it."""

        self.protocol, self.settings = endpoint.protocol, endpoint.settings
        self._engine, self._endpoint, self._http = engine, endpoint, http
        self.adapter = self._adapter(endpoint.quirks)
        self._streams = self.settings.stream

        self.url = endpoint.base_url + self.adapter.path
        """Where requests are posted."""

        engine.keep_secret(endpoint.key or "")
        for field, value in flatten({"headers": self.settings.headers, "body": self.settings.body}):
            if isinstance(value, str) and _SECRET_NAME.search(field.rpartition(".")[2]):
                engine.keep_secret(value.strip().rpartition(" ")[2])

    @classmethod
    def for_model(cls, web: "Access", name: str, http: httpx.AsyncClient) -> Self:
        """Return the client for an entry of `[models]`, a preset, or `preset/model`; else a `ConfigError`."""
        engine = web._engine
        return cls(engine, name, find_endpoint(engine.settings.models, name), http)

    async def headers(self) -> dict[str, str]:
        """Return the headers for a request to `url`, with the key or a fresh token."""
        key, header = self._endpoint.key, self._endpoint.key_header
        if self.settings.token_provider:
            headers = {**self.adapter.headers(None), "Authorization": f"Bearer {await self._token()}"}
        elif key and header:
            headers = {**self.adapter.headers(None), header: key}
        else:
            headers = self.adapter.headers(key)
        return {"Content-Type": "application/json", **headers, **self.settings.headers}

    def stream(self, request: Request) -> AsyncGenerator[StreamEvent, None]:
        """Yield deltas, then the `Reply`. A busy model is asked again, unless something was yielded.

        Closing the generator closes the connection.
        """
        return self._exchange(request, self._streams)

    async def complete(self, request: Request) -> Reply:
        """Return the reply without streaming it."""
        [reply] = [event async for event in self._exchange(request, False) if isinstance(event, Reply)]
        return reply

    def cost(self, tokens: Tokens) -> float | None:
        """Return US dollars, or None where the settings give no price."""
        prices = self.settings
        usual, output = prices.usd_per_million_input, prices.usd_per_million_output
        if usual is None or output is None:
            return None
        usd = (tokens.input * usual) + (tokens.output * output)
        for count, price in (
            (tokens.cached, prices.usd_per_million_cached),
            (tokens.cache_write, prices.usd_per_million_cache_write),
        ):
            usd += 0 if price is None else count * (price - usual)
        return usd / 1e6

    async def _exchange(self, request: Request, stream: bool) -> AsyncGenerator[StreamEvent, None]:
        request = attrs.evolve(
            request,
            max_tokens=request.max_tokens or self.settings.max_tokens,
            effort=request.effort or self.settings.effort,
        )
        adapter, tries, stream_refused = self.adapter, 0, False
        while True:
            body, started = self._body(adapter, request, stream), False
            try:
                async with aclosing(self._attempt(adapter, body)) as events:
                    async for event in events:
                        if not started:
                            started, self.adapter = True, adapter
                            self._streams &= not stream_refused
                        yield event
                return
            except ModelError as error:
                wait = error.wait if isinstance(error, _Failure) else 0 if error.status in _BUSY else None
                if not started and (mended := self._mended(error, adapter, request, stream)):
                    adapter, request = mended
                elif (
                    stream
                    and not started
                    and error.status in (400, 422, 501)
                    and _NO_STREAMS.search(str(error))
                ):
                    stream, stream_refused = False, True
                elif started or wait is None or wait > _LONGEST_WAIT or tries >= self.settings.retries:
                    message = self._engine.redact(f"The model {self.name!r} {error}")
                    raise ModelError(message, error.status) from None
                else:
                    await asyncio.sleep(wait or min(0.5 * 2**tries, 8) * random.uniform(0.5, 1))
                    tries += 1

    def _mended(
        self, error: ModelError, adapter: HistoryAdapter[Any], request: Request, stream: bool
    ) -> tuple[HistoryAdapter[Any], Request] | None:
        """Find a change that answers a refusal and really alters the request."""
        if error.status not in (400, 422):
            return None
        quirks = attrs.asdict(adapter.settings)
        changes = [
            (self._adapter({**quirks, **change}), request)
            for pattern, change in adapter.refusals.items()
            if re.search(pattern, str(error), re.IGNORECASE) and not change.keys() & self.settings.quirks
        ]
        if _STALE_REASONING.search(str(error)):
            changes.append((adapter, attrs.evolve(request, messages=without_reasoning(request.messages))))
        refused = self._body(adapter, request, stream)
        return next((change for change in changes if self._body(*change, stream) != refused), None)

    def _body(self, adapter: HistoryAdapter[Any], request: Request, stream: bool) -> bytes:
        body = adapter.write_request(request, model=self.model, stream=stream)
        try:
            return msgspec.json.encode({**body, **self._endpoint.body, **request.extra})
        except UnicodeEncodeError:
            raise ConversionError("The history holds half of a surrogate pair. Remove it.") from None

    async def _attempt(self, adapter: HistoryAdapter[Any], body: bytes) -> AsyncGenerator[StreamEvent, None]:
        timeout = httpx.Timeout(self.settings.timeout, connect=min(10, self.settings.timeout))
        headers, shown = await self.headers(), 0
        try:
            async with self._http.stream(
                "POST", self.url, content=body, headers=headers, timeout=timeout
            ) as received:
                is_stream, http = await _by_content(received)
                if is_stream:
                    reader = adapter.stream_reader()
                    async with aclosing(EventSource(http).aiter_sse()) as frames:
                        async for frame in frames:
                            for delta in reader.feed(_event(frame.data)) if frame.data else ():
                                if isinstance(delta, TextDelta):
                                    if not shown and (begun := reader.so_far()):
                                        opening = adapter.read_reply(begun).message.parts
                                        delta = TextDelta(delta.text, opening=opening)
                                    shown += len(delta.text)
                                yield delta
                    reply = adapter.read_reply(reader.finish())
                else:
                    reply = adapter.read_reply(self._whole(http, await http.aread()))
        except httpx.ReadTimeout:
            raise _Failure(f"was silent for {self.settings.timeout:g} s. Raise its timeout.") from None
        except httpx.HTTPError as error:
            why = str(error) or type(error).__name__
            problem = f"could not be reached at {self.url} ({why})"
            raise _Failure(f"{problem}. Check its base_url and the network.", wait=0) from None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            problem = f"does not answer in the {self.protocol} protocol ({type(error).__name__}: {error})"
            raise ModelError(f"{problem}. Check its base_url and protocol.", 200) from None
        if rest := reply.message.text[shown:]:
            yield TextDelta(rest, opening=() if shown else reply.message.parts)
        yield reply

    def _whole(self, http: httpx.Response, content: bytes) -> Json:
        if http.is_success:
            return msgspec.json.decode(content, type=Json)
        status = http.status_code
        try:
            detail = error_text(msgspec.json.decode(content))
        except ValueError:
            detail = http.text
        detail = " ".join(self._engine.redact(detail[:20_000]).split())[:600]
        advice = {401: " Check its key.", 404: " Check its base_url and model."}.get(status, "")
        wait = seconds_to_wait(http.headers, self._engine.clock()) or 0
        busy = status in _BUSY and b"insufficient_quota" not in content
        raise _Failure(f"answered HTTP {status}: {detail}{advice}", status, wait=wait if busy else None)

    async def _token(self) -> str:
        provider = self.settings.token_provider
        try:
            token = await asyncio.to_thread(provider)
            token = await token if inspect.isawaitable(token) else token
        except Exception as error:
            raise ModelError(f"got no token from its token_provider ({error!r}).", 401) from None
        if not isinstance(token, str) or not token:
            raise ConfigError(f"models.{self.name}.token_provider must return the token as a string.")
        self._engine.keep_secret(token)
        return token

    def _adapter(self, quirks: Json) -> HistoryAdapter[Any]:
        adapter = self._engine.adapter(self.protocol, quirks)
        if not isinstance(adapter, HistoryAdapter):
            raise ConfigError(f"models.{self.name}.protocol must be responses, anthropic or chat.")
        return adapter.at(self.origin)


async def _by_content(http: httpx.Response) -> tuple[bool, httpx.Response]:
    """Tell a stream from a whole reply by its first byte. SDKs ignore its label, so that may be wrong."""
    if not http.is_success:
        return False, http
    chunks, first = http.aiter_bytes(), b""
    async for chunk in chunks:
        if first := chunk.removeprefix(BOM_UTF8).lstrip():
            break

    async def content() -> AsyncIterator[bytes]:
        yield first
        async for chunk in chunks:
            yield chunk
        yield b"\n"  # The last event may lack its blank line.

    labelled = httpx.Response(200, headers={"Content-Type": "text/event-stream"}, content=content())
    # The fields are data, event, id and retry, and a colon opens a comment.
    return first[:1] in (b"d", b"e", b"i", b"r", b":"), labelled


def _event(data: str) -> Json:
    return {} if data.strip() == "[DONE]" else msgspec.json.decode(data, type=Json)
