"""`convert`, judged by the strict models."""

import copy
import json
from itertools import permutations

import pytest
from hypothesis import given, settings, strategies as st

from groundwire import ConfigError, ConversionError, convert
from groundwire.integration import dump_messages, load_messages
from tests.support.models import DIALECTS, KEY, PROTOCOLS

URL, PNG = "https://tea.example/green", "data:image/png;base64,AAAA"
PAIRS = list(permutations(PROTOCOLS, 2))

HISTORIES = {
    "responses": [
        {"role": "developer", "content": "Be brief."},
        {
            "role": "user",
            "content": [{"type": "input_text", "text": "Tea?"}, {"type": "input_image", "image_url": PNG}],
        },
        {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "SECRET"},
        {
            "type": "function_call",
            "id": "fc_1",
            "call_id": "call_1",
            "name": "web_search",
            "arguments": '{"query": "tea"}',
        },
        {"type": "function_call_output", "call_id": "call_1", "output": f"URL: {URL}"},
        {
            "type": "message",
            "id": "msg_1",
            "role": "assistant",
            "content": [{"type": "output_text", "text": "Green."}],
        },
        {"role": "system", "content": "Now in French."},
        {"role": "user", "content": "More?"},
    ],
    "anthropic": [
        {
            "role": "user",
            "content": [
                {"type": "text", "text": "Tea?", "cache_control": {"type": "ephemeral"}},
                {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}},
            ],
        },
        {"role": "system", "content": "Be brief."},
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "SECRET", "signature": "SECRET"},
                {"type": "tool_use", "id": "call_1", "name": "web_search", "input": {"query": "tea"}},
            ],
        },
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "call_1", "content": f"URL: {URL}"}],
        },
        {"role": "assistant", "content": "Green."},
        {"role": "user", "content": "More?"},
        {"role": "system", "content": "Now in French."},
    ],
    "chat": [
        {"role": "system", "content": "Be brief."},
        {
            "role": "user",
            "content": [{"type": "text", "text": "Tea?"}, {"type": "image_url", "image_url": {"url": PNG}}],
        },
        {
            "role": "assistant",
            "content": None,
            "reasoning_content": "SECRET",
            "tool_calls": [
                {
                    "id": "call_1",
                    "type": "function",
                    "function": {"name": "web_search", "arguments": '{"query": "tea"}'},
                }
            ],
        },
        {"role": "tool", "tool_call_id": "call_1", "content": f"URL: {URL}"},
        {"role": "assistant", "content": "Green."},
        {"role": "system", "content": "Now in French."},
        {"role": "user", "content": "More?"},
    ],
}


def accepted(protocol, history):
    """Return what the protocol's vendor understands of a request with this history, or raise its refusal."""
    schema = {"type": "object"}
    body = {
        "responses": {"input": history},
        "anthropic": {"messages": history, "max_tokens": 9},
        "chat": {
            "messages": history,
            "tools": [{"type": "function", "function": {"name": "f", "parameters": schema}}],
        },
    }[protocol]
    headers = {"Authorization": KEY, "anthropic-version": "2023-06-01"}
    return DIALECTS[protocol](True).accept(headers, {"model": "m", **body}, KEY, typed=True)


@pytest.mark.parametrize(("source", "target"), PAIRS)
def test_all_is_carried_but_the_reasoning(source, target):
    history = copy.deepcopy(HISTORIES[source])
    converted = convert(history, source=source, target=target)
    asked, text = accepted(target, converted), json.dumps(converted)
    assert asked.system == "Be brief.\n\nNow in French."
    assert [said for said in asked.texts if said[0] != "system"] == [
        ("user", "Tea?"),
        ("tool", f"URL: {URL}"),
        ("assistant", "Green."),
        ("user", "More?"),
    ]
    assert "AAAA" in text
    assert text.count('"call_1"') == 2
    assert "SECRET" not in text
    assert history == HISTORIES[source]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_history_that_stays_in_its_protocol_is_copied(protocol):
    assert convert(HISTORIES[protocol], source=protocol, target=protocol) == HISTORIES[protocol]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_messages_survive_storage(make_web, protocol):
    messages = make_web().adapter(protocol).read_history(HISTORIES[protocol] + HOSTED.get(protocol, []))
    assert load_messages(json.loads(json.dumps(dump_messages(messages)))) == messages


def test_quirks_of_the_target_can_be_given():
    older = convert(HISTORIES["chat"], source="chat", target="anthropic", system_messages=False)
    assert {message["role"] for message in older} == {"user", "assistant"}
    assert "Now in French." in json.dumps(older)
    bare = convert(HISTORIES["anthropic"], source="anthropic", target="chat", reasoning_content=False)
    assert "reasoning_content" not in json.dumps(bare)


def hosted(number, name, content, **arguments):
    return [
        {"type": "server_tool_use", "id": f"srvtoolu_{number}", "name": name, "input": arguments},
        {"type": f"{name}_tool_result", "tool_use_id": f"srvtoolu_{number}", "content": content},
    ]


HIT = {"type": "web_search_result", "url": URL, "title": "Green", "encrypted_content": "SECRET"}
PAGE = {
    "type": "document",
    "title": "Green",
    "source": {"type": "text", "media_type": "text/plain", "data": "The page."},
}
CITED = {
    "type": "web_search_result_location",
    "url": URL,
    "title": "Green",
    "cited_text": "At 80.",
    "encrypted_index": "SECRET",
}
HOSTED = {
    "anthropic": [
        {"role": "user", "content": "Tea?"},
        {
            "role": "assistant",
            "content": [
                *hosted(1, "web_search", [HIT], query="tea"),
                *hosted(2, "web_search", [], query="none"),
                *hosted(
                    3,
                    "web_search",
                    {"type": "web_search_tool_result_error", "error_code": "unavailable"},
                    query="x",
                ),
                {"type": "text", "text": "Reading."},
                *hosted(4, "web_fetch", {"type": "web_fetch_result", "url": URL, "content": PAGE}, url=URL),
                {"type": "text", "text": "Use 80 degrees.", "citations": [CITED]},
            ],
        },
        {"role": "user", "content": "More?"},
    ],
    "responses": [
        {"role": "user", "content": "Tea?"},
        {
            "type": "web_search_call",
            "id": "ws_" + "x" * 300,
            "status": "completed",
            "action": {"type": "search", "query": "tea", "sources": [{"type": "url", "url": URL}]},
            "results": [{"type": "text_result", "url": URL, "title": "Green", "snippet": "At 80."}],
        },
        {
            "type": "web_search_call",
            "id": "ws_2",
            "status": "completed",
            "action": {"type": "search", "queries": ["none"]},
        },
        {
            "type": "web_search_call",
            "id": "ws_3",
            "status": "failed",
            "action": {"type": "search", "query": "x"},
        },
        {
            "type": "web_search_call",
            "id": "ws_4",
            "status": "completed",
            "action": {"type": "open_page", "url": URL},
        },
        {
            "type": "message",
            "role": "assistant",
            "content": [
                {
                    "type": "output_text",
                    "text": "Use 80 degrees.",
                    "annotations": [
                        {
                            "type": "url_citation",
                            "url": URL,
                            "title": "Green",
                            "start_index": 0,
                            "end_index": 15,
                        }
                    ],
                }
            ],
        },
        {"role": "user", "content": "More?"},
    ],
}


@pytest.mark.parametrize(("source", "target"), [pair for pair in PAIRS if pair[0] in HOSTED])
def test_full_empty_and_failed_hosted_searches_become_ordinary_evidence(source, target):
    converted = convert(HOSTED[source], source=source, target=target)
    texts = accepted(target, converted).texts
    full, empty, failed, page = (text for role, text in texts if role == "tool")
    assert f"Title: Green\nURL: {URL}\nAt 80." in full
    assert "no results" in empty
    assert failed.startswith("Error:")
    assert URL in page
    assert ("The page." in page) == (source == "anthropic")
    assert texts[-2] == ("assistant", f"Use 80 degrees. ([Green]({URL}))")
    assert "SECRET" not in json.dumps(converted)


@pytest.mark.parametrize("target", ["chat", "responses"])
def test_a_hosted_result_that_comes_a_turn_late_joins_its_call(target):
    use, result = hosted(1, "web_search", [HIT], query="tea")
    history = [
        {"role": "user", "content": "Tea?"},
        {
            "role": "assistant",
            "content": [use, {"type": "tool_use", "id": "t", "name": "clock", "input": {}}],
        },
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "t", "content": "late", "is_error": True}],
        },
        {"role": "assistant", "content": [result, {"type": "text", "text": "Green."}]},
    ]
    found, clock = accepted(target, convert(history, source="anthropic", target=target)).results
    assert URL in found
    assert clock == "Error: late"


def chat_steps(steps):
    history = [{"role": "user", "content": "Go."}]
    for step, ids in enumerate(steps):
        calls = [{"id": i, "type": "function", "function": {"name": "f", "arguments": "{}"}} for i in ids]
        history.append({"role": "assistant", "tool_calls": calls})
        history += ({"role": "tool", "tool_call_id": i, "content": f"{step}.{n}"} for n, i in enumerate(ids))
    return history


IDS = st.sampled_from(["", "a", "b", "functions.f:0", "x" * 65])


@settings(max_examples=40)
@given(st.lists(st.lists(IDS, min_size=1, max_size=3), min_size=1, max_size=4))
def test_any_ids_become_valid_and_a_longer_history_begins_the_same(steps):
    for target in ("anthropic", "responses"):
        converted = convert(chat_steps(steps), source="chat", target=target)
        shorter = convert(chat_steps(steps[:-1]), source="chat", target=target)
        assert converted[: len(shorter)] == shorter
        expected = [f"{step}.{n}" for step, ids in enumerate(steps) for n in range(len(ids))]
        assert accepted(target, converted).results == expected


def test_an_id_is_kept_wherever_it_is_valid():
    history = chat_steps([["functions.f:0"]])
    assert convert(history, source="chat", target="responses")[1]["call_id"] == "functions.f:0"
    assert convert(history, source="chat", target="anthropic")[1]["content"][0]["id"].isalnum()


def test_calls_may_wait_at_the_end():
    assert len(convert(chat_steps([["a"]])[:-1], source="chat", target="anthropic")) == 2


def test_an_image_in_a_result_follows_it_in_chat():
    history = copy.deepcopy(HISTORIES["anthropic"][:4])
    history[3]["content"][0]["content"] = history[0]["content"]
    *_, result, image = convert(history, source="anthropic", target="chat")
    assert (result["content"], image["content"][0]["image_url"]["url"]) == ("Tea?", PNG)


@pytest.mark.parametrize(
    ("history", "source", "says"),
    [
        ("text", "chat", "must be a list"),
        ([{"role": "user", "content": "a"}, {"content": "b"}], "chat", "Entry 1 .* 'role' is missing"),
        ([{"role": "user", "content": [{"type": "text", "text": 5}]}], "chat", "expected a string"),
        ([{"role": "tool", "tool_call_id": "a", "content": ""}], "chat", "answers no earlier call"),
        ([*chat_steps([["a"]])[:-1], {"role": "user", "content": "b"}], "chat", "'a' has no result"),
        ([{"role": "user", "content": [{"type": "input_audio"}]}], "chat", "'input_audio' cannot be carried"),
        ([{"type": "computer_call", "call_id": "a"}], "responses", "'computer_call' cannot be carried"),
        (HISTORIES["anthropic"][2:], "chat", "anthropic protocol"),
        (HISTORIES["chat"], "responses", "chat protocol"),
        ([], "gemini", "cannot be converted"),
    ],
)
def test_what_cannot_be_carried_is_named(history, source, says):
    with pytest.raises(ConversionError, match=says):
        convert(history, source=source, target="anthropic")


def test_an_unknown_protocol_suggests_the_nearest():
    with pytest.raises(ConfigError, match="Did you mean 'anthropic'"):
        convert([], source="chat", target="antropic")


KEYS = st.sampled_from(
    ["type", "role", "content", "text", "id", "call_id", "output", "tool_calls", "action", "source"]
)
WORDS = st.sampled_from(
    ["user", "assistant", "text", "message", "tool_result", "web_search_call", "image", "", 3, None]
)
JUNK = st.recursive(
    WORDS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=12
)


@settings(max_examples=150)
@given(
    st.lists(st.fixed_dictionaries({"role": WORDS, "content": JUNK}) | JUNK, max_size=3),
    st.sampled_from(PAIRS),
)
def test_junk_is_converted_or_refused_clearly(history, pair):
    try:
        converted = convert(history, source=pair[0], target=pair[1])
    except ConversionError:
        return
    assert all(isinstance(item, dict) for item in converted)
