"""Several processes behind one key and one bill."""

import itertools
import os
import threading
import time

import psutil
import pytest

from groundwire import Web
from groundwire._runtime import cache as shared
from tests.support import fleet
from tests.support.providers import MockProvider


@pytest.fixture
def brave():
    with MockProvider("brave") as provider:
        yield provider


@pytest.fixture(params=["sqlite", "redis"])
def cache(request):
    if request.param == "sqlite":
        return {}
    return {**request.getfixturevalue("redis_server").fresh(), "timeout": fleet.PATIENCE}


@pytest.fixture(params=["sqlite", "postgres"])
def records(request):
    if request.param == "sqlite":
        return {}
    return {**request.getfixturevalue("postgres_server").fresh(), "timeout": fleet.PATIENCE}


def test_identical_calls_share_one_request(brave, cache, tmp_path):
    brave.delay = 0.3
    settings = fleet.settings_for(brave, tmp_path, cache=cache)
    assert fleet.crowd(settings, 8, 10, identical=True) == {"ok": 80}
    assert brave.queries == ["same"]
    with Web(**settings) as web:
        (usage,) = web.usage()
    assert (usage.calls, usage.cached_calls, usage.usd) == (80, 79, 0.005)


def test_a_cap_is_common_to_all(brave, records, tmp_path):
    settings = fleet.settings_for(brave, tmp_path, records=records, budget={"calls_per_day": 25})
    assert fleet.crowd(settings, 4, 15) == {"ok": 25, "budget": 35}
    assert len(brave.queries) == 25


def test_pacing_is_common_to_all(brave, cache, tmp_path):
    settings = fleet.settings_for(brave, tmp_path, cache=cache)
    settings["providers"]["brave"]["rate_per_second"] = 20
    began, arrivals = time.monotonic(), []
    brave.delay = lambda _: arrivals.append(time.monotonic())
    assert fleet.crowd(settings, 4, 5) == {"ok": 20}
    assert arrivals[-1] - began >= 19 / 20


def test_a_rest_is_common_to_all(brave, cache, tmp_path):
    brave.fail = "no_credit"
    with MockProvider("tavily") as tavily:
        providers = {"brave": brave.settings, "tavily": tavily.settings}
        settings = fleet.settings_for(brave, tmp_path, cache=cache, providers=providers)
        with Web(**settings) as web:
            assert web.search("first").provider == "tavily"
        assert fleet.crowd(settings, 2, 3) == {"ok": 6}
    assert brave.queries == ["first"]


def search_with_a_short_lease(web, _):
    shared.LEASE_SECONDS = 0.5
    web.search("same")


def test_a_dead_process_cannot_keep_its_lease(brave, cache, tmp_path):
    asked = threading.Event()
    brave.fail = lambda _: None if asked.is_set() else asked.set() or "hang"
    settings = fleet.settings_for(brave, tmp_path, cache=cache)
    with fleet.started(settings, search_with_a_short_lease, [()]):
        assert asked.wait(fleet.PATIENCE)
    with Web(**settings) as web:
        assert len(web.search("same")) == 5
    assert brave.queries == ["same", "same"]


def test_every_call_that_returned_outlives_a_kill(brave, records, tmp_path):
    settings = fleet.settings_for(brave, tmp_path, records=records)
    returned = fleet.kill_under_load(settings, 4)
    assert returned
    assert not fleet.unrecorded(settings, returned)
    assert set(fleet.integrity(tmp_path).values()) == {"ok"}


def test_another_machine_continues_a_conversation(brave, redis_server, postgres_server, tmp_path, make_web):
    stores = {"cache": {**redis_server.fresh(), "timeout": 60}, "records": postgres_server.fresh()}
    here, there = (make_web(**fleet.settings_for(brave, tmp_path / name, **stores)) for name in "ab")
    results = here.conversation("ticket").search("same")
    assert there.conversation("ticket").sources() == list(results)
    assert there.search("same").cached
    assert not list(tmp_path.glob("*/*"))


def search_on_both_sides_of_a_fork(web, _):
    def search(side):
        for number in range(30):
            web.conversation(f"{side} {number}").search(f"{side} {number}")

    web.search("before")
    if (child := os.fork()) == 0:
        try:
            search("child")
        finally:
            os._exit(0)
    search("parent")
    web.close()  # Were the child's locks only imagined, this would delete the log under it.
    os.waitpid(child, 0)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
def test_a_forked_child_shares_the_stores(brave, records, tmp_path):
    settings = fleet.settings_for(brave, tmp_path, records=records)
    fleet.together(settings, search_on_both_sides_of_a_fork, [()])
    expected = [f"{side} {number}" for side, number in itertools.product(("parent", "child"), range(30))]
    assert not fleet.unrecorded(settings, expected)
    assert set(fleet.integrity(tmp_path).values()) == {"ok"}


def count_handles_between_rounds(web, _):
    counts, process = [], psutil.Process()
    for number in range(300):
        conversation = web.conversation(str(number))
        conversation.search(f"query {number % 200}")
        conversation.sources()
        if number % 100 == 99:
            counts.append((process.num_threads(), len(process.open_files())))
    return counts


def test_threads_and_files_do_not_pile_up(brave, tmp_path):
    settings = fleet.settings_for(brave, tmp_path, cache={"max_mb": 1})
    [counts] = fleet.together(settings, count_handles_between_rounds, [()])
    assert counts == [counts[0]] * 3
