"""A loopback HTTP server in a thread, for mocks of providers, sites and models."""

import asyncio
import json
import threading
import time

import attrs
from aiohttp import web
from multidict import CIMultiDict


@attrs.frozen
class Seen:
    """A request that the server got."""

    method: str
    path: str
    query: dict
    headers: CIMultiDict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Server:
    """Serves `routes`, a map from a path (or "*") to an aiohttp handler, and remembers each request."""

    def __init__(self, routes=None, *, tls=None):
        self.routes = dict(routes or {})
        self.requests = []
        self._tls = tls
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        self._thread.start()
        self._run(self._start())
        return self

    def __exit__(self, *_):
        self._run(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    @property
    def address(self):
        return f"127.0.0.1:{self.port}"

    @property
    def url(self):
        return f"{'https' if self._tls else 'http'}://{self.address}"

    def page(self, path, body, content_type="text/html; charset=utf-8", status=200, headers=None):
        """Serve a fixed reply, and return its URL."""

        async def handler(_):
            return web.Response(
                body=body.encode() if isinstance(body, str) else body,
                status=status,
                headers={"Content-Type": content_type, **(headers or {})},
            )

        self.routes[path] = handler
        return self.url + path

    def cpu_seconds(self):
        """Return what serving has taken so far, for a benchmark to leave out."""

        async def own():
            return time.thread_time()

        return self._run(own())

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _start(self):
        app = web.Application(client_max_size=64 << 20)
        app.router.add_route("*", "/{path:.*}", self._handle)
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, ssl_context=self._tls, backlog=2048).start()
        self.port = self._runner.addresses[0][1]

    async def _handle(self, request):
        body = await request.read()
        self.requests.append(
            Seen(request.method, request.path, dict(request.query), request.headers.copy(), body)
        )
        handler = self.routes.get(request.path) or self.routes.get("*")
        return await handler(request) if handler else web.Response(status=404, text="no such page")
