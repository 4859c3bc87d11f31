"""A model hub on loopback, for its real client."""

import asyncio
import threading
from hashlib import sha256

from aiohttp import web

from tests.support.server import Server

COMMIT = {"X-Repo-Commit": "a" * 40}


class Hub(Server):
    """Publishes one folder. It answers nothing while `open` is clear."""

    def __init__(self, name, folder):
        super().__init__({"*": self._file})
        self._prefix, self._folder = f"/{name}/resolve/", folder
        self.is_down, self.open = False, threading.Event()
        self.open.set()

    async def _file(self, request):
        await asyncio.to_thread(self.open.wait, 60)
        if self.is_down:
            return web.Response(status=503)
        if not request.path.startswith(self._prefix):
            return web.Response(status=404, headers={"X-Error-Code": "RepoNotFound"})
        if not (path := self._folder / request.path.removeprefix(self._prefix).partition("/")[2]).is_file():
            return web.Response(status=404, headers={"X-Error-Code": "EntryNotFound", **COMMIT})
        return web.Response(
            body=(body := path.read_bytes()), headers={"ETag": sha256(body).hexdigest(), **COMMIT}
        )
