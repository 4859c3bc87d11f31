"""The pages that callers are in the middle of, held in this process's memory."""

from collections.abc import Callable, Hashable
from weakref import WeakValueDictionary

from groundwire.fetch.entry import Entry

PAGING_SECONDS = 900
_MOST_BYTES = 50_000_000
_MOST_PAGES = 1000


class Recent:
    """Lets `start` go on in the very download that was cut, even one that the cache may not hold."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._held: dict[Hashable, tuple[Entry, float]] = {}
        self._bytes = 0
        self._in_use: WeakValueDictionary[tuple[bytes, object], Entry] = WeakValueDictionary()

    def get(self, key: Hashable) -> Entry | None:
        """Return the page, unless it has been left alone for too long."""
        self._evict()
        return self._held[key][0] if key in self._held else None

    def put(self, key: Hashable, entry: Entry) -> None:
        """Hold a page, at the expense of those least recently put."""
        if key in self._held:
            self._drop(key)
        self._held[key] = entry, self._clock() + PAGING_SECONDS
        self._bytes += entry.size
        self._evict()

    def single(self, entry: Entry) -> Entry:
        """Return the copy that other calls hold, if any, so that many hits on a big page keep only one."""
        return self._in_use.setdefault((entry.id, entry.retrieved_at), entry)

    def _evict(self) -> None:
        while self._held:
            key, (_, until) = next(iter(self._held.items()))
            is_full = len(self._held) > _MOST_PAGES or (self._bytes > _MOST_BYTES and len(self._held) > 1)
            if not is_full and self._clock() < until:
                return
            self._drop(key)

    def _drop(self, key: Hashable) -> None:
        self._bytes -= self._held.pop(key)[0].size
