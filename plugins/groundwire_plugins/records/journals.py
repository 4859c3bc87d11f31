"""The SQL for conversations' journals."""

import zlib
from collections.abc import Sequence
from datetime import datetime

from groundwire_plugins.records.calls import conditions
from groundwire_plugins.records.schema import Row, Session, compress, to_key, to_micros

INSERT = "INSERT INTO groundwire_journals VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"

_ONE = "FROM groundwire_journals WHERE namespace = ? AND conversation = ? AND journal = ?"


def append(session: Session, names: Sequence[str], entry_id: str, entry: bytes, now: int) -> None:
    """Add to the journal with this namespace, conversation and name."""
    keys = list(map(to_key, names))
    last = session.rows(f"SELECT added_at {_ONE} ORDER BY added_at DESC LIMIT 1", *keys)
    # The order must hold when clocks stand still or disagree.
    added_at = max(now, last[0][0] + 1) if last else now
    session.change(INSERT, [(*keys, added_at, entry_id, compress(entry))])


def entries(session: Session, names: Sequence[str]) -> list[bytes]:
    rows = session.rows(f"SELECT entry {_ONE} ORDER BY added_at, id", *map(to_key, names))
    return [zlib.decompress(entry) for (entry,) in rows]


def several(session: Session, namespace: str, names: Sequence[tuple[str, str]]) -> list[list[bytes]]:
    """Return the entries of each pair of a conversation and a journal."""
    wanted = ", ".join(f"({place}, ?, ?)" for place in range(len(names)))
    found: list[list[bytes]] = [[] for _ in names]
    # CROSS makes SQLite look each pair up in the index, whatever it knows of the table's size.
    for place, entry in session.rows(
        f"""SELECT column1, entry FROM (VALUES {wanted}) AS wanted CROSS JOIN groundwire_journals
        WHERE namespace = ? AND conversation = column2 AND journal = column3 ORDER BY added_at, id""",
        *(to_key(name) for pair in names for name in pair),
        to_key(namespace),
    ):
        found[place].append(zlib.decompress(entry))
    return found


def idle(session: Session, namespace: str, conversation: str | None, before: datetime | None) -> list[Row]:
    """Return the journals whose last entry is that old, as `remove` takes them."""
    where, values = conditions({"namespace =": namespace, "conversation =": conversation})
    return session.rows(
        f"""SELECT namespace, conversation, journal, max(added_at) FROM groundwire_journals WHERE {where}
        GROUP BY namespace, conversation, journal HAVING max(added_at) < ?""",
        *values,
        to_micros(before) if before else 2**63 - 1,
    )


def remove(session: Session, doomed: Sequence[Row]) -> None:
    """Remove journals, given as their three keys and their last time, unless they have gone on since."""
    session.change(
        f"DELETE {_ONE} AND NOT EXISTS (SELECT 1 {_ONE} AND added_at > ?)",
        [(*row[:3], *row) for row in doomed],
    )
