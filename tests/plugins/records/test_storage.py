import asyncio
import hashlib
import os
import random
import sqlite3
from contextlib import aclosing, closing

import pytest
from hypothesis import given, strategies as st

from groundwire import StoreError
from groundwire._testing.records import NOON, sample_record
from groundwire.plugin import RecordFilter, Spend
from groundwire.testing import make_plugin
from groundwire_plugins.records import schema as formats
from groundwire_plugins.records.memory import MemoryRecords
from groundwire_plugins.records.postgres import PostgresRecords
from groundwire_plugins.records.sqlite import FILE_NAME, SqliteRecords

APP = RecordFilter(namespace="app")


@pytest.fixture
async def store(tmp_path):
    async with aclosing(make_plugin(SqliteRecords, home=tmp_path)) as made:
        yield made


def query(folder, statement):
    with closing(sqlite3.connect(folder / FILE_NAME, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def noise(size, seed=0):
    return random.Random(seed).randbytes(size // 2).hex()


async def test_a_text_is_kept_once_and_compressed(store, tmp_path):
    for number in range(3):
        await store.add(sample_record(number, conversation=str(number), text="The same page. " * 1000))
    [(count, size)] = query(tmp_path, "SELECT count(*), sum(length(body)) FROM groundwire_texts")
    assert count == 1
    assert size < 1000


async def test_what_is_deleted_leaves_no_trace_in_the_files(store, tmp_path):
    def on_disk():
        return b"".join(path.read_bytes() for path in tmp_path.iterdir())

    for number in range(200):
        name = "doomed" if number % 2 else "kept"
        await store.add(
            sample_record(number, conversation=name, request=f"{name} query", text=noise(500, number))
        )
    await store.append("app", "doomed", "history", noise(500, -7).encode() + b"!")
    traces = [
        b"doomed",
        formats.compress(noise(500, 1).encode()),
        formats.compress(noise(500, -7).encode() + b"!"),
        hashlib.sha256(noise(500, 1).encode()).digest(),
    ]
    assert all(trace in on_disk() for trace in traces)
    assert await store.delete("app", conversation="doomed") == 100
    assert not any(trace in on_disk() for trace in traces)


@pytest.mark.skipif(os.name != "posix", reason="modes are POSIX's")
async def test_the_files_are_their_owners_alone(store, tmp_path):
    await store.add(sample_record(1))
    assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o600}


async def test_the_log_stays_short(store, tmp_path):
    for number in range(400):
        await store.add(sample_record(number, request=noise(50_000)))
        assert (tmp_path / f"{FILE_NAME}-wal").stat().st_size < 10e6


async def test_a_damaged_row_is_a_store_error(store, tmp_path):
    await store.add(sample_record(1, text="a text"))
    query(tmp_path, "UPDATE groundwire_texts SET body = x'00'")
    with pytest.raises(StoreError, match="damaged"):
        await store.calls(APP)


async def test_closing_waits_for_a_write_whose_caller_has_gone(tmp_path, store):
    async with aclosing(make_plugin(SqliteRecords, home=tmp_path)) as leaving:
        adding = asyncio.create_task(leaving.add(sample_record(1)))
        await asyncio.sleep(0)
        adding.cancel()
    assert len(await store.calls(APP)) == 1


async def test_memory_forgets_the_oldest_but_not_todays_spend():
    now = [NOON.timestamp() - 86400]
    async with aclosing(make_plugin(MemoryRecords, max_mb=1, clock=lambda: now[0])) as store:
        await store.reserve([Spend(scope="yesterday", calls=1)])
        await store.append("app", "old", "history", b"entry")
        now[0] += 86400
        await store.reserve([Spend(scope="today", calls=1)])
        for number in range(400):
            await store.add(sample_record(number, conversation="c", text=noise(10_000, number)))
        kept = [int(record.id) for record in await store.calls(APP)]
        assert 50 < len(kept) < 200
        assert kept == list(range(kept[0], 400))
        assert await store.entries("app", "old", "history") == []
        assert [(await store.spent(scope)).calls for scope in ("yesterday", "today")] == [0, 1]
        assert (await store.usage("app"))[0].calls == 400


async def test_a_removal_never_takes_a_text_that_another_machine_is_sharing(postgres_server):
    url = postgres_server.fresh()["url"]
    async with (
        aclosing(make_plugin(PostgresRecords, url=url, timeout=60)) as first,
        aclosing(make_plugin(PostgresRecords, url=url, timeout=60)) as second,
    ):
        for number in range(40):
            await first.add(sample_record(2 * number, conversation="doomed", text=str(number)))
            await asyncio.gather(
                first.delete("app", conversation="doomed"),
                second.add(sample_record(2 * number + 1, conversation="kept", text=str(number))),
            )
        assert [record.text for record in await first.calls(APP)] == list(map(str, range(40)))


@given(st.text(st.characters() | st.sampled_from('\0\\"\ud800')))
def test_any_name_has_a_key_that_any_database_takes(name):
    key = formats.to_key(name)
    assert b"\0" not in key.encode()
    assert formats.from_key(key).encode("utf-16", "surrogatepass") == name.encode("utf-16", "surrogatepass")


async def test_the_work_of_a_call_does_not_grow_with_the_store(store, monkeypatch):
    steps, connect = [], sqlite3.connect

    def counting(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_progress_handler(lambda: steps.append(None), 1)
        return connection

    async def steps_after(numbers):
        await asyncio.gather(
            *(store.add(sample_record(n, conversation=str(n), text=str(n))) for n in numbers)
        )
        await store.usage("app")
        steps.clear()
        await store.add(
            sample_record(numbers.stop, conversation="new", text="new"), [Spend(scope="day", calls=1)]
        )
        await store.calls(RecordFilter(namespace="app", conversation="new"))
        await store.usage("app")
        await store.delete("app", conversation="new")
        await store.delete("app", before=NOON)
        return len(steps)

    monkeypatch.setattr(sqlite3, "connect", counting)
    few = await steps_after(range(60))
    assert 0 < await steps_after(range(100, 700)) < 1.2 * few
