"""Stores that releases wrote. Each new format adds a file to `releases`, and none is ever rewritten."""

import gzip
import hashlib
import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest

from groundwire import BudgetExceeded, StoreError
from groundwire_plugins.records import schema
from groundwire_plugins.records.postgres import PostgresSession
from groundwire_plugins.records.sqlite import FILE_NAME
from tests.support.processes import run_python
from tests.support.providers import MockProvider

RELEASES = Path(__file__).parent / "releases"
WRITTEN_AT = datetime(2026, 3, 1, 12, tzinfo=UTC)
RELEASED_MIGRATIONS = ["549474692d657545", "2d10fd84564ef4de"]


@pytest.fixture(params=range(1, len(schema.MIGRATIONS) + 1))
def home(request, tmp_path):
    stored = (RELEASES / f"format-{request.param}.sqlite3.gz").read_bytes()
    (tmp_path / FILE_NAME).write_bytes(gzip.decompress(stored))
    return tmp_path


def assert_whole(web):
    search, fetch, hit, failure = web.records(newest=False)
    assert (search.request, search.options, search.usd) == ("tide tables", {"freshness_days": 365}, 0.005)
    assert [attempt.outcome for attempt in search.attempts] == ["outage", "ok"]
    assert "The tide rises twice a day." in search.text
    assert (fetch.text, fetch.started_at) == ("High water is at 06:12. 潮汐 🙂", WRITTEN_AT)
    assert (hit.cached, hit.usd_saved, failure.outcome) == (True, 0.005, "bad_key")
    conversation = web.conversation("ticket-42")
    source, _ = conversation.sources()
    assert (source.title, source.url) == ("Gezeiten 潮汐", "https://tides.example/harbour")
    assert source.published_at == datetime(2026, 1, 31, 23, 30, tzinfo=UTC)
    assert conversation.entries("notes") == [{"asked": "When is high water?"}]
    assert (conversation.spent().usd, conversation.spent().calls) == (0.005, 3)
    usage = {row.provider: (row.calls, row.attempts, row.usd) for row in web.usage()}
    assert usage == {"": (1, 0, 0), "brave": (2, 3, 0.005), "http": (1, 1, 0)}


def test_it_opens_whole(home, make_web):
    assert_whole(make_web(home=home))


def test_a_record_is_written_as_that_release_wrote_it(home):
    with closing(sqlite3.connect(home / FILE_NAME)) as connection:
        stored = [record for (record,) in connection.execute("SELECT record FROM groundwire_calls")]
    again = [schema.to_json(schema.from_json(record, None)) for record in stored]
    assert len(stored) >= 4
    assert list(map(json.loads, again)) == list(map(json.loads, stored))


def test_its_days_spend_still_counts(home, make_web):
    with MockProvider("brave") as brave:
        providers, budget = {"brave": brave.settings}, {"usd_per_day": 0.01}
        web = make_web(home=home, providers=providers, budget=budget, clock=WRITTEN_AT.timestamp)
        web.search("the last that fits")
        with pytest.raises(BudgetExceeded):
            web.search("one too many")


def test_accounts_are_counted_from_format_2_on(home, make_web, brave, request):
    web = make_web(home=home, providers={"brave": brave.settings}, namespace="app")
    web.limited(account="sales").search("tea")
    assert web.usage_by("account")["sales"][0].calls == 1 + (request.node.callspec.params["home"] > 1)


def test_a_migration_is_applied_whole_or_not_at_all(home, make_web, monkeypatch):
    released, addition = schema.MIGRATIONS, "ALTER TABLE groundwire_store ADD COLUMN label {name}"
    monkeypatch.setattr(schema, "MIGRATIONS", [*released, f"{addition}; not SQL"])
    with pytest.raises(StoreError):
        make_web(home=home).usage()
    monkeypatch.setattr(schema, "MIGRATIONS", [*released, addition])
    assert_whole(make_web(home=home))
    with closing(sqlite3.connect(home / FILE_NAME)) as connection:
        assert connection.execute("SELECT label FROM groundwire_store").fetchall() == [(None,)]


def copy_to_postgres(home, server):
    records = server.fresh()
    with (
        closing(sqlite3.connect(home / FILE_NAME)) as source,
        server.psycopg.connect(records["url"]) as target,
    ):
        [(version,)] = source.execute("SELECT max(number) FROM groundwire_migrations")
        target.execute(";".join(schema.MIGRATIONS[:version]).format_map(PostgresSession.types))
        for (table,) in source.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            for row in source.execute(f"SELECT * FROM {table}"):
                PostgresSession(target).change(f"INSERT INTO {table} VALUES ({schema.marks(row)})", [row])
    return records


@pytest.mark.parametrize("home", [1], indirect=True)
@pytest.mark.parametrize("store", ["sqlite", "postgres"])
def test_two_processes_migrate_it_at_once(home, make_web, request, store):
    records = {"store": store}
    if store == "postgres":
        records = copy_to_postgres(home, request.getfixturevalue("postgres_server"))
    program = """
        import json, pathlib, sys, time
        from groundwire import Web
        from groundwire_plugins.records import schema

        home, migrate = pathlib.Path(sys.argv[1]), schema.migrate

        def together(session):
            (home / f"{sys.argv[3]}.ready").touch()
            for _ in range(50 if session.types["bytes"] == "BLOB" else 3000):  # SQLite is locked by now.
                time.sleep(0.01 * (len([*home.glob("*.ready")]) < 2))
            migrate(session)

        schema.migrate = together
        with Web(home=home, records=json.loads(sys.argv[2]), namespace=sys.argv[4]) as web:
            print(len([*web.records()]))
    """
    web = make_web(home=home, records=records)
    with ThreadPoolExecutor(2) as pool:
        counts = pool.map(
            lambda n: run_python(program, home, json.dumps(records), n, web.settings.namespace), "ab"
        )
        assert list(counts) == ["4\n"] * 2
    assert list(home.glob("*.ready"))
    assert_whole(web)
    assert web.usage_by("account") == {}


def test_released_migrations_never_change():
    digests = [hashlib.sha256(" ".join(sql.split()).encode()).hexdigest()[:16] for sql in schema.MIGRATIONS]
    assert digests == RELEASED_MIGRATIONS
