"""What the processes that share a cache know of a provider's state."""

from collections.abc import Callable
from typing import Any

import attrs
import msgspec

from groundwire.cache.tolerant import TolerantBackend
from groundwire.errors import BadRequest, GroundwireError, NoCredit, ProviderError, Throttled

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


class Health:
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
