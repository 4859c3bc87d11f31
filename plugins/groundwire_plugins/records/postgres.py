"""Records in PostgreSQL, shared by any number of machines.

psycopg's blocking interface runs on a few threads. That lets the SQL be shared with SQLite, keeps a
batch's work off the event loop, and works with every kind of loop, Windows' default included.

A pooler such as PgBouncer lends each transaction another session, so every setting and lock is the
transaction's own.
"""

import asyncio
import math
import os
import re
import socket
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Annotated, Any, ClassVar, TypeVar

import attrs
import psycopg
from msgspec import Meta
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool, PoolTimeout

from groundwire import ConfigError, StoreError
from groundwire.plugin import Context
from groundwire_plugins.records import schema
from groundwire_plugins.records.schema import Row, Session, Work
from groundwire_plugins.records.sql import SqlRecords
from groundwire_plugins.threads import aside

T = TypeVar("T")
Connection = psycopg.Connection[Any]

_LOCK = int.from_bytes(b"gwire")
_LONG_SECONDS = 60
_SEARCH_PATH = re.compile(r"(?<!\S)(?:-c\s*|--)search[_-]path=((?:\\.|[^\s\\])*)", re.IGNORECASE)

_REACH = "Check that the server is running, and the address, user and password in [records] url."
_REMEDIES: dict[type[psycopg.Error], str] = {
    psycopg.errors.InsufficientPrivilege: "Let the user create and change tables in its schema.",
    psycopg.errors.ReadOnlySqlTransaction: "Point [records] url at the primary server.",
    psycopg.errors.DiskFull: "Free some space on the server's disk.",
    psycopg.errors.LockNotAvailable: "End the transaction that holds groundwire's tables locked.",
}


@attrs.frozen(kw_only=True)
class PostgresSettings:
    url: str = attrs.field(repr=False)
    timeout: Annotated[float, Meta(gt=0)] = 5
    connections: Annotated[int, Meta(ge=1)] = 4


class PostgresSession(Session):
    types: ClassVar = {"name": 'TEXT COLLATE "C"', "bytes": "BYTEA"}

    def __init__(self, connection: Connection) -> None:
        self._cursor = connection.cursor(binary=True)

    def rows(self, statement: str, *values: object) -> list[Any]:
        return self._cursor.execute(_placeholders(statement), values).fetchall()

    def change(self, statement: str, rows: Sequence[Row]) -> list[int]:
        if len(rows) < 2:
            return [self._cursor.execute(_placeholders(statement), row).rowcount for row in rows]
        self._cursor.executemany(_placeholders(statement), rows, returning=True)  # One round trip.
        counts = [self._cursor.rowcount]
        while self._cursor.nextset():
            counts.append(self._cursor.rowcount)
        return counts

    def has_table(self, name: str) -> bool:
        # Unlike to_regclass, a query sees what another connection made while this one waited for the lock.
        return bool(self.rows("SELECT 1 FROM pg_class WHERE relname = ? AND pg_table_is_visible(oid)", name))

    def lock(self, *, shared: bool = False) -> None:
        self.rows(f"SELECT 1 FROM pg_advisory_xact_lock{'_shared' if shared else ''}({_LOCK})")


class PostgresRecords(SqlRecords[PostgresSettings]):
    """Rides out a restart of the server that is shorter than `timeout`."""

    def __init__(self, context: Context[PostgresSettings]) -> None:
        super().__init__(context)
        timeout = self.settings.timeout
        self._options: dict[str, Any] = {
            "application_name": "groundwire",
            "connect_timeout": math.ceil(timeout),
            "tcp_user_timeout": round(2000 * timeout),
            "keepalives_idle": math.ceil(timeout),
            **_parse(self.settings.url),
            "client_encoding": "utf8",
            "autocommit": True,
            "prepare_threshold": None,
        }
        schema = _take_search_path(self._options)
        # A frozen worker must not keep the rows that every other counts in.
        limits = {
            "lock_timeout": timeout,
            "idle_in_transaction_session_timeout": 2 * timeout,
            "statement_timeout": _LONG_SECONDS,
        }
        self._begin_migration = _begin(schema)
        self._begin = _begin(schema | {name: str(math.ceil(1000 * limit)) for name, limit in limits.items()})
        self._pool = ConnectionPool(
            kwargs=self._options,
            configure=_prepare_if_direct,
            min_size=1,
            max_size=self.settings.connections,
            num_workers=1,
            # The pool's own pauses double for minutes; a waiting call asks again sooner.
            reconnect_timeout=0.2,
            open=False,
        )
        self._threads = ThreadPoolExecutor(self.settings.connections, "groundwire-postgres")
        self._opening = threading.Lock()

    async def aclose(self) -> None:
        await super().aclose()
        await aside(self._threads, self._pool.close)
        self._threads.shutdown(wait=False)

    async def _run(self, work: Work[T], *, write: bool, long: bool) -> T:
        deadline = time.monotonic() + self.settings.timeout
        in_use: list[Connection] = []
        try:
            async with asyncio.timeout(_LONG_SECONDS if long else 2 * self.settings.timeout):
                return await aside(self._threads, lambda: self._persist(work, write, deadline, in_use))
        except TimeoutError:
            for connection in in_use.copy():
                _hang_up(connection)
            raise self._failure("it did not answer in time", _REACH) from None
        except psycopg.Error as error:
            # Only the first line: a detail can quote a row.
            reason = (error.diag.message_primary or str(error)).partition("\n")[0]
            raise self._failure(reason, _REMEDIES.get(type(error), _REACH)) from None

    def _persist(self, work: Work[T], write: bool, deadline: float, in_use: list[Connection]) -> T:
        """Run the work, and again if the connection is lost, unless its commit may have gone through."""
        while True:
            committing = False
            connection = self._borrow(deadline)
            in_use.append(connection)
            try:
                with _transaction(connection, self._begin) as session:
                    result = work(session)
                    committing = write
                return result
            except psycopg.OperationalError as error:
                passing = connection.broken or isinstance(error, psycopg.errors.DeadlockDetected)
                if committing or not passing or time.monotonic() > deadline:
                    raise
            finally:
                in_use.clear()
                self._pool.putconn(connection)

    def _borrow(self, deadline: float) -> Connection:
        with self._opening:
            if self._pool.closed:
                self._open()
        while True:
            try:
                return self._pool.getconn(timeout=0.25)
            except PoolTimeout:
                if time.monotonic() > deadline:
                    psycopg.connect(**self._options).close()  # The pool does not say why it has none.
                    raise

    def _open(self) -> None:
        """Connect outside the pool first, so that a wrong address or password is told at once."""
        with (
            psycopg.connect(**self._options) as connection,
            _transaction(connection, self._begin_migration) as session,
        ):
            if schema.pending(session):
                schema.migrate(session)
        self._pool.open()

    def _failure(self, reason: str, remedy: str) -> StoreError:
        return StoreError(f"The PostgreSQL record store failed: {reason.rstrip('.')}. {remedy}")


def _take_search_path(options: dict[str, Any]) -> dict[str, str]:
    """Take the schema out of the start-up options, which a pooler refuses or silently drops."""
    given = options.get("options", os.environ.get("PGOPTIONS", ""))
    if not (paths := _SEARCH_PATH.findall(given)):
        return {}
    options["options"] = _SEARCH_PATH.sub("", given).strip()
    return {"search_path": re.sub(r"\\(.)", r"\1", paths[-1])}


def _begin(settings: Mapping[str, str]) -> bytes:
    """Return what opens a transaction with these settings, in one round trip."""
    calls = (sql.SQL("set_config({}, {}, true)").format(*setting) for setting in settings.items())
    return b"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT " + sql.SQL(", ").join(calls).as_bytes(None)


@contextmanager
def _transaction(connection: Connection, begin: bytes) -> Iterator[Session]:
    try:
        connection.execute(begin, prepare=False)
        yield PostgresSession(connection)
    except BaseException:
        with suppress(psycopg.Error):
            connection.rollback()
        raise
    connection.commit()


def _prepare_if_direct(connection: Connection) -> None:
    """Prepared statements stay in a session. A pooler gives itself away by making up the session's id."""
    if connection.execute("SELECT pg_backend_pid()").fetchone() == (connection.info.backend_pid,):
        connection.prepare_threshold = 5


def _hang_up(connection: Connection) -> None:
    """Wake the thread that waits on a frozen server, which would otherwise hold up the exit."""
    with (
        suppress(OSError, psycopg.Error),
        socket.fromfd(connection.fileno(), socket.AF_INET, socket.SOCK_STREAM) as twin,
    ):
        twin.shutdown(socket.SHUT_RDWR)


def _placeholders(statement: str) -> bytes:
    return statement.replace("?", "%s").encode()


def _parse(url: str) -> dict[str, Any]:
    """Refuse a URL in which part of the password would pass for the address, which errors quote."""
    try:
        options = conninfo_to_dict(url)
    except psycopg.Error:
        options = {}
    address = f"{options.get('host')}{options.get('dbname')}"
    if not options or "@" in address or not re.fullmatch(r"[\d,]*", str(options.get("port", ""))):
        raise ConfigError(
            "[records] url is not a PostgreSQL URL. Write it as postgresql://user:password@host/database, "
            "with special characters in the password percent-encoded."
        )
    return options
