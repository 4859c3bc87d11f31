"""What a model gets back of earlier turns, and who else can get it."""

import json
import re

import pytest

from groundwire._runtime.records import ConversationRecords
from groundwire_gateway.state.sealing import Sealer
from tests.integrations.gateway.conftest import PAGE, SEARCH, SERVER_FETCH, SNIPPET, fetching, searching, user
from tests.support.models import KEY, MockModel

KEYS = {"keys": {"sales": {"api_key": "key-of-sales"}, "support": {"api_key": "key-of-support"}}}
SECRET = "a secret for two replicas"
TOKEN = "Zq81xY7kLm9PqRs3TuVw8"


def ask(rig, front, history, key="any", **fields):
    """Return the reply, and the history with it."""
    if front == "messages":
        reply = rig.messages(key, messages=history, **fields)
        return reply, [*history, {"role": "assistant", "content": reply.json().get("content")}]
    reply = rig.responses(key, input=history, store=front == "stored responses", **fields)
    return reply, [*history, *reply.json().get("output", [])]


def tool_texts(model):
    return [text for role, text in model.asked[-1].texts if role == "tool"]


fronts = pytest.mark.parametrize("front", ["messages", "responses", "stored responses"])


@fronts
def test_full_empty_and_failed_searches_come_back_as_they_were(any_rig, front):
    rig, hits = any_rig, any_rig.provider.hits
    rig.provider.hits = lambda query: hits if query == "full" else []
    rig.provider.fail = {"failed": "bad_request"}.get
    rig.model.script = [searching("full"), searching("empty", "failed"), "Done.", "Yes."]
    _, history = ask(rig, front, [user("tea?")])
    full, empty, failed = shown = tool_texts(rig.model)
    assert (SNIPPET in full, "no results" in empty, failed[:6]) == (True, True, "Error:")

    ask(rig, front, [*history, user("Sure?")])
    assert tool_texts(rig.model) == shown


@fronts
def test_another_model_gets_the_evidence_but_not_the_reasoning(make_rig, front):
    first = make_rig("anthropic")
    _, history = ask(first, front, [user("tea?")])
    with MockModel("responses", ["Yes."]) as other:
        second = make_rig(beside=first, models={"m": other.settings})
        assert ask(second, front, [*history, user("Sure?")], tools=[])[0].status_code == 200
        assert tool_texts(other) == tool_texts(first.model)
        assert b"Let me think" not in other.requests[-1].body
        assert b"gw1." not in other.requests[-1].body


@fronts
def test_no_secret_is_stored_no_key_is_sent_and_the_next_turn_works(make_rig, monkeypatch, front):
    rig, stored, append = make_rig("anthropic"), [], ConversationRecords.append
    monkeypatch.setattr(ConversationRecords, "append", lambda *given: stored.append(given) or append(*given))
    url = f"{rig.page}?access_token={TOKEN}"
    rig.model.script = [fetching(url), f"It is in [this]({url}).", "Yes."]
    fields = {"tools": [SERVER_FETCH], "system": KEY} if front == "messages" else {"instructions": KEY}
    reply, history = ask(rig, front, [user(f"My key is {KEY}. Read {url}")], **fields)
    assert PAGE in tool_texts(rig.model)[0]
    assert url in reply.text

    assert "Yes." in ask(rig, front, [*history, user("Sure?")], **fields)[0].text
    assert PAGE in tool_texts(rig.model)[0]
    assert not any(KEY.encode() in request.body for request in rig.model.requests)
    assert (KEY in str(stored), TOKEN in str(stored)) == (False, False)
    assert stored or front == "responses"


def test_a_stored_response_keeps_its_citations_in_place(rig):
    url = f"{rig.page}?access_token={TOKEN}"
    rig.model.script = [fetching(url), f"See [one]({url}) and [two]({url}).", "Yes."]
    first = rig.responses().json()
    [part] = rig.http.get(f"{rig.url}/v1/responses/{first['id']}").json()["output"][-1]["content"]
    cited = [part["text"][note["start_index"] : note["end_index"]] for note in part["annotations"]]
    assert cited == re.findall(r"\[\w+]\(\S+=hidden-\w+\)", part["text"]) != []
    assert "Yes." in rig.responses(previous_response_id=first["id"]).text


def test_a_history_that_the_vendor_searched_for_is_carried_and_cited(any_rig):
    hit = {
        "type": "web_search_result",
        "url": "https://a.example/",
        "title": "A",
        "encrypted_content": "EqgfCio",
    }
    cited = {
        "type": "web_search_result_location",
        "url": hit["url"],
        "cited_text": "Steep.",
        "encrypted_index": "E",
    }
    content = [
        {"type": "thinking", "thinking": "Hm.", "signature": "theirs"},
        {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "tea"}},
        {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": [hit]},
        {"type": "text", "text": "Steep it.", "citations": [cited]},
    ]
    any_rig.model.script = ["Yes [A](https://a.example/)."]
    reply = any_rig.messages(
        messages=[user("tea?"), {"role": "assistant", "content": content}, user("Sure?")]
    )
    assert reply.json()["content"][-1]["citations"][0]["cited_text"] == "Steep."
    assert "URL: https://a.example/\nSteep." in tool_texts(any_rig.model)[0]


def test_an_edited_message_stands_and_keeps_its_evidence(rig):
    rig.model.script = [searching("tea", text="Looking."), "Done.", "Yes."]
    rig.model.dialect.accept = _forgetting(rig.model.dialect)
    _, history = ask(rig, "messages", [user("tea?")])
    edited = json.loads(json.dumps(history).replace("Looking.", "Edited."))
    ask(rig, "messages", [*edited, user("Sure?")])
    assert ("assistant", "Edited.") in rig.model.asked[-1].texts
    assert SNIPPET in tool_texts(rig.model)[0]


def _forgetting(dialect):
    accept = dialect.accept

    def forget_and_accept(*request):
        dialect.issued.clear()
        return accept(*request)

    return forget_and_accept


def test_item_references_stand_for_stored_items(rig):
    first = rig.responses().json()
    shown = tool_texts(rig.model)
    references = [{"type": "item_reference", "id": item["id"]} for item in first["output"]]
    rig.model.script = ["Yes."]
    rig.responses(input=[user("tea?"), *references, user("Sure?")])
    assert tool_texts(rig.model) == shown


@pytest.mark.parametrize("shared", ["data folder", "postgres"])
def test_any_replica_continues_a_stored_response(make_rig, shared, request, tmp_path):
    one = two = {}
    if shared == "postgres":
        common = {"records": request.getfixturevalue("postgres_server").fresh(), "server": {"secret": SECRET}}
        one, two = ({**common, "home": tmp_path / name} for name in "ab")
    first = make_rig(**one)
    second = make_rig(beside=first, **two)
    first.model.script = [searching("tea"), "One.", searching("pots"), "Two.", "Three."]
    previous, conversations = None, set()
    for rig in first, second, first:
        reply = rig.responses(previous_response_id=previous)
        previous = reply.json()["id"]
        conversations.add(reply.headers["groundwire-conversation"])
    assert [text for role, text in first.model.asked[-1].texts if role == "assistant"] == ["One.", "Two."]
    assert len(tool_texts(first.model)) == 2

    conversation = second.web.conversation(*conversations)
    assert conversation.sources()[0].url == first.page
    conversation.delete()
    assert first.responses(previous_response_id=previous).status_code == 404


@pytest.mark.parametrize("front", ["messages", "responses"])
def test_sealed_state_needs_only_the_secret(make_rig, tmp_path, front):
    first = make_rig(server={"secret": SECRET})
    _, history = ask(first, front, [user("tea?")], **({"max_tool_calls": 1} if front == "responses" else {}))
    shown = tool_texts(first.model)
    first.model.script = ["Yes."]
    ask(
        make_rig(beside=first, home=tmp_path / "b", server={"secret": SECRET}),
        front,
        [*history, user("Sure?")],
    )
    assert tool_texts(first.model) == shown
    stranger = make_rig(beside=first, home=tmp_path / "c")
    assert ask(stranger, front, [*history, user("Sure?")])[0].status_code == 400


def test_store_false_stores_no_response(rig):
    response = rig.responses(input="A private question about tea", store=False).json()
    reply = rig.responses(previous_response_id=response["id"])
    assert (reply.status_code, reply.json()["error"]["code"]) == (404, "previous_response_not_found")


@pytest.mark.parametrize("front", ["messages", "responses"])
def test_a_token_opens_only_unaltered_and_for_its_key(make_rig, front):
    rig = make_rig(server=KEYS)
    _, history = ask(rig, front, [user("tea?")], "key-of-sales")
    history.append(user("Sure?"))
    asked = len(rig.model.requests)
    assert ask(rig, front, history, "key-of-support")[0].status_code == 400
    altered = json.loads(json.dumps(history).replace("gw1.", "gw1.AAAA"))
    assert "altered" in ask(rig, front, altered, "key-of-sales")[0].json()["error"]["message"]
    assert len(rig.model.requests) == asked


def test_a_key_sees_only_its_own_conversations(make_rig):
    rig = make_rig(server=KEYS, thinking=False)
    anns = rig.responses("key-of-sales").json()
    assert rig.responses("key-of-support", previous_response_id=anns["id"]).status_code == 404
    retrieved = [
        rig.http.get(f"{rig.url}/v1/responses/{anns['id']}", headers={"api-key": f"key-of-{name}"})
        for name in ("sales", "support")
    ]
    assert [reply.status_code for reply in retrieved] == [200, 404]
    rig.model.script = ["No."]
    rig.responses("key-of-support", input=[user("tea?"), anns["output"][0], user("What was found?")])
    assert SNIPPET not in tool_texts(rig.model)[0]


@pytest.fixture
def account(make_rig):
    """A gateway with keys, whose model has one account and answers everything with the same items."""
    rig = make_rig("responses", server=KEYS)
    said = {"type": "output_text", "text": "Ann's secret.", "annotations": []}
    output = [
        {"type": "reasoning", "id": "rs_ann", "summary": []},
        {"type": "message", "id": "msg_ann", "role": "assistant", "content": [said]},
    ]
    reply = {"id": "resp_ann", "status": "completed", "output": output}
    rig.model.page("/v1/responses", json.dumps(reply), "application/json")
    return rig


@pytest.mark.parametrize("tools", [[], [SEARCH]])
@pytest.mark.parametrize(
    ("item", "status"),
    [
        ({"type": "item_reference", "id": "msg_ann"}, 404),
        ({"id": "msg_ann"}, 404),
        ({"type": "message", "id": "msg_ann"}, 404),
        ({"type": "image_generation_call", "id": "ig_ann"}, 404),
        ({"type": "reasoning", "id": "rs_ann", "summary": []}, 200),
        ({"type": "web_search_call", "id": "ws_ann", "action": {"type": "search", "query": "tea"}}, 200),
    ],
)
def test_a_key_cannot_point_the_model_to_anothers_items(account, item, status, tools):
    account.responses("key-of-sales", tools=[])
    reply = account.responses("key-of-support", input=[user("a"), item, user("Repeat it.")], tools=tools)
    assert reply.status_code == status
    sent = [each for request in account.model.requests[1:] for each in request.json["input"]]
    assert item["id"] not in [each.get("id") for each in sent]


def test_a_key_can_point_to_its_own_items_that_passed_through(account):
    account.responses("key-of-sales", tools=[])
    items = [{"type": "item_reference", "id": "msg_ann"}, user("Repeat it.")]
    account.responses("key-of-sales", input=items, tools=[])
    assert account.last_body()["input"] == items
    account.responses("key-of-sales", input=items)
    assert "Ann's secret." in str(account.last_body()["input"])


def test_an_unstored_history_still_passes_through_for_its_key(account):
    first = account.responses("key-of-sales", tools=[], store=False).json()
    items = [user("a"), *first["output"], user("b")]
    account.responses("key-of-sales", input=items, tools=[], store=False)
    assert account.last_body()["input"] == items
    assert account.responses("key-of-sales", previous_response_id=first["id"]).status_code == 404


def test_the_vendors_conversations_are_closed_to_keys(account):
    reply = account.responses("key-of-support", tools=[], conversation="conv_ann")
    assert (reply.status_code, account.model.requests) == (400, [])
    assert "previous_response_id" in reply.json()["error"]["message"]


def test_each_key_has_its_own_budget(make_rig):
    keys = {name: entry | {"budget": {"calls_per_day": 1}} for name, entry in KEYS["keys"].items()}
    rig = make_rig(server={"keys": keys})
    rig.model.script = [searching("one"), searching("two"), "Done."]
    output = rig.responses("key-of-sales").json()["output"]
    assert [item["status"] for item in output if "action" in item] == ["completed", "failed"]
    assert rig.post("/v1/search", {"query": "three"}, "key-of-sales").status_code == 402
    assert rig.post("/v1/search", {"query": "three"}, "key-of-support").status_code == 200


def test_repeating_a_token_cannot_inflate_a_request_without_bound(make_rig):
    rig = make_rig(server={"secret": SECRET, "max_request_mb": 0.1})
    token = Sealer(SECRET).seal(json.dumps({"unseen": {"a": "x" * 50_000}}).encode(), "")
    content = [{"type": "redacted_thinking", "data": token}] * 5
    reply = rig.messages(messages=[user("a"), {"role": "assistant", "content": content}, user("b")])
    assert (reply.status_code, reply.json()["error"]["type"]) == (413, "request_too_large")


def test_results_that_may_not_be_stored_are_not(make_rig):
    rig = make_rig(provider_settings={"store_results": False})
    rig.model.script = [searching("tea"), "Done.", "Yes."]
    first = rig.responses(include=["web_search_call.results"]).json()
    assert SNIPPET in str(first)
    assert SNIPPET not in rig.http.get(f"{rig.url}/v1/responses/{first['id']}").text
    rig.responses(previous_response_id=first["id"])
    [shown] = tool_texts(rig.model)
    assert (rig.page in shown, SNIPPET in shown) == (True, False)
