"""Records in this process's memory, of which the oldest go when it is full."""

from typing import Annotated, TypeVar

import attrs
from msgspec import Meta

from groundwire_plugins.records import calls, journals
from groundwire_plugins.records.schema import Session, Work, from_micros
from groundwire_plugins.records.sqlite import SqliteRecords

T = TypeVar("T")

_DAY = 86_400_000_000
_STEP = 16

_OLDEST_CALLS = (
    f"SELECT namespace, id, text_hash, started_at FROM groundwire_calls ORDER BY rowid LIMIT {_STEP}"
)
_OLDEST_JOURNAL = """SELECT namespace, conversation, journal, max(added_at) AS last FROM groundwire_journals
    GROUP BY namespace, conversation, journal ORDER BY last LIMIT 64"""


@attrs.frozen(kw_only=True)
class MemoryRecordsSettings:
    max_mb: Annotated[float, Meta(ge=1)] = 64


class MemoryRecords(SqliteRecords[MemoryRecordsSettings]):
    """The SQLite store without a file. Totals that changed today stay, so that caps hold."""

    needs_home = False

    def _location(self) -> None:
        return None

    async def _run(self, work: Work[T], *, write: bool, long: bool) -> T:
        def bounded(session: Session) -> T:
            if self._fullness(session) > 1:
                self._make_room(session)
            return work(session)

        return await super()._run(bounded if write else work, write=write, long=long)

    def _fullness(self, session: Session) -> float:
        pages, free, size = (
            session.rows(f"PRAGMA {name}")[0][0] for name in ("page_count", "freelist_count", "page_size")
        )
        return float((pages - free) * size / (self.settings.max_mb * 1e6))

    def _make_room(self, session: Session) -> None:
        """Remove records and whole journals, oldest first, and then the totals that are older than both."""
        horizon, idle = 0, session.rows(_OLDEST_JOURNAL)
        while self._fullness(session) > 0.95:
            records = session.rows(_OLDEST_CALLS)
            if idle and (not records or idle[0][3] < records[0][3]):
                horizon = idle[0][3]
                journals.remove(session, [idle.pop(0)])
                idle = idle or session.rows(_OLDEST_JOURNAL)
            elif records:
                horizon = records[-1][3]
                calls.remove(session, records)
            else:
                horizon = self._now()
                break
        horizon = min(horizon, self._now()) // _DAY * _DAY
        session.change("DELETE FROM groundwire_spend WHERE changed_at < ?", [(horizon,)])
        for table in "groundwire_usage", "groundwire_account_usage":
            session.change(f"DELETE FROM {table} WHERE day < ?", [(from_micros(horizon).date().isoformat(),)])
