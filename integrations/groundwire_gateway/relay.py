"""Passing a request through to a model that speaks its protocol."""

import re
from collections.abc import Awaitable, Callable

import httpx
import msgspec

from groundwire import ModelError
from groundwire.history import Json, ModelClient
from groundwire_gateway.delivery import Outlet
from groundwire_gateway.exchange import Exchange
from groundwire_gateway.failures import Failure
from groundwire_gateway.state.ids import holds_state

_REQUEST_HEADERS = ("anthropic-version", "anthropic-beta", "openai-beta")
_REPLY_HEADERS = re.compile(r"content-type|retry-after.*|x-should-retry|(x-)?request-id|.*ratelimit.*")
_WHOLE_EVENTS = re.compile(rb".*\r?\n\r?\n", re.DOTALL)
_ERROR = re.compile(rb'"error"(?!: ?null)')
_LAST_EVENT = re.compile(rb'^data:(.*"response\.(?:completed|incomplete)".*)', re.MULTILINE)

Keep = Callable[[Json], Awaitable[None]]


class _RelayedStream:
    def __init__(self, outlet: Outlet, protocol: str) -> None:
        self._outlet = outlet
        self._is_anthropic = protocol == "anthropic"

    def ping(self) -> None:
        self._outlet.write(
            b'event: ping\ndata: {"type": "ping"}\n\n' if self._is_anthropic else b": ping\n\n"
        )

    def fail(self, failure: Failure) -> None:
        self._outlet.event(failure.for_anthropic() if self._is_anthropic else failure.as_openai_event())


def can_relay(exchange: Exchange, body: Json, model: ModelClient) -> bool:
    """Say whether a request has nothing that only the gateway can give: its state, or a stream."""
    return (model.settings.stream or not body.get("stream")) and not holds_state(exchange.raw)


async def relay(
    exchange: Exchange, model: ModelClient, *, suffix: str = "", keep: Keep | None = None
) -> None:
    """Send the body on with the model's own name and key, and the reply back.

    `keep` is given a finished Responses reply before the client is.
    """
    asked = exchange.request.headers
    headers = httpx.Headers(await model.headers())
    headers.update({name: asked[name] for name in _REQUEST_HEADERS if name in asked})
    query = "?beta=true" if "beta" in exchange.request.query_params else ""
    timeout = httpx.Timeout(model.settings.timeout, connect=min(10, model.settings.timeout))
    try:
        async with exchange.upstreams.http.stream(
            exchange.request.method,
            model.url + suffix + query,
            content=_renamed(exchange.raw, model) if exchange.request.method == "POST" else b"",
            headers=headers,
            timeout=timeout,
        ) as reply:
            outlet = exchange.outlet
            outlet.headers |= {name: v for name, v in reply.headers.items() if _REPLY_HEADERS.fullmatch(name)}
            if reply.is_success and "text/event-stream" in reply.headers.get("content-type", ""):
                outlet.begin_stream(_RelayedStream(outlet, model.protocol))
                await _relay_events(exchange, reply, keep)
            else:
                await _relay_whole(exchange, model, reply, keep)
    except httpx.HTTPError as error:
        raise ModelError(f"The model {model.name!r} failed ({str(error) or type(error).__name__}).") from None


def _renamed(raw: bytes, model: ModelClient) -> bytes:
    fields = msgspec.json.decode(raw, type=dict[str, msgspec.Raw])
    name = msgspec.Raw(msgspec.json.encode(model.model))
    return raw if fields["model"] == name else msgspec.json.encode({**fields, "model": name})


async def _relay_whole(
    exchange: Exchange, model: ModelClient, reply: httpx.Response, keep: Keep | None
) -> None:
    content, status = await reply.aread(), reply.status_code
    if status in (401, 403):
        raise ModelError(
            f"The model {model.name!r} refused the gateway's key (HTTP {status}). Check its key."
        )
    try:
        fields = msgspec.json.decode(content, type=Json)
    except ValueError:
        raise ModelError(f"The model {model.name!r} answered HTTP {status} without JSON.", status) from None
    if keep and reply.is_success:
        await keep(fields)
    exchange.outlet.status = status
    exchange.outlet.write(_redacted(exchange, content) if fields.get("error") or status > 299 else content)


async def _relay_events(exchange: Exchange, reply: httpx.Response, keep: Keep | None) -> None:
    """Send whole events only, so that a ping or an error never lands inside one."""
    held = bytearray()
    async for chunk in reply.aiter_bytes():
        searched = max(len(held) - 3, 0)
        held += chunk
        if whole := _WHOLE_EVENTS.match(held, searched):
            events = bytes(held[: whole.end()])
            del held[: len(events)]
            if keep:
                for data in _LAST_EVENT.findall(events):
                    await _keep_event(data, keep)
            exchange.outlet.write(_redacted(exchange, events) if _ERROR.search(events) else events)
    exchange.outlet.write(_redacted(exchange, bytes(held)))


async def _keep_event(data: bytes, keep: Keep) -> None:
    try:
        response = msgspec.json.decode(data, type=Json).get("response")
    except ValueError:
        return
    if isinstance(response, dict):
        await keep(response)


def _redacted(exchange: Exchange, content: bytes) -> bytes:
    return exchange.web.redact(content.decode(errors="replace")).encode()
