"""The built-in cache backends."""

from groundwire.plugin import Spec, hookimpl


@hookimpl
def groundwire_cache_backends() -> list[Spec]:
    return [
        Spec("sqlite", "groundwire_plugins.caches.sqlite:SqliteCache"),
        Spec("memory", "groundwire_plugins.caches.memory:MemoryCache"),
        Spec("redis", "groundwire_plugins.caches.redis:RedisCache", extra="redis"),
    ]
