"""Compare HTTP clients on a search-sized exchange: TLS, a small POST, ten results in 8 KB.

    python -m tests.benchmarks.transports

The server is a separate process. httpx-aiohttp and httpx2 join in when they are installed.
"""

import asyncio
import json
import multiprocessing
import os
import ssl
import tempfile
import time
from contextlib import asynccontextmanager
from importlib.util import find_spec
from pathlib import Path

import aiohttp
import httpx
import trustme

from groundwire.plugin import service_client

REQUEST = json.dumps({"query": "exa search modes", "max_results": 10}).encode()
HEADERS = {"Accept": "application/json", "Content-Type": "application/json", "Authorization": "Bearer key"}
BODY = json.dumps(
    {"results": [{"url": f"https://example.com/{n}", "content": "word " * 155} for n in range(10)]}
)
REPLY = (
    "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nSet-Cookie: visit=1\r\nServer: loopback\r\n"
    f"Vary: Origin\r\nCache-Control: no-store\r\nContent-Length: {len(BODY)}\r\n\r\n{BODY}"
).encode()


class Provider(asyncio.Protocol):
    """As cheap as a server can be, so that the client is what is measured."""

    def connection_made(self, transport):
        self.transport, self.request = transport, b""

    def data_received(self, data):
        self.request += data
        if self.request.endswith(REQUEST):
            delay = 0.05 if self.request.startswith(b"POST /slow") else 0
            self.request = b""
            asyncio.get_running_loop().call_later(delay, self.transport.write, REPLY)


def serve(certificate, ports):
    async def main():
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate)
        server = await asyncio.get_running_loop().create_server(
            Provider, "127.0.0.1", 0, ssl=context, backlog=2048
        )
        ports.put(server.sockets[0].getsockname()[1])
        await server.serve_forever()

    asyncio.run(main())


@asynccontextmanager
async def through(client):
    async def call(url):
        return (await client.request("POST", url, headers=HEADERS, content=REQUEST)).content

    async with client:
        yield call


@asynccontextmanager
async def bare_aiohttp(context):
    async def call(url):
        async with session.post(url, headers=HEADERS, data=REQUEST) as reply:
            return await reply.read()

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0, ssl=context)) as session:
        yield call


def clients(context):
    pool = {"max_connections": 500, "max_keepalive_connections": 500}
    found = {
        "groundwire": lambda: through(service_client()),
        "aiohttp alone": lambda: bare_aiohttp(context),
        "httpx": lambda: through(
            httpx.AsyncClient(verify=context, limits=httpx.Limits(**pool), timeout=None)
        ),
    }
    if find_spec("httpx_aiohttp"):
        from httpx_aiohttp import HttpxAiohttpClient

        found["httpx-aiohttp"] = lambda: through(
            HttpxAiohttpClient(verify=context, limits=httpx.Limits(**pool), timeout=None)
        )
    if find_spec("httpx2"):
        import httpx2

        found["httpx2"] = lambda: through(
            httpx2.AsyncClient(verify=context, limits=httpx2.Limits(**pool), timeout=None)
        )
    return found


async def run(call, url, in_flight, each):
    """Return CPU milliseconds a call, and calls a second."""

    async def worker():
        for _ in range(each):
            assert len(await call(url)) == len(BODY)

    cpu, wall = time.process_time(), time.perf_counter()
    await asyncio.gather(*(worker() for _ in range(in_flight)))
    calls = in_flight * each
    return (time.process_time() - cpu) * 1000 / calls, calls / (time.perf_counter() - wall)


async def compare(base, context):
    print(f"{'client':16}{'CPU ms, 1 in flight':>22}{'CPU ms, 500':>14}{'calls/s, 500':>14}")
    for name, opened in clients(context).items():
        async with opened() as call:
            alone = min([(await run(call, f"{base}/now", 1, 300))[0] for _ in range(4)])
            await run(call, f"{base}/slow", 500, 1)
            cpu, rate = await run(call, f"{base}/slow", 500, 4)
        print(f"{name:16}{alone:22.3f}{cpu:14.3f}{rate:14.0f}", flush=True)


def main():
    authority = trustme.CA()
    with tempfile.TemporaryDirectory() as folder:
        roots, certificate = Path(folder, "roots.pem"), Path(folder, "server.pem")
        authority.cert_pem.write_to_path(roots)
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(certificate)
        os.environ.update(SSL_CERT_FILE=str(roots), no_proxy="*")
        ports = multiprocessing.Queue()
        server = multiprocessing.Process(target=serve, args=(certificate, ports), daemon=True)
        server.start()
        asyncio.run(compare(f"https://127.0.0.1:{ports.get()}", ssl.create_default_context(cafile=roots)))
        server.terminate()


if __name__ == "__main__":
    main()
