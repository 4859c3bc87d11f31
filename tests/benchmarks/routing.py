"""Failover and hedging under faults, through the public `Web` with its default stores.

python -m tests.benchmarks.routing
"""

import asyncio
import collections
import random
import statistics
import tempfile
import time

from groundwire import GroundwireError, Web
from tests.support.providers import MockProvider

CALLS = 2000
IN_FLIGHT = 20
LATENCY = 0.05
FAULTS = ["throttled", "outage", "garbage", "drop", "hang", "bad_request", "bad_key"]


async def run(first, **search):
    """Return each call's seconds, and how many calls each provider answered or each error ended."""
    queries, seconds, ends = iter(range(CALLS)), [], collections.Counter()

    async def caller(web):
        for query in queries:
            began = time.perf_counter()
            try:
                ends[(await web.asearch(f"query {query}")).provider] += 1
            except GroundwireError as error:
                ends[error.code] += 1
            seconds.append(time.perf_counter() - began)

    with first, MockProvider("tavily", delay=LATENCY) as second, tempfile.TemporaryDirectory() as home:
        providers = {mock.name: mock.settings for mock in (first, second)}
        async with Web(providers=providers, home=home, search=search) as web:
            await asyncio.gather(*(caller(web) for _ in range(IN_FLIGHT)))
    cuts = statistics.quantiles(seconds, n=100)
    requests = f"{len(first.requests)} + {len(second.requests)} requests"
    return f"{dict(ends)}, {requests}, p50 {cuts[49] * 1000:.0f} ms, p99 {cuts[98] * 1000:.0f} ms"


async def main():
    def fault(text):
        chance = random.Random(text)
        return chance.choice(FAULTS) if chance.random() < 0.3 else None

    def stall(text):
        return 2 if random.Random(text).random() < 0.05 else LATENCY

    print("30% faults:", await run(MockProvider("exa", delay=LATENCY, fail=fault)))
    for strategy in ("failover", "hedge"):
        print(f"5% stalls, {strategy}:", await run(MockProvider("exa", delay=stall), strategy=strategy))


if __name__ == "__main__":
    asyncio.run(main())
