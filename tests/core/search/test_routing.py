import asyncio

import pytest

from groundwire import BadKey, BadRequest, NoCredit, Outage, ProviderError, Throttled
from tests.support.clock import Clock
from tests.support.providers import Hit, MockProvider


def attempts(web):
    return [(attempt.provider, attempt.outcome) for attempt in next(web.records()).attempts]


@pytest.mark.parametrize(
    ("mode", "outcome"),
    [(mode, mode) for mode in ("throttled", "outage", "bad_key", "no_credit", "bad_request")]
    + [("garbage", "outage"), ("drop", "outage")],
)
def test_the_next_provider_answers_and_the_failure_is_recorded(brave, tavily, web_on, mode, outcome):
    brave.fail = mode
    web = web_on(brave, tavily)
    results = web.search("tea")
    assert (results.provider, results.usd) == ("tavily", 0.008)
    assert attempts(web) == [("brave", outcome), ("tavily", "ok")]


@pytest.mark.parametrize(
    ("mode", "error", "requests"),
    [
        ("throttled", Throttled, 2),
        ("outage", Outage, 2),
        ("bad_key", BadKey, 1),
        ("no_credit", NoCredit, 1),
        ("bad_request", BadRequest, 1),
    ],
)
def test_alone_a_failure_is_its_own_error_and_is_not_cached(brave, web_on, mode, error, requests):
    brave.fail = mode
    web = web_on(brave, search={"retries": 1})
    with pytest.raises(error, match="brave: "):
        web.search("tea")
    assert len(brave.requests) == requests
    brave.fail = None
    assert not web.search("tea").cached


def test_different_failures_are_all_told(brave, tavily, web_on):
    brave.fail, tavily.fail = "bad_key", "no_credit"
    with pytest.raises(ProviderError, match=r"brave: .*tavily: ") as failure:
        web_on(brave, tavily).search("tea")
    assert type(failure.value) is ProviderError


def test_searxng_without_a_working_engine_is_a_failure(brave, web_on):
    dead = (200, {"query": "tea", "results": [], "unresponsive_engines": [["google", "CAPTCHA"]]})
    with MockProvider("searxng", fail=dead) as searxng:
        assert web_on(searxng, brave).search("tea").provider == "brave"


def test_keyless_throttling_never_looks_like_no_hits(web_on):
    with MockProvider("tavily-keyless", fail=[None, None, *["throttled"] * 9]) as keyless:
        web = web_on(keyless, search={"retries": 0})
        assert [len(web.search(query)) for query in "ab"] == [5, 5]
        with pytest.raises(Throttled):
            web.search("c")


def test_a_hung_provider_leaves_time_for_the_next(brave, tavily, web_on):
    brave.fail = "hang"
    web = web_on(brave, tavily, search={"timeout": 4})
    assert web.search("tea").provider == "tavily"
    assert attempts(web) == [("brave", "timeout"), ("tavily", "ok")]


def test_retry_after_is_waited_out(brave, web_on):
    brave.fail = [(429, {}, {"Retry-After": "1"})]
    web = web_on(brave)
    web.search("tea")
    first, second = next(web.records()).attempts
    assert (second.started_at - first.started_at).total_seconds() >= 1


def test_a_retry_after_past_the_deadline_holds_for_later_calls_too(brave, web_on):
    brave.fail = [(429, {}, {"Retry-After": "600"})]
    clock = Clock()
    web = web_on(brave, clock=clock)
    for query in "ab":
        with pytest.raises(Throttled) as refusal:
            web.search(query)
        assert 590 < refusal.value.retry_after <= 600
    assert len(brave.requests) == 1
    clock.advance(601)
    assert web.search("c")


def test_a_provider_out_of_credit_rests_for_everyone_and_recovers(brave, tavily, web_on):
    brave.fail = "no_credit"
    clock = Clock()
    assert {web_on(brave, tavily, clock=clock).search(query).provider for query in "abcde"} == {"tavily"}
    assert len(brave.requests) == 1
    brave.fail = None
    clock.advance(601)
    assert web_on(brave, tavily, clock=clock).search("f").provider == "brave"


def test_a_provider_that_keeps_failing_rests_but_one_bad_key_reply_does_not(brave, tavily, web_on):
    clock = Clock()
    web = web_on(brave, tavily, clock=clock)
    brave.fail = ["bad_key"]
    assert [web.search(query).provider for query in "ab"] == ["tavily", "brave"]
    brave.fail = "outage"
    for n in range(9):
        web.search(f"q{n}")
    assert len(brave.requests) == 2 + 5
    brave.fail = None
    clock.advance(31)
    assert web.search("later").provider == "brave"


@pytest.mark.parametrize("stated", [True, False], ids=["set", "learnt from headers"])
async def test_parallel_calls_on_a_slow_key_all_succeed(make_web, stated):
    with MockProvider("brave", lambda text: [Hit(url="https://a.example/", title=text)], rate=2) as slow:
        web = make_web(providers={"brave": slow.settings | ({"rate_per_second": 2} if stated else {})})
        results = await asyncio.gather(*map(web.asearch, "abcde"))
    assert [hits[0].title for hits in results] == list("abcde")


def test_a_queue_longer_than_the_deadline_is_refused_at_once(brave, make_web):
    web = make_web(providers={"brave": brave.settings | {"rate_per_second": 0.01}})
    web.search("a")
    with pytest.raises(Throttled, match=r"0\.01 a second"):
        web.search("b")
    assert brave.queries == ["a"]


class TestHedge:
    def test_a_late_provider_is_overtaken_and_still_paid(self, brave, tavily, web_on):
        web = web_on(brave, tavily, search={"strategy": "hedge", "hedge_after": 0.01})
        brave.fail, answer = "hang", tavily.routes["*"]

        async def once_brave_is_asked(request):
            while not brave.requests:  # noqa: ASYNC110
                await asyncio.sleep(0.01)
            return await answer(request)

        tavily.routes["*"] = once_brave_is_asked
        results = web.search("tea")
        assert (results.provider, results.usd) == ("tavily", 0.013)
        assert attempts(web) == [("tavily", "ok"), ("brave", "cancelled")]

    def test_a_prompt_provider_is_asked_alone_and_a_failure_is_not_waited_for(self, brave, tavily, web_on):
        web = web_on(brave, tavily, search={"strategy": "hedge", "hedge_after": 100, "timeout": 1000})
        assert web.search("a").provider == "brave"
        assert not tavily.requests
        brave.fail = "outage"
        assert web.search("b").provider == "tavily"

    def test_retries_follow_when_all_have_failed(self, brave, tavily, web_on):
        brave.fail, tavily.fail = ["outage"], "bad_key"
        assert web_on(brave, tavily, search={"strategy": "hedge"}).search("tea").provider == "brave"


class TestFuse:
    def test_pages_that_both_rank_come_first(self, brave, tavily, web_on):
        brave.hits = [Hit(url=f"https://{name}.example/", title=name) for name in ("b1", "both")]
        tavily.hits = [Hit(url=f"https://{name}.example/#x", title=name) for name in ("t1", "both", "t2")]
        results = web_on(brave, tavily, search={"strategy": "fuse"}).search("tea", count=3)
        assert [hit.title for hit in results] == ["both", "b1", "t1"]
        assert (results.provider, results.usd) == ("brave+tavily", 0.013)

    def test_a_missing_provider_is_told_and_soon_asked_again(self, brave, tavily, web_on):
        clock = Clock()
        web = web_on(brave, tavily, search={"strategy": "fuse"}, clock=clock)
        tavily.fail = ["bad_request"]
        assert "lack those of tavily" in web.search("tea").text
        clock.advance(61)
        assert web.search("tea").provider == "brave+tavily"
