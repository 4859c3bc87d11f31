"""Spacing requests, across all the processes that share a cache."""

import asyncio
import time
from collections.abc import Callable
from typing import Any
from weakref import WeakValueDictionary

import attrs
import msgspec

from groundwire._runtime.cache import TolerantBackend
from groundwire.errors import BadRequest, GroundwireError, NoCredit, ProviderError, Throttled

# Requests do not arrive as evenly as they leave.
_MARGIN = 1.05

# No caller waits this long, so a later time comes from a damaged entry or a clock that jumped.
_LONGEST_QUEUE = 3600.0


class RateLimiter:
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


FAILURES_BEFORE_REST = 5
FIRST_REST_SECONDS = 30.0
LONGEST_REST_SECONDS = 600.0

_REMEMBER_SECONDS = 3600.0


@attrs.frozen(kw_only=True)
class Status:
    """Times are seconds since the epoch."""

    rest_until: float = 0.0
    """Until then it is asked only if no other provider can answer."""

    pause_until: float = 0.0
    """Until then it is not asked at all: it said so with `Retry-After`."""

    rate: float | None = None
    """Requests a second, from its rate headers."""


_WELL = Status()


class CircuitBreaker:
    """One provider's status, under one key."""

    def __init__(self, backend: TolerantBackend, key: str, clock: Callable[[], float]) -> None:
        self._backend = backend
        self._key = key
        self._clock = clock
        self._failures = 0
        self._rest_seconds = FIRST_REST_SECONDS

        self.status = _WELL
        """As last read or written here, which also serves while the cache is down."""

    async def refresh(self) -> Status:
        """Take in what other processes have learnt."""
        if held := await self._backend.get(self._key):
            try:
                self.status = msgspec.json.decode(held, type=Status)
            except msgspec.DecodeError:
                self.status = _WELL
        return self.status

    def is_resting(self) -> bool:
        """Say whether others should be asked first."""
        return self._clock() < max(self.status.rest_until, self.status.pause_until)

    def pause_left(self) -> float:
        """Return the seconds that it still wants to be left alone."""
        return max(0.0, self.status.pause_until - self._clock())

    async def succeeded(self, rate: float | None) -> None:
        """End any rest."""
        self._failures, self._rest_seconds = 0, FIRST_REST_SECONDS
        await self._change(rest_until=0.0, rate=rate or self.status.rate)

    async def failed(self, error: GroundwireError, rate: float | None) -> None:
        """Begin a rest after too many failures in a row, or at once when the credit is spent."""
        now = self._clock()
        changes = {"rate": rate or self.status.rate}
        if isinstance(error, ProviderError) and error.retryable and error.retry_after:
            changes["pause_until"] = now + min(error.retry_after, _REMEMBER_SECONDS)
        # A refused request says nothing of the provider's health, and a stated pause is rest enough.
        if not isinstance(error, BadRequest) and not (isinstance(error, Throttled) and error.retry_after):
            self._failures += 1
        if isinstance(error, NoCredit):
            changes["rest_until"] = now + LONGEST_REST_SECONDS
        elif self._failures >= FAILURES_BEFORE_REST and now >= self.status.rest_until:
            changes["rest_until"] = now + self._rest_seconds
            self._rest_seconds = min(self._rest_seconds * 2, LONGEST_REST_SECONDS)
        await self._change(**changes)

    async def _change(self, **changes: Any) -> None:
        if any(getattr(self.status, name) != value for name, value in changes.items()):
            self.status = attrs.evolve(self.status, **changes)
            await self._backend.set(self._key, msgspec.json.encode(self.status), _REMEMBER_SECONDS)
