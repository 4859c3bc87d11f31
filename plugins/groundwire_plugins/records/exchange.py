"""The SQL for moving a store's contents to another."""

import zlib
from collections.abc import Callable, Sequence
from datetime import date

import attrs

from groundwire import CallRecord
from groundwire.plugin import JournalEntry, SpendTotal, Stored, UsageTotal
from groundwire_plugins.records import calls, journals
from groundwire_plugins.records.schema import compress, from_json, from_key, from_micros, to_key, to_micros
from groundwire_plugins.records.session import Row, Session, marks
from groundwire_plugins.records.totals import COUNTS

_MERGE_USAGE = f"""INSERT INTO groundwire_usage AS total VALUES (?, ?, ?, ?, ?, {marks(COUNTS)})
    ON CONFLICT (namespace, day, provider, bucket, origin) DO UPDATE
    SET {", ".join(f"{name} = excluded.{name}" for name in COUNTS)}
    WHERE excluded.calls + excluded.attempts > total.calls + total.attempts"""
_MERGE_SPEND = """INSERT INTO groundwire_spend AS total VALUES (?, ?, ?, ?, ?, ?)
    ON CONFLICT (scope, origin) DO UPDATE
    SET micro_usd = excluded.micro_usd, calls = excluded.calls, changed_at = excluded.changed_at,
        revision = excluded.revision
    WHERE excluded.revision > total.revision"""


@attrs.frozen
class Table:
    """How to read one table in the order of its key, whose columns come first in each row."""

    select: str
    key: tuple[str, ...]
    decode: Callable[[Row, str], Stored]

    def page(self, session: Session, after: Row) -> tuple[list[Stored], Row]:
        """Return the items that follow a key, and the last one's key."""
        key = ", ".join(self.key)
        where = f"WHERE ({key}) > ({marks(after)})" if after else ""
        rows = session.rows(f"{self.select} {where} ORDER BY {key} LIMIT {calls.PAGE}", *after)
        store_id = _store_id(session)
        return [self.decode(row, store_id) for row in rows], rows[-1][: len(self.key)] if rows else after


def _journal_entry(row: Row, _: str) -> JournalEntry:
    namespace, conversation, journal, added_at, entry_id, entry = row
    return JournalEntry(
        namespace=from_key(namespace),
        conversation=from_key(conversation),
        journal=from_key(journal),
        at=from_micros(added_at),
        id=entry_id,
        entry=zlib.decompress(entry),
    )


def _usage_total(row: Row, store_id: str) -> UsageTotal:
    namespace, day, provider, bucket, origin, *counts = row
    return UsageTotal(
        namespace=from_key(namespace),
        day=date.fromisoformat(day),
        provider=from_key(provider),
        bucket=bucket,
        origin=origin or store_id,
        **dict(zip(COUNTS, counts, strict=True)),
    )


def _spend_total(row: Row, store_id: str) -> SpendTotal:
    scope, origin, micro_usd, call_count, changed_at, revision = row
    return SpendTotal(
        scope=from_key(scope),
        origin=origin or store_id,
        micro_usd=micro_usd,
        calls=call_count,
        changed_at=from_micros(changed_at),
        revision=revision,
    )


# Spend goes first, so that caps hold in the target as early as they can.
TABLES = (
    Table("SELECT * FROM groundwire_spend", ("scope", "origin"), _spend_total),
    Table(
        "SELECT * FROM groundwire_usage", ("namespace", "day", "provider", "bucket", "origin"), _usage_total
    ),
    Table(calls.SELECT, ("namespace", "id"), lambda row, _: from_json(row[2], row[3])),
    Table(
        "SELECT * FROM groundwire_journals",
        ("namespace", "conversation", "journal", "added_at", "id"),
        _journal_entry,
    ),
)


def merge(session: Session, batch: Sequence[Stored]) -> int:
    """Keep what is new, leaving out this store's own totals if they have come back."""
    store_id = _store_id(session)
    records, entries, usage, spend = [], [], [], []
    for item in batch:
        match item:
            case CallRecord():
                records.append(calls.Encoded(item))
            case JournalEntry():
                keys = map(to_key, (item.namespace, item.conversation, item.journal))
                entries.append((*keys, to_micros(item.at), item.id, compress(item.entry)))
            case UsageTotal() if item.origin != store_id:
                key = to_key(item.namespace), item.day.isoformat(), to_key(item.provider), item.bucket
                usage.append((*key, item.origin, *(getattr(item, name) for name in COUNTS)))
            case SpendTotal() if item.origin != store_id:
                counts = item.micro_usd, item.calls, to_micros(item.changed_at), item.revision
                spend.append((to_key(item.scope), item.origin, *counts))
    added = sum(calls.insert(session, records))
    session.change(journals.INSERT, entries)
    session.change(_MERGE_USAGE, usage)
    session.change(_MERGE_SPEND, spend)
    return added


def _store_id(session: Session) -> str:
    store_id: str = session.rows("SELECT id FROM groundwire_store")[0][0]
    return store_id
