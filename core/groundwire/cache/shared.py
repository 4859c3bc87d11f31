"""Answers that callers share: through the cache, and while in flight, across processes."""

import asyncio
import math
import os
import zlib
from collections.abc import Awaitable, Callable
from functools import cache
from itertools import count
from struct import Struct
from typing import Any, Generic, TypeVar

import attrs
import msgspec

from groundwire.cache.flights import Flights
from groundwire.cache.tolerant import TolerantBackend

T = TypeVar("T")

LEASE_SECONDS = 4.0
"""How long a dead process can keep others waiting. A live one renews its lease."""

# A key holds either a lease or an answer, so writing the answer also ends the lease.
_LEASE = b"Lease"  # Long enough that damaged bytes are not waited for.
_ANSWER = b"A"
_HEADER = Struct("<cddI")  # kind, stored at, fresh until, checksum of the rest


@attrs.frozen
class Made(Generic[T]):
    """A new answer, and how long it may be reused."""

    value: T

    ttl: float
    """Seconds for which it is served as it is."""

    keep: float = 0.0
    """Seconds for which it is held at least, to be revalidated once it is stale."""

    personal: bool = False
    """Its maker's own limits cut it short, so nobody else is given it."""


Producer = Callable[[T | None], Awaitable[Made[T]]]


class SharedCache:
    """Gets each answer once. Errors are never kept."""

    def __init__(self, backend: TolerantBackend, clock: Callable[[], float]) -> None:
        self._backend = backend
        self._clock = clock
        self._flights = Flights()
        self._lease_prefix = _LEASE + os.urandom(12)
        self._lease_numbers = count()

    async def peek(self, key: str, kind: type[T]) -> T | None:
        """Return what is held, however old."""
        return self._open(await self._backend.get(key), kind, math.inf)[0]

    async def obtain(
        self,
        key: str,
        kind: type[T],
        produce: Producer[T],
        *,
        max_age: float,
        deadline: float,
        fresh: bool = False,
    ) -> tuple[T, bool]:
        """Return the answer, and whether it came from the cache or from another caller's request.

        `produce` is given the stale answer, if one is held. A `max_age` of 0 leaves the cache out;
        `fresh` does not read it, but renews it.
        """
        held = None
        if max_age and not fresh:
            held = await self._backend.get(key)
            value, is_fresh = self._open(held, kind, max_age)
            if value is not None and is_fresh:
                return value, True

        async def get_once() -> tuple[Made[T], bool]:
            if max_age and not fresh:
                return await self._under_lease(key, kind, produce, max_age, held)
            made = await produce(None)
            if max_age:
                await self._store(key, made)
            return made, False

        while True:
            (made, cached), followed = await self._flights.share((key, fresh), get_once, deadline)
            if not (followed and made.personal):
                return made.value, cached or followed

    async def _under_lease(
        self, key: str, kind: type[T], produce: Producer[T], max_age: float, held: bytes | None
    ) -> tuple[Made[T], bool]:
        lease = b"%b%d" % (self._lease_prefix, next(self._lease_numbers))
        pause = 0.005
        while True:
            value, is_fresh = self._open(held, kind, max_age)
            if value is not None and is_fresh:
                return Made(value, 0), True
            is_leased = held is not None and held.startswith(_LEASE)
            if not is_leased and await self._claim(key, held, lease):
                break
            await asyncio.sleep(pause)
            pause = min(pause * 1.5, 0.1)
            held = await self._backend.get(key)

        renewal = _Renewal(self._backend, key, lease)
        try:
            made = await produce(value)
        except BaseException:
            renewal.stop()
            # The stale answer goes back: it can still be revalidated, or serve offline.
            await self._backend.swap(key, lease, None if value is None else held, max_age)
            raise
        renewal.stop()
        if not await self._store(key, made):
            await self._backend.swap(key, lease, None, LEASE_SECONDS)
        return made, False

    async def _claim(self, key: str, held: bytes | None, lease: bytes) -> bool:
        try:
            return await self._backend.swap(key, held, lease, LEASE_SECONDS) is not False
        except asyncio.CancelledError:
            # The claim may go through all the same, and others would wait for it to lapse.
            await self._backend.swap(key, lease, None, LEASE_SECONDS)
            raise

    async def _store(self, key: str, made: Made[Any]) -> bool:
        lifetime = 0 if made.personal else max(made.ttl, made.keep)
        if lifetime > 0:
            # JSON, because MessagePack would drop the offset that decides a date's calendar day.
            now, body = self._clock(), msgspec.json.encode(made.value)
            header = _HEADER.pack(_ANSWER, now, now + made.ttl, zlib.crc32(body))
            await self._backend.set(key, header + body, lifetime)
        return lifetime > 0

    def _open(self, held: bytes | None, kind: type[T], max_age: float) -> tuple[T | None, bool]:
        """Return the answer in a key's bytes and whether it is fresh. Damaged bytes hold none."""
        if held is None or not held.startswith(_ANSWER) or len(held) < _HEADER.size:
            return None, False
        _, stored_at, fresh_until, checksum = _HEADER.unpack_from(held)
        body = memoryview(held)[_HEADER.size :]
        if zlib.crc32(body) != checksum:
            return None, False
        try:
            value: T = _decoder(kind).decode(body)  # type: ignore[arg-type]
        except msgspec.DecodeError:
            return None, False
        return value, self._clock() < min(fresh_until, stored_at + max_age)


class _Renewal:
    """Keeps a lease alive. Most requests end before the first renewal, and pay only for a timer."""

    def __init__(self, backend: TolerantBackend, key: str, lease: bytes) -> None:
        self._backend, self._key, self._lease = backend, key, lease
        self._schedule()

    def stop(self) -> None:
        self._timer.cancel()

    def _schedule(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(LEASE_SECONDS / 4, self._renew)

    def _renew(self) -> None:
        self._task = asyncio.create_task(
            self._backend.swap(self._key, self._lease, self._lease, LEASE_SECONDS)
        )
        self._schedule()


@cache
def _decoder(kind: type[T]) -> msgspec.json.Decoder[T]:
    return msgspec.json.Decoder(kind)
