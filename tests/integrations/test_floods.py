"""A reply of very many calls, where a framework hands them over one by one."""

import asyncio
import json
from typing import Annotated, TypedDict

import httpx
import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import START, StateGraph, add_messages
from langgraph.prebuilt import ToolNode
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.workflow import Context
from llama_index.llms.openai_like import OpenAILike
from mcp import Client

import groundwire_langchain
import groundwire_llamaindex
from groundwire.integration import MAX_WEB_CALLS, refusal_at
from groundwire_mcp import create_server
from tests.support.models import KEY, MockModel, Say

pytestmark = pytest.mark.filterwarnings(
    "ignore::pydantic.PydanticDeprecationWarning", "ignore:Skipping serial"
)

REFUSAL = refusal_at(MAX_WEB_CALLS).text


def searching(count, topic="tea"):
    return Say(calls=[("web_search", {"query": f"{topic} {n}"}) for n in range(count)])


@pytest.fixture
def model():
    with MockModel("chat", typed=False, thinking=False) as mock:
        yield mock


@pytest.fixture
def web(brave, web_on):
    return web_on(brave)


def chat(model):
    return ChatOpenAI(model="mock", base_url=model.base_url, api_key=KEY)


def function_agent(model, tools):
    llm = OpenAILike(
        model="mock",
        api_base=model.base_url,
        api_key=KEY,
        is_chat_model=True,
        is_function_calling_model=True,
        context_window=10**6,
    )
    return FunctionAgent(llm=llm, tools=tools, streaming=False)


class State(TypedDict):
    talk: Annotated[list, add_messages]


def graph_of(*nodes):
    steps = [(f"node{number}", node) for number, node in enumerate(nodes)]
    return StateGraph(State).add_sequence(steps).add_edge(START, "node0").compile()


async def test_create_agent_runs_the_first_calls_of_each_reply(model, web, brave):
    model.script = [searching(1000), searching(MAX_WEB_CALLS, "coffee"), "Done."]
    await create_agent(chat(model), groundwire_langchain.get_tools(web)).ainvoke({"messages": ["tea?"]})
    assert model.asked[1].results[MAX_WEB_CALLS:] == [REFUSAL] * (1000 - MAX_WEB_CALLS)
    assert len(brave.queries) == 2 * MAX_WEB_CALLS


@pytest.mark.parametrize("one_id", [False, True])
def test_a_tool_node_runs_the_first_calls_of_a_reply(model, web, brave, one_id):
    model.script, tools = [searching(1000)], groundwire_langchain.get_tools(web)

    def ask(state):
        reply = chat(model).bind_tools(tools).invoke(state["talk"])
        calls = [call | {"id": "same"} for call in reply.tool_calls]
        return {"talk": [AIMessage("", tool_calls=calls) if one_id else reply]}

    _, _, *results = graph_of(ask, ToolNode(tools, messages_key="talk")).invoke({"talk": ["tea?"]})["talk"]
    assert {(each.content, each.status) for each in results[MAX_WEB_CALLS:]} == {(REFUSAL, "error")}
    assert sorted(brave.queries) == sorted(f"tea {n}" for n in range(MAX_WEB_CALLS))


def test_a_langchain_program_is_never_refused(model, web, brave):
    search = groundwire_langchain.WebSearchTool(web)
    calls = [
        {"type": "tool_call", "id": str(n), "name": search.name, "args": {"q": str(n)}} for n in range(500)
    ]

    @tool
    def survey() -> str:
        """Search a lot."""
        return str({message.status for message in search.batch(calls)})

    model.script = [Say(calls=[*searching(20).calls, ("survey", {})]), "Done."]
    create_agent(chat(model), [search, survey]).invoke({"messages": ["tea?"]})
    assert (model.asked[-1].results[-1], len(brave.queries)) == ("{'success'}", 500 + MAX_WEB_CALLS)


async def test_users_who_share_a_langchain_tool_share_no_cap(web):
    graph = graph_of(ToolNode(groundwire_langchain.get_tools(web), messages_key="talk"))
    reply = AIMessage("", tool_calls=[{"id": "call_0", "name": "web_search", "args": {"query": "tea"}}])
    states = await graph.abatch([{"talk": [reply]}] * 500)
    assert {state["talk"][-1].status for state in states} == {"success"}


async def test_a_function_agent_runs_the_first_calls_of_each_reply_and_run(model, web, brave):
    agent = function_agent(model, groundwire_llamaindex.get_tools(web))
    context = Context(agent)
    # LlamaIndex itself takes half a minute over 1,000 calls.
    model.script = [searching(100), "Done.", searching(20, "coffee"), searching(20, "milk"), "Done."]
    await agent.run("tea?", ctx=context)
    assert model.asked[1].results.count(REFUSAL) == 100 - MAX_WEB_CALLS
    await agent.run("coffee?", ctx=context)
    assert len(brave.queries) == 3 * MAX_WEB_CALLS


async def test_a_llamaindex_program_and_its_users_are_never_refused(model, web):
    search, _ = groundwire_llamaindex.get_tools(web)

    async def survey():
        """Search a lot."""
        outputs = await asyncio.gather(*(search.acall(query=str(n)) for n in range(25)))
        return str({output.is_error for output in outputs})

    assert await survey() == "{False}"
    agent = function_agent(model, [search, survey])
    for calls in ([("survey", {})] * 20, [("survey", {}), *searching(MAX_WEB_CALLS - 1).calls]):
        model.script = lambda asked, calls=calls: "Done." if asked.results else Say(calls=calls)
        await asyncio.gather(*(agent.run("tea?") for _ in range(3)))
    results = {result for asked in model.asked for result in asked.results}
    assert "{False}" in results
    assert [result for result in results if "True" in result or "Error" in result] == []


@pytest.mark.parametrize(("made", "run"), [(1000, MAX_WEB_CALLS), (500, 500)])
async def test_an_mcp_session_runs_a_batch_but_only_the_first_calls_of_a_flood(model, web, brave, made, run):
    model.script, brave.delay = [searching(made)], 1
    tools = [{"type": "function", "function": {"name": "web_search", "parameters": {"type": "object"}}}]
    body = {"model": "mock", "messages": [{"role": "user", "content": "tea?"}], "tools": tools}
    async with httpx.AsyncClient(headers={"Authorization": f"Bearer {KEY}"}) as http:
        reply = (await http.post(f"{model.base_url}/chat/completions", json=body)).json()
    calls = [call["function"] for call in reply["choices"][0]["message"]["tool_calls"]]
    async with Client(create_server(web)) as client:
        results = await asyncio.gather(
            *(client.call_tool(c["name"], json.loads(c["arguments"])) for c in calls)
        )
        assert [each.content[0].text for each in results if each.is_error] == [REFUSAL] * (made - run)
        assert len(brave.queries) == run
        assert not (await client.call_tool("web_search", {"query": "tea 0"})).is_error
