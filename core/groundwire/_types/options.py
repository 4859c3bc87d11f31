"""What a caller may ask of a search or a fetch. Each option is declared once, with its check."""

import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypedDict

import attrs

from groundwire._base.domains import DomainRules
from groundwire._base.values import string as string, whole_number as whole_number
from groundwire._text.clean import strip_invisible
from groundwire.errors import InvalidRequest

if TYPE_CHECKING:
    pass


def identifier(name: str, value: object) -> str:
    """Return the value if every record store can hold it as a key."""
    if not isinstance(value, str) or not 0 < len(value) <= 500 or not value.isprintable():
        raise InvalidRequest(f"{name} must be a string of 1 to 500 printable characters.")
    return value


MAX_COUNT = 100
MAX_DOMAINS = 100
MAX_FRESHNESS_DAYS = 36_500
MIN_CHARS = 500

# No provider takes more, and each shortens the query again to its own limit, with a note.
_LONGEST_QUERY = 20_000

_LANGUAGE = re.compile(r"[a-z]{2,3}(?:-[a-z0-9]{2,8}){0,3}")


@attrs.frozen(kw_only=True)
class Location:
    """Where the user is, roughly."""

    country: str | None = None
    """An upper-case ISO 3166 code, such as `DE`."""

    region: str | None = None
    city: str | None = None

    timezone: str | None = None
    """An IANA name, such as `Europe/Berlin`."""


class SearchOptions(TypedDict, total=False):
    """The keywords of `search`."""

    count: int | None
    freshness_days: int | None
    allowed_domains: Iterable[str] | None
    blocked_domains: Iterable[str] | None
    language: str | None
    location: Location | Mapping[str, str | None] | str | None
    max_chars: int | None
    fresh: bool


@attrs.frozen(kw_only=True)
class SearchRequest:
    """A search whose arguments have been checked. None stands for the setting's value."""

    text: str
    count: int | None
    freshness_days: int | None
    domains: DomainRules
    language: str | None
    location: Location | None
    max_chars: int | None
    fresh: bool

    @classmethod
    def checked(
        cls,
        query: str,
        *,
        count: int | None = None,
        freshness_days: int | None = None,
        allowed_domains: Iterable[str] | None = None,
        blocked_domains: Iterable[str] | None = None,
        language: str | None = None,
        location: Location | Mapping[str, str | None] | str | None = None,
        max_chars: int | None = None,
        fresh: bool = False,
    ) -> "SearchRequest":
        """Build a request, or say which argument is wrong."""
        text = " ".join(strip_invisible(string("query", query).strip()[:_LONGEST_QUERY]).split())
        if not text:
            raise InvalidRequest("The query is empty. Say what to search for.")
        domains = DomainRules.parse(allowed_domains, blocked_domains)
        if max(len(domains.allowed or ()), len(domains.blocked)) > MAX_DOMAINS:
            raise InvalidRequest(f"A search takes at most {MAX_DOMAINS} allowed and as many blocked domains.")
        if freshness_days is not None:
            whole_number("freshness_days", freshness_days, 1, MAX_FRESHNESS_DAYS)
        return cls(
            text=text,
            count=None if count is None else whole_number("count", count, 1, MAX_COUNT),
            freshness_days=freshness_days,
            domains=domains,
            language=_language(language) if language else None,
            location=_location(location) if location else None,
            max_chars=None if max_chars is None else whole_number("max_chars", max_chars, MIN_CHARS),
            fresh=fresh,
        )

    def options(self) -> dict[str, Any]:
        """Return what was asked besides the query, as JSON values for the record."""
        options = {
            "count": self.count,
            "freshness_days": self.freshness_days,
            "allowed_domains": sorted(self.domains.allowed or ()),
            "blocked_domains": sorted(self.domains.blocked),
            "language": self.language,
            "location": self.location and attrs.asdict(self.location),
            "fresh": self.fresh,
        }
        return {name: value for name, value in options.items() if value}


def _language(written: str) -> str:
    tag = string("language", written).strip().lower().replace("_", "-")
    if not _LANGUAGE.fullmatch(tag):
        raise InvalidRequest(f"language must be a tag such as en, de or zh-TW, not {written[:40]!r}.")
    return tag


def _location(given: Location | Mapping[str, str | None] | str) -> Location | None:
    fields = attrs.asdict(given) if isinstance(given, Location) else given
    if isinstance(fields, str):
        fields = {"country": fields}
    # `type` is part of the vendors' `user_location`, which is welcome as it is.
    if not isinstance(fields, Mapping) or fields.keys() - {"type", *attrs.fields_dict(Location)}:
        raise InvalidRequest("location takes country, region, city and timezone.")
    parts = {
        name: " ".join(strip_invisible(string(f"location.{name}", value)[:100]).split())
        for name, value in fields.items()
        if value and name != "type"
    }
    if "country" in parts:
        if not re.fullmatch("[A-Za-z]{2}", parts["country"]):
            raise InvalidRequest(
                f"The country must be a two-letter code such as DE, not {parts['country']!r}."
            )
        parts["country"] = parts["country"].upper().replace("UK", "GB")
    return Location(**parts) if parts else None


MAX_URL_CHARS = 8192
MAX_QUERY_CHARS = 2000

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|\Z))", re.IGNORECASE)
_USERINFO = re.compile(r"(?<=^https://)[^/?#\\]*@|(?<=^http://)[^/?#\\]*@", re.IGNORECASE)


class FetchOptions(TypedDict, total=False):
    """The keywords of `fetch`."""

    query: str | None
    find: str | None
    start: int
    max_chars: int | None
    fresh: bool


@attrs.frozen(kw_only=True)
class FetchRequest:
    """A fetch whose arguments have been checked. None for `max_chars` stands for the setting's value."""

    url: str
    query: str | None
    find: str | None
    start: int
    max_chars: int | None
    fresh: bool

    by_model: bool
    """The URL came from a model, through a tool."""

    @classmethod
    def checked(
        cls,
        url: str,
        *,
        query: str | None = None,
        find: str | None = None,
        start: int = 0,
        max_chars: int | None = None,
        fresh: bool = False,
        by_model: bool = False,
    ) -> "FetchRequest":
        """Build a request, or say which argument is wrong. A URL without a scheme is taken as https."""
        if len(string("url", url)) > MAX_URL_CHARS:
            raise InvalidRequest(f"The URL is longer than {MAX_URL_CHARS} characters.")
        if not (url := strip_invisible(url).strip()):
            raise InvalidRequest("The URL is empty. Say which page to open.")
        return cls(
            url=_USERINFO.sub("", url if _SCHEME.match(url) else f"https://{url.removeprefix('//')}"),
            query=_phrase("query", query),
            find=_phrase("find", find),
            start=whole_number("start", start, 0),
            max_chars=None if max_chars is None else whole_number("max_chars", max_chars, 1),
            fresh=fresh,
            by_model=by_model,
        )

    def options(self) -> dict[str, Any]:
        """Return what was asked besides the URL, as JSON values for the record."""
        options = {"query": self.query, "find": self.find, "start": self.start, "fresh": self.fresh}
        return {name: value for name, value in options.items() if value}


def _phrase(name: str, text: str | None) -> str | None:
    return None if text is None else strip_invisible(string(name, text)[:MAX_QUERY_CHARS]).strip() or None
