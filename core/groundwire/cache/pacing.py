"""Spacing requests, across all the processes that share a cache."""

import asyncio
import time
from weakref import WeakValueDictionary

from groundwire.cache.tolerant import TolerantBackend
from groundwire.errors import Throttled

# Requests do not arrive as evenly as they leave.
_MARGIN = 1.05

# No caller waits this long, so a later time comes from a damaged entry or a clock that jumped.
_LONGEST_QUEUE = 3600.0


class Pacer:
    """Each key holds the time at which its queue will be empty, and each request moves that on."""

    def __init__(self, backend: TolerantBackend) -> None:
        self._backend = backend
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._while_down: dict[str, float] = {}

    async def wait(self, key: str, rate: float, *, deadline: float, burst: int = 1) -> None:
        """Wait for a turn, or raise `Throttled` at once if none comes before the deadline (in loop time)."""
        if not rate:
            return
        interval = _MARGIN / rate
        async with self._locks.setdefault(key, asyncio.Lock()):
            booked: bool | None = False
            while booked is False:
                held = await self._backend.get(key)
                now = time.time()
                queue = max(_seconds_until(held, now), self._while_down.get(key, 0.0) - now)
                delay = queue - (burst - 1) * interval
                if delay > 0 and delay >= deadline - asyncio.get_running_loop().time():
                    message = f"more calls are waiting than {rate:g} a second can serve in time"
                    raise Throttled(message, retry_after=delay)
                empty_at = now + queue + interval
                booked = await self._backend.swap(key, held, repr(empty_at).encode(), queue + interval + 1)
                if booked is False:
                    await asyncio.sleep(0)
            if booked is None:
                self._while_down = {k: at for k, at in self._while_down.items() if at > now} | {key: empty_at}
        if delay > 0:
            await asyncio.sleep(delay)


def _seconds_until(held: bytes | None, now: float) -> float:
    try:
        seconds = float(held or 0) - now
    except ValueError:
        return 0.0
    return seconds if 0 < seconds < _LONGEST_QUEUE else 0.0
