"""The contract of a fetcher."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, Protocol, TypeVar

import attrs

from groundwire._contracts.service import HttpService, ServiceSettings
from groundwire._types.documents import Download


class Gate(Protocol):
    """The HTTP client of a fetcher. It applies the caller's address rules, policy, pacing and size limit."""

    async def get(self, url: str, headers: Mapping[str, str] | None = None) -> Download:
        """Get a page, following redirects. A status of 304 says that the cached copy is still good."""

    async def send(
        self,
        url: str,
        headers: Mapping[str, str] | None = None,
        *,
        method: str = "GET",
        body: bytes = b"",
        part: bool = False,
    ) -> Download:
        """Make one request, without following a redirect. A `part` is something that the page asks for."""


@attrs.frozen(kw_only=True)
class PageRequest:
    """One page to get."""

    url: str
    gate: Gate

    seconds: float = 30
    """The time that is left. The core cancels the fetcher when it is up."""

    max_bytes: int = 32_000_000
    """The core refuses a larger page."""

    fresh: bool = False
    """The caller wants no cached copy, so a service should skip its own cache."""

    as_html: bool = False
    """The site gave Markdown for `Accept`, and now its HTML is wanted."""


S = TypeVar("S", bound=ServiceSettings)


class Fetcher(HttpService[S], ABC):
    """Gets one page."""

    third_party: ClassVar[bool] = False
    """It hands the URL to another service, so it is never given a private one."""

    usd_per_call: float = 0.0
    """The list price."""

    rate_per_second: float = 0.0
    """The vendor's stated limit; 0 for none."""

    @abstractmethod
    async def fetch(self, request: PageRequest) -> Download | None:
        """Return the page, or None to leave it to the next; or raise a `FetchError` or a `ProviderError`."""
