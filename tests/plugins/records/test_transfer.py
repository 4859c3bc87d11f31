import asyncio
from contextlib import aclosing

import pytest

from groundwire import StoreError
from groundwire._testing.records import sample_record
from groundwire.plugin import RecordFilter, Spend, copy_records
from groundwire.testing import make_plugin
from groundwire_plugins.records.memory import MemoryRecords
from groundwire_plugins.records.postgres import PostgresRecords
from groundwire_plugins.records.sqlite import SqliteRecords
from tests.support.providers import MockProvider

NAMESPACES = ("app", "another \0")


async def fill(store, numbers):
    records = [
        sample_record(
            n, namespace=NAMESPACES[n % 2], conversation="c", text=f"{n % 7}", accounts=(f"team {n % 3}",)
        )
        for n in numbers
    ]
    await asyncio.gather(
        *(store.add(record, [Spend(scope="day", micro_usd=5, calls=1)]) for record in records)
    )
    for number in numbers[:5]:
        await store.append("app", "c", "history", b"%d" % number)


async def contents(store):
    return (
        [await store.calls(RecordFilter(namespace=namespace)) for namespace in NAMESPACES],
        [await store.usage(namespace) for namespace in NAMESPACES],
        [await store.account_usage(namespace) for namespace in NAMESPACES],
        await store.entries("app", "c", "history"),
        await store.spent("day"),
    )


@pytest.fixture
async def source(tmp_path):
    async with aclosing(make_plugin(SqliteRecords, home=tmp_path)) as store:
        await fill(store, range(300))
        yield store


@pytest.fixture(params=["memory", "postgres"])
async def target(request):
    if request.param == "memory":
        store = make_plugin(MemoryRecords)
    else:
        store = make_plugin(PostgresRecords, url=request.getfixturevalue("postgres_server").fresh()["url"])
    async with aclosing(store):
        yield store


async def test_everything_is_copied_once(source, target):
    await source.delete("app", before=sample_record(10).started_at)
    assert [await copy_records(source, target) for _ in range(2)] == [295, 0]
    assert await contents(target) == await contents(source)


async def test_an_interrupted_copy_can_be_run_again_after_more_calls(source, target, monkeypatch):
    merge, batches = target.merge, []

    async def fail_at_the_fifth(batch):
        batches.append(batch)
        if len(batches) == 5:
            raise StoreError("down")
        return await merge(batch)

    monkeypatch.setattr(target, "merge", fail_at_the_fifth)
    with pytest.raises(StoreError):
        await copy_records(source, target)
    await fill(source, range(300, 310))
    assert await copy_records(source, target) == 60
    assert await contents(target) == await contents(source)


async def test_totals_add_up_whichever_way_copies_go(source, target):
    await fill(target, range(1000, 1020))
    for pair in ((source, target), (target, source), (source, target), (source, source)):
        await copy_records(*pair)
    assert await contents(target) == await contents(source)
    assert await target.spent("day") == Spend(scope="day", micro_usd=1600, calls=320)
    assert (await target.usage("app"))[0].calls == 160
    cap = Spend(scope="day", calls=1, max_calls=321)
    assert [await target.reserve([cap]) for _ in range(2)] == [None, cap]


def test_a_web_moves_its_conversations_to_postgres(make_web, postgres_server):
    with MockProvider("brave") as brave:
        laptop = make_web(providers={"brave": brave.settings})
        results = laptop.conversation("ticket").search("a")
    server = make_web(records=postgres_server.fresh())
    assert laptop.copy_records_to(server) == 1
    assert server.conversation("ticket").sources() == list(results)
    assert server.conversation("ticket").spent() == laptop.conversation("ticket").spent()
