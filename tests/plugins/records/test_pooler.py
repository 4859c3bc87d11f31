import pytest

from groundwire import StoreError
from tests.support.services import PgBouncer

SESSION = """
SELECT current_setting('lock_timeout'), current_setting('statement_timeout'),
    current_setting('idle_in_transaction_session_timeout'), current_setting('search_path'),
    (SELECT count(*) FROM pg_prepared_statements),
    (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid())
"""


@pytest.fixture
def pooler(postgres_server):
    with PgBouncer(postgres_server, sessions=1) as pooler:
        yield pooler


def test_nothing_of_ours_stays_in_a_session_that_others_get(pooler, postgres_server, brave, web_on):
    before, table = postgres_server.query(pooler.url, SESSION), pooler.fresh()
    for number in range(2):
        conversation = web_on(brave, records=table, budget={"calls_per_day": 100}).conversation("c")
        for query in range(8):
            conversation.search(f"tea {number} {query}")
    assert conversation.spent().calls == 16
    assert postgres_server.query(pooler.url, SESSION) == before
    schema = table["url"].rpartition("%3D")[2]
    assert postgres_server.query(pooler.url, f"SELECT count(*) FROM {schema}.groundwire_calls") == [(16,)]


def test_the_timeouts_still_bind_our_own_reads(pooler, postgres_server, make_web):
    table = pooler.fresh()
    web = make_web(records=table | {"timeout": 0.5})
    web.usage()
    with postgres_server.psycopg.connect(postgres_server.url) as other:
        other.execute(f"LOCK TABLE {table['url'].rpartition('%3D')[2]}.groundwire_usage")
        with pytest.raises(StoreError, match="holds groundwire's tables locked"):
            web.usage()
    assert web.usage() == []


@pytest.mark.parametrize("option", ["-c search_path={}", "--search-path=absent,\\ {}"])
def test_the_schema_may_come_from_the_environment(pooler, postgres_server, make_web, monkeypatch, option):
    schema = pooler.fresh()["url"].rpartition("%3D")[2]
    with monkeypatch.context() as patched:
        patched.setenv("PGOPTIONS", option.format(schema))
        make_web(records={"store": "postgres", "url": pooler.url}).usage()
    assert postgres_server.query(pooler.url, f"SELECT count(*) FROM {schema}.groundwire_store") == [(1,)]
