"""What a search by OpenAI's or Azure's model is counted at."""

import pytest

from groundwire import BudgetExceeded, Outage
from tests.support.providers import MockProvider

USAGE = {"input_tokens": 10_000, "input_tokens_details": {"cached_tokens": 4000}, "output_tokens": 1000}


def reply(*actions, **fields):
    found = {"type": "web_search_call", "status": "completed", "results": [{"url": "https://a.example/"}]}
    output = [found | {"action": {"type": action}} for action in actions]
    return 200, {"status": "completed", "output": output, "usage": USAGE} | fields


@pytest.mark.parametrize(
    ("name", "options", "model", "usd"),
    [
        ("openai", {}, "gpt-5.4-mini-2026-03-17", 0.01 + 0.0045 + 0.0003 + 0.0045),
        ("azure", {"model": "mine"}, "gpt-5-mini", 0.014 + 0.0015 + 0.0001 + 0.002),
        ("azure", {"model": "mine"}, "mine", 0.014 + 0.06 + 0.004 + 0.05),
        ("openai", {"model": "gpt-9-pro"}, None, 0.01 + 0.3 + 0.18),
        ("openai", {"usd_per_million_input": 1, "usd_per_million_output": 0}, None, 0.01 + 0.01),
        ("openai", {"usd_per_million_cached": 0}, None, 0.01 + 0.0045 + 0.0045),
        ("openai", {"usd_per_call": 0.5}, None, 0.5),
        ("openai", {"usd_per_call": 0.5, "usd_per_million_input": 1}, None, 0.5 + 0.01 + 0.0045),
    ],
)
def test_tokens_are_counted_and_only_searches_have_a_fee(connect, name, options, model, usd):
    web, _ = connect(name, fail=reply("search", "open_page", "find_in_page", model=model), **options)
    conversation = web.conversation()
    fee_alone = {"azure": 0.014, "openai": 0.01}[name] if "model" in options else None
    assert conversation.search("tides").usd == pytest.approx(fee_alone or usd)
    assert conversation.spent().usd == pytest.approx(usd)


def test_an_answer_from_a_feed_is_said_to_name_no_page(connect):
    action = {"type": "search", "sources": [{"type": "api", "name": "oai-weather"}]}
    output = [{"type": "web_search_call", "status": "completed", "action": action}]
    web, _ = connect("openai", fail=reply(output=output))
    assert "answered from a live feed" in web.search("weather in Oslo").text


@pytest.mark.parametrize("tokens", [9000, 60_000])
def test_a_cap_in_dollars_holds(make_web, tokens):
    usage = {"input_tokens": tokens, "output_tokens": 600}
    with MockProvider("openai", fail=reply("search", usage=usage)) as mock:
        web = make_web(providers={"openai": mock.settings}, budget={"usd_per_day": 0.1})
        outcomes = web.search_many([f"tides {n}" for n in range(10)], concurrency=1)
    billed = len(mock.requests) * (0.01 + (tokens * 0.75 + 600 * 4.5) / 1e6)
    assert (0.05 < billed <= 0.1, type(outcomes[-1])) == (True, BudgetExceeded)


@pytest.mark.parametrize(
    "failed", [reply(), reply(status="failed", error={"code": "server_error", "message": "Failed."})]
)
def test_a_useless_reply_is_paid_for(connect, failed):
    web, _ = connect("openai", fail=failed)
    with pytest.raises(Outage):
        web.search("tides")
    [record] = web.records()
    assert (record.usd, record.attempts[0].outcome) == (pytest.approx(0.0093), "outage")
