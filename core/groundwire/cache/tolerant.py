"""A cache backend whose failures cost speed and nothing else."""

import logging
import time
from collections.abc import Callable
from typing import Any

from groundwire.errors import ConfigError
from groundwire.plugin.cache import CacheBackend

log = logging.getLogger("groundwire")

RETRY_SECONDS = 2.0


class TolerantBackend:
    """Leaves a failing backend alone for a moment, during which it holds nothing."""

    def __init__(self, backend: CacheBackend[Any], redact: Callable[[str], str]) -> None:
        self._backend = backend
        self._redact = redact
        self._retry_at = 0.0

    async def get(self, key: str) -> bytes | None:
        """Return the value, or None."""
        value: bytes | None = await self._try(self._backend.get, key)
        return value

    async def set(self, key: str, value: bytes, ttl: float) -> None:
        """Keep the value if possible."""
        await self._try(self._backend.set, key, value, ttl)

    async def swap(self, key: str, expected: bytes | None, value: bytes | None, ttl: float) -> bool | None:
        """Compare and swap. None means that the backend is down, so nobody can be coordinated with."""
        swapped: bool | None = await self._try(self._backend.swap, key, expected, value, ttl)
        return swapped

    async def _try(self, operation: Callable[..., Any], *arguments: object) -> Any:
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
                cause = self._redact(f"{type(error).__name__}: {error}")  # redis-py's repr has no message.
                log.warning("The cache is down; calls go on without it. %s", cause)
            self._retry_at = time.monotonic() + RETRY_SECONDS
            return None
        if was_down and self._retry_at:
            log.info("The cache is back.")
            self._retry_at = 0.0
        return result
