"""The checks that every HTTP request passes before a server sees it."""

import asyncio
import re
from base64 import b64decode
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, MutableMapping
from typing import Any

import msgspec

from groundwire._base.urls import host_of
from groundwire._server.keys import KeyHolder, digest, is_loopback, key_holders
from groundwire._web.web import Web
from groundwire.errors import GroundwireError

Scope = MutableMapping[str, Any]
AsgiMessage = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[AsgiMessage]]
Send = Callable[[AsgiMessage], Awaitable[None]]
ASGIApp = Callable[[Scope, Receive, Send], Awaitable[None]]

_BODY_SECONDS = 60
_STRANGERS_SECONDS, _STRANGERS_BYTES = 5, 2**16
_ADDRESS = re.compile(r"[\d.]+|.*:.*")
_ADVICE = {401: {"www-authenticate": "Bearer"}, 429: {"retry-after": "1"}}


class Rejected(GroundwireError):
    """A server will not serve a request, and answers with this HTTP status."""

    code = "rejected"

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Guard:
    """ASGI middleware that checks Host, Origin, the key, the load and the size, in that order.

    The app finds the `KeyHolder` in `scope["user"]`. `describe` gives the JSON body of a refusal, and
    `open_paths` need no key and are served at any load. At the paths `key_in_body`, a small request
    with no key in its headers may have one in its JSON, as `api_key`.
    """

    def __init__(
        self,
        app: ASGIApp,
        web: Web,
        describe: Callable[[Scope, Rejected], object],
        open_paths: Collection[str] = (),
        key_in_body: Collection[str] = (),
    ) -> None:
        self._app = app
        self._settings = web.settings.server
        self._holders, self._anyone = key_holders(web), KeyHolder(None, web)
        self._describe = describe
        self._open_paths, self._key_in_body = open_paths, key_in_body
        self._hosts = {host_of(f"http://{host}") for host in self._settings.allowed_hosts}
        self._origins = {origin.lower().rstrip("/") for origin in self._settings.allowed_origins}
        self._in_flight = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        try:
            self._check_host(headers.get("host", ""))
            self._check_origin(headers.get("origin"), headers.get("sec-fetch-site"))
            if scope["path"] in self._open_paths:
                return await self._app(scope, receive, send)
            keys, body = [_authorization(headers), headers.get("x-api-key"), headers.get("api-key")], None
            if self._holders and not any(keys) and scope["path"] in self._key_in_body and _is_small(headers):
                # It is not counted as load yet, so a stranger's slow body takes no key holder's place.
                body = await self._read(headers, receive, _STRANGERS_SECONDS)
                keys = [_api_key_in(body)]
            scope["user"] = self._identify(scope, keys)
            await self._serve(scope, headers, body, receive, send)
        except Rejected as refusal:
            await send_json(send, self._describe(scope, refusal), refusal.status, _ADVICE.get(refusal.status))

    def _check_host(self, header: str) -> None:
        host = host_of(f"http://{header}")
        # A hostile page can point its own name at this server, but never a bare address.
        by_address = self._holders and _ADDRESS.fullmatch(host)
        if not (is_loopback(host) or by_address or self._hosts & {host, "*"}):
            raise Rejected(f"This server is not known as {header[:100]!r}. See server.allowed_hosts.", 421)

    def _check_origin(self, origin: str | None, fetch_site: str | None) -> None:
        # A page can have a browser send a GET, as for an image, which names no origin.
        if origin is None and fetch_site == "cross-site" and not self._holders:
            raise Rejected("Pages of other sites may not call this server.", 403)
        if origin is not None and origin.lower() not in self._origins and not is_loopback(host_of(origin)):
            raise Rejected(
                f"Pages of {origin[:100]!r} may not call this server. See server.allowed_origins.", 403
            )

    def _identify(self, scope: Scope, keys: Iterable[str | None]) -> KeyHolder:
        if not self._holders:
            # Someone else's ASGI server may listen anywhere, so the rule of `check_address` is held here too.
            peer = (scope.get("client") or ("",))[0]
            if _ADDRESS.fullmatch(peer) and not is_loopback(peer):
                raise Rejected("Without [server.keys], only this machine is served.", 403)
            return self._anyone
        for key in keys:
            if key and (caller := self._holders.get(digest(key.strip()))):
                return caller
        raise Rejected(
            "The API key is missing or wrong. Send a bearer token, x-api-key, api-key or Basic password.",
            401,
        )

    async def _serve(
        self, scope: Scope, headers: Mapping[str, str], body: AsgiMessage | None, receive: Receive, send: Send
    ) -> None:
        if self._in_flight >= self._settings.max_concurrent:
            raise Rejected(
                f"{self._in_flight} requests are running (server.max_concurrent). Try again soon.", 429
            )
        self._in_flight += 1
        try:
            unread = [body or await self._read(headers, receive, _BODY_SECONDS)]

            async def replay() -> AsgiMessage:
                return unread.pop() if unread else await receive()

            await self._app(scope, replay, send)
        finally:
            self._in_flight -= 1

    async def _read(self, headers: Mapping[str, str], receive: Receive, seconds: int) -> AsgiMessage:
        """Return the whole body as one message, or the news that the client has gone."""
        if headers.get("content-encoding", "identity") != "identity":
            raise Rejected("Compressed request bodies are not accepted.", 415)
        megabytes = self._settings.max_request_mb
        declared = int(headers.get("content-length", 0))
        body = bytearray()
        try:
            async with asyncio.timeout(seconds):
                while max(declared, len(body)) <= megabytes * 2**20:
                    message = await receive()
                    if message["type"] != "http.request":
                        return message
                    body += message.get("body", b"")
                    if not message.get("more_body") and len(body) <= megabytes * 2**20:
                        return {"type": "http.request", "body": bytes(body)}
        except TimeoutError:
            raise Rejected(f"The request's body did not arrive within {seconds} s.", 408) from None
        raise Rejected(f"The request is larger than {megabytes:g} MB (server.max_request_mb).", 413)


def _authorization(headers: Mapping[str, str]) -> str:
    """Return a bearer token, or the password by which a client that takes only a URL sends its key."""
    scheme, _, token = headers.get("authorization", "").partition(" ")
    if scheme.lower() != "basic":
        return token if scheme.lower() == "bearer" else ""
    try:
        user, _, password = b64decode(token).decode().partition(":")
    except ValueError:
        return ""
    return password or user


def _is_small(headers: Mapping[str, str]) -> bool:
    """Say whether a body may be read before its sender is known. Chunks would override its length."""
    return (
        "transfer-encoding" not in headers and 0 < int(headers.get("content-length", 0)) <= _STRANGERS_BYTES
    )


def _api_key_in(message: AsgiMessage) -> str | None:
    try:
        fields = msgspec.json.decode(message.get("body", b""), type=dict[str, msgspec.Raw])
        return msgspec.json.decode(fields["api_key"], type=str)
    except (ValueError, KeyError, RecursionError):
        return None


async def send_json(
    send: Send, value: object, status: int = 200, headers: Mapping[str, str] | None = None
) -> None:
    """Send a whole JSON reply."""
    body = msgspec.json.encode(value)
    fields = {"content-type": "application/json", "content-length": str(len(body)), **(headers or {})}
    encoded = [(name.encode(), text.encode()) for name, text in fields.items()]
    await send({"type": "http.response.start", "status": status, "headers": encoded})
    await send({"type": "http.response.body", "body": body})
