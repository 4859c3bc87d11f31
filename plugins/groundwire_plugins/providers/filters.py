"""Spellings of freshness and domain filters that several providers share."""

from datetime import UTC, datetime, timedelta, timezone, tzinfo

from groundwire.plugin import Query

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
    allowed = " OR ".join(f"site:{domain}" for domain in query.allowed_domains)
    if len(query.allowed_domains) > 1:
        allowed = f"({allowed})"
    return " ".join(filter(None, [text, allowed, *(f"-site:{domain}" for domain in query.blocked_domains)]))
