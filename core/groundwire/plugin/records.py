"""The contract of a record store, and what it holds."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Mapping, Sequence
from datetime import date, datetime
from typing import TYPE_CHECKING, Any, Literal

import attrs

from groundwire.errors import StoreError
from groundwire.plugin.base import Plugin, S
from groundwire.results import Source

if TYPE_CHECKING:
    from groundwire.plugin.transfer import Stored


@attrs.frozen(kw_only=True)
class Attempt:
    """One request to a provider or a fetcher."""

    provider: str
    started_at: datetime
    seconds: float

    outcome: str
    """`ok`, `cancelled`, or an error's code."""

    error: str | None = None
    usd: float = 0.0


@attrs.frozen(kw_only=True)
class CallRecord:
    """One search or fetch."""

    id: str
    """Unique, and sorts by the time at which the call began."""

    namespace: str
    conversation: str | None
    tool: Literal["search", "fetch"]

    request: str
    """The query or the URL."""

    options: Mapping[str, Any]
    started_at: datetime
    seconds: float

    outcome: str
    """`ok`, `cancelled`, or an error's code."""

    error: str | None = None

    provider: str | None = None
    """Whose answer was given."""

    cached: bool = False
    """It came from the cache, or from an identical call in flight."""

    usd: float = 0.0

    usd_saved: float = 0.0
    """What a cached answer cost when it was first got."""

    attempts: tuple[Attempt, ...] = ()
    sources: tuple[Source, ...] = ()

    text: str | None = None
    """The search result or the part of the page that was shown. Only a conversation keeps it."""

    withheld: bool = False
    """The provider's results may not be stored: the sources have no title or snippet, and `text` is None."""


@attrs.frozen(kw_only=True)
class Evidence:
    """What one call showed a conversation of one source."""

    source: Source
    seen: Literal["read", "snippet"]

    text: str | None
    """None where it was not kept."""

    aliases: tuple[str, ...] = ()
    """URLs that redirected to the source."""


@attrs.frozen(kw_only=True)
class Spend:
    """A change to one running total, such as a day's or a conversation's. It may be negative."""

    scope: str
    micro_usd: int = 0
    calls: int = 0
    max_micro_usd: int | None = None
    max_calls: int | None = None


@attrs.frozen(kw_only=True)
class Usage:
    """One provider's or fetcher's totals. Calls that nobody answered stand under the provider `""`."""

    provider: str
    calls: int
    cached_calls: int
    attempts: int
    failed_attempts: int
    usd: float
    usd_saved: float

    median_seconds: float | None
    """Of its attempts, to within a few per cent."""

    p95_seconds: float | None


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

    @abstractmethod
    async def append(self, namespace: str, conversation: str, journal: str, entry: bytes) -> None:
        """Add to one of a conversation's journals, such as its history with a model."""

    @abstractmethod
    async def entries(self, namespace: str, conversation: str, journal: str) -> list[bytes]:
        """Return a journal, oldest first."""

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
