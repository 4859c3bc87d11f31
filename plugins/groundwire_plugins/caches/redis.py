"""A cache in Redis or Valkey, shared by any number of machines."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any
from urllib.parse import urlsplit

import attrs
from msgspec import Meta
from redis.asyncio import Redis
from redis.asyncio.client import Pipeline
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import (
    AuthenticationError,
    ConnectionError as ConnectionLost,
    NoPermissionError,
    ResponseError,
)

from groundwire import ConfigError
from groundwire.plugin import CacheBackend, Context
from groundwire_plugins.batches import Batches

# An empty argument means absent, and any other is a value behind a one-byte mark.
_SWAP = """
local held = redis.call('GET', KEYS[1])
if (held and '=' .. held or '') ~= ARGV[1] then return 0 end
if ARGV[2] == '' then redis.call('DEL', KEYS[1])
else redis.call('SET', KEYS[1], string.sub(ARGV[2], 2), 'PX', ARGV[3]) end
return 1
"""

_Swap = tuple[str, bytes | None, bytes | None, int]


@attrs.frozen(kw_only=True)
class RedisSettings:
    url: str = attrs.field(repr=False)
    prefix: str = "groundwire:"
    timeout: Annotated[float, Meta(gt=0)] = 1


class RedisCache(CacheBackend[RedisSettings]):
    """Keys expire by the server's clock, and the server's `maxmemory` bounds the size.

    Commands that arrive together go down one connection together, so no call ever waits for a pool.
    """

    def __init__(self, context: Context[RedisSettings]) -> None:
        super().__init__(context)
        try:
            _, _, *rest = urlsplit(self.settings.url)
            if "@" in "".join(rest):
                raise ValueError("a password's tail would be taken for the address")
            self._redis = Redis.from_url(
                self.settings.url,
                socket_timeout=self.settings.timeout,
                socket_connect_timeout=self.settings.timeout,
                # Once, for a connection that the server closed while it lay idle.
                retry=Retry(NoBackoff(), 1, supported_errors=(ConnectionLost,)),
            )
        except ValueError:
            # The parser's own message can quote the password.
            raise ConfigError(
                "[cache] url is not a Redis URL. Write it as redis://user:password@host:6379/0 (rediss:// "
                "for TLS), with special characters in the password percent-encoded."
            ) from None
        self._commands = Batches(self._send, largest=500)
        self._watched_swaps = Batches(self._swap_watching, largest=1)
        self._runs_scripts = True

    async def get(self, key: str) -> bytes | None:
        value: bytes | None = await self._command("GET", self.settings.prefix + key)
        return value

    async def set(self, key: str, value: bytes, ttl: float) -> None:
        await self._command("SET", self.settings.prefix + key, value, "PX", _milliseconds(ttl))

    async def swap(self, key: str, expected: bytes | None, value: bytes | None, ttl: float) -> bool:
        key, life = self.settings.prefix + key, _milliseconds(ttl)
        with self._errors_explained():
            if self._runs_scripts:
                reply = await self._commands.submit(
                    ("EVAL", _SWAP, 1, key, _marked(expected), _marked(value), life)
                )
                if not isinstance(reply, Exception):
                    return bool(reply)
                if not isinstance(reply, NoPermissionError) and "unknown command" not in str(reply):
                    raise reply
                self._runs_scripts = False
            return await self._watched_swaps.submit((key, expected, value, life))

    async def aclose(self) -> None:
        await self._commands.drain()
        await self._watched_swaps.drain()
        await self._redis.aclose()

    async def _command(self, *command: object) -> Any:
        with self._errors_explained():
            if isinstance(reply := await self._commands.submit(command), Exception):
                raise reply
        return reply

    async def _send(self, commands: list[tuple[Any, ...]]) -> list[Any]:
        pipeline = self._redis.pipeline(transaction=False)
        for command in commands:
            pipeline.execute_command(*command)
        return await pipeline.execute(raise_on_error=False)

    async def _swap_watching(self, swaps: list[_Swap]) -> list[bool]:
        """Swap in three round trips, for a server or a user that may not run scripts."""
        [(key, expected, value, life)] = swaps

        async def attempt(pipeline: Pipeline) -> bool:
            if await pipeline.get(key) != expected:
                return False
            pipeline.multi()  # type: ignore[no-untyped-call]
            pipeline.execute_command(*(("DEL", key) if value is None else ("SET", key, value, "PX", life)))
            return True

        return [bool(await self._redis.transaction(attempt, key, value_from_callable=True))]

    @contextmanager
    def _errors_explained(self) -> Iterator[None]:
        try:
            yield
        except AuthenticationError:
            raise PermissionError("Redis refused the user or the password in [cache] url.") from None
        except ResponseError as error:
            # redis-py puts the refused command, with its value, in front of the server's reason.
            reason = str(error).rpartition("caused error: ")[2]
            if not isinstance(error, NoPermissionError) and "NOPERM" not in reason:
                raise ResponseError(reason) from None
            raise PermissionError(
                "Redis refused a command. Allow the user GET, SET, DEL, and either EVAL or WATCH, UNWATCH, "
                f"MULTI and EXEC, on the keys that begin with {self.settings.prefix!r}."
            ) from None


def _marked(value: bytes | None) -> bytes:
    return b"" if value is None else b"=" + value


def _milliseconds(ttl: float) -> int:
    """Redis refuses a life of zero, or of centuries."""
    return max(1, math.ceil(min(ttl, 1e9) * 1000))
