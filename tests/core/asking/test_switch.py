"""One conversation, several models."""

import asyncio
import json
import os
from itertools import pairwise, permutations
from pathlib import Path

import pytest

from groundwire import ConversionError, ModelError, StoreError
from tests.core.history.test_conversion import HOSTED, URL
from tests.support.models import PROTOCOLS, MockModel, Say
from tests.support.models_dialect import THOUGHT
from tests.support.providers import MockProvider


@pytest.mark.parametrize("streamed", [True, False])
def test_one_conversation_goes_through_all_six_ordered_pairs(world, streamed):
    a, b, c = PROTOCOLS
    route = [a, b, c, a, c, b, a]
    assert set(pairwise(route)) == set(permutations(PROTOCOLS, 2))
    before = []
    for number, protocol in enumerate(route):
        # A new `Web` each time, as in another process.
        conversation = world.make(model={"stream": streamed}).conversation("tour")
        answer = conversation.ask(f"Question {number}", model=protocol)
        mock = world.models[protocol]
        assert [action.tool for action in answer.actions] == ["search", "fetch"]
        assert [citation.url for citation in answer.citations] == world.urls[:1]
        assert bool(mock.asked[-1].body.get("stream")) == streamed
        heard = [said for said in mock.asked[-1].texts if said[0] != "system"]
        assert heard[: len(before)] == before
        before = [*heard, ("assistant", answer.text)]
    assert [mock.refusals for mock in world.models.values()] == [[], [], []]
    assert [source.url for source in conversation.sources()] == world.urls
    # Each vendor got its own reasoning back: three replies a question, less the one not yet made.
    assert json.dumps(world.models[b].asked[-1].body).count('"signature"') == 5
    assert json.dumps(world.models[c].asked[-1].body).count(THOUGHT) == 5
    assert json.dumps(world.models[a].asked[-1].body).count('"encrypted_content"') == 8


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_reasoning_does_not_reach_another_vendor_of_the_same_protocol(make_web, protocol):
    with MockModel(protocol, ["One."]) as first, MockModel(protocol, ["Two."]) as second:
        conversation = make_web(models={"first": first.settings, "second": second.settings}).conversation()
        conversation.ask("A?", model="first")
        conversation.ask("B?", model="second")
    assert not second.refusals
    assert THOUGHT not in json.dumps(second.asked[0].body)


def test_overlapping_searches_and_a_switch_keep_one_identity_a_page(world):
    searches = [("web_search", {"query": "tea"}), ("web_search", {"query": "teas"})]
    fetch = ("web_fetch", {"url": f"{world.urls[1]}?utm_source=x#top"})
    world.models["responses"].script = [Say(calls=searches), Say(calls=[fetch]), "Read."]
    text = f"[Black]({world.urls[1]}), [white]({world.urls[2]}) and [blue](https://blue.example/tea)."
    world.models["anthropic"].script = [text]
    conversation = world.web.conversation()
    assert [source.url for source in conversation.ask("Teas?", model="responses").sources] == world.urls
    answer = conversation.ask("Sum up.", model="anthropic")
    assert [c.url for c in answer.citations] == [source.url for source in answer.sources] == world.urls[1:]
    assert [citation.seen for citation in conversation.verify(answer.text).citations] == [
        "read",
        "snippet",
        "never",
    ]


def test_another_model_goes_on_where_one_failed(world):
    world.models["chat"].fail = [None, 400]
    conversation = world.web.conversation()
    with pytest.raises(ModelError):
        conversation.ask("Tea?", model="chat")
    world.models["anthropic"].script = [f"See [it]({world.urls[0]})."]
    assert conversation.ask("Go on.", model="anthropic").citations
    assert world.urls[0] in world.models["anthropic"].asked[0].results[0]


def test_a_changed_prompt_or_tool_name_does_not_break_bound_thinking(world):
    conversation = world.web.conversation()
    for options in ({}, {"system": "Be brief."}, {"search_name": "lookup"}, {}):
        assert conversation.ask("Tea?", model="anthropic", **options).citations
    assert not world.models["anthropic"].refusals


async def test_questions_asked_at_once_stay_in_one_piece(world):
    conversation, claude = world.web.conversation(), world.models["anthropic"]
    await asyncio.gather(*(conversation.aask(f"Question {n}", model="anthropic") for n in range(3)))
    await conversation.aask("Last", model="anthropic")
    assert [role for role, _ in claude.asked[-1].texts[:12]] == ["user", "tool", "tool", "assistant"] * 3
    assert not claude.refusals


def test_results_that_may_not_be_stored_stay_out_of_the_journal(world, make_web):
    claude = world.models["anthropic"]
    claude.script = [Say(calls=[("web_search", {"query": "tea"})]), "One.", "Two."]
    with MockProvider("brave") as brave:
        web = make_web(
            providers={"brave": {**brave.settings, "store_results": False}},
            models={"claude": claude.settings},
        )
        conversation = web.conversation()
        conversation.ask("Tea?", model="claude")
        conversation.ask("More?", model="claude")
    assert "Snippet 1" in claude.asked[1].results[0]
    assert "https://site1.example/page" in json.dumps(claude.asked[2].texts)
    assert not claude.refusals
    assert "Snippet 1" not in json.dumps(conversation.entries("history"))
    files = [path for path in Path(os.environ["GROUNDWIRE_HOME"]).rglob("*") if path.is_file()]
    assert files
    assert not any(b"Snippet 1" in path.read_bytes() for path in files)


@pytest.mark.parametrize("source", HOSTED)
def test_a_vendors_hosted_search_becomes_the_conversations_evidence(world, source):
    world.models["chat"].script = [f"At 80 [Green]({URL})."]
    conversation = world.web.conversation()
    answer = conversation.ask("Again?", model="chat", history=HOSTED[source], history_protocol=source)
    assert [citation.url for citation in answer.citations] == [URL]
    assert conversation.verify(answer.text).citations[0].seen == "read"
    conversation.ask("And now?", model="responses")
    assert "At 80." in json.dumps(world.models["responses"].asked[0].texts)


def test_a_history_that_cannot_be_carried_is_not_stored(world):
    conversation = world.web.conversation()
    with pytest.raises(ConversionError, match="answers no earlier call"):
        conversation.ask("Tea?", model="chat", mode="quick", history=[{"role": "tool", "tool_call_id": "a"}])
    assert conversation.entries("history") == []


def test_a_stored_history_opens_and_a_newer_one_is_refused(world):
    call = {"type": "call", "id": "c1", "name": "web_search", "arguments": "{}"}
    result = {
        "type": "result",
        "call_id": "c1",
        "content": [{"type": "text", "text": "Old."}],
        "is_error": False,
    }
    messages = [
        {"role": "user", "parts": [{"type": "text", "text": "Then?"}]},
        {"role": "assistant", "parts": [{"type": "opaque", "origin": "x", "data": {}}, call]},
        {"role": "user", "parts": [result]},
    ]
    conversation = world.web.conversation()
    conversation.append(
        "history", {"version": 1, "question": "q", "setup": None, "after": 0, "messages": messages}
    )
    conversation.ask("Now?", model="anthropic")
    assert world.models["anthropic"].asked[0].texts == [("user", "Then?"), ("tool", "Old."), ("user", "Now?")]
    conversation.append("history", {"version": 2})
    with pytest.raises(StoreError, match="Upgrade"):
        conversation.ask("Later?", model="anthropic")
