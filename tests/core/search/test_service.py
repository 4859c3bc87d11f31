from datetime import UTC, datetime, timedelta

import pytest

from groundwire import BadKey, DeadlineExceeded, InvalidRequest, Outage, Progress, SearchResults
from tests.support.providers import KEY, Hit, MockProvider, some_hits


def days_ago(days):
    return datetime.now(UTC).replace(microsecond=0) - timedelta(days=days)


def test_a_result_has_the_seven_fields_and_clean_text(brave, web_on):
    published = days_ago(3)
    brave.hits = [
        Hit(
            url="https://Docs.Tea.example/a?x=1",
            title="<strong>Tea</strong> &amp; cake",
            snippet="Steep\n\x1b it\U000e0041  well.",
            published_at=published,
        )
    ]
    (hit,) = web_on(brave).search("tea")
    assert hit.as_dict() | {"retrieved_at": None} == {
        "title": "Tea & cake",
        "url": "https://Docs.Tea.example/a?x=1",
        "source": "docs.tea.example",
        "published_at": f"{published:%Y-%m-%dT%H:%M:%SZ}",
        "retrieved_at": None,
        "snippet": "Steep\n it  well.",
        "search_provider": "brave",
    }
    assert abs(datetime.now(UTC) - hit.retrieved_at) < timedelta(minutes=1)


def test_duplicates_merge_under_the_first_url(brave, web_on):
    brave.hits = [
        Hit(url="https://a.example/p?utm_source=x#top", title="A"),
        Hit(url="https://a.example/p", title="Again", snippet="Only here."),
        Hit(url="https://a.example/p?id=2", title="Other"),
    ]
    assert [(hit.url, hit.title, hit.snippet) for hit in web_on(brave).search("tea")] == [
        ("https://a.example/p?utm_source=x#top", "A", "Only here."),
        ("https://a.example/p?id=2", "Other", ""),
    ]


def test_only_web_urls_are_shown(brave, web_on):
    urls = ["javascript:alert(1)", "file:///etc/hosts", "https://", "https://a.example/x y\nTitle: z"]
    brave.hits = [Hit(url=url, title="T") for url in urls]
    assert [hit.url for hit in web_on(brave).search("tea")] == ["https://a.example/x%20y%0ATitle:%20z"]


def test_domain_lists_hold_even_if_the_provider_ignores_them(brave, web_on):
    hosts = ["a.example", "docs.a.example", "ads.a.example", "nota.example", "a.example.evil.example"]
    brave.hits = [Hit(url=f"https://{host}/", title=host) for host in hosts]
    results = web_on(brave).search("tea", allowed_domains=["A.example"], blocked_domains=["ads.a.example"])
    assert [hit.source for hit in results] == ["a.example", "docs.a.example"]
    assert results.filters["allowed_domains"] == "native"


def test_freshness_drops_the_old_and_marks_the_undated(brave, web_on):
    dates = {"fresh": days_ago(2), "old": days_ago(30), "unknown": None}
    brave.hits = [
        Hit(url=f"https://{name}.example/", title=name, published_at=at) for name, at in dates.items()
    ]
    results = web_on(brave).search("tea", freshness_days=7)
    assert [hit.title for hit in results] == ["fresh", "unknown"]
    assert "https://unknown.example/\nPublished: undated" in results.text


def test_a_window_that_the_provider_lacks_is_widened_and_enforced_here(web_on):
    hits = [Hit(url=f"https://a.example/{n}", title=str(n), published_at=days_ago(n)) for n in (20, 9, 25, 3)]
    with MockProvider("searxng", hits) as searxng:
        results = web_on(searxng).search("tea", freshness_days=10, count=2, location="DE")
    assert searxng.requests[0].query["time_range"] == "month"
    assert [hit.title for hit in results] == ["9", "3"]
    assert results.filters == {"count": "local", "freshness_days": "local", "location": "unsupported"}
    assert "could not be filtered by location" in results.text


def test_more_hits_are_asked_for_when_some_will_be_dropped_here(web_on):
    with MockProvider("exa", some_hits(20)) as exa:
        # Exa takes one domain list or the other.
        results = web_on(exa).search(
            "tea", count=3, allowed_domains=["example"], blocked_domains=["site1.example"]
        )
    assert [hit.source for hit in results] == ["site2.example", "site3.example", "site4.example"]
    assert results.filters["blocked_domains"] == "local"


class TestPages:
    @pytest.fixture
    def searxng(self):
        def page(_):
            number = mock.requests[-1].query.get("pageno", "1")
            hosts = ["tea.example", *["shop.example"] * 11]
            return [Hit(url=f"https://{host}/{number}/{n}") for n, host in enumerate(hosts)]

        with MockProvider("searxng", page) as mock:
            yield mock

    @pytest.mark.parametrize(("count", "pages"), [(1, 1), (2, 2), (9, 3)])
    def test_more_are_read_while_the_filters_leave_too_few_hits(self, searxng, web_on, count, pages):
        results = web_on(searxng).search("tea", count=count, blocked_domains=["shop.example"])
        assert [hit.url for hit in results] == [f"https://tea.example/{n + 1}/0" for n in range(pages)]
        assert len(searxng.requests) == pages

    @pytest.mark.parametrize(("hits", "requests"), [(9, 1), (12, 2)], ids=["short", "repeated"])
    def test_the_last_is_recognised(self, searxng, web_on, hits, requests):
        searxng.hits = some_hits(hits)
        assert len(web_on(searxng).search("tea", count=20)) == hits
        assert len(searxng.requests) == requests

    def test_one_that_fails_loses_no_hits_and_never_looks_like_none(self, searxng, web_on):
        web = web_on(searxng, search={"retries": 0})
        searxng.fail = [None, "outage"] * 2
        results = web.search("tea", blocked_domains=["shop.example"])
        assert (len(results), "may be more results" in results.text) == (1, True)
        with pytest.raises(Outage):
            web.search("tea", allowed_domains=["other.example"])


def test_a_count_past_the_providers_limit_is_told(brave, web_on):
    brave.hits = some_hits(30)
    web = web_on(brave)
    assert web.search("tea", count=30).notes == ("brave gives at most 20 results a search.",)
    assert not web.search("tea", count=20).notes


def test_an_overlong_query_is_shortened_with_a_note(brave, web_on):
    results = web_on(brave).search("word " * 5000)
    assert brave.queries == [" ".join(["word"] * 50)]
    assert "The query was too long" in results.text


def test_the_size_limit_shortens_snippets_and_keeps_every_url(brave, web_on):
    brave.hits = [
        Hit(url=f"https://a.example/{n}", title="T", snippet="long words " * 300) for n in range(10)
    ]
    web = web_on(brave)
    small, large = web.search("tea", count=10, max_chars=2000), web.search("tea", count=10)
    assert 1800 < len(small.text) <= 2000 < 7500 < len(large.text) <= 8000
    assert all(f"URL: {hit.url}\n" in small.text for hit in brave.hits)
    assert all(hit.snippet in small.text for hit in small)


def test_no_hits_is_a_success_that_says_so(brave, web_on):
    brave.hits = []
    results = web_on(brave).search("tea")
    assert len(results) == 0
    assert "found no results" in results.text


def test_the_timeout_covers_the_whole_call(brave, web_on):
    brave.fail = "hang"
    with pytest.raises(DeadlineExceeded):
        web_on(brave, search={"timeout": 0.5}).search("tea")


def test_a_key_that_the_provider_echoes_goes_nowhere(brave, web_on, caplog):
    caplog.set_level("DEBUG", logger="groundwire")
    web = web_on(brave)
    talk = web.conversation()
    brave.fail = [(401, {"error": {"detail": f"Bad token {KEY}"}})]
    with pytest.raises(BadKey) as refusal:
        talk.search("tea")
    brave.hits = [Hit(url=f"https://a.example/?key={KEY}", title=KEY, snippet=KEY)]
    results = talk.search(f"what is {KEY}")
    assert KEY not in f"{refusal.value!r}{results}{list(web.records())}{caplog.text}"
    web.close()
    assert not any(KEY.encode() in path.read_bytes() for path in web.home.iterdir() if path.is_file())


def test_a_key_is_masked_before_its_provider_is_used(make_web, monkeypatch):
    monkeypatch.setenv("EXA_API_KEY", "from-the-environment")
    web = make_web(providers={"brave": {"api_key": KEY}})
    assert web.redact(f"{KEY} from-the-environment") == "[hidden] [hidden]"


def test_a_placeholder_key_does_not_censor_the_word(brave, web_on):
    brave.hits = [Hit(url="https://ollama.example/", title="ollama")]
    web = web_on(brave, models={"local": {"base_url": "http://127.0.0.1:1/v1", "api_key": "ollama"}})
    assert (web.search("ollama")[0].title, brave.queries) == ("ollama", ["ollama"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"query": " \n"}, "empty"),
        ({"query": None}, "must be a string"),
        ({"count": 0}, "count"),
        ({"count": "3"}, "count"),
        ({"freshness_days": -1}, "freshness_days"),
        ({"language": "German!"}, "language"),
        ({"location": {"country": "Germany"}}, "two-letter"),
        ({"location": {"planet": "Earth"}}, "location takes"),
        ({"allowed_domains": ["two words"]}, "not a domain"),
        ({"allowed_domains": 5}, "not a domain"),
        ({"blocked_domains": [f"d{n}.example" for n in range(101)]}, "at most 100"),
    ],
)
def test_a_bad_argument_is_named(brave, web_on, arguments, message):
    with pytest.raises(InvalidRequest, match=message):
        web_on(brave).search(**{"query": "tea"} | arguments)


def test_a_batch_keeps_its_order_reports_progress_and_survives_a_failure(brave, web_on):
    brave.fail = lambda text: "outage" if text == "b" else None
    progress: list[Progress] = []
    outcomes = web_on(brave, search={"retries": 0}).search_many(
        ["a", "b", "", "d"], on_progress=progress.append
    )
    assert [type(outcome) for outcome in outcomes] == [SearchResults, Outage, InvalidRequest, SearchResults]
    assert [(step.done, step.total) for step in progress] == [(1, 4), (2, 4), (3, 4), (4, 4)]


def test_a_probe_asks_each_provider_once(brave, tavily, web_on):
    tavily.fail = "no_credit"
    assert [(a.provider, a.outcome) for a in web_on(brave, tavily).probe()] == [
        ("brave", "ok"),
        ("tavily", "no_credit"),
    ]
