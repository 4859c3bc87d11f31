"""The SQL for moving a store's contents to another."""

import zlib
from collections.abc import Callable, Sequence
from datetime import date, datetime
from typing import Any

import attrs

from groundwire import CallRecord
from groundwire.plugin import JournalEntry, SpendTotal, Stored, UsageTotal
from groundwire_plugins.records import calls, journals
from groundwire_plugins.records.schema import (
    Row,
    Session,
    compress,
    from_json,
    from_key,
    from_micros,
    marks,
    to_key,
    to_micros,
)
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

_MERGES = {JournalEntry: journals.INSERT, UsageTotal: _MERGE_USAGE, SpendTotal: _MERGE_SPEND}

# The fields of those three classes are their tables' columns, in order. Each type has a way in and out.
_COLUMNS: dict[object, tuple[Callable[[Any], object], Callable[[Any], object]]] = {
    int: (int, int),
    str: (to_key, from_key),
    bytes: (compress, zlib.decompress),
    date: (date.isoformat, date.fromisoformat),
    datetime: (to_micros, from_micros),
}


@attrs.frozen
class Table:
    """How to read one table in the order of its key, whose columns come first in each row."""

    kind: type[Stored]
    select: str
    key: str

    def page(self, session: Session, after: Row) -> tuple[list[Stored], Row]:
        """Return the items that follow a key, and the last one's key."""
        where = f"WHERE ({self.key}) > ({marks(after)})" if after else ""
        rows = session.rows(f"{self.select} {where} ORDER BY {self.key} LIMIT {calls.PAGE}", *after)
        store_id, last = _store_id(session), rows[-1][: self.key.count(",") + 1] if rows else after
        return [self._item(row, store_id) for row in rows], last

    def _item(self, row: Row, store_id: str) -> Stored:
        if self.kind is CallRecord:
            return from_json(*row[2:])
        cells = zip(attrs.fields(self.kind), row, strict=True)
        fields: dict[str, Any] = {field.name: _COLUMNS[field.type][1](cell) for field, cell in cells}
        if fields.get("origin") == "":
            fields["origin"] = store_id
        return self.kind(**fields)


# Spend goes first, so that caps hold in the target as early as they can.
TABLES = (
    Table(SpendTotal, "SELECT * FROM groundwire_spend", "scope, origin"),
    Table(UsageTotal, "SELECT * FROM groundwire_usage", "namespace, day, provider, bucket, origin"),
    Table(CallRecord, calls.SELECT, "namespace, id"),
    Table(
        JournalEntry, "SELECT * FROM groundwire_journals", "namespace, conversation, journal, added_at, id"
    ),
)


def merge(session: Session, batch: Sequence[Stored]) -> int:
    """Keep what is new, leaving out this store's own totals if they have come back."""
    store_id = _store_id(session)
    new = calls.insert(session, [calls.Encoded(item) for item in batch if isinstance(item, CallRecord)])
    for kind, statement in _MERGES.items():
        items = (item for item in batch if isinstance(item, kind) and getattr(item, "origin", "") != store_id)
        fields = attrs.fields(kind)
        session.change(
            statement, [[_COLUMNS[f.type][0](getattr(item, f.name)) for f in fields] for item in items]
        )
    return len(new)


def _store_id(session: Session) -> str:
    store_id: str = session.rows("SELECT id FROM groundwire_store")[0][0]
    return store_id
