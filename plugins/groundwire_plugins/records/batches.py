"""Group commit: writes that arrive together share one transaction."""

import asyncio
import copy
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_LARGEST = 64  # Keeps one commit on the loop to a few milliseconds.


class Batches(Generic[Item, Result]):
    """Hands `commit` the items that are waiting. It never waits for more, so a lone write is not delayed."""

    def __init__(self, commit: Callable[[list[Item]], Awaitable[Sequence[Result]]]) -> None:
        self._commit = commit
        self._waiting: deque[tuple[Item, asyncio.Future[Result]]] = deque()
        self._writer: asyncio.Task[None] | None = None

    def submit(self, item: Item) -> asyncio.Future[Result]:
        """Return the item's result. Cancelling that does not withdraw the item."""
        loop = asyncio.get_running_loop()
        result: asyncio.Future[Result] = loop.create_future()
        self._waiting.append((item, result))
        if self._writer is None or self._writer.done():
            self._writer = loop.create_task(self._write())
        return result

    async def drain(self) -> None:
        if self._writer is not None:
            await asyncio.wait([self._writer])

    async def _write(self) -> None:
        while self._waiting:
            batch = [self._waiting.popleft() for _ in range(min(len(self._waiting), _LARGEST))]
            try:
                results = await self._commit([item for item, _ in batch])
            except Exception as error:
                # Those behind would each wait as long again for the same failure.
                batch += self._waiting
                self._waiting.clear()
                for _, future in batch:
                    if not future.done():
                        own = copy.copy(error)
                        own.__cause__ = error.__cause__
                        future.set_exception(own)
            else:
                for (_, future), result in zip(batch, results, strict=True):
                    if not future.done():
                        future.set_result(result)
            if self._waiting:
                await asyncio.sleep(0)
