"""Filters that a plan or a mode refuses, and what the services say."""

import pytest

from groundwire import BadRequest
from tests.support.providers import KEY, MockProvider
from tests.support.providers_others import FreeSerper, OpenAIWithoutFilters
from tests.support.providers_vendors import BraveWithoutGoggles, brave_error

BLOCKED = {"blocked_domains": ["site1.example"]}
ALLOWED = {"allowed_domains": ["site2.example"]}


@pytest.mark.parametrize(
    ("name", "plan", "options", "refused", "how"),
    [
        ("serper", FreeSerper(0), BLOCKED, 1, "local"),
        ("serper", FreeSerper(0), ALLOWED | {"count": 20}, 2, "local"),
        ("serper", FreeSerper(10), ALLOWED | {"count": 20}, 1, "native"),
        ("brave", BraveWithoutGoggles(), BLOCKED, 1, "local"),
        ("openai", OpenAIWithoutFilters(), ALLOWED, 1, "local"),
    ],
)
def test_a_refusal_is_met_once_an_hour_by_all_who_share_the_cache(
    make_web, name, plan, options, refused, how
):
    now = [1.8e9]
    with MockProvider(name) as mock:
        mock.vendor = plan
        one, other = (make_web(providers={name: mock.settings}, clock=lambda: now[0]) for _ in range(2))
        for number, web in enumerate([one, one, other]):
            results = web.search(f"tides {number}", **options)
            assert (results[0].source, results.filters[next(iter(options))]) == ("site2.example", how)
        assert len(mock.requests) == 3 + refused
        now[0] += 3601
        other.search("tides", **options)
        assert len(mock.requests) == 4 + 2 * refused


def test_a_refused_request_costs_nothing_and_the_site_becomes_a_word(connect):
    web, mock = connect("serper")
    mock.vendor = FreeSerper(0)
    assert web.search("tides", count=2, **ALLOWED).usd == 0.001
    assert mock.queries == ["tides site2.example"]


def test_nothing_is_learnt_where_the_querys_own_words_were_refused(connect):
    web, mock = connect("serper")
    free, mock.vendor = mock.vendor, FreeSerper(0)
    with pytest.raises(BadRequest, match="not allowed for free accounts"):
        web.search("tides filetype:pdf", **BLOCKED)
    mock.vendor = free
    assert web.search("tides", **BLOCKED).filters["blocked_domains"] == "native"


@pytest.mark.parametrize(
    ("name", "mode", "options", "how"),
    [
        ("tavily", {"search_depth": "fast"}, {"location": "DE"}, "unsupported"),
        ("tavily-keyless", {"search_depth": "ultra-fast"}, {"location": "DE"}, "unsupported"),
        ("exa", {"category": "company"}, BLOCKED, "local"),
        ("exa", {"category": "people"}, {"freshness_days": 7}, "unsupported"),
        ("exa", {"category": "people"}, ALLOWED, "local"),
        ("exa", {"category": "people"}, {"allowed_domains": ["linkedin.com"]}, "native"),
    ],
)
def test_what_a_mode_refuses_is_not_sent(connect, name, mode, options, how):
    web, mock = connect(name, **mode)
    assert (web.search("tides", **options).filters[next(iter(options))], len(mock.requests)) == (how, 1)


FAULT = {"loc": ["query", "country"], "msg": f"Not known to {KEY}"}


@pytest.mark.parametrize(
    ("name", "reply"),
    [
        ("brave", brave_error(422, "VALIDATION", "Unable to validate request parameter(s).", errors=[FAULT])),
        ("tavily", (422, {"detail": [FAULT]})),
        ("parallel", (422, {"error": {"message": "Invalid", "detail": {"errors": [FAULT]}}})),
        ("linkup", (400, {"error": {"details": [{"field": "country", "message": FAULT["msg"]}]}})),
    ],
)
def test_an_error_names_the_refused_field(connect, name, reply):
    with pytest.raises(BadRequest, match=r"country: Not known to \[hidden\]"):
        connect(name, fail=reply)[0].search("tides")


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("parallel", {"results": [], "warnings": [{"type": "warning", "message": "Reduced."}]}),
        ("firecrawl", {"success": True, "data": {}, "warning": "Reduced."}),
    ],
)
def test_warnings_become_notes(connect, name, body):
    assert connect(name, fail=(200, body))[0].search("tides").text.endswith("Note: Reduced.")


def test_a_warning_for_the_operator_is_logged_once(connect, caplog):
    web, _ = connect("exa", fail=(200, {"results": [], "warnings": [{"message": f"Renew {KEY}"}]}))
    assert not web.search("ebb").notes + web.search("flow").notes
    assert caplog.text.count("exa warns: Renew [hidden]") == 1


@pytest.mark.parametrize(("window", "wait"), [("hourly", 1800), ("daily", 50_000), ("monthly", None)])
def test_every_error_under_a_keyless_cap_says_to_set_a_key(connect, window, wait):
    error = {"code": f"{window}_cap_reached", "message": "Cap reached.", "retry_after_seconds": wait}
    web, _ = connect("tavily-keyless", fail=(429, {"error": error}))
    for number in range(3):
        text = web.toolbox().call("web_search", {"query": f"tides {number}"}).text
        assert ("TAVILY_API_KEY" in text, "Try again" in text) == (True, False)
