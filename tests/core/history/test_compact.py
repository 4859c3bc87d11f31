"""`compact`, for a loop of the user's own."""

import copy
import json
import re
from itertools import pairwise

import anthropic
import pytest
from google.genai import types

from groundwire import ConversionError, InvalidRequest, compact
from groundwire._models.stubs import LEFT_OUT
from tests.support.models import KEY, MockModel
from tests.support.models_reader import article, reader
from tests.test_docs import ROOT, blocks

OWN = "My own tool says so. " * 40


def calling(protocol, key, name, arguments):
    if protocol == "chat":
        call = {"id": key, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        return {"role": "assistant", "reasoning_content": "Hm.", "tool_calls": [call]}
    if protocol == "responses":
        call = {"type": "function_call", "call_id": key, "name": name, "arguments": json.dumps(arguments)}
        return {"output": [{"type": "reasoning", "id": f"rs_{key}", "summary": []}, call]}
    if protocol == "gemini":
        call = {"functionCall": {"name": name, "args": arguments}, "thoughtSignature": "c2ln"}
        return {"role": "model", "parts": [call]}
    if protocol == "bedrock":
        return {
            "role": "assistant",
            "content": [{"toolUse": {"toolUseId": key, "name": name, "input": arguments}}],
        }
    return {
        "role": "assistant",
        "content": [{"type": "tool_use", "id": key, "name": name, "input": arguments}],
    }


@pytest.fixture
def web(make_web, site):
    return make_web(fetch={"allow_private": [site.address], "rate_per_host": 0})


@pytest.fixture
def turns(web, site):
    def make(protocol, count, **options):
        tools = web.tools(protocol, **options)
        yield tools.run(calling(protocol, "own", "own", {}), handlers={"own": lambda: OWN}).messages
        for n in range(count):
            url = site.page(f"/{n}", article(n, chars=4000))
            yield tools.run(calling(protocol, f"c{n}", "web_fetch", {"url": url})).messages

    return make


@pytest.mark.parametrize("protocol", ["chat", "responses", "anthropic", "gemini", "bedrock"])
@pytest.mark.parametrize("keeps_all", [True, False])
def test_old_results_become_stubs_in_few_large_steps(turns, site, protocol, keeps_all):
    history, sent = [], []
    for messages in turns(protocol, 24):
        history += messages
        before = copy.deepcopy(history)
        sent.append(short := compact(history, protocol, 40_000))
        assert history == before
        assert len(json.dumps(short, separators=(",", ":"))) <= 40_000
        assert short[-1] is history[-1]
        assert compact(short, protocol, 40_000) == short
        assert all(new is old or LEFT_OUT in str(new) for new, old in zip(short, history, strict=True))
        history = history if keeps_all else list(short)
    assert 2 <= sum(later[: len(earlier)] != earlier for earlier, later in pairwise(sent)) <= 4
    assert OWN in str(sent[-1])
    assert f"Title: Report 0\\nURL: {site.url}/0\\n" in str(sent[-1])
    assert "crossing 0-1 " not in str(sent[-1])


@pytest.mark.parametrize("keeps_all", [True, False])
@pytest.mark.parametrize("search_results", [True, False])
def test_claude_accepts_the_history_with_its_sdks_objects(web, site, keeps_all, search_results):
    tools, history = web.tools("anthropic", search_results=search_results), []
    with MockModel("anthropic", reader(site), typed=False) as model:
        model.window = 16_000
        client = anthropic.Anthropic(base_url=model.base_url, api_key=KEY, max_retries=0)
        for n in range(5):
            history.append({"role": "user", "content": f"Question {n}"})
            for _ in range(4):
                short = compact(history, "anthropic", 55_000)
                history = history if keeps_all else short
                reply = client.messages.create(
                    model="m", max_tokens=99, messages=short, tools=tools.definitions
                )
                history += [{"role": "assistant", "content": reply.content}, *tools.run(reply).messages[1:]]
    assert LEFT_OUT in model.asked[-1].texts[1][1]
    assert f"{site.url}/0.0" in model.asked[-1].texts[1][1]


def test_geminis_objects_keep_their_signatures(turns):
    history = ["Hi", *(types.Content.model_validate(m) for turn in turns("gemini", 3) for m in turn)]
    short = compact(history, "gemini", 100)
    assert all(new is old for new, old in zip(short[1::2], history[1::2], strict=True))
    assert (
        types.Content.model_validate(short[4])
        .parts[0]
        .function_response.response["output"]
        .startswith(LEFT_OUT)
    )
    assert short[-1] is history[-1]


def test_bedrocks_bytes_stay_and_its_bound_reasoning_goes(turns):
    history = [message for turn in turns("bedrock", 2) for message in turn]
    image, thought = (
        {"image": {"source": {"bytes": b"\x89PNG"}}},
        {"reasoningContent": {"redactedContent": b"x"}},
    )
    history[3]["content"].append(image)
    for message in history[::2]:
        message["content"].insert(0, thought)
    short = compact(history, "bedrock", 100)
    assert short[3]["content"][1] == image
    assert [thought in message["content"] for message in short[::2]] == [True, True, False]


def test_a_result_that_someone_quotes_is_theirs(turns):
    page = list(turns("chat", 1))[1][1]["content"]
    history = [
        {"role": "user", "content": page},
        {"role": "tool", "tool_call_id": "a", "content": f"My notes:\n{page}"},
        {"role": "assistant", "content": page},
    ]
    assert compact(history, max_chars=100) == history


def test_several_pages_in_one_result_are_all_named(web, site):
    urls = [f"{site.url}/missing", *(site.page(f"/{n}", article(n)) for n in range(2))]
    history = web.tools("chat").run(calling("chat", "c", "web_fetch", {"url": urls})).messages
    short = compact([*history, {"role": "assistant", "content": "Read."}], max_chars=100)
    assert re.findall("URL: (.*)", short[1]["content"]) == urls[1:]
    assert "all winter" not in short[1]["content"]


def test_the_manuals_middleware_keeps_an_agent_inside_claudes_window(web, site, monkeypatch):
    [recipe] = [block for block in blocks(ROOT / "docs/context.md", "python") if "wrap_model_call" in block]
    names = {}
    exec(recipe.partition("agent = ")[0].replace("100_000", "55_000"), names)
    with MockModel("anthropic", reader(site), typed=False) as model:
        model.window, messages = 16_000, []
        monkeypatch.setenv("ANTHROPIC_BASE_URL", model.base_url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
        tools, middleware = names["get_tools"](web), [names["compacting"]]
        agent = names["create_agent"]("anthropic:claude-sonnet-5-6", tools, middleware=middleware)
        for n in range(5):
            messages = agent.invoke({"messages": [*messages, ("user", f"Question {n}")]})["messages"]
    assert model.refusals == []
    assert LEFT_OUT in model.asked[-1].texts[1][1]
    assert ["all winter" in message.text for message in messages if message.type == "tool"] == [True] * 15


def test_mistakes_are_named():
    with pytest.raises(ConversionError, match="must be a list"):
        compact("Hi")
    with pytest.raises(ConversionError, match="no bedrock history"):
        compact([{"role": "user", "content": "Hi"}], "bedrock")
    with pytest.raises(InvalidRequest, match="max_chars"):
        compact([], max_chars=0)
