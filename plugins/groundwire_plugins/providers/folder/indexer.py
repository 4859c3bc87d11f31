"""Keep an index in step with its folder."""

import asyncio
import time
from collections import deque
from functools import partial
from pathlib import Path

import attrs

import groundwire
from groundwire_plugins.providers.folder import index
from groundwire_plugins.providers.folder.files import Stamp, list_files, media_type, read_file
from groundwire_plugins.providers.folder.passages import make_entry
from groundwire_plugins.sqlite import Database

_BATCH_SECONDS = 0.2
_FILE_SECONDS = 30
_FORGOTTEN_AT_ONCE = 200


@attrs.define
class Progress:
    """How far the latest pass over the folder has come."""

    files: int = 0
    unread: int = 0
    unlisted: dict[str, str] = attrs.field(factory=dict)


class Indexer:
    """Runs one pass at a time. A pass goes on when the search that began it has stopped waiting."""

    def __init__(self, root: Path, path: Path | None) -> None:
        self.database = Database(path, prepare=index.prepare, patience=30)
        self.progress = Progress()
        self._root = root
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
            known = await self.database.read(index.stamps, long=True)
            stale, unread = await asyncio.to_thread(self._compare, known)
            for start in range(0, len(stale), _FORGOTTEN_AT_ONCE):
                names = stale[start : start + _FORGOTTEN_AT_ONCE]
                await self.database.write(partial(index.forget, names), long=True)
            while unread:
                readings = await asyncio.to_thread(self._read_some, unread)
                await self.database.write(partial(index.keep, readings), long=True)
                self.progress.unread = len(unread)

    def _compare(self, known: dict[str, int | None]) -> tuple[list[str], deque[tuple[str, Stamp]]]:
        """Return what the index must lose, and what must be read, the quickest first."""
        files, unlisted = list_files(self._root)
        changed = {name: stamp for name, stamp in files.items() if known.get(name) != hash(stamp)}
        self.progress = Progress(len(files), len(changed), unlisted)
        unread = sorted(changed.items(), key=lambda file: (_is_pdf(file[0]), file[1].size))
        return [name for name in known if name in changed or name not in files], deque(unread)

    def _read_some(self, unread: deque[tuple[str, Stamp]]) -> list[index.Reading]:
        readings, until = [self._read(*unread.popleft())], time.monotonic() + _BATCH_SECONDS
        # A PDF may take long, and must not keep what is read already out of the index.
        while unread and time.monotonic() < until and not _is_pdf(unread[0][0]):
            readings.append(self._read(*unread.popleft()))
        return readings

    def _read(self, name: str, stamp: Stamp) -> index.Reading:
        reading = partial(index.Reading, name, hash(stamp) if stamp.is_settled() else None)
        kind = media_type(name)
        try:
            body = read_file(self._root, name)
            if not body or body.isspace():
                return reading()
            document = groundwire.read_document(
                body,
                (self._root / name).as_uri(),
                content_type=kind,
                deadline=time.monotonic() + _FILE_SECONDS,
            )
        except OSError as error:
            return index.Reading(name, None, problem=error.strerror or str(error))
        except groundwire.GroundwireError as error:
            return reading(problem=str(error))
        except Exception as error:  # One file that trips a reader must not take the folder with it.
            return reading(problem=f"its reader failed with {type(error).__name__}")
        return reading(make_entry(name, document, is_markdown=kind != "text/plain"))


def _is_pdf(name: str) -> bool:
    return media_type(name) == "application/pdf"
