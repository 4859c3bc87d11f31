"""The loopback server of the contract suites."""

import json
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.message import Message
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

import attrs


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


class LoopbackServer:
    """Answers each request on a thread of its own. An error in `respond` is raised when it is closed."""

    def __init__(self, respond: Responder) -> None:
        self.requests: list[HttpRequest] = []
        self._respond = respond
        self._errors: list[Exception] = []

    def __enter__(self) -> Self:
        serve = self._serve

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                with suppress(ConnectionError):
                    serve(self)

            do_POST = do_GET  # noqa: N815

        self._server = ThreadingTCPServer(("127.0.0.1", 0), Handler)
        self._server.daemon_threads = True
        self.address = f"127.0.0.1:{self._server.server_address[1]}"
        self.url = f"http://{self.address}"
        threading.Thread(target=self._server.serve_forever, args=(0.002,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()
        if self._errors:
            raise self._errors[0]

    def _serve(self, handler: BaseHTTPRequestHandler) -> None:
        target = urlsplit(handler.path)
        request = HttpRequest(
            method=handler.command,
            path=target.path,
            query=dict(parse_qsl(target.query, keep_blank_values=True)),
            headers=handler.headers,
            body=handler.rfile.read(int(handler.headers.get("Content-Length", 0))),
        )
        self.requests.append(request)
        try:
            reply = self._respond(request)
        except Exception as error:
            self._errors.append(error)
            return
        if reply is None:
            return
        kind, text = ("text/html", reply.body) if isinstance(reply.body, str) else ("application/json", None)
        content = (json.dumps(reply.body) if text is None else text).encode()
        headers = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(content))}
        handler.send_response_only(reply.status)
        for name, value in {**headers, **reply.headers}.items():
            handler.send_header(name, value)
        handler.end_headers()
        handler.wfile.write(content)
