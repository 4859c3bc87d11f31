"""A comparison's own cache, in which what one model was shown waits unchanged for the others."""

import asyncio
import sqlite3
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import attrs
import msgspec

from groundwire import Settings, StoreError
from groundwire.plugin import CacheBackend, Download, Fetcher, PageRequest, ServiceSettings, Spec, hookimpl

T = TypeVar("T")

_NAME = "pinned"
_FOREVER = 100 * 365 * 86400.0
_ACCEPT = "text/html,application/xhtml+xml,text/markdown;q=0.9,*/*;q=0.8"


class PinnedEvidence:
    """A plugin with a cache that evicts nothing, and an HTTP fetcher that disregards caching headers.

    The shared cache cannot serve: what it holds expires at its own time, perhaps between two models.
    Only one process can have the file open, which also keeps two runs out of one folder.
    """

    def __init__(self, path: Path) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._database = sqlite3.connect(path, timeout=0, isolation_level=None, check_same_thread=False)
        try:
            self._database.executescript(
                """
                PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
                BEGIN EXCLUSIVE;
                CREATE TABLE IF NOT EXISTS held (key TEXT PRIMARY KEY, expires REAL, value BLOB);
                COMMIT;
                """
            )
        except sqlite3.Error as error:
            self.close()
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise StoreError(
                    f"Another comparison is running in {path.parent}. Wait for it, or give another --output."
                ) from None
            raise StoreError(f"{path} cannot be opened: {error}. Give another --output.") from None

    def close(self) -> None:
        """Release the file."""
        self._thread.shutdown()
        self._database.close()

    def clear(self) -> None:
        """Forget everything."""
        self._database.executescript("DELETE FROM held; VACUUM;")

    def settings_over(self, usual: Settings) -> dict[str, Any]:
        """Return the arguments that make a `Web` use this plugin."""
        if usual.cache.offline:  # Nothing is added to the shared cache then, and nothing in it is too old.
            return {}
        self._others_options = list(usual.cache.options)
        return {
            "plugins": [self],
            "cache": {"backend": _NAME, "search_ttl": _FOREVER, "page_ttl": _FOREVER},
            "fetch": {"fetchers": [_NAME if name == "http" else name for name in usual.fetch.fetchers]},
        }

    @hookimpl
    def groundwire_cache_backends(self) -> list[Spec]:
        # The usual backend's options stay in the [cache] table.
        unused = attrs.make_class("Unused", {name: attrs.field(type=object) for name in self._others_options})
        return [Spec(_NAME, type("Cache", (_Cache,), {"Settings": unused, "held": self}))]

    @hookimpl
    def groundwire_fetchers(self) -> list[Spec]:
        return [Spec(_NAME, type("Http", (_Http,), {"held": self}))]

    async def apart(self, work: Callable[..., T], *arguments: object) -> T:
        """Run one of the methods below off the loop, and never two at once."""
        return await asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)

    def get(self, key: str) -> bytes | None:
        query = "SELECT value FROM held WHERE key = ? AND expires > ?"
        return next((value for (value,) in self._database.execute(query, (key, time.time()))), None)

    def set(self, key: str, value: bytes | None, ttl: float) -> None:
        self._database.execute("REPLACE INTO held VALUES (?, ?, ?)", (key, time.time() + ttl, value))

    def swap(self, key: str, expected: bytes | None, value: bytes | None, ttl: float) -> bool:
        if matches := self.get(key) == expected:
            self.set(key, value, ttl)
        return matches


class _Cache(CacheBackend[Any]):
    held: PinnedEvidence

    async def get(self, key: str) -> bytes | None:
        return await self.held.apart(self.held.get, key)

    async def set(self, key: str, value: bytes, ttl: float) -> None:
        await self.held.apart(self.held.set, key, value, ttl)

    async def swap(self, key: str, expected: bytes | None, value: bytes | None, ttl: float) -> bool:
        return await self.held.apart(self.held.swap, key, expected, value, ttl)


class _Http(Fetcher[ServiceSettings]):
    held: PinnedEvidence

    async def fetch(self, request: PageRequest) -> Download:
        key = f"redirected:{request.url}"
        if kept := await self.held.apart(self.held.get, key):
            return msgspec.msgpack.decode(kept, type=Download)
        download = await request.gate.get(request.url, {"Accept": _ACCEPT})
        if download.status >= 300:
            return download
        download = attrs.evolve(download, headers={"content-type": download.headers.get("content-type", "")})
        if download.url != request.url:
            # The core also heeds the headers of the redirects, which a fetcher cannot hide from it.
            await self.held.apart(self.held.set, key, msgspec.msgpack.encode(download), _FOREVER)
        return download
