"""The tables, and how values are stored in them. Stores outlive releases, so both may only grow."""

import hashlib
import json
import os
import zlib
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec

from groundwire import Attempt, CallRecord, Source, StoreError
from groundwire_plugins.records.session import Session

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def to_micros(moment: datetime) -> int:
    return ((moment if moment.tzinfo else moment.astimezone()) - _EPOCH) // _MICROSECOND


def from_micros(micros: int) -> datetime:
    return _EPOCH + micros * _MICROSECOND


def to_key(name: str) -> str:
    """Escape a name as JSON would, since PostgreSQL's text holds neither NUL nor half a surrogate pair."""
    return _dump(name)[1:-1]


def from_key(key: str) -> str:
    name: str = _load(f'"{key}"')
    return name


def to_text(text: str) -> tuple[bytes, bytes]:
    """Return the hash under which a text is kept, and its bytes."""
    data = text.encode(errors="surrogatepass")
    return hashlib.sha256(data).digest(), data


def compress(data: bytes) -> bytes:
    return zlib.compress(data, 1)


def to_json(record: CallRecord) -> str:
    """Return all of a record but its text."""
    return _dump(
        {
            "id": record.id,
            "namespace": record.namespace,
            "conversation": record.conversation,
            "tool": record.tool,
            "request": record.request,
            "options": dict(record.options),
            "started_at": record.started_at,
            "seconds": record.seconds,
            "outcome": record.outcome,
            "error": record.error,
            "provider": record.provider,
            "cached": record.cached,
            "usd": record.usd,
            "usd_saved": record.usd_saved,
            "withheld": record.withheld,
            "attempts": [
                {
                    "provider": attempt.provider,
                    "started_at": attempt.started_at,
                    "seconds": attempt.seconds,
                    "outcome": attempt.outcome,
                    "error": attempt.error,
                    "usd": attempt.usd,
                }
                for attempt in record.attempts
            ],
            "sources": [
                {
                    "title": source.title,
                    "url": source.url,
                    "source": source.source,
                    "published_at": source.published_at,
                    "retrieved_at": source.retrieved_at,
                    "snippet": source.snippet,
                    "search_provider": source.search_provider,
                }
                for source in record.sources
            ],
        }
    )


def from_json(stored: str, compressed_text: bytes | None) -> CallRecord:
    fields = _load(stored)
    return CallRecord(
        id=fields["id"],
        namespace=fields["namespace"],
        conversation=fields["conversation"],
        tool=fields["tool"],
        request=fields["request"],
        options=fields["options"],
        started_at=datetime.fromisoformat(fields["started_at"]),
        seconds=fields["seconds"],
        outcome=fields["outcome"],
        error=fields["error"],
        provider=fields["provider"],
        cached=fields["cached"],
        usd=fields["usd"],
        usd_saved=fields["usd_saved"],
        withheld=fields["withheld"],
        attempts=tuple(map(_attempt, fields["attempts"])),
        sources=tuple(map(_source, fields["sources"])),
        text=zlib.decompress(compressed_text).decode(errors="surrogatepass") if compressed_text else None,
    )


def may_hold(stored: str, folded: str) -> bool:
    """Rule out, without decoding it, a record in none of whose strings the case-folded text can be."""
    return to_key(folded) in stored.casefold() or "\\ud" in stored  # `json` escapes more than `to_key`.


def _attempt(fields: dict[str, Any]) -> Attempt:
    return Attempt(
        provider=fields["provider"],
        started_at=datetime.fromisoformat(fields["started_at"]),
        seconds=fields["seconds"],
        outcome=fields["outcome"],
        error=fields["error"],
        usd=fields["usd"],
    )


def _source(fields: dict[str, Any]) -> Source:
    return Source(
        title=fields["title"],
        url=fields["url"],
        source=fields["source"],
        published_at=fields["published_at"] and datetime.fromisoformat(fields["published_at"]),
        retrieved_at=datetime.fromisoformat(fields["retrieved_at"]),
        snippet=fields["snippet"],
        search_provider=fields["search_provider"],
    )


def _dump(value: object) -> str:
    try:
        return msgspec.json.encode(value).decode()
    except UnicodeEncodeError:  # Half a surrogate pair, which a model can send and only `json` can escape.
        return json.dumps(msgspec.to_builtins(value))


def _load(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError:
        return json.loads(text)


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
