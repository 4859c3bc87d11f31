"""What the providers share: the spellings of filters, and a base class that drops and sends them."""

from collections.abc import Container
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cached_property
from typing import Any, ClassVar, TypeVar

import attrs

from groundwire.plugin import COUNTRY_NAMES, Location, ProviderSettings, Query, SearchProvider, dig

S = TypeVar("S", bound=ProviderSettings)

_IS_OWN = attrs.filters.exclude(*attrs.fields_dict(ProviderSettings))

BEIJING = timezone(timedelta(hours=8))
WINDOW_NAMES = {1: "day", 7: "week", 30: "month", 365: "year"}
WINDOWS = tuple(WINDOW_NAMES)


def since(query: Query, now: float, form: str = "%Y-%m-%d", zone: tzinfo = UTC) -> str | None:
    """Return when the query's freshness window opens, or None if it has none."""
    if query.freshness_days is None:
        return None
    return datetime.fromtimestamp(max(0, now - query.freshness_days * 86400), zone).strftime(form)


def today(now: float, zone: tzinfo = UTC) -> str:
    return datetime.fromtimestamp(now, zone).date().isoformat()


def date_range(query: Query, now: float, separator: str, zone: tzinfo = UTC) -> str | None:
    start = since(query, now, zone=zone)
    return start and start + separator + today(now, zone)


def window(query: Query) -> str | None:
    """Name the narrowest of day, week, month and year that covers the query's freshness."""
    days = query.freshness_days
    return next((name for size, name in WINDOW_NAMES.items() if days and days <= size), None)


def window_letter(query: Query, prefix: str = "") -> str | None:
    name = window(query)
    return name and prefix + name[0]


def with_sites(text: str, query: Query) -> str:
    """Add the domain lists to the text as `site:` operators."""
    sites = query.sites or query.allowed_domains
    allowed = " OR ".join(f"site:{site}" for site in sites)
    if len(sites) > 1:
        allowed = f"({allowed})"
    return " ".join(filter(None, [text, allowed, *(f"-site:{domain}" for domain in query.blocked_domains)]))


_COUNTRIES = """
    AR AU AT BE BR CA CL DK FI FR DE HK IN ID IT JP KR MY MX NL NZ NO CN PL PT PH RU SA ZA ES SE CH TW TR
    GB US
"""
_LANGUAGES = """
    ar eu bn bg ca zh-hans zh-hant hr cs da nl en en-gb et fi fr gl de gu he hi hu is it ja kn ko lv lt ms ml
    mr nb pl pt-br pt-pt pa ro ru sr sk sl es sv ta te th tr uk vi
"""

COMMON_COUNTRIES = frozenset(_COUNTRIES.split())
"""The closed list that Brave and You.com share, like `COMMON_LANGUAGES`."""

COMMON_LANGUAGES = frozenset(_LANGUAGES.split())

_NEAREST = {"zh-cn": "zh-hans", "zh-tw": "zh-hant", "no": "nb", "pt": "pt-br"}


def language(query: Query, known: Container[str] | None = None) -> str | None:
    """Return the nearest of the `known` tags; without them, the two-letter code."""
    subtags = (query.language or "").split("-")
    if known is None:
        return subtags[0] if len(subtags[0]) == 2 else None
    nearest = _NEAREST.get(chinese_by_region(query) or subtags[0])
    return next((tag for tag in ("-".join(subtags[:2]), subtags[0], nearest) if tag and tag in known), None)


def chinese_by_region(query: Query) -> str | None:
    """Return `zh-cn` or `zh-tw` for any spelling of Chinese, and None for another language."""
    first, *rest = (query.language or "").split("-")
    if first != "zh":
        return None
    return "zh-tw" if rest and rest[0] in ("hant", "tw", "hk", "mo") else "zh-cn"


def country(query: Query) -> str | None:
    return query.location.country if query.location else None


def place(query: Query) -> str | None:
    """Write the city and the region as Google does: `Austin,Texas,United States`."""
    where = query.location
    if not where or not (where.city or where.region):
        return None
    land = COUNTRY_NAMES.get(where.country or "", "").title()
    return ",".join(filter(None, (where.city, where.region, land)))


def messages(said: object) -> list[str]:
    """Return the texts of a service's warnings, which come alone or in a list, as texts or as objects."""
    texts = [dig(each, "message") or each for each in (said if isinstance(said, list) else [said])]
    return [text for text in texts if text and isinstance(text, str)]


class Vendor(SearchProvider[S]):
    """Unless a subclass says otherwise, it takes a bearer key, any country and any two-letter language."""

    needs_key: ClassVar[bool] = True
    key_header: ClassVar[str | None] = "Authorization"
    languages: Container[str] | None = None
    countries: Container[str] | None = None
    takes_cities = False
    headers: ClassVar[dict[str, str]] = {}

    async def post(self, path: str, **fields: object) -> Any:
        """Send the fields, and the settings that this vendor adds, which have the names that its API uses."""
        return await self.request(path, json=self._options | fields, headers=self.headers)

    @cached_property
    def _options(self) -> dict[str, Any]:
        return attrs.asdict(self.settings, recurse=False, filter=_IS_OWN)

    def adapt(self, query: Query) -> Query:
        if query.language and not language(query, self.languages):
            query = attrs.evolve(query, language=None)
        if not query.location or (self.takes_cities and place(query)):
            return query
        is_known = (code := country(query)) and (self.countries is None or code in self.countries)
        return attrs.evolve(query, location=Location(country=code) if is_known else None)
