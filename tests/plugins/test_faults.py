"""What a caller sees when a store is down, damaged, full or too new."""

import asyncio
import logging
import os
import shutil
import signal
import sqlite3
import time
import traceback
from contextlib import closing, contextmanager

import psutil
import pytest

from groundwire import ConfigError, StoreError
from groundwire._runtime import cache
from tests.support import fleet
from tests.support.providers import MockProvider
from tests.support.services import PASSWORD

posix_only = pytest.mark.skipif(os.name != "posix", reason="it needs POSIX signals, limits or deletion")


@pytest.fixture
def brave():
    with MockProvider("brave") as provider:
        yield provider


@pytest.fixture
def web_with(brave, tmp_path, make_web):
    return lambda **settings: make_web(**fleet.settings_for(brave, tmp_path, **settings))


@pytest.fixture(autouse=True)
def _short_rest(monkeypatch):
    monkeypatch.setattr(cache, "RETRY_SECONDS", 0.05)


@contextmanager
def stopped(service):
    service.stop()
    try:
        yield
    finally:
        service.start()


@contextmanager
def frozen(service):
    server = psutil.Process(service.process.pid)
    server.send_signal(signal.SIGSTOP)
    processes = [server, *server.children()]
    try:
        for process in processes:
            process.send_signal(signal.SIGSTOP)
        yield
    finally:
        for process in reversed(processes):
            process.send_signal(signal.SIGCONT)


def eventually(attempt):
    deadline = time.monotonic() + fleet.PATIENCE
    while not attempt():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def succeeds(web):
    try:
        return bool(web.search("again"))
    except StoreError:
        return False


@pytest.mark.parametrize("fault", [stopped, pytest.param(frozen, marks=posix_only)])
def test_a_redis_that_is_away_costs_no_answer(web_with, redis_server, caplog, fault):
    caplog.set_level(logging.DEBUG)
    web = web_with(cache={**redis_server.fresh(), "timeout": 0.2})
    web.search("before")
    with fault(redis_server):
        assert [len(web.search("during")) for _ in range(3)] == [5, 5, 5]
    eventually(lambda: web.search("after").cached)
    assert "The cache is down" in caplog.text
    assert PASSWORD not in caplog.text


async def test_only_one_call_waits_to_see_whether_the_cache_is_back(monkeypatch):
    asked = []

    class Hanging:
        async def get(self, key):
            asked.append(key)
            await asyncio.sleep(0)
            raise TimeoutError

    backend = cache.TolerantBackend(Hanging(), str)
    await backend.get("first")
    await asyncio.sleep(2 * cache.RETRY_SECONDS)
    monkeypatch.setattr(cache, "RETRY_SECONDS", 600)
    assert await asyncio.gather(*map(backend.get, "abc")) == [None] * 3
    assert asked == ["first", "a"]


def test_a_restart_of_redis_under_load_fails_no_call(brave, redis_server, tmp_path):
    settings = fleet.settings_for(brave, tmp_path, cache=redis_server.fresh())
    outcomes, returned = fleet.restart_under_load(settings, redis_server, 0.1)
    assert outcomes == {"ok": len(returned)}


DAMAGE = {
    "header": lambda data: b"\xa5" * 100 + data[100:],
    "write version": lambda data: data[:18] + b"\x07" + data[19:],
    "schema": lambda data: data.replace(b"CREATE TABLE", b"CREATE \x97ABLE"),
    "pages": lambda data: data[:4096] + b"\xa5" * (len(data) - 4096),
    "cut short": lambda data: data[:6000],
    "value": lambda data: data.replace(b"Snippet", b"Snipped"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_cache_heals(web_with, tmp_path, damage):
    web = web_with()
    text = web.search("same").text
    web.close()
    (path,) = tmp_path.glob("cache*.sqlite3")
    path.write_bytes(DAMAGE[damage](path.read_bytes()))
    assert web.search("same").text.count("Snippet") == text.count("Snippet")
    assert [web.search("new").cached for _ in range(2)] == [False, True]


@posix_only
def test_a_folder_that_is_deleted_in_use_is_made_again(web_with, tmp_path):
    web = web_with()
    web.search("before")
    shutil.rmtree(tmp_path)
    web.search("after")
    another = web_with()
    assert [record.request for record in another.records()] == ["after"]
    assert another.search("after").cached


@pytest.mark.parametrize("fault", [stopped, pytest.param(frozen, marks=posix_only)])
def test_without_postgres_a_cap_refuses_and_a_record_is_an_error(web_with, brave, postgres_server, fault):
    records = {**postgres_server.fresh(), "timeout": 0.3}
    capped, free = web_with(records=records, budget={"usd_per_day": 100}), web_with(records=records)
    for web in (capped, free):
        eventually(lambda web=web: succeeds(web))
    with fault(postgres_server):
        for web, query in ((capped, "capped"), (free, "again")):
            with pytest.raises(StoreError, match=r"PostgreSQL .* Check that the server is running"):
                web.search(query)
        with pytest.raises(StoreError, match="PostgreSQL"):
            free.search("after a failed record")
    assert not {"capped", "after a failed record"} & set(brave.queries)
    eventually(lambda: succeeds(capped) and succeeds(free))


def test_a_restart_of_postgres_under_load_leaves_no_gap(brave, postgres_server, tmp_path):
    settings = fleet.settings_for(brave, tmp_path, records=postgres_server.fresh())
    outcomes, returned = fleet.restart_under_load(settings, postgres_server, 0.1)
    assert set(outcomes) <= {"ok", "store"}
    assert not fleet.unrecorded(settings, returned)


@pytest.mark.parametrize("password", ["wr0ng-word", "wr0ng@word", "wr0ng/word", "wr0ng%word", "wr0ng#[word"])
def test_no_part_of_a_password_is_ever_told(web_with, postgres_server, redis_server, caplog, password):
    caplog.set_level(logging.DEBUG)
    with pytest.raises((StoreError, ConfigError), match=r"\[records\] url") as caught:
        web_with(
            records={"store": "postgres", "url": postgres_server.url.replace(PASSWORD, password)}
        ).usage()
    told = "".join(traceback.format_exception(caught.value, limit=0))
    try:
        web_with(cache={"backend": "redis", "url": redis_server.url.replace(PASSWORD, password)}).search("a")
    except ConfigError as error:
        told += "".join(traceback.format_exception(error, limit=0))
    assert "wr0ng" not in told + caplog.text
    assert "word" not in (told + caplog.text).replace("password", "")


@posix_only
def test_a_full_disk_is_an_error_and_no_gap(brave, tmp_path):
    settings = fleet.settings_for(brave, tmp_path)
    [(returned, errors)] = fleet.together(settings, fleet.fill_the_disk, [(600_000,)])
    assert len(returned) > 1
    assert len(errors) == 10
    assert all("records.sqlite3 could not be written" in error and "free space" in error for error in errors)
    assert not fleet.unrecorded(settings, returned)
    assert set(fleet.integrity(tmp_path).values()) == {"ok"}


def test_a_damaged_record_store_is_an_error_and_is_kept(web_with, brave, tmp_path):
    path = tmp_path / "records.sqlite3"
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(StoreError, match="backup"):
        web_with(budget={"calls_per_day": 5}).search("a")
    assert brave.queries == []
    assert path.read_bytes() == b"not a database" * 100


@pytest.mark.parametrize("left_in_the_log", [False, True])
def test_a_newer_store_is_refused_untouched(web_with, tmp_path, left_in_the_log):
    web = web_with()
    web.search("a")
    web.close()
    with closing(sqlite3.connect(tmp_path / "records.sqlite3", isolation_level=None)) as connection:
        connection.execute("INSERT INTO groundwire_migrations VALUES (999)")
        files = {path: path.read_bytes() for path in tmp_path.glob("records.sqlite3*")}
    if left_in_the_log:
        for path, content in files.items():
            path.write_bytes(content)

    def contents():
        return {path.name: path.read_bytes() for path in tmp_path.glob("records*") if "-shm" not in path.name}

    before = contents()
    for use in (lambda: web.search("b"), web.usage, web.conversation("c").delete):
        with pytest.raises(StoreError, match=r"newer release.*Upgrade"):
            use()
    web.close()
    assert contents() == before


def test_a_store_that_a_newer_release_migrates_is_written_no_more(web_with, postgres_server):
    records = postgres_server.fresh()
    running = web_with(records=records)
    running.search("a")
    postgres_server.query(records["url"], "INSERT INTO groundwire_migrations VALUES (999)")
    for web in (running, web_with(records=records)):
        with pytest.raises(StoreError, match="newer release"):
            web.search("a")
    assert postgres_server.query(records["url"], "SELECT count(*) FROM groundwire_calls") == [(1,)]


def test_memory_serves_where_the_default_folder_cannot_be_made(make_web, brave, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.delenv("GROUNDWIRE_HOME")
    monkeypatch.setattr("platformdirs.user_data_path", lambda *_, **__: tmp_path / "file" / "data")
    providers = {"brave": brave.settings}
    conversation = make_web(providers=providers).conversation()
    assert [conversation.search("a").cached for _ in range(2)] == [False, True]
    assert len(conversation.sources()) == 5
    for promise in ({"budget": {"usd_per_day": 1}}, {"home": tmp_path / "file" / "chosen"}):
        with pytest.raises(ConfigError, match="GROUNDWIRE_HOME"):
            make_web(providers=providers, **promise).search("b")
