"""From a provider's hits to clean, distinct sources that pass the filters."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime, time, timedelta
from urllib.parse import quote

import attrs

from groundwire.plugin.provider import Capabilities, Hit, Query
from groundwire.policy.domains import DomainRules
from groundwire.policy.urls import canonical_url, host_of
from groundwire.results import Source
from groundwire.text.clean import one_line, shorten, strip_invisible, tidy_lines, without_highlights

_LONGEST_URL = 2048
_LONGEST_TITLE = 300
_LONGEST_SNIPPET = 4000

# Reciprocal rank fusion's usual constant (Cormack, Clarke and Buettcher, 2009).
_RANK_DAMPING = 60

_UNSAFE_IN_URL = re.compile(r'[\s<>"]')


@attrs.frozen(kw_only=True)
class Sieve:
    """Applies one search's filters, whatever the provider claims to have done."""

    query: Query
    domains: DomainRules
    now: datetime
    redact: Callable[[str], str]

    def sources(self, hits: Iterable[Hit], provider: str, can: Capabilities) -> list[Source]:
        """Return up to `count` sources. A repeated page keeps the URL and the place that it had first."""
        kept: dict[str, Source] = {}
        for hit in hits:
            url = _printable(self.redact(hit.url))
            host = "localhost" if can.local else self._allowed_host(url)
            published_at = hit.published_at and _aware(hit.published_at)
            if not host or self._is_old(published_at, hit.min_age):
                continue
            source = Source(
                title=self._clean(hit.title, one_line, _LONGEST_TITLE, can),
                url=url,
                source=host,
                published_at=published_at,
                retrieved_at=self.now,
                snippet=self._clean(hit.snippet, tidy_lines, _LONGEST_SNIPPET, can),
                search_provider=provider,
            )
            identity = canonical_url(url)
            kept[identity] = kept[identity].completed_by(source) if identity in kept else source
            if len(kept) == self.query.count:
                break
        return list(kept.values())

    def _allowed_host(self, url: str) -> str | None:
        if len(url) > _LONGEST_URL or not url[:8].lower().startswith(("https://", "http://")):
            return None
        host = host_of(url)
        return host if self.domains.allows(host) else None

    def _is_old(self, published_at: datetime | None, min_age: timedelta | None) -> bool:
        if self.query.freshness_days is None:
            return False
        if published_at is None:
            return min_age is not None and min_age > timedelta(days=self.query.freshness_days)
        # Midnight is how a bare date arrives, and it stands for any time of that day.
        slack = 1 if published_at.time() == time() else 0
        return self.now - published_at > timedelta(days=self.query.freshness_days + slack)

    def _clean(self, text: str, tidy: Callable[[str], str], longest: int, can: Capabilities) -> str:
        text = text[: longest * 2]
        return shorten(self.redact(tidy(text if can.plain_text else without_highlights(text))), longest)


def fused(rankings: Iterable[Sequence[Source]], count: int) -> list[Source]:
    """Merge rankings so that pages which several providers place high come first."""
    scores: defaultdict[str, float] = defaultdict(float)
    sources: dict[str, Source] = {}
    for ranking in rankings:
        for rank, source in enumerate(ranking, start=1):
            identity = canonical_url(source.url)
            scores[identity] += 1 / (_RANK_DAMPING + rank)
            sources[identity] = sources[identity].completed_by(source) if identity in sources else source
    return [sources[identity] for identity in sorted(scores, key=scores.__getitem__, reverse=True)[:count]]


def _printable(url: str) -> str:
    return _UNSAFE_IN_URL.sub(lambda match: quote(match[0]), strip_invisible(url).strip())


def _aware(moment: datetime) -> datetime:
    return moment.replace(tzinfo=UTC) if moment.tzinfo is None else moment
