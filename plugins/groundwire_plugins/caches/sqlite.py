"""A cache in one SQLite file, shared by the processes of a machine."""

import asyncio
import itertools
import logging
import sqlite3
from collections.abc import Awaitable, Callable
from typing import Annotated, TypeVar

import attrs
from msgspec import Meta

from groundwire import ConfigError
from groundwire.plugin import CacheBackend, Context
from groundwire_plugins.batches import Batches
from groundwire_plugins.caches import LARGEST_SHARE, SMALL_BYTES
from groundwire_plugins.sqlite import LOG_BYTES, Database, Job, error_code, transaction

T = TypeVar("T")
log = logging.getLogger("groundwire")

# A release that changes the table takes a new name, so that releases can run side by side.
FILE_NAME = "cache-1.sqlite3"

_PAGE_BYTES = 4096
_BATCH = 24
_LONG_WRITE_BYTES = 1 << 18
_DAMAGED = (
    sqlite3.SQLITE_CONSTRAINT,
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_ERROR,
    sqlite3.SQLITE_NOTADB,
    sqlite3.SQLITE_READONLY,
)

_CREATE = "CREATE TABLE IF NOT EXISTS entries (key TEXT UNIQUE NOT NULL, expires REAL NOT NULL, value BLOB)"
# The cast is for damage, which can change a value's type.
_GET = "SELECT CAST(value AS BLOB) FROM entries WHERE key = ? AND expires > ?"
_SWEEP = (
    "DELETE FROM entries WHERE rowid IN (SELECT rowid FROM entries ORDER BY rowid LIMIT 128) AND expires <= ?"
)
_OLDEST = """SELECT rowid, length(key) + length(value) FROM entries
    WHERE length(value) > ? OR expires <= ? ORDER BY rowid"""


@attrs.frozen(kw_only=True)
class SqliteSettings:
    max_mb: Annotated[float, Meta(ge=1)] = 256


class SqliteCache(CacheBackend[SqliteSettings]):
    """SQLite itself refuses to grow past the size, and the oldest results then make room."""

    needs_home = True

    def __init__(self, context: Context[SqliteSettings]) -> None:
        super().__init__(context)
        if context.home is None:
            raise ConfigError(
                'The sqlite cache needs a data folder. Set GROUNDWIRE_HOME, or [cache] backend = "memory".'
            )
        capacity = int(self.settings.max_mb * 1e6)
        self._log_bytes = min(LOG_BYTES, capacity // 16)
        self._max_pages = (capacity - 4 * self._log_bytes) // _PAGE_BYTES
        self._largest = capacity // LARGEST_SHARE
        self._sets = itertools.count()
        self._batches = Batches(self._change_all, _BATCH)
        self._largest_in_batch = min(self._largest, 4 * _LONG_WRITE_BYTES) // _BATCH
        self._changed_this_turn = False
        self._database = Database(
            context.home / FILE_NAME, prepare=self._prepare, patience=2, log_bytes=self._log_bytes
        )

    async def get(self, key: str) -> bytes | None:
        return await self._healing(
            lambda: self._database.read(lambda connection: self._held(connection, key))
        )

    async def set(self, key: str, value: bytes, ttl: float) -> None:
        if next(self._sets) % 32 == 0:
            await self._write(
                lambda connection: connection.execute(_SWEEP, (self.context.clock(),)).rowcount, 0
            )
        await self._change(lambda connection: self._put(connection, key, value, ttl), len(value))

    async def swap(self, key: str, expected: bytes | None, value: bytes | None, ttl: float) -> bool:
        # Not one conditional statement: in a damaged file that can disagree with `get`, and for ever.
        def swap(connection: sqlite3.Connection) -> bool:
            if as_expected := self._held(connection, key) == expected:
                self._put(connection, key, value, ttl)
            return as_expected

        return bool(await self._change(swap, len(value or b"")))

    async def aclose(self) -> None:
        await self._batches.drain()
        await self._database.aclose()

    def _prepare(self, connection: sqlite3.Connection) -> None:
        connection.execute("PRAGMA synchronous = OFF")
        connection.execute("PRAGMA secure_delete = OFF")
        connection.execute(_CREATE)
        (pages,) = connection.execute(f"PRAGMA max_page_count = {self._max_pages}").fetchone()
        if pages > self._max_pages:  # max_mb has been lowered.
            self._evict((pages - self._max_pages) * _PAGE_BYTES + self._log_bytes)(connection)
            connection.execute("VACUUM")
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            connection.execute(f"PRAGMA max_page_count = {self._max_pages}")

    def _held(self, connection: sqlite3.Connection, key: str) -> bytes | None:
        row = connection.execute(_GET, (key, self.context.clock())).fetchone()
        return row[0] if row else None

    def _put(self, connection: sqlite3.Connection, key: str, value: bytes | None, ttl: float) -> None:
        if value is None or len(value) > self._largest:
            connection.execute("DELETE FROM entries WHERE key = ?", (key,))
        else:
            connection.execute(
                "REPLACE INTO entries VALUES (?, ?, ?)", (key, self.context.clock() + ttl, value)
            )

    async def _change(self, job: Job[object], size: int) -> object:
        """The first change in a turn of the loop is made at once, and the others share a transaction."""
        if (self._changed_this_turn or not self._batches.is_idle) and size <= self._largest_in_batch:
            return await self._batches.submit((job, size))
        self._changed_this_turn = True
        asyncio.get_running_loop().call_soon(setattr, self, "_changed_this_turn", False)
        return (await self._change_all([(job, size)]))[0]

    async def _change_all(self, changes: list[tuple[Job[object], int]]) -> list[object]:
        def change_all(connection: sqlite3.Connection) -> list[object]:
            with transaction(connection):
                return [job(connection) for job, _ in changes]

        return await self._write(change_all, sum(size for _, size in changes))

    async def _write(self, change: Job[T], size: int) -> T:
        async def write() -> T:
            evictions = 0
            while True:
                try:
                    return await self._database.write(change, long=size > _LONG_WRITE_BYTES)
                except sqlite3.OperationalError as error:
                    if error_code(error) != sqlite3.SQLITE_FULL or evictions == 3:
                        raise
                evictions += 1
                await self._database.write(self._evict(size + self._log_bytes // 4), long=True)

        return await self._healing(write)

    def _evict(self, size: int) -> Job[None]:
        def evict(connection: sqlite3.Connection) -> None:
            wanted = size
            with transaction(connection):
                for larger_than in (SMALL_BYTES, -1):
                    doomed = []
                    oldest = connection.execute(_OLDEST, (larger_than, self.context.clock()))
                    while wanted > 0 and (row := oldest.fetchone()):
                        doomed.append(row[:1])
                        wanted -= row[1]
                    oldest.close()
                    connection.executemany("DELETE FROM entries WHERE rowid = ?", doomed)

        return evict

    async def _healing(self, operation: Callable[[], Awaitable[T]]) -> T:
        try:
            return await operation()
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            if not _is_damage(error):
                raise
            log.warning("The cache file is damaged (%s); starting an empty one.", error)
        await self._database.discard()
        return await operation()


def _is_damage(error: Exception) -> bool:
    """Tell a file that will never work from one that is locked, or on a disk that is full."""
    return (
        isinstance(error, UnicodeDecodeError)  # SQLite's message quotes a garbled schema.
        or error_code(error) in _DAMAGED
        or getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_IOERR_SHORT_READ
    )
