"""Operations that arrive together share one transaction, or one round trip."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Batches(Generic[Item, Result]):
    """Hands `run` the items that are waiting. It never waits for more, so a lone one is not delayed."""

    def __init__(self, run: Callable[[list[Item]], Awaitable[Sequence[Result]]], largest: int) -> None:
        self._run, self._largest = run, largest
        self._waiting: deque[tuple[Item, asyncio.Future[Result]]] = deque()
        self._worker: asyncio.Task[None] | None = None
        self._running = self._ended = 0

    @property
    def is_idle(self) -> bool:
        return self._worker is None or self._worker.done()

    def submit(self, item: Item) -> asyncio.Future[Result]:
        """Return the item's result. Cancelling that does not withdraw the item."""
        loop = asyncio.get_running_loop()
        result: asyncio.Future[Result] = loop.create_future()
        self._waiting.append((item, result))
        if self.is_idle:
            self._worker = loop.create_task(self._work())
        return result

    async def drain(self) -> None:
        """Wait for the items that have been submitted so far."""
        target = self._ended + self._running + len(self._waiting)
        while self._ended < target:  # noqa: ASYNC110 - rare, and cheaper for the others than an event
            await asyncio.sleep(0.001)

    async def _work(self) -> None:
        while self._waiting:
            self._running = min(len(self._waiting), self._largest)
            batch = [self._waiting.popleft() for _ in range(self._running)]
            try:
                results = await self._run([item for item, _ in batch])
            except Exception as error:
                # Those behind would each wait as long again for the same failure.
                batch += self._waiting
                self._waiting.clear()
                for _, future in batch:
                    if not future.done():
                        future.set_exception(error)
            else:
                for (_, future), result in zip(batch, results, strict=True):
                    if not future.done():
                        future.set_result(result)
            self._ended, self._running = self._ended + len(batch), 0
            if self._waiting:
                await asyncio.sleep(0)
