"""The contract of a search provider, and the reading of its JSON into hits."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeVar

import attrs

from groundwire._base.clean import html_to_text
from groundwire._base.dates import parse_date
from groundwire._contracts.service import HttpService, ServiceSettings, dig, error_text
from groundwire._types.documents import Download
from groundwire._types.options import Location
from groundwire.errors import BadRequest, Outage, ProviderError

if TYPE_CHECKING:
    import httpx

# Where services list what is wrong with each field of a request.
_FAULT_LISTS = ("error.meta.errors", "error.detail.errors", "error.details", "details", "detail")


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

    page_text: bool = False
    """The hits will be read, so send each page's text too. Set only for a provider that declares it."""

    sites: tuple[str, ...] = ()
    """The allowed domains as `site:` gave them, some perhaps with a path, as in `a.example/docs`."""

    blocked_paths: tuple[str, ...] = ()
    """What `-site:` gave with a path. The core applies these."""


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

    text: str | None = None
    """The whole page as text or Markdown, where the query asked for `page_text` and the service had it."""


@attrs.frozen
class Found:
    """Hits, for a provider that has more to say than a list."""

    hits: Sequence[Hit]

    notes: Sequence[str] = ()
    """What the reader of the results should know."""

    usd: float | None = None
    """What the service says that the request cost."""

    usd_estimated: float = 0.0
    """What it may have cost beyond `usd`, at prices that are not known. Caps count it, and records do not."""

    warnings: Sequence[str] = ()
    """What the operator should know. Each is logged once."""


class BilledOutage(Outage):
    """A reply that is of no use, and that the service charges for all the same."""

    def __init__(self, message: str, *, usd: float = 0.0) -> None:
        super().__init__(message)
        self.usd = usd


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

    paths: bool = False
    """It takes `Query.sites` in place of the allowed domains."""

    language: bool = False
    location: bool = False
    max_query_chars: int = 2000

    plain_text: bool = False
    """Titles and snippets are text or Markdown, and never HTML, so even `<b>` and `</b>` are shown."""

    page_text: bool = False
    """It can send the pages' text with a search, at no extra price."""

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

    def reduced(self, can: Capabilities, query: Query, refusal: BadRequest) -> Capabilities:
        """Return `can` without what the account's plan has just refused. The core then asks again."""
        return can

    def error(self, kind: type[ProviderError], reply: "httpx.Response", body: Any) -> ProviderError:
        """Also quote which fields were refused, and why."""
        faults = next((found for path in _FAULT_LISTS if isinstance(found := dig(body, path), list)), None)
        if faults and kind is BadRequest:
            summary = "" if faults is body.get("detail") else error_text(body).rstrip(".")
            body = {"message": "; ".join(filter(None, [summary, *map(_fault, faults[:5])]))}
        return super().error(kind, reply, body)

    def query_fits(self, text: str) -> bool:
        """Say whether the service takes this text whole. The core shortens it until it does."""
        return len(text) <= self.capabilities.max_query_chars

    def price(self, query: Query) -> float:
        """Return the list price of this request in dollars."""
        return self.capabilities.usd_per_call

    async def open(self, url: str) -> Download | None:
        """Read one of a local provider's own hits; None for any other URL."""
        return None


def find_rows(body: Any, path: str, *, or_only: Sequence[str] = ()) -> list[Any]:
    """Return the list of results at a dotted path, or raise `Outage` if the body is not a search reply.

    A null list means no hits. So does a missing one, if the body holds one of the fields `or_only`.
    """
    parent, _, name = path.rpartition(".")
    holder = dig(body, parent) if parent else body
    rows = dig(holder, name)
    if isinstance(rows, list):
        return rows
    is_null = isinstance(holder, dict) and name in holder
    may_lack_it = isinstance(holder, dict | None) and any(dig(body, field) is not None for field in or_only)
    if rows is None and (is_null or may_lack_it):
        return []
    raise Outage(f"answered without a list of results at {path!r}; check its base_url and any proxy")


def read_hits(
    rows: Sequence[Any],
    *,
    url: str = "url",
    title: str = "title",
    snippet: str | Sequence[str] = "snippet",
    date: str = "",
    zone: tzinfo = UTC,
    html: Sequence[str] = (),
    text: str = "",
) -> list[Hit]:
    """Make a hit of each row that has a URL, given the names of its fields.

    Of several names for the snippet the first with text counts, and a list of texts is joined.
    The fields named in `html` hold HTML, and are made into text. `text` is the dotted path of the whole page.
    If there are rows and none has a URL, the reply is not understood, and that is an `Outage`.
    """
    for name in html:
        rows = [
            row | {name: html_to_text(_text(row.get(name)))} if isinstance(row, dict) else row for row in rows
        ]
    hits = [
        Hit(
            url=_text(address).strip(),
            title=_text(row.get(title)).strip(),
            snippet=_text(row.get(snippet)) if isinstance(snippet, str) else _first_text(row, snippet),
            published_at=parse_date(row[date], zone) if row.get(date) else None,
            text=(_text(dig(row, text)) or None) if text else None,
        )
        for row in rows
        if isinstance(row, dict) and isinstance(address := row.get(url), str) and address.strip()
    ]
    if rows and not hits:
        raise Outage(f"answered with results that have no {url!r}; its API may have changed")
    return hits


def _fault(fault: Any) -> str:
    place = dig(fault, "loc") or dig(fault, "path") or dig(fault, "field") or ""
    field = ".".join(map(str, place)) if isinstance(place, list) else str(place)
    return ": ".join(filter(None, [field, str(dig(fault, "msg") or dig(fault, "message") or fault)]))


def _first_text(row: dict[str, Any], names: Sequence[str]) -> str:
    return next(filter(None, (_text(row.get(name)) for name in names)), "")


def _text(value: object) -> str:
    if isinstance(value, str):
        # Encoding drops half a surrogate pair, which nothing could store or print.
        text = value if value.isascii() else value.encode(errors="ignore").decode()
        return text.rstrip().lstrip("\r\n") if "\n" in text else text.strip()
    if isinstance(value, list):
        parts = [text for part in value if isinstance(part, str) and (text := _text(part))]
        return ("\n…\n" if any("\n" in part for part in parts) else " … ").join(parts)
    return ""
