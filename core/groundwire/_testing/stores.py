"""What the contracts of cache backends and record stores share."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from groundwire._contracts.plugin import Plugin

P = TypeVar("P", bound=Plugin[Any])


class StoreContract(ABC, Generic[P]):
    """Runs each test on an event loop of its own, so that no pytest plugin is needed."""

    shared: ClassVar[bool] = True
    """Whether two instances that one test makes see the same data. False for a store in memory."""

    _skipped_seconds = 0.0

    @abstractmethod
    def make(self, home: Path, clock: Callable[[], float]) -> P:
        """Return an instance, as `make_plugin` does. Each test has its own `home`, and must start empty."""

    def clock(self) -> float:
        """Return the time, and any that the test has skipped."""
        return time.time() + self._skipped_seconds

    def skip_time(self, seconds: float) -> None:
        """Move `clock` on."""
        self._skipped_seconds += seconds


def scenario(test: Callable[..., Awaitable[None]]) -> Callable[..., None]:
    """Make a pytest test of a method that takes an instance and, if it asks, a second on the same data."""

    def run(self: StoreContract[Any], tmp_path: Path) -> None:
        async def main() -> None:
            first = self.make(tmp_path, self.clock)
            second = self.make(tmp_path, self.clock) if self.shared else first
            try:
                await test(*(self, first, second)[: test.__code__.co_argcount])
            finally:
                for instance in {first, second}:
                    await instance.aclose()

        asyncio.run(main())

    return run
