"""Through every interface a model knows the date before its first query, also in a process that runs on."""

import json

import anyio
import pytest
from langchain_core.utils.function_calling import convert_to_openai_tool
from mcp import Client, types

import groundwire_langchain
import groundwire_llamaindex
from groundwire_gateway import create_app
from groundwire_mcp import calendar, create_server
from tests.support.models import PROTOCOLS, MockModel
from tests.support.serving import serving
from tests.support.sites import Clock

DAY = 86400


def langchain(web):
    tools = groundwire_langchain.get_tools(web)
    return lambda: list(map(convert_to_openai_tool, tools))


def llamaindex(web):
    tools = groundwire_llamaindex.get_tools(web)
    return lambda: [tool.metadata.to_openai_tool() for tool in tools]


def own_loop(web):
    tools = web.tools("anthropic")
    return lambda: tools.definitions


@pytest.mark.parametrize("interface", [langchain, llamaindex, own_loop])
def test_the_definitions_change_once_a_day(make_web, interface):
    definitions = interface(make_web(clock=(clock := Clock())))
    first = json.dumps(definitions())
    clock.now += 15 * 3600
    assert ("Today is 2027-01-15." in first, json.dumps(definitions())) == (True, first)
    clock.now += 90 * DAY
    assert json.dumps(definitions()) == first.replace("2027-01-15", "2027-04-15")


def test_a_description_that_the_user_added_to_stays_current(make_web):
    tool = groundwire_langchain.WebSearchTool(make_web(clock=(clock := Clock())))
    tool.description += " Prefer our wiki."
    clock.now += DAY
    assert ("2027-01-16" in tool.description, tool.description.endswith("our wiki.")) == (True, True)


async def test_an_mcp_host_is_told_to_list_the_tools_again(make_web, monkeypatch):
    monkeypatch.setattr(calendar, "_SECONDS_BETWEEN_LOOKS", 0.01)
    told = anyio.Event()

    async def on_message(message):
        if isinstance(message, types.ToolListChangedNotification):
            told.set()

    server = create_server(make_web(clock=(clock := Clock())))
    async with Client(server, mode="legacy", message_handler=on_message) as client:
        assert "2027-01-15" in (await client.list_tools()).tools[0].description
        clock.now += DAY
        with anyio.fail_after(10):
            await told.wait()
        assert "2027-01-16" in (await client.list_tools()).tools[0].description


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_conversation_through_the_gateway_goes_on_past_midnight(web_on, brave, protocol):
    import anthropic

    with MockModel(protocol) as model:
        web = web_on(brave, models={"m": model.settings}, clock=(clock := Clock()))
        with serving(create_app(web)) as url:
            client, messages = anthropic.Anthropic(base_url=url, api_key="any", max_retries=0), []
            for today in ("2027-01-15", "2027-01-16"):
                messages.append({"role": "user", "content": f"Tea on {today[-2:]}?"})
                tools = [{"type": "web_search_20250305", "name": "web_search"}]
                reply = client.messages.create(model="m", max_tokens=2000, messages=messages, tools=tools)
                messages.append({"role": "assistant", "content": reply.content})
                assert f"Today is {today}." in json.dumps(model.requests[-1].json["tools"])
                clock.now += DAY
