"""`keep_days`."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from groundwire.plugin.records import RecordStore
from groundwire.settings.schema import Settings

_DAY = 86400


class Retention:
    """Removes old records when the store is first used, and from time to time after that."""

    def __init__(self, settings: Settings, clock: Callable[[], float]) -> None:
        self._namespace = settings.namespace
        self._days = settings.records.keep_days
        self._clock = clock
        self._due = 0.0

    async def apply(self, store: RecordStore[Any]) -> None:
        """Remove what is too old, if that is due."""
        if self._days is None or (now := self._clock()) < self._due:
            return
        self._due = now + min(3600, self._days * _DAY / 10)
        await store.delete(
            self._namespace, before=datetime.fromtimestamp(max(now - self._days * _DAY, 0), UTC)
        )
