"""Errors, in the format of the front that was called."""

import logging
import math
import re
import traceback

import attrs

import groundwire
from groundwire.history import Json
from groundwire.serving import Rejected

log = logging.getLogger("groundwire.gateway")

# The first match wins.
_STATUSES: tuple[tuple[type[Exception], int], ...] = (
    (groundwire.InvalidRequest, 400),
    (groundwire.ConversionError, 400),
    (groundwire.BudgetExceeded, 402),
    (groundwire.NotCached, 404),
    (groundwire.Refused, 403),
    (groundwire.Throttled, 429),
    (groundwire.UnreadablePage, 422),
    (groundwire.TooLarge, 422),
    (groundwire.ProviderError, 502),
    (groundwire.FetchError, 502),
    (groundwire.DeadlineExceeded, 504),
)

# Others become 502: an upstream's 401 or 404 is the operator's fault, and must not look like the client's.
_UPSTREAM_STATUSES = {400: 400, 413: 413, 422: 400, 429: 429, 503: 503, 529: 529}

# Codex acts on these codes, and Claude Code on these words.
_CONTEXT_CODE, _QUOTA_CODE = "context_length_exceeded", "insufficient_quota"
_CONTEXT_WORDS, _QUOTA_WORDS = "prompt is too long", "Your credit balance is too low"
_OUTPUT_WORDS = "input length and `max_tokens` exceed context limit"

_TAVILY_PLAN_LIMIT = 432

# Vendors quote both ends of a key that they refuse, and LiteLLM its hash too.
_PART_OF_A_KEY = re.compile(r"(?<![\w-])[\w-]*+(?:\*{3,}+|\.{3})[\w-]++|\b[0-9a-f]{64}\b")

_ANTHROPIC_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
    529: "overloaded_error",
}


@attrs.frozen
class Failure:
    """Why a request was not served."""

    status: int
    code: str
    message: str
    headers: dict[str, str] = attrs.field(factory=dict)

    cue: str = ""
    """The words that clients of the Messages front look for."""

    @classmethod
    def of(cls, error: Exception, web: groundwire.Web) -> "Failure":
        """Describe an error for a client, and log it if it is the operator's to mend."""
        if not isinstance(error, groundwire.GroundwireError):
            log.error("A request failed: %s", web.redact("".join(traceback.format_exception(error))))
            return cls(500, "server_error", f"The gateway failed ({type(error).__name__}). See its log.")
        status, message = _status(error), web.redact(str(error))
        if isinstance(error, groundwire.ModelError) and error.status in (401, 403):
            message = _PART_OF_A_KEY.sub("[hidden]", message)
        is_spent = isinstance(error, groundwire.QuotaSpent)
        if is_spent or (status >= 500 and not isinstance(error, groundwire.FetchError)):
            log.warning("%s", message)
        if is_spent:
            return cls(status, _QUOTA_CODE, message, {"x-should-retry": "false"}, _QUOTA_WORDS)
        if isinstance(error, groundwire.ContextFull):
            return cls(status, _CONTEXT_CODE, message, cue=_too_long(error))
        if not isinstance(error, groundwire.ModelError) or status == 502:
            return cls(status, error.code, message)
        wait = {"retry-after": str(math.ceil(error.retry_after))} if error.retry_after else {}
        return cls(status, error.vendor_code or error.code, message, wait)

    @property
    def ends_the_work(self) -> bool:
        """Whether a client has to do something else than to ask again."""
        return self.code in (_CONTEXT_CODE, _QUOTA_CODE)

    def status_at(self, path: str) -> int:
        """Return the status on which clients of this path raise the right exception."""
        return _TAVILY_PLAN_LIMIT if self.status == 402 and path.startswith("/tavily") else self.status

    def body(self, path: str) -> Json:
        """Return the error as clients of this path expect it."""
        if path.startswith("/tavily"):
            return {"detail": {"error": self.message}}
        if path.startswith("/searxng"):
            return {"error": self.message}
        return self.for_anthropic() if path.startswith("/v1/messages") else self.for_openai()

    def for_anthropic(self) -> Json:
        usual = "api_error" if self.status >= 500 else "invalid_request_error"
        kind = "billing_error" if self.code == _QUOTA_CODE else _ANTHROPIC_TYPES.get(self.status, usual)
        message = f"{self.cue}. {self.message}" if self.cue else self.message
        return {"type": "error", "error": {"type": kind, "message": message}}

    def for_openai(self) -> Json:
        kind = "server_error" if self.status >= 500 else "invalid_request_error"
        kind = self.code if self.code == _QUOTA_CODE else kind
        return {"error": {"message": self.message, "type": kind, "param": None, "code": self.code}}

    def as_openai_event(self, number: int = 0) -> Json:
        # The protocol has the fields at the top, but the SDK raises only if they are under `error`.
        nested = self.for_openai()
        return {**nested["error"], **nested, "type": "error", "sequence_number": number}

    def in_response(self) -> Json:
        """Return the `error` of a failed response."""
        usual = {400: "invalid_prompt", 429: "rate_limit_exceeded"}.get(self.status, "server_error")
        return {"code": self.code if self.ends_the_work else usual, "message": self.message}


def is_worded_for_clients(error: groundwire.ModelError, protocol: str) -> bool:
    """Say whether clients of the model's own protocol would recognise this full context or spent quota."""
    if protocol == "anthropic":
        return any(words in str(error) for words in (_CONTEXT_WORDS, _OUTPUT_WORDS, _QUOTA_WORDS))
    return error.vendor_code in (_CONTEXT_CODE, _QUOTA_CODE)


def _too_long(error: groundwire.ContextFull) -> str:
    window, tokens, output = error.window, error.tokens, error.output_tokens
    if not (window and tokens):
        return _CONTEXT_WORDS
    words = f"{_CONTEXT_WORDS}: {tokens} tokens > {window} maximum"
    # Where the input alone would fit, Claude Code asks for a shorter reply instead of compacting.
    if output and tokens - output < window:
        return f"{words}; {_OUTPUT_WORDS}: {tokens - output} + {output} > {window}"
    return words


def _status(error: groundwire.GroundwireError) -> int:
    if isinstance(error, Rejected):
        return error.status
    if isinstance(error, groundwire.ContextFull):
        return 400
    if isinstance(error, groundwire.QuotaSpent):
        return error.status if error.status in (400, 402) else 429
    if isinstance(error, groundwire.ModelError):
        return _UPSTREAM_STATUSES.get(error.status or 0, 502)
    return next((status for kind, status in _STATUSES if isinstance(error, kind)), 500)
