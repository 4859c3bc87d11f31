"""Threads and memory, shared out so that big pages wait for each other and small ones for nobody."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from groundwire.errors import TooLarge

T = TypeVar("T")

SHARED_BYTES = 64_000_000
"""What all bodies in hand may take before downloads pause."""

_NEVER_PAUSED_BELOW = 500_000


class ThreadQuota:
    """A share of the loop's worker threads."""

    def __init__(self, threads: int) -> None:
        self._free = asyncio.Semaphore(threads)

    async def run(self, job: Callable[[], T]) -> T:
        """Run a blocking job. It keeps its place until it ends, even if its caller has given up."""
        await self._free.acquire()
        running = asyncio.get_running_loop().run_in_executor(None, job)
        running.add_done_callback(self._release)
        return await asyncio.shield(running)

    def _release(self, running: asyncio.Future[Any]) -> None:
        self._free.release()
        if not running.cancelled():
            running.exception()  # Or asyncio would log the error of an abandoned job.


class ThreadQuotas:
    """Together they leave some of the loop's threads for others."""

    def __init__(self) -> None:
        self.lookups = ThreadQuota(6)
        self.pdfs = ThreadQuota(3)
        self._small, self._medium, self._large = ThreadQuota(3), ThreadQuota(1), ThreadQuota(1)

    def for_size(self, size: int) -> ThreadQuota:
        """Choose the lane for work on a text. A parsed page takes many times its size in memory."""
        return self._small if size < 1_000_000 else self._medium if size < 4_000_000 else self._large


class MemoryQuota:
    """Counts the bytes of bodies from their download until they are read."""

    def __init__(self) -> None:
        self.used = 0
        self.freed = asyncio.Event()

        self.overdrawn: PageQuota | None = None
        """One download may go on when memory is short, or all could be waiting for each other."""

    @contextmanager
    def share(self, limit: int) -> Iterator["PageQuota"]:
        """Hold the bytes of one page."""
        share = PageQuota(self, limit)
        try:
            yield share
        finally:
            self.used -= share.size
            if self.overdrawn is share:
                self.overdrawn = None
            self.freed.set()


class PageQuota:
    """What one page's downloads have taken."""

    def __init__(self, memory: MemoryQuota, limit: int) -> None:
        self.limit = limit
        self.size = 0
        self._memory = memory

    async def take(self, size: int) -> None:
        """Count more bytes, waiting while memory is short."""
        memory = self._memory
        self.size += size
        memory.used += size
        if self.size > self.limit:
            raise self.too_large()
        while self.size > _NEVER_PAUSED_BELOW and memory.used > SHARED_BYTES:
            memory.overdrawn = memory.overdrawn or self
            if memory.overdrawn is self:
                return
            memory.freed.clear()
            await memory.freed.wait()

    def too_large(self) -> TooLarge:
        """Return the error for a page past the limit."""
        return TooLarge(f"The page is larger than {self.limit / 1e6:g} MB (fetch.max_mb).")
