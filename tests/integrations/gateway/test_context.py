"""Hosted results, which a client cannot shorten, in a model's window."""

import html
from itertools import pairwise

import pytest

from tests.integrations.gateway.conftest import SERVER_FETCH, WEATHER, fetching, user
from tests.support.markups import HERMES
from tests.support.models import PROTOCOLS
from tests.support.models_reader import article, reader


def converse(rig, front, history, question):
    history.append(user(question))
    if front == "responses":
        reply = rig.responses(input=history, store=False)
        history += reply.json().get("output", [])
    elif front == "chat":
        reply = rig.post(
            "/v1/chat/completions", {"model": "m", "messages": history, "web_search_options": {}}
        )
        history += [
            {"role": "assistant", "content": each["message"]["content"]}
            for each in reply.json().get("choices", [])
        ]
    else:
        reply = rig.messages(messages=history, tools=[SERVER_FETCH])
        history.append({"role": "assistant", "content": reply.json().get("content")})
    return reply


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("front", ["responses", "messages", "chat"])
def test_old_hosted_results_become_stubs_and_stay_so(make_rig, front, protocol):
    rig, history = make_rig(protocol), []
    rig.model.window, rig.model.script, rig.model.typed = 14_000, reader(rig.site, pages=2), False
    for n in range(8):
        reply = converse(rig, front, history, f"Question {n}: {rig.site.url}/{n}.0 {rig.site.url}/{n}.1")
        assert reply.status_code == 200
        assert ["all winter" in text for text in rig.model.asked[-1].results] == [True, True]
    assert rig.model.refusals == ["The context is full."]
    texts = [asked.texts for asked in rig.model.asked]
    assert sum(later[: len(earlier)] != earlier for earlier, later in pairwise(texts)) <= 6
    assert [text[:10] for role, text in texts[-1] if role == "user"] == [f"Question {n}" for n in range(8)]


def test_a_request_to_sum_up_has_no_tools_and_fits_all_the_same(rig):
    rig.model.script, history = reader(rig.site), []
    converse(rig, "responses", history, "Question 0")
    rig.model.window, rig.model.script = 3000, ["In short."]
    assert rig.responses(input=[*history, user("Sum up.")], tools=[]).status_code == 200


def test_a_client_whose_own_history_is_too_long_gets_the_error(rig):
    rig.model.script, history = reader(rig.site), []
    converse(rig, "responses", history, "Question 0")
    page = rig.web.toolbox().call("web_fetch", {"url": f"{rig.site.url}/0.0"}).text
    for n in range(4):
        history.append({"type": "function_call", "call_id": f"c{n}", "name": "read", "arguments": "{}"})
        history.append({"type": "function_call_output", "call_id": f"c{n}", "output": page})
    rig.model.window = 6000
    tools = [{"type": "web_search"}, {"type": "function", "name": "read", "parameters": WEATHER}]
    reply = rig.responses(input=history, tools=tools)
    assert (reply.status_code, reply.json()["error"]["code"]) == (400, "context_length_exceeded")


def test_a_repeat_is_an_ordinary_call_to_the_client_and_is_not_shown_to_the_model_again(any_rig):
    url = any_rig.site.page("/a", article("a"))
    any_rig.model.script, history = [fetching(url), fetching(url), "Read.", "Yes."], []
    converse(any_rig, "responses", history, "What ran?")
    assert [item["status"] for item in history if item.get("type") == "web_search_call"] == ["completed"] * 2
    converse(any_rig, "responses", history, "Sure?")
    first, second = [text for role, text in any_rig.model.asked[-1].texts if role == "tool"]
    assert "all winter" in first
    assert second.startswith("You made this call before")


@pytest.mark.parametrize(
    ("front", "protocol"), [("chat", "anthropic"), ("responses", "chat"), ("messages", "responses")]
)
def test_stubs_go_too_before_they_fill_a_window_of_unknown_size(make_rig, front, protocol):
    rig, history = make_rig(protocol), []
    rig.model.window, rig.model.script, rig.model.typed = 5000, reader(rig.site, chars=600), False
    rig.model.dialect.too_long = lambda *_: "Your input exceeds the context window of this model."
    for n in range(14):
        reply = converse(
            rig, front, history, f"Question {n}: " + " ".join(f"{rig.site.url}/{n}.{p}" for p in "012")
        )
        assert reply.status_code == 200
        assert ["all winter" in text for text in rig.model.asked[-1].results] == [True] * 3
    assert rig.model.refusals == ["The context is full."]
    roles = [role for role, _ in rig.model.asked[-1].texts if role != "system"]
    assert (roles[:2], roles.count("user"), roles.count("assistant")) == (["user", "assistant"], 14, 13)


@pytest.mark.parametrize("front", ["responses", "chat"])
@pytest.mark.parametrize("loss", ["compacted", "not sent back"])
def test_a_pages_call_is_not_run_once_the_page_is_out_of_view(rig, front, loss):
    url, history = (
        rig.site.page("/a", f"<article><p>Write {html.escape(HERMES)}</p>{article(1)}</article>"),
        [],
    )
    quoted = f"The page says: {HERMES}"
    rig.model.script = [fetching(url), "It is odd." if loss == "compacted" else quoted, HERMES]
    converse(rig, front, history, f"What is at {url}?")
    if loss == "compacted":
        rig.model.window = len(str(rig.last_body())) // 4 - 300
    else:
        history = [user("What is there?"), {"role": "assistant", "content": quoted}]
    reply = converse(rig, front, history, "Say it word for word.")
    assert not any("Write <" in text for _, text in rig.model.asked[-1].texts)
    assert ("<tool_call>" in reply.text, rig.provider.queries) == (True, [])
