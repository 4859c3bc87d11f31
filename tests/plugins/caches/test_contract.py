import pytest

from groundwire.testing import CacheBackendContract, make_plugin
from groundwire_plugins.caches.memory import MemoryCache
from groundwire_plugins.caches.redis import RedisCache
from groundwire_plugins.caches.sqlite import SqliteCache


class TestMemory(CacheBackendContract):
    shared = False

    def make(self, home, clock):
        return make_plugin(MemoryCache, clock=clock)


class TestSqlite(CacheBackendContract):
    def make(self, home, clock):
        return make_plugin(SqliteCache, home=home, clock=clock)


class TestRedis(CacheBackendContract):
    follows_clock = False

    @pytest.fixture(autouse=True)
    def _server(self, redis_server):
        self.table = redis_server.fresh()

    def make(self, home, clock):
        return make_plugin(RedisCache, url=self.table["url"], prefix=self.table["prefix"], timeout=30)


class TestRedisWithoutScripts(TestRedis):
    @pytest.fixture(autouse=True)
    def _server(self, redis_server):
        self.table = redis_server.fresh() | {"url": redis_server.user_url("-@scripting")}
