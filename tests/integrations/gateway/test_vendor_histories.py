"""Histories that began with a vendor, and replies that only some vendors give."""

from tests.integrations.gateway.conftest import SEARCH, WEATHER, user
from tests.support.models import Say


def test_the_vendors_own_tool_search_is_left_out(any_rig):
    weather = {"type": "function", "name": "weather", "parameters": WEATHER}
    items = [
        user("Rain?"),
        {"type": "tool_search_call", "call_id": "tsc_1", "execution": "server", "arguments": {}},
        {"type": "tool_search_output", "call_id": None, "execution": "server", "tools": [weather]},
        {"type": "function_call", "call_id": "call_1", "name": "weather", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "call_1", "output": "Dry."},
    ]
    any_rig.model.script = ["No."]
    assert any_rig.responses(input=items, tools=[SEARCH, {"type": "tool_search"}]).status_code == 200
    [asked] = any_rig.model.asked
    assert (asked.results, "weather" in asked.tools) == (["Dry."], True)


def test_thinking_with_a_budget_stays_in_an_open_tool_turn(make_rig):
    rig = make_rig("anthropic")
    rig.model.script = ["No."]

    def turn(signature, block):
        return {
            "role": "assistant",
            "content": [{"type": "thinking", "thinking": "", "signature": signature}, block],
        }

    history = [
        user("Hello."),
        turn("closed", {"type": "text", "text": "Hello."}),
        user("Rain?"),
        turn("open", {"type": "tool_use", "id": "toolu_1", "name": "weather", "input": {}}),
        user([{"type": "tool_result", "tool_use_id": "toolu_1", "content": "Dry."}]),
    ]
    reply = rig.messages(messages=history, thinking={"type": "enabled", "budget_tokens": 100})
    first = rig.model.requests[0].body
    assert (b'"open"' in first, b'"closed"' in first) == (True, False)
    # This model did not sign it, and is asked again without.
    assert reply.json()["content"][-1]["text"] == "No."


def test_the_stop_sequence_is_reported(make_rig):
    rig = make_rig("responses")
    rig.model.script = ["Steep it. END Or not."]
    reply = rig.messages(stop_sequences=["Or", "END"]).json()
    assert (reply["stop_reason"], reply["stop_sequence"]) == ("stop_sequence", "END")

    rig = make_rig("anthropic")
    ending = {"type": "message_delta", "delta": {"stop_reason": "stop_sequence", "stop_sequence": "END"}}
    rig.model.script = [Say(events=[ending])]
    assert rig.messages(stop_sequences=["END"]).json()["stop_sequence"] == "END"
