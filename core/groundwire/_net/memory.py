"""Memory for downloads, shared out so that big pages wait for each other and small ones for nobody."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from groundwire.errors import TooLarge

SHARED_BYTES = 64_000_000
"""What all bodies in hand may take before downloads pause."""

_NEVER_PAUSED_BELOW = 500_000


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
            self.used -= share.size + share.window
            if self.overdrawn is share:
                self.overdrawn = None
            self.freed.set()


class PageQuota:
    """What one page's downloads have taken."""

    def __init__(self, memory: MemoryQuota, limit: int) -> None:
        self.limit = limit
        self.size = self.window = 0
        self._memory = memory

    async def take(self, size: int) -> None:
        """Count more bytes, waiting while memory is short."""
        self.size += size
        self._memory.used += size
        if self.size > self.limit:
            raise self.too_large()
        if self.size > _NEVER_PAUSED_BELOW:
            await self.wait_for_room()

    def hold_window(self, size: int) -> None:
        """Count a decompressor's own memory, which is no part of the page's size."""
        self._memory.used += max(size - self.window, 0)
        self.window = max(size, self.window)

    async def wait_for_room(self) -> None:
        """Wait while memory is short."""
        memory = self._memory
        while memory.used > SHARED_BYTES:
            memory.overdrawn = memory.overdrawn or self
            if memory.overdrawn is self:
                return
            memory.freed.clear()
            await memory.freed.wait()

    def too_large(self) -> TooLarge:
        """Return the error for a page past the limit."""
        return TooLarge(f"The page is larger than {self.limit / 1e6:g} MB (fetch.max_mb).")
