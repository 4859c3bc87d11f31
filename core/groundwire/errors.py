"""Every error that groundwire raises, grouped by what the caller can do next.

GroundwireError
├── ConfigError             fix the settings or the installation
│   ├── PluginError
│   └── MissingExtra
├── InvalidRequest          fix the call
├── Refused                 the operator said no; asking again will not help
│   ├── PolicyRefused
│   │   ├── AddressRefused
│   │   └── UnknownUrl
│   ├── BudgetExceeded
│   └── NotCached
├── ProviderError           a service failed; `retryable` says whether waiting may help
│   ├── BadKey
│   ├── NoCredit
│   ├── Throttled
│   ├── BadRequest
│   └── Outage
├── FetchError              try another page
│   ├── Unreachable
│   ├── HttpError
│   ├── TooLarge
│   └── UnreadablePage
│       ├── NeedsBrowser
│       ├── LoginRequired
│       ├── ConsentRequired
│       └── UnsupportedContent
├── DeadlineExceeded        try again, or allow more time
├── StoreError              repair the record store
├── ModelError              a model's endpoint failed
│   ├── ContextFull         shorten the history
│   └── QuotaSpent          top up the account
└── ConversionError         a history holds something that the target protocol cannot
"""

from typing import Any, ClassVar


class GroundwireError(Exception):
    """The root of the tree."""

    code: ClassVar[str] = "error"
    """A stable name for records, metrics and JSON output."""


class ConfigError(GroundwireError):
    """A setting is missing, misspelt or cannot be honoured."""

    code = "config"


class PluginError(ConfigError):
    """A plugin breaks the rules of the hooks, or the one that was asked for does not load."""

    code = "plugin"


class MissingExtra(ConfigError, ImportError):
    """A feature needs a package that is installed with one of groundwire's extras."""

    code = "missing_extra"


class InvalidRequest(GroundwireError, ValueError):
    """An argument is unusable."""

    code = "invalid_request"


class Refused(GroundwireError):
    """The operator's rules do not allow the call."""

    code = "refused"


class PolicyRefused(Refused):
    """Web access is off, or the domain or URL is not allowed."""

    code = "policy"


class AddressRefused(PolicyRefused):
    """The URL leads to an address that is not public."""

    code = "address"


class UnknownUrl(PolicyRefused):
    """Under `known_urls_only`, neither the user nor a tool result gave the URL."""


class BudgetExceeded(Refused):
    """The call would pass a cap."""

    code = "budget"


class NotCached(Refused):
    """Only the cache may answer, and it does not hold this."""

    code = "not_cached"


class ProviderError(GroundwireError):
    """A search or reading service failed. Raised as itself when several failed in different ways."""

    code = "provider"
    retryable: ClassVar[bool] = False

    def __init__(self, message: str, *, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        """Seconds that the service asked us to wait."""


class BadKey(ProviderError):
    """The service does not accept the key."""

    code = "bad_key"


class NoCredit(ProviderError):
    """The account's credit or quota is spent."""

    code = "no_credit"


class Throttled(ProviderError):
    """Too many requests for now."""

    code = "throttled"
    retryable = True


class BadRequest(ProviderError):
    """The service refuses this request, and would again."""

    code = "bad_request"


class Outage(ProviderError):
    """The service is down, unreachable or answering nonsense."""

    code = "outage"
    retryable = True


class FetchError(GroundwireError):
    """A page could not be had."""

    code = "fetch"

    retryable = False
    """Whether the failure is of a kind that passes, such as a 503 or a reset."""

    retry_after: float | None = None
    """Seconds that the site asked us to wait."""


class Unreachable(FetchError):
    """No whole reply came: the name, the connection or the redirects failed."""

    code = "unreachable"


class HttpError(FetchError):
    """The site answered with an error status."""

    code = "http_error"

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class TooLarge(FetchError):
    """The page is past a limit of size or nesting."""

    code = "too_large"


class UnreadablePage(FetchError):
    """Something came, but it is not the page's text."""

    code = "unreadable"

    leads: tuple[Any, ...] = ()
    """Where the reply says that its content is."""


class NeedsBrowser(UnreadablePage):
    """A JavaScript shell or a bot challenge came instead of the page; another fetcher may do better."""

    code = "needs_browser"


class LoginRequired(UnreadablePage):
    """A login wall came instead of the page."""

    code = "login_required"


class ConsentRequired(UnreadablePage):
    """A wall that asks for consent to cookies or tracking came instead of the page."""

    code = "consent_required"

    MESSAGE = (
        "The site shows a consent wall, about cookies or privacy, instead of the page. Try another source."
    )


class UnsupportedContent(UnreadablePage):
    """An image, an archive, a scanned PDF or something else without text."""

    code = "unsupported_content"


class DeadlineExceeded(GroundwireError, TimeoutError):
    """The whole call took longer than its timeout."""

    code = "timeout"


class StoreError(GroundwireError):
    """Records or spend could not be read or written."""

    code = "store"


class ModelError(GroundwireError):
    """A model's endpoint refused a request or broke its protocol."""

    code = "model"

    def __init__(
        self,
        message: str,
        status: int | None = None,
        *,
        vendor_code: str | None = None,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        """The HTTP status, or the one that the failure amounts to: a refused key is always a 401 or a 403."""

        self.vendor_code = vendor_code
        """The server's own name for the failure, such as `model_not_found`."""

        self.retry_after = retry_after
        """Seconds after which another try may help."""


class ContextFull(ModelError):
    """The request does not fit the model's window. A size that the server did not state is None."""

    code = "context_full"

    def __init__(
        self,
        message: str,
        status: int | None = None,
        *,
        vendor_code: str | None = None,
        window: int | None = None,
        tokens: int | None = None,
        output_tokens: int | None = None,
    ) -> None:
        super().__init__(message, status, vendor_code=vendor_code)
        self.window = window
        """The most tokens that the model takes."""

        self.tokens = tokens
        """The request's size. It is a lower bound where the server stops counting, as vLLM does."""

        self.output_tokens = output_tokens
        """How many of `tokens` are the room that the request kept for the reply."""


class QuotaSpent(ModelError):
    """The credit or quota of the model's account is spent, so asking again will not help."""

    code = "quota_spent"


class ConversionError(GroundwireError, ValueError):
    """A message is malformed, or cannot be carried to the target protocol."""

    code = "conversion"
