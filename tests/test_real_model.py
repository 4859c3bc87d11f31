"""Two questions to a real model on llama.cpp, through each way in.

The model is tiny, so nothing is asked of its answers. What counts is that its calls arrive and are run,
and that the server takes back each history and shows the model all of it.
"""

import re

import anthropic
import openai
import pytest
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

from groundwire_gateway import create_app
from groundwire_langchain import WebSearchTool
from tests.support.llama import LlamaServer
from tests.support.models import PROTOCOLS
from tests.support.providers import Hit
from tests.support.serving import serving

QUESTIONS = ("tea", "rice")
FACT = "It grows in Asia."
URL = "https://plants.example/asia"
each_protocol = pytest.mark.parametrize("protocol", PROTOCOLS)


@pytest.fixture(scope="module", params=[True, False], ids=["parsed", "as text"])
def llama(request):
    with LlamaServer(parses=request.param) as server:
        yield server


@pytest.fixture
def web(llama, brave, web_on):
    brave.hits = [Hit(url=URL, title="Plants", snippet=FACT)]
    models = {protocol: llama.settings(protocol) for protocol in PROTOCOLS}
    return web_on(brave, models=models, policy={"allowed_domains": ["plants.example"]})


@pytest.fixture
def check(llama, brave):
    def check(answers):
        assert all(answer.strip() and "tool_call" not in answer for answer in answers)
        prompt = llama.last_prompt()
        ours = prompt[prompt.index(f"Question: {QUESTIONS[0]}") :]
        queries = re.findall(r'"web_search", "arguments": \{"query": "(.*?)"', ours)
        assert queries == [query.partition(" site:")[0] for query in brave.queries]
        assert re.findall("Question: (.*?)<", ours) == list(QUESTIONS)
        assert re.findall("Result: (.*?)<", ours) == [FACT, FACT]
        assert f"assistant\n{answers[0].strip()}" in ours

    return check


@each_protocol
def test_ask(web, check, protocol):
    conversation, answers = web.conversation(), []
    for question in QUESTIONS:
        shown = []
        answer = conversation.ask(question, model=protocol, on_text=shown.append)
        assert (answer.stop, answer.rounds, "".join(shown)) == ("answered", 2, answer.text)
        assert [(action.error, action.urls) for action in answer.actions] == [(None, (URL,))]
        assert answer.tokens.output
        answers.append(answer.text)
    check(answers)


def on_responses(url, model, history):
    client = openai.OpenAI(base_url=f"{url}/v1", api_key="any", max_retries=0)
    with client.responses.stream(model=model, input=history, tools=[{"type": "web_search"}]) as stream:
        reply = stream.get_final_response()
    assert [item.status for item in reply.output if item.type == "web_search_call"] == ["completed"]
    history += [item.to_dict() for item in reply.output]
    return reply.output_text


def on_messages(url, model, history):
    client = anthropic.Anthropic(base_url=url, api_key="any", max_retries=0)
    tools = [{"type": "web_search_20250305", "name": "web_search"}]
    with client.messages.stream(model=model, messages=history, tools=tools, max_tokens=200) as stream:
        reply = stream.get_final_message()
    assert (reply.stop_reason, reply.usage.server_tool_use.web_search_requests) == ("end_turn", 1)
    history.append({"role": "assistant", "content": reply.content})
    return "".join(block.text for block in reply.content if block.type == "text")


def on_chat(url, model, history):
    client = openai.OpenAI(base_url=f"{url}/v1", api_key="any", max_retries=0)
    with client.chat.completions.stream(model=model, messages=history, web_search_options={}) as stream:
        [choice] = stream.get_final_completion().choices
    assert (choice.finish_reason, choice.message.tool_calls) == ("stop", None)
    history.append({"role": "assistant", "content": choice.message.content})
    return choice.message.content


FRONTS = {"responses": on_responses, "anthropic": on_messages, "chat": on_chat}


@pytest.mark.parametrize("front", FRONTS)
def test_gateway(web, llama, check, front):
    """The model speaks the front's own protocol on one server, and another on the other."""
    protocol = PROTOCOLS[PROTOCOLS.index(front) - (not llama.parses)]
    history, answers = [], []
    with serving(create_app(web)) as url:
        for question in QUESTIONS:
            history.append({"role": "user", "content": question})
            answers.append(FRONTS[front](url, protocol, history))
    check(answers)


@pytest.mark.parametrize("llama", [True], ids=["parsed"], indirect=True)
def test_langchain(web, llama, check):
    model = ChatOpenAI(model="smol", base_url=f"{llama.url}/v1", api_key="any", max_tokens=48, max_retries=0)
    agent, messages, answers = create_agent(model, [WebSearchTool(web=web)]), [], []
    for question in QUESTIONS:
        messages = agent.invoke({"messages": [*messages, ("user", question)]})["messages"]
        assert [message.type for message in messages[-4:]] == ["human", "ai", "tool", "ai"]
        answers.append(messages[-1].text)
    check(answers)
