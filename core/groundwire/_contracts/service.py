"""The one HTTP path of plugins that call a JSON API."""

import json as lenient_json
from collections.abc import Mapping
from datetime import timedelta
from time import perf_counter
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar
from urllib.parse import SplitResult, quote, unquote, urlencode, urlsplit

import attrs
import msgspec

from groundwire._base.clean import one_line, shorten
from groundwire._base.dates import seconds_to_wait
from groundwire._base.keyless import Keyless
from groundwire._base.secrets import MASK
from groundwire._contracts.plugin import NotNegative, Plugin, Price
from groundwire.errors import BadKey, BadRequest, NoCredit, Outage, ProviderError, Throttled

if TYPE_CHECKING:
    import httpx

_LONGEST_QUOTATION = 200
_BY_STATUS = {401: BadKey, 402: NoCredit, 403: BadKey, 408: Outage, 429: Throttled}
_WORDING: Mapping[type[ProviderError], tuple[str, str]] = {
    BadKey: ("does not accept the key", "check its api_key, whose origin `groundwire doctor` shows"),
    NoCredit: ("has no credit or quota left", "top up the account or wait for the quota to renew"),
    Throttled: ("is getting too many requests", "wait a little, or lower its rate_per_second"),
    BadRequest: ("refused the request", "change the request or its options"),
    Outage: ("failed", "try again later"),
}


@attrs.frozen(kw_only=True)
class ServiceSettings(Keyless):
    """The settings that every service has."""

    api_key: str | None = attrs.field(default=None, repr=False)
    """Any setting with `repr=False` is treated as a secret."""

    base_url: str | None = None
    rate_per_second: NotNegative | None = None
    usd_per_call: Price | None = None


S = TypeVar("S", bound=ServiceSettings)


class HttpService(Plugin[S]):
    """A plugin that talks to a service that the operator chose."""

    Settings: ClassVar[type[Any]] = ServiceSettings

    base_url: ClassVar[str] = ""
    """Scheme and host of the real service."""

    needs_key: ClassVar[bool] = False

    key_header: ClassVar[str | None] = None
    """The header in which `request` sends the key. In `Authorization` it goes as a bearer token."""

    errors: ClassVar[Mapping[str | int, type[ProviderError]]] = {}
    """What the service's error codes (text) and unusual statuses (numbers) mean. Codes come first."""

    advice: ClassVar[Mapping[type[ProviderError], str]] = {}
    """What to do about a kind of error, where the usual advice does not fit."""

    wait_field: ClassVar[str] = ""
    """The dotted path at which an error gives the seconds to wait, for when its headers do not."""

    stated_rate: float | None = None
    """Set it to the requests a second that the service's headers allow, and the core slows to that."""

    async def request(
        self,
        path: str,
        *,
        json: object = None,
        params: Mapping[str, object] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Any:
        """POST `json`, or GET without it, and return the decoded reply or raise what `failure` finds.

        Fields and parameters that are None are left out, and so are objects with no field left.
        """
        import httpx

        own = vars(self.context).get("http")  # A client that the plugin never asked for has nothing to add.
        sent = self._headers(headers or {}, own, has_body=json is not None)
        method, content = ("GET", b"") if json is None else ("POST", msgspec.json.encode(_without_none(json)))
        try:
            base, started = urlsplit(self.settings.base_url or self.base_url), perf_counter()
            url = _address(base, path, params or {})
            wire = None if base.username or own else self.context.transport
            if exchange := wire and getattr(wire(), "exchange", None):
                status, received, data = await exchange(method, url, sent, content)
                body, is_judged_here = _decode(data), type(self).failure is HttpService.failure
                if is_judged_here and status == 200 and body is not None and not self.is_error(body):
                    return body
                request = httpx.Request(method, url, headers=sent, content=content)
                reply = httpx.Response(status, headers=received, content=data, request=request)
                reply.elapsed = timedelta(seconds=perf_counter() - started)
            else:
                # A password left in the URL would reach httpx's errors.
                login = base.username and (unquote(base.username), unquote(base.password or ""))
                options: dict[str, Any] = {"auth": login} if login else {}
                if self.context.http.params:  # They would replace the URL's query.
                    options["params"] = httpx.URL(url).params
                reply = await self.context.http.request(
                    method, url, headers=sent, content=content, follow_redirects=False, **options
                )
                body = _decode(reply.content)
        except (ValueError, httpx.InvalidURL):
            raise BadRequest("has a base_url or a key that cannot be sent; check both") from None
        except httpx.HTTPStatusError as error:  # From a response hook. httpx has closed the body.
            status, sent_as = error.response.status_code, error.request
            reply, body = httpx.Response(status, headers=error.response.headers, request=sent_as), None
        except httpx.HTTPError as error:
            cause = str(error) or type(error).__name__
            advice = "check the network, any proxy and its base_url, or try again later"
            raise Outage(f"no reply came from {_host(base)} ({cause}); {advice}") from None
        if failure := self.failure(reply, body):
            raise failure
        return body

    def failure(self, reply: "httpx.Response", body: Any) -> ProviderError | None:
        """Judge a reply by `errors` and its status. Override it to read more; `body` is None if not JSON."""
        status = reply.status_code
        if reply.is_success and body is None:
            return Outage("answered with something other than JSON; check its base_url and any proxy")
        if reply.is_success and not self.is_error(body):
            return None
        if 300 <= status < 400:
            return BadRequest(f"redirected (HTTP {status}), which is never followed; check its base_url")
        return self.error(self.error_kind(status, body), reply, body)

    def is_error(self, body: Any) -> bool:
        """Say whether a body that came with a 200 is an error all the same."""
        return bool(dig(body, "error"))

    def error_kind(self, status: int, body: Any) -> type[ProviderError]:
        """Say which error a failed reply is."""
        marks: list[str | int] = [*error_codes(body), status]
        for mark in marks:
            if mark in self.errors:
                return self.errors[mark]
        return _BY_STATUS.get(status, BadRequest if 400 <= status < 500 else Outage)

    def error(self, kind: type[ProviderError], reply: "httpx.Response", body: Any) -> ProviderError:
        """Make an error that quotes the service's own words and says what to do."""
        what, advice = _WORDING.get(kind, _WORDING[Outage])
        is_plain = reply.headers.get("content-type", "").startswith("text/plain")
        said = reply.text if body is None and is_plain else error_text(body)
        # Secrets go before the cut, since half a key would no longer be recognised.
        for secret in (self.settings.api_key, reply.request.headers.get("authorization", "").split(" ")[-1]):
            if secret:
                said = said.replace(secret, MASK)
        said = shorten(one_line(said[: 10 * _LONGEST_QUOTATION]).rstrip("."), _LONGEST_QUOTATION)
        wait = seconds_to_wait(reply.headers, self.context.clock())
        if wait is None and isinstance(stated := dig(body, self.wait_field), int | float):
            wait = max(0, stated)
        return kind(
            f"{what} (HTTP {reply.status_code}{said and ': '}{said}); {self.advice.get(kind, advice)}",
            retry_after=wait,
        )

    def _headers(
        self, given: Mapping[str, str], client: "httpx.AsyncClient | None", has_body: bool
    ) -> dict[str, str]:
        """The call's headers win over the client's, and those over the usual ones."""
        usual = ("Accept", "Content-Type") if has_body else ("Accept",)
        unset = (name for name in usual if not client or client.headers.get(name, "*/*") == "*/*")
        sent = dict.fromkeys(unset, "application/json")
        if self.key_header and (key := self.settings.api_key):
            sent[self.key_header] = f"Bearer {key}" if self.key_header == "Authorization" else key
        replaced = set(map(str.lower, given))
        return {name: value for name, value in sent.items() if name.lower() not in replaced} | dict(given)


def _host(base: SplitResult) -> str:
    return base.netloc.rpartition("@")[2]


def _address(base: SplitResult, path: str, params: Mapping[str, object]) -> str:
    prefix = base.path
    # People give a base as their vendor's SDK takes it, ending in the "/v1" with which the path begins.
    for start in (index for index, character in enumerate(prefix) if character == "/"):
        if path == prefix[start:] or path.startswith(prefix[start:].rstrip("/") + "/"):
            prefix = prefix[:start]
            break
    given = {
        name: str(value).lower() if isinstance(value, bool) else value
        for name, value in params.items()
        if value is not None
    }
    query = urlencode(given, quote_via=quote)
    return f"{base.scheme}://{_host(base)}{prefix.rstrip('/')}{path}{query and '?'}{query}"


def _without_none(value: object) -> object:
    if isinstance(value, dict):
        return {
            n: kept
            for n, field in value.items()
            if field is not None and (kept := _without_none(field)) != {}
        }
    return [_without_none(item) for item in value] if isinstance(value, list) else value


def _decode(content: bytes) -> Any:
    try:
        try:
            return msgspec.json.decode(content)
        except ValueError:
            # Services cut snippets in the middle of a character, and one such must not lose the whole reply.
            return lenient_json.loads(content.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        return None


_CODE_FIELDS = ("error.code", "error.type", "error.status", "tag", "code")
_TEXT_FIELDS = ("error", "message", "msg", "detail")


def dig(body: Any, path: str) -> Any:
    """Return the value at a dotted path such as `web.results`, or None where the body has no such thing."""
    for name in path.split("."):
        body = body.get(name) if isinstance(body, dict) else None
    return body


def error_codes(body: Any) -> list[str]:
    """Return the error codes in a body, the most specific first."""
    return [str(code) for path in _CODE_FIELDS if isinstance(code := dig(body, path), str | int)]


def error_text(body: Any) -> str:
    """Return the service's own account of an error, with that of the service behind it."""
    cause = dig(body, "error.metadata.raw")  # OpenRouter
    cause = (_decode(cause.encode(errors="replace")) or cause) if isinstance(cause, str) else cause
    return ": ".join(filter(None, (_words(body), _words(cause)))) or next(iter(error_codes(body)), "")


def _words(said: Any, depth: int = 5) -> str:
    if isinstance(said, list) and depth:  # a validation error for each field
        return "; ".join(filter(None, (_words(fault, depth - 1) for fault in said)))
    if not (isinstance(said, dict) and depth):
        return said if isinstance(said, str) else ""
    accounts = (_words(said.get(name), depth - 1) for name in _TEXT_FIELDS)
    words = ": ".join(dict.fromkeys(filter(None, accounts)))
    return f"{'.'.join(map(str, place))}: {words}" if isinstance(place := said.get("loc"), list) else words
