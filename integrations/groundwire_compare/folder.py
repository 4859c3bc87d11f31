"""A comparison's folder, which one run holds at a time, and the `Web` that pins its evidence there."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import attrs

from groundwire import CacheSettings, StoreError
from groundwire.integration import Registry
from groundwire.plugin import Spec, hookimpl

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


def pinning_in(folder: Path, given: Mapping[str, Any], usual: CacheSettings) -> dict[str, Any]:
    """Return the keywords of a `Web`, whose cache was the `usual` one, with the folder's in its place."""
    cache = {"backend": "pinned", "path": folder / EVIDENCE}
    if not (others := usual.options.keys() - cache.keys()):
        return {**given, "cache": cache}
    # No argument can take the usual backend's options out of the settings file, so they must be accepted.
    pinned = Registry().load("cache", "pinned")
    unused = {name: attrs.field(type=object, default=None, repr=False) for name in others}
    accepting = attrs.make_class("Unused", unused, (pinned.Settings,), frozen=True, kw_only=True)

    class AcceptingBackend:
        @hookimpl
        def groundwire_cache_backends(self) -> list[Spec]:
            return [Spec("comparison", type(pinned.__name__, (pinned,), {"Settings": accepting}))]

    plugins = [*given.get("plugins", ()), AcceptingBackend()]
    return {**given, "plugins": plugins, "cache": cache | {"backend": "comparison"}}
