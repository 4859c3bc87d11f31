"""Spellings of filters that several providers share."""

from collections.abc import Container
from datetime import UTC, datetime, timedelta, timezone, tzinfo

import attrs

from groundwire.plugin import Location, Query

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


def country(query: Query) -> str | None:
    return query.location.country if query.location else None


def base_language(query: Query) -> str | None:
    """Return `pt` for `pt-br`."""
    return query.language and query.language.partition("-")[0]


def only_country(query: Query, known: Container[str] | None = None) -> Query:
    """Keep the location only if it names a country that the service knows."""
    code = country(query)
    usable = code is not None and (known is None or code in known)
    return attrs.evolve(query, location=Location(country=code) if usable else None)
