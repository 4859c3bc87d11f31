"""An agent on three models, in a plain loop and in two frameworks, through one cache and one record."""

import asyncio

import anthropic
import openai
import pytest
from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic
from langchain_deepseek import ChatDeepSeek
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.llms.openai import OpenAIResponses
from llama_index.llms.openai_like import OpenAILike

import groundwire_langchain
import groundwire_llamaindex
from groundwire import SYSTEM_PROMPT
from tests.support.models import KEY, MockModel
from tests.support.providers import Hit

QUESTION = "How long should green tea steep?"
PAGE = "<title>Green tea</title><main><p>Steep green tea for two minutes at 80 degrees.</p></main>"


def plain_loop(web, name, model):
    tools = web.conversation(name).tools(model.protocol)
    history = [{"role": "user", "content": QUESTION}]
    sdk = anthropic.Anthropic if model.protocol == "anthropic" else openai.OpenAI
    with sdk(base_url=model.base_url, api_key=KEY) as client:
        while True:
            common = {"model": "mock", "tools": tools.definitions}
            if model.protocol == "responses":
                reply = client.responses.create(input=history, store=False, **common)
            elif model.protocol == "anthropic":
                reply = client.messages.create(messages=history, max_tokens=1000, **common)
            else:
                reply = client.chat.completions.create(messages=history, **common)
            turn = tools.run(reply)
            history += turn.messages
            if turn.done:
                return turn.text


def langchain_agent(web, name, model):
    common = {"model": "mock", "api_key": KEY}
    chat = {
        "responses": lambda: ChatOpenAI(base_url=model.base_url, use_responses_api=True, **common),
        "anthropic": lambda: ChatAnthropic(base_url=model.base_url, **common),
        "chat": lambda: ChatDeepSeek(api_base=model.base_url, **common),
    }[model.protocol]()
    tools = groundwire_langchain.get_tools(web)
    agent = create_agent(chat, tools, system_prompt=SYSTEM_PROMPT, checkpointer=InMemorySaver())
    state = agent.invoke({"messages": [("user", QUESTION)]}, {"configurable": {"thread_id": name}})
    return state["messages"][-1].text


def llamaindex_agent(web, name, model):
    common = {"api_base": model.base_url, "api_key": KEY}
    if model.protocol == "responses":
        llm = OpenAIResponses(model="gpt-5", **common)
    else:
        llm = OpenAILike(model="mock", is_chat_model=True, is_function_calling_model=True, **common)

    async def run():
        tools = groundwire_llamaindex.get_tools(web.conversation(name))
        return str(await FunctionAgent(tools=tools, llm=llm, system_prompt=SYSTEM_PROMPT).run(QUESTION))

    return asyncio.run(run())


PATHS = [
    *((plain_loop, protocol, {}) for protocol in ("responses", "anthropic", "chat")),
    (langchain_agent, "anthropic", {}),
    # These two clients drop `reasoning_content`, so DeepSeek needs thinking off, whatever the tools.
    (langchain_agent, "chat", {"thinking": False}),
    (llamaindex_agent, "chat", {"thinking": False}),
    # LlamaIndex and older langchain-openai leave out `strict`, which the API allows and its types do not.
    (langchain_agent, "responses", {"typed": False}),
    (llamaindex_agent, "responses", {"typed": False}),
]


@pytest.mark.timeout(300)
def test_every_path_gets_the_same_text_from_one_request(brave, site, web_on):
    url = site.page("/tea", PAGE)
    brave.hits = [Hit(url=url, title="Green tea", snippet="Steep green tea for two minutes.")]
    shown = set()
    for agent, protocol, options in PATHS:
        web, name = web_on(brave, fetch={"allow_private": [site.address]}), f"{agent.__name__} {protocol}"
        with MockModel(protocol, **options) as model:
            answer = agent(web, name, model)
        assert not model.refusals, name
        shown.add(tuple(model.asked[-1].results))
        assert [(c.url, c.seen) for c in web.conversation(name).verify(answer).citations] == [
            (url, "read")
        ], name
    ((results, page),) = shown
    assert f"URL: {url}" in results
    assert "at 80 degrees" in page
    assert (len(brave.requests), len(site.requests)) == (1, 1)
