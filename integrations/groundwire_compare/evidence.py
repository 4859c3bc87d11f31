"""A comparison's own cache, in which what one model was shown waits unchanged for the others."""

import asyncio
import re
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

# The layout number ends these keys so that an upgrade empties the shared cache. Evidence must outlive that.
_LAYOUT = re.compile(r"^((?:search|page):\w+):\d+$")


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

    def in_place_of_cache(self, given: dict[str, Any], usual: Settings) -> dict[str, Any]:
        """Return the arguments of a `Web`, which gave it the `usual` settings, changed to use this plugin."""
        if usual.cache.offline:  # Nothing is added to the shared cache then, and nothing in it is too old.
            return given
        self._others_options = usual.cache.options
        fetchers = [_NAME if name == "http" else name for name in usual.fetch.fetchers]
        return given | {
            "plugins": [*given.get("plugins", ()), self],
            "cache": {"backend": _NAME, "search_ttl": _FOREVER, "page_ttl": _FOREVER, "offline": False},
            "fetch": {**(given.get("fetch") or {}), "fetchers": fetchers},
        }

    @hookimpl
    def groundwire_cache_backends(self) -> list[Spec]:
        class PinnedCache(CacheBackend[Any]):
            # The usual backend's options stay in the settings file's [cache] table.
            Settings = attrs.make_class(
                "Unused", {name: attrs.field(type=object, default=None) for name in self._others_options}
            )
            get, set, swap = self.get, self.set, self.swap

        return [Spec(_NAME, PinnedCache)]

    @hookimpl
    def groundwire_fetchers(self) -> list[Spec]:
        class PinnedFetcher(Fetcher[ServiceSettings]):
            fetch = self.fetch

        return [Spec(_NAME, PinnedFetcher)]

    async def get(self, key: str) -> bytes | None:
        return await self._apart(self._read, key)

    async def set(self, key: str, value: bytes, ttl: float) -> None:
        await self._apart(self._write, key, value, ttl)

    async def swap(self, key: str, expected: bytes | None, value: bytes | None, ttl: float) -> bool:
        def swap(key: str) -> bool:
            if matches := self._read(key) == expected:
                self._write(key, value, ttl)
            return matches

        return await self._apart(swap, key)

    async def fetch(self, request: PageRequest) -> Download:
        key = f"redirected:{request.url}"
        if kept := await self.get(key):
            return msgspec.msgpack.decode(kept, type=Download)
        download = await request.gate.get(request.url, {"Accept": _ACCEPT})
        if download.status >= 300:
            return download
        download = attrs.evolve(download, headers={"content-type": download.headers.get("content-type", "")})
        if download.url != request.url:
            # The core also heeds the headers of the redirects, which a fetcher cannot hide from it.
            await self.set(key, msgspec.msgpack.encode(download), _FOREVER)
        return download

    async def _apart(self, work: Callable[..., T], key: str, *more: object) -> T:
        """Work on a key off the loop, and never on two at once."""
        key = _LAYOUT.sub(r"\1", key)
        return await asyncio.get_running_loop().run_in_executor(self._thread, work, key, *more)

    def _read(self, key: str) -> bytes | None:
        query = "SELECT value FROM held WHERE key = ? AND expires > ?"
        return next((value for (value,) in self._database.execute(query, (key, time.time()))), None)

    def _write(self, key: str, value: bytes | None, ttl: float) -> None:
        self._database.execute("REPLACE INTO held VALUES (?, ?, ?)", (key, time.time() + ttl, value))
