"""From what a model's server says of a failure to the kind of that failure."""

import re
from typing import Any

from groundwire._contracts.service import dig, error_codes, error_text
from groundwire.errors import ContextFull, ModelError, QuotaSpent

_LONGEST_ACCOUNT = 20_000


class GarbledCall(ModelError):
    """The server could not read the call that its model wrote. Another try may give a good one."""


def _any_of(*wordings: str) -> re.Pattern[str]:
    return re.compile("|".join(wordings), re.IGNORECASE)


_GARBLED_CALL = _any_of(
    "tool_use_failed",  # Groq
    "error parsing tool call",  # Ollama
    "failed to parse (tool call arguments|input at pos)",  # llama.cpp
)
_CONTEXT_FULL = _any_of(
    "context_length_exceeded|too_many_prompt_tokens|exceed_context_size|model_context_window_exceeded",
    "(prompt|input|all messages) (is )?too long",  # Anthropic, Bedrock, Ollama, Perplexity
    "maximum (context|prompt|model) length",  # OpenAI, DeepSeek, OpenRouter, Mistral, vLLM, xAI
    "(exceed(s|ed)?|(longer|greater|larger) than) .{0,30}context (window|length|size|limit)",
    "context (window|length|size) (has been |was |is )?exceed",  # llama.cpp, MiniMax
    "(input|prompt) token.{0,30} exceeds? the (maximum|(configured )?limit)",  # Gemini, OpenAI, Copilot
    "input tokens exceeded|too many input tokens",  # Bedrock
    "reduce the length of the messages",  # Groq
    r"model is loaded with context length of only|n_keep.{0,12}>= n_ctx",  # LM Studio
    "exceeded model token limit",  # Kimi
)
_QUOTA_SPENT = _any_of(
    "insufficient[_ ](quota|balance|credits)",  # OpenAI, DeepSeek, OpenRouter
    "billing_error|credit balance is too low|reached your specified .{0,12}API usage limits",  # Anthropic
    "billing_hard_limit_reached|exceeded_current_quota_error",  # OpenAI, Kimi
    "used all available credits",  # xAI
)

# Gemini and xAI say this with a 400.
_BAD_KEY = _any_of("(incorrect|invalid) api.key", "api.key (not valid|expired)", "pass a valid api key")

# Of each number, the first wording that has it counts.
_SIZES = [
    re.compile(wording.replace("#", r"\d[\d,]{0,12}"), re.IGNORECASE)
    for wording in (
        r"context limit: (?P<input>#) \+ (?P<output>#) > (?P<window>#)",
        r"too long: (?P<tokens>#) tokens > (?P<window>#)",
        r"n_keep\W+(?P<tokens>#)\W+n_ctx\W+(?P<window>#)",
        r"\((?P<output>#) > (?P<window>#) - (?P<input>#)\)",
        r"token limit: (?P<window>#) \(requested: (?P<tokens>#)",
        r"(?:context|prompt|model) (?:size|length|window) (?:is |of |of only )?\(?(?P<window>#)",
        r"(?:limit of |allowed \(?)(?P<window>#)",
        r"(?P<window>#) maximum context length",
        r"total of (?:at least )?(?P<tokens>#)",
        r"(?:requested|resulted in|contains|has|keep the first) (?:about )?(?P<tokens>#) (?:input )?tokens",
        r"(?:request|input|token count|prompt|requested tokens) (?:of |\((?:length )?)(?P<tokens>#)",
        r"(?P<output>#) (?:in|for) the (?:completion|output)",
        r"requested (?P<output>#) output tokens and your prompt contains # input tokens",
    )
]

_STATUSES = {
    "invalid_request_error": 400,
    "invalid_prompt": 400,
    "authentication_error": 401,
    "invalid_api_key": 401,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "api_error": 500,
    "server_error": 500,
    "server_is_overloaded": 503,
    "overloaded_error": 529,
}


def model_error(body: Any, status: int | None = None) -> ModelError:
    """Return the error for a failed reply's body or an error event. Without a status, the body tells it.

    Its message is the rest of a sentence that begins with the model's name.
    """
    body = body[0] if isinstance(body, list) and body else body  # Gemini's compatible endpoint
    words, codes = error_text(body)[:_LONGEST_ACCOUNT], error_codes(body)
    message = f"answered HTTP {status}: {words}" if status else f"reported an error: {words}"
    status = status or next(filter(None, map(_status_of, [dig(body, "error.status_code"), *codes])), None)
    code = next((code for code in codes if re.fullmatch(r"[a-zA-Z][\w.-]{0,63}", code)), None)
    said = " ".join([*codes, words])
    if _GARBLED_CALL.search(said):
        return GarbledCall(message, status, vendor_code=code)
    if status == 402 or _QUOTA_SPENT.search(said):
        return QuotaSpent(message, status, vendor_code=code)
    if status not in (401, 403, 429) and _CONTEXT_FULL.search(said):
        return ContextFull(message, status, vendor_code=code, **_sizes(words, body))
    return ModelError(message, 401 if status == 400 and _BAD_KEY.search(words) else status, vendor_code=code)


def _status_of(code: object) -> int | None:
    return int(str(code)) if re.fullmatch("[45][0-9][0-9]", str(code)) else _STATUSES.get(str(code))


def _sizes(words: str, body: Any) -> dict[str, int | None]:
    fields = {"window": dig(body, "error.n_ctx"), "tokens": dig(body, "error.n_prompt_tokens")}  # llama.cpp
    sizes = {name: size for name, size in fields.items() if isinstance(size, int)}
    for found in filter(None, (wording.search(words) for wording in _SIZES)):
        sizes = {name: int(size.replace(",", "")) for name, size in found.groupdict().items()} | sizes
    tokens = sizes["input"] + sizes["output"] if "input" in sizes else sizes.get("tokens")
    return {
        "window": sizes.get("window") or None,
        "tokens": tokens or None,
        "output_tokens": sizes.get("output"),
    }
