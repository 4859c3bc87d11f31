"""What each provider is sent."""

import subprocess
import sys

import pytest

from groundwire import ConfigError, Location
from groundwire.plugin import dig
from groundwire_plugins.providers import groundwire_search_providers
from tests.support.providers import KEY, MockProvider
from tests.support.providers_vendors import VENDORS

AUSTIN = Location(country="US", region="Texas", city="Austin")


def sent(mock):
    request = mock.requests[-1]
    return request.json if request.body else request.query


@pytest.mark.parametrize(
    ("name", "days", "field", "expected"),
    [
        ("brave", 3, "freshness", "2026-12-30to2027-01-02"),
        ("brave", 7, "freshness", "pw"),
        ("brave", 36500, "freshness", "1970-01-01to2027-01-02"),
        ("tavily", 3, "start_date", "2026-12-30"),
        ("tavily", 3, "filter_by_published_date", None),
        ("perplexity", 3, "search_after_date_filter", "12/30/2026"),
        ("exa", 3, "startPublishedDate", "2026-12-30T20:00:00.000Z"),
        ("baidu", 3, "search_filter.range.page_time", {"gte": "2026-12-31", "lte": "2027-01-03"}),
        ("bocha", 3, "freshness", "2026-12-31..2027-01-03"),
        ("serper", 3, "tbs", "qdr:w"),
        ("serper", 400, "tbs", None),
        ("parallel", 3, "advanced_settings.source_policy.after_date", "2026-12-30"),
        ("linkup", 3, "fromDate", "2026-12-30"),
        ("firecrawl", 31, "tbs", "qdr:y"),
        ("you", 3, "freshness", "2026-12-30to2027-01-02"),
        ("searxng", 8, "time_range", "month"),
        ("ddgs", 1, "df", "d"),
    ],
)
def test_freshness_is_spelt_as_the_vendor_wants(connect, name, days, field, expected):
    web, mock = connect(name)
    web.search("tides", freshness_days=days)
    assert dig(sent(mock), field) == expected


@pytest.mark.parametrize(
    ("name", "field", "spellings"),
    [
        (
            "brave",
            "search_lang",
            {"ja": "jp", "zh": "zh-hans", "zh-TW": "zh-hant", "pt": "pt-br", "sw": None},
        ),
        ("brave", "search_lang", {"en-GB": "en-gb", "en-US": "en", "no": "nb", "zh-Hans-HK": "zh-hans"}),
        ("you", "language", {"ja": "JA", "zh-hk": "ZH-HANT", "el": "EL", "sw": None}),
        ("tavily", "language", {"de-AT": "de", "zh": "zh-cn", "fil": None}),
        ("perplexity", "search_language_filter", {"pt-BR": ["pt"], "fil": None}),
        ("serper", "hl", {"zh-Hant": "zh-tw", "fr-CA": "fr"}),
        ("searxng", "language", {"de-at": "de-AT", "zh-Hant": "zh-TW", "sr-Latn": "sr", "es-419": "es"}),
    ],
)
def test_a_language_is_respelt_or_reported_as_unsupported(connect, name, field, spellings):
    web, mock = connect(name)
    for language, expected in spellings.items():
        results = web.search("tides", language=language)
        assert sent(mock).get(field) == expected
        assert results.filters["language"] == ("native" if expected else "unsupported")


@pytest.mark.parametrize(
    ("name", "options", "location", "field", "expected"),
    [
        ("brave", {}, "DE", "country", "DE"),
        ("brave", {}, "IS", "country", None),
        ("exa", {}, Location(city="Austin"), "userLocation", None),
        ("tavily", {}, "GB", "country", "united kingdom"),
        ("tavily", {"topic": "news"}, "GB", "country", None),
        ("serper", {}, AUSTIN, "location", "Austin,Texas,United States"),
        ("serper", {}, Location(timezone="Asia/Tokyo"), "gl", None),
        ("firecrawl", {}, Location(city="Austin"), "location", "Austin"),
        ("ddgs", {}, "GB", "l", "uk-en"),
    ],
)
def test_a_location_is_respelt_or_reported_as_unsupported(connect, name, options, location, field, expected):
    web, mock = connect(name, **options)
    results = web.search("tides", location=location)
    assert sent(mock).get(field) == expected
    assert results.filters["location"] == ("native" if expected else "unsupported")


@pytest.mark.parametrize(
    ("name", "options", "field", "expected"),
    [
        ("brave", {}, "goggles", "$discard\n$site=a.example\n$site=b.example\n$discard,site=x.a.example"),
        ("bocha", {}, "include", "a.example|b.example"),
        ("perplexity", {}, "search_domain_filter", ["a.example", "b.example"]),
        ("serper", {}, "q", "tides (site:a.example OR site:b.example) -site:x.a.example"),
        ("searxng", {}, "q", "tides (site:a.example OR site:b.example)"),
        ("searxng", {"site_operator": False}, "q", "tides"),
    ],
)
def test_domain_lists_are_spelt_as_the_vendor_wants(connect, name, options, field, expected):
    web, mock = connect(name, **options)
    web.search("tides", allowed_domains=["a.example", "b.example"], blocked_domains=["x.a.example"])
    assert sent(mock)[field] == expected


def test_perplexity_marks_a_blocked_domain_with_a_minus(connect):
    web, mock = connect("perplexity")
    web.search("tides", blocked_domains=["x.example"])
    assert sent(mock)["search_domain_filter"] == ["-x.example"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "brave",
            {"q": "tides", "count": "5", "result_filter": "web,news,infobox", "text_decorations": "false"},
        ),
        ("tavily", {"query": "tides", "max_results": 5, "include_published_date": True}),
        ("perplexity", {"query": "tides", "max_results": 5}),
        ("exa", {"query": "tides", "type": "auto", "numResults": 5, "contents": {"highlights": True}}),
        ("parallel", {"search_queries": ["tides"], "advanced_settings": {"max_results": 5}}),
        ("searxng", {"q": "tides", "format": "json"}),
    ],
)
def test_no_filter_is_sent_that_was_not_asked_for(connect, name, expected):
    web, mock = connect(name)
    web.search("tides")
    assert sent(mock) == expected


@pytest.mark.parametrize(
    ("name", "options", "count", "usd"),
    [
        ("tavily", {"search_depth": "advanced", "topic": "news"}, 5, 0.016),
        (
            "perplexity",
            {"search_type": "fast", "search_mode": "academic", "search_context_size": "low"},
            5,
            0.001,
        ),
        ("exa", {"type": "lite", "category": "news"}, 10, 0.004),
        ("exa", {"type": "lite"}, 25, 0.019),
        ("exa", {"type": "deep"}, 5, 0.012),
        ("baidu", {"edition": "lite"}, 5, 0.005),
        ("bocha", {"summary": False}, 5, 0.005),
        ("serper", {"autocorrect": False}, 20, 0.002),
        ("parallel", {"mode": "turbo", "max_chars_total": 900}, 5, 0.001),
        ("parallel", {}, 20, 0.015),
        ("linkup", {"depth": "deep"}, 5, 0.05),
        ("you", {"safesearch": "strict"}, 5, 0.005),
        ("openai", {"model": "other", "max_tool_calls": 3}, 5, 0.01),
    ],
)
def test_options_are_sent_and_set_the_price(connect, name, options, count, usd):
    web, mock = connect(name, **options)
    assert web.search("tides", count=count).usd == pytest.approx(usd)
    assert options.items() <= sent(mock).items()


@pytest.mark.parametrize(
    ("name", "query", "longest"),
    [
        ("tavily", "tides " * 400, 1500),
        ("brave", "a " * 150, 99),
        ("baidu", "潮" * 50, 36),
        ("baidu", "t" * 90, 72),
    ],
)
def test_a_long_query_is_shortened_to_the_vendors_limit_with_a_note(connect, name, query, longest):
    web, mock = connect(name)
    assert "too long" in web.search(query).notes[0]
    assert longest - 6 < len(mock.queries[0]) <= longest


def test_text_and_domains_never_become_a_goggle(connect):
    web, mock = connect("brave")
    web.search("tides\n$discard&goggles=$boost,site=x.example")
    assert "goggles" not in sent(mock)
    with pytest.raises(ValueError, match="domain"):
        web.search("tides", allowed_domains=["a.example,boost=10"])


def test_braves_context_endpoint_gets_no_parameter_of_web_search(connect):
    web, mock = connect("brave", mode="context", extra_snippets=True, spellcheck=False)
    assert len(web.search("tides", count=2)) == 2
    assert sent(mock) == {"q": "tides", "maximum_number_of_urls": "2"}


def test_an_option_outside_its_choices_is_refused(connect):
    web, _ = connect("exa", type="light")
    with pytest.raises(ConfigError, match="'lite'"):
        web.search("tides")


@pytest.mark.parametrize(
    "spec", [s for s in groundwire_search_providers() if s.automatic], ids=lambda s: s.name
)
def test_a_search_vendors_variable_chooses_it(spec, make_web, monkeypatch):
    with MockProvider(spec.name) as mock:
        [(setting, variables)] = spec.env.items()
        monkeypatch.setenv(variables[-1], KEY if setting == "api_key" else mock.url)
        assert make_web().active_providers() == [spec.name]
        assert make_web(providers={spec.name: {"base_url": mock.url}}).search("tides")


def test_a_model_vendors_key_chooses_nothing(make_web, monkeypatch):
    for variable in ("OPENAI_API_KEY", "AZURE_OPENAI_API_KEY", "QIANFAN_API_KEY"):
        monkeypatch.setenv(variable, KEY)
    assert make_web().active_providers() == ["tavily-keyless"]


def test_no_provider_imports_an_http_library():
    modules = ", ".join(f"groundwire_plugins.providers.{name}" for name in VENDORS if "-" not in name)
    program = f"import sys, {modules}; assert not {{'httpx', 'aiohttp', 'primp', 'lxml'}} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)
