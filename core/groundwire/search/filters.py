"""Making filters mean the same on every provider: send what it can apply, and enforce the rest here."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

import attrs

from groundwire.plugin.provider import Capabilities, Query, SearchProvider
from groundwire.results import Enforcement, Source

# How many more hits to ask for when some will be dropped here.
_SURPLUS = 4


def fit(asked: Query, provider: SearchProvider[Any]) -> Query:
    """Return the query that this provider can take. It never excludes a hit that `asked` would keep."""
    can = provider.capabilities
    allowed = asked.allowed_domains if len(asked.allowed_domains) <= can.allowed_domains else ()
    blocked = asked.blocked_domains[: can.blocked_domains] if can.both_domain_lists or not allowed else ()
    sent = provider.adapt(
        Query(
            _fitting_text(asked.text, provider),
            min(asked.count, can.max_count or asked.count),
            _window(asked.freshness_days, can),
            allowed,
            blocked,
            asked.language if can.language else None,
            asked.location if can.location else None,
        )
    )
    if _enforceable(sent) != _enforceable(asked):
        wanted = asked.count * _SURPLUS
        return attrs.evolve(sent, count=min(wanted, can.max_count or wanted))
    return sent


def report(asked: Query, sent: Query, can: Capabilities, kept: Sequence[Source]) -> dict[str, Enforcement]:
    """Say who applied each filter."""
    filters: dict[str, Enforcement] = {"count": "native" if can.max_count else "local"}
    if asked.freshness_days:
        has_effect = sent.freshness_days or not kept or any(source.published_at for source in kept)
        native = sent.freshness_days == asked.freshness_days
        filters["freshness_days"] = "native" if native else "local" if has_effect else "unsupported"
    for name in ("allowed_domains", "blocked_domains"):
        if wanted := getattr(asked, name):
            # Files have no domain.
            here: Enforcement = "unsupported" if can.local else "local"
            filters[name] = "native" if getattr(sent, name) == wanted else here
    for name in ("language", "location"):
        if getattr(asked, name):
            filters[name] = "native" if getattr(sent, name) else "unsupported"
    return filters


def may_be_stale(asked: Query, sent: Query, kept: Sequence[Source]) -> bool:
    """Say whether a wider window than was asked for let in hits whose age cannot be checked."""
    is_wider = sent.freshness_days not in (None, asked.freshness_days)
    return is_wider and not all(source.published_at for source in kept)


def _enforceable(query: Query) -> tuple[object, ...]:
    return query.freshness_days, query.allowed_domains, query.blocked_domains


def _window(days: int | None, can: Capabilities) -> int | None:
    if days is None or can.freshness == "days":
        return days
    return next((window for window in can.freshness if window >= days), None)


def _fitting_text(text: str, provider: SearchProvider[Any]) -> str:
    if provider.query_fits(text):
        return text
    too_long = bisect_left(range(len(text)), True, key=lambda length: not provider.query_fits(text[:length]))
    longest = max(too_long - 1, 1)
    word_end = text.rfind(" ", longest // 2, longest + 1)
    return text[: word_end if word_end > 0 else longest]
