"""Identical calls in flight in this process share one piece of work."""

import asyncio
import copy
from collections.abc import Callable, Coroutine, Hashable
from typing import Any, TypeVar

import attrs

from groundwire.errors import DeadlineExceeded, GroundwireError, Refused, StoreError

T = TypeVar("T")

# These say something about the caller who led, and nothing about the answer.
_PERSONAL = (Refused, StoreError, DeadlineExceeded)


@attrs.define
class _Flight:
    task: asyncio.Task[Any]
    followers: int = 0
    orphaned: bool = False

    def end_if_unwanted(self) -> None:
        if self.orphaned and not self.followers:
            self.task.cancel()


class Flights:
    """The first caller leads and pays. No caller's cancellation, deadline or refusal reaches another."""

    def __init__(self) -> None:
        self._flights: dict[Hashable, _Flight] = {}

    async def share(
        self, key: Hashable, work: Callable[[], Coroutine[Any, Any, T]], deadline: float
    ) -> tuple[T, bool]:
        """Return the work's result, and whether another caller did it."""
        while (flight := self._flights.get(key)) and not flight.task.done():
            flight.followers += 1
            try:
                await asyncio.wait([flight.task])
            finally:
                flight.followers -= 1
                flight.end_if_unwanted()
            if flight.task.cancelled() or isinstance(error := flight.task.exception(), _PERSONAL):
                continue
            if isinstance(error, GroundwireError):
                raise copy.copy(error)
            return flight.task.result(), True
        return await self._lead(key, work, deadline), False

    async def _lead(self, key: Hashable, work: Callable[[], Coroutine[Any, Any, T]], deadline: float) -> T:
        loop = asyncio.get_running_loop()
        task = loop.create_task(work())
        flight = self._flights[key] = _Flight(task)
        try:
            return await asyncio.shield(task)
        except asyncio.CancelledError:
            # The work goes on while others want it, and the leader stays so that its record has the attempts.
            flight.orphaned = True
            flight.end_if_unwanted()
            timer = loop.call_at(deadline, task.cancel)
            await asyncio.gather(task, return_exceptions=True)
            timer.cancel()
            raise
        finally:
            if self._flights.get(key) is flight:
                del self._flights[key]
