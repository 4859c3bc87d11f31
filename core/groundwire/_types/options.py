"""What a caller may ask of a search or a fetch. Each option is declared once, with its check."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from typing import Annotated, Any, Generic, Literal, TypedDict, TypeVar, get_type_hints

import attrs

from groundwire._base.clean import one_line, strip_invisible
from groundwire._base.domains import ANYWHERE, DomainRules
from groundwire._base.wording import ADVICE, suggestion
from groundwire.errors import InvalidRequest

Options = TypeVar("Options", bound=Mapping[str, Any], covariant=True)

Check = Callable[[str, Any], Any]
"""Takes an option's name and value, and returns the value in its one spelling or raises `InvalidRequest`."""

MAX_COUNT = 100
MAX_DOMAINS = 100
MAX_FRESHNESS_DAYS = 36_500
MAX_URL_CHARS = 8192
MAX_PHRASE_CHARS = 2000

# No provider takes more, and each shortens the query again to its own limit, with a note.
_LONGEST_QUERY = 20_000

_LANGUAGE = re.compile(r"[a-z]{2,3}(?:-[a-z0-9]{2,8}){0,3}")
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|\Z))", re.IGNORECASE)
_USERINFO = re.compile(r"(?<=^https://)[^/?#\\]*@|(?<=^http://)[^/?#\\]*@", re.IGNORECASE)


@attrs.frozen(kw_only=True)
class Location:
    """Where the user is, roughly."""

    country: str | None = None
    """An upper-case ISO 3166 code, such as `DE`."""

    region: str | None = None
    city: str | None = None

    timezone: str | None = None
    """An IANA name, such as `Europe/Berlin`."""


def whole_number(name: str, value: object, lowest: int, highest: int = 10**9) -> int:
    """Return the value if it is a whole number in range."""
    if isinstance(value, bool) or not isinstance(value, int) or not lowest <= value <= highest:
        limits = f"from {lowest} to {highest}" if highest < 10**9 else f"of at least {lowest}"
        raise InvalidRequest(f"{name} must be a whole number {limits}.")
    return value


def string(name: str, value: object) -> str:
    """Return the value if it is a string."""
    if not isinstance(value, str):
        raise InvalidRequest(f"{name} must be a string, not {type(value).__name__}.")
    return value


def between(lowest: int, highest: int = 10**9) -> Check:
    """Return the check for a whole number."""
    return partial(whole_number, lowest=lowest, highest=highest)


def identifier(name: str, value: object) -> str:
    """Return the value if every record store can hold it as a key."""
    if not isinstance(value, str) or not 0 < len(value) <= 500 or not value.isprintable():
        raise InvalidRequest(f"{name} must be a string of 1 to 500 printable characters.")
    return value


def _flag(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise InvalidRequest(f"{name} must be true or false.")
    return value


def _domains(_: str, written: Iterable[str]) -> list[str] | None:
    return sorted(DomainRules.parse(None, written).blocked) or None


def _phrase(name: str, text: str) -> str | None:
    return strip_invisible(string(name, text)[:MAX_PHRASE_CHARS]).strip() or None


def _language(name: str, written: str) -> str | None:
    tag = string(name, written).strip().lower().replace("_", "-")
    if tag and not _LANGUAGE.fullmatch(tag):
        raise InvalidRequest(f"language must be a tag such as en, de or zh-TW{_rather_than(written)}.")
    return tag or None


def _location(_: str, given: Location | Mapping[str, str | None] | str) -> Location | None:
    fields = attrs.asdict(given) if isinstance(given, Location) else given
    if isinstance(fields, str):
        fields = {"country": fields}
    # `type` is part of the vendors' `user_location`, which is welcome as it is.
    if not isinstance(fields, Mapping) or fields.keys() - {"type", *attrs.fields_dict(Location)}:
        raise InvalidRequest("location takes country, region, city and timezone.")
    parts = {
        name: one_line(string(f"location.{name}", value)[:100])
        for name, value in fields.items()
        if value and name != "type"
    }
    if "country" in parts:
        if not re.fullmatch("[A-Za-z]{2}", parts["country"]):
            raise InvalidRequest(
                f"The country must be a two-letter code such as DE{_rather_than(parts['country'])}."
            )
        parts["country"] = parts["country"].upper().replace("UK", "GB")
    return Location(**parts) if parts else None


def _rather_than(written: str) -> str:
    """Quote words, but nothing that could be a key in the wrong place."""
    return f", not {written!r}" if re.fullmatch(r"\D{,15}", written) else ""


class SearchFilters(TypedDict, total=False):
    """What narrows a search. Each reaches a provider as the field of its `Query` with the same name."""

    count: Annotated[int | None, between(1, MAX_COUNT)]
    """How many hits to return, from 1 to 100."""

    freshness_days: Annotated[int | None, between(1, MAX_FRESHNESS_DAYS)]
    """Drop hits that are older than this many days. Undated hits stay."""

    allowed_domains: Annotated[Iterable[str] | None, _domains]
    """Keep only hits from these domains and their subdomains."""

    blocked_domains: Annotated[Iterable[str] | None, _domains]
    """Drop hits from these domains and their subdomains, even if they are allowed."""

    language: Annotated[str | None, _language]
    """A language tag, such as `de` or `zh-TW`."""

    location: Annotated[Location | Mapping[str, str | None] | str | None, _location]
    """Where the user is: a `Location`, a dict of its fields, or a two-letter country code."""


class SearchOptions(SearchFilters, total=False):
    """The keyword arguments of `search`."""

    read: Annotated[bool, _flag]
    """Also open the top hits, and show their best passages."""

    read_pages: Annotated[int | None, between(1)]
    """The most hits to open. The setting `search.read_pages` is the upper limit."""

    max_chars: Annotated[int | None, between(500)]
    """The most characters in the result's `text`."""

    fresh: bool
    """Skip the cache, and store the new result in it."""


class FetchOptions(TypedDict, total=False):
    """The keyword arguments of `fetch`."""

    query: Annotated[str | None, _phrase]
    """Return the passages that best answer this question."""

    find: Annotated[str | None, _phrase]
    """Return each match of this text, with its context."""

    start: Annotated[int, between(0)]
    """Return the content from this character on, such as an earlier page's `next_start`."""

    full: Annotated[bool, _flag]
    """Read all the visible text with every link, and not only the main content."""

    max_chars: Annotated[int | None, between(1)]
    """The most characters of content to return."""

    fresh: bool
    """Download the page again, and store it in the cache."""


class ToolOptions(SearchFilters, total=False):
    """The options that your program sets on the tools. A model can narrow the filters, never widen them."""

    read: Annotated[bool | None, _flag]
    """Whether searches open their top hits: always, never, or by default as the model chooses."""

    read_pages: Annotated[int | None, between(1)]

    search_name: str
    """Another name for `web_search`, for a host that reserves that one."""

    fetch_name: str
    """Another name for `web_fetch`."""

    search_chars: Annotated[int | None, between(500)]
    """The most characters in the result of one search."""

    fetch_chars: Annotated[int | None, between(1)]
    """The most characters of a page's content in the result of one fetch."""


@attrs.frozen
class WebRequest(Generic[Options]):
    """A search or a fetch whose arguments have been checked."""

    tool: Literal["search", "fetch"]

    subject: str
    """The query or the URL."""

    options: Options
    """Only those that have a value."""

    domains: DomainRules = ANYWHERE

    by_model: bool = False
    """The URL came from a model, through a tool."""


def search_request(query: str, given: Mapping[str, Any]) -> WebRequest[SearchOptions]:
    """Build a search, or say which argument is wrong."""
    options = checked(SearchOptions, given)
    if not (text := one_line(string("query", query).strip()[:_LONGEST_QUERY])):
        raise InvalidRequest("The query is empty. Say what to search for.")
    domains = DomainRules.parse(options.get("allowed_domains"), options.get("blocked_domains"))
    if max(len(domains.allowed or ()), len(domains.blocked)) > MAX_DOMAINS:
        raise InvalidRequest(f"A search takes at most {MAX_DOMAINS} allowed and as many blocked domains.")
    return WebRequest("search", text, options, domains)


def fetch_request(url: str, given: Mapping[str, Any], by_model: bool = False) -> WebRequest[FetchOptions]:
    """Build a fetch, or say which argument is wrong. A URL without a scheme is taken as https."""
    options = checked(FetchOptions, given)
    if len(string("url", url)) > MAX_URL_CHARS:
        raise InvalidRequest(f"The URL is longer than {MAX_URL_CHARS} characters.")
    if not (url := strip_invisible(url).strip()):
        raise InvalidRequest("The URL is empty. Say which page to open.")
    url = _USERINFO.sub("", url if _SCHEME.match(url) else f"https://{url.removeprefix('//')}")
    return WebRequest("fetch", url, options, by_model=by_model)


def checked(declared: type[Options], given: Mapping[str, Any]) -> Options:
    """Pass a call's keywords through the checks of their `TypedDict`. None is as good as leaving one out."""
    checks, options = _checks_of(declared), {}
    for name, value in given.items():
        if name not in checks:
            raise InvalidRequest(f"Unknown option {name!r}. {ADVICE.get(name) or suggestion(name, checks)}")
        if value is not None and (check := checks[name]):
            value = check(name, value)
        if value is not None:
            options[name] = value
    return options  # type: ignore[return-value]


@cache
def _checks_of(declared: type) -> dict[str, Check | None]:
    hints = get_type_hints(declared, include_extras=True)
    return {name: getattr(hint, "__metadata__", [None])[0] for name, hint in hints.items()}
