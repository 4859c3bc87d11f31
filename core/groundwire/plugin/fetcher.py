"""The contract of a fetcher."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, Protocol, TypeVar

import attrs

from groundwire.plugin.service import HttpService, ServiceSettings
from groundwire.reading.document import Document


@attrs.frozen(kw_only=True)
class Download:
    """A reply, for the core to read."""

    url: str
    body: bytes = b""
    status: int = 200

    headers: Mapping[str, str] = attrs.field(factory=dict)
    """With lower-case names. `content-type` guides the reading."""

    document: Document | None = None
    """Given instead of a body by a fetcher that has read the page itself."""


class Gate(Protocol):
    """A fetcher's way to the web, under the caller's address rules, domain policy, pacing and size cap."""

    async def get(self, url: str, headers: Mapping[str, str] | None = None) -> Download:
        """Make one request, without following a redirect."""


@attrs.frozen(kw_only=True)
class PageRequest:
    """One page to get."""

    url: str
    gate: Gate


S = TypeVar("S", bound=ServiceSettings)


class Fetcher(HttpService[S], ABC):
    """Gets one page."""

    third_party: ClassVar[bool] = False
    """It hands the URL to another service, so it is never given a private one."""

    @abstractmethod
    async def fetch(self, request: PageRequest) -> Download:
        """Return the page, or raise a `FetchError` or a `ProviderError`."""
