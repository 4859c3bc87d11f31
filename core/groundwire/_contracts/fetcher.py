"""The contract of a fetcher."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, Protocol, TypeVar

import attrs

from groundwire._contracts.service import HttpService, ServiceSettings
from groundwire._types.results import Document


@attrs.frozen(kw_only=True)
class Download:
    """A reply, for the core to read."""

    url: str
    body: bytes = b""
    status: int = 200

    headers: Mapping[str, str] = attrs.field(factory=dict)
    """With lower-case names. `content-type` guides the reading, and the caching headers the cache.
    Repeats are joined by commas, and those of `set-cookie` by line breaks.
    """

    document: Document | None = None
    """Given instead of a body by a fetcher that has read the page itself."""

    usd: float | None = None
    """What the service says that the request cost."""

    @property
    def size(self) -> int:
        """The length of the document, or else of the body."""
        return len(self.document.content if self.document else self.body)

    @property
    def redirect(self) -> str | None:
        """Where the reply points, if it is a redirect."""
        return self.headers.get("location") if self.status in (301, 302, 303, 307, 308) else None


class Gate(Protocol):
    """A fetcher's way to the web, under the caller's address rules, domain policy, pacing and size cap."""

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
    async def fetch(self, request: PageRequest) -> Download:
        """Return the page, or raise a `FetchError` or a `ProviderError`."""
