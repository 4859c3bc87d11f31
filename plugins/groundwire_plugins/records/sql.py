"""A record store on any SQL database that gives it sessions."""

import asyncio
import os
import zlib
from abc import abstractmethod
from collections.abc import AsyncIterator, Awaitable, Sequence
from datetime import date, datetime
from functools import partial
from typing import TypeVar

from groundwire import CallRecord, StoreError, Usage
from groundwire.plugin import Context, RecordFilter, RecordStore, Spend, Stored
from groundwire_plugins.batches import Batches
from groundwire_plugins.records import calls, journals, schema, totals
from groundwire_plugins.records.calls import Encoded
from groundwire_plugins.records.schema import Row, Session, Work

S = TypeVar("S")
T = TypeVar("T")

_LONG_WRITE_BYTES = 1 << 19
_LARGEST_BATCH = 64  # Keeps one commit on the loop to a few milliseconds.


class SqlRecords(RecordStore[S]):
    """All that SQLite and PostgreSQL have in common."""

    def __init__(self, context: Context[S]) -> None:
        super().__init__(context)
        self._additions = Batches(self._add_all, _LARGEST_BATCH)
        self._reservations = Batches(self._reserve_all, _LARGEST_BATCH)

    @abstractmethod
    async def _run(self, work: Work[T], *, write: bool, long: bool) -> T:
        """Run the work, in a transaction if it writes, and turn the database's errors into `StoreError`.

        `long` says that it may take more than a moment.
        """

    async def add(self, record: CallRecord, spend: Sequence[Spend] = ()) -> None:
        await self._additions.submit(Encoded(record, spend))

    async def reserve(self, spend: Sequence[Spend]) -> Spend | None:
        return await self._reservations.submit(spend) if spend else None

    async def spent(self, scope: str) -> Spend:
        found = await self._read(lambda session: totals.spent(session, [scope]), long=False)
        micro_usd, count = found[scope]
        return Spend(scope=scope, micro_usd=micro_usd, calls=count)

    async def calls(
        self, which: RecordFilter, *, limit: int | None = None, after: str | None = None, newest: bool = False
    ) -> list[CallRecord]:
        found: list[CallRecord] = []
        while limit is None or len(found) < limit:
            size = calls.PAGE if limit is None or which.containing else min(calls.PAGE, limit - len(found))
            records, after = await self._read(
                partial(calls.page, which=which, size=size, after=after, newest=newest)
            )
            found += records
            if after is None:
                break
        return found[:limit]

    async def usage(self, namespace: str, since: date | None = None) -> list[Usage]:
        return await self._read(lambda session: totals.usage(session, namespace, since))

    async def account_usage(
        self, namespace: str, since: date | None = None, account: str | None = None
    ) -> dict[str, list[Usage]]:
        return await self._read(lambda session: totals.account_usage(session, namespace, since, account))

    async def append(self, namespace: str, conversation: str, journal: str, entry: bytes) -> None:
        names, entry_id = (namespace, conversation, journal), os.urandom(8).hex()
        await self._write(
            lambda session: journals.append(session, names, entry_id, entry, self._now()),
            long=len(entry) > _LONG_WRITE_BYTES,
        )

    async def entries(self, namespace: str, conversation: str, journal: str) -> list[bytes]:
        return await self._read(lambda session: journals.entries(session, (namespace, conversation, journal)))

    async def journals(self, namespace: str, names: Sequence[tuple[str, str]]) -> list[list[bytes]]:
        found = []
        for start in range(0, len(names), calls.PAGE):
            batch = names[start : start + calls.PAGE]
            found += await self._read(partial(journals.several, namespace=namespace, names=batch))
        return found

    async def delete(
        self, namespace: str, *, conversation: str | None = None, before: datetime | None = None
    ) -> int:
        await self._additions.drain()  # Records of cancelled calls may still be on their way.
        removed = 0
        while doomed := await self._read(
            lambda session: calls.oldest(session, namespace, conversation, before)
        ):
            removed += await self._write(partial(calls.remove, doomed=doomed), long=True)
            if len(doomed) == calls.PAGE:
                await asyncio.sleep(0.005)  # Let other processes write.
        idle = await self._read(lambda session: journals.idle(session, namespace, conversation, before))
        for start in range(0, len(idle), calls.PAGE):
            await self._write(partial(journals.remove, doomed=idle[start : start + calls.PAGE]), long=True)
        if removed or idle:
            await self._wipe()
        return removed

    async def reset(self, prefix: str, before: datetime | None = None) -> None:
        scopes = await self._read(lambda session: totals.idle(session, prefix, before))
        for start in range(0, len(scopes), calls.PAGE):
            batch = scopes[start : start + calls.PAGE]
            await self._write(partial(totals.reset, scopes=batch, now=self._now()), long=True)

    async def export(self) -> AsyncIterator[Sequence[Stored]]:
        from groundwire_plugins.records import exchange

        for table in exchange.TABLES:
            after: Row = ()
            while True:
                batch, after = await self._read(partial(table.page, after=after))
                if not batch:
                    break
                yield batch

    async def merge(self, batch: Sequence[Stored]) -> int:
        from groundwire_plugins.records import exchange

        return await self._write(lambda session: exchange.merge(session, batch), long=True)

    async def aclose(self) -> None:
        await self._additions.drain()
        await self._reservations.drain()

    async def _wipe(self) -> None:
        """Remove what traces of deleted rows the database lets us."""

    def _add_all(self, batch: list[Encoded]) -> Awaitable[list[None]]:
        def add(session: Session) -> list[None]:
            new = calls.insert(session, batch)
            totals.count(session, [call.record for call in new])
            if changes := [change for call in new for change in call.spend]:
                totals.spend(session, changes, self._now())
            return [None] * len(batch)

        return self._write(add, long=sum(len(call.text) for call in batch) > _LONG_WRITE_BYTES)

    def _reserve_all(self, batch: list[Sequence[Spend]]) -> Awaitable[list[Spend | None]]:
        return self._write(lambda session: totals.reserve(session, batch, self._now()), long=False)

    async def _read(self, work: Work[T], *, long: bool = True) -> T:
        try:
            return await self._run(work, write=False, long=long)
        except (zlib.error, ValueError, KeyError) as error:
            raise StoreError(
                f"The record store holds a damaged row ({type(error).__name__}). Restore it from a backup."
            ) from error

    def _write(self, work: Work[T], *, long: bool) -> Awaitable[T]:
        def checked(session: Session) -> T:
            schema.check_version(session)  # A newer release may have migrated the store meanwhile.
            return work(session)

        return self._run(checked, write=True, long=long)

    def _now(self) -> int:
        return round(self.context.clock() * 1e6)
