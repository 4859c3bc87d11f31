"""The fields of Tavily's requests, and which of them can be honoured."""

from datetime import date
from typing import Annotated, Any, Literal, TypeVar

import attrs
from msgspec import Meta

from groundwire import InvalidRequest, Source
from groundwire.history import Json
from groundwire.plugin import COUNTRY_NAMES
from groundwire_gateway.exchange import checked
from groundwire_gateway.hosting.sites import Domains, Sites
from groundwire_gateway.search_apis.hits import DAYS

T = TypeVar("T")

_Seconds = Annotated[float, Meta(gt=0, le=3600)]
_Chunks = Annotated[int, Meta(ge=1, le=100)]

_COUNTRIES = {name: code for code, name in COUNTRY_NAMES.items()}
_PERIODS = DAYS | {name[0]: days for name, days in DAYS.items()}

# Clients, or the models that drive them, send these unasked, and the results are of use without them.
_NOTED = {
    "auto_parameters": "the gateway chooses no options",
    "cache_fallback": "the gateway's own cache settings apply",
    "include_favicon": "the gateway gives no icons",
    "include_image_descriptions": "the gateway gives no images",
    "include_images": "the gateway gives no images",
    "include_usage": "the gateway counts no credits, and has its dollars at /v1/usage",
}


@attrs.frozen(kw_only=True)
class TavilySearchBody:
    """What the gateway reads of a search."""

    query: str
    search_depth: Literal["basic", "advanced", "fast", "ultra-fast"] = "basic"
    topic: Literal["general", "news", "finance"] = "general"
    max_results: Annotated[int, Meta(ge=0, le=100)] = 5
    chunks_per_source: _Chunks | None = None
    time_range: Literal["day", "week", "month", "year", "d", "w", "m", "y"] | None = None
    days: Annotated[int, Meta(ge=1)] | None = None
    start_date: date | None = None
    end_date: date | None = None
    include_published_date: bool = True
    filter_by_published_date: bool = False
    include_domains: Domains = ()
    exclude_domains: Domains = ()
    include_domains_mode: Literal["restrict"] = "restrict"
    include_answer: bool | Literal["basic", "advanced"] = False
    include_raw_content: bool | Literal["markdown", "text"] = False
    country: str = ""
    language: str | None = None
    filter_by_language: bool = False
    max_age_hours: Annotated[float, Meta(ge=0)] | None = None
    use_cache: bool = True
    fetch_timeout: _Seconds | None = None

    @property
    def sites(self) -> Sites:
        return Sites(self.include_domains, self.exclude_domains)

    @property
    def country_code(self) -> str | None:
        name = self.country.strip().lower()
        return name if len(name) == 2 else _COUNTRIES.get(name)

    @property
    def is_sifted(self) -> bool:
        """Whether many hits may fail `keeps`."""
        return bool(self.end_date or self.filter_by_published_date or self.sites.has_paths)

    def freshness_days(self, today: date) -> int | None:
        """Return the narrowest window that was asked for. At Tavily, too, `days` counts only for news."""
        since = min(max((today - self.start_date).days + 1, 1), 36_500) if self.start_date else None
        windows = (since, _PERIODS.get(self.time_range or ""), self.days if self.topic == "news" else None)
        return min(filter(None, windows), default=None)

    def keeps(self, hit: Source) -> bool:
        """Apply the filters that a search does not have."""
        if self.sites.has_paths and not self.sites.allows(hit.url):
            return False
        if hit.published_at is None:
            return not self.filter_by_published_date
        return (self.start_date or date.min) <= hit.published_at.date() <= (self.end_date or date.max)

    def notes(self) -> list[str]:
        """Say which options have less effect than at Tavily."""
        remarks = {
            "topic was not applied: the whole web was searched.": self.topic != "general",
            "days was not applied: it counts only for the topic news.": self.days and self.topic != "news",
            "country was not applied: give its two-letter code.": self.country and not self.country_code,
            "end_date was applied only to the hits that came and have a date.": self.end_date,
            "chunks_per_source set the size of all hits together, not of each.": self.chunks_per_source,
            "include_raw_content gives Markdown, not plain text.": self.include_raw_content == "text",
            "filter_by_language was left to the provider, which may only prefer it.": self.filter_by_language,
        }
        return [remark for remark, applies in remarks.items() if applies]


@attrs.frozen(kw_only=True)
class TavilyExtractBody:
    """What the gateway reads of an extraction."""

    urls: str | Annotated[list[str], Meta(min_length=1, max_length=20)]
    extract_depth: Literal["basic", "advanced"] = "basic"
    format: Literal["markdown", "text"] = "markdown"
    query: str | None = None
    chunks_per_source: _Chunks | None = None
    timeout: _Seconds | None = None

    def notes(self) -> list[str]:
        """Say which options have less effect than at Tavily."""
        remarks = {
            "format was not applied: the text is Markdown.": self.format == "text",
            "chunks_per_source was not applied: it needs a query.": self.chunks_per_source and not self.query,
        }
        return [remark for remark, applies in remarks.items() if applies]


def read_body(body: Json, kind: type[T]) -> tuple[T, list[str]]:
    """Return the options with a note for each that is passed over, or refuse those that must not be."""
    given: dict[str, Any] = {name: value for name, value in body.items() if value != "" or name == "query"}
    known = {*attrs.fields_dict(kind), *_NOTED, "api_key"}  # type: ignore[arg-type]
    if lost := [name for name, value in given.items() if value and name not in known]:
        raise InvalidRequest(f"The gateway cannot honour {', '.join(lost)[:200]}. Remove it.")
    notes = [f"{name} was not applied: {why}." for name, why in _NOTED.items() if given.get(name)]
    return checked(given, kind), notes
