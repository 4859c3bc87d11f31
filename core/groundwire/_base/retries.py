"""When another try may help, and how long to wait for it. Searches, fetches and models share this."""

import random

import attrs

PASSING_STATUSES = frozenset({408, 429, 500, 502, 503, 504, 520, 521, 522, 523, 524, 529})
"""Those from 520 up are Cloudflare's for an origin that fails, and Anthropic's for an overload."""

MARGIN_SECONDS = 0.02
"""Tries end this long before their call does, so that its error can say what became of each."""

_FIRST_SECONDS = 0.25
_LONGEST_SECONDS = 8.0

_jitter = random.SystemRandom()


@attrs.define
class Retries:
    """The further tries that one request may still have."""

    left: int
    _backoff: float = _FIRST_SECONDS

    def take(self, retry_after: float | None) -> float | None:
        """Use one, and return the seconds to wait before it; or None if none is left."""
        if self.left <= 0:
            return None
        wait = self._backoff * _jitter.uniform(1, 1.5)
        self.left, self._backoff = self.left - 1, min(self._backoff * 2, _LONGEST_SECONDS)
        return max(wait, retry_after or 0)
