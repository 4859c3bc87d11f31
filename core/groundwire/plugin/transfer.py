"""Moving all that one record store holds into another.

A store keeps the totals that it counted apart from those that it was given, each under the name of the store
that counted it. A copy can therefore replace its own earlier figures, and never adds them twice.
"""

from datetime import date, datetime
from typing import Any, TypeAlias

import attrs

from groundwire.plugin.records import CallRecord, RecordStore


@attrs.frozen(kw_only=True)
class JournalEntry:
    """One entry of a conversation's journal, which is ordered by `at` and then by `id`."""

    namespace: str
    conversation: str
    journal: str
    at: datetime
    id: str
    entry: bytes


@attrs.frozen(kw_only=True)
class UsageTotal:
    """What one store counted for a provider on a UTC day, for attempts of about one duration."""

    namespace: str
    day: date
    provider: str

    bucket: int
    """The attempts took about `1.05 ** bucket` microseconds. Bucket 0 holds what has no duration."""

    origin: str
    """Names the store that counted."""

    calls: int
    cached_calls: int
    attempts: int
    failed_attempts: int
    nano_usd: int
    nano_usd_saved: int


@attrs.frozen(kw_only=True)
class SpendTotal:
    """One store's share of a running total."""

    scope: str
    origin: str
    micro_usd: int
    calls: int
    changed_at: datetime

    revision: int
    """Grows with each change, and so tells the newer of two copies."""


Stored: TypeAlias = CallRecord | JournalEntry | UsageTotal | SpendTotal


async def copy_records(source: RecordStore[Any], target: RecordStore[Any]) -> int:
    """Copy records, texts, journals, usage and spend, and return the number of records that were new.

    The source is not changed. Running it again, as after an interruption, copies only what is missing.
    """
    copied = 0
    async for batch in source.export():
        copied += await target.merge(batch)
    return copied
