"""Reading and removing what the ledger has recorded, for a namespace or for one conversation."""

import asyncio
import logging
from collections.abc import Iterable
from datetime import UTC, date, datetime
from typing import Any

import attrs
import msgspec

from groundwire._base.secrets import Secrets
from groundwire._contracts.stores import RecordFilter, RecordStore, recorded_usage
from groundwire._runtime.budget import MICRO, Caller, conversation_scope
from groundwire._runtime.call import Ledger
from groundwire._types.messages import with_strings
from groundwire._types.records import CallRecord, Evidence, Spent, Usage, evidence_in
from groundwire.errors import InvalidRequest, StoreError

log = logging.getLogger("groundwire")

_DAY = 86400
_USER_URLS = "user_urls"


class Records:
    """One namespace's records, of which those past `keep_days` are removed from time to time."""

    def __init__(self, ledger: Ledger, secrets: Secrets) -> None:
        self.ledger, self.secrets, self.namespace = ledger, secrets, ledger.settings.namespace
        self._due = 0.0
        self.expiry: asyncio.Task[None] | None = None

    def expire(self) -> None:
        """Start removing what is too old, if that is due. A backlog must not hold up a search."""
        days = self.ledger.settings.records.keep_days
        if days is None or (now := self.ledger.now().timestamp()) < self._due:
            return
        if self.expiry is None or self.expiry.done():
            self._due = now + min(3600, days * _DAY / 10)
            self.expiry = asyncio.create_task(
                self._expire(datetime.fromtimestamp(max(now - days * _DAY, 0), UTC))
            )

    async def store(self) -> RecordStore[Any]:
        """Return the record store, rid of what `keep_days` no longer covers."""
        self.expire()
        if self.expiry:
            await asyncio.shield(self.expiry)
        return self.ledger.store

    async def usage(self, caller: Caller, since: date | None) -> list[Usage]:
        """Return the totals of a caller's conversation, or else of its account, or else of the namespace."""
        if caller.conversation is not None:
            return (await self.usage_by("conversation", caller, since)).get(caller.conversation, [])
        if caller.accounts:
            return (await self.usage_by("account", caller, since)).get(caller.accounts[-1], [])
        return await (await self.store()).usage(self.namespace, since)

    async def usage_by(self, kind: str, caller: Caller, since: date | None) -> dict[str, list[Usage]]:
        """Split a caller's usage. Accounts have running totals, and conversations only their records."""
        if kind not in ("account", "conversation"):
            raise InvalidRequest('Usage is split by "account" or by "conversation".')
        store, account = await self.store(), caller.accounts[-1] if caller.accounts else None
        if kind == "account" and caller.conversation is None:
            return await store.account_usage(self.namespace, since, account)

        def names(record: CallRecord) -> Iterable[str]:
            if account and account not in record.accounts:
                return ()
            return record.accounts if kind == "account" else filter(None, [record.conversation])

        which = RecordFilter(namespace=self.namespace, conversation=caller.conversation)
        return await recorded_usage(store, which, since, names)

    async def last_entries(self, names: Iterable[tuple[str, str]]) -> list[Any]:
        """Return the last entry, or None, for each pair of a conversation and a journal."""
        masked = [(conversation, self.secrets.redact_name(journal)) for conversation, journal in names]
        journals = await (await self.store()).journals(self.namespace, masked)
        return [msgspec.json.decode(entries[-1]) if entries else None for entries in journals]

    async def forget(self, *, conversation: str | None = None, before: datetime | None = None) -> int:
        """Remove records and histories, and free the caps of those conversations, whose ids may be reused."""
        store = self.ledger.store
        removed = await store.delete(self.namespace, conversation=conversation, before=before)
        await store.reset(conversation_scope(self.namespace, conversation), before)
        return removed

    async def _expire(self, before: datetime) -> None:
        try:
            await self.forget(before=before)
        except StoreError as error:
            log.warning("Records older than keep_days were not removed. %s", error)


@attrs.frozen
class ConversationRecords:
    """What is kept under one conversation's id."""

    _records: Records
    id: str

    async def calls(self) -> list[CallRecord]:
        """Return its records, oldest first."""
        which = RecordFilter(namespace=self._records.namespace, conversation=self.id)
        return await (await self._records.store()).calls(which)

    async def evidence(self) -> list[Evidence]:
        """Return the text that each call showed of each source."""
        return evidence_in(await self.calls())

    async def add_evidence(self, evidence: Iterable[Evidence], provider: str) -> None:
        """Keep outside evidence as records, such that `evidence` gives it back."""
        ledger = self._records.ledger
        provider, evidence = with_strings((provider, list(evidence)), self._records.secrets.redact_content)
        for piece in evidence:
            is_read = piece.seen == "read"
            record = CallRecord(
                id=ledger.new_id(),
                namespace=self._records.namespace,
                conversation=self.id,
                tool="fetch" if is_read else "search",
                request=next(iter(piece.aliases), piece.source.url),
                options={},
                started_at=ledger.now(),
                seconds=0.0,
                outcome="ok",
                provider=provider,
                sources=(piece.source if is_read else attrs.evolve(piece.source, snippet=piece.text or ""),),
                text=piece.text if is_read else None,
                withheld=piece.text is None,
            )
            await ledger.commit(record)

    async def append(self, journal: str, entry: object) -> None:
        """Keep a JSON value, without the known keys in it, at the end of a named list."""
        store, secrets = await self._records.store(), self._records.secrets
        if secrets.find((written := msgspec.json.encode(entry)).decode()):
            written = msgspec.json.encode(with_strings(msgspec.json.decode(written), secrets.redact_content))
        await store.append(self._records.namespace, self.id, secrets.redact_name(journal), written)

    async def entries(self, journal: str) -> list[Any]:
        """Return what was appended to a list, oldest first."""
        store, journal = await self._records.store(), self._records.secrets.redact_name(journal)
        return list(map(msgspec.json.decode, await store.entries(self._records.namespace, self.id, journal)))

    async def allow_urls(self, urls: list[str]) -> None:
        """Note URLs that the user gave."""
        if urls:
            await self.append(_USER_URLS, list(map(self._records.ledger.scrub, urls)))

    async def user_urls(self) -> list[str]:
        """Return the URLs that the user gave, with their credentials masked."""
        return [url for entry in await self.entries(_USER_URLS) for url in entry]

    async def spent(self) -> Spent:
        """Return what counts against its caps."""
        total = await (await self._records.store()).spent(
            conversation_scope(self._records.namespace, self.id)
        )
        return Spent(total.micro_usd / MICRO, total.calls)
