"""A cache backend whose failures cost speed and nothing else."""

import logging
import os
import time
from collections.abc import Callable
from typing import Any

from groundwire.errors import ConfigError, StoreError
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

    async def check(self) -> None:
        """Use each operation once. A `PermissionError` becomes a `ConfigError`, and others a `StoreError`."""
        backend, key = self._backend, f"check:{os.urandom(8).hex()}"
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
                log.warning("The cache is down; calls go on without it. %s", self._cause(error))
            self._retry_at = time.monotonic() + RETRY_SECONDS
            return None
        if was_down and self._retry_at:
            log.info("The cache is back.")
            self._retry_at = 0.0
        return result
