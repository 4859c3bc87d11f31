"""The one HTTP path of plugins that call a JSON API."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar
from urllib.parse import urlencode

import attrs
import msgspec

from groundwire.errors import BadKey, BadRequest, NoCredit, Outage, ProviderError, Throttled
from groundwire.plugin.base import Plugin

if TYPE_CHECKING:
    import httpx


@attrs.frozen(kw_only=True)
class ServiceSettings:
    """The settings that every service has."""

    api_key: str | None = attrs.field(default=None, repr=False)
    """Any setting with `repr=False` is treated as a secret."""

    base_url: str | None = None
    rate_per_second: float | None = None
    usd_per_call: float | None = None


S = TypeVar("S", bound=ServiceSettings)


class HttpService(Plugin[S]):
    """A plugin that talks to a service that the operator chose."""

    Settings: ClassVar[type[Any]] = ServiceSettings

    base_url: ClassVar[str] = ""
    """Scheme and host of the real service."""

    needs_key: ClassVar[bool] = False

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
        """POST `json`, or GET without it, and return the decoded reply or raise what `failure` finds."""
        import httpx

        url = (self.settings.base_url or self.base_url).rstrip("/") + path
        if params:
            url += "?" + urlencode({name: value for name, value in params.items() if value is not None})
        sent = {"Accept": "application/json", **(headers or {})}
        if json is not None:
            sent["Content-Type"] = "application/json"
        try:
            reply = await self.context.http.request(
                "GET" if json is None else "POST",
                url,
                headers=sent,
                content=None if json is None else msgspec.json.encode(json),
            )
        except httpx.HTTPError as error:
            raise Outage(f"could not be reached ({str(error) or type(error).__name__})") from None
        try:
            body = msgspec.json.decode(reply.content)
        except msgspec.DecodeError:
            body = None
        if failure := self.failure(reply, body):
            raise failure
        return body

    def failure(self, reply: "httpx.Response", body: Any) -> ProviderError | None:
        """Judge a reply by its status. Override it where the body knows better; `body` is None if not JSON."""
        status = reply.status_code
        if reply.is_success:
            return Outage("answered with something other than JSON") if body is None else None
        kinds = {401: BadKey, 403: BadKey, 402: NoCredit, 429: Throttled, 408: Outage}
        return kinds.get(status, Outage if status >= 500 else BadRequest)(f"HTTP {status}")
