"""The pages that callers are in the middle of, held in this process's memory."""

from collections import Counter
from collections.abc import Callable, Hashable
from weakref import WeakValueDictionary

from groundwire._fetch.cached_page import CachedPage

PAGING_SECONDS = 900
_MOST_BYTES = 50_000_000
_MOST_KEYS = 2000


class RecentPages:
    """Lets a caller go on in the very download that was cut, even one that the cache does not hold."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._held: dict[Hashable, tuple[CachedPage, float]] = {}
        self._keys_of: Counter[int] = Counter()
        self._bytes = 0
        self._in_use: WeakValueDictionary[tuple[bytes, object], CachedPage] = WeakValueDictionary()

    def get(self, key: Hashable) -> CachedPage | None:
        """Return the page, unless its time is up."""
        self._evict()
        entry, until = self._held.get(key, (None, 0))
        return entry if self._clock() < until else None

    def put(self, key: Hashable, entry: CachedPage, seconds: float = PAGING_SECONDS) -> None:
        """Hold a page, at the expense of those least recently put. Under several keys it counts once."""
        if key in self._held:
            self._drop(key)
        if seconds:
            self._held[key] = entry, self._clock() + min(seconds, PAGING_SECONDS)
            self._bytes += 0 if id(entry) in self._keys_of else entry.size
            self._keys_of[id(entry)] += 1
            self._evict()

    def single(self, entry: CachedPage) -> CachedPage:
        """Return the copy that other calls hold, if any, so that many hits on a big page keep only one."""
        return self._in_use.setdefault((entry.id, entry.retrieved_at), entry)

    def _evict(self) -> None:
        while self._held:
            key, (_, until) = next(iter(self._held.items()))
            is_full = len(self._held) > _MOST_KEYS or (self._bytes > _MOST_BYTES and len(self._keys_of) > 1)
            if not is_full and self._clock() < until:
                return
            self._drop(key)

    def _drop(self, key: Hashable) -> None:
        entry, _ = self._held.pop(key)
        self._keys_of[id(entry)] -= 1
        if not self._keys_of[id(entry)]:
            del self._keys_of[id(entry)]
            self._bytes -= entry.size
