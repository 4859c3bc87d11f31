"""A model's failures reach clients in the form on which they act."""

import anthropic
import openai
import pytest

from tests.integrations.gateway.conftest import SEARCH, SERVER_SEARCH, events_of, user
from tests.support.models import KEY, PROTOCOLS, Say

FULL = {"message": "request (9000 tokens) exceeds the available context size (8192 tokens)", "code": 400}
SPENT = {"message": "Insufficient Balance", "code": 402}

every_path = pytest.mark.parametrize(
    ("searches", "stream", "midway"),
    [(searches, *how) for searches in (True, False) for how in ((False, False), (True, False), (True, True))],
)


def failing(rig, error, midway):
    if midway:
        rig.model.script = [Say(events=[{"error": error}])]
    else:
        rig.model.fail = [(error["code"], {"error": error})]
    return rig


@every_path
@pytest.mark.parametrize("protocol", ["responses", "chat"])
@pytest.mark.parametrize(
    ("error", "code"), [(FULL, "context_length_exceeded"), (SPENT, "insufficient_quota")]
)
def test_responses_has_the_codes_of_codex(make_rig, protocol, searches, stream, midway, error, code):
    reply = failing(make_rig(protocol), error, midway).responses(tools=[SEARCH] * searches, stream=stream)
    if stream:
        events = events_of(reply)
        assert [event["type"] for event in (events[0], events[-1])] == ["response.created", "response.failed"]
    assert reply.status_code == (200 if stream else error["code"])
    got = (events[-1]["response"] if stream else reply.json())["error"]
    assert got["code"] == code
    assert error["message"] in got["message"]


@every_path
@pytest.mark.parametrize("protocol", ["anthropic", "chat"])
@pytest.mark.parametrize(
    ("error", "words"),
    [(FULL, "prompt is too long: 9000 tokens > 8192 maximum"), (SPENT, "Your credit balance is too low")],
)
def test_messages_has_the_words_of_claude_code(make_rig, protocol, searches, stream, midway, error, words):
    reply = failing(make_rig(protocol), error, midway).messages(
        tools=[SERVER_SEARCH] * searches, stream=stream
    )
    assert reply.status_code == error["code"]
    assert reply.json()["error"]["message"].startswith(words)
    assert error["message"] in reply.text


def test_claude_code_is_told_when_a_shorter_reply_would_fit(rig):
    words = (
        "maximum context length is 8192 tokens and your request has 4000 input tokens (5000 > 8192 - 4000)"
    )
    rig.model.fail = [(400, words)]
    assert "`max_tokens` exceed context limit: 4000 + 5000 > 8192" in rig.messages().text


def test_the_sdk_does_not_retry_a_spent_quota(rig):
    rig.model.fail = [(429, {"error": {"message": "Check your plan.", "code": "insufficient_quota"}})] * 3
    with pytest.raises(Exception, match="Check your plan") as raised:
        rig.openai.with_options(max_retries=2).responses.create(model="m", input="tea?")
    assert (raised.value.status_code, len(rig.model.requests)) == (429, 1)


def test_the_vendors_code_and_wait_are_passed_on(rig):
    rig.model.fail = [(429, {"error": {"message": "Slow.", "code": "slow_down"}}, {"Retry-After": "7"})]
    reply = rig.responses()
    assert (reply.json()["error"]["code"], reply.headers["retry-after"]) == ("slow_down", "7")


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_key_refused_with_a_400_is_the_operators_fault(make_rig, protocol):
    rig = make_rig(protocol)
    rig.model.fail = [(400, "Incorrect API key provided.")] * 2
    assert [rig.responses(tools=[]).status_code, rig.messages(tools=[]).status_code] == [502, 502]


def test_words_before_a_lost_call_are_not_the_answer(rig):
    rig.model.script = [Say("Let me look.", stop="tool_calls")] * 2
    reply = rig.messages()
    assert (reply.status_code, len(rig.model.requests)) == (502, 2)


def passed_through(rig, stream):
    asked = {"model": "m", "stream": stream}
    if rig.model.protocol == "responses":
        return rig.openai.responses.create(input="tea?", **asked)
    api = rig.anthropic.messages if rig.model.protocol == "anthropic" else rig.openai.chat.completions
    return api.create(messages=[user("tea?")], max_tokens=99, **asked)


@pytest.mark.parametrize("stream", [False, True])
def test_a_passed_refusal_of_the_key_has_its_words_and_no_part_of_the_key(any_rig, stream, caplog):
    for status, said, shown in (
        (401, f"Bad key {KEY}", "Bad key [hidden]. Check its key."),
        (401, "Incorrect API key provided: sk-mo*******-key.", "provided: [hidden]. Check its key."),
        (401, f"Key = sk-...-key, Key Hash = {'3f' * 32}", "Key = [hidden], Key Hash = [hidden]."),
        (403, "Your region is not supported.", "HTTP 403: Your region is not supported."),
    ):
        any_rig.model.fail = [(status, said)]
        with pytest.raises((openai.APIStatusError, anthropic.APIStatusError)) as raised:
            passed_through(any_rig, stream)
        assert raised.value.status_code == 502
        assert shown in raised.value.response.json()["error"]["message"]
    assert "-key" not in caplog.text


def test_a_passed_stream_that_ends_early_raises(any_rig):
    any_rig.model.fail = ["cut"]
    with pytest.raises((openai.APIError, anthropic.APIError), match="broke off"):
        list(passed_through(any_rig, stream=True))
