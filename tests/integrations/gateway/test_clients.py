"""The official SDKs and LangChain get cited answers over two turns, through each upstream protocol."""

import re

import anthropic.types
import openai
import pytest
from langchain_anthropic import ChatAnthropic
from langchain_core.messages import HumanMessage
from langchain_openai import ChatOpenAI
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import TypeAdapter

from tests.integrations.gateway.conftest import (
    PAGE,
    SEARCH,
    SERVER_FETCH,
    SERVER_SEARCH,
    SNIPPET,
    events_of,
    searching,
    user,
)
from tests.support.models import Say

both_ways = pytest.mark.parametrize("streamed", [False, True])


def respond(rig, streamed, **fields):
    if not streamed:
        return rig.openai.responses.create(model="m", tools=[SEARCH], **fields)
    with rig.openai.responses.stream(model="m", tools=[SEARCH], **fields) as stream:
        return stream.get_final_response()


def converse(rig, streamed, messages, tools=(SERVER_SEARCH, SERVER_FETCH), **fields):
    fields |= {"model": "m", "max_tokens": 500, "messages": messages, "tools": list(tools)}
    if not streamed:
        return rig.anthropic.messages.create(**fields)
    with rig.anthropic.messages.stream(**fields) as stream:
        return stream.get_final_message()


def assert_appended(rig, place):
    """The request at `place` begins with all of the one before, and holds the reasoning between."""
    before, after = (request.json for request in rig.model.requests[place - 1 : place + 1])
    field = "input" if "input" in before else "messages"
    assert after[field][: len(before[field])] == before[field]
    assert {**after, field: None} == {**before, field: None}
    assert re.search("Let me think|gAAAA", str(after[field][len(before[field]) :]))


def follow_up(rig):
    rig.model.script = [f"As I said, two minutes [tea]({rig.page})."]
    return len(rig.model.requests)


@both_ways
@pytest.mark.parametrize("carried_by", ["previous_response_id", "input", "input, not stored"])
def test_openai_sdk(any_rig, streamed, carried_by):
    rig, store = any_rig, "not stored" not in carried_by
    first = respond(rig, streamed, input="How long does green tea steep?", store=store)

    assert [item.action.type for item in first.output if item.type == "web_search_call"] == [
        "search",
        "open_page",
    ]
    [part] = first.output[-1].content
    [note] = part.annotations
    assert (note.url, note.title) == (rig.page, "All about tea")
    assert part.text[note.start_index : note.end_index] == f"[All about tea]({rig.page})"
    assert (first.usage.output_tokens, first.tool_usage.web_search.num_requests) == (60, 1)

    place = follow_up(rig)
    if carried_by == "previous_response_id":
        second = respond(rig, streamed, input="Sure?", previous_response_id=first.id)
    else:
        history = [user("How long does green tea steep?"), *first.output, user("Sure?")]
        second = respond(rig, streamed, input=history, store=store)
    assert [note.url for note in second.output[-1].content[0].annotations] == [rig.page]
    assert_appended(rig, place)
    assert len(rig.provider.queries) == 1


@both_ways
@pytest.mark.parametrize("thinking", [{}, {"thinking": {"type": "adaptive"}}])
def test_anthropic_sdk(any_rig, streamed, thinking):
    rig, history = any_rig, [user("How long does green tea steep?")]
    first = converse(rig, streamed, history, **thinking)

    blocks = [block for block in first.content if "thinking" not in block.type]
    assert [block.type for block in blocks] == [
        "server_tool_use",
        "web_search_tool_result",
        "server_tool_use",
        "web_fetch_tool_result",
        "text",
    ]
    assert PAGE in blocks[3].content.content.source.data
    [citation] = first.content[-1].citations
    assert (citation.url, citation.cited_text) == (rig.page, SNIPPET)
    used = first.usage.server_tool_use
    assert (used.web_search_requests, used.web_fetch_requests, first.stop_reason) == (1, 1, "end_turn")
    assert (first.usage.input_tokens, first.usage.cache_read_input_tokens) == (180, 120)

    place = follow_up(rig)
    history += [{"role": "assistant", "content": first.content}, user("Sure?")]
    second = converse(rig, streamed, history, **thinking)
    assert [citation.url for citation in second.content[-1].citations] == [rig.page]
    assert_appended(rig, place)


@both_ways
@pytest.mark.parametrize("vendor", ["openai", "anthropic"])
def test_langchain(any_rig, vendor, streamed):
    rig = any_rig
    if vendor == "openai":
        chat = ChatOpenAI(model="m", base_url=f"{rig.url}/v1", api_key="any").bind_tools([SEARCH])
    else:
        chat = ChatAnthropic(model="m", base_url=rig.url, api_key="any", max_tokens=500)
        chat = chat.bind_tools([SERVER_SEARCH])

    def ask(history):
        first, *rest = chat.stream(history) if streamed else [chat.invoke(history)]
        return sum(rest, first)

    def cited(reply):
        return [note["url"] for block in reply.content_blocks for note in block.get("annotations", ())]

    history = [HumanMessage("How long does green tea steep?")]
    first = ask(history)
    assert cited(first) == [rig.page]
    place = follow_up(rig)
    assert cited(ask([*history, first, HumanMessage("Sure?")])) == [rig.page]
    assert_appended(rig, place)


def test_azure_path(rig):
    azure = openai.OpenAI(base_url=f"{rig.url}/openai/v1/", api_key="any")
    response = azure.responses.create(model="m", input="tea?", tools=[{"type": "web_search_preview"}])
    assert azure.responses.retrieve(response.id) == response
    assert [model.id for model in rig.openai.models.list()] == ["m"]


def script(rig):
    answer = f"It takes two minutes [tea]({rig.page}). 乌龙茶🍵半发酵[乌龙](https://leaf.example/blog/oolong)。\n\nEnjoy."
    return [searching("tea", "oolong", text="Let me look."), answer]


def without_randomness(value):
    return re.sub(r"gw1\.[\w=-]+|gw[0-9a-f]{36}|_at': \d+", "", repr(value))


def test_a_streamed_message_has_the_blocks_of_a_whole_one(rig):
    replies = []
    for streamed in False, True:
        rig.model.script = script(rig)
        message = converse(rig, streamed, [user("tea?")], thinking={"type": "adaptive"})
        replies.append(without_randomness(message.model_dump(exclude_none=True)))
    assert replies[0] == replies[1]
    texts = [(block.text, len(block.citations or ())) for block in message.content if block.type == "text"]
    assert [count for _, count in texts] == [0, 1, 1, 0]
    assert "".join(text for text, _ in texts[1:]) == script(rig)[1]


def test_messages_fit_the_sdks_types(rig):
    tools = [SERVER_SEARCH, SERVER_FETCH | {"citations": {"enabled": True}}]
    anthropic.types.Message.model_validate(rig.messages(tools=tools).json())
    events = events_of(rig.messages(tools=tools, stream=True))
    TypeAdapter(list[anthropic.types.RawMessageStreamEvent]).validate_python(events)
    order = " ".join(event["type"].rpartition("_")[2] for event in events)
    assert re.fullmatch("start (start (delta )*stop )+delta stop", order)


def test_response_events_fit_the_sdks_types_and_add_up(rig):
    rig.model.script = script(rig) * 2
    include = ["web_search_call.action.sources", "web_search_call.results"]
    whole = rig.responses(include=include, reasoning={"summary": "auto"}).json()
    events = events_of(rig.responses(include=include, reasoning={"summary": "auto"}, stream=True))

    Response.model_validate(whole)
    TypeAdapter(list[ResponseStreamEvent]).validate_python(events)
    assert without_randomness(events[-1]["response"]) == without_randomness(whole)
    assert [event["sequence_number"] for event in events] == list(range(len(events)))
    assert [e["item"] for e in events if e["type"].endswith("item.done")] == events[-1]["response"]["output"]
    order = " ".join(event["type"].removeprefix("response.") for event in events)
    search = "web_search_call.in_progress web_search_call.searching web_search_call.completed "
    text = (
        r"content_part.added (output_text.delta )+(\S+annotation.added )*output_text.done content_part.done "
    )
    item = rf"output_item.added ({search}|{text}|(reasoning_summary\S+ )*)output_item.done "
    assert re.fullmatch(f"created in_progress ({item})+completed", order)
    part = whole["output"][-1]["content"][0]
    links = [part["text"][note["start_index"] : note["end_index"]] for note in part["annotations"]]
    assert links == [f"[tea]({rig.page})", "[乌龙](https://leaf.example/blog/oolong)"]


def test_a_model_that_does_not_reason_adds_no_items(make_rig):
    rig = make_rig(thinking=False)
    rig.model.script = [searching("tea", text="\n\n"), Say("Two minutes.")] * 2
    assert [item["type"] for item in rig.responses().json()["output"]] == ["web_search_call", "message"]
    blocks = [block["type"] for block in rig.messages().json()["content"]]
    assert blocks == ["server_tool_use", "web_search_tool_result", "text"]
