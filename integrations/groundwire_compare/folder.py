"""A comparison's folder, which one run holds at a time."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from groundwire import StoreError

EVIDENCE = "evidence.sqlite"


@contextmanager
def holding(folder: Path) -> Iterator[None]:
    """Keep other runs out. An empty database is a portable lock, which also ends with its process."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = private(folder / "running.lock")
    with closing(sqlite3.connect(lock, timeout=0, isolation_level=None, check_same_thread=False)) as database:
        try:
            database.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE;")
        except sqlite3.Error:
            raise StoreError(
                f"Another comparison is running in {folder}. Wait for it, or give another --output."
            ) from None
        try:
            yield
        finally:
            database.close()
            with suppress(OSError):
                lock.unlink()


def private(path: Path) -> Path:
    """Create a file for its owner alone, as the records are. A folder that was there may be open to all."""
    if not path.exists():
        path.touch(mode=0o600)
    return path
