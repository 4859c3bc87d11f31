"""The tables, and how values are stored in them. Stores outlive releases, so both may only grow."""

import json
import os
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from operator import attrgetter
from typing import Any, ClassVar, TypeVar

import attrs
import msgspec

from groundwire import CallRecord, StoreError

T = TypeVar("T")
Row = Sequence[Any]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)

# A text has a table of its own.
_IN_JSON = [name for name in attrs.fields_dict(CallRecord) if name != "text"]
_values_in_json = attrgetter(*_IN_JSON)


class Session(ABC):
    """The little that the shared SQL needs of a connection. Statements mark their values with `?`."""

    types: ClassVar[dict[str, str]]
    """The column types for `name`, which sorts by its bytes, and for `bytes`."""

    @abstractmethod
    def rows(self, statement: str, *values: object) -> list[Any]:
        """Run a query."""

    @abstractmethod
    def change(self, statement: str, rows: Sequence[Row]) -> list[int]:
        """Run the statement for each row of values, and return how many rows each run changed."""

    @abstractmethod
    def has_table(self, name: str) -> bool: ...

    @abstractmethod
    def lock(self, *, shared: bool = False) -> None:
        """Hold the store's one lock until the transaction ends."""


Work = Callable[[Session], T]


def marks(values: Sequence[object]) -> str:
    """Return a `?` for each value."""
    return ", ".join("?" * len(values))


def to_micros(moment: datetime) -> int:
    return ((moment if moment.tzinfo else moment.astimezone()) - _EPOCH) // _MICROSECOND


def from_micros(micros: int) -> datetime:
    return _EPOCH + micros * _MICROSECOND


def to_key(name: str) -> str:
    """Escape a name as JSON would, since PostgreSQL's text holds neither NUL nor half a surrogate pair."""
    return name if name.isalnum() else _dump(name)[1:-1]


def from_key(key: str) -> str:
    return _load(f'"{key}"', str)


def compress(data: bytes) -> bytes:
    return zlib.compress(data, 1)


def to_json(record: CallRecord) -> str:
    """Return all of a record but its text. The names of the classes' fields are thus part of the format."""
    fields = dict(zip(_IN_JSON, _values_in_json(record), strict=True), options=dict(record.options))
    if not record.accounts:
        del fields["accounts"]
    # A hit that was not read is written as every release writes it. Within a string, a quote is escaped.
    return _dump(fields).replace('{"passages":null,', "{")


def from_json(stored: str, compressed_text: bytes | None) -> CallRecord:
    record = _load(stored, CallRecord)
    if not compressed_text:
        return record
    return attrs.evolve(record, text=zlib.decompress(compressed_text).decode(errors="surrogatepass"))


def may_hold(stored: str, folded: str) -> bool:
    """Rule out, without decoding it, a record in none of whose strings the case-folded text can be."""
    return to_key(folded) in stored.casefold() or "\\ud" in stored  # `json` escapes more than `to_key`.


def _dump(value: object) -> str:
    try:
        return msgspec.json.encode(value).decode()
    except UnicodeEncodeError:  # Half a surrogate pair, which a model can send and only `json` can escape.
        return json.dumps(msgspec.to_builtins(value))


def _load(text: str, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(text, type=kind)
    except msgspec.DecodeError:
        return msgspec.convert(json.loads(text), kind)


MIGRATIONS = [
    # 1. Times are microseconds since 1970. A total's `origin` is empty where this store did the counting.
    """
    CREATE TABLE groundwire_migrations (number INTEGER PRIMARY KEY);
    CREATE TABLE groundwire_store (id TEXT NOT NULL);
    CREATE TABLE groundwire_calls (
        namespace {name} NOT NULL,
        id {name} NOT NULL,
        conversation {name},
        started_at BIGINT NOT NULL,
        text_hash {bytes},
        record TEXT NOT NULL,
        PRIMARY KEY (namespace, id)
    );
    CREATE INDEX groundwire_calls_by_time ON groundwire_calls (namespace, started_at);
    CREATE INDEX groundwire_calls_by_conversation ON groundwire_calls (namespace, conversation, id)
        WHERE conversation IS NOT NULL;
    CREATE INDEX groundwire_calls_by_text ON groundwire_calls (text_hash) WHERE text_hash IS NOT NULL;
    CREATE TABLE groundwire_texts (hash {bytes} PRIMARY KEY, body {bytes} NOT NULL);
    CREATE TABLE groundwire_journals (
        namespace {name} NOT NULL,
        conversation {name} NOT NULL,
        journal {name} NOT NULL,
        added_at BIGINT NOT NULL,
        id {name} NOT NULL,
        entry {bytes} NOT NULL,
        PRIMARY KEY (namespace, conversation, journal, added_at, id)
    );
    CREATE TABLE groundwire_usage (
        namespace {name} NOT NULL,
        day {name} NOT NULL,
        provider {name} NOT NULL,
        bucket INTEGER NOT NULL,
        origin {name} NOT NULL,
        calls BIGINT NOT NULL,
        cached_calls BIGINT NOT NULL,
        attempts BIGINT NOT NULL,
        failed_attempts BIGINT NOT NULL,
        nano_usd BIGINT NOT NULL,
        nano_usd_saved BIGINT NOT NULL,
        PRIMARY KEY (namespace, day, provider, bucket, origin)
    );
    CREATE TABLE groundwire_spend (
        scope {name} NOT NULL,
        origin {name} NOT NULL,
        micro_usd BIGINT NOT NULL,
        calls BIGINT NOT NULL,
        changed_at BIGINT NOT NULL,
        revision BIGINT NOT NULL,
        PRIMARY KEY (scope, origin)
    )
    """,
    # 2. Each account's share of `groundwire_usage`.
    """
    CREATE TABLE groundwire_account_usage (
        account {name} NOT NULL,
        namespace {name} NOT NULL,
        day {name} NOT NULL,
        provider {name} NOT NULL,
        bucket INTEGER NOT NULL,
        origin {name} NOT NULL,
        calls BIGINT NOT NULL,
        cached_calls BIGINT NOT NULL,
        attempts BIGINT NOT NULL,
        failed_attempts BIGINT NOT NULL,
        nano_usd BIGINT NOT NULL,
        nano_usd_saved BIGINT NOT NULL,
        PRIMARY KEY (account, namespace, day, provider, bucket, origin)
    )
    """,
]


def check_version(session: Session) -> int:
    """Return the number of the last migration that was applied, and refuse one that this release lacks."""
    version: int = session.rows("SELECT max(number) FROM groundwire_migrations")[0][0]
    if version > len(MIGRATIONS):
        raise StoreError(
            f"The record store was written by a newer release of groundwire (format {version}, not "
            f"{len(MIGRATIONS)}) and has been left as it is. Upgrade groundwire, or use another store."
        )
    return version


def pending(session: Session) -> range:
    """Return the numbers of the migrations that the store still needs."""
    version = check_version(session) if session.has_table("groundwire_migrations") else 0
    return range(version + 1, len(MIGRATIONS) + 1)


def migrate(session: Session) -> None:
    """Bring the store up to date, within the caller's transaction."""
    session.lock()
    for number in pending(session):
        for statement in MIGRATIONS[number - 1].format_map(session.types).split(";"):
            session.change(statement, [()])
        session.change("INSERT INTO groundwire_migrations VALUES (?)", [(number,)])
        if number == 1:
            session.change("INSERT INTO groundwire_store VALUES (?)", [(os.urandom(16).hex(),)])
