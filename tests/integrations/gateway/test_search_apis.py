"""Tavily's and SearXNG's formats, as their real clients use them."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest
import requests
from tavily import AsyncTavilyClient, TavilyClient, errors

from tests.integrations.gateway.conftest import PAGE, SNIPPET
from tests.support.models import KEY as MODEL_KEY
from tests.support.providers import Hit, some_hits

KEY = "key-of-team-a"
KEYS = {"keys": {"a": {"api_key": KEY}}}


@pytest.fixture
def rig(make_rig):
    """Only its first hit is on loopback, so a search that reads must ask for no more."""
    return make_rig(server=KEYS)


def tavily(rig, key=KEY, **more):
    return TavilyClient(key, api_base_url=f"{rig.url}/tavily", **more)


def searx(rig, **fields):
    from langchain_community.utilities import SearxSearchWrapper

    usual = {"searx_host": f"{rig.url}/searxng/search", "headers": {"Authorization": f"Bearer {KEY}"}}
    return SearxSearchWrapper(**usual | fields)


def searxng(rig, **params):
    return rig.http.get(
        f"{rig.url}/searxng/search", params={"q": "tea", **params}, headers={"x-api-key": KEY}
    )


def urls(reply):
    return [result["url"] for result in reply["results"]]


def last_options(rig):
    return next(each for each in rig.web.records() if each.tool == "search").options


def test_tavily_searches_through_the_cache(rig):
    for _ in range(2):
        reply = tavily(rig).search("tea", max_results=2)
    first, second = reply["results"]
    assert first == {
        "url": rig.page,
        "title": "All about tea",
        "content": SNIPPET,
        "score": 1,
        "raw_content": None,
    }
    assert 0.5 < second["score"] < 1
    assert (reply["query"], reply["answer"], reply["images"], "notes" in reply) == ("tea", None, [], False)
    assert rig.provider.queries == ["tea"]
    tavily(rig).search("tea", max_results=2, max_age_hours=0)
    assert len(rig.provider.queries) == 2


async def test_tavilys_async_client(rig):
    async with AsyncTavilyClient(KEY, api_base_url=f"{rig.url}/tavily") as client:
        assert urls(await client.search("tea"))[0] == rig.page
        assert PAGE in (await client.extract(rig.page))["results"][0]["raw_content"]
        with pytest.raises(errors.BadRequestError, match="empty"):
            await client.search(" ")


def test_advanced_reads_the_hits_and_raw_content_is_whole(rig):
    text = "".join(f"<p>Crate {number} holds what the last ship brought in.</p>" for number in range(400))
    long, absent = rig.site.page("/quay", f"<main><h1>Quay</h1>{text}</main>"), f"{rig.site.url}/absent"
    rig.provider.hits = [rig.provider.hits[0], Hit(url=long, title="Quay"), Hit(url=absent, title="Gone")]
    assert (
        "makes it bitter"
        in tavily(rig).search("bitter tea", search_depth="advanced")["results"][0]["content"]
    )
    reply = tavily(rig).search("tea", include_raw_content=True)
    _, quay, gone = reply["results"]
    assert ("Crate 399 " in quay["raw_content"], gone["raw_content"]) == (True, None)
    assert any(absent in note and "404" in note for note in reply["notes"])

    reply = tavily(rig).extract([long, absent, "ftp://x"])
    assert reply["results"][0]["raw_content"] == quay["raw_content"]
    assert [each["url"] for each in reply["failed_results"]] == [absent, "ftp://x"]
    passages = tavily(rig).extract(long, query="crate 250", chunks_per_source=1)["results"][0]["raw_content"]
    assert "Crate 250 " in passages
    assert len(passages) <= 500


def test_tavilys_filters(rig):
    client, now = tavily(rig), datetime.now(UTC)
    assert urls(client.search("tea", include_domains=["leaf.example/blog"])) == [
        "https://leaf.example/blog/oolong"
    ]
    assert urls(client.search("tea", exclude_domains=["https://leaf.example"])) == [rig.page]
    client.search("tea", time_range="w", country="United Kingdom", language="en")
    options = last_options(rig)
    assert (options["freshness_days"], options["location"]["country"], options["language"]) == (7, "GB", "en")

    dated = [Hit(url=f"https://a.example/{age}", published_at=now - timedelta(age)) for age in (2, 20, 200)]
    rig.provider.hits = [*dated, Hit(url="https://a.example/undated")]
    span = {"start_date": f"{now - timedelta(30):%F}", "end_date": f"{now - timedelta(10):%F}"}
    assert urls(client.search("news", **span)) == [dated[1].url, "https://a.example/undated"]
    [result] = client.search("news", **span, filter_by_published_date=True)["results"]
    assert result["published_date"].endswith(" GMT")


@pytest.mark.parametrize(
    "option",
    [
        {"topic": "news"},
        {"days": 7},
        {"include_images": True},
        {"include_favicon": True},
        {"include_usage": True},
        {"auto_parameters": True},
        {"end_date": "2030-01-01"},
        {"country": "atlantis"},
    ],
)
def test_a_lesser_option_gets_a_note(rig, option):
    reply = tavily(rig).search("tea", **option)
    assert reply["results"]
    assert [note.split()[0] for note in reply["notes"]] == list(option)


@pytest.mark.parametrize(
    "option",
    [
        {"exact_match": True},
        {"safe_search": True},
        {"include_answer": True},
        {"include_domains_mode": "prefer"},
        {"max_results": 1000},
        {"start_date": "soon"},
        {"search_depth": "deep"},
    ],
)
def test_any_other_is_refused_by_name(rig, option):
    with pytest.raises(errors.BadRequestError, match=next(iter(option))):
        tavily(rig).search("tea", **option)
    assert not rig.provider.queries


def test_the_default_model_writes_the_answer(make_rig):
    rig = make_rig(server={"default_model": "m"})
    rig.model.script = ["Two minutes."]
    assert tavily(rig).search("How long?", include_answer=True)["answer"] == "Two minutes."
    assert SNIPPET in rig.model.asked[0].question


def test_tavily_raises_its_own_errors(make_rig):
    rig = make_rig(server=KEYS, budget={"calls_per_day": 2})
    with pytest.raises(errors.InvalidAPIKeyError, match="missing or wrong"):
        tavily(rig, "wrong").search("tea")
    rig.provider.fail = ["outage", (429, {}, {"Retry-After": "0"})]
    with pytest.raises(requests.HTTPError, match="502"):
        tavily(rig).search("tea")
    with pytest.raises(errors.UsageLimitExceededError, match="brave"):
        tavily(rig).search("oolong")
    with pytest.raises(errors.ForbiddenError, match="budget"):
        tavily(rig).extract(rig.page)
    assert rig.post("/tavily/extract", {"urls": rig.page}, KEY).status_code == 432


def test_a_slow_page_does_not_lose_the_others(make_rig):
    rig = make_rig()

    async def stall(_):
        await asyncio.sleep(60)

    rig.site.routes["/slow"] = stall
    rig.web.fetch(rig.page)
    reply = rig.post("/tavily/extract", {"urls": [f"{rig.site.url}/slow", rig.page], "timeout": 1}).json()
    assert urls(reply) == [rig.page]
    assert "1 s" in reply["failed_results"][0]["error"]


def test_a_session_is_a_conversation(rig):
    tavily(rig, session_id="ticket").search("tea", max_results=1)
    assert [source.url for source in rig.web.conversation("a/ticket").sources()] == [rig.page]


async def test_langchains_tavily_tools(rig):
    from langchain_tavily import TavilyExtract, TavilySearch

    where = {"tavily_api_key": KEY, "api_base_url": f"{rig.url}/tavily"}
    search, asked = TavilySearch(**where), {"query": "tea", "topic": "news", "include_images": True}
    assert urls(search.invoke(asked))[0] == urls(await search.ainvoke(asked))[0] == rig.page
    extract = TavilyExtract(**where)
    for reply in extract.invoke({"urls": [rig.page]}), await extract.ainvoke({"urls": [rig.page]}):
        assert PAGE in reply["results"][0]["raw_content"]
    assert "exact_match" in str(TavilySearch(**where, exact_match=True).invoke("tea")["error"])


async def test_langchains_searxng_wrapper(rig):
    expected = {"snippet": SNIPPET, "title": "All about tea", "link": rig.page}
    expected |= {"engines": ["brave"], "category": "general"}
    by_url = searx(rig, searx_host=rig.url.replace("//", f"//any:{KEY}@") + "/searxng", headers=None)
    for wrapper in searx(rig), by_url:
        assert wrapper.results("tea", 1) == await wrapper.aresults("tea", 1) == [expected]
    assert searx(rig).run("tea", time_range="month").startswith(SNIPPET)
    assert last_options(rig).items() >= {"freshness_days": 30, "language": "en"}.items()
    with pytest.raises(ValueError, match="missing or wrong"):
        searx(rig, headers=None).run("tea")


def test_searxng_has_pages_and_takes_a_form(rig):
    rig.provider.hits = hits = some_hits(15)
    assert urls(searxng(rig).json()) + urls(searxng(rig, pageno=2).json()) == [hit.url for hit in hits]
    assert urls(searxng(rig, pageno=11).json()) == []
    reply = rig.http.post(f"{rig.url}/searxng/search", data={"q": "绿茶 & milk"}, auth=("", KEY)).json()
    assert reply["query"] == rig.provider.queries[-1] == "绿茶 & milk"


def test_what_chat_applications_send_gets_notes(rig):
    blank = {"format": "json", "pageno": 1, "time_range": "", "theme": "simple", "image_proxy": 0}
    assert searxng(rig, **blank, categories="", safesearch=0, language="all").json()["notes"] == []
    reply = searxng(rig, q="tea !wp", safesearch=1, engines="google,bing", categories="news").json()
    assert reply["results"]
    assert [note.split()[0] for note in reply["notes"]] == ["safesearch", "engines", "categories", "!wp"]


@pytest.mark.parametrize(
    "params",
    [
        {"q": ""},
        {"format": "rss"},
        {"pageno": "0"},
        {"time_range": "hour"},
        {"categories": "images"},
        {"language": "?"},
    ],
)
def test_searxng_names_what_it_refuses(rig, params):
    reply = searxng(rig, **params)
    assert reply.status_code == 400
    assert reply.json()["error"].startswith(next(iter(params)))


def test_another_sites_page_cannot_spend_the_budget(make_rig):
    rig = make_rig()
    reply = rig.http.get(f"{rig.url}/searxng/search?q=tea", headers={"Sec-Fetch-Site": "cross-site"})
    assert (reply.status_code, rig.provider.queries) == (403, [])


def test_groundwire_reads_its_own_formats(rig, make_web):
    for name, url in ("tavily", rig.url), ("searxng", rig.url.replace("//", f"//any:{KEY}@")):
        settings = {"base_url": f"{url}/{name}", **({"api_key": KEY} if name == "tavily" else {})}
        assert make_web(providers={name: settings}).search("tea")[0].snippet == SNIPPET


def test_older_tavily_clients_have_the_key_in_the_body(rig, monkeypatch):
    from langchain_community.utilities import tavily_search

    monkeypatch.setattr(tavily_search, "TAVILY_API_URL", f"{rig.url}/tavily")
    wrapper = tavily_search.TavilySearchAPIWrapper(tavily_api_key=KEY)
    assert wrapper.results("tea", search_depth="basic")[0]["url"] == rig.page
    assert list(rig.web.usage_by("account")) == ["a"]

    def status(path="/tavily/search", **fields):
        return rig.http.post(rig.url + path, json={"query": "tea", "api_key": KEY, **fields}).status_code

    assert (status(use_cache=True), len(rig.provider.queries)) == (200, 1)
    assert (status(use_cache=False), len(rig.provider.queries)) == (200, 2)
    refused = [
        status(api_key="other"),
        status(api_key=[KEY]),
        status(query="t" * 70_000),
        status("/v1/search"),
    ]
    assert refused == [401] * 4
    for body in (b"[", iter([b'{"query": "tea", "api_key": "%b"}' % KEY.encode()])):
        assert rig.http.post(f"{rig.url}/tavily/search", content=body).status_code == 401


def test_no_reply_repeats_a_key(rig):
    said = f"tea {MODEL_KEY}"
    replies = [
        rig.post("/tavily/search", {"query": said}, KEY),
        searxng(rig, q=said, **{MODEL_KEY: "1"}),
        rig.post("/v1/verify", {"answer": f"{said} [a]({rig.page}?k={MODEL_KEY})", "conversation": "c"}, KEY),
    ]
    assert [("tea [hidden]" in each.text, MODEL_KEY in each.text) for each in replies] == [(True, False)] * 3
