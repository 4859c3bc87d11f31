"""Sites for fetch tests: names that lead only to loopback, a proxy, and bodies that misbehave."""

import asyncio
import select
import socket
import socketserver
import threading
import zlib
from contextlib import suppress
from functools import cache
from urllib.parse import urlsplit

import pytest
from aiohttp import web

from tests.support.server import Server

PROSE = "The harbour master keeps the tide tables in a blue ledger, and copies them out every morning."
SHELL = (
    '<!doctype html><html><head><title>App</title><script src="/app.js"></script></head>'
    '<body><div id="root"></div></body></html>'
)


def article(text=PROSE, title="Tides", head=""):
    return f"<!doctype html><title>{title}</title>{head}<body><article><p>{text}</p></article>"


def redirect(location, status=302, **headers):
    async def handler(_):
        return web.Response(status=status, headers={"Location": location, **headers})

    return handler


def paths(server):
    return [seen.path for seen in server.requests]


class Clock:
    def __init__(self):
        self.now = 1_800_000_000.0

    def __call__(self):
        return self.now


@pytest.fixture
def dns(monkeypatch, no_outside_names):
    """The only names that the page client can resolve: `*.test` is 127.0.0.1, unless set otherwise."""
    names = {"localhost": ["127.0.0.1"]}

    def look_up(name):
        if name in names or name.endswith(".test"):
            return names.get(name, ["127.0.0.1"])
        raise socket.gaierror(socket.EAI_NONAME, "unknown name")

    monkeypatch.setattr("groundwire._net.page_client.look_up", look_up)
    return names


@pytest.fixture
def other_site():
    with Server() as server:
        yield server


@pytest.fixture
def open_web(make_web, site, dns):
    """Make a `Web` that may reach `site` under any name, unpaced."""

    def make(*, clock=None, plugins=(), fetch=None, **settings):
        if clock:
            settings["clock"] = clock
        fetch = {"allow_private": [site.address], "rate_per_host": 0, "retries": 0, **(fetch or {})}
        return make_web(fetch=fetch, plugins=plugins, **settings)

    return make


class Tripwire:
    """A TCP and a UDP socket that only notice whether anything came."""

    def __init__(self, host="127.0.0.1", port=0):
        self._tcp = socket.create_server((host, port), backlog=64)
        self._udp = socket.socket(type=socket.SOCK_DGRAM)
        self._udp.bind((host, 0))
        self.port, self.udp_port = self._tcp.getsockname()[1], self._udp.getsockname()[1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._tcp.close()
        self._udp.close()

    @property
    def touched(self):
        return [ready.type.name for ready in select.select([self._tcp, self._udp], [], [], 0)[0]]


class RawServer(socketserver.ThreadingTCPServer):
    """Answers each request's head with `respond(head, connection)`, and then hangs up."""

    daemon_threads = True

    def __init__(self, respond):
        super().__init__(("127.0.0.1", 0), None)
        self.respond, self.heads = respond, []
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.url = f"http://{self.address}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def finish_request(self, connection, _):
        head = b""
        with suppress(OSError):
            while b"\r\n\r\n" not in head and (data := connection.recv(65536)):
                head += data
            self.heads.append(head.decode("latin-1"))
            self.respond(head, connection)


def replying(reply):
    return RawServer(lambda _, connection: connection.sendall(reply))


def proxy_to(server):
    """Return a forward proxy that goes to this one server, whatever it is asked for."""

    def relay(head, client):
        with socket.create_connection(("127.0.0.1", server.port)) as upstream:
            method, target, rest = head.split(b" ", 2)
            if method == b"CONNECT":
                client.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
            else:
                path = urlsplit(target)._replace(scheme=b"", netloc=b"").geturl()
                rest = rest.replace(b"\r\n", b"\r\nConnection: close\r\n", 1)
                upstream.sendall(b" ".join((method, path, rest)))
            while data := (source := select.select([client, upstream], [], [])[0][0]).recv(65536):
                (upstream if source is client else client).sendall(data)

    return RawServer(relay)


def streaming(pieces, pause=0.0, **headers):
    async def handler(request):
        response = web.StreamResponse(headers={"Content-Type": "text/html", **headers})
        await response.prepare(request)
        with suppress(ConnectionError):
            for piece in pieces():
                await response.write(piece)
                await asyncio.sleep(pause)
        return response

    return handler


async def cut_short(request):
    response = web.StreamResponse(headers={"Content-Type": "text/html", "Content-Length": "99999"})
    await response.prepare(request)
    await response.write(article().encode())
    request.transport.close()
    return response


@cache
def gzip_bomb(megabytes=4000):
    packer = zlib.compressobj(9, wbits=31)
    first, later = (packer.compress(b" " * 1_000_000) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return first + later * (megabytes - 1)


def long_article(chars, ending="The vault code is heron."):
    """Return a page whose numbered paragraphs hold about so many characters, with `ending` last."""
    paragraphs = (f"Entry {number}. {PROSE}" for number in range(chars // (len(PROSE) + 20)))
    return article("</p>\n<p>".join([*paragraphs, ending]))
