"""The gateway's delay to the first token, its CPU for a turn with one search, and 200 streams at once.

    python -m tests.benchmarks.gateway

It runs `groundwire serve` as a process of its own, with the default cache and records, in front of a loopback
Chat Completions model and search provider.
"""

import asyncio
import json
import statistics
import tempfile
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import aiohttp
import psutil

from tests.support.models import KEY, MockModel, Say, researcher
from tests.support.providers import MockProvider, some_hits
from tests.support.serving import command, write_settings

STREAMS = 200
TURNS = 300
FIRST_WORD = "Steeping"
ANSWER = f"{FIRST_WORD} takes two minutes. " * 40 + "See [Title 1](https://site1.example/page)."
FRONTS = {
    "/v1/responses": ("url_citation", "response.completed"),
    "/v1/messages": ("citations_delta", "message_stop"),
}


def body(path, question):
    asked = {"model": "m", "stream": True, "messages": [{"role": "user", "content": question}]}
    if path == "/v1/messages":
        return asked | {"max_tokens": 999, "tools": [{"type": "web_search_20250305", "name": "web_search"}]}
    if path == "/v1/responses":
        return {"model": "m", "stream": True, "input": question, "tools": [{"type": "web_search"}]}
    return asked


def search_once(asked):
    return Say(ANSWER) if asked.results else researcher(asked)


def is_whole(path, text):
    return all(mark in text for mark in FRONTS[path])


def connect(url):
    return closing(HTTPConnection(urlsplit(url).netloc))


def post(connection, path, question):
    connection.request(
        "POST", path, json.dumps(body(path, question)).encode(), {"Authorization": f"Bearer {KEY}"}
    )
    return connection.getresponse()


def seconds_to_first_token(connection, path):
    began = time.perf_counter()
    reply = post(connection, path, "Hello.")
    next(line for line in reply if FIRST_WORD.encode() in line)
    seconds = time.perf_counter() - began
    reply.read()
    return seconds


def first_token(url, model):
    """Ask the model directly and through each front in turn, so that all meet the same noise."""
    model.script, model.delay = lambda _: f"{FIRST_WORD} takes two minutes.", 0.002
    with connect(model.url) as direct, connect(url) as gateway:
        routes = [(direct, "/v1/chat/completions"), *((gateway, path) for path in FRONTS)]
        rounds = [[seconds_to_first_token(*route) for route in routes] for _ in range(TURNS)]
    for place, path in enumerate(FRONTS, 1):
        added = [1000 * (times[place] - times[0]) for times in rounds[10:]]
        print(f"{path}: {statistics.median(added):.1f} ms added to the first token at the median")


def turn_cost(url, model, process):
    model.script, model.delay = search_once, 0
    with connect(url) as gateway:
        for path in FRONTS:
            post(gateway, path, "Warming up.").read()
            before = sum(process.cpu_times()[:2])
            for number in range(TURNS):
                assert is_whole(path, post(gateway, path, f"{path} {number}").read().decode())
            spent = sum(process.cpu_times()[:2]) - before
            print(
                f"{path}: {1000 * spent / TURNS:.1f} ms of CPU for a streamed turn with one uncached search"
            )


async def many_streams(url, model, process):
    model.script, model.delay = search_once, 0.1
    open_streams, peak_streams, peak_memory = set(), 0, 0

    async def stream(session, number):
        path, text = list(FRONTS)[number % 2], b""
        async with session.post(url + path, json=body(path, f"Stream {number}")) as reply:
            async for chunk in reply.content.iter_any():
                text += chunk
                open_streams.add(number)
        open_streams.discard(number)
        return is_whole(path, text.decode())

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        running = asyncio.gather(*(stream(session, n) for n in range(STREAMS)), return_exceptions=True)
        while not running.done():
            peak_streams = max(peak_streams, len(open_streams))
            peak_memory = max(peak_memory, process.memory_info().rss)
            await asyncio.wait([running], timeout=0.05)
    errors = sum(outcome is not True for outcome in running.result())
    print(
        f"{peak_streams} streams open at once: {errors} errors, {peak_memory / 1e6:.0f} MB resident at most"
    )


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        MockProvider("brave", some_hits(5, "tea, " * 60)) as provider,
        MockModel("chat", typed=False, thinking=False) as model,
    ):
        config = write_settings(
            Path(folder, "settings.toml"),
            home=folder,
            search={"providers": ["brave"]},
            providers={"brave": provider.settings},
            models={"m": model.settings},
        )
        with command("serve", "--config", config) as (server, url):
            process = psutil.Process(server.pid)
            first_token(url, model)
            turn_cost(url, model, process)
            asyncio.run(many_streams(url, model, process))


if __name__ == "__main__":
    main()
