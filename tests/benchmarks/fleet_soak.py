"""Whether a long-lived process grows: python -m tests.benchmarks.fleet_soak [CALLS]"""

import argparse
import asyncio
import random
import tempfile
from collections import Counter, deque
from pathlib import Path

import psutil

from tests.support import fleet
from tests.support.providers import Hit, MockProvider
from tests.support.server import Server

CACHE_MB = 20
PAGE = (
    "<title>Tides</title><article>"
    + "<p>The tide rises twice a day, and the harbour empties after it.</p>" * 60
)


def one_call(web, site, chance, number):
    access = web.conversation(f"c{number // 20}") if chance.random() < 0.5 else web
    kind = chance.random()
    if kind < 0.35:
        return access.asearch(f"popular {chance.randrange(200)}")
    if kind < 0.65:
        return access.asearch(f"query {number}")
    if kind < 0.75:
        return access.toolbox().acall("web_search", {"query": f"query {number}", "count": "3"})
    if kind < 0.85:
        return access.afetch(f"{site}/page?popular={chance.randrange(200)}", query="harbour")
    if kind < 0.95:
        return access.afetch(f"{site}/page?n={number}")
    return access.asearch(f"refused {number}") if kind < 0.98 else access.afetch(f"{site}/missing/{number}")


def soak(web, _, site, calls):
    """Return the outcomes, and what the process held after each tenth of the calls."""
    chance, process, outcomes, samples = random.Random(3), psutil.Process(), Counter(), []
    largest_cache = 0

    async def work(numbers):
        nonlocal largest_cache
        for number in numbers:
            outcomes[await fleet.outcome_of(one_call(web, site, chance, number))] += 1
            if number % 50 == 0:
                largest_cache = max(largest_cache, sum(f.stat().st_size for f in web.home.glob("cache*")))

    async def main():
        for first in range(0, calls, calls // 10):
            numbers = iter(range(first, first + calls // 10))
            await asyncio.gather(*(work(numbers) for _ in range(16)))
            sockets = len(process.net_connections("tcp"))
            held = (
                process.memory_info().rss / 1e6,
                process.num_threads(),
                process.num_fds() - sockets,
                sockets,
            )
            samples.append((first + calls // 10, *held, largest_cache / 1e6))

    asyncio.run(main())
    return outcomes, samples


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("calls", type=int, nargs="?", default=100_000)
    calls = parser.parse_args().calls

    def hits(query):
        return [
            Hit(url=f"https://s{n}.example/{hash(query)}", title=query, snippet=f"{query}. " * 20)
            for n in range(5)
        ]

    with (
        MockProvider("brave", hits, fail=lambda query: "refused" in query and "bad_request") as brave,
        Server() as site,
        tempfile.TemporaryDirectory() as home,
    ):
        brave.requests, brave.queries, site.requests = (deque(maxlen=1) for _ in range(3))
        site.page("/page", PAGE)
        fetch = {"allow_private": [site.address], "rate_per_host": 0}
        settings = fleet.settings_for(brave, Path(home), fetch=fetch, cache={"max_mb": CACHE_MB})
        [(outcomes, samples)] = fleet.together(settings, soak, [(site.url, calls)], patience=3600)
    print(dict(outcomes))
    print(f"  calls  memory MB  threads  files  sockets  largest cache MB (of {CACHE_MB})")
    for sample in samples:
        print("{:7} {:10.1f} {:8} {:6} {:8} {:9.1f}".format(*sample))
    print(f"Memory grew {samples[-1][1] / samples[0][1] - 1:.1%} after the first tenth.")


if __name__ == "__main__":
    main()
