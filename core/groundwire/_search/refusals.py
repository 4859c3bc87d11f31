"""What an account turned out to be unable to do, so that it is not refused on every search."""

import math
from typing import Any

import attrs

from groundwire._contracts.provider import Capabilities, Query, SearchProvider
from groundwire._runtime.cache import Produced, SharedCache, cache_key

# After this the filter is tried again, since the plan may have changed.
_SECONDS = 3600.0


@attrs.frozen
class _Lesson:
    can: Capabilities
    until: float


class Refusals:
    """Keeps a provider's reduced capabilities, for every process that shares the cache."""

    def __init__(self, provider: SearchProvider[Any], identity: str, cache: SharedCache) -> None:
        self._cache, self._declared = cache, provider.capabilities
        self._key = cache_key("refused", identity, provider.settings.api_key, self._declared)
        self._lesson = _Lesson(self._declared, 0.0)

    @staticmethod
    def concern(query: Query) -> bool:
        """Say whether the query has a filter that could be refused."""
        filters = (query.allowed_domains, query.blocked_domains, query.freshness_days, query.language)
        return any(filters) or bool(query.location)

    async def recall(self) -> Capabilities:
        """Return what the account is known to take."""
        if self._lesson.until <= (now := self._cache.clock()):
            self._lesson = await self._cache.peek(self._key, _Lesson) or self._lesson
        return self._lesson.can if self._lesson.until > now else self._declared

    async def learn(self, can: Capabilities) -> None:
        """Note the capabilities with which a refused search went through."""
        self._lesson = _Lesson(can, self._cache.clock() + _SECONDS)

        async def produce(_stale: _Lesson | None) -> Produced[_Lesson]:
            return Produced(self._lesson, _SECONDS)

        await self._cache.obtain(self._key, _Lesson, produce, max_age=_SECONDS, deadline=math.inf, fresh=True)
