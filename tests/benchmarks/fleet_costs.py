"""What the stores cost a call, and as they grow: python -m tests.benchmarks.fleet_costs [calls | growth]"""

import argparse
import asyncio
import itertools
import os
import random
import sqlite3
import statistics
import tempfile
import time
from contextlib import aclosing, closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import attrs
import psutil

from groundwire import Web
from groundwire._testing.records import sample_record
from groundwire.plugin import Spend
from groundwire.testing import make_plugin
from groundwire_plugins.caches.redis import RedisCache
from groundwire_plugins.caches.sqlite import SqliteCache
from groundwire_plugins.records.postgres import PostgresRecords
from groundwire_plugins.records.sqlite import SqliteRecords
from tests.support.fleet import settings_for, together
from tests.support.providers import Hit, MockProvider
from tests.support.services import PostgresServer, RedisServer

CALLS = 2000
CHANCE = random.Random(1)
WORDS = ["".join(CHANCE.choices("etaoinshrdlucmf", k=CHANCE.randint(2, 9))) for _ in range(5000)]
NUMBERS = itertools.count()


def prose(chars):
    return " ".join(CHANCE.choices(WORDS, k=chars // 6))[:chars]


SOURCES = [attrs.evolve(sample_record(n).sources[0], title=prose(60), snippet=prose(300)) for n in range(500)]


def record(sources, *, cached=False, conversation=None, days_ago=0):
    """Return a search whose sources have 60 characters of title and 300 of snippet."""
    base, shown = sample_record(next(NUMBERS), namespace="default"), tuple(CHANCE.sample(SOURCES, sources))
    attempt = attrs.evolve(base.attempts[0], seconds=CHANCE.lognormvariate(-0.5, 0.5))
    return attrs.evolve(
        base,
        started_at=datetime.now(UTC) - timedelta(days=days_ago),
        conversation=conversation,
        cached=cached,
        attempts=() if cached else (attempt,),
        sources=shown,
        text=conversation and "\n".join(f"{s.title}\n{s.url}\n{s.snippet}" for s in shown),
    )


async def one_search(cache, records, call):
    """Use the stores as the core does for one search."""
    if call.cached:
        await cache.get("hit")
        await records.add(call)
        return
    key = f"search:{os.urandom(16).hex()}"
    await cache.get(key)
    await cache.swap(key, None, b"lease", 4)
    await cache.get("health")
    await cache.set(key, bytes(560 * len(call.sources)), 3600)
    await records.add(call, [Spend(scope="day", micro_usd=5000, calls=1)])


def cpu_of(services):
    """Return the CPU seconds that servers and their children have used."""
    servers = [psutil.Process(service.process.pid) for service in services]
    return sum(sum(p.cpu_times()[:4]) for server in servers for p in (server, *server.children()))


async def time_calls(name, cache, records, size, services=()):
    async with aclosing(cache), aclosing(records):
        await cache.set("hit", bytes(2800), 3600)
        await records.usage("default")
        kinds = {
            "cached, 5 sources": {"sources": 5, "cached": True},
            "cached, 10 sources": {"sources": 10, "cached": True},
            "uncached, 5 sources": {"sources": 5},
            "uncached, 5 sources, in a conversation": {"sources": 5, "conversation": "c"},
        }
        for kind, options in kinds.items():
            size_before, figures = size(), []
            for in_flight in (1, 100):
                calls = iter([record(**options) for _ in range(CALLS)])

                async def work(calls=calls):
                    for call in calls:
                        await one_search(cache, records, call)

                ours, theirs = time.process_time(), cpu_of(services)
                await asyncio.gather(*(work() for _ in range(in_flight)))
                ours, theirs = time.process_time() - ours, cpu_of(services) - theirs
                figures.append(f"{ours / CALLS * 1e3:.2f} ms + {theirs / CALLS * 1e3:.2f} in servers")
            grown = (size() - size_before) / (2 * CALLS)
            print(f"{name}, {kind}: alone {figures[0]}; 100 in flight {figures[1]}; {grown:.0f} bytes")


def whole_searches(web, _):
    """Return the CPU milliseconds of a search from `asearch` on, with the provider in another process."""

    async def cost(queries, in_flight):
        async def work():
            for query in queries:
                await web.asearch(query)

        started = time.process_time()
        await asyncio.gather(*(work() for _ in range(in_flight)))
        return round((time.process_time() - started) / CALLS * 1e3, 2)

    web.search("same")
    return {
        (kind, in_flight): asyncio.run(
            cost(("same" if kind == "cached" else f"query {in_flight} {n}" for n in range(CALLS)), in_flight)
        )
        for kind, in_flight in itertools.product(("cached", "uncached"), (1, 100))
    }


def time_whole(name, **stores):
    hits = [Hit(url=source.url, title=source.title, snippet=source.snippet) for source in SOURCES[:5]]
    with MockProvider("brave", hits) as brave, tempfile.TemporaryDirectory() as home:
        [figures] = together(settings_for(brave, home, **stores), whole_searches, [()], patience=900)
    print(f"{name}, whole search, ms by kind and number in flight: {figures}")


def per_call():
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)

        def file_size():
            with closing(sqlite3.connect(home / "records.sqlite3")) as connection:
                return connection.execute(
                    "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
                ).fetchone()[0]

        stores = make_plugin(SqliteCache, home=home), make_plugin(SqliteRecords, home=home)
        asyncio.run(time_calls("SQLite", *stores, file_size))
    time_whole("SQLite")
    with RedisServer() as redis, PostgresServer(fsync=True) as postgres:

        def database_size():
            return postgres.query(postgres.url, "SELECT pg_database_size('postgres')")[0][0]

        stores = make_plugin(RedisCache, url=redis.url), make_plugin(PostgresRecords, url=postgres.url)
        asyncio.run(time_calls("Redis and PostgreSQL", *stores, database_size, (redis, postgres)))
        time_whole("Redis and PostgreSQL", cache=redis.fresh(), records=postgres.fresh())


async def fill(store, calls):
    """Add conversations of ten searches with ten sources each, spread over thirty days."""
    async with aclosing(store):
        for first in range(0, calls, 500):
            batch = [
                record(10, conversation=f"c{n // 10}", days_ago=29 - n * 30 // calls)
                for n in range(first, first + 500)
            ]
            await asyncio.gather(*map(store.add, batch))


def compare(name, small, large):
    """Time both stores by turns, on the wall clock so that a server's work counts."""
    answer = " ".join(f"[{source.snippet[:80]}]({source.url})." for source in SOURCES[:5])
    works = {
        "cached search": lambda web, n: web.conversation(f"new {n}").search("same"),
        "uncached search": lambda web, n: web.conversation(f"new {n}").search(f"query {n}"),
        "verification": lambda web, n: web.conversation(f"c{n}").verify(answer),
        "usage": lambda web, _: web.usage(),
    }
    for label, work in works.items():
        times = {small: [], large: []}
        for number, web in itertools.product(range(200), times):
            started = time.perf_counter()
            work(web, number)
            times[web].append(time.perf_counter() - started)
        few, many = (statistics.median(each) * 1e3 for each in times.values())
        print(f"{name}, {label}: {few:.2f} ms at 100,000 sources, {many:.2f} at 1,000,000: x{many / few:.2f}")


def growth():
    with MockProvider("brave") as brave, PostgresServer() as postgres:
        for name in ("SQLite", "PostgreSQL"):
            with tempfile.TemporaryDirectory() as folder:
                webs = []
                for calls in (10_000, 100_000):
                    home = Path(folder, str(calls))
                    table = postgres.fresh() if name == "PostgreSQL" else {}
                    store = (
                        make_plugin(PostgresRecords, url=table["url"], timeout=60)
                        if table
                        else make_plugin(SqliteRecords, home=home)
                    )
                    asyncio.run(fill(store, calls))
                    webs.append(Web(**settings_for(brave, home, records=table)))
                with webs[0], webs[1]:
                    compare(name, *webs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["calls", "growth"])
    per_call() if parser.parse_args().part == "calls" else growth()
