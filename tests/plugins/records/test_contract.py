from functools import partial

import pytest

from groundwire.plugin import RecordStore
from groundwire.testing import RecordStoreContract, make_plugin
from groundwire_plugins.records.memory import MemoryRecords
from groundwire_plugins.records.postgres import PostgresRecords
from groundwire_plugins.records.sqlite import SqliteRecords
from tests.support.services import PgBouncer


class TestMemory(RecordStoreContract):
    shared = False

    def make(self, home, clock):
        return make_plugin(MemoryRecords, clock=clock)


class TestTheDefaultUsageByAccount(RecordStoreContract):
    shared = False

    def make(self, home, clock):
        store = make_plugin(MemoryRecords, clock=clock)
        store.account_usage = partial(RecordStore.account_usage, store)
        return store


class TestSqlite(RecordStoreContract):
    def make(self, home, clock):
        return make_plugin(SqliteRecords, home=home, clock=clock)


class TestPostgres(RecordStoreContract):
    @pytest.fixture(autouse=True)
    def _server(self, postgres_server):
        self.url = postgres_server.fresh()["url"]

    def make(self, home, clock):
        return make_plugin(PostgresRecords, clock=clock, url=self.url, timeout=30)


@pytest.fixture(scope="module")
def pgbouncer(postgres_server):
    with PgBouncer(postgres_server) as pooler:
        yield pooler


class TestPostgresBehindPgBouncer(TestPostgres):
    @pytest.fixture(autouse=True)
    def _server(self, pgbouncer):
        self.url = pgbouncer.fresh()["url"]
