"""A client for any model whose protocol has a `HistoryAdapter`."""

import asyncio
import re
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Collection, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager
from hashlib import blake2b
from itertools import chain
from typing import Any

import attrs
import httpx
import msgspec

from groundwire._base.clean import shorten
from groundwire._base.dates import seconds_to_wait
from groundwire._base.retries import PASSING_STATUSES, Retries
from groundwire._base.secrets import RESTORABLE, Secrets, names_a_secret
from groundwire._contracts.adapter import HistoryAdapter
from groundwire._contracts.model_errors import GarbledCall, model_error
from groundwire._models.endpoints import Endpoint, bearer_token
from groundwire._models.inline.events import ParsedEvents
from groundwire._models.inline.markups import OPENED_BY_TEMPLATE
from groundwire._models.learnt import Learnt
from groundwire._models.masking import MaskedEvents, with_keys, without_keys
from groundwire._models.pairing import without_reasoning
from groundwire._models.response import ModelResponse, receive, refuses_streams
from groundwire._runtime.plugins import Adapters
from groundwire._types.exchange import Reply, Request, StreamEvent, TextDelta, Tokens
from groundwire._types.messages import Json, Message, Text, with_strings
from groundwire.errors import BadKey, ConfigError, ContextFull, ConversionError, ModelError, QuotaSpent

_LONGEST_WAIT = 60
_LONGEST_ERROR = 800
_ADVICE: Mapping[int | None, str] = {401: "Check its key.", 404: "Check its base_url and model."}
_STALE_REASONING = re.compile(r"signature|thinking.{0,40}(block|prefix)|encrypted.content", re.IGNORECASE)


class ModelClient:
    """Sends neutral requests to one model. It belongs to the event loop of its httpx client.

    Keep one for each model: it serves many requests at once, and remembers the quirks that it meets.
    Every failure is a `ModelError`, with the HTTP status if there was one. No known key is in
    a prompt, a failure, a delta or a reply.
    """

    def __init__(
        self,
        name: str,
        endpoint: Endpoint,
        http: httpx.AsyncClient,
        adapters: Adapters,
        secrets: Secrets,
        clock: Callable[[], float],
        endpoints: dict[str, Learnt],
    ) -> None:
        self.name = name
        """As the settings know it."""

        self.model = endpoint.model
        """As its vendor knows it."""

        self.origin = f"{endpoint.protocol} {endpoint.base_url} {endpoint.model}"
        """The tag of the opaque data in its replies. Data with another tag is never sent to it."""

        self.protocol, self.settings = endpoint.protocol, endpoint.settings
        self._endpoint, self._http, self.adapters, self.clock = endpoint, http, adapters, clock
        self.adapter = self._adapter(endpoint.quirks)
        self._streams = self.settings.stream

        served_by = repr((self.origin, endpoint.body, self.plain_headers))
        self.identity = blake2b(served_by.encode(), digest_size=8).hexdigest()
        """The same for all clients whose requests go to the same model in the same way."""

        thinks = bool(re.search(OPENED_BY_TEMPLATE, self.model))
        self.learnt = endpoints.setdefault(self.identity, Learnt(opens_in_reasoning=thinks))
        self.adopt(self.learnt.quirks, streams=self.learnt.streams)

        self.url = endpoint.base_url + self.adapter.path
        """Where requests are posted."""

        self.secrets = secrets
        self.secrets.keep(endpoint.key or "")

    @property
    def plain_headers(self) -> dict[str, str]:
        """The headers in its settings that hold no key."""
        return {name: value for name, value in self.settings.headers.items() if not names_a_secret(name)}

    def adopt(self, quirks: Json, *, streams: bool) -> None:
        """Go by what another client has learnt, where the settings say nothing."""
        self._streams &= streams
        self.learnt.streams &= streams
        now = attrs.asdict(self.adapter.settings)
        if new := {name: quirks[name] for name in quirks.keys() & now.keys() - self.settings.quirks.keys()}:
            self.adapter, self.learnt.quirks = self._adapter(now | new), self.learnt.quirks | new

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

    def stream(
        self,
        request: Request,
        *,
        known_tools: Collection[str] = (),
        live: bool = True,
        history: Sequence[Message] = (),
    ) -> AsyncGenerator[StreamEvent, None]:
        """Yield deltas, then the `Reply`. A busy model is asked again, unless something was yielded.

        Closing the generator closes the connection. Calls and reasoning in the model's text come as calls
        and reasoning, also calls of `known_tools` that the request does not offer. Unless it is `live`,
        the text comes in one delta, since its end may show that its beginning was reasoning.
        A call that only quotes the `history`, of which the request may hold less, stays text.
        """
        return self._exchange(request, self._streams, known_tools, live, history)

    async def complete(self, request: Request) -> Reply:
        """Return the reply without streaming it."""
        [reply] = [event async for event in self._exchange(request, False) if isinstance(event, Reply)]
        return reply

    async def reply_to(self, prompt: str) -> str:
        """Return the reply to one prompt, with no tools and no history."""
        reply = await self.complete(Request(messages=[Message("user", (Text(prompt),))]))
        return self.adapter.answer_in(reply.message)

    @asynccontextmanager
    async def send(
        self, body: bytes, method: str = "POST", suffix: str = "", headers: Mapping[str, str] | None = None
    ) -> AsyncIterator[ModelResponse]:
        """Send bytes once, and give the reply unmasked. It may raise what `describe` takes."""
        sent = httpx.Headers(await self.headers())
        sent.update(headers)
        async with receive(self._http, method, self.url + suffix, body, sent, self.settings.timeout) as reply:
            yield reply

    def describe(self, error: TimeoutError | httpx.HTTPError) -> str:
        """Return the rest of a sentence that begins with the model's name."""
        if isinstance(error, TimeoutError):
            return f"was silent for {self.settings.timeout:g} s. Raise its timeout."
        why = str(error) or type(error).__name__
        return f"could not be reached at {self.url} ({why}). Check its base_url and the network."

    def named(self, error: ModelError) -> ModelError:
        """Make the rest of a sentence that begins with the model's name into an error that may be shown."""
        # Keys go before the cut, since half a key would no longer be recognised.
        said = shorten(" ".join(self.secrets.redact(str(error)).split()), _LONGEST_ERROR)
        if advice := _ADVICE.get(error.status):
            said = f"{said.removesuffix('.')}. {advice}"
        error.args = (f"The model {self.name!r} {said}",)
        error.vendor_code = error.vendor_code and self.secrets.redact(error.vendor_code)
        return error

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

    async def _exchange(
        self,
        request: Request,
        stream: bool,
        known_tools: Collection[str] = (),
        live: bool = False,
        history: Sequence[Message] = (),
    ) -> AsyncGenerator[StreamEvent, None]:
        request = attrs.evolve(
            request,
            max_tokens=request.max_tokens or self.settings.max_tokens,
            effort=request.effort or self.settings.effort,
        )
        adapter, retries, stream_refused = self.adapter, Retries(self.settings.retries), False
        given = request
        while True:
            body, started = self._body(adapter, request, stream), False
            masked = MaskedEvents(self.secrets)
            parsed = ParsedEvents(
                request,
                adapter,
                known_tools,
                live=live,
                presumes_reasoning=self.learnt.opens_in_reasoning,
                history=history,
            )
            try:
                async with aclosing(self._attempt(adapter, body, request.max_tokens)) as events:
                    async for event in events:
                        if not started:
                            started = True
                            self._learn(adapter, stream_refused, reasoning_refused=request is not given)
                        for shown in chain.from_iterable(map(masked.of, parsed.of(event))):
                            yield shown
                self.learnt.opens_in_reasoning = parsed.opens_in_reasoning
                return
            except ModelError as error:
                wait = (error.retry_after or 0) if _is_busy(error) else error.retry_after
                if not started and (mended := self._mended(error, adapter, request, stream)):
                    adapter, request = mended
                elif stream and not started and refuses_streams(error.status, str(error)):
                    stream, stream_refused = False, True
                elif started or wait is None or wait > _LONGEST_WAIT or (wait := retries.take(wait)) is None:
                    raise self.named(error) from None
                else:
                    await asyncio.sleep(wait)

    def _learn(self, adapter: HistoryAdapter[Any], stream_refused: bool, *, reasoning_refused: bool) -> None:
        """Keep the changes with which a request has passed."""
        if adapter is not self.adapter:
            usual, used = (attrs.asdict(a.settings) for a in (self._adapter(self._endpoint.quirks), adapter))
            self.adapter = adapter
            self.learnt.quirks = self.learnt.quirks | {
                key: used[key] for key in used if used[key] != usual[key]
            }
        self._streams &= not stream_refused
        self.learnt.streams &= not stream_refused
        self.learnt.binds_reasoning |= reasoning_refused

    def _mended(
        self, error: ModelError, adapter: HistoryAdapter[Any], request: Request, stream: bool
    ) -> tuple[HistoryAdapter[Any], Request] | None:
        """Find a change that answers a refusal and really alters the request."""
        if error.status not in (400, 422) or type(error) is not ModelError:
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
        def encoded(request: Request) -> bytes:
            body = adapter.write_request(request, model=self.model, stream=stream)
            return msgspec.json.encode({**body, **self._endpoint.body, **request.extra})

        try:
            written, secrets = (body := encoded(request)).decode(), self.secrets
            if RESTORABLE not in written and not secrets.find(written):
                return body
            # The model gets no key but those in the reasoning that it signed itself.
            messages = [
                with_keys(without_keys(each, secrets), secrets, self.origin) for each in request.messages
            ]
            system, tools = with_strings((request.system, list(request.tools)), secrets.redact_content)
            return encoded(attrs.evolve(request, messages=messages, system=system, tools=tools))
        except UnicodeEncodeError:
            raise ConversionError("The history holds half of a surrogate pair. Remove it.") from None

    async def _attempt(
        self, adapter: HistoryAdapter[Any], body: bytes, max_tokens: int | None
    ) -> AsyncGenerator[StreamEvent, None]:
        shown = 0
        try:
            async with self.send(body) as received:
                if await received.is_stream():
                    reader = adapter.stream_reader()
                    async for _, event in received.events():
                        for delta in () if event is None else reader.feed(event):
                            if delta.text.strip():
                                received.note_progress()
                            if isinstance(delta, TextDelta):
                                if not shown and (begun := reader.so_far()):
                                    opening = adapter.read_reply(begun).message.parts
                                    delta = TextDelta(delta.text, opening=opening)
                                shown += len(delta.text)
                            yield delta
                    reply = adapter.read_reply(reader.finish())
                else:
                    reply = adapter.read_reply(self._whole(received, await received.whole()))
        except (TimeoutError, httpx.HTTPError) as error:
            raise ModelError(
                self.describe(error), retry_after=None if isinstance(error, TimeoutError) else 0
            ) from None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            problem = f"does not answer in the {self.protocol} protocol ({type(error).__name__}: {error})"
            raise ModelError(f"{problem}. Check its base_url and protocol.", 200) from None
        # llama.cpp calls every reply on Responses complete, and Snowflake gives no reason at all.
        if reply.stop == "end" and reply.tokens.output == max_tokens and not reply.stop_sequence:
            reply = attrs.evolve(reply, stop="length")
        if rest := reply.message.text[shown:]:
            yield TextDelta(rest, opening=() if shown else reply.message.parts)
        yield reply

    def _whole(self, http: ModelResponse, content: bytes) -> Json:
        if http.is_success:
            return msgspec.json.decode(content, type=Json)
        try:
            body = msgspec.json.decode(content)
        except ValueError:
            body = content.decode(errors="replace")
        error = model_error(body, http.status)
        if _is_busy(error):
            error.retry_after = seconds_to_wait(http.headers, self.clock())
        raise error

    async def _token(self) -> str:
        try:
            token = await bearer_token(self.settings.token_provider)
        except BadKey as error:
            raise ModelError(f"{error} (token_provider).", 401) from None
        self.secrets.keep(token)
        return token

    def _adapter(self, quirks: Json) -> HistoryAdapter[Any]:
        def refusal(able: str) -> ConfigError:
            return ConfigError(f"models.{self.name}.protocol must be {able}.")

        return self.adapters.for_history(self.protocol, quirks, refusal).at(self.origin)


def _is_busy(error: ModelError) -> bool:
    return error.status in PASSING_STATUSES and not isinstance(error, ContextFull | QuotaSpent | GarbledCall)
