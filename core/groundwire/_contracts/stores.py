"""The contracts of a record store and of a cache backend."""

import asyncio
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from datetime import UTC, date, datetime, time
from typing import Any, NamedTuple, TypeAlias

import attrs

from groundwire._contracts.plugin import Plugin, S
from groundwire._contracts.usage import UsageTally
from groundwire._types.records import CallRecord, Usage
from groundwire.errors import StoreError

_RECORDS_AT_ONCE = 500


@attrs.frozen(kw_only=True)
class Spend:
    """A change to one running total, such as a day's or a conversation's. It may be negative."""

    scope: str
    micro_usd: int = 0
    calls: int = 0
    max_micro_usd: int | None = None
    max_calls: int | None = None


@attrs.frozen(kw_only=True)
class RecordFilter:
    """Which records are meant."""

    namespace: str
    conversation: str | None = None
    id: str | None = None
    since: datetime | None = None
    before: datetime | None = None

    containing: str | None = None
    """Text in the request or in a source's URL, title or snippet, in any case."""


class RecordStore(Plugin[S], ABC):
    """Durable records and spend. Each write is committed when it returns; each failure is a `StoreError`."""

    @abstractmethod
    async def add(self, record: CallRecord, spend: Sequence[Spend] = ()) -> None:
        """Keep the record, count it in the usage totals and apply `spend` whatever its caps, all or nothing.

        The write goes on if the caller is cancelled. Adding a record that is there already changes nothing.
        """

    @abstractmethod
    async def reserve(self, spend: Sequence[Spend]) -> Spend | None:
        """Apply all of `spend`, or apply none and return the first that would take its total past a cap."""

    @abstractmethod
    async def spent(self, scope: str) -> Spend:
        """Return a running total."""

    @abstractmethod
    async def calls(
        self, which: RecordFilter, *, limit: int | None = None, after: str | None = None, newest: bool = False
    ) -> list[CallRecord]:
        """Return records in the order of their ids, or its reverse, going on from the id `after`."""

    @abstractmethod
    async def usage(self, namespace: str, since: date | None = None) -> list[Usage]:
        """Return the totals by provider from a UTC day on. Deleting records does not change them."""

    async def account_usage(
        self, namespace: str, since: date | None = None, account: str | None = None
    ) -> dict[str, list[Usage]]:
        """Return the same for each account that has made calls, or only for one.

        This default reads every record, and misses deleted ones. Override it to keep totals.
        """
        return await recorded_usage(
            self,
            RecordFilter(namespace=namespace),
            since,
            lambda record: (name for name in record.accounts if account in (None, name)),
        )

    @abstractmethod
    async def append(self, namespace: str, conversation: str, journal: str, entry: bytes) -> None:
        """Add to one of a conversation's journals, such as its history with a model."""

    @abstractmethod
    async def entries(self, namespace: str, conversation: str, journal: str) -> list[bytes]:
        """Return a journal, oldest first."""

    async def journals(self, namespace: str, names: Sequence[tuple[str, str]]) -> list[list[bytes]]:
        """Return `entries` for each pair of a conversation and a journal. Override it to save round trips."""
        return await asyncio.gather(*(self.entries(namespace, *pair) for pair in names))

    @abstractmethod
    async def delete(
        self, namespace: str, *, conversation: str | None = None, before: datetime | None = None
    ) -> int:
        """Remove records with their texts, and journals (whole, once their last entry is that old).

        Return the number of records removed. Spend and usage totals stay.
        """

    async def reset(self, prefix: str, before: datetime | None = None) -> None:
        """Set to zero the totals whose scope begins with `prefix`, unless they have changed since `before`.

        This default knows only the scope that is the prefix itself. Override it to do the rest, atomically.
        """
        total = await self.spent(prefix)
        if before is None and (total.micro_usd or total.calls):
            await self.reserve([Spend(scope=prefix, micro_usd=-total.micro_usd, calls=-total.calls)])

    def export(self) -> AsyncIterator[Sequence["Stored"]]:
        """Yield all that the store holds, in every namespace, a batch at a time. Optional, with `merge`."""
        raise StoreError(f"The {self.context.name} record store cannot export its records.")

    async def merge(self, batch: Sequence["Stored"]) -> int:
        """Take in what is new in another store's batch, all or nothing, and return the number of new records.

        The records are not counted in the usage totals, which come as items of their own.
        """
        raise StoreError(f"The {self.context.name} record store cannot take in another's records.")


class CacheBackend(Plugin[S], ABC):
    """Three atomic operations on expiring keys, for caching, leases, rate limiters and circuit breakers.

    A backend may drop any key early to stay within its size, and may raise anything when it is down:
    the core then carries on without it for a moment. A `PermissionError` says that its login was refused,
    which stops `web.check()`.
    """

    @abstractmethod
    async def get(self, key: str) -> bytes | None:
        """Return the value, or None if there is none or it has expired."""

    @abstractmethod
    async def set(self, key: str, value: bytes, ttl: float) -> None:
        """Keep the value for `ttl` seconds."""

    @abstractmethod
    async def swap(self, key: str, expected: bytes | None, value: bytes | None, ttl: float) -> bool:
        """Write `value` only if the key holds `expected`, and say whether it did. None means absent."""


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
class AccountTotal:
    """One account's share of a `UsageTotal`."""

    account: str
    total: UsageTotal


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


Stored: TypeAlias = CallRecord | JournalEntry | UsageTotal | AccountTotal | SpendTotal
"""Any item that a record store exports or merges."""


async def recorded_usage(
    store: RecordStore[Any],
    which: RecordFilter,
    since: date | None,
    names: Callable[[CallRecord], Iterable[str]],
) -> dict[str, list[Usage]]:
    """Add up records from a UTC day on, each under every one of its names."""
    which = attrs.evolve(which, since=datetime.combine(since, time(), UTC) if since else None)
    tallies, after = defaultdict[str, UsageTally](UsageTally), None
    while records := await store.calls(which, limit=_RECORDS_AT_ONCE, after=after):
        after = records[-1].id
        for record in records:
            for name in names(record):
                tallies[name].add(record)
    return {name: tallies[name].usage() for name in sorted(tallies)}


async def copy_records(source: RecordStore[Any], target: RecordStore[Any]) -> int:
    """Copy records, texts, journals, usage and spend, and return the number of records that were new.

    The source is not changed. Running it again, as after an interruption, copies only what is missing.
    """
    copied = 0
    async for batch in source.export():
        copied += await target.merge(batch)
    return copied


class Pin(NamedTuple):
    """What came of a call, or what its result was made from."""

    call: str
    """JSON that says what was asked, in the same spelling on any machine and in any release."""

    value: str
    """JSON."""

    providers: str = ""
    """Who could have answered a search."""

    setup: str = ""
    """A digest of the settings that shaped it."""

    final: bool = True
    """False for a failure that may pass."""


class PinningBackend(CacheBackend[S], ABC):
    """A cache that keeps the first result of each call for ever. Its expiring keys are no part of those.

    Pins are the user's data, so each failure to read or write them is a `StoreError`.
    """

    @property
    @abstractmethod
    def place(self) -> str:
        """Where the pins are, for messages."""

    @abstractmethod
    async def pins(self, call: str) -> list[Pin]:
        """Return those of a call, oldest first."""

    @abstractmethod
    async def pin(self, pin: Pin | None) -> None:
        """Keep it, unless a final one has its call, providers and setup. None only proves that one can be."""
