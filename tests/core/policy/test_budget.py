import asyncio
from datetime import UTC, datetime

import pytest

from groundwire import Budget, BudgetExceeded, SearchResults, Spent, StoreError
from tests.support.clock import Clock
from tests.support.providers import MockProvider


@pytest.mark.parametrize("store", ["sqlite", "memory"])
async def test_a_cap_holds_under_concurrency(tavily, web_on, store):
    tavily.delay = 0.1
    web = web_on(tavily, budget={"usd_per_day": 0.02}, records={"store": store})
    outcomes = await asyncio.gather(*map(web.asearch, "abcde"), return_exceptions=True)
    assert (
        sorted(type(outcome).__name__ for outcome in outcomes)
        == ["BudgetExceeded"] * 3 + ["SearchResults"] * 2
    )
    assert len(tavily.requests) == 2
    assert sum(row.usd for row in web.usage()) == pytest.approx(0.016)


def test_hits_are_free_and_a_new_day_begins_afresh(brave, web_on):
    clock = Clock()
    web = web_on(brave, budget={"calls_per_day": 1}, clock=clock)
    assert all(web.search("a") for _ in range(3))
    with pytest.raises(BudgetExceeded, match="calls_per_day"):
        web.search("b")
    clock.advance(86400)
    assert web.search("b")


def test_spend_from_before_the_cap_was_set_counts(brave, web_on):
    web_on(brave).search("a")
    with pytest.raises(BudgetExceeded, match=r"\$0\.005 spent"):
        web_on(brave, budget={"usd_per_day": 0.009}).search("b")


def test_a_refused_request_costs_a_call_but_no_money(brave, web_on):
    brave.fail = ["outage"]
    talk = web_on(brave, budget={"usd_per_conversation": 0.005}).conversation()
    talk.search("a")
    assert talk.spent() == Spent(usd=0.005, calls=2)


def test_each_conversation_has_its_own_cap(brave, web_on):
    web = web_on(brave, budget={"calls_per_conversation": 1})
    web.conversation("one").search("a")
    with pytest.raises(BudgetExceeded, match="conversation"):
        web.conversation("one").search("b")
    assert all(
        access.search(query) for access, query in [(web.conversation("two"), "c"), (web, "d"), (web, "e")]
    )


def test_an_account_has_its_own_cap_under_the_operators(brave, web_on):
    web = web_on(brave, budget={"calls_per_day": 3})
    first = web.limited(account="a", budget={"calls_per_day": 2})
    second = web.limited(account="b", budget=Budget(calls_per_day=2))
    outcomes = first.search_many(["1", "2", "3"], concurrency=1) + second.search_many(
        ["4", "5"], concurrency=1
    )
    assert [isinstance(outcome, SearchResults) for outcome in outcomes] == [True, True, False, True, False]


def test_a_free_provider_takes_over_when_the_money_is_gone(brave, web_on):
    with MockProvider("searxng") as searxng:
        web = web_on(brave, searxng, budget={"usd_per_day": 0.005})
        assert [web.search(query).provider for query in "ab"] == ["brave", "searxng"]


async def test_a_spent_budget_does_not_fail_a_caller_who_shares_the_request(brave, tavily, web_on):
    brave.fail, brave.delay = "bad_key", 0.3
    web = web_on(brave, tavily)
    poor = web.limited(account="trial", budget=Budget(usd_per_day=0.006))
    leading = asyncio.create_task(poor.asearch("tea"))
    while not brave.requests:  # noqa: ASYNC110 - the mock has no event to wait for
        await asyncio.sleep(0.01)
    assert (await web.asearch("tea")).provider == "tavily"
    with pytest.raises(BudgetExceeded, match=r"brave: .*tavily: .*budget"):
        await leading


@pytest.mark.parametrize("usd", [0, 0.005])
def test_nothing_is_sent_while_the_store_cannot_be_opened(brave, make_web, tmp_path, usd):
    (tmp_path / "records.sqlite3").write_bytes(b"not a database" * 500)
    web = make_web(home=tmp_path, providers={"brave": brave.settings | {"usd_per_call": usd}})
    with pytest.raises(StoreError, match="Restore it from a backup"):
        web.search("tea")
    assert not brave.requests


async def test_a_fusion_that_one_budget_cut_short_reaches_nobody_else(brave, tavily, web_on):
    web, brave.delay, tavily.delay = web_on(brave, tavily, search={"strategy": "fuse"}), 0.2, 0.2
    poor = asyncio.create_task(web.limited(account="a", budget={"calls_per_day": 1}).asearch("tea"))
    while not (brave.requests or tavily.requests):  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    assert (await web.asearch("tea")).provider == "brave+tavily"
    assert "+" not in (await poor).provider
    await web.limited(account="b", budget={"calls_per_day": 1}).asearch("coffee")
    assert (await web.asearch("coffee")).provider == "brave+tavily"


async def test_deleting_a_conversation_frees_its_cap_and_not_the_days(brave, web_on):
    web = web_on(brave, budget={"calls_per_conversation": 1, "calls_per_day": 3})
    talk, other = web.conversation("1"), web.conversation("10")
    await talk.asearch("a")
    await other.asearch("b")
    await asyncio.gather(talk.adelete(), talk.adelete())
    assert (talk.spent(), other.spent().calls) == (Spent(usd=0, calls=0), 1)
    await talk.asearch("c")
    await talk.adelete()
    with pytest.raises(BudgetExceeded, match="calls_per_day"):
        await talk.asearch("d")


def test_pruning_frees_the_caps_of_idle_conversations(brave, web_on):
    now = [1e9]
    web = web_on(brave, clock=lambda: now[0])
    web.conversation("idle").search("a")
    now[0] += 100
    web.conversation("active").search("b")
    web.prune(datetime.fromtimestamp(now[0] - 50, UTC))
    assert [web.conversation(name).spent().calls for name in ("idle", "active")] == [0, 1]


def test_the_cheaper_answer_that_one_account_could_afford_reaches_no_other(brave, tavily, web_on):
    web = web_on(tavily, brave)
    assert web.limited(account="a", budget={"usd_per_day": 0.006}).search("tea").provider == "brave"
    assert web.search("tea").provider == "tavily"
