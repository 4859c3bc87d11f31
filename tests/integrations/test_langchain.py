import asyncio
import copy
import uuid

import pytest
from langchain_core.utils.function_calling import convert_to_openai_tool
from langchain_tests.integration_tests import ToolsIntegrationTests
from langchain_tests.unit_tests import ToolsUnitTests

from groundwire import InvalidRequest
from groundwire_langchain import WebFetchTool, WebSearchTool, get_tools
from tests.support.providers import KEY, Hit


def call(tool, **arguments):
    return {"type": "tool_call", "id": "c1", "name": tool.name, "args": arguments}


class Standard:
    """The tools take no arguments here, so everything comes from the environment."""

    @pytest.fixture(autouse=True)
    def environment(self, clean_environment, brave, site, monkeypatch):
        monkeypatch.setenv("BRAVE_API_KEY", KEY)
        monkeypatch.setenv("GROUNDWIRE_PROVIDERS__BRAVE__BASE_URL", brave.url)
        monkeypatch.setenv("GROUNDWIRE_FETCH__ALLOW_PRIVATE", site.address)
        self.url = site.page("/", "Steep it for three minutes.", "text/plain")


class Search(Standard):
    tool_constructor = WebSearchTool
    tool_invoke_params_example = property(lambda self: {"query": "tea", "count": 2})


class Fetch(Standard):
    tool_constructor = WebFetchTool
    tool_invoke_params_example = property(lambda self: {"url": self.url})


class TestSearchUnit(Search, ToolsUnitTests): ...


class TestSearchIntegration(Search, ToolsIntegrationTests): ...


class TestFetchUnit(Fetch, ToolsUnitTests): ...


class TestFetchIntegration(Fetch, ToolsIntegrationTests): ...


async def test_the_message_has_the_contracts_text_and_the_sources(brave, web_on):
    web = web_on(brave)
    tool, results = WebSearchTool(web), web.search("tea")
    arguments = {"query": "tea", "count": "5", "config": 1, "self": 2, "domains": None}
    for message in (tool.invoke(call(tool, **arguments)), await tool.ainvoke(call(tool, **arguments))):
        assert (message.status, message.content) == ("success", results.text)
        assert message.artifact == [hit.as_dict() for hit in results]
    assert (
        tool.invoke("tea") == tool.run("tea") == copy.deepcopy(tool).invoke({"query": "tea"}) == results.text
    )


async def test_a_failure_is_flagged(brave, web_on):
    brave.fail = "bad_key"
    search, fetch = get_tools(web_on(brave))
    for message in (search.invoke(call(search, query="tea")), await fetch.ainvoke(call(fetch))):
        assert (message.status, message.content[:7]) == ("error", "Error: ")


async def test_two_users_of_one_tool_never_share_sources(brave, web_on):
    brave.hits, brave.delay = (lambda text: [Hit(url=f"https://{text}.example/")]), 0.05
    web = web_on(brave)
    tool, threads = WebSearchTool(web), {"first": "a", "second": uuid.uuid4(), "anonymous": None}
    await asyncio.gather(
        *(tool.ainvoke(query, {"configurable": {"thread_id": thread}}) for query, thread in threads.items())
    )
    for query in ("first", "second"):
        assert [hit.source for hit in web.conversation(str(threads[query])).sources()] == [f"{query}.example"]
    assert next(web.records(containing="anonymous")).conversation is None


def test_any_thread_id_has_a_conversation_of_its_own(brave, web_on):
    web = web_on(brave)
    for thread in ("a\nb", "a\nb", "x" * 600):
        WebSearchTool(web).invoke("tea", {"configurable": {"thread_id": thread}})
    assert len({record.conversation for record in web.records()} - {None}) == 2


def test_a_given_conversation_wins_over_the_thread(brave, web_on):
    talk = web_on(brave).conversation()
    WebSearchTool(talk).invoke("tea", {"configurable": {"thread_id": "t"}})
    assert (len(talk.sources()), talk.conversation("t").sources()) == (5, [])


def test_options_and_schema(brave, web_on):
    web = web_on(brave)
    tool = WebSearchTool(web, name="lookup", count=2, allowed_domains=["site2.example"], tags=["web"])
    assert [hit["source"] for hit in tool.invoke(call(tool, query="tea")).artifact] == ["site2.example"]
    spec = web.toolbox().search
    assert convert_to_openai_tool(tool)["function"] == {
        "name": "lookup",
        "description": spec.description,
        "parameters": spec.parameters,
    }
    with pytest.raises(InvalidRequest, match="max_results"):
        WebSearchTool(web, max_results=2)
