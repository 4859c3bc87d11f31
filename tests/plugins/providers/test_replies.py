"""What is made of each provider's replies."""

import asyncio
from datetime import UTC, datetime

import attrs
import httpx
import pytest
from hypothesis import given, settings, strategies as st

from groundwire import BadKey, NoCredit, Outage, ProviderError, Throttled
from groundwire.plugin import Found, Query
from groundwire.testing import make_plugin
from tests.plugins.providers.test_contract import CLASSES
from tests.support.providers import MockProvider
from tests.support.providers_vendors import VENDORS, brave_error

URL = "https://a.example/"


def answered(connect, name, body, **options):
    web, _ = connect(name, fail=(200, body), **options)
    return web.search("tides")


def test_five_calls_at_once_on_a_brave_key_allowed_one_a_second_all_succeed(make_web):
    queries = [f"tides {number}" for number in range(5)]
    with MockProvider("brave", rate=1) as mock:
        web = make_web(providers={"brave": mock.settings}, search={"timeout": 60})
        assert [getattr(outcome, "query", outcome) for outcome in web.search_many(queries)] == queries


@pytest.mark.parametrize(
    ("limit", "remaining", "kind", "rate"),
    [("1, 2000", "0, 5", Throttled, 1), ("1, 2000", "0, 0", NoCredit, 1), ("50, 0", "0, 0", Throttled, 50)],
)
async def test_braves_rate_headers_set_the_pace_and_tell_a_spent_quota(limit, remaining, kind, rate):
    headers = {
        "X-RateLimit-Limit": limit,
        "X-RateLimit-Remaining": remaining,
        "X-RateLimit-Reset": "1, 90000",
    }
    with MockProvider("brave", fail=(*brave_error(429, "RATE_LIMITED", "Too many."), headers)) as mock:
        brave = make_plugin(CLASSES["brave"], **mock.settings)
        with pytest.raises(kind) as raised:
            await brave.search(Query("tides"))
    assert brave.stated_rate == rate
    assert raised.value.retry_after == (1 if kind is Throttled else None)


def test_one_refusal_of_a_brave_key_does_not_disable_it(make_web):
    now = [0.0]
    with MockProvider("brave", fail=["bad_key"]) as mock:
        web = make_web(
            providers={"brave": mock.settings}, clock=lambda: 1.8e9 + now[0], search={"retries": 0}
        )
        with pytest.raises(BadKey):
            web.search("tides")
        now[0] += 3600
        assert web.search("tides")


def test_braves_markup_extra_snippets_and_correction_are_read(connect):
    row = {
        "url": URL,
        "title": "Q&amp;A",
        "description": "a <strong>tide</strong>",
        "extra_snippets": ["more"],
    }
    results = answered(
        connect, "brave", {"query": {"altered": "tide"}, "web": {"results": [row | {"age": "3 days ago"}]}}
    )
    assert (results[0].title, results[0].snippet, results[0].published_at) == ("Q&A", "a tide … more", None)
    assert results.notes == ('The spelling was corrected to "tide".',)


def test_the_keyless_cap_says_how_long_to_wait_and_how_to_lift_it(connect):
    web, _ = connect("tavily-keyless", fail="throttled")
    with pytest.raises(Throttled, match="TAVILY_API_KEY") as raised:
        web.search("tides")
    assert raised.value.retry_after == pytest.approx(1800, abs=30)


def test_perplexitys_grouped_results_are_read(connect):
    assert answered(connect, "perplexity", {"results": [[{"url": URL}]]})[0].url == URL


@pytest.mark.parametrize(("cost", "usd"), [(0.009, 0.009), (0, 0.007), ("free", 0.007)])
def test_exas_notices_and_cost_are_read_and_it_is_never_free(connect, cost, usd):
    body = {
        "results": [{"url": URL, "publishedDate": "2026-12-30"}],
        "costDollars": {"total": cost},
        "notices": [{"code": "RESTRICTIONS_RELAXED", "message": "site: was dropped."}],
        "warnings": [{"message": "For the developer."}],
    }
    results = answered(connect, "exa", body)
    assert (results.usd, results.notes) == (usd, ("site: was dropped.",))


def test_baidus_other_media_control_characters_and_unpadded_dates_are_handled(connect):
    page = {"type": "web", "url": URL, "content": "\x04潮汐\x05", "date": "2026-1-5"}
    [hit] = answered(connect, "baidu", {"references": [{"type": "video", "url": f"{URL}v"}, page]})
    assert (hit.snippet, hit.published_at) == ("潮汐", datetime(2026, 1, 4, 16, tzinfo=UTC))


def test_bochas_crawl_date_is_publication_in_beijing(connect):
    rows = [{"url": URL, "dateLastCrawled": "2026-12-30T08:00:00Z"}]
    [hit] = answered(connect, "bocha", {"code": 200, "data": {"webPages": {"value": rows}}})
    assert hit.published_at == datetime(2026, 12, 30, tzinfo=UTC)


def test_yous_news_follows_its_pages(connect):
    sections = {
        "news": [{"url": f"{URL}n", "description": "news"}],
        "web": [{"url": URL, "snippets": ["a", "b"]}],
    }
    assert [hit.snippet for hit in answered(connect, "you", {"results": sections})] == ["a … b", "news"]


def test_hosted_results_citations_and_sources_are_merged_without_the_models_words(connect):
    sources = [{"type": "api", "name": "oai-weather"}, *({"type": "url", "url": URL + n} for n in "cab")]
    results = [
        {"type": "image_result", "image_url": URL},
        {"type": "text_result", "url": f"{URL}a", "snippet": "A"},
    ]
    cited = [
        {"url": f"{URL}{n}?utm_source=openai", "title": n, "start_index": 0, "end_index": 4} for n in "ba"
    ]
    output = [
        {
            "type": "web_search_call",
            "status": "completed",
            "results": results,
            "action": {"sources": sources},
        },
        {"type": "web_search_call", "status": "failed"},
        {"type": "message", "content": [{"type": "output_text", "text": "Made up.", "annotations": cited}]},
    ]
    found = answered(connect, "openai", {"status": "completed", "output": output})
    assert [(hit.url[-1], hit.title, hit.snippet) for hit in found] == [
        ("a", "a", "A"),
        ("b", "b", ""),
        ("c", "", ""),
    ]
    assert found.usd == 0.02


@pytest.mark.parametrize("body", [{"query": "tides"}, {"results": None}, {"results": []}])
def test_a_missing_null_or_empty_list_is_no_hits(connect, body):
    assert len(answered(connect, "tavily", body)) == 0


@pytest.mark.parametrize(
    "body",
    [
        {"query": "tides", "results": "none"},
        {"query": "tides", "results": [{"link": URL}]},
        {"query": "tides", "results": [], "error": "The index is down."},
        {"detail": {"error": "The index is down."}},
    ],
)
def test_a_200_that_is_an_error_or_of_another_shape_is_not(connect, body):
    with pytest.raises(Outage):
        answered(connect, "tavily", body)


def spoilt(value):
    """Draw the value with any of its parts replaced by something else."""
    junk = st.sampled_from([None, True, 0, -1.5, "", "text", [], [None], [[]], {}, {"url": []}])
    if isinstance(value, dict):
        kept = st.fixed_dictionaries({name: spoilt(part) for name, part in value.items()})
    elif isinstance(value, list):
        kept = st.tuples(*map(spoilt, value)).map(list)
    else:
        kept = st.just(value)
    return st.integers(0, 7).flatmap(lambda roll: junk if roll == 7 else kept)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in VENDORS if name not in ("ddgs", "azure", "tavily-keyless")),
        ("brave", {"mode": "context"}),
    ],
)
def test_any_spoilt_reply_gives_hits_or_a_provider_error(name, options):

    with MockProvider(name) as mock:
        provider = make_plugin(CLASSES[name], **mock.settings, **options)
        asyncio.run(provider.search(Query("tides")))
    bodies = [mock.vendor.reply(mock.requests[0], mock.hits[:2])]
    bodies += [replies[0][1] for replies in mock.vendor.errors.values()]

    @settings(max_examples=25)
    @given(
        st.sampled_from([200, 200, 403, 429]),
        st.one_of(spoilt(bodies[0]), st.one_of(*map(spoilt, bodies[1:]))),
    )
    def check(status, body):
        client = httpx.AsyncClient(transport=httpx.MockTransport(lambda _: httpx.Response(status, json=body)))
        provider.context = attrs.evolve(provider.context, client=lambda: client)
        try:
            found = asyncio.run(provider.search(Query("tides")))
        except ProviderError:
            return
        assert status == 200
        for hit in found.hits if isinstance(found, Found) else found:
            assert {type(hit.url), type(hit.title), type(hit.snippet)} == {str}

    check()
