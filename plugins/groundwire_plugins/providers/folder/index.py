"""The tables of a folder's index. They can always be made again from the files."""

import hashlib
import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import attrs

from groundwire.plugin import parse_date, terms
from groundwire_plugins.providers.folder.parts import Part
from groundwire_plugins.providers.folder.ranking import Match, QueryTerms, rank
from groundwire_plugins.sqlite import transaction

# Both go into the file's name, so that an index with other tables or other terms is never opened.
_TABLES = (
    "TABLE files (id INTEGER PRIMARY KEY, name BLOB UNIQUE, stamp INTEGER, is_done INTEGER DEFAULT 0,"
    " parts INTEGER DEFAULT 0, length INTEGER, problem TEXT)",
    "TABLE texts (id INTEGER PRIMARY KEY, title TEXT, published_at TEXT, main TEXT, side TEXT)",
    "VIRTUAL TABLE words USING fts5 (title, main, side, tokenize = ascii)",
)
_SAMPLE = "Running caches' configurations, naïve Straßen v2.10 snake_case поиска البحث 搜索引擎 ค้นหา 검색을"

# A row of `texts` and of `words` holds one part of a file. Its id is the file's, and then the part's number.
_PART_BITS = 12


@attrs.frozen
class FileStep:
    """A step in reading one file: a part of it, or else its end."""

    name: str
    stamp: int

    earlier_parts: int = 0
    part: Part | None = None
    problem: str | None = None


def index_path(home: Path, root: Path) -> Path:
    """Return where a folder's index is kept."""
    identity = ascii((str(root), _TABLES, terms(_SAMPLE)))
    return home / "folders" / f"{hashlib.sha256(identity.encode()).hexdigest()[:24]}.sqlite"


def prepare(connection: sqlite3.Connection) -> None:
    """Set up a new connection."""
    connection.execute("PRAGMA synchronous = NORMAL")
    connection.execute("PRAGMA secure_delete = ON")
    if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'words'").fetchone():
        with transaction(connection):
            for table in _TABLES:
                connection.execute("CREATE " + table.replace("TABLE", "TABLE IF NOT EXISTS"))


def stamps(connection: sqlite3.Connection) -> tuple[dict[str, int], set[str]]:
    """Return the stamp that each file had when it was read, and which were not read to their end."""
    known = {os.fsdecode(name): stamp for name, stamp in connection.execute("SELECT name, stamp FROM files")}
    begun = {os.fsdecode(name) for (name,) in connection.execute("SELECT name FROM files WHERE NOT is_done")}
    return known, begun


def problems(connection: sqlite3.Connection) -> dict[str, str]:
    """Return why files could not be read."""
    rows = connection.execute("SELECT name, problem FROM files WHERE problem IS NOT NULL")
    return {os.fsdecode(name): problem for name, problem in rows}


def forget(names: Iterable[str], connection: sqlite3.Connection) -> None:
    """Remove files."""
    with transaction(connection):
        for name in names:
            _remove(name, connection)


def keep(readings: Sequence[FileStep], connection: sqlite3.Connection) -> None:
    """Add or replace files. Other processes may be adding the same parts, or those of another version."""
    with transaction(connection):
        for reading in readings:
            name = os.fsencode(reading.name)
            held = connection.execute(
                "SELECT id, parts FROM files WHERE name = ? AND stamp = ?", (name, reading.stamp)
            ).fetchone()
            if not held:
                _remove(reading.name, connection)
                added = connection.execute(
                    "INSERT INTO files (name, stamp) VALUES (?, ?)", (name, reading.stamp)
                )
                held = added.lastrowid, 0
            file, parts = held
            if reading.part and parts == reading.earlier_parts:
                _add(reading.part, file, parts, connection)
            elif not reading.part and parts >= reading.earlier_parts:
                connection.execute(
                    "UPDATE files SET is_done = 1, problem = ? WHERE id = ?", (reading.problem, file)
                )


def _add(part: Part, file: int, number: int, connection: sqlite3.Connection) -> None:
    row, date = (file << _PART_BITS) + number, part.published_at and part.published_at.isoformat()
    connection.execute(
        "INSERT INTO texts VALUES (?, ?, ?, ?, ?)", (row, part.title, date, part.main, part.side)
    )
    connection.execute(
        "INSERT INTO words (rowid, title, main, side) VALUES (?, ?, ?, ?)",
        (row, part.title_terms, part.main_terms, part.side_terms),
    )
    connection.execute(
        "UPDATE files SET parts = parts + 1, length = ifnull(length, 0) + ? WHERE id = ?",
        (len(part.main_terms), file),
    )


def _remove(name: str, connection: sqlite3.Connection) -> None:
    found = connection.execute("SELECT id, parts FROM files WHERE name = ?", (os.fsencode(name),))
    for file, parts in found.fetchall():
        connection.execute("DELETE FROM files WHERE id = ?", (file,))
        rows = [((file << _PART_BITS) + part,) for part in range(parts)]
        for table in ("texts", "words"):
            connection.executemany(f"DELETE FROM {table} WHERE rowid = ?", rows)


def search(query: QueryTerms, limit: int, since: float | None, connection: sqlite3.Connection) -> list[Match]:
    """Rank the `limit` files that best match any of the terms, holding one part of one file at a time.

    Files dated before the timestamp `since` take none of the places.
    """
    quoted = {term: '"' + term.replace('"', '""') + '"' for term in query.weights}
    connection.execute("BEGIN")
    with connection:
        files, mean_length, parts = connection.execute(
            "SELECT count(length), avg(length), ifnull(sum(parts), 0) FROM files"
        ).fetchone()
        counted = "*" if parts == files else f"DISTINCT rowid >> {_PART_BITS}"
        count = f"SELECT count({counted}) FROM words WHERE words MATCH ?"
        holders = {term: connection.execute(count, (words,)).fetchone()[0] for term, words in quoted.items()}
        rows_by_file: defaultdict[int, list[int]] = defaultdict(list)
        for (row,) in connection.execute(
            "SELECT rowid FROM words WHERE words MATCH ? ORDER BY bm25(words, 5, 1, 0.2) LIMIT ?",
            (" OR ".join(quoted.values()) or '""', limit + parts - files if since is None else -1),
        ):
            rows_by_file[row >> _PART_BITS].append(row)
        fresh = (
            (file, rows)
            for file, rows in rows_by_file.items()
            if since is None or not _is_before(since, rows[0], connection)
        )
        likeliest = (_candidate(file, rows, connection) for file, rows in islice(fresh, limit))
        return rank(query, likeliest, holders, files, mean_length or 0)


def _is_before(moment: float, row: int, connection: sqlite3.Connection) -> bool:
    date = parse_date(connection.execute("SELECT published_at FROM texts WHERE id = ?", (row,)).fetchone()[0])
    return date is not None and date.timestamp() < moment


def _candidate(file: int, rows: list[int], connection: sqlite3.Connection) -> tuple[str, int, Iterator[Part]]:
    name, length = connection.execute("SELECT name, length FROM files WHERE id = ?", (file,)).fetchone()
    return os.fsdecode(name), length, (_part(row, connection) for row in sorted(rows))


def _part(row: int, connection: sqlite3.Connection) -> Part:
    _, title, date, *texts = connection.execute(
        "SELECT * FROM texts, words WHERE texts.id = :row AND words.rowid = :row", {"row": row}
    ).fetchone()
    return Part(title, parse_date(date), *texts)
