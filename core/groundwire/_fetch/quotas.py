"""Threads, shared out so that big pages wait for each other and small ones for nobody."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


class ThreadQuota:
    """A share of the loop's worker threads."""

    def __init__(self, threads: int) -> None:
        self._free = asyncio.Semaphore(threads)

    async def run(self, job: Callable[[], T], timeout: float | None = None) -> T:
        """Run a blocking job, timed from its start. It keeps its place until it ends, even if given up."""
        await self._free.acquire()
        running = asyncio.get_running_loop().run_in_executor(None, job)
        running.add_done_callback(self._release)
        return await asyncio.wait_for(asyncio.shield(running), timeout)

    def _release(self, running: asyncio.Future[Any]) -> None:
        self._free.release()
        if not running.cancelled():
            running.exception()  # Or asyncio would log the error of an abandoned job.


class ThreadQuotas:
    """Together they leave some of the loop's threads for others."""

    def __init__(self) -> None:
        self.lookups = ThreadQuota(6)
        self.workers = ThreadQuota(3)
        self._small, self._medium, self._large = ThreadQuota(3), ThreadQuota(1), ThreadQuota(1)

    def for_size(self, size: int) -> ThreadQuota:
        """Choose the lane for work on a text. A parsed page takes many times its size in memory."""
        return self._small if size < 1_000_000 else self._medium if size < 4_000_000 else self._large
