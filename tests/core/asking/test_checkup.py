"""`check_model` names the layer that fails."""

import pytest

from groundwire import check_model
from tests.support.models import PROTOCOLS, MockModel, Say, researcher


def counted(tokens):
    choice = {"message": {"role": "assistant", "content": "No idea."}, "finish_reason": "stop"}
    return Say(body={"choices": [choice], "usage": {"prompt_tokens": tokens}})


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_sound_model_passes_without_a_search(world, protocol):
    check = check_model(world.web, protocol)
    assert (check.ok, len(check.passed), world.provider.requests) == (True, 4, [])
    assert check.as_dict()["ok"] is True


@pytest.mark.parametrize(
    ("script", "fail", "layer", "passed", "says"),
    [
        ([], [404], "api", 0, "HTTP 404"),
        ([], [None, (400, "tools are not enabled")], "api", 1, "With tools"),
        (["OK", Say("", stop="tool_calls")], [], "gateway", 1, "dropped"),
        (["OK", '<tool_call>{"name": "search"}</tool_call>'], [], "gateway", 1, "came as text"),
        ([counted(9), counted(30), counted(30)], [], "gateway", 1, "do not reach"),
        ([counted(9), counted(150), counted(30)], [], "model", 1, "without calling"),
        (["OK", Say(calls=[("web_search", "{")])], [], "model", 1, "unusable"),
        (["OK", researcher, "No idea."], [], "gateway", 2, "stream = false"),
        (["OK", researcher, researcher, "No idea."], [], "model", 3, "does not use"),
    ],
)
def test_each_fault_is_put_down_to_its_layer(make_web, script, fail, layer, passed, says):
    with MockModel("chat", script, fail=fail) as mock:
        check = check_model(make_web(models={"m": mock.settings}), "m")
    assert (check.layer, len(check.passed)) == (layer, passed)
    assert says in check.message


def test_a_missing_key_is_a_fault_of_the_settings(make_web):
    check = check_model(make_web(), "deepseek")
    assert (check.layer, "DEEPSEEK_API_KEY" in check.message) == ("settings", True)
