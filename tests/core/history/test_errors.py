"""Errors keep their server's words and their kind, and a failed reply is never an answer."""

import pickle

import pytest

from groundwire import ContextFull, ModelError, QuotaSpent
from groundwire.plugin import model_error
from tests.support.models import PROTOCOLS, MockModel, Say

LENGTH = "This model's maximum context length is 8192 tokens"
FULL = {
    "openai": (f"{LENGTH}. However, your messages resulted in 9000 tokens.", 8192, 9000, None),
    "openai responses": ("Your input exceeds the context window of this model.", None, None, None),
    "openai limit": (
        "Input tokens exceed the configured limit of 8,192 tokens. Your messages resulted in 9,000 tokens.",
        *(8192, 9000, None),
    ),
    "anthropic": ("prompt is too long: 9000 tokens > 8192 maximum", 8192, 9000, None),
    "anthropic reply": (
        "input length and `max_tokens` exceed context limit: 8000 + 1000 > 8192",
        8192,
        9000,
        1000,
    ),
    "gemini": (
        "The input token count (9000) exceeds the maximum number of tokens allowed (8192).",
        *(8192, 9000, None),
    ),
    "bedrock": ("Input is too long for requested model.", None, None, None),
    "bedrock nova": (
        "Input Tokens Exceeded: Number of input tokens exceeds maximum length.",
        None,
        None,
        None,
    ),
    "mistral": (
        "Prompt contains 9000 tokens, too large for model with 8192 maximum context length",
        *(8192, 9000, None),
    ),
    "groq": ("Please reduce the length of the messages or completion.", None, None, None),
    "openrouter": (
        f"{LENGTH}. However, you requested about 9000 tokens (9000 of text input).",
        8192,
        9000,
        None,
    ),
    "deepseek": (
        f"{LENGTH}. However, you requested 9000 tokens (8000 in the messages, 1000 in the completion).",
        *(8192, 9000, 1000),
    ),
    "xai": (
        "This model's maximum prompt length is 8192 but the request contains 9000 tokens.",
        8192,
        9000,
        None,
    ),
    "kimi": ("Your request exceeded model token limit: 8192 (requested: 9000)", 8192, 9000, None),
    "vllm": (
        f"{LENGTH}. However, you requested 1000 output tokens and your prompt contains at least 7193 input "
        "tokens, for a total of at least 8193 tokens.",
        *(8192, 8193, None),
    ),
    "vllm reply": (
        f"{LENGTH} and your request has 8000 input tokens (1000 > 8192 - 8000).",
        8192,
        9000,
        1000,
    ),
    "vllm engine": (
        "The decoder prompt (length 9000) is longer than the maximum model length of 8192.",
        *(8192, 9000, None),
    ),
    "sglang": (
        "The input (9000 tokens) is longer than the model's context length (8192 tokens).",
        8192,
        9000,
        None,
    ),
    "llama.cpp": ("request (9000 tokens) exceeds the available context size (8192 tokens)", 8192, 9000, None),
    "llama.cpp midway": ("Context size has been exceeded.", None, None, None),
    "ollama": ("the prompt is longer than the context length currently available", None, None, None),
    "ollama cloud": ("prompt too long; exceeded max context length by 808 tokens", None, None, None),
    "lm studio": ("Cannot truncate prompt with n_keep (9000) >= n_ctx (8192)", 8192, 9000, None),
    "lm studio, older": (
        "Trying to keep the first 9000 tokens when context the overflows. However, the model is loaded with "
        "context length of only 8192 tokens, which is not enough.",
        *(8192, 9000, None),
    ),
}


@pytest.fixture
def ask(make_web):
    def ask(model):
        web = make_web(models={"m": {**model.settings, "retries": 1}})
        return web.conversation().ask("tea?", model="m")

    return ask


@pytest.mark.parametrize("status", [400, 500, None])
@pytest.mark.parametrize("server", FULL)
def test_a_full_context_is_known_with_its_sizes(server, status):
    words, *sizes = FULL[server]
    error = pickle.loads(pickle.dumps(model_error({"error": {"message": words}}, status)))
    assert isinstance(error, ContextFull)
    assert [error.window, error.tokens, error.output_tokens] == sizes
    assert words in str(error)


@pytest.mark.parametrize(
    ("status", "error", "kind"),
    [
        (400, {"message": "Too much.", "type": "too_many_prompt_tokens"}, ContextFull),
        (400, {"message": "Provider returned error", "metadata": {"raw": "prompt is too long"}}, ContextFull),
        (429, {"message": "Check your plan.", "code": "insufficient_quota"}, QuotaSpent),
        (402, {"message": "This request requires more credits, or fewer max_tokens."}, QuotaSpent),
        (400, {"message": "Your credit balance is too low to access the API."}, QuotaSpent),
        (429, {"message": "You exceeded your current quota.", "status": "RESOURCE_EXHAUSTED"}, ModelError),
        (429, {"message": "Too many input tokens a minute. Reduce the length of the messages."}, ModelError),
        (
            400,
            {"message": "max_tokens: 90000 > 64000, the maximum allowed number of output tokens"},
            ModelError,
        ),
        (400, {"message": "Invalid 'tools[0].name': string too long."}, ModelError),
        (422, {"detail": [{"msg": "Extra inputs", "input": "prompt is too long"}]}, ModelError),
    ],
)
def test_kinds_are_told_apart(status, error, kind):
    assert type(model_error({"error": error}, status)) is kind


@pytest.mark.parametrize(
    "body",
    [
        {"object": "error", "message": {"detail": [{"loc": ["body", "seed"], "msg": "No kettle."}]}},
        {"error": {"message": "Provider returned error", "metadata": {"raw": '{"error": "No kettle."}'}}},
        [{"error": {"code": 400, "message": "No kettle.", "status": "INVALID_ARGUMENT"}}],
        {"error": "Bad Request", "message": "No kettle."},
    ],
)
def test_nested_words_are_kept(ask, body):
    with MockModel("chat", fail=[(400, body)]) as model, pytest.raises(ModelError, match="No kettle"):
        ask(model)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_ask_raises_a_full_context(ask, protocol):
    with MockModel(protocol) as model:
        model.window = 10
        with pytest.raises(ContextFull, match="The model 'm' answered HTTP 400") as raised:
            ask(model)
    assert raised.value.window == (None if protocol == "responses" else 10)


@pytest.mark.parametrize(
    ("fault", "kind"), [((429, "Insufficient balance"), QuotaSpent), ((500, FULL["groq"][0]), ContextFull)]
)
def test_what_waiting_cannot_cure_is_not_tried_again(ask, fault, kind):
    with MockModel("chat", fail=[fault]) as model, pytest.raises(kind):
        ask(model)
    assert len(model.requests) == 1


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize(
    "frame", ['{}\n\nerror: {"error": {"message": "%s"}}', "{}\n\nevent: error\ndata: %s"]
)
def test_an_error_in_a_stream_keeps_its_kind(ask, protocol, frame):
    with MockModel(protocol, [Say(events=[frame % FULL["llama.cpp"][0]])]) as model:
        with pytest.raises(ContextFull) as raised:
            ask(model)
        assert raised.value.tokens == 9000


@pytest.mark.parametrize("reason", ["error", "abort", "network_error", "insufficient_system_resource"])
def test_a_failed_reply_is_no_answer(ask, reason):
    with MockModel("chat", [Say("Half an", stop=reason)]) as model, pytest.raises(ModelError, match=reason):
        ask(model)


@pytest.mark.parametrize(
    ("protocol", "reason", "stop"),
    [
        ("chat", "model_length", "length"),
        ("chat", "content_filter: RECITATION", "refusal"),
        ("anthropic", "pause_turn", "length"),
        ("chat", "eos", "answered"),
    ],
)
def test_a_cut_reply_says_so(ask, protocol, reason, stop):
    with MockModel(protocol, [Say("Half an", stop=reason)]) as model:
        assert ask(model).stop == stop


@pytest.mark.parametrize(
    ("protocol", "reason", "stop"),
    [
        ("gemini", "CONTINUATION", "length"),
        ("gemini", "TOO_MANY_TOOL_CALLS", "failed"),
        ("gemini", "MALFORMED_RESPONSE", "failed"),
        ("gemini", "SAFETY", "refusal"),
        ("bedrock", "malformed_model_output", "failed"),
        ("chat", "error", "failed"),
    ],
)
def test_a_turn_says_why_it_stopped(make_web, protocol, reason, stop):
    said = [{"text": "Half an"}]
    reply = {
        "gemini": {"candidates": [{"content": {"parts": said}, "finishReason": reason}]},
        "bedrock": {"output": {"message": {"role": "assistant", "content": said}}, "stopReason": reason},
        "chat": {"choices": [{"message": {"content": "Half an"}, "finish_reason": reason}]},
    }[protocol]
    assert make_web().conversation().tools(protocol).run(reply).stop == stop


def test_a_garbled_call_is_asked_for_once_more(ask):
    garbled = (400, {"error": {"code": "tool_use_failed", "message": "missing properties: 'query'"}})
    with MockModel("chat", ["Steep it."], fail=[garbled]) as model:
        assert ask(model).text == "Steep it."
        assert "missing properties" in model.asked[-1].question
    with (
        MockModel("chat", fail=[garbled] * 3) as model,
        pytest.raises(ModelError, match="missing properties"),
    ):
        ask(model)
    assert len(model.requests) == 2
