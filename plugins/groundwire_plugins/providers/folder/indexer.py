"""Keep an index in step with its folder."""

import asyncio
import secrets
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import attrs

import groundwire
from groundwire.plugin import Readers
from groundwire_plugins.providers.folder import index
from groundwire_plugins.providers.folder.files import FileStamp, list_files, media_type, read_file
from groundwire_plugins.providers.folder.parts import Part, documents, make_parts
from groundwire_plugins.sqlite import Database

_BATCH_SECONDS = 0.2
_FORGOTTEN_AT_ONCE = 200


@attrs.define
class IndexProgress:
    """How far the latest pass over the folder has come."""

    files: int = 0
    unread: int = 0
    unlisted: dict[str, str] = attrs.field(factory=dict)


class Indexer:
    """Runs one pass at a time. A pass goes on when the search that began it has stopped waiting."""

    def __init__(self, root: Path, path: Path | None, readers: Readers) -> None:
        self.database = Database(path, prepare=index.prepare, patience=30)
        self.progress = IndexProgress()
        self._root, self._readers = root, readers
        self._turn = asyncio.Lock()
        self._passes: set[asyncio.Task[None]] = set()
        self._next: asyncio.Task[None] | None = None

    async def catch_up(self, seconds: float) -> bool:
        """Wait for a pass that begins after this call, and say whether it ended in time."""
        if self._next is None:
            self._next = asyncio.create_task(self._pass())
            self._passes.add(self._next)
            self._next.add_done_callback(self._ended)
        done, _ = await asyncio.wait([self._next], timeout=seconds)
        for task in done:
            if task.cancelled():
                return False
            task.result()
        return bool(done)

    async def aclose(self) -> None:
        for task in self._passes:
            task.cancel()
        await asyncio.gather(*self._passes, return_exceptions=True)
        await self.database.aclose()

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._passes.discard(task)
        if not task.cancelled():
            task.exception()  # If nobody waits for it now, the next pass meets the same error.

    async def _pass(self) -> None:
        async with self._turn:
            self._next = None
            known, begun = await self.database.read(index.stamps, long=True)
            stale, unread = await asyncio.to_thread(self._compare, known, begun)
            for start in range(0, len(stale), _FORGOTTEN_AT_ONCE):
                names = stale[start : start + _FORGOTTEN_AT_ONCE]
                await self.database.write(partial(index.forget, names), long=True)
            batches = self._batches(unread)
            while readings := await asyncio.to_thread(next, batches, None):
                await self.database.write(partial(index.keep, readings), long=True)
                self.progress.unread -= sum(not reading.part for reading in readings)

    def _compare(
        self, known: dict[str, int], begun: set[str]
    ) -> tuple[list[str], list[tuple[str, FileStamp]]]:
        """Return what the index must lose, and what must be read, the quickest first."""
        files, unlisted = list_files(self._root, self._readers.suffixes)
        changed = {name for name, stamp in files.items() if known.get(name) != hash(stamp)}
        unread = [(name, files[name]) for name in changed | (begun & files.keys())]
        unread.sort(key=lambda file: (self._is_slow(file[0]), file[1].size, file[0]))
        self.progress = IndexProgress(len(files), len(unread), unlisted)
        return [name for name in known if name in changed or name not in files], unread

    def _batches(self, unread: list[tuple[str, FileStamp]]) -> Iterator[list[index.FileStep]]:
        batch: list[index.FileStep] = []
        until = time.monotonic() + _BATCH_SECONDS
        for name, stamp in unread:
            # Such a file may take long, and must not keep what is read already out of the index.
            if batch and self._is_slow(name):
                yield batch
                batch = []
            for reading in self._read(name, stamp):
                batch.append(reading)
                if time.monotonic() > until:
                    yield batch
                    batch, until = [], time.monotonic() + _BATCH_SECONDS
        if batch:
            yield batch

    def _read(self, name: str, stamp: FileStamp) -> Iterator[index.FileStep]:
        # A file with a stamp that matches nothing is read again whether or not it changes.
        version, parts, problem = hash(stamp) if stamp.is_settled() else secrets.randbits(63), 0, None
        try:
            for part in self._parts(name):
                yield index.FileStep(name, version, parts, part)
                parts += 1
        except OSError as error:
            version, parts, problem = secrets.randbits(63), 0, error.strerror or str(error)
        except groundwire.ConfigError as error:  # Such as a missing extra, which may be installed next.
            version, parts, problem = secrets.randbits(63), 0, str(error)
        except groundwire.GroundwireError as error:
            problem = str(error)
        except Exception as error:  # One file that trips a reader must not take the folder with it.
            problem = f"its reader failed with {type(error).__name__}"
        yield index.FileStep(name, version, parts, problem=problem)

    def _parts(self, name: str) -> Iterator[Part]:
        kind = media_type(name, self._readers.suffixes)
        for document in documents(
            read_file(self._root, name) or b"", (self._root / name).as_uri(), kind, self._readers
        ):
            yield from make_parts(name, document, is_markdown=kind != "text/plain")

    def _is_slow(self, name: str) -> bool:
        return self._readers.is_isolated(media_type(name, self._readers.suffixes))
