"""The SQL for moving a store's contents to another."""

import zlib
from collections.abc import Callable, Sequence
from datetime import date, datetime
from typing import Any, TypeVar

import attrs

from groundwire import CallRecord
from groundwire.plugin import AccountTotal, JournalEntry, SpendTotal, Stored, UsageTotal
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
from groundwire_plugins.records.totals import COUNTS, USAGE_KEY

S = TypeVar("S", bound=Stored)

_IF_NEWER = f"""DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in COUNTS)}
    WHERE excluded.calls + excluded.attempts > total.calls + total.attempts"""
_MERGE_USAGE = f"""INSERT INTO groundwire_usage AS total VALUES (?, ?, ?, ?, ?, {marks(COUNTS)})
    ON CONFLICT ({USAGE_KEY}) {_IF_NEWER}"""
_MERGE_ACCOUNT = f"""INSERT INTO groundwire_account_usage AS total VALUES (?, ?, ?, ?, ?, ?, {marks(COUNTS)})
    ON CONFLICT (account, {USAGE_KEY}) {_IF_NEWER}"""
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
        if self.kind is AccountTotal:
            return AccountTotal(account=from_key(row[0]), total=_from_row(UsageTotal, row[1:], store_id))
        return _from_row(self.kind, row, store_id)


# Spend goes first, so that caps hold in the target as early as they can.
TABLES = (
    Table(SpendTotal, "SELECT * FROM groundwire_spend", "scope, origin"),
    Table(UsageTotal, "SELECT * FROM groundwire_usage", USAGE_KEY),
    Table(AccountTotal, "SELECT * FROM groundwire_account_usage", f"account, {USAGE_KEY}"),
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
        session.change(statement, list(map(_to_row, items)))
    shares = (item for item in batch if isinstance(item, AccountTotal) and item.total.origin != store_id)
    session.change(_MERGE_ACCOUNT, [[to_key(share.account), *_to_row(share.total)] for share in shares])
    return len(new)


def _to_row(item: Stored) -> Row:
    return [_COLUMNS[field.type][0](getattr(item, field.name)) for field in attrs.fields(type(item))]


def _from_row(kind: type[S], row: Row, store_id: str) -> S:
    cells = zip(attrs.fields(kind), row, strict=True)
    fields: dict[str, Any] = {field.name: _COLUMNS[field.type][1](cell) for field, cell in cells}
    if fields.get("origin") == "":
        fields["origin"] = store_id
    return kind(**fields)


def _store_id(session: Session) -> str:
    store_id: str = session.rows("SELECT id FROM groundwire_store")[0][0]
    return store_id
