"""Records in one SQLite file, shared by the processes of a machine."""

import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from groundwire import ConfigError, StoreError
from groundwire.plugin import Context
from groundwire_plugins.records import schema
from groundwire_plugins.records.schema import Row, Session, Work
from groundwire_plugins.records.sql import SqlRecords
from groundwire_plugins.sqlite import Database, error_code, transaction

S = TypeVar("S")
T = TypeVar("T")

FILE_NAME = "records.sqlite3"

_PATIENCE = 10
_DAMAGED = "Restore it from a backup, or move it aside to start an empty one."
_REMEDIES = {
    sqlite3.SQLITE_BUSY: f"Another program has held it locked for {_PATIENCE} seconds; end its transaction.",
    sqlite3.SQLITE_FULL: "Free some space on that disk.",
    sqlite3.SQLITE_IOERR: "Check that the disk has free space and is sound.",
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: _DAMAGED,
    sqlite3.SQLITE_ERROR: _DAMAGED,
}
_OTHER_REMEDY = "Check that its folder can be written and has free space, or set GROUNDWIRE_HOME to another."


class SqliteSession(Session):
    types: ClassVar = {"name": "TEXT", "bytes": "BLOB"}

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._execute = connection.execute

    def rows(self, statement: str, *values: object) -> list[Any]:
        return self._execute(statement, values).fetchall()

    def change(self, statement: str, rows: Sequence[Row]) -> list[int]:
        return [self._execute(statement, row).rowcount for row in rows]

    def has_table(self, name: str) -> bool:
        return bool(self.rows("SELECT 1 FROM sqlite_master WHERE name = ?", name))

    def lock(self, *, shared: bool = False) -> None:
        """Every transaction holds the whole file already."""


class SqliteRecords(SqlRecords[S]):
    """A commit is in the operating system's hands when it returns, so it outlives the process."""

    needs_home: ClassVar[bool] = True

    def __init__(self, context: Context[S]) -> None:
        super().__init__(context)
        self._path = self._location()
        self._database = Database(
            self._path,
            check=lambda connection: schema.pending(SqliteSession(connection)),
            prepare=_prepare,
            patience=_PATIENCE,
        )

    async def aclose(self) -> None:
        await super().aclose()
        await self._database.aclose()

    def _location(self) -> Path | None:
        if self.context.home is None:
            raise ConfigError(
                'The sqlite store needs a data folder. Set GROUNDWIRE_HOME, or [records] store = "memory".'
            )
        return self.context.home / FILE_NAME

    async def _run(self, work: Work[T], *, write: bool, long: bool) -> T:
        def commit(connection: sqlite3.Connection) -> T:
            with transaction(connection):
                return work(SqliteSession(connection))

        try:
            if write:
                return await self._database.write(commit, long=long)
            return await self._database.read(lambda connection: work(SqliteSession(connection)), long=long)
        except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
            raise self._failure(error, "written" if write else "read") from error

    async def _wipe(self) -> None:
        try:
            await self._database.empty_log()
        except (sqlite3.Error, OSError) as error:
            raise self._failure(error, "cleared of deleted rows") from error

    def _failure(self, error: Exception, action: str) -> StoreError:
        is_garbled = isinstance(error, UnicodeDecodeError)
        remedy = _DAMAGED if is_garbled else _REMEDIES.get(error_code(error), _OTHER_REMEDY)
        return StoreError(
            f"The record store {self._path or 'in memory'} could not be {action}: {error}. {remedy}"
        )


def _prepare(connection: sqlite3.Connection) -> None:
    connection.execute("PRAGMA synchronous = NORMAL")
    connection.execute("PRAGMA secure_delete = ON")
    session = SqliteSession(connection)
    if schema.pending(session):
        with transaction(connection):
            schema.migrate(session)
