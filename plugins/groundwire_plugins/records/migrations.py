"""The tables, as a list of migrations that only ever grows."""

import os

from groundwire import StoreError
from groundwire_plugins.records.session import Session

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
