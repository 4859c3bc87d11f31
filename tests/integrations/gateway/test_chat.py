"""The Chat Completions front, as OpenAI's SDK and LangChain use it."""

import json
import random

import openai
import pytest
from openai.types.chat import ChatCompletion, ChatCompletionChunk

from tests.integrations.gateway.conftest import PAGE, SNIPPET, WEATHER, fetching, searching, user
from tests.support.models import KEY, Say
from tests.support.models_dialect import THOUGHT

PATH = "/v1/chat/completions"
TOOL = {"type": "function", "function": {"name": "weather", "parameters": WEATHER}}
KEYS = {"keys": {"a": {"api_key": "key-of-team-a"}, "b": {"api_key": "key-of-team-b"}}}
ASKS_WEATHER = ("weather", {"city": "Oslo"})


def post(rig, key="any", **fields):
    body = {"model": "m", "messages": [user("tea?")], "web_search_options": {}, **fields}
    return rig.post(PATH, {name: value for name, value in body.items() if value is not None}, key)


def relay(rig, **fields):
    return post(rig, web_search_options=None, **fields)


def complete(rig, messages, stream=False, **fields):
    asked = {"model": "m", "messages": messages, "web_search_options": {}, **fields}
    if not stream:
        return rig.openai.chat.completions.create(**asked)
    with rig.openai.chat.completions.stream(**asked, stream_options={"include_usage": True}) as events:
        return events.get_final_completion()


def said(text):
    return {"role": "assistant", "content": text}


def chunks_of(reply):
    return [json.loads(line[5:]) for line in reply.text.split("\n") if line.startswith("data: {")]


def results_seen(rig):
    return [text for role, text in rig.model.asked[-1].texts if role == "tool"]


def cited(message):
    notes = [note if isinstance(note, dict) else note.to_dict() for note in message.annotations or ()]
    return [message.content[n["url_citation"]["start_index"] : n["url_citation"]["end_index"]] for n in notes]


@pytest.mark.parametrize("stream", [False, True])
def test_two_searched_turns_keep_their_evidence(any_rig, stream):
    rig, link = any_rig, f"[tea]({any_rig.page})"
    oolong = "[oolong](https://leaf.example/blog/oolong)"
    rig.model.script = [
        searching("tea", text="Let me look 🍵."),
        fetching(rig.page),
        f"Two minutes {link}, unlike {oolong} or [this](https://unseen.example/).",
        searching("oolong"),
        f"Still {link}.",
    ]
    first = complete(rig, [user("tea?")], stream)
    message, shown = first.choices[0].message, results_seen(rig)
    assert message.content.startswith("Let me look 🍵.\n\nTwo minutes")
    assert cited(message) == [link, oolong]
    assert (first.choices[0].finish_reason, first.usage.completion_tokens) == ("stop", 60)
    assert not message.tool_calls
    assert SNIPPET in shown[0]
    assert PAGE in shown[1]
    before = rig.model.asked[-1].texts

    second = complete(rig, [user("tea?"), said(message.content), user("oolong?")], stream)
    texts = rig.model.asked[-1].texts
    assert texts[: len(before)] == before
    assert texts[len(before)] == ("assistant", message.content.partition("\n\n")[2])
    assert cited(second.choices[0].message) == [link]
    assert len(results_seen(rig)) == 3


def test_replies_have_the_sdks_types(any_rig):
    ChatCompletion.model_validate(post(any_rig).json())
    reply = post(any_rig, stream=True, stream_options={"include_usage": True})
    chunks = [ChatCompletionChunk.model_validate(each) for each in chunks_of(reply)]
    assert reply.text.endswith("data: [DONE]\n\n")
    assert "event:" not in reply.text
    assert [bool(each.usage) for each in chunks] == [False] * (len(chunks) - 1) + [True]
    assert chunks[-1].choices == []
    assert all(each["choices"] for each in chunks_of(post(any_rig, stream=True)))


@pytest.mark.parametrize("stream", [False, True])
def test_a_reply_mixes_our_call_with_the_clients(any_rig, stream):
    rig = any_rig
    mixed = Say("Both.", calls=[("web_search", {"query": "oolong"}), ASKS_WEATHER])
    rig.model.script = [searching("tea"), mixed, f"Rain, and [tea]({rig.page}).", "Yes."]
    [choice] = complete(rig, history := [user("tea?")], stream, tools=[TOOL]).choices
    [call] = choice.message.tool_calls
    assert (choice.finish_reason, call.function.name) == ("tool_calls", "weather")

    respelled = {
        "id": call.id,
        "type": "function",
        "function": {"name": "weather", "arguments": '{"city":"Oslo"}'},
    }
    history += [
        said(choice.message.content) | {"tool_calls": [respelled]},
        {"role": "tool", "tool_call_id": call.id, "content": "Rain."},
    ]
    message = complete(rig, history, stream, tools=[TOOL]).choices[0].message
    assert [SNIPPET in each for each in results_seen(rig)] == [True, True, False]
    assert call.id not in json.dumps(rig.last_body())
    assert cited(message) == [f"[tea]({rig.page})"]

    complete(rig, [*history, said(message.content), user("Sure?")], stream, tools=[TOOL])
    assert len(results_seen(rig)) == 3


def test_a_call_that_the_client_edited_stands(rig):
    rig.model.script = [searching("tea"), Say(calls=[ASKS_WEATHER]), "Sun."]
    message = post(rig, tools=[TOOL]).json()["choices"][0]["message"]
    [call] = message["tool_calls"]
    call["function"]["arguments"] = '{"city": "Rome"}'
    result = {"role": "tool", "tool_call_id": call["id"], "content": "Sun."}
    assert post(rig, tools=[TOOL], messages=[user("tea?"), message, result]).status_code == 200
    assert "Oslo" not in json.dumps(rig.last_body())
    assert SNIPPET in results_seen(rig)[0]


def test_a_search_is_not_the_call_that_the_client_requires(make_rig):
    rig = make_rig(thinking=False)
    rig.model.script = [searching("tea"), Say(calls=[ASKS_WEATHER])]
    post(rig, tools=[TOOL], tool_choice="required")
    assert [each.tool_choice for each in rig.model.asked] == ["required", "required"]


def test_the_clients_tools_keep_their_names_and_kinds(make_rig):
    rig = make_rig(thinking=False)
    tools = [{"type": "custom", "custom": {"name": "web_search"}}, TOOL]
    rig.model.script = [Say(calls=[("web_search", {"input": "raw text"})])]
    reply = post(rig, tools=tools, tool_choice={"type": "custom", "custom": {"name": "web_search"}}).json()
    assert reply["choices"][0]["message"]["tool_calls"][0]["custom"] == {
        "name": "web_search",
        "input": "raw text",
    }
    assert rig.model.asked[0].tool_choice == "web_search"
    assert "hosted_web_search" in rig.model.asked[0].tools


@pytest.mark.parametrize(
    ("first", "second", "is_kept"),
    [
        ({}, {}, True),
        ({}, {"key": "key-of-team-b"}, False),
        ({"user": "1"}, {"user": "2"}, False),
        ({"user": "1"}, {}, False),
        ({}, {"user": "1"}, False),
        ({"safety_identifier": "1"}, {"safety_identifier": "2"}, False),
        ({"system": "I live in Oslo."}, {"system": "I live in Rome."}, False),
        ({"system": "It is noon.", "user": "1"}, {"system": "It is one.", "user": "1"}, True),
        ({"user": "1"}, {"user": "1", "question": "coffee?"}, False),
        ({}, {"answer": "No."}, False),
        ({}, {"answer": [{"type": "text", "text": "<think>Hm.</think>\n Yes. "}]}, True),
        ({}, {"web_search_options": None}, True),
    ],
)
def test_evidence_goes_only_to_its_owner(make_rig, first, second, is_kept):
    rig = make_rig(server=KEYS)
    rig.model.script = [searching("tea"), "Yes.", "Quite."]

    def ask(turns, key="key-of-team-a", system="Be brief.", question="tea?", answer="Yes.", **fields):
        messages = [{"role": "system", "content": system}, user(question), said(answer), user("Sure?")]
        reply = post(rig, key, messages=messages[: 2 * turns], **fields)
        assert reply.status_code == 200
        return reply.headers["groundwire-conversation"]

    assert (ask(1, **first) == ask(2, **second)) == is_kept
    assert bool(results_seen(rig)) == is_kept


def test_open_webuis_users_are_told_apart(rig):
    rig.model.script = [searching("tea"), "Yes.", "Quite.", "Quite."]
    later, seen = [user("tea?"), said("Yes."), user("Sure?")], []
    for name, messages in (("1", later[:1]), ("2", later), ("1", later)):
        complete(rig, messages, extra_headers={"X-OpenWebUI-User-Id": name})
        seen.append(len(results_seen(rig)))
    assert seen == [1, 0, 1]


def test_a_replica_goes_on_until_the_conversation_is_deleted(make_rig):
    rig = make_rig()
    replica = make_rig(beside=rig)
    rig.model.script = [searching("tea"), "Yes.", "Quite.", "Quite."]
    conversation = post(rig).headers["groundwire-conversation"]
    post(replica, messages=(later := [user("tea?"), said("Yes."), user("Sure?")]))
    assert results_seen(rig)
    rig.web.conversation(conversation).delete()
    post(replica, messages=later)
    assert not results_seen(rig)


def test_the_options_reach_the_provider(rig):
    place = {"type": "approximate", "approximate": {"country": "GB", "city": "Leeds"}}
    post(rig, web_search_options={"search_context_size": "low", "user_location": place})
    [search] = [each for each in rig.web.records() if each.tool == "search"]
    assert search.options["location"]["country"] == "GB"
    assert search.options["count"] < rig.web.settings.search.count


def test_a_model_may_search_unasked(make_rig, rig):
    searcher = make_rig(beside=rig, models={"m": rig.model.settings | {"search": True}})
    assert relay(searcher).json()["choices"][0]["message"]["annotations"]


def test_another_protocol_answers_without_search(make_rig):
    rig = make_rig("anthropic")
    rig.model.script = ["Hello."]
    assert (
        relay(rig, frequency_penalty=0, n=1, user="1").json()["choices"][0]["message"]["content"] == "Hello."
    )
    assert not rig.model.asked[0].tools


@pytest.mark.parametrize("stream", [False, True])
def test_reasoning_is_shown_and_json_has_no_preamble(rig, stream):
    rig.model.script = [searching("tea", text="Let me look."), '{"minutes": 2}']
    message = (
        complete(rig, [user("tea?")], stream, response_format={"type": "json_object"}).choices[0].message
    )
    assert json.loads(message.content) == {"minutes": 2}
    assert message.reasoning_content == f"{THOUGHT}\n\n{THOUGHT}"


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"n": 2}, "'n'"),
        ({"logprobs": True}, "logprobs"),
        ({"modalities": ["audio"]}, "modalities"),
        ({"functions": [{"name": "f"}]}, "functions"),
        ({"seed": 4}, "seed"),
        ({"tools": [{"type": "web_search"}]}, "web_search_options"),
        ({"tools": [{"type": "function"}]}, "tools"),
        ({"tool_choice": TOOL}, "tool_choice"),
        ({"web_search_options": {"depth": 2}}, "depth"),
        ({"web_search_options": {"search_context_size": "huge"}}, "search_context_size"),
        ({"web_search_options": {"user_location": "Leeds"}}, "user_location"),
        ({"response_format": {"type": "yaml"}}, "response_format"),
        ({"messages": []}, "messages"),
        ({"messages": [{"content": "x"}]}, "role"),
        ({"messages": [{"role": "tool", "tool_call_id": "c9", "content": "x"}]}, "c9"),
    ],
)
def test_what_cannot_be_honoured_is_named(make_rig, fields, named):
    reply = post(rig := make_rig("responses"), **fields)
    assert reply.status_code == 400
    assert named in reply.json()["error"]["message"]
    assert not rig.model.requests


@pytest.mark.parametrize("fields", [{}, {"web_search_options": None}, {"stream": True}])
def test_a_full_context_and_a_spent_quota_have_their_codes(make_rig, fields):
    rig = make_rig()
    rig.model.fail = [(402, "Insufficient Balance")]
    assert post(rig, **fields).json()["error"]["code"] == "insufficient_quota"
    rig.model.window = 5
    reply = post(rig, **fields)
    assert (reply.status_code, reply.json()["error"]["code"]) == (400, "context_length_exceeded")


def test_an_error_in_mid_stream_raises_in_the_sdk(any_rig):
    any_rig.model.fail = [None, (402, "Insufficient Balance")]
    with pytest.raises(openai.APIError) as raised:
        complete(any_rig, [user("tea?")], stream=True)
    assert (type(raised.value), raised.value.code) == (openai.APIError, "insufficient_quota")


def test_a_slow_search_is_bridged_by_pings(make_rig):
    rig = make_rig(server={"ping_seconds": 0.02})
    rig.provider.delay = 0.2
    assert ": ping\n\n" in post(rig, stream=True).text


def test_langchain_runs_an_agent(any_rig):
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    def weather(city: str) -> str:
        """Tell the weather."""
        return f"Rain in {city}."

    rig = any_rig
    rig.model.script = [Say(calls=[("web_search", {"query": "tea"}), ASKS_WEATHER]), "Tea.", "More tea."]
    options = {"web_search_options": {}}
    model = ChatOpenAI(model="m", base_url=f"{rig.url}/v1", api_key="any", model_kwargs=options)
    messages = create_agent(model, [weather]).invoke({"messages": [user("tea?")]})["messages"]
    chunks = model.bind_tools([weather]).stream([*messages, user("And?")])
    assert "".join(each.text for each in chunks) == "More tea."
    assert [SNIPPET in each for each in results_seen(rig)] == [True, False]


def test_the_models_are_listed(rig):
    assert [each.id for each in rig.openai.models.list()] == [rig.openai.models.retrieve("m").id] == ["m"]
    with pytest.raises(openai.NotFoundError):
        rig.openai.models.retrieve("vendor/other")


def test_other_requests_pass_through(rig):
    rig.model.script = [Say(calls=[ASKS_WEATHER]), "Rain."]
    message = relay(rig, n=2, seed=1, tools=[TOOL]).json()["choices"][0]["message"]
    assert rig.last_body().items() >= {"model": "mock", "n": 2, "seed": 1, "tools": [TOOL]}.items()
    result = {"role": "tool", "tool_call_id": message["tool_calls"][0]["id"], "content": "Rain."}
    assert post(rig, tools=[TOOL], messages=[user("tea?"), message, result]).status_code == 200
    assert not rig.model.refusals


def test_a_whole_reply_is_passed_on_as_a_stream(make_rig, rig):
    whole = make_rig(beside=rig, models={"m": rig.model.settings | {"stream": False}})
    rig.model.script = [Say("Wait.", calls=[ASKS_WEATHER])]
    reply = complete(whole, [user("tea?")], stream=True, web_search_options=openai.omit, tools=[TOOL])
    message = reply.choices[0].message
    assert (message.content, message.tool_calls[0].function.name) == ("Wait.", "weather")
    assert reply.usage.completion_tokens == 20


def test_a_passed_error_gets_openais_form(rig):
    rig.model.fail = [(400, {"object": "error", "message": "Bad seed."})]
    assert "Bad seed." in relay(rig).json()["error"]["message"]
    rig.model.script = [Say(events=[{"choices": [{"delta": {"content": "Te"}}]}, {"error": "Out of memory"}])]
    assert "Out of memory" in relay(rig, stream=True).text


@pytest.mark.parametrize("seed", range(6))
def test_a_passed_stream_hides_a_split_key(rig, seed):
    chance, link = random.Random(seed), "[tea](https://leaf.example/)"
    text = f"Use {KEY} {link} s"
    note = {"start_index": text.index(link), "end_index": text.index(link) + len(link)}

    def split(whole, wrap):
        cuts = [0, *sorted(chance.sample(range(1, len(whole)), 9)), len(whole)]
        for piece in map(whole.__getitem__, map(slice, cuts, cuts[1:])):
            yield {
                "choices": [{"index": 0, "delta": wrap(piece), "logprobs": {"content": [{"token": piece}]}}]
            }

    events = [
        *split(text, lambda piece: {"reasoning_content": piece}),
        *split(text, lambda piece: {"content": piece}),
        *split(text, lambda piece: {"tool_calls": [{"index": 0, "function": {"arguments": piece}}]}),
        {"choices": [{"index": 0, "delta": {"annotations": [{"url_citation": note}]}}]},
        "[DONE]",
    ]
    rig.model.script = [Say(events=events)]
    choices = [each["choices"][0] for each in chunks_of(relay(rig, stream=True))]
    deltas, masked = [each["delta"] for each in choices], text.replace(KEY, "[hidden]")
    for field in ("content", "reasoning_content"):
        assert "".join(each.get(field, "") for each in deltas) == masked
    assert (
        "".join(c["function"]["arguments"] for each in deltas for c in each.get("tool_calls", ())) == masked
    )
    assert KEY not in "".join(
        each["logprobs"]["content"][0]["token"] for each in choices if each.get("logprobs")
    )
    moved = deltas[-1]["annotations"][0]["url_citation"]
    assert masked[moved["start_index"] : moved["end_index"]] == link


def test_a_passed_reply_hides_a_key(rig):
    note = {"url_citation": {"start_index": len(KEY) + 1, "end_index": len(KEY) + 4}}
    message = {"content": f"{KEY} tea", "annotations": [note]}
    rig.model.script = [Say(body={"choices": [{"message": message, "logprobs": {"content": list(KEY)}}]})]
    [choice] = relay(rig).json()["choices"]
    assert (choice["message"]["content"], choice["logprobs"]) == ("[hidden] tea", None)
    assert choice["message"]["annotations"] == [{"url_citation": {"start_index": 9, "end_index": 12}}]


@pytest.mark.parametrize(
    "message",
    [
        user([{"type": "file", "file": {"file_id": "file-1"}}]),
        {"role": "assistant", "audio": {"id": "audio-1"}},
    ],
)
def test_a_key_names_nothing_in_the_vendors_account(make_rig, message):
    reply = relay(make_rig(server=KEYS), key="key-of-team-a", messages=[message])
    assert "vendor_storage" in reply.json()["error"]["message"]


def test_a_stream_that_nobody_asked_for_is_passed_on_whole(rig):
    async def stream(request):
        asked = rig.model.dialect.accept(request.headers, await request.json(), KEY, typed=False)
        reply = rig.model.dialect.reply(Say("Wait.", calls=[ASKS_WEATHER]), asked)
        return await rig.model._stream(request, rig.model.dialect.events(reply, asked))

    rig.model.routes[PATH] = stream
    message = ChatCompletion.model_validate(relay(rig).json()).choices[0].message
    assert (message.content, message.tool_calls[0].function.name) == ("Wait.", "weather")
