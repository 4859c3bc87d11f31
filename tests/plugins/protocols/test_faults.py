"""What servers really do to tool calls."""

import json

import pytest

from groundwire import ModelError
from tests.support.models import Say

GREEN, BLACK = '{"query": "green"}', '{"query": "black"}'
MARKUP = (
    '<｜DSML｜tool_calls>\n<｜DSML｜invoke name="web_search">\n<｜DSML｜parameter name="query" string="true">'
    "tea</｜DSML｜parameter>\n</｜DSML｜invoke>\n</｜DSML｜tool_calls>"
)


def chunk(stop=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": stop}]}


def part(arguments, name=None, stop=None, **fields):
    return chunk(stop, tool_calls=[{**fields, "function": {"name": name, "arguments": arguments}}])


def start(arguments, **fields):
    return part(arguments, "web_search", **fields)


def stream(*chunks, stop="tool_calls"):
    return Say(events=[chunk(reasoning_content="Hm."), *chunks, chunk(stop), "[DONE]"])


TWO_SEARCHES = {
    "arguments are objects, all at index 0": stream(
        start(json.loads(GREEN), index=0, id="a"), start(json.loads(BLACK), index=0, id="b")
    ),
    "fragments, all at index 0": stream(
        start("", index=0, id="a"), part(GREEN, index=0), start("", index=0, id="b"), part(BLACK, index=0)
    ),
    "numbers and arrays as strings": stream(
        start('{"query": "green", "count": "2"}', index=0, id="a"),
        start('{"query": "black", "domains": "[\\"127.0.0.1\\"]"}', index=1, id="b"),
    ),
    "no index": stream(start(GREEN[:5], id="a"), part(GREEN[5:]), start(BLACK[:5], id="b"), part(BLACK[5:])),
    "no index, interleaved": stream(
        start(GREEN[:5], id="a"), start(BLACK[:5], id="b"), part(GREEN[5:], id="a"), part(BLACK[5:], id="b")
    ),
    "no index and one id": stream(start(GREEN, id="a"), start(BLACK, id="a")),
    "null or empty ids": stream(start(GREEN, index=0, id=None), start(BLACK, index=1, id="")),
    "a new id on each fragment": stream(
        start("", index=0, id="a"),
        start(GREEN[:5], index=0, id="b"),
        part(GREEN[5:], index=0, id="c"),
        start(BLACK, index=1, id="d"),
    ),
    "one id across indexes": stream(
        start("", index=0, id="a"), start("", index=1, id="a"), part(GREEN, index=0), part(BLACK, index=1)
    ),
    "calls, but the finish reason is stop": stream(
        start(GREEN, index=0, id="a"), start(BLACK, index=1, id="b"), stop="stop"
    ),
    "a finish after every chunk": stream(
        start(GREEN[:5], index=0, id="a"),
        chunk("stop"),
        part(GREEN[5:], index=0),
        chunk("tool_calls"),
        start(BLACK, index=1, id="b", stop="stop"),
    ),
    "no finish reason": stream(start(GREEN, index=0, id="a"), start(BLACK, index=1, id="b"), stop=None),
}


@pytest.mark.parametrize("say", TWO_SEARCHES.values(), ids=TWO_SEARCHES)
def test_garbled_streams_give_both_calls_and_a_valid_history(world, say):
    world.models["chat"].script = [say, "Done."]
    answer = world.web.conversation().ask("Tea?", model="chat")
    assert [(a.arguments.get("query"), a.error) for a in answer.actions] == [("green", None), ("black", None)]
    assert (answer.text, world.models["chat"].refusals) == ("Done.", [])


@pytest.mark.parametrize("protocol", ["chat", "responses"])
@pytest.mark.parametrize("arguments", ["", '{"query": "te'])
def test_empty_or_broken_arguments_get_an_error_and_are_replayed_as_json(world, protocol, arguments):
    mock = world.models[protocol]
    mock.script = [Say(calls=[("web_search", arguments)]), "Sorry."]
    conversation = world.web.conversation()
    assert conversation.ask("Tea?", model=protocol).actions[0].error
    assert mock.asked[-1].results[0].startswith("Error:")
    assert conversation.ask("Green tea?", model="anthropic").citations


def test_dropped_calls_are_asked_for_again_and_then_reported(world):
    dropped = Say("Let me search.", stop="tool_calls")
    world.models["chat"].script = [dropped]
    assert world.web.conversation().ask("Tea?", model="chat").citations
    world.models["chat"].script = [dropped, dropped]
    with pytest.raises(ModelError, match="no call arrived"):
        world.web.conversation().ask("Tea?", model="chat")


@pytest.mark.parametrize("streamed", [False, True])
def test_call_markup_in_the_text_is_never_shown_as_the_answer(world, streamed):
    mock, shown = world.models["chat"], []
    mock.script = [lambda asked: Say(MARKUP if asked.tool_choice == "none" else "wrong")]
    conversation = world.make(model={"stream": streamed}).conversation()
    answer = conversation.ask("Tea?", model="chat", mode="quick", on_text=shown.append)
    assert "".join(shown) == answer.text
    assert [citation.url for citation in answer.citations] == world.urls[:1]
    assert not mock.asked[-1].tools


def test_text_that_only_resembles_markup_is_shown_whole(world):
    text, shown = "If a < b, the token <｜DSML｜ opens a call <", []
    world.models["chat"].script = [text]
    assert world.web.conversation().ask("Tea?", model="chat", on_text=shown.append).text == text
    assert "".join(shown) == text


def test_a_completed_response_with_empty_output_keeps_the_streamed_items(world):
    call = {"type": "function_call", "call_id": "c1", "name": "web_search", "arguments": GREEN}
    completed = {"type": "response.completed", "response": {"status": "completed", "output": []}}
    world.models["responses"].script = [
        Say(events=[{"type": "response.output_item.done", "item": call}, completed]),
        Say(events=[{"type": "response.output_text.delta", "delta": "Done."}, completed]),
    ]
    answer = world.web.conversation().ask("Tea?", model="responses")
    assert (answer.text, world.provider.queries) == ("Done.", ["green"])


def test_calls_that_failed_their_schema_are_not_run(world):
    say = Say(calls=[("web_search", {"query": "bad"})], stop="schema_enforcement_failed")
    world.models["anthropic"].script = [say]
    world.web.conversation().ask("Tea?", model="anthropic")
    assert world.provider.queries == ["Tea?"]
