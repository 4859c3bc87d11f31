"""The tables of "Moving from another search tool", and what an old option is told."""

import re
from pathlib import Path

import pytest
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

from groundwire import InvalidRequest, Web
from groundwire_langchain import WebFetchTool, WebSearchTool
from groundwire_llamaindex import WebToolSpec
from tests.support import models
from tests.support.providers import KEY, MockProvider

MANUAL = (Path(__file__).parents[2] / "docs/frameworks.md").read_text(encoding="utf-8")


@pytest.fixture
def ddgs():
    with MockProvider("ddgs") as provider:
        yield provider


@pytest.fixture
def moved(brave, tavily, ddgs, site, make_web, monkeypatch):
    """Build what the manual puts in the place of an old constructor."""
    monkeypatch.setenv("TAVILY_API_KEY", KEY)
    monkeypatch.setenv("GROUNDWIRE_FETCH__ALLOW_PRIVATE", site.address)
    monkeypatch.setenv("GROUNDWIRE_PROVIDERS__DDGS__ENGINES", "duckduckgo")
    monkeypatch.setenv("GROUNDWIRE_PROVIDERS__DDGS__ENGINE_TIMEOUT", "30")
    for mock in brave, tavily, ddgs:
        monkeypatch.setenv(f"GROUNDWIRE_PROVIDERS__{mock.name.upper()}__BASE_URL", mock.url)
    names = {kind.__name__: kind for kind in (WebSearchTool, WebFetchTool, WebToolSpec)}

    def build(old):
        (new,) = re.findall(rf"^\| `{old}[.(][^`]*\)` \| `([^`]*)`", MANUAL, re.MULTILINE)
        return eval(new, {**names, "Web": make_web, "key": KEY})

    return build


@pytest.mark.parametrize(
    ("old", "name", "provider", "count"),
    [
        ("TavilySearch", "tavily_search", "tavily", 3),
        ("BraveSearch", "brave_search", "brave", 3),
        ("DuckDuckGoSearchResults", "duckduckgo_results_json", "ddgs", 4),
    ],
)
def test_an_agent_goes_on_calling_the_old_name(moved, old, name, provider, count):
    script = [models.Say(calls=[(name, {"query": "tides"})])]
    with models.MockModel("chat", script, thinking=False, typed=False) as model:
        chat = ChatOpenAI(model="mock", base_url=model.base_url, api_key=models.KEY)
        *_, result, answer = create_agent(chat, [moved(old)]).invoke({"messages": "Tides?"})["messages"]
    assert [hit["search_provider"] for hit in result.artifact] == [provider] * count
    assert result.artifact[0]["url"] in answer.text


def test_the_old_tools_arguments_are_understood(moved, tavily, site):
    sent = {"query": "tides", "time_range": "week", "include_domains": ["site2.example"], "topic": "news"}
    assert re.findall(r"URL: (\S+)", moved("TavilySearch").invoke(sent)) == ["https://site2.example/page"]
    url = site.page("/", "High water is at noon.", "text/plain")
    assert "at noon" in moved("TavilyExtract").invoke({"urls": [url]})


def test_the_tool_spec_takes_a_count_as_the_old_one_did(moved, tavily, web_on):
    search, extract = moved("TavilyToolSpec")
    assert (search.metadata.name, extract.metadata.name) == ("search", "extract")
    assert len(search.call(query="tides", max_results=2).raw_output) == 2
    spec = WebToolSpec(web_on(tavily))
    assert len(spec.search("tides", 3)) == len(spec.search("tides", max_results=3)) == 3


@pytest.mark.parametrize("make", [WebSearchTool, WebToolSpec])
@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("max_results num_results", "'count'"),
        ("include_domains", "'allowed_domains'"),
        ("exclude_domains", "'blocked_domains'"),
        ("time_range start_date freshness", "'freshness_days'"),
        ("country region", "'location'"),
        ("search_lang", "'language'"),
        ("search_depth topic safesearch api_base_url", r"Web\(providers="),
        ("api_key tavily_api_key", "TAVILY_API_KEY"),
        ("search_kwargs api_wrapper", "count=3"),
        ("include_raw_content", "fetch"),
        ("output_format", "artifact"),
        ("include_answer include_images end_date", "leave it out"),
    ],
)
def test_an_old_option_is_told_our_way(make, theirs, ours):
    for option in theirs.split():
        with pytest.raises(InvalidRequest, match=f"'{option}'.*{ours}") as refused:
            make(Web(), **{option: KEY})
        assert KEY not in str(refused.value)


@pytest.mark.parametrize("make", [WebSearchTool, WebToolSpec])
def test_a_key_in_the_first_place_is_refused_unseen(make):
    with pytest.raises(InvalidRequest, match=r"Web\(providers=") as refused:
        make(KEY)
    assert KEY not in str(refused.value)
