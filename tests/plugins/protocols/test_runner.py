"""`Tools.run` and `arun`."""

import asyncio
import contextvars
import copy
import json
import threading

import pytest
from hypothesis import HealthCheck, given, settings, strategies as st

from groundwire import ConversionError, InvalidRequest
from groundwire.integration import MAX_WEB_CALLS
from tests.support.models import KEY


def reply_with(*calls, stop="tool_calls"):
    written = [
        {"id": f"c{n}", "type": "function", "function": {"name": name, "arguments": arguments}}
        for n, (name, arguments) in enumerate(calls)
    ]
    message = {"role": "assistant", "content": None, "reasoning_content": "", "tool_calls": written}
    return {"choices": [{"message": message, "finish_reason": stop}]}


@pytest.fixture(params=["run", "arun"])
def run(request, world):
    tools = world.web.tools("chat")
    if request.param == "run":
        return tools.run
    return lambda reply, **options: asyncio.run(tools.arun(reply, **options))


def test_the_turn_is_kept_whole_and_the_reply_untouched(run):
    reply = reply_with(("web_search", '{"query": "tea"}'))
    reply["choices"][0]["message"]["tool_calls"][0]["extra_content"] = {"google": {"thought_signature": "s"}}
    before = copy.deepcopy(reply)
    turn = run(reply)
    assert turn.messages[0] == before["choices"][0]["message"]
    turn.messages[0]["tool_calls"][0]["extra_content"].clear()
    assert reply == before


def test_a_failed_call_or_handler_does_not_fail_its_neighbours(run):
    def broken():
        raise OSError(f"no access with {KEY}")

    async def weather(city):
        return {"city": city, "degrees": 7}

    turn = run(
        reply_with(
            ("broken", "{}"),
            ("web_search", '{"query": "tea"}'),
            ("web_search", '{"query": '),
            ("weather", '{"city": "Oslo"}'),
            ("weather", '{"town": "Oslo"}'),
            ("invented", "{}"),
        ),
        handlers={"broken": broken, "weather": weather},
    )
    assert [output.is_error for output in turn.outputs] == [True, False, True, False, True, True]
    assert [message["tool_call_id"] for message in turn.messages[1:]] == [f"c{n}" for n in range(6)]
    assert turn.messages[1]["content"] == "Error: broken failed: OSError: no access with [hidden]"
    assert json.loads(turn.messages[4]["content"]) == {"city": "Oslo", "degrees": 7}


def test_searches_and_handlers_all_run_at_once(run, world):
    meeting, arrivals, search = threading.Barrier(2), asyncio.Barrier(3), world.provider.routes["*"]

    async def search_once_all_have_come(request):
        await arrivals.wait()
        return await search(request)

    world.provider.routes["*"] = search_once_all_have_come

    def meet():
        meeting.wait(30)
        return threading.current_thread().name

    searches = [("web_search", json.dumps({"query": f"tea {n}"})) for n in range(3)]
    turn = run(reply_with(("meet", "{}"), *searches, ("meet", "")), handlers={"meet": meet})
    assert not any(output.is_error for output in turn.outputs)
    assert "groundwire" not in turn.outputs[0].text + turn.outputs[-1].text


def test_handlers_see_the_callers_context(run):
    user = contextvars.ContextVar("user")
    user.set("caller")
    turn = run(reply_with(("who", "{}"), ("who", "{}")), handlers={"who": lambda: user.get()})
    assert [output.text for output in turn.outputs] == ["caller", "caller"]


def test_a_lone_sync_handler_stays_on_the_callers_thread(world):
    turn = world.web.tools("chat").run(reply_with(("where", "{}")), handlers={"where": threading.get_ident})
    assert turn.outputs[0].text == str(threading.get_ident())


async def test_async_handlers_work_inside_a_running_loop(world):
    async def where():
        return asyncio.get_running_loop() is here

    here, tools, reply = asyncio.get_running_loop(), world.web.tools("chat"), reply_with(("where", "{}"))
    assert (await tools.arun(reply, handlers={"where": where})).outputs[0].text == "true"
    assert tools.run(reply, handlers={"where": where}).outputs[0].text == "false"


def test_calls_of_a_reply_that_was_cut_off_are_answered_but_not_run(run):
    ran = []
    turn = run(reply_with(("delete", "{}"), stop="length"), handlers={"delete": lambda: ran.append(1)})
    assert (ran, turn.done, turn.stop) == ([], False, "length")
    assert "token limit" in turn.messages[1]["content"]


def test_a_paused_turn_is_not_done(world):
    content = [{"type": "server_tool_use", "id": "srvtoolu_1", "name": "code_execution", "input": {}}]
    turn = world.web.tools("anthropic").run({"content": content, "stop_reason": "pause_turn"})
    assert (turn.done, turn.messages) == (False, [{"role": "assistant", "content": content}])


@pytest.mark.parametrize("protocol", ["responses", "anthropic", "chat", "gemini", "bedrock"])
@pytest.mark.parametrize("reply", [None, "text", {}, iter([]), {"choices": []}])
def test_what_is_no_reply_gets_a_clear_error(make_web, protocol, reply):
    with pytest.raises(ConversionError, match=f"no whole {protocol} reply"):
        make_web().tools(protocol).run(reply)


def test_a_failed_response_is_not_taken_for_an_empty_answer(make_web):
    with pytest.raises(ConversionError, match="its status is failed"):
        make_web().tools("responses").run({"status": "failed", "output": []})


def test_a_custom_tool_gets_its_text_as_input(make_web):
    call = {"type": "custom_tool_call", "call_id": "c", "name": "shout", "input": "hi"}
    turn = (
        make_web().tools("responses").run([call], handlers={"shout": lambda **given: given["input"].upper()})
    )
    assert turn.messages == [call, {"type": "custom_tool_call_output", "call_id": "c", "output": "HI"}]


@pytest.mark.parametrize("kind", ["computer_call", "shell_call", "apply_patch_call", "mcp_approval_request"])
def test_a_call_that_only_the_application_can_answer_pauses_the_turn(make_web, kind):
    call = {"type": kind, "call_id": "c"}
    turn = make_web().tools("responses").run([call])
    assert (turn.done, turn.stop, turn.messages) == (False, "paused", [call])


def test_a_shell_that_the_vendor_ran_leaves_nothing_to_do(make_web):
    items = [{"type": "shell_call", "call_id": "c"}, {"type": "shell_call_output", "call_id": "c"}]
    assert make_web().tools("responses").run(items).done


def test_a_handler_must_be_a_function(run):
    with pytest.raises(InvalidRequest, match="'mine' must be a function"):
        run(reply_with(), handlers={"mine": "text"})


TEXT = st.text(st.characters(exclude_categories=()), max_size=5)
VALUES = st.recursive(
    st.none() | st.integers() | TEXT, lambda v: st.lists(v) | st.dictionaries(TEXT, v), max_leaves=4
)
CALLS = st.lists(
    st.tuples(st.sampled_from([None, "", "a", "a b", 7]), st.none() | TEXT, VALUES), min_size=1, max_size=4
)


@settings(max_examples=40, suppress_health_check=list(HealthCheck))
@given(CALLS)
def test_whatever_a_model_sends_its_calls_pair_up(world, calls):
    replies = {
        "chat": {
            "role": "assistant",
            "tool_calls": [{"id": i, "function": {"name": n, "arguments": a}} for i, n, a in calls],
        },
        "responses": {
            "output": [
                {"type": "function_call", "call_id": i, "name": n, "arguments": a} for i, n, a in calls
            ]
        },
        "anthropic": {"content": [{"type": "tool_use", "id": i, "name": n, "input": a} for i, n, a in calls]},
    }
    for protocol, reply in replies.items():
        turn = world.web.tools(protocol).run(reply)
        assert len({call.id for call in turn.calls}) == len(calls)
        adapter = world.web.adapter(protocol)
        said, *answered = adapter.read_history(turn.messages)
        assert [call.id for call in said.calls] == [part.call_id for m in answered for part in m.parts]


def test_what_a_handler_returns_holds_no_key(run):
    handlers = {"text": lambda: f"key={KEY}", "fields": lambda: {"key": KEY}}
    turn = run(reply_with(("text", "{}"), ("fields", "{}")), handlers=handlers)
    assert [message["content"] for message in turn.messages[1:]] == ["key=[hidden]", '{"key":"[hidden]"}']


def test_handlers_run_beside_the_web_calls_that_are_allowed_but_not_without_end(run):
    calls = [("web_search", '{"query": "tea"}')] * 20 + [("own", "{}")] * 980
    turn = run(reply_with(*calls), handlers={"own": lambda: "fine"})
    ran = [not output.is_error for output in turn.outputs]
    assert ran == [True] * MAX_WEB_CALLS + [False] * 4 + [True] * 44 + [False] * 936


FLOODS = {
    "chat": lambda ids: {
        "role": "assistant",
        "tool_calls": [{"id": i, "function": {"name": "web_search", "arguments": {"q": "tea"}}} for i in ids],
    },
    "responses": lambda ids: [
        {"type": "function_call", "call_id": i, "name": "web_search", "arguments": {"q": "tea"}} for i in ids
    ],
    "anthropic": lambda ids: {
        "content": [{"type": "tool_use", "id": i, "name": "web_search", "input": {"q": "tea"}} for i in ids]
    },
    "gemini": lambda ids: {
        "parts": [{"functionCall": {"id": i, "name": "web_search", "args": {"q": "tea"}}} for i in ids]
    },
    "bedrock": lambda ids: {
        "role": "assistant",
        "content": [{"toolUse": {"toolUseId": i, "name": "web_search", "input": {"q": "tea"}}} for i in ids],
    },
}


@pytest.mark.parametrize("protocol", FLOODS)
def test_a_flood_of_calls_leaves_a_short_history_in_which_each_call_has_its_result(world, protocol):
    ids = [f"id{n:04}" for n in range(1000)]
    turn = world.web.tools(protocol).run(FLOODS[protocol](ids))
    history = json.dumps(turn.messages)
    assert sum(not output.is_error for output in turn.outputs) == MAX_WEB_CALLS
    assert [history.count(each) for each in ids] == [2] * 65 + [0] * 935
    assert "1000 calls" in history
