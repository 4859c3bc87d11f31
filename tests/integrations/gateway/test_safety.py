"""Keys in a model's words, the vendor's account, floods of calls, and models that stall or cannot stream."""

import json
from functools import partial
from itertools import pairwise

import pytest
from aiohttp import web

from groundwire.integration import MAX_WEB_CALLS
from groundwire_gateway.events import events_of as spelled
from groundwire_gateway.relaying.masking import MaskedStream
from tests.integrations.gateway.conftest import SEARCH, SERVER_SEARCH, WEATHER, events_of, searching, user
from tests.support.models import KEY, Say
from tests.support.stalling import KEEP_ALIVES, keep_alive, think_aloud

FUNCTION = {"type": "function", "name": "f", "parameters": WEATHER, "strict": False}
TOOL = {"name": "f", "input_schema": WEATHER}
QUOTING = Say(f"Bad key {KEY}, says the boss", calls=[("f", {"city": f"Paris {KEY} s"})])
KEYS = {"a": {"api_key": "key-of-a"}, "b": {"api_key": "key-of-b"}}
KEYS["trusted"] = {"api_key": "key-of-trusted", "vendor_storage": True}
streams = pytest.mark.parametrize("stream", [False, True])


def post(rig, key="any", **fields):
    return (rig.messages if rig.model.protocol == "anthropic" else rig.responses)(
        key, **{"tools": []} | fields
    )


def always_reply(rig, body, content_type="application/json", **options):
    text = body if isinstance(body, str) else json.dumps(body)
    rig.model.page(rig.model.dialect.path, text, content_type, **options)


def as_stream(events):
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


def joined(events, kind):
    return "".join(event.delta for event in events if event.type == f"response.{kind}.delta")


@pytest.mark.parametrize("hosted", [False, True])
def test_a_quoted_key_reaches_no_responses_client(any_rig, monkeypatch, hosted):
    think_aloud(monkeypatch, f"It is {KEY}.")
    any_rig.model.script = lambda _: QUOTING
    asked = {"model": "m", "input": "tea?", "tools": [FUNCTION, *[SEARCH] * hosted]}
    asked["reasoning"] = {"summary": "auto"}
    with any_rig.openai.responses.stream(**asked) as stream:
        events = list(stream)
    whole = any_rig.openai.responses.create(**asked)
    assert joined(events, "output_text") == whole.output_text == "Bad key [hidden], says the boss"
    assert json.loads(joined(events, "function_call_arguments")) == {"city": "Paris [hidden] s"}
    assert KEY not in joined(events, "reasoning_summary_text")
    assert KEY not in f"{events}{whole}{any_rig.openai.responses.retrieve(events[-1].response.id)}"
    assert [event.sequence_number for event in events] == list(range(len(events)))


@streams
@pytest.mark.parametrize("hosted", [False, True])
def test_a_quoted_key_reaches_no_messages_client_and_thinking_replays(any_rig, monkeypatch, hosted, stream):
    think_aloud(monkeypatch, f"It is {KEY}, he says")
    any_rig.model.script = [QUOTING, "Done."]
    asked = {"model": "m", "max_tokens": 2000, "thinking": {"type": "adaptive"}}
    asked["tools"] = [TOOL, *[SERVER_SEARCH] * hosted]
    if stream:
        with any_rig.anthropic.messages.stream(messages=[user("tea?")], **asked) as events:
            first = events.get_final_message()
    else:
        first = any_rig.anthropic.messages.create(messages=[user("tea?")], **asked)
    assert KEY not in first.model_dump_json()
    assert [block.text for block in first.content if block.type == "text"] == [
        "Bad key [hidden], says the boss"
    ]
    assert first.content[-1].input == {"city": "Paris [hidden] s"}
    result = {"type": "tool_result", "tool_use_id": first.content[-1].id, "content": "Sunny."}
    history = [user("tea?"), {"role": "assistant", "content": first.content}, user([result])]
    assert any_rig.anthropic.messages.create(messages=history, **asked).content[-1].text == "Done."


@streams
def test_a_relayed_reply_keeps_its_citations_and_loses_the_key_in_headers_and_logprobs(make_rig, stream):
    rig, pieces = make_rig("responses"), ["Yes", " ", KEY[:4], KEY[4:], " tea"]
    note = {"type": "url_citation", "start_index": len(KEY) + 5, "end_index": len(KEY) + 8}
    logprobs = [{"token": piece} for piece in pieces]
    part = {"type": "output_text", "text": "".join(pieces), "annotations": [note], "logprobs": logprobs}
    response = {"id": "resp_1", "output": [{"type": "message", "content": [part]}]}
    place = {"output_index": 0, "content_index": 0}
    events = [
        *(
            {"type": "response.output_text.delta", **place, "delta": p["token"], "logprobs": [p]}
            for p in logprobs
        ),
        {"type": "response.output_text.annotation.added", **place, "annotation": note},
        {"type": "response.completed", "response": response},
    ]
    sent = (as_stream(events) if stream else json.dumps(response)).replace(KEY, KEY.replace("-", r"\u002d"))
    always_reply(rig, sent, headers={"x-request-id": f"of {KEY}"})
    reply = post(rig, stream=stream)
    [got] = (events_of(reply)[-1]["response"] if stream else reply.json())["output"][0]["content"]
    [cited] = got["annotations"]
    assert (got["text"], got["text"][cited["start_index"] : cited["end_index"]]) == (
        "Yes [hidden] tea",
        "tea",
    )
    assert reply.headers["x-request-id"] == "of [hidden]"
    assert KEY[4:] not in reply.text
    if stream:
        *deltas, annotated, _ = events_of(reply)
        assert annotated["annotation"] == cited
        assert [each["token"] for delta in deltas for each in delta["logprobs"]] == ["Yes", " ", " tea"]


def spread(rig, layout, *texts):
    """Have the model answer with these texts, each in a block, a part or an item of its own."""
    usage = {"input_tokens": 1, "output_tokens": 1}
    cited = {"type": "url_citation", "url": "https://a.example/", "title": "A"}
    parts = [{"type": "output_text", "text": text, "annotations": []} for text in texts]
    parts[-1]["annotations"] = [cited | {"start_index": len(texts[-1]) - 3, "end_index": len(texts[-1])}]
    message = {"type": "message", "role": "assistant", "status": "completed"}
    items = [message | {"id": f"msg_{n}", "content": [part]} for n, part in enumerate(parts)]
    if layout == "parts":
        items = [items[0] | {"content": parts}]
    elif layout == "around reasoning":
        items.insert(
            1, {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": "Hm."}]}
        )
    reply = {"id": "resp_1", "status": "completed", "output": items, "usage": usage}
    if layout == "blocks":
        blocks = [{"type": "text", "text": text} for text in texts]
        reply = message | {"id": "msg_1", "content": blocks, "stop_reason": "end_turn", "usage": usage}
    events = spelled(reply, rig.model)
    if layout == "no deltas":
        events = [each for each in events if each["type"].endswith(("item.done", "created", "completed"))]

    async def answer(request):
        is_streamed = (await request.json()).get("stream")
        return web.Response(text=as_stream(events)) if is_streamed else web.json_response(reply)

    rig.model.routes[rig.model.dialect.path] = answer


def parts_in(reply):
    holders = [part for item in reply.get("output", [reply]) for part in item.get("content", [])]
    return [part for part in holders if "text" in part]


@pytest.mark.parametrize("layout", ["blocks", "parts", "items", "around reasoning", "no deltas"])
def test_a_key_that_is_spread_over_parts_is_masked_wherever_it_is_cut(make_rig, layout):
    rig = make_rig("anthropic" if layout == "blocks" else "responses")
    for cuts in [(4,), (len(KEY) - 1,), (5, 9)]:
        first, *middle, last = (KEY[a:b] for a, b in pairwise([0, *cuts, len(KEY)]))
        spread(rig, layout, f"A {first}", *middle, f"{last} tea")
        heard, talk = [], rig.web.conversation()
        assert talk.ask("tea?", model="m", on_text=heard.append).text == "".join(heard) == "A [hidden] tea"
        said = [str(talk.entries("history"))]
        for ask in (partial(post, rig), rig.responses, rig.messages):
            whole, streamed = ask(), ask(stream=True)
            said += whole.text, streamed.text
            assert "".join(part["text"] for part in parts_in(whole.json())) == "A [hidden] tea"
            events = events_of(streamed)
            deltas = [e["delta"] for e in events if e["type"] == "response.output_text.delta"]
            deltas += [e["delta"].get("text", "") for e in events if e["type"] == "content_block_delta"]
            done = parts_in({"output": [e["item"] for e in events if e["type"].endswith("item.done")]})
            assert {"".join(deltas), "".join(part["text"] for part in done)} - {""} == {"A [hidden] tea"}
            for part in (*done, *parts_in(whole.json())):
                for note in part.get("annotations", ()):
                    assert part["text"][note["start_index"] : note["end_index"]] == "tea"
        assert [text for text in said if f"A {first}" in text or f'"{last} tea' in text] == []


def test_a_relayed_text_that_only_ends_like_a_key_goes_unchanged_and_holds_up_no_call(make_rig):
    rig = make_rig("anthropic")
    call = {"type": "tool_use", "id": "c", "name": "f", "input": {}}
    texts = [{"type": "text", "text": text} for text in (f"A {KEY[:6]}", f"! {KEY[:2]}", f"{KEY[2:]} b")]
    events = spelled({"content": [*texts[:2], call, texts[2]]}, rig.model)
    masks, sent = MaskedStream(rig.web.model("m")), []
    for event in events[:8]:
        sent += masks.take(json.dumps(event).encode(), event)
    assert (list(map(json.loads, sent)), events[7]["content_block"]) == (events[:8], call)
    rest = [frame for event in events[8:] for frame in masks.take(json.dumps(event).encode(), event)]
    assert (len(rest), KEY[2:].encode() in b"".join(rest)) == (len(events) - 8, False)


def in_input(*items):
    return {"input": list(items)}


FILE = {"type": "input_file", "file_id": "OF_A"}
DOCUMENT = {"type": "document", "source": {"type": "file", "file_id": "OF_A"}}
STORE = {"type": "file_search", "vector_store_ids": ["OF_A"]}
SKILL = {"type": "container_auto", "skills": [{"type": "skill_reference", "skill_id": "OF_A"}]}
NAMING = {
    "responses": [
        in_input(user([FILE])),
        in_input(user([FILE])) | {"tools": [SEARCH]},
        in_input({"type": "function_call_output", "call_id": "c", "output": [FILE]}),
        in_input({"type": "additional_tools", "role": "developer", "tools": [STORE]}),
        in_input({"type": "mcp_approval_response", "approval_request_id": "OF_A", "approve": True}),
        {"tools": [STORE]},
        {"tools": [{"type": "code_interpreter", "container": "OF_A"}]},
        {"tools": [{"type": "code_interpreter", "container": {"type": "auto", "file_ids": ["OF_A"]}}]},
        {
            "tools": [
                {"type": "shell", "environment": {"type": "container_reference", "container_id": "OF_A"}}
            ]
        },
        {"tools": [{"type": "shell", "environment": SKILL}]},
        {"tools": [{"type": "image_generation", "input_image_mask": {"file_id": "OF_A"}}]},
        {"tools": [{"type": "mcp", "server_label": "a", "tunnel_id": "OF_A"}]},
        {"prompt": {"id": "OF_A"}},
        {"prompt": {"id": "OF_A"}, "tools": [SEARCH]},
        {"conversation": {"id": "OF_A"}},
    ],
    "anthropic": [
        {"messages": [user([DOCUMENT])]},
        {"messages": [user([DOCUMENT])], "tools": [SERVER_SEARCH]},
        {"messages": [user([{"type": "tool_result", "tool_use_id": "c", "content": [DOCUMENT]}])]},
        {"messages": [user([{"type": "container_upload", "file_id": "OF_A"}])]},
        {"container": "OF_A"},
        {"container": {"id": "OF_A"}, "tools": [SERVER_SEARCH]},
        {"container": {"skills": [{"type": "custom", "skill_id": "OF_A"}]}},
        {"thread": {"type": "continue", "previous_message_id": "OF_A"}},
    ],
}
EMPTY = {"id": "reply_1", "type": "message", "status": "completed", "output": [], "content": []}


@pytest.mark.parametrize("protocol", NAMING)
def test_the_vendors_account_is_closed_unless_the_operator_opens_it_to_a_key(make_rig, protocol):
    rig = make_rig(protocol, server={"keys": KEYS})
    always_reply(rig, EMPTY)
    for fields in NAMING[protocol]:
        rig.model.requests.clear()
        refusal = post(rig, "key-of-b", **fields)
        assert (refusal.status_code, rig.model.requests) == (400, []), fields
        assert "vendor_storage = true in [server.keys.b]" in refusal.json()["error"]["message"]
        assert post(rig, "key-of-trusted", **fields).status_code == 200, fields
        assert b"OF_A" in rig.model.requests[0].body
    counted = {"model": "m", "messages": [user([DOCUMENT])]}
    assert rig.post("/v1/messages/count_tokens", counted, "key-of-b").status_code in (400, 404)


def test_what_only_looks_like_a_stored_thing_passes(make_rig):
    rig = make_rig("anthropic", server={"keys": KEYS})
    always_reply(rig, EMPTY)
    call = {"type": "tool_use", "id": "c", "name": "f", "input": {"file_id": "mine", "container": "web"}}
    reply = post(
        rig,
        "key-of-b",
        messages=[user("file_id"), {"role": "assistant", "content": [call]}],
        tools=[{"name": "f", "input_schema": {"properties": {"file_id": {"id": "x"}}}}],
        container={"skills": [{"type": "anthropic", "skill_id": "pptx"}]},
        diagnostics={"previous_message_id": "OF_A"},
    )
    assert reply.status_code == 200
    assert rig.last_body()["diagnostics"] == {"previous_message_id": None}


@streams
def test_a_key_may_name_what_it_was_given_but_not_what_its_mcp_server_said(make_rig, stream):
    rig = make_rig("responses", server={"keys": KEYS})
    listed = {"type": "mcp_list_tools", "tools": [{"annotations": {"container_id": "OF_A"}}]}
    response = EMPTY | {"output": [{"type": "code_interpreter_call", "container_id": "cntr_1"}, listed]}
    always_reply(
        rig, as_stream([{"type": "response.completed", "response": response}]) if stream else response
    )

    def status(key, container):
        return post(
            rig, key, stream=stream, tools=[{"type": "code_interpreter", "container": container}]
        ).status_code

    assert [status("key-of-b", each) for each in ({"type": "auto"}, "cntr_1", "OF_A")] == [200, 200, 400]
    assert status("key-of-a", "cntr_1") == 400


def test_a_repeated_field_reaches_the_vendor_only_as_it_was_checked(make_rig):
    rig = make_rig("responses", server={"keys": KEYS})
    always_reply(rig, EMPTY)
    raw = '{"model": "m", "input": [{"file_id": "OF_A", "file_id": null}]}'
    rig.http.post(f"{rig.url}/v1/responses", content=raw, headers={"x-api-key": "key-of-b"})
    assert b"OF_A" not in rig.model.requests[0].body


@pytest.mark.parametrize("front", ["responses", "messages"])
def test_a_flood_of_calls_is_cut_and_the_model_is_told(any_rig, front):
    any_rig.model.typed = False
    any_rig.model.script = [searching(*(f"tea {n}" for n in range(1000))), "Done."]
    assert getattr(any_rig, front)().status_code == 200
    assert len(any_rig.provider.queries) == MAX_WEB_CALLS
    assert "1000 calls" in any_rig.model.asked[-1].results[-1]
    assert len(any_rig.model.requests[-1].body) < 60_000


def test_the_model_hears_of_a_flood_of_the_clients_calls_in_the_next_request(make_rig):
    rig = make_rig(thinking=False)
    rig.model.script = [Say(calls=[("f", {"city": str(n)}) for n in range(100)]), "Done."]
    output = rig.responses(tools=[FUNCTION]).json()["output"]
    results = [
        {"type": "function_call_output", "call_id": c["call_id"], "output": "."}
        for c in output
        if "name" in c
    ]
    rig.responses(tools=[FUNCTION], input=[user("tea?"), *output, *results])
    assert len(results) == 64
    assert "100 calls" in rig.model.asked[-1].results[-1]


def test_a_client_cannot_have_a_flood_of_calls_resumed(rig):
    calls = [
        {"type": "server_tool_use", "id": f"c{n}", "name": "web_search", "input": {"query": "a"}}
        for n in range(17)
    ]
    reply = rig.messages(messages=[user("tea?"), {"role": "assistant", "content": calls}])
    assert (reply.status_code, rig.provider.queries) == (400, [])


@streams
@pytest.mark.parametrize(("protocol", "beat"), [each for each in KEEP_ALIVES if each[0] != "chat"])
def test_keep_alives_do_not_hold_a_relayed_request_open(make_rig, protocol, beat, stream):
    first = make_rig(protocol)
    rig = make_rig(beside=first, models={"m": first.model.settings | {"timeout": 0.2}})
    keep_alive(rig.model, beat)
    assert "silent for 0.2 s" in post(rig, stream=stream).text


@pytest.mark.parametrize("protocol", ["responses", "anthropic"])
@pytest.mark.parametrize("habit", ["ignores", "refuses", "always streams"])
def test_a_relayed_reply_comes_as_the_client_asked_for_it(make_rig, protocol, habit):
    rig = make_rig(protocol)
    rig.model.script = lambda _: Say("Hello.", calls=[("f", {"city": "Oslo"})])
    answer = rig.model.routes[rig.model.dialect.path]

    async def stubborn(request):
        body = await request.json()
        if habit == "refuses" and body.get("stream"):
            return web.json_response({"error": {"message": "Streaming is not supported."}}, status=400)
        request._read_bytes = json.dumps(body | {"stream": habit == "always streams"}).encode()
        return await answer(request)

    rig.model.routes[rig.model.dialect.path] = stubborn
    if protocol == "responses":
        asked = {"model": "m", "input": "tea?", "tools": [FUNCTION]}
        with rig.openai.responses.stream(**asked) as stream:
            assert joined(list(stream), "output_text") == "Hello."
            replies = [stream.get_final_response(), rig.openai.responses.create(**asked)]
        assert [json.loads(reply.output[-1].arguments) for reply in replies] == [{"city": "Oslo"}] * 2
    else:
        asked = {"model": "m", "max_tokens": 99, "messages": [user("tea?")], "tools": [TOOL]}
        with rig.anthropic.messages.stream(**asked) as stream:
            assert "".join(stream.text_stream) == "Hello."
            replies = [stream.get_final_message(), rig.anthropic.messages.create(**asked)]
        for reply in replies:
            assert (reply.role, reply.stop_reason) == ("assistant", "tool_use")
            assert reply.content[-1].input == {"city": "Oslo"}


@pytest.mark.parametrize(
    ("stop", "text"), [("</answer>", "It is green"), ("</other>", "It is green</answer> and more")]
)
def test_stop_sequences_hold_on_a_protocol_without_them(make_rig, stop, text):
    rig = make_rig("responses")
    rig.model.script = ["It is green</answer> and more"]
    assert rig.messages(stop_sequences=[stop]).json()["content"][-1]["text"] == text


@pytest.mark.parametrize(("status", "last"), [("complete", "completed"), ("incomplete", "incomplete")])
def test_a_stream_made_from_a_whole_reply_ends_in_an_event_that_clients_know(make_rig, status, last):
    rig = make_rig("responses")
    always_reply(rig, EMPTY | {"status": status})
    assert events_of(post(rig, stream=True))[-1]["type"] == f"response.{last}"
