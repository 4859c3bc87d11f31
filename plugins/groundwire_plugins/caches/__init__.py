"""The built-in cache backends, and what the bounded ones agree on."""

from groundwire.plugin import Spec, hookimpl

SMALL_BYTES = 256
"""Leases, pacing and rests fit in this. They are evicted last, as losing one costs more than a request."""

LARGEST_SHARE = 8
"""A value bigger than this fraction of the cache is not kept: it would push out too much."""


@hookimpl
def groundwire_cache_backends() -> list[Spec]:
    return [
        Spec("sqlite", "groundwire_plugins.caches.sqlite:SqliteCache"),
        Spec("memory", "groundwire_plugins.caches.memory:MemoryCache", fallback=True),
        Spec("pinned", "groundwire_plugins.caches.pinned:PinnedCache"),
        Spec("redis", "groundwire_plugins.caches.redis:RedisCache", extra="redis"),
    ]
