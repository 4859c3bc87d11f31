"""Removing records: on request, and after `keep_days`."""

import asyncio
import logging
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import attrs

from groundwire._contracts.stores import RecordStore
from groundwire._runtime.budget import conversation_scope
from groundwire._runtime.call import scrubbed
from groundwire._settings.schema import Settings
from groundwire._types.records import CallRecord, Evidence
from groundwire.errors import StoreError

if TYPE_CHECKING:
    from groundwire._web.engine import Engine

log = logging.getLogger("groundwire")

_DAY = 86400


async def forget(
    store: RecordStore[Any],
    namespace: str,
    *,
    conversation: str | None = None,
    before: datetime | None = None,
) -> int:
    """Remove records and histories, and free the caps of those conversations, whose ids may be reused."""
    removed = await store.delete(namespace, conversation=conversation, before=before)
    await store.reset(conversation_scope(namespace, conversation), before)
    return removed


class Retention:
    """Removes old records when the store is first used, and from time to time after that."""

    def __init__(self, settings: Settings, clock: Callable[[], float]) -> None:
        self._namespace = settings.namespace
        self._days = settings.records.keep_days
        self._clock = clock
        self._due = 0.0
        self._removal: asyncio.Task[None] | None = None

    def begin(self, store: RecordStore[Any]) -> None:
        """Start removing what is too old, if that is due. A backlog must not hold up a search."""
        if self._days is None or (now := self._clock()) < self._due:
            return
        if self._removal is None or self._removal.done():
            self._due = now + min(3600, self._days * _DAY / 10)
            before = datetime.fromtimestamp(max(now - self._days * _DAY, 0), UTC)
            self._removal = asyncio.create_task(self._remove(store, before))

    async def finished(self) -> None:
        """Wait for a removal that is under way."""
        if self._removal is not None:
            await asyncio.shield(self._removal)

    async def _remove(self, store: RecordStore[Any], before: datetime) -> None:
        try:
            await forget(store, self._namespace, before=before)
        except StoreError as error:
            log.warning("Records older than keep_days were not removed. %s", error)


def records_of(
    evidence: Iterable[Evidence], provider: str, conversation: str, engine: "Engine"
) -> Iterator[CallRecord]:
    """Describe outside evidence as records, such that `evidence_in` gives it back."""
    for piece in evidence:
        is_read = piece.seen == "read"
        record = CallRecord(
            id=engine.new_call_id(),
            namespace=engine.settings.namespace,
            conversation=conversation,
            tool="fetch" if is_read else "search",
            request=next(iter(piece.aliases), piece.source.url),
            options={},
            started_at=datetime.fromtimestamp(engine.clock(), UTC),
            seconds=0.0,
            outcome="ok",
            provider=provider,
            sources=(piece.source if is_read else attrs.evolve(piece.source, snippet=piece.text or ""),),
            text=piece.text if is_read else None,
            withheld=piece.text is None,
        )
        yield scrubbed(record, engine.scrub)
