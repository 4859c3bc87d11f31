"""What real servers do beyond their protocol's reference."""

import base64
import json
import random

import openai
import pytest

from groundwire import ConversionError, convert
from tests.support.models import KEY, PROTOCOLS, MockModel, Say
from tests.support.models_dialect import OUTPUT_TOKENS

QUESTION = {"role": "user", "content": "tea?"}
CALL = {"id": "call_1", "type": "function", "function": {"name": "brew", "arguments": '{"cups":1}'}}
DETAIL = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}


def chat_stream(*deltas):
    head = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    choices = [*({"delta": delta} for delta in deltas), {"delta": {}, "finish_reason": "stop"}]
    return Say(events=[*({**head, "choices": [{"index": 0, **choice}]} for choice in choices), "[DONE]"])


def thinking(text):
    return {"type": "thinking", "thinking": [{"type": "text", "text": text}]}


@pytest.fixture
def tools(make_web):
    return make_web().conversation().tools


@pytest.fixture
def asker(make_web):
    def asker(model):
        conversation = make_web(models={"m": {**model.settings, "retries": 0}}).conversation()
        return lambda **options: conversation.ask("tea?", model="m", **options)

    return asker


def test_content_in_any_mix_of_strings_and_blocks_arrives_whole(asker):
    chance, answer = random.Random(5), "Steep 144 s."
    with MockModel("chat", typed=False, thinking=False) as model:
        ask = asker(model)
        for _ in range(10):
            pieces = [chance.choice([letter, [{"type": "text", "text": letter}]]) for letter in answer]
            contents = ["", [thinking("Twelve ")], [thinking("twelves.")], *pieces, ""]
            model.script, said = [chat_stream(*({"content": each} for each in contents))], []
            assert ask(on_text=said.append).text == "".join(said) == answer
    sent_back = model.asked[-1].body["messages"][-2]["content"]
    assert sent_back == [thinking("Twelve twelves."), {"type": "text", "text": answer}]


def signed_stream():
    pieces = [
        {"text": "Brew "},
        {"text": "it."},
        {"signature": "one"},
        {"text": "Now."},
        {"signature": "two"},
    ]
    deltas = [{"role": "assistant", "reasoning_details": [DETAIL | piece]} for piece in pieces]
    return deltas, {"tool_calls": [{**CALL, "index": 0}]}


def test_reasoning_details_go_back_whole_and_signed(asker):
    deltas, call = signed_stream()
    with MockModel("chat", [chat_stream(*deltas, call), "Done."], thinking=False) as model:
        assert asker(model)().text == "Done."
    assert model.asked[-1].body["messages"][-2]["reasoning_details"] == [
        DETAIL | {"text": "Brew it.", "signature": "one"},
        DETAIL | {"text": "Now.", "signature": "two"},
    ]


def test_what_the_sdk_makes_of_repeated_labels_is_undone(tools):
    deltas, call = signed_stream()
    with MockModel("chat", [chat_stream(*deltas[:3], call)], thinking=False) as model:
        client = openai.OpenAI(base_url=model.base_url, api_key=KEY)
        with client.chat.completions.stream(model="m", messages=[QUESTION]) as stream:
            message = tools("chat").run(stream.get_final_completion()).messages[0]
    assert message["role"] == "assistant"
    assert message["reasoning_details"] == [DETAIL | {"text": "Brew it.", "signature": "one"}]


def test_blank_fields_are_neither_calls_nor_sent_back(tools):
    message = {"role": "assistant", "content": "", "tool_calls": [CALL]}
    blanks = {"function_call": {"name": "", "arguments": ""}, "audio": {"id": "", "expires_at": 0}}
    padded = message | blanks | {"tool_calls": [CALL | {"custom": {"name": "", "input": ""}}]}
    assert tools("chat").run(padded).messages[0] == message


def test_a_strict_template_is_learnt_from_its_refusals(asker):
    with MockModel("chat", [Say(calls=[("brew", {})]), "Done."], thinking=False) as model:
        model.dialect.strict_template = True
        assert asker(model)(max_rounds=1).text == "Done."
    assert len(model.refusals) == 3
    assert "Today is" in model.asked[-1].body["messages"][0]["content"]


BROKEN = [("web_search", '{"query": "te'), ("", "{}"), ("web_search<|channel|>commentary", "{}")]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_broken_call_does_not_spoil_the_history(asker, protocol):
    with MockModel(protocol, [Say(calls=BROKEN), "Done.", "Again."], thinking=False) as model:
        ask = asker(model)
        first = ask()
        assert (first.text, ask().text, model.refusals) == ("Done.", "Again.", [])
    assert all(action.error for action in first.actions)
    assert first.actions[2].tool == BROKEN[2][0]


@pytest.mark.parametrize("protocol", ["chat", "responses"])
def test_a_broken_call_does_not_spoil_your_own_history(tools, protocol):
    with MockModel(protocol, [Say(calls=BROKEN), "Done."], thinking=False) as model:
        client, history = openai.OpenAI(base_url=model.base_url, api_key=KEY, max_retries=0), [QUESTION]
        for _ in range(2):
            if protocol == "chat":
                reply = client.chat.completions.create(model="m", messages=history)
            else:
                reply = client.responses.create(model="m", input=history)
            history += (turn := tools(protocol).run(reply)).messages
    assert turn.text == "Done."


@pytest.mark.parametrize(("room", "stop"), [(0, "length"), (1, "answered")])
def test_a_reply_that_used_all_its_tokens_is_cut_whatever_its_server_says(asker, room, stop):
    with MockModel("responses", ["Half an"]) as model:
        assert asker(model)(max_tokens=OUTPUT_TOKENS + room).stop == stop


def test_commentary_is_not_part_of_the_answer(asker):
    output = [
        {"type": "message", "phase": phase, "content": [{"type": "output_text", "text": text}]}
        for phase, text in (("commentary", "I will check."), ("final_answer", "Steep it."))
    ]
    events = [{"type": "response.completed", "response": {"output": output}}]
    with MockModel("responses", [Say(events=events)]) as model:
        assert asker(model)().text == "Steep it."


def test_bedrocks_cited_words_are_part_of_the_text(tools):
    content = [{"text": "It says "}, {"citationsContent": {"content": [{"text": "steep."}], "citations": []}}]
    assert tools("bedrock").run({"role": "assistant", "content": content}).text == "It says steep."


def test_blocks_of_the_first_event_and_new_kinds_of_delta_are_kept(asker):
    use = {
        "type": "tool_use",
        "id": "toolu_1",
        "name": "brew",
        "input": {},
        "caller": {"tool_id": "srvtoolu_1"},
    }
    whole = [{"type": "message_start", "message": {"content": [use], "stop_reason": "tool_use"}}]
    compacted = [
        {"type": "content_block_start", "index": 0, "content_block": {"type": "compaction", "content": None}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "compaction_delta", "content": "Tea."}},
        {"type": "content_block_start", "index": 1, "content_block": {"type": "text", "text": "Done."}},
    ]
    script = [*(Say(events=[*events, {"type": "message_stop"}]) for events in (whole, compacted)), "Again."]
    with MockModel("anthropic", script, typed=False, thinking=False) as model:
        ask = asker(model)
        assert (ask().text, ask().text) == ("Done.", "Again.")
    turns = [message["content"][0] for message in model.asked[-1].body["messages"][1::2]]
    assert turns == [use, {"type": "compaction", "content": "Tea."}]


def code_run(name, printed, *inside):
    use = {"type": "server_tool_use", "id": name, "name": "code_execution", "input": {"code": "..."}}
    return [
        use,
        *inside,
        {"type": "code_execution_tool_result", "tool_use_id": name, "content": {"stdout": printed}},
    ]


def test_a_search_that_ran_from_code_is_carried_with_what_the_code_printed():
    search = [
        {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}, "caller": {"tool_id": "a"}},
        {"type": "web_search_tool_result", "tool_use_id": "s", "content": [{"url": "https://leaf.example/"}]},
    ]
    turn = [*code_run("a", "1 hit", *search), *code_run("b", "80 degrees"), {"type": "text", "text": "Hot."}]
    history = [QUESTION, {"role": "assistant", "content": turn}]
    _, _, result, answer = convert(history, source="anthropic", target="chat")
    assert "https://leaf.example/" in result["content"]
    assert (result["content"][-16:], answer["content"]) == ("1 hit\n80 degrees", "Hot.")
    with pytest.raises(ConversionError, match="server_tool_use"):
        convert(
            [QUESTION, {"role": "assistant", "content": code_run("c", "4")}],
            source="anthropic",
            target="chat",
        )


def with_file(kind, content):
    data = f"data:{kind};base64,{base64.b64encode(content).decode()}"
    return [{"role": "user", "content": [{"type": "input_file", "filename": "a", "file_data": data}]}]


@pytest.mark.parametrize("target", ["anthropic", "chat"])
@pytest.mark.parametrize("kind", ["text/csv;charset=utf-8", "application/json"])
def test_a_text_file_is_carried_as_text(target, kind):
    carried = convert(with_file(kind, "thé vert".encode()), source="responses", target=target)
    assert "thé vert" in json.dumps(carried, ensure_ascii=False)


def test_a_file_that_anthropic_would_refuse_is_named():
    with pytest.raises(ConversionError, match="application/zip"):
        convert(with_file("application/zip", b"PK"), source="responses", target="anthropic")


def test_mistrals_short_forms_of_media_are_read():
    url = "https://leaf.example/a"
    content = [{"type": kind, kind: url} for kind in ("image_url", "document_url")]
    [message] = convert([{"role": "user", "content": content}], source="chat", target="anthropic")
    assert [(block["type"], block["source"]["url"]) for block in message["content"]] == [
        ("image", url),
        ("document", url),
    ]
