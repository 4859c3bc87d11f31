import asyncio
import sys
import threading

import pytest

from groundwire._fetch.quotas import ThreadQuotas
from groundwire._net.memory import SHARED_BYTES, MemoryQuota
from tests.support.awkward import ENDING, fetch_under_cap, serve_awkward_pages
from tests.support.server import Server

linux = pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")


@pytest.fixture(scope="module")
def awkward():
    with Server() as site:
        yield site, serve_awkward_pages(site)


@linux
def test_awkward_pages_end_in_their_text_or_a_clear_error_while_other_calls_flow(awkward, tmp_path):
    site, urls = awkward
    expected = {
        "endless": ("too_large", "fetch.max_mb"),
        "bomb": ("too_large", "fetch.max_mb"),
        **{
            f"{kind}-bomb": ("too_large", "max_mb")
            for kind in ("double", "deflate", "brotli", "zstd", "stacked")
        },
        "loop": ("unreachable", "loop"),
        "cut": ("unreachable", "cut"),
        "nested": ("ok", ENDING),
        "20mb": ("ok", ENDING),
        "long-pdf": ("ok", ENDING),
        "broken-pdf": ("unreadable", "PDF"),
        "office-far-cell": ("ok", ENDING),
        "office-zip-bomb": ("too_large", "inflates"),
        "office-tag-flood": ("too_large", "memory"),
        "office-entities": ("unreadable", "entities"),
    }
    run = fetch_under_cap(site, [urls[name] for name in expected], timeout=100, home=tmp_path)
    for (name, (outcome, text)), page in zip(expected.items(), run["pages"], strict=True):
        assert (page["outcome"], text in page["text"]) == (outcome, True), (name, page)
    assert len(run["others"]) > 1
    assert run["worker_bytes"] < 1 << 30


@linux
@pytest.mark.parametrize("bomb", ["bomb", "brotli-bomb"])
def test_many_big_bodies_are_not_all_held_at_once(awkward, tmp_path, bomb):
    site, urls = awkward
    run = fetch_under_cap(site, [f"{urls[bomb]}?{copy}" for copy in range(16)], timeout=100, home=tmp_path)
    assert {page["outcome"] for page in run["pages"]} == {"too_large"}
    assert run["peak_bytes"] < 16 * 32e6 * 0.6


async def test_when_memory_is_short_one_big_download_goes_on_and_small_ones_always_do():
    memory = MemoryQuota()
    with memory.share(10**9) as second, memory.share(10**9) as small:
        with memory.share(10**9) as first:
            await first.take(SHARED_BYTES + 1)
            paused = asyncio.create_task(second.take(SHARED_BYTES))
            await small.take(1000)
            await first.take(1000)
            await asyncio.sleep(0.01)
            assert not paused.done()
        await paused
    assert memory.used == 0


async def test_an_abandoned_big_read_keeps_its_place_and_delays_no_small_one():
    lanes, release, large = ThreadQuotas(), threading.Event(), 10**7
    abandoned = asyncio.create_task(lanes.for_size(large).run(release.wait))
    await asyncio.sleep(0.01)
    abandoned.cancel()
    waiting = asyncio.create_task(lanes.for_size(large).run(release.is_set))
    assert await lanes.for_size(1000).run(lambda: "read") == "read"
    await asyncio.sleep(0.01)
    release.set()
    assert await waiting
