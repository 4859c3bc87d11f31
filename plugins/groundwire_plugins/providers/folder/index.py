"""The tables of a folder's index. They can always be made again from the files."""

import hashlib
import os
import sqlite3
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import attrs

from groundwire import terms
from groundwire.plugin import parse_date
from groundwire_plugins.providers.folder.passages import Entry
from groundwire_plugins.providers.folder.ranking import Candidates
from groundwire_plugins.sqlite import transaction

# Both go into the file's name, so that an index with other tables or other terms is never opened.
_TABLES = (
    "TABLE files (id INTEGER PRIMARY KEY, name BLOB UNIQUE, stamp INTEGER, length INTEGER, problem TEXT)",
    "TABLE texts (id INTEGER PRIMARY KEY, title TEXT, published_at TEXT, text TEXT)",
    "VIRTUAL TABLE words USING fts5 (title, main, side, tokenize = ascii)",
)
_SAMPLE = "Running caches' configurations, naïve Straßen v2.10 snake_case поиска البحث 搜索引擎 ค้นหา 검색을"


@attrs.frozen
class Reading:
    """What came of reading one file."""

    name: str

    stamp: int | None
    """None where the file must be read again whether or not it changes."""

    entry: Entry | None = None
    problem: str | None = None


def index_path(home: Path, root: Path) -> Path:
    """Return where a folder's index is kept."""
    identity = ascii((str(root), _TABLES, terms(_SAMPLE)))
    return home / "folders" / f"{hashlib.sha256(identity.encode()).hexdigest()[:24]}.sqlite"


def prepare(connection: sqlite3.Connection) -> None:
    """Set up a new connection."""
    connection.execute("PRAGMA synchronous = NORMAL")
    if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'words'").fetchone():
        with transaction(connection):
            for table in _TABLES:
                connection.execute("CREATE " + table.replace("TABLE", "TABLE IF NOT EXISTS"))


def stamps(connection: sqlite3.Connection) -> dict[str, int | None]:
    """Return the stamp that each file had when it was read."""
    return {os.fsdecode(name): stamp for name, stamp in connection.execute("SELECT name, stamp FROM files")}


def problems(connection: sqlite3.Connection) -> dict[str, str]:
    """Return why files could not be read."""
    rows = connection.execute("SELECT name, problem FROM files WHERE problem IS NOT NULL")
    return {os.fsdecode(name): problem for name, problem in rows}


def forget(names: Iterable[str], connection: sqlite3.Connection) -> None:
    """Remove files."""
    with transaction(connection):
        for name in names:
            _remove(name, connection)


def keep(readings: Sequence[Reading], connection: sqlite3.Connection) -> None:
    """Add or replace files."""
    with transaction(connection):
        for reading in readings:
            _remove(reading.name, connection)
            entry = reading.entry
            row = connection.execute(
                "INSERT INTO files VALUES (NULL, ?, ?, ?, ?)",
                (os.fsencode(reading.name), reading.stamp, entry and len(entry.main_terms), reading.problem),
            ).lastrowid
            if entry:
                date = entry.published_at and entry.published_at.isoformat()
                connection.execute(
                    "INSERT INTO texts VALUES (?, ?, ?, ?)", (row, entry.title, date, entry.text)
                )
                connection.execute(
                    "INSERT INTO words (rowid, title, main, side) VALUES (?, ?, ?, ?)",
                    (row, entry.title_terms, entry.main_terms, entry.side_terms),
                )


def _remove(name: str, connection: sqlite3.Connection) -> None:
    if row := connection.execute("SELECT id FROM files WHERE name = ?", (os.fsencode(name),)).fetchone():
        for table in ("files", "texts", "words"):
            connection.execute(f"DELETE FROM {table} WHERE rowid = ?", row)


def candidates(wanted: Collection[str], limit: int, connection: sqlite3.Connection) -> Candidates:
    """Return the files that best match any of the terms."""
    quoted = {term: '"' + term.replace('"', '""') + '"' for term in wanted}
    connection.execute("BEGIN")
    with connection:
        files, mean_length = connection.execute("SELECT count(length), avg(length) FROM files").fetchone()
        holders = {
            term: connection.execute("SELECT count(*) FROM words WHERE words MATCH ?", (phrase,)).fetchone()[
                0
            ]
            for term, phrase in quoted.items()
        }
        best = connection.execute(
            "SELECT rowid FROM words WHERE words MATCH ? ORDER BY bm25(words, 5, 1, 0.2) LIMIT ?",
            (" OR ".join(quoted.values()) or '""', limit),
        ).fetchall()
        entries = dict(_entry(row, connection) for (row,) in best)
    return Candidates(entries, files, mean_length or 0, holders)


def _entry(row: int, connection: sqlite3.Connection) -> tuple[str, Entry]:
    name, title, date, text, title_terms, main_terms, side_terms = connection.execute(
        """SELECT name, texts.title, published_at, text, words.title, main, side FROM files, texts, words
        WHERE files.id = :row AND texts.id = :row AND words.rowid = :row""",
        {"row": row},
    ).fetchone()
    return os.fsdecode(name), Entry(
        title=title,
        published_at=parse_date(date),
        text=text,
        title_terms=title_terms,
        main_terms=main_terms,
        side_terms=side_terms,
    )
