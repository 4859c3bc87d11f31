"""An SQLite file that processes share, used from an event loop that must not wait.

Short statements run on the loop, which is several times cheaper than a hop to a thread, but with no busy
timeout: a locked file is tried again after an asynchronous pause. Opening, long jobs and checkpoints, which
wait for the disk, run on one thread beside it.
"""

import asyncio
import os
import random
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from groundwire.plugin import during_fork
from groundwire_plugins.threads import aside

T = TypeVar("T")
Job = Callable[[sqlite3.Connection], T]

LOG_BYTES = 4 << 20


def error_code(error: BaseException) -> int:
    """Return SQLite's primary result code, or 0 for any other error."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


@contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[None]:
    """Hold the write lock from the start, so that what is read stays true until the commit."""
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        yield


class _Line:
    """A connection, and the lock that keeps it to one thread and away from a fork."""

    def __init__(self, busy_timeout: float) -> None:
        self.busy_timeout = busy_timeout
        self.lock = threading.Lock()
        self.connection: sqlite3.Connection | None = None
        self.inode: int | None = None

    def close(self) -> None:
        if self.connection is not None:
            self.connection.close()
            self.connection = None


class Database:
    """Runs jobs on one file in write-ahead mode, or in memory if `path` is None.

    `check` sees the file before anything is written to it, and `prepare` sets up each new connection.
    A file that is deleted or replaced is opened afresh.
    """

    def __init__(
        self,
        path: Path | None,
        *,
        prepare: Job[object],
        check: Job[object] | None = None,
        patience: float,
        log_bytes: int = LOG_BYTES,
    ) -> None:
        self._path = path and path.absolute()
        self._file, self._log = f"{self._path}", f"{self._path}-wal"
        self._prepare, self._check = prepare, check
        self._patience, self._log_bytes = patience, log_bytes
        self._near, self._far = _Line(0), _Line(0.1)
        self._thread = ThreadPoolExecutor(1, "groundwire-sqlite")
        self._checkpointing: asyncio.Future[None] | None = None
        self._no_checkpoint_until = 0.0
        _databases.add(self)

    async def read(self, job: Job[T], *, long: bool = False) -> T:
        """Run the job, again from its start whenever it finds the file locked."""
        pause, deadline = 0.001, time.monotonic() + self._patience
        while True:
            try:
                return await self._try(job, long)
            except sqlite3.OperationalError as error:
                busy = error_code(error) in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_PROTOCOL)
                if not busy or time.monotonic() > deadline:
                    raise
            await asyncio.sleep(pause * random.random())
            pause = min(2 * pause, 0.02)

    async def write(self, job: Job[T], *, long: bool = False) -> T:
        """Like `read`, and keep the log short."""
        logged = self._logged_bytes()
        if logged > self._log_bytes and time.monotonic() > self._no_checkpoint_until:
            if self._checkpointing is None or self._checkpointing.done():
                self._checkpointing = asyncio.ensure_future(aside(self._thread, self._checkpoint))
            if logged > 2 * self._log_bytes:
                await asyncio.shield(self._checkpointing)
        return await self.read(job, long=long)

    async def empty_log(self) -> None:
        """Leave no copy of deleted rows in the log, unless another program stays in the middle of a read."""
        for _ in range(20):
            busy, _, _ = await self.read(
                lambda connection: connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone(), long=True
            )
            if not busy:
                return
            await asyncio.sleep(0.01)

    async def discard(self) -> None:
        """Delete the file that this process last opened, unless another has replaced it already."""
        await aside(self._thread, self._discard)

    async def aclose(self) -> None:
        if self._checkpointing is not None:
            await self._checkpointing
        await aside(self._thread, self._close)
        self._thread.shutdown(wait=False)

    async def _try(self, job: Job[T], long: bool) -> T:
        if self._path is None:
            return self._run(self._near, job)
        if long:
            return await aside(self._thread, lambda: self._run(self._far, job))
        if self._near.lock.acquire(blocking=False):
            try:
                if self._near.connection is not None and self._near.inode == self._inode():
                    return job(self._near.connection)
            finally:
                self._near.lock.release()
        return await aside(self._thread, lambda: self._run(self._near, job))

    def _run(self, line: _Line, job: Job[T]) -> T:
        with line.lock:
            if line.inode != self._inode():
                line.close()
            if line.connection is None:
                line.connection = self._open(line)
            return job(line.connection)

    def _open(self, line: _Line) -> sqlite3.Connection:
        if self._path is not None:
            self._create(self._path)
            line.inode = self._inode()
            if self._check is not None:
                # A writable connection would fold a left-over log into the file on closing.
                mode = "ro" if Path(self._log).exists() else "rw"
                with closing(_connect(self._path, mode, line.busy_timeout)) as connection:
                    self._check(connection)
        connection = _connect(self._path, "rw", line.busy_timeout)
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute("PRAGMA wal_autocheckpoint = 0")
            connection.execute(f"PRAGMA journal_size_limit = {self._log_bytes}")
            self._prepare(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _create(self, path: Path) -> None:
        if self._inode() is not None:
            return
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._sole_right():
            if self._inode() is None:
                # The log of a deleted file must not be taken for the new one's.
                for suffix in ("-wal", "-shm"):
                    Path(f"{path}{suffix}").unlink(missing_ok=True)
                # Closing a descriptor drops the process's locks on its file; hence the other name.
                draft = Path(f"{path}-new")
                draft.unlink(missing_ok=True)
                draft.touch(mode=0o600)
                with closing(_connect(draft, "rw", 0)) as connection:
                    connection.execute("PRAGMA synchronous = OFF")
                    connection.execute("PRAGMA journal_mode = WAL")
                draft.replace(path)

    @contextmanager
    def _sole_right(self) -> Iterator[None]:
        """Keep other processes from making or deleting the file. An empty database is a portable lock."""
        lock = Path(f"{self._file}-lock")
        with closing(_connect(lock, "rwc", 0.1)) as connection:
            lock.chmod(0o600)
            connection.execute("PRAGMA journal_mode = OFF")
            connection.execute("BEGIN EXCLUSIVE")
            yield

    def _discard(self) -> None:
        with self._near.lock, self._far.lock, self._sole_right():
            ours = self._inode() in (self._near.inode, self._far.inode)
            self._near.close()
            self._far.close()
            self._near.inode = self._far.inode = None
            if ours:
                Path(self._file).unlink(missing_ok=True)

    def _checkpoint(self) -> None:
        def checkpoint(connection: sqlite3.Connection) -> bool:
            connection.execute(
                "PRAGMA wal_checkpoint(PASSIVE)"
            )  # Most of the work, with writers let through.
            busy, _, _ = connection.execute("PRAGMA wal_checkpoint(RESTART)").fetchone()
            if not busy:
                # The next write shortens the log and waits for the disk; better this one than the loop's.
                connection.execute("PRAGMA application_id = 0x67776972")
            return not busy

        done = False
        with suppress(Exception):  # Whatever is wrong with the file, the next job meets and reports.
            done = self._run(self._far, checkpoint)
        if not done:
            self._no_checkpoint_until = time.monotonic() + 0.2

    def _close(self) -> None:
        for line in (self._near, self._far):
            with line.lock:
                line.close()

    def _inode(self) -> int | None:
        """A file is never made empty, so one that has been emptied counts as deleted."""
        found = self._stat(self._file)
        return found.st_ino if found and found.st_size else None

    def _logged_bytes(self) -> int:
        found = self._stat(self._log)
        return found.st_size if found else 0

    def _stat(self, name: str) -> os.stat_result | None:
        try:
            return os.stat(name) if self._path else None  # noqa: PTH116 (on every call's path)
        except OSError:
            return None


def _connect(path: Path | None, mode: str, timeout: float) -> sqlite3.Connection:
    name = f"{path.as_uri()}?mode={mode}" if path else ":memory:"
    return sqlite3.connect(name, timeout=timeout, isolation_level=None, check_same_thread=False, uri=True)


_databases: weakref.WeakSet[Database] = weakref.WeakSet()


@during_fork
@contextmanager
def _disconnected() -> Iterator[None]:
    """A child that inherited an open connection would believe that it holds the parent's file locks."""
    with ExitStack() as locks:
        for database in list(_databases):
            for line in (database._near, database._far):
                locks.enter_context(line.lock)
                if database._path is not None:
                    line.close()
        yield
