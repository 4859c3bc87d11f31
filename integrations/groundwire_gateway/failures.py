"""Errors, in the format of the front that was called."""

import logging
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

    @classmethod
    def of(cls, error: Exception, web: groundwire.Web) -> "Failure":
        """Describe an error for a client, and log it if it is the operator's to mend."""
        if not isinstance(error, groundwire.GroundwireError):
            log.error("A request failed: %s", web.redact("".join(traceback.format_exception(error))))
            return cls(500, "server_error", f"The gateway failed ({type(error).__name__}). See its log.")
        failure = cls(_status(error), error.code, web.redact(str(error)))
        if failure.status >= 500 and not isinstance(error, groundwire.FetchError):
            log.warning("%s", failure.message)
        return failure

    def body(self, path: str) -> Json:
        """Return the error as clients of this path expect it."""
        return self.for_anthropic() if path.startswith("/v1/messages") else self.for_openai()

    def for_anthropic(self) -> Json:
        usual = "api_error" if self.status >= 500 else "invalid_request_error"
        kind = _ANTHROPIC_TYPES.get(self.status, usual)
        return {"type": "error", "error": {"type": kind, "message": self.message}}

    def for_openai(self) -> Json:
        kind = "server_error" if self.status >= 500 else "invalid_request_error"
        return {"error": {"message": self.message, "type": kind, "param": None, "code": self.code}}

    def as_openai_event(self, number: int = 0) -> Json:
        # The protocol has the fields at the top, but the SDK raises only if they are under `error`.
        nested = self.for_openai()
        return {**nested["error"], **nested, "type": "error", "sequence_number": number}


def _status(error: groundwire.GroundwireError) -> int:
    if isinstance(error, Rejected):
        return error.status
    if isinstance(error, groundwire.ModelError):
        return _UPSTREAM_STATUSES.get(error.status or 0, 502)
    return next((status for kind, status in _STATUSES if isinstance(error, kind)), 500)
