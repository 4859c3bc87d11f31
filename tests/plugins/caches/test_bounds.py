import asyncio
import os
import sqlite3
from contextlib import aclosing, closing

import pytest
from hypothesis import given, settings, strategies as st

from groundwire.testing import make_plugin
from groundwire_plugins.caches.memory import MemoryCache
from groundwire_plugins.caches.sqlite import FILE_NAME, SqliteCache

both = pytest.mark.parametrize("cls", [MemoryCache, SqliteCache])


def size_of(folder):
    return sum(path.stat().st_size for path in folder.iterdir())


@both
async def test_old_results_make_room_and_small_keys_stay(cls, tmp_path):
    async with aclosing(make_plugin(cls, home=tmp_path, max_mb=2)) as cache:
        await cache.set("lease", b"mine", 600)
        for number in range(600):
            await cache.set(str(number), bytes(10_000), 600)
            assert size_of(tmp_path) <= 2e6
        kept = [number for number in range(600) if await cache.get(str(number))]
        assert 100 < len(kept) <= 200
        assert kept == list(range(kept[0], 600))
        assert await cache.get("lease") == b"mine"


@both
async def test_small_keys_are_bounded_too(cls, tmp_path):
    async with aclosing(make_plugin(cls, home=tmp_path, max_mb=1)) as cache:
        for number in range(5000):
            assert await cache.swap(str(number), None, bytes(200), 600)
        assert await cache.get("0") is None
        assert await cache.get("4999")


@both
async def test_a_huge_value_displaces_only_its_own_key(cls, tmp_path):
    async with aclosing(make_plugin(cls, home=tmp_path, max_mb=1)) as cache:
        await cache.set("other", bytes(1000), 600)
        await cache.set("key", b"lease", 600)
        await cache.set("key", bytes(900_000), 600)
        assert (await cache.get("key"), await cache.get("other")) == (None, bytes(1000))


async def test_the_file_shrinks_when_the_size_is_lowered(tmp_path):
    async with aclosing(make_plugin(SqliteCache, home=tmp_path)) as cache:
        for number in range(100):
            await cache.set(str(number), bytes(50_000), 600)
    async with aclosing(make_plugin(SqliteCache, home=tmp_path, max_mb=1)) as cache:
        assert await cache.get("99")
        assert size_of(tmp_path) <= 1e6


async def test_expired_entries_go_before_the_file_is_full(tmp_path):
    now = [0]
    async with aclosing(make_plugin(SqliteCache, home=tmp_path, clock=lambda: now[0])) as cache:
        for now[0] in range(1000):
            await cache.set(str(now[0]), bytes(10_000), 10)
    assert size_of(tmp_path) < 1e6


@pytest.mark.skipif(os.name != "posix", reason="an open file cannot be deleted here")
@pytest.mark.parametrize("remove", [os.unlink, lambda path: os.truncate(path, 0)])
async def test_users_of_a_deleted_file_meet_again_in_a_new_one(tmp_path, remove):
    async with (
        aclosing(make_plugin(SqliteCache, home=tmp_path)) as first,
        aclosing(make_plugin(SqliteCache, home=tmp_path)) as second,
    ):
        await first.set("old", b"1", 600)
        assert await second.get("old")
        remove(tmp_path / FILE_NAME)
        await first.set("new", b"2", 600)
        assert (await second.get("old"), await second.get("new")) == (None, b"2")


async def test_a_locked_file_is_waited_for_without_blocking_the_loop(tmp_path):
    async with aclosing(make_plugin(SqliteCache, home=tmp_path)) as cache:
        await cache.set("key", b"old", 600)
        with closing(sqlite3.connect(tmp_path / FILE_NAME, isolation_level=None)) as rival:
            rival.execute("BEGIN IMMEDIATE")
            waiting = asyncio.create_task(cache.set("key", b"new", 600))
            await asyncio.sleep(0)
            assert await cache.get("key") == b"old"
            assert not waiting.done()
        await waiting
        assert await cache.get("key") == b"new"


VALUES = st.sampled_from([b"", b"a", b"b" * 5000])
STEPS = st.tuples(
    st.sampled_from(["set", "swap"]),
    st.sampled_from("xy"),
    st.none() | VALUES,
    st.none() | VALUES,
    st.integers(1, 4),
)


@settings(max_examples=40)
@given(steps=st.lists(STEPS, max_size=20))
def test_both_backends_tell_the_same_story(tmp_path_factory, steps):
    async def story(cls):
        now, told = [0], []
        async with aclosing(
            make_plugin(cls, home=tmp_path_factory.mktemp("c"), clock=lambda: now[0])
        ) as cache:
            for now[0], (operation, key, expected, value, ttl) in enumerate(steps):
                arguments = (value or b"",) if operation == "set" else (expected, value)
                told += [await getattr(cache, operation)(key, *arguments, ttl), await cache.get("x")]
        return told

    assert asyncio.run(story(SqliteCache)) == asyncio.run(story(MemoryCache))
