"""Answers that callers share: through the cache, and while in flight, across processes."""

import asyncio
import copy
import logging
import math
import os
import time
import zlib
from collections.abc import Awaitable, Callable, Hashable
from contextvars import Context
from functools import cache
from hashlib import blake2b
from itertools import count
from struct import Struct
from typing import Any, Generic, TypeVar

import attrs
import msgspec

from groundwire._contracts.stores import CacheBackend, PinningBackend
from groundwire.errors import ConfigError, DeadlineExceeded, GroundwireError, Refused, StoreError

T = TypeVar("T")

# Raise it when what is cached changes its meaning: old entries then simply miss. A pinned cache keeps its
# hits and pages whatever the number, so what is cached may only gain fields that have defaults.
_LAYOUT = 3

_encode = msgspec.msgpack.Encoder(enc_hook=repr).encode


def digest(kind: str, *parts: object) -> str:
    """Name everything that changes an answer. Pinned caches keep hits under it, so it must never change."""
    return f"{kind}:{blake2b(_encode((1, parts)), digest_size=16).hexdigest()}"


def cache_key(kind: str, *parts: object) -> str:
    """Return `KIND:DIGEST:LAYOUT`. Nothing can be read back out of it."""
    return f"{digest(kind, *parts)}:{_LAYOUT}"


log = logging.getLogger("groundwire")

RETRY_SECONDS = 2.0


class TolerantBackend:
    """Leaves a failing backend alone for a moment, during which it holds nothing."""

    def __init__(self, backend: CacheBackend[Any], redact: Callable[[str], str]) -> None:
        self._backend = backend
        self._redact = redact
        self._retry_at = 0.0

    def get(self, key: str) -> Awaitable[bytes | None]:
        """Return the value, or None."""
        return self._try(self._backend.get, key)

    def set(self, key: str, value: bytes, ttl: float) -> Awaitable[None]:
        """Keep the value if possible."""
        return self._try(self._backend.set, key, value, ttl)

    def swap(
        self, key: str, expected: bytes | None, value: bytes | None, ttl: float
    ) -> Awaitable[bool | None]:
        """Compare and swap. None means that the backend is down, so nobody can be coordinated with."""
        return self._try(self._backend.swap, key, expected, value, ttl)

    async def check(self) -> None:
        """Use each operation once. A `PermissionError` becomes a `ConfigError`, and others a `StoreError`."""
        backend, key = self._backend, f"check:{os.urandom(8).hex()}"
        if isinstance(backend, PinningBackend):
            try:
                await backend.pins("")
            except StoreError as error:  # No call can go on without it.
                raise ConfigError(str(error)) from None
        try:
            await backend.set(key, b"set", 60)
            swapped = await backend.swap(key, b"set", b"swapped", 60)
            held = await backend.get(key)
            await backend.swap(key, held, None, 60)
        except ConfigError:
            raise
        except PermissionError as error:
            raise ConfigError(f"The cache cannot be used. {self._redact(str(error))}") from None
        except Exception as error:
            raise StoreError(f"The cache is down, so calls go on without it. {self._cause(error)}") from None
        if not swapped or held != b"swapped":
            raise StoreError("The cache does not keep what it is given. Check its size limit.")

    def _cause(self, error: Exception) -> str:
        return self._redact(f"{type(error).__name__}: {error}")  # redis-py's repr has no message.

    async def _try(self, operation: Callable[..., Awaitable[T]], *arguments: object) -> T | None:
        was_down = self._retry_at
        if was_down:
            if time.monotonic() < was_down:
                return None
            # One call finds out whether it is back, so that the others do not wait for its timeout too.
            self._retry_at = time.monotonic() + RETRY_SECONDS
        try:
            result = await operation(*arguments)
        except ConfigError:
            raise
        except Exception as error:
            if not self._retry_at:
                log.warning("The cache is down; calls go on without it. %s", self._cause(error))
            self._retry_at = time.monotonic() + RETRY_SECONDS
            return None
        if was_down and self._retry_at:
            log.info("The cache is back.")
            self._retry_at = 0.0
        return result


# These say something about the caller who led, and nothing about the answer.
_PERSONAL = (Refused, StoreError, DeadlineExceeded)


LEASE_SECONDS = 4.0
"""How long a dead process can keep others waiting. A live one renews its lease."""

# A key holds either a lease or an answer, so writing the answer also ends the lease.
_LEASE = b"Lease"  # Long enough that damaged bytes are not waited for.
_ANSWER = b"A"
_HEADER = Struct("<cddI")  # kind, stored at, fresh until, checksum of the rest


@attrs.frozen
class Produced(Generic[T]):
    """A new answer, and how long it may be reused."""

    value: T

    ttl: float
    """Seconds for which it is served as it is."""

    keep: float = 0.0
    """Seconds for which it is held at least, to be revalidated once it is stale."""

    personal: bool = False
    """Its maker's own limits cut it short, so nobody else is given it."""


Producer = Callable[[T | None], Awaitable[Produced[T]]]


@attrs.define
class SingleFlight:
    """One piece of work in this process. The first caller leads and pays, and the others follow."""

    task: asyncio.Task[Any]
    followers: int = 0
    orphaned: bool = False

    def end_if_unwanted(self) -> None:
        if self.orphaned and not self.followers:
            self.task.cancel()

    async def follow(self) -> Produced[Any] | None:
        """Return the leader's answer, or None if what ended or limited it concerns the leader alone."""
        self.followers += 1
        try:
            await asyncio.wait([self.task])
        finally:
            self.followers -= 1
            self.end_if_unwanted()
        if self.task.cancelled() or isinstance(error := self.task.exception(), _PERSONAL):
            return None
        if isinstance(error, GroundwireError):
            raise copy.copy(error)
        made: Produced[Any] = self.task.result()[0]
        return None if made.personal else made

    async def abandon(self, deadline: float) -> None:
        """Let the work go on while others want it. The leader stays so that its record has the attempts."""
        self.orphaned = True
        self.end_if_unwanted()
        timer = asyncio.get_running_loop().call_at(deadline, self.task.cancel)
        await asyncio.gather(self.task, return_exceptions=True)
        timer.cancel()


class SharedCache:
    """Gets each answer once. Errors are never kept."""

    def __init__(self, backend: TolerantBackend, clock: Callable[[], float]) -> None:
        self._backend = backend
        self.clock = clock
        self._flights: dict[Hashable, SingleFlight] = {}
        self._leases: dict[bytes, str] = {}
        self._renewal: asyncio.Task[None] | None = None
        self._lease_prefix = _LEASE + os.urandom(12)
        self._lease_numbers = count()

    def page_key(self, key: str, url: str) -> str:
        """Return the key to use for a page. A pinned cache must find it whatever the settings."""
        return key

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

        while (flight := self._flights.get((key, fresh))) and not flight.task.done():
            if made := await flight.follow():
                return made.value, True
        if max_age and not fresh:
            work = self._under_lease(key, kind, produce, max_age, held)
        else:
            work = self._afresh(key if max_age else None, produce)
        flight = self._flights[key, fresh] = SingleFlight(asyncio.create_task(work))
        try:
            own, cached = await asyncio.shield(flight.task)
        except asyncio.CancelledError:
            await flight.abandon(deadline)
            raise
        finally:
            if self._flights.get((key, fresh)) is flight:
                del self._flights[key, fresh]
        return own.value, cached

    async def _afresh(self, key: str | None, produce: Producer[T]) -> tuple[Produced[T], bool]:
        made = await produce(None)
        if key:
            await self._store(key, made)
        return made, False

    async def _under_lease(
        self, key: str, kind: type[T], produce: Producer[T], max_age: float, held: bytes | None
    ) -> tuple[Produced[T], bool]:
        lease = b"%b%d" % (self._lease_prefix, next(self._lease_numbers))
        pause = 0.005
        while True:
            value, is_fresh = self._open(held, kind, max_age)
            if value is not None and is_fresh:
                return Produced(value, 0), True
            is_leased = held is not None and held.startswith(_LEASE)
            if not is_leased and await self._claim(key, held, lease):
                break
            await asyncio.sleep(pause)
            pause = min(pause * 1.5, 0.1)
            held = await self._backend.get(key)

        self._leases[lease] = key
        self._renewal = self._renewal or asyncio.create_task(self._renew_leases(), context=Context())
        try:
            made = await produce(value)
        except BaseException:
            del self._leases[lease]
            # The stale answer goes back: it can still be revalidated, or serve offline.
            await self._backend.swap(key, lease, None if value is None else held, max_age)
            raise
        del self._leases[lease]
        if not await self._store(key, made):
            await self._backend.swap(key, lease, None, LEASE_SECONDS)
        return made, False

    async def _renew_leases(self) -> None:
        """One task serves all, and renews only a lease that it sees twice: most requests end before that."""
        try:
            while self._leases:
                seen = list(self._leases.items())
                await asyncio.sleep(LEASE_SECONDS / 4)
                due = [(key, lease) for lease, key in seen if lease in self._leases]
                await asyncio.gather(
                    *(self._backend.swap(key, lease, lease, LEASE_SECONDS) for key, lease in due)
                )
        finally:
            self._renewal = None

    async def _claim(self, key: str, held: bytes | None, lease: bytes) -> bool:
        try:
            return await self._backend.swap(key, held, lease, LEASE_SECONDS) is not False
        except asyncio.CancelledError:
            # The claim may go through all the same, and others would wait for it to lapse.
            await self._backend.swap(key, lease, None, LEASE_SECONDS)
            raise

    async def _store(self, key: str, made: Produced[Any]) -> bool:
        lifetime = 0 if made.personal else max(made.ttl, made.keep)
        if lifetime > 0:
            # JSON, because MessagePack would drop the offset that decides a date's calendar day.
            now, body = self.clock(), msgspec.json.encode(made.value)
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
        return value, self.clock() < min(fresh_until, stored_at + max_age)


@cache
def _decoder(kind: type[T]) -> msgspec.json.Decoder[T]:
    return msgspec.json.Decoder(kind)
