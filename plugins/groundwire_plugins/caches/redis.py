"""A cache in Redis or Valkey, shared by any number of machines."""

import math
from typing import Annotated, Any
from urllib.parse import urlsplit

import attrs
from msgspec import Meta
from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import ConnectionError as ConnectionLost
from redis.exceptions import ResponseError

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


@attrs.frozen(kw_only=True)
class RedisSettings:
    url: str = attrs.field(repr=False)
    prefix: str = "groundwire:"
    timeout: Annotated[float, Meta(gt=0)] = 1


class RedisCache(CacheBackend[RedisSettings]):
    """Keys expire by the server's clock, and the server's `maxmemory` bounds the size.

    Commands that arrive together go down one connection together, so no call ever waits for a pool.
    """

    Settings = RedisSettings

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

    async def get(self, key: str) -> bytes | None:
        value: bytes | None = await self._commands.submit(("GET", self.settings.prefix + key))
        return value

    async def set(self, key: str, value: bytes, ttl: float) -> None:
        await self._commands.submit(("SET", self.settings.prefix + key, value, "PX", _milliseconds(ttl)))

    async def swap(self, key: str, expected: bytes | None, value: bytes | None, ttl: float) -> bool:
        arguments = self.settings.prefix + key, _marked(expected), _marked(value), _milliseconds(ttl)
        return bool(await self._commands.submit(("EVAL", _SWAP, 1, *arguments)))

    async def aclose(self) -> None:
        await self._commands.drain()
        await self._redis.aclose()

    async def _send(self, commands: list[tuple[Any, ...]]) -> list[Any]:
        pipeline = self._redis.pipeline(transaction=False)
        for command in commands:
            pipeline.execute_command(*command)
        try:
            return await pipeline.execute()
        except ResponseError as error:
            # redis-py puts the refused command, with its value, in front of the server's reason.
            raise ResponseError(str(error).rpartition("caused error: ")[2]) from None


def _marked(value: bytes | None) -> bytes:
    return b"" if value is None else b"=" + value


def _milliseconds(ttl: float) -> int:
    """Redis refuses a life of zero, or of centuries."""
    return max(1, math.ceil(min(ttl, 1e9) * 1000))
