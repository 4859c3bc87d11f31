"""A cache in Redis or Valkey, shared by any number of machines."""

import math
from typing import Annotated, cast
from urllib.parse import urlsplit

import attrs
from msgspec import Meta
from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import ConnectionError as ConnectionLost

from groundwire import ConfigError
from groundwire.plugin import CacheBackend, Context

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
    connections: Annotated[int, Meta(ge=1)] = 16


class RedisCache(CacheBackend[RedisSettings]):
    """Keys expire by the server's clock, and the server's `maxmemory` bounds the size."""

    Settings = RedisSettings

    def __init__(self, context: Context[RedisSettings]) -> None:
        super().__init__(context)
        try:
            _, _, *rest = urlsplit(self.settings.url)
            if "@" in "".join(rest):
                raise ValueError("a password's tail would be taken for the address")
            pool = BlockingConnectionPool.from_url(
                self.settings.url,
                max_connections=self.settings.connections,
                timeout=self.settings.timeout,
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
        self._redis = Redis.from_pool(pool)
        self._swap = self._redis.register_script(_SWAP)

    async def get(self, key: str) -> bytes | None:
        return cast(bytes | None, await self._redis.get(self.settings.prefix + key))

    async def set(self, key: str, value: bytes, ttl: float) -> None:
        await self._redis.set(self.settings.prefix + key, value, px=_milliseconds(ttl))

    async def swap(self, key: str, expected: bytes | None, value: bytes | None, ttl: float) -> bool:
        arguments = _marked(expected), _marked(value), _milliseconds(ttl)
        return bool(await self._swap([self.settings.prefix + key], arguments))

    async def aclose(self) -> None:
        await self._redis.aclose()


def _marked(value: bytes | None) -> bytes:
    return b"" if value is None else b"=" + value


def _milliseconds(ttl: float) -> int:
    """Redis refuses a life of zero, or of centuries."""
    return max(1, math.ceil(min(ttl, 1e9) * 1000))
