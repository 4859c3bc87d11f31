"""One `Web` serves every kind of caller."""

import asyncio
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.processes import run_python
from tests.support.providers import Hit


@pytest.fixture
def echo(brave):
    brave.hits = lambda text: [Hit(url=f"https://a.example/{text}", title=text)]
    return brave


def program(mock):
    return f"import groundwire, os, sys\nweb = groundwire.Web(providers={{'brave': {mock.settings!r}}})\n"


def test_many_threads(echo, web_on):
    web, queries = web_on(echo), [f"q{n}" for n in range(100)]
    with ThreadPoolExecutor(25) as pool:
        assert [results[0].title for results in pool.map(web.search, queries)] == queries


def test_repeated_loops_and_a_sync_call_inside_one(echo, web_on):
    web = web_on(echo)

    async def both(n):
        return (await web.asearch(f"a{n}"))[0].title, web.search(f"s{n}")[0].title

    assert [asyncio.run(both(n)) for n in range(3)] == [(f"a{n}", f"s{n}") for n in range(3)]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_and_its_parent_both_go_on(echo):
    code = """
import warnings; warnings.simplefilter("ignore", DeprecationWarning)
talk = web.conversation("shared")
talk.search("before")
for n in range(3):
    if not os.fork():
        talk.search(f"child{n}")
        sys.exit()
    assert os.wait()[1] == 0
    talk.search(f"parent{n}")
print(*[source.title for source in talk.sources()])
"""
    assert run_python(program(echo) + code) == "before child0 parent0 child1 parent1 child2 parent2\n"
    assert len(echo.requests) == 7


def test_a_web_left_open_or_dropped_exits_quietly(echo):
    code = "web.search('a')\ndel web\n" + program(echo) + "print(web.search('b')[0].title)"
    assert run_python(program(echo) + code) == "b\n"


def test_a_call_that_hangs_does_not_hold_up_exit(brave):
    brave.fail = "hang"
    code = """
import groundwire, threading
web = groundwire.Web(providers={'brave': %r}, search={'timeout': 1000})
threading.Thread(target=web.search, args=['a'], daemon=True).start()
input()
"""
    command = [sys.executable, "-c", code % brave.settings]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        while not brave.requests and process.poll() is None:
            time.sleep(0.01)
        try:
            _, complaints = process.communicate(b"\n", timeout=60)
        finally:
            process.kill()
    assert (brave.queries, process.returncode, complaints) == (["a"], 0, b"")


def test_a_closed_web_opens_again(echo, web_on):
    with web_on(echo) as web:
        web.search("a")
    assert web.search("a").cached


async def test_cancelling_a_call_ends_its_request_and_is_recorded(brave, web_on):
    brave.fail = "hang"
    web = web_on(brave)
    call = asyncio.create_task(web.asearch("tea"))
    while not brave.requests:  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    call.cancel()
    await asyncio.wait([call])
    await web.aclose()
    (record,) = web.records()
    assert (record.outcome, record.attempts[0].outcome, record.usd) == ("cancelled", "cancelled", 0.005)


def test_importing_loads_nothing_and_a_cached_search_little(echo, web_on):
    web_on(echo).search("tea")
    listing = "import json; print(json.dumps(list(sys.modules)))"
    loaded = json.loads(run_python(f"import sys, groundwire; {listing}"))
    assert [name for name in loaded if name.startswith(("groundwire", "langchain", "llama"))] == [
        "groundwire"
    ]
    loaded = set(json.loads(run_python(f"{program(echo)}assert web.search('tea').cached\n{listing}")))
    assert not loaded & {"httpx", "aiohttp", "numpy", "turbohtml", "groundwire_plugins.providers.tavily"}
