"""The contract of a cache backend."""

from abc import ABC, abstractmethod

from groundwire.plugin.base import Plugin, S


class CacheBackend(Plugin[S], ABC):
    """Three atomic operations on expiring keys, on which the core builds caching, leases, pacing and rests.

    A backend may drop any key early to stay within its size, and may raise anything when it is down:
    the core then carries on without it for a moment. A `PermissionError` says that its login was refused,
    which stops `web.check()`.
    """

    @abstractmethod
    async def get(self, key: str) -> bytes | None:
        """Return the value, or None if there is none or it has expired."""

    @abstractmethod
    async def set(self, key: str, value: bytes, ttl: float) -> None:
        """Keep the value for `ttl` seconds."""

    @abstractmethod
    async def swap(self, key: str, expected: bytes | None, value: bytes | None, ttl: float) -> bool:
        """Write `value` only if the key holds `expected`, and say whether it did. None means absent."""
