import asyncio

import pytest

from groundwire import Budget, BudgetExceeded, NotCached, Outage
from groundwire.plugin import CacheBackend, Spec, hookimpl
from tests.support.clock import Clock
from tests.support.processes import run_python
from tests.support.providers import MockProvider


async def until(condition):
    while not condition():  # noqa: ASYNC110
        await asyncio.sleep(0.01)


@pytest.mark.parametrize("backend", ["sqlite", "memory"])
def test_a_hit_is_free_and_the_same_until_it_expires(brave, web_on, backend):
    clock = Clock()
    web = web_on(brave, clock=clock, cache={"backend": backend})
    first = web.search("tea")
    clock.advance(3500)
    hit = web.search("  tea ")
    assert (hit.cached, hit.usd, hit.text, hit.results) == (True, 0, first.text, first.results)
    assert next(web.records()).usd_saved == 0.005
    clock.advance(101)
    assert not web.search("tea").cached


def test_the_key_covers_all_that_changes_the_answer(brave, make_web, web_on):
    web = web_on(brave)
    options = [{}, {"count": 3}, {"freshness_days": 7}, {"language": "de"}, {"location": "DE"}]
    options += [{"allowed_domains": ["example"]}, {"blocked_domains": ["site1.example"]}]
    assert not any(web.search("tea", **each).cached for each in options)
    assert not web_on(brave, policy={"blocked_domains": ["site2.example"]}).search("tea").cached
    assert not make_web(providers={"brave": brave.settings | {"safesearch": "strict"}}).search("tea").cached
    with MockProvider("brave") as elsewhere:
        assert not web_on(elsewhere).search("tea").cached
    assert make_web(providers={"brave": brave.settings | {"usd_per_call": 1}}).search("tea").cached


def test_fresh_skips_the_cache_and_renews_it(brave, web_on):
    web = web_on(brave)
    web.search("tea")
    brave.hits = brave.hits[:1]
    assert [len(web.search("tea", fresh=True)), len(web.search("tea")), len(brave.requests)] == [1, 1, 2]


async def test_identical_calls_and_another_process_share_one_request(brave, web_on):
    brave.delay = 0.2
    web = web_on(brave)
    results = await asyncio.gather(*(web.asearch("tea") for _ in range(10)))
    providers = {"brave": brave.settings}
    code = f"import groundwire; print(groundwire.Web(providers={providers}).search('tea').text)"
    assert {hits.text for hits in results} == {run_python(code).rstrip("\n")}
    assert (len(brave.requests), sum(hits.usd for hits in results)) == (1, 0.005)


async def test_two_webs_share_a_request_through_a_lease_that_is_renewed(brave, web_on, monkeypatch):
    monkeypatch.setattr("groundwire._runtime.cache.LEASE_SECONDS", 1.0)
    brave.delay = 2
    results = await asyncio.gather(web_on(brave).asearch("tea"), web_on(brave).asearch("tea"))
    assert (sorted(hits.cached for hits in results), len(brave.requests)) == ([False, True], 1)


async def test_a_shared_failure_reaches_all_after_one_request(brave, web_on):
    brave.delay, brave.fail = 0.5, "outage"
    web = web_on(brave, search={"retries": 0})
    errors = await asyncio.gather(*(web.asearch("tea") for _ in range(3)), return_exceptions=True)
    assert ([type(error) for error in errors], len(brave.requests)) == ([Outage] * 3, 1)


async def test_the_leaders_cancellation_does_not_reach_a_follower(brave, web_on):
    brave.delay = 1
    web = web_on(brave)
    leader, follower = (asyncio.create_task(web.asearch("tea")) for _ in range(2))
    await until(lambda: brave.requests)
    leader.cancel()
    assert len(await follower) == 5
    await web.aclose()
    assert (len(brave.requests), sum(record.usd for record in web.records())) == (1, 0.005)


async def test_the_leaders_spent_budget_does_not_reach_a_follower(brave, web_on):
    web = web_on(brave, cache={"backend": "memory"})  # which never makes the first caller wait
    broke = web.limited(account="broke", budget=Budget(calls_per_day=0))
    refused, answered = await asyncio.gather(broke.asearch("tea"), web.asearch("tea"), return_exceptions=True)
    assert (type(refused), len(answered)) == (BudgetExceeded, 5)


def test_offline_answers_from_the_cache_alone(brave, web_on):
    web_on(brave).search("tea")
    offline = web_on(brave, cache={"offline": True})
    assert offline.search("tea").cached
    with pytest.raises(NotCached, match="Offline"):
        offline.search("coffee")
    assert brave.queries == ["tea"]


def test_results_that_may_not_be_stored_are_not(brave, make_web):
    web = make_web(providers={"brave": brave.settings | {"store_results": False}})
    talk = web.conversation()
    assert not any(talk.search("tea").cached for _ in range(2))
    record = next(web.records())
    assert (record.withheld, record.text, record.sources[0].url) == (True, None, brave.hits[0].url)
    assert {piece.text for piece in talk.evidence()} == {None}
    web.close()
    assert not any(b"Snippet 1" in path.read_bytes() for path in web.home.iterdir() if path.is_file())


@pytest.mark.parametrize("fault", ["down", "garbage"])
def test_a_faulty_cache_costs_no_answer(brave, make_web, fault):
    class Faulty(CacheBackend):
        async def get(self, key, *_):
            if fault == "down":
                raise ConnectionError
            return b"A" + b"\xff" * 40

        set = swap = get

    class Plugin:
        @hookimpl
        def groundwire_cache_backends(self):
            return [Spec("faulty", Faulty)]

    settings = brave.settings | {"rate_per_second": 100}
    web = make_web(providers={"brave": settings}, plugins=[Plugin()], cache={"backend": "faulty"})
    assert [len(web.search("tea")) for _ in range(3)] == [5, 5, 5]


async def test_a_crowd_of_different_calls_is_all_cached_in_a_small_cache(brave, web_on, caplog):
    web, queries = web_on(brave, cache={"max_mb": 1}), [f"q{n}" for n in range(100)]
    for cached in (False, True):
        assert {results.cached for results in await asyncio.gather(*map(web.asearch, queries))} == {cached}
    assert "cache is down" not in caplog.text
