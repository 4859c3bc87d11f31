"""A cache in this process's memory."""

from collections import OrderedDict
from typing import Annotated

import attrs
from msgspec import Meta

from groundwire.plugin import CacheBackend, Context
from groundwire_plugins.caches import LARGEST_SHARE, SMALL_BYTES

_OVERHEAD = 280  # What Python spends on an entry beside its key and value.


@attrs.frozen(kw_only=True)
class MemoryCacheSettings:
    max_mb: Annotated[float, Meta(ge=1)] = 64


class _Shelf:
    """Entries within a size, of which the least recently used goes first."""

    def __init__(self, capacity: float) -> None:
        self._entries: OrderedDict[str, tuple[bytes, float]] = OrderedDict()
        self._room = capacity

    def get(self, key: str, now: float) -> bytes | None:
        value, expires = self._entries.get(key, (None, now))
        if expires <= now:
            self.drop(key)
            return None
        self._entries.move_to_end(key)
        return value

    def put(self, key: str, value: bytes, expires: float) -> None:
        self._entries[key] = value, expires
        self._room -= len(key) + len(value) + _OVERHEAD
        while self._room < 0:
            self.drop(next(iter(self._entries)))

    def drop(self, key: str) -> None:
        if entry := self._entries.pop(key, None):
            self._room += len(key) + len(entry[0]) + _OVERHEAD


class MemoryCache(CacheBackend[MemoryCacheSettings]):
    """Small values have a share of their own, so that results never push them out."""

    def __init__(self, context: Context[MemoryCacheSettings]) -> None:
        super().__init__(context)
        capacity = self.settings.max_mb * 1e6
        self._largest = capacity / LARGEST_SHARE
        self._small, self._large = _Shelf(capacity / 16), _Shelf(capacity * 15 / 16)

    async def get(self, key: str) -> bytes | None:
        now = self.context.clock()
        return self._large.get(key, now) or self._small.get(key, now)

    async def set(self, key: str, value: bytes | None, ttl: float) -> None:
        self._small.drop(key)
        self._large.drop(key)
        if value is not None and len(value) <= self._largest:
            shelf = self._small if len(value) <= SMALL_BYTES else self._large
            shelf.put(key, value, self.context.clock() + ttl)

    async def swap(self, key: str, expected: bytes | None, value: bytes | None, ttl: float) -> bool:
        # Atomic, as neither call gives way to the loop.
        if await self.get(key) != expected:
            return False
        await self.set(key, value, ttl)
        return True
