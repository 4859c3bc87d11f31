"""The SQL for records and their texts."""

import hashlib
import itertools
from collections.abc import Sequence
from datetime import datetime

from groundwire import CallRecord
from groundwire.plugin import RecordFilter, Spend
from groundwire_plugins.records.schema import (
    Row,
    Session,
    compress,
    from_json,
    from_key,
    marks,
    may_hold,
    to_json,
    to_key,
    to_micros,
)

PAGE = 250
"""Rows that one job reads or removes, so that none holds the store for long."""

SELECT = """SELECT namespace, id, record, (SELECT body FROM groundwire_texts WHERE hash = text_hash)
    FROM groundwire_calls"""

_INSERT = "INSERT INTO groundwire_calls VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"
_DROP_TEXT = """DELETE FROM groundwire_texts
    WHERE hash = ? AND NOT EXISTS (SELECT 1 FROM groundwire_calls WHERE text_hash = ?)"""


class Encoded:
    """A record made ready for the tables before it joins a batch, so that a bad one fails alone."""

    __slots__ = ("record", "row", "spend", "text", "text_hash")

    def __init__(self, record: CallRecord, spend: Sequence[Spend] = ()) -> None:
        self.record, self.spend = record, spend
        self.text_hash: bytes | None = None
        self.text = b""
        if record.text is not None:
            self.text = record.text.encode(errors="surrogatepass")
            self.text_hash = hashlib.sha256(self.text).digest()
        self.row = (
            to_key(record.namespace),
            to_key(record.id),
            None if record.conversation is None else to_key(record.conversation),
            to_micros(record.started_at),
            self.text_hash,
            to_json(record),
        )


def insert(session: Session, batch: Sequence[Encoded]) -> list[Encoded]:
    """Keep the records, and return those that were new."""
    if with_text := any(call.text_hash for call in batch):
        session.lock(shared=True)  # A removal must not take a text that these are about to share.
    new = list(itertools.compress(batch, session.change(_INSERT, [call.row for call in batch])))
    if with_text and (texts := {call.text_hash: call.text for call in new if call.text_hash}):
        _keep_texts(session, texts)
    return new


def _keep_texts(session: Session, texts: dict[bytes, bytes]) -> None:
    for (known,) in session.rows(
        f"SELECT hash FROM groundwire_texts WHERE hash IN ({marks([*texts])})", *texts
    ):
        del texts[known]
    session.change(
        "INSERT INTO groundwire_texts VALUES (?, ?) ON CONFLICT DO NOTHING",
        [(digest, compress(texts[digest])) for digest in sorted(texts)],
    )


def page(
    session: Session, which: RecordFilter, size: int, after: str | None, newest: bool
) -> tuple[list[CallRecord], str | None]:
    """Return the matches among the next `size` records, and the id to go on from if there may be more."""
    where, values = conditions(
        {
            "namespace =": which.namespace,
            "conversation =": which.conversation,
            "id =": which.id,
            "started_at >=": which.since,
            "started_at <": which.before,
            "id <" if newest else "id >": after,
        }
    )
    rows = session.rows(
        f"{SELECT} WHERE {where} ORDER BY id {'DESC' if newest else 'ASC'} LIMIT {size}", *values
    )
    last = from_key(rows[-1][1]) if len(rows) == size else None
    if not which.containing:
        return [from_json(stored, text) for _, _, stored, text in rows], last
    # Matched here, as neither database folds the case of every script.
    wanted = which.containing.casefold()
    likely = (from_json(stored, text) for _, _, stored, text in rows if may_hold(stored, wanted))
    return [record for record in likely if _contains(record, wanted)], last


def _contains(record: CallRecord, wanted: str) -> bool:
    return wanted in record.request.casefold() or any(
        wanted in text.casefold()
        for source in record.sources
        for text in (source.url, source.title, source.snippet)
    )


def oldest(session: Session, namespace: str, conversation: str | None, before: datetime | None) -> list[Row]:
    """Return a page of the records that `remove` should be given."""
    where, values = conditions(
        {"namespace =": namespace, "conversation =": conversation, "started_at <": before}
    )
    return session.rows(
        f"SELECT namespace, id, text_hash FROM groundwire_calls WHERE {where} LIMIT {PAGE}", *values
    )


def remove(session: Session, doomed: Sequence[Row]) -> int:
    """Remove records, given as namespace, id and text hash, and the texts that no other shares."""
    session.lock()
    removed = session.change(
        "DELETE FROM groundwire_calls WHERE namespace = ? AND id = ?", [row[:2] for row in doomed]
    )
    session.change(_DROP_TEXT, [(digest, digest) for digest in {row[2] for row in doomed} if digest])
    return sum(removed)


def conditions(tests: dict[str, str | datetime | None]) -> tuple[str, list[str | int]]:
    """Join the tests that have a value."""
    given = {test: value for test, value in tests.items() if value is not None}
    return (
        " AND ".join(f"{test} ?" for test in given),
        [to_key(value) if isinstance(value, str) else to_micros(value) for value in given.values()],
    )
