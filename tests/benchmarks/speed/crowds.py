"""Searches and fetches a second through each interface of one process, with 500 in flight.

It runs in the environment that the stage gives it: python -m tests.benchmarks.speed.crowds
"""

import asyncio
import contextlib
import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import groundwire
from tests.benchmarks.speed.interfaces import numbers, tool_interfaces

IN_FLIGHT = 500
ONE_AT_A_TIME = ("MCP", "HTTP", "Command line")  # as their clients here are


async def rate(start, each):
    async def caller():
        for _ in range(each):
            assert await start()

    began = time.perf_counter()
    await asyncio.gather(*(caller() for _ in range(IN_FLIGHT)))
    return IN_FLIGHT * each / (time.perf_counter() - began)


async def measure():
    work = {
        "search": lambda use: use("web_search", query=f"tea {next(numbers)}"),
        "fetch": lambda use: use("web_fetch", url=f"{os.environ['SITE']}/page/usual?n={next(numbers)}"),
    }
    figures = {}
    with contextlib.ExitStack() as servers, ThreadPoolExecutor(IN_FLIGHT) as pool:
        in_thread = partial(asyncio.get_running_loop().run_in_executor, pool)
        for name, use in tool_interfaces(groundwire.Web(), servers).items():
            if name in ONE_AT_A_TIME:
                continue
            for operation, call in work.items():
                start = partial(call, use) if name == "Python async" else partial(in_thread, call, use)
                if name == "Python sync":  # The first opens the connections.
                    await rate(start, 1)
                figures.setdefault(name, {})[operation] = await rate(start, 2)
    return figures


if __name__ == "__main__":
    print(json.dumps(asyncio.run(measure())))
