"""How calls add up to usage, for stores that keep totals and for records that are added up when asked."""

import math
from collections.abc import Iterable, Sequence
from itertools import groupby

from groundwire._types.records import CallRecord, Usage

_BUCKET_RATIO = 1.05
_NANO = 1e9


class UsageTally:
    """Totals by provider. Money stands under the provider that was paid, whoever answered."""

    def __init__(self, rows: Iterable[tuple[str, int, Sequence[int]]] = ()) -> None:
        self.counts = {(provider, bucket): list(counts) for provider, bucket, counts in rows}
        """For a provider and a bucket of durations, the six counts of `UsageTotal` in its order."""

    def add(self, record: CallRecord) -> None:
        """Count one call."""
        provider, call_bucket, unassigned = record.provider or "", 0, round(record.usd * _NANO)
        for attempt in record.attempts:
            # A cancelled attempt, such as a hedge's loser, tells nothing of its provider's speed or health.
            cancelled, paid = attempt.outcome == "cancelled", round(attempt.usd * _NANO)
            bucket = 0 if cancelled else round(math.log(max(attempt.seconds * 1e6, 2), _BUCKET_RATIO))
            total = self.counts.setdefault((attempt.provider, bucket), [0] * 6)
            total[2] += 1
            total[3] += not cancelled and attempt.outcome != "ok"
            total[4] += paid
            unassigned -= paid
            if attempt.provider == provider:
                call_bucket = bucket  # One row to write instead of two.
        total = self.counts.setdefault((provider, call_bucket), [0] * 6)
        total[0] += 1
        total[1] += record.cached
        total[4] += max(unassigned, 0)
        total[5] += round(record.usd_saved * _NANO)

    def usage(self) -> list[Usage]:
        """Return the totals, in the order of the providers' names."""
        return [
            _usage(provider, {bucket: self.counts[provider, bucket] for _, bucket in keys})
            for provider, keys in groupby(sorted(self.counts), lambda key: key[0])
        ]


def _usage(provider: str, buckets: dict[int, list[int]]) -> Usage:
    calls, cached, attempts, failed, paid, saved = map(sum, zip(*buckets.values(), strict=True))
    timed = [(bucket, counts[2]) for bucket, counts in buckets.items() if bucket]
    return Usage(
        provider=provider,
        calls=calls,
        cached_calls=cached,
        attempts=attempts,
        failed_attempts=failed,
        usd=paid / _NANO,
        usd_saved=saved / _NANO,
        median_seconds=_quantile(timed, 0.5),
        p95_seconds=_quantile(timed, 0.95),
    )


def _quantile(buckets: list[tuple[int, int]], share: float) -> float | None:
    rank = share * sum(attempts for _, attempts in buckets)
    for bucket, attempts in buckets:
        rank -= attempts
        if rank <= 0:
            return _BUCKET_RATIO**bucket / 1e6
    return None
