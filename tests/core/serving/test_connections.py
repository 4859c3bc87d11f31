"""Connections on which no request arrives."""

import asyncio
import importlib
import select
import socket
from http.client import HTTPConnection

import pytest
from uvicorn.protocols.http import auto, h11_impl, httptools_impl

from groundwire._server import connections
from groundwire.serving import send_json
from tests.support.serving import serving

SECONDS = 0.3


async def app(scope, receive, send):
    if scope["type"] == "http":
        await asyncio.sleep(2 * SECONDS if scope["path"] == "/slow" else 0)
        await send_json(send, {})
    else:
        for stage in "startup", "shutdown":
            await receive()
            await send({"type": f"lifespan.{stage}.complete"})


@pytest.fixture(params=[h11_impl.H11Protocol, httptools_impl.HttpToolsProtocol])
def client(request, monkeypatch):
    monkeypatch.setattr(auto, "AutoHTTPProtocol", request.param)
    monkeypatch.setattr(importlib.reload(connections), "_HEADER_SECONDS", SECONDS)
    with serving(app, http=connections.HttpProtocol, timeout_keep_alive=600) as url:
        connection = HTTPConnection(url.removeprefix("http://"), timeout=30)
        connection.connect()
        yield connection
        connection.close()


def is_closed_despite(sock, dribble):
    try:
        for _ in range(1000):
            if select.select([sock], [], [], 0.02)[0]:
                return sock.recv(1, socket.MSG_PEEK) == b""
            sock.sendall(dribble)
    except ConnectionError:
        return True
    return False


def test_a_connection_that_says_nothing_is_closed(client):
    assert is_closed_despite(client.sock, b"")


@pytest.mark.parametrize("earlier", [0, 1])
@pytest.mark.parametrize("dribble", [b"", b"a"])
def test_headers_that_never_end_close_the_connection(client, earlier, dribble):
    for _ in range(earlier):
        client.request("GET", "/")
        client.getresponse().read()
    client.sock.sendall(b"GET / HTTP/1.1\r\nX-Long: ")
    assert is_closed_despite(client.sock, dribble)


def test_a_body_that_dribbles_on_after_its_refusal_closes_it_too(client):
    client.request("POST", "/", headers={"Content-Length": "100000"})
    client.getresponse().read()
    assert is_closed_despite(client.sock, b"a")


def test_slow_replies_and_the_pause_between_requests_are_left_alone(client):
    for path in "/slow", "/":
        client.request("GET", path)
        assert client.getresponse().read() == b"{}"
        assert not select.select([client.sock], [], [], 2 * SECONDS)[0]
