import asyncio
import subprocess
import sys
import threading

import pytest
from ddgs.engines import ENGINES
from ddgs.engines.duckduckgo import Duckduckgo

from groundwire import BadRequest, MissingExtra, Outage, Throttled
from groundwire.plugin import Query
from groundwire.testing import make_plugin
from groundwire_plugins.providers.ddgs import Ddgs
from tests.support.providers import MockProvider


@pytest.fixture
def engines(monkeypatch):
    """Replace the library's engines with copies of DuckDuckGo's, each with attributes of its own."""

    def install(**attributes):
        made = {name: type(name, (Duckduckgo,), own) for name, own in attributes.items()}
        monkeypatch.setitem(ENGINES, "text", made)

    return install


def at(mock):
    return {"search_url": f"{mock.url}/html/"}


def test_a_block_on_the_third_call_is_throttling_and_never_no_hits(connect):
    web, _ = connect("ddgs", fail=[None, None, "throttled"])
    assert web.search("one")
    assert web.search("two")
    with pytest.raises(Throttled, match="duckduckgo: blocked with HTTP 202"):
        web.search("three")


def test_engines_are_asked_in_turn_and_encyclopedias_are_left_out(engines, make_web):
    with MockProvider("ddgs", fail="throttled") as blocked, MockProvider("ddgs") as well:
        engines(first=at(blocked), second=at(well), third=at(blocked), wikipedia=at(blocked))
        assert len(make_web(providers={"ddgs": {"engine_timeout": 30}}).search("tides", count=3)) == 3
    assert (blocked.queries, well.queries) == (["tides"], ["tides"])


def test_no_hits_from_one_engine_while_another_fails_is_a_failure(engines, make_web):
    with MockProvider("ddgs", []) as empty, MockProvider("ddgs", fail="outage") as down:
        engines(first=at(empty), second=at(down))
        with pytest.raises(Outage, match="second: HTTP 502"):
            make_web(providers={"ddgs": {"engine_timeout": 30}}, search={"retries": 0}).search("tides")


@pytest.mark.parametrize(
    ("engine", "page"),
    [
        ("startpage", '<div class="result css"><a href="https://a.example/?x=a%26b"><h2>A</h2></a></div>'),
        (
            "yahoo",
            '<div><div class="Title"><a href="https://r/RU=https%3a%2f%2fa.example%2f%3fx%3da%2526b/RK=2">'
            "<h3>A</h3></a></div></div>",
        ),
    ],
)
def test_the_librarys_other_engines_give_urls_unchanged(connect, site, engine, page):
    site.page("*", f"<html><body>{page}</body></html>")
    web, _ = connect("ddgs", engines=[engine], base_url=site.url)
    assert [(hit.title, hit.url) for hit in web.search("tides")] == [("A", "https://a.example/?x=a%26b")]


def test_an_unknown_engine_does_not_fall_back_to_others(connect):
    web, mock = connect("ddgs", engines=["duckduckgo", "altavista"])
    with pytest.raises(BadRequest, match=r"choose from .*duckduckgo"):
        web.search("tides")
    assert not mock.requests


@pytest.mark.parametrize(
    ("query", "sent"),
    [("!w tides", "w tides"), ("tides w!", "tides w"), ("\\tides", "tides"), ("a != b", "a != b")],
)
def test_a_query_is_never_a_bang(connect, query, sent):
    web, mock = connect("ddgs")
    web.search(query)
    assert mock.queries == [sent]


def test_many_first_calls_at_once_all_succeed(connect):
    web, _ = connect("ddgs")
    assert [len(results) for results in web.search_many([f"tides {n}" for n in range(12)])] == [5] * 12


async def test_a_hung_engine_is_given_up_and_its_thread_still_counts(engines):
    started, release = [], threading.Event()

    def hang(engine, text, **_):
        started.append(text)
        release.wait(60)

    engines(stuck={"search": hang, "__init__": lambda engine, **_: setattr(engine, "http_client", engine)})
    provider = make_plugin(Ddgs, concurrency=1, engine_timeout=0.05)
    try:
        with pytest.raises(Outage, match="no reply in time"):
            await provider.search(Query("first"))
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(provider.search(Query("second")), 0.2)
    finally:
        release.set()
    assert "second" not in started


def test_a_hung_engine_does_not_hold_up_exit():
    with MockProvider("ddgs", fail="hang") as mock:
        table = mock.settings | {"engine_timeout": 3600}
        program = f"""
import sys, threading, groundwire
web = groundwire.Web(providers={{"ddgs": {table!r}}}, search={{"timeout": 3600}})
threading.Thread(target=web.search, args=["tides"], daemon=True).start()
sys.stdin.read()
"""
        with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE) as child:
            try:
                while not mock.queries and child.poll() is None:
                    threading.Event().wait(0.02)
                child.communicate(timeout=30)
            finally:
                child.kill()
    assert (child.returncode, mock.queries) == (0, ["tides"])


def test_the_missing_extra_is_named(make_web, monkeypatch, site):
    monkeypatch.setitem(sys.modules, "ddgs.exceptions", None)
    monkeypatch.delitem(sys.modules, Ddgs.__module__)
    with pytest.raises(MissingExtra, match="'ddgs' extra"):
        make_web(providers={"ddgs": {"base_url": site.url}}).search("tides")
