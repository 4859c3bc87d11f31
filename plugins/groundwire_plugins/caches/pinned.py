"""A cache that keeps the first result of each call for ever, in one SQLite file that can be passed around."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import attrs

from groundwire import StoreError
from groundwire.plugin import CacheBackend, Context, Pin, PinningBackend, during_fork
from groundwire_plugins.batches import Batches
from groundwire_plugins.caches.memory import MemoryCache
from groundwire_plugins.caches.sqlite import SqliteCache
from groundwire_plugins.sqlite import transaction
from groundwire_plugins.threads import aside

FORMAT = 1

_APPLICATION_ID = 0x67777069  # "gwpi"
_PATIENCE_SECONDS = 30
_CREATE = """CREATE TABLE pins (
    call TEXT NOT NULL, providers TEXT NOT NULL, setup TEXT NOT NULL, final INTEGER NOT NULL,
    value TEXT NOT NULL, UNIQUE (call, providers, setup)
)"""
_GET = "SELECT call, value, providers, setup, final FROM pins WHERE call = ? ORDER BY rowid"
_PUT = """INSERT INTO pins (call, value, providers, setup, final) VALUES (?, ?, ?, ?, ?)
    ON CONFLICT (call, providers, setup) DO UPDATE SET value = excluded.value, final = excluded.final
    WHERE NOT final"""

_connected = threading.Lock()


@during_fork
@contextmanager
def _disconnected() -> Iterator[None]:
    with _connected:
        yield


@attrs.frozen(kw_only=True)
class PinnedSettings:
    path: Path


class PinnedCache(PinningBackend[PinnedSettings]):
    """The file is open only during a statement and has no write-ahead log, so it is whole between calls.

    Pacing, leases and the rests of failing providers stay in the machine's usual cache.
    """

    def __init__(self, context: Context[PinnedSettings]) -> None:
        super().__init__(context)
        self._path = self.settings.path.expanduser().absolute()
        self._thread = ThreadPoolExecutor(1, "groundwire-pinned")
        self._batches, self._is_writable = Batches(self._write, largest=200), False
        usual: Any = SqliteCache if context.home else MemoryCache
        self._expiring: CacheBackend[Any] = usual(attrs.evolve(context, settings=usual.Settings()))

    @property
    def place(self) -> str:
        return f"{self.settings.path}{'' if self._path.exists() else ' (there is no such file)'}"

    async def get(self, key: str) -> bytes | None:
        return await self._expiring.get(key)

    async def set(self, key: str, value: bytes, ttl: float) -> None:
        await self._expiring.set(key, value, ttl)

    async def swap(self, key: str, expected: bytes | None, value: bytes | None, ttl: float) -> bool:
        return await self._expiring.swap(key, expected, value, ttl)

    async def pins(self, call: str) -> list[Pin]:
        def read(database: sqlite3.Connection) -> list[Any]:
            if (found := self._format(database)) == 0:
                self._bring_up_to_date(database)
            return [] if found is None else database.execute(_GET, (call,)).fetchall()

        rows = await aside(self._thread, lambda: self._run(read, "read") if self._path.exists() else [])
        return [Pin._make((*row[:-1], bool(row[-1]))) for row in rows]

    async def pin(self, pin: Pin | None) -> None:
        if pin or not self._is_writable:
            await self._batches.submit(pin)
            self._is_writable = True

    async def aclose(self) -> None:
        await self._batches.drain()
        self._thread.shutdown(wait=False)
        await self._expiring.aclose()

    async def _write(self, pins: list[Pin | None]) -> list[None]:
        """Those that arrive together share a commit, or a search's pages would queue for the disk."""

        def write(database: sqlite3.Connection) -> list[None]:
            if self._format(database) != FORMAT:
                self._bring_up_to_date(database)
            with transaction(database):
                # With no pin, a write that is taken back proves that the folder has room for a journal too.
                database.executemany(_PUT, list(filter(None, pins)) or [Pin("", "")])
                if not any(pins):
                    database.rollback()
            return [None] * len(pins)

        return await aside(self._thread, lambda: self._run(write, "written"))

    def _run(self, job: Callable[[sqlite3.Connection], list[Any]], done: str) -> list[Any]:
        try:
            with _connected:
                if done == "written" and not self._path.exists():
                    self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                    self._path.touch(mode=0o600)
                # SQLite falls back to reading where the file is protected.
                name = f"{self._path.as_uri()}?mode=rw"
                database = sqlite3.connect(name, _PATIENCE_SECONDS, isolation_level=None, uri=True)
                with closing(database):
                    return job(database)
        except (sqlite3.Error, OSError, UnicodeError) as error:
            raise StoreError(f"The pinned cache {self._path} cannot be {done}: {error}.") from None

    def _format(self, database: sqlite3.Connection) -> int | None:
        """Return None for an empty file, and 0 for the evidence of a comparison of release 0.1."""
        application, version, tables = database.execute(
            """SELECT application_id, user_version, (SELECT group_concat(name) FROM sqlite_master
            WHERE type = 'table') FROM pragma_application_id, pragma_user_version"""
        ).fetchone()
        if application != _APPLICATION_ID:
            if tables in (None, "held"):
                return 0 if tables else None
            raise StoreError(f"{self._path} is another kind of database. Give [cache] another path.")
        if version > FORMAT:
            raise StoreError(
                f"{self._path} is a pinned cache of format {version}, from a later release, and this one "
                f"reads format {FORMAT}. Upgrade groundwire."
            )
        return int(version)

    def _bring_up_to_date(self, database: sqlite3.Connection) -> None:
        database.execute("PRAGMA journal_mode = DELETE")
        with transaction(database):
            if (found := self._format(database)) == FORMAT:  # Another process was first.
                return
            database.execute(_CREATE)
            if found == 0:
                from groundwire_plugins.caches.pinned_format_0 import pins_in

                database.executemany(_PUT, pins_in(database, self.context.readers))
                database.execute("DROP TABLE held")
            database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            database.execute(f"PRAGMA user_version = {FORMAT}")
        if found == 0:
            database.execute("VACUUM")
