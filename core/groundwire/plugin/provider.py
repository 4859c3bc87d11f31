"""The contract of a search provider."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeVar

import attrs

from groundwire.plugin.service import HttpService, ServiceSettings

if TYPE_CHECKING:
    from groundwire.plugin.fetcher import Download


@attrs.frozen(kw_only=True)
class Location:
    """Where the user is, roughly."""

    country: str | None = None
    """An upper-case ISO 3166 code, such as `DE`."""

    region: str | None = None
    city: str | None = None

    timezone: str | None = None
    """An IANA name, such as `Europe/Berlin`."""


@attrs.frozen
class Query:
    """A search in neutral terms. A provider is given only the filters that it declared it can apply."""

    text: str
    count: int = 5
    freshness_days: int | None = None

    allowed_domains: tuple[str, ...] = ()
    """Lower-case ASCII host names; each covers its subdomains."""

    blocked_domains: tuple[str, ...] = ()

    language: str | None = None
    """A lower-case BCP 47 tag, such as `de` or `zh-tw`."""

    location: Location | None = None

    seconds: float = attrs.field(default=math.inf, eq=False)
    """The time left for this attempt, after which it is cancelled."""

    page: int = 1
    """Which page of hits, for a provider that declares more than one."""


@attrs.frozen(kw_only=True)
class Hit:
    """One result as the provider gave it. The core cleans, filters and merges hits."""

    url: str
    title: str = ""
    snippet: str = ""

    published_at: datetime | None = None
    """Timezone-aware, and only where the provider states it."""

    min_age: timedelta | None = None
    """Where the provider gives only an age, such as "3 days ago". It serves the freshness filter."""


@attrs.frozen
class Found:
    """Hits, for a provider that has more to say than a list."""

    hits: Sequence[Hit]

    notes: Sequence[str] = ()
    """What the reader of the results should know."""

    usd: float | None = None
    """What the service says that the request cost."""


@attrs.frozen(kw_only=True)
class Capabilities:
    """Which filters a provider applies itself, its limits and its list price."""

    max_count: int | None = None
    """The most hits that can be asked for; None where the service takes no count."""

    pages: int = 1
    """How many pages may be asked for while the filters leave too few hits."""

    freshness: Literal["days"] | tuple[int, ...] = ()
    """`"days"` for any number of days, else the windows on offer in days, rising."""

    allowed_domains: int = 0
    """How many can be sent."""

    blocked_domains: int = 0

    both_domain_lists: bool = True
    language: bool = False
    location: bool = False
    max_query_chars: int = 2000

    plain_text: bool = False
    """Titles and snippets are text or Markdown, and never HTML, so even `<b>` and `</b>` are shown."""

    usd_per_call: float = 0.0

    rate_per_second: float = 0.0
    """The vendor's stated limit for a key; 0 for none."""

    burst: int = 1
    """How many requests may leave together, where the vendor counts over a longer window than a second."""

    timeout: float | None = None
    """Seconds for the whole call, for a service that needs more than the default allows."""

    local: bool = False
    """It searches this machine: results are not cached or counted, and `open` reads its hits."""


@attrs.frozen(kw_only=True)
class ProviderSettings(ServiceSettings):
    """What every `[providers.NAME]` table takes. Subclass it to add options."""

    store_results: bool = True
    """False keeps titles and snippets out of the cache and the records."""


S = TypeVar("S", bound=ProviderSettings)


class SearchProvider(HttpService[S], ABC):
    """Translates a query for one service, and its reply into hits."""

    Settings: ClassVar[type[Any]] = ProviderSettings
    capabilities: Capabilities = Capabilities()

    @abstractmethod
    async def search(self, query: Query) -> Sequence[Hit] | Found:
        """Make one request. Return nothing for no hits; raise a `ProviderError` for a failure."""

    def adapt(self, query: Query) -> Query:
        """Drop the filter values that the service lacks, such as a language missing from its list."""
        return query

    def query_fits(self, text: str) -> bool:
        """Say whether the service takes this text whole. The core shortens it until it does."""
        return len(text) <= self.capabilities.max_query_chars

    def price(self, query: Query) -> float:
        """Return the list price of this request in dollars."""
        return self.capabilities.usd_per_call

    async def open(self, url: str) -> "Download | None":
        """Read one of a local provider's own hits; None for any other URL."""
        return None
