"""Usage by account and by conversation."""

from datetime import UTC, date, datetime, timedelta

import pytest

from groundwire import InvalidRequest


def calls(groups):
    return {name: sum(row.calls for row in rows) for name, rows in groups.items()}


@pytest.fixture
def web(make_web, brave):
    web = make_web(providers={"brave": brave.settings | {"usd_per_call": 0.005}})
    sales = web.limited(account="sales")
    sales.search("tea")
    sales.conversation("one").search("tea")
    sales.limited(account="intern").conversation("two").search("oolong")
    web.conversation("two").search("pots")
    return web


def test_each_view_has_its_own(web):
    [sales] = web.limited(account="sales").usage()
    assert (sales.calls, sales.cached_calls, sales.usd, sales.usd_saved) == (3, 1, 0.01, 0.005)
    assert [row.usd for row in web.conversation("two").usage()] == [web.conversation("two").spent().usd]
    assert web.usage()[0].calls == 4
    assert web.limited(account="other").usage() == web.conversation("three").usage() == []


def test_it_is_split(web):
    assert calls(web.usage_by("account")) == {"intern": 1, "sales": 3}
    assert calls(web.usage_by("conversation")) == {"one": 1, "two": 2}
    assert calls(web.limited(account="intern").usage_by("conversation")) == {"two": 1}
    assert calls(web.conversation("one").usage_by("account")) == {"sales": 1}
    assert web.usage_by("account", date.max) == web.usage_by("conversation", date.max) == {}
    with pytest.raises(InvalidRequest, match="account"):
        web.usage_by("day")


def test_an_accounts_usage_outlives_its_records(web):
    before = web.usage_by("account")
    web.prune(datetime.now(UTC) + timedelta(days=1))
    assert (web.usage_by("account"), web.usage_by("conversation")) == (before, {})
