"""A service on loopback, and the tests that every plugin which calls one must pass."""

import asyncio
import json
import threading
import traceback
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import aclosing
from email.message import Message
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any, ClassVar, TypeVar
from urllib.parse import parse_qsl, urlsplit

import attrs

from groundwire._contracts.service import HttpService
from groundwire._testing.plugins import make_plugin
from groundwire.errors import GroundwireError, Outage, ProviderError, Throttled

T = TypeVar("T")


@attrs.frozen(kw_only=True)
class HttpRequest:
    """What a plugin sent."""

    method: str
    path: str
    query: dict[str, str]

    headers: Message
    """Its names match in any case."""

    body: bytes

    @property
    def json(self) -> Any:
        return json.loads(self.body)


@attrs.frozen
class HttpReply:
    """What a service answers. A body of text is sent as HTML, and any other as JSON."""

    status: int = 200
    body: object = ""
    headers: Mapping[str, str] = attrs.field(factory=dict)


Responder = Callable[[HttpRequest], HttpReply | None]
"""None drops the connection."""


class LoopbackServer(ThreadingTCPServer):
    """Answers each request on a thread of its own. An error in `respond` is raised when it is closed."""

    daemon_threads = True

    def __init__(self, respond: Responder) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond, self.address = respond, f"127.0.0.1:{self.server_address[1]}"
        self.url = f"http://{self.address}"
        self.requests: list[HttpRequest] = []
        self.errors: list[Exception] = []
        threading.Thread(target=self.serve_forever, args=(0.002,), daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()
        if self.errors:
            raise self.errors[0]


class _Handler(BaseHTTPRequestHandler):
    server: LoopbackServer

    def do_GET(self) -> None:
        try:
            target, length = urlsplit(self.path), int(self.headers.get("Content-Length", 0))
            query, body = dict(parse_qsl(target.query, keep_blank_values=True)), self.rfile.read(length)
            request = HttpRequest(
                method=self.command, path=target.path, query=query, headers=self.headers, body=body
            )
            self.server.requests.append(request)
            if reply := self.server.respond(request):
                self._send(reply)
        except ConnectionError:  # The plugin hung up.
            pass
        except Exception as error:
            self.server.errors.append(error)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET  # noqa: N815

    def _send(self, reply: HttpReply) -> None:
        kind, text = ("text/html", reply.body) if isinstance(reply.body, str) else ("application/json", None)
        content = (json.dumps(reply.body) if text is None else text).encode()
        headers = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(content))}
        self.send_response_only(reply.status)
        for name, value in {**headers, **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)


_KEY = "contract-key-0123456789abcdef"
_PORTAL = "<html><p>Sign in to this network</p></html>"
_NONSENSE: tuple[object, ...] = ("", _PORTAL, None, [], {}, {"hello": "world"})


class ServiceContract(ABC):
    """Runs the plugin against a loopback server, through its `base_url`."""

    plugin: ClassVar[type[HttpService[Any]]]

    settings: ClassVar[Mapping[str, Any]] = {}
    """Any besides `base_url`. A plugin that needs a key is given one."""

    errors: ClassVar[Sequence[tuple[HttpReply, type[GroundwireError]]]] = ()
    """The service's documented errors, each with the exception that it must become."""

    patience: ClassVar[float] = 20
    """Seconds after which a test stops waiting."""

    @abstractmethod
    async def _use(self, plugin: Any) -> object:
        """Make one ordinary call."""

    @abstractmethod
    def _succeed(self, request: HttpRequest) -> HttpReply:
        """Answer the request of `_use`."""

    def _settings(self) -> dict[str, Any]:
        return {**({"api_key": _KEY} if self.plugin.needs_key else {}), **self.settings}

    def _run(self, respond: Responder, use: Callable[[Any], Awaitable[T]]) -> tuple[T, list[HttpRequest]]:
        async def main(url: str) -> T:
            async with aclosing(make_plugin(self.plugin, **self._settings(), base_url=url)) as plugin:
                return await asyncio.wait_for(use(plugin), self.patience + 30)

        with LoopbackServer(respond) as server:
            return asyncio.run(main(server.url)), server.requests

    def _failure(self, reply: HttpReply | None, kind: type[GroundwireError]) -> Any:
        """Return the error that the reply causes, having checked its kind and that nothing was retried."""
        [outcome], requests = self._run(
            lambda _: reply, lambda plugin: asyncio.gather(self._use(plugin), return_exceptions=True)
        )
        assert isinstance(outcome, kind), f"{reply} must raise {kind.__name__}, but gave {outcome!r}"
        assert len(requests) == 1, f"{reply} was tried {len(requests)} times; retries belong to the core"
        return outcome

    def test_documented_errors_are_told_apart(self) -> None:
        assert self.errors, "List the service's documented errors in `errors`"
        for reply, kind in self.errors:
            assert str(self._failure(reply, kind)), f"The error for {reply} has no message"

    def test_a_server_error_or_a_dropped_connection_is_an_outage(self) -> None:
        self._failure(HttpReply(503, "<h1>Service Unavailable</h1>"), Outage)
        self._failure(None, Outage)

    def test_a_200_of_another_shape_is_an_outage(self) -> None:
        for body in _NONSENSE:
            self._failure(HttpReply(200, body), Outage)

    def test_retry_after_is_passed_on(self) -> None:
        error = self._failure(HttpReply(429, "", {"Retry-After": "7"}), Throttled)
        assert error.retry_after == 7, f"Retry-After: 7 became {error.retry_after}"

    def test_a_redirect_is_not_followed(self) -> None:
        self._failure(HttpReply(307, "", {"Location": "/elsewhere"}), ProviderError)

    def test_the_key_is_sent_and_never_shown(self) -> None:
        if not (key := self._settings().get("api_key")):
            return
        _, [request] = self._run(self._succeed, self._use)
        assert key in f"{request.headers} {request.query} {request.body!r}", "The key was not sent"
        error = self._failure(HttpReply(401, {"error": {"message": f"Unknown key {key}"}}), ProviderError)
        assert key not in "".join(traceback.format_exception(error)), "The key is in an error"
        settings = self.plugin.Settings(**self._settings(), base_url="http://127.0.0.1")
        assert key not in repr(settings), "The key is in the settings' repr"

    def test_calls_overlap(self) -> None:
        both = threading.Barrier(2, timeout=self.patience)

        def respond(request: HttpRequest) -> HttpReply:
            try:
                both.wait()
            except threading.BrokenBarrierError:
                raise AssertionError(
                    "One call kept another from starting: it blocks the event loop"
                ) from None
            return self._succeed(request)

        self._run(respond, lambda plugin: asyncio.gather(self._use(plugin), self._use(plugin)))
