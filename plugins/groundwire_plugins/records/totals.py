"""Running totals of usage and spend, whose cost does not grow with the number of records.

Rows are always written in the order of their keys, so that PostgreSQL's writers cannot deadlock.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime

from groundwire import CallRecord, Usage
from groundwire.plugin import Spend
from groundwire_plugins.records.schema import Row, Session, from_key, marks, to_key, to_micros

_BUCKET_RATIO = 1.05
_NANO = 1e9
COUNTS = ("calls", "cached_calls", "attempts", "failed_attempts", "nano_usd", "nano_usd_saved")
_ZEROS = (0,) * len(COUNTS)

_COUNT = f"""INSERT INTO groundwire_usage AS total VALUES (?, ?, ?, ?, '', {marks(COUNTS)})
    ON CONFLICT (namespace, day, provider, bucket, origin) DO UPDATE
    SET {", ".join(f"{name} = total.{name} + excluded.{name}" for name in COUNTS)}"""
_USAGE = f"""SELECT provider, bucket, {", ".join(f"CAST(sum({name}) AS BIGINT)" for name in COUNTS)}
    FROM groundwire_usage WHERE namespace = ? AND day >= ?
    GROUP BY provider, bucket ORDER BY provider, bucket"""
_SPEND = """INSERT INTO groundwire_spend AS total VALUES (?, '', ?, ?, ?, 1)
    ON CONFLICT (scope, origin) DO UPDATE
    SET micro_usd = total.micro_usd + excluded.micro_usd, calls = total.calls + excluded.calls,
        changed_at = excluded.changed_at, revision = total.revision + 1"""
_SPENT = """SELECT scope, CAST(sum(micro_usd) AS BIGINT), CAST(sum(calls) AS BIGINT)
    FROM groundwire_spend WHERE scope IN ({}) GROUP BY scope"""
_IDLE = """SELECT scope FROM groundwire_spend WHERE scope >= ? AND scope < ? GROUP BY scope
    HAVING max(changed_at) < ? AND (sum(micro_usd) != 0 OR sum(calls) != 0)"""


def count(session: Session, records: Iterable[CallRecord]) -> None:
    """Add calls to the usage totals. Money stands under the provider that was paid, whoever answered."""
    totals: dict[tuple[str, date, str, int], list[int]] = {}
    for record in records:
        namespace, day = record.namespace, record.started_at.astimezone(UTC).date()
        provider, call_bucket, unassigned = record.provider or "", 0, round(record.usd * _NANO)
        for attempt in record.attempts:
            # A cancelled attempt, such as a hedge's loser, tells nothing of its provider's speed or health.
            cancelled, paid = attempt.outcome == "cancelled", round(attempt.usd * _NANO)
            bucket = 0 if cancelled else round(math.log(max(attempt.seconds * 1e6, 2), _BUCKET_RATIO))
            total = totals.setdefault((namespace, day, attempt.provider, bucket), [*_ZEROS])
            total[2] += 1
            total[3] += not cancelled and attempt.outcome != "ok"
            total[4] += paid
            unassigned -= paid
            if attempt.provider == provider:
                call_bucket = bucket  # One row to write instead of two.
        total = totals.setdefault((namespace, day, provider, call_bucket), [*_ZEROS])
        total[0] += 1
        total[1] += record.cached
        total[4] += max(unassigned, 0)
        total[5] += round(record.usd_saved * _NANO)
    rows = [
        (to_key(namespace), day.isoformat(), to_key(provider), bucket, *total)
        for (namespace, day, provider, bucket), total in sorted(totals.items())
    ]
    session.change(_COUNT, rows)


def usage(session: Session, namespace: str, since: date | None) -> list[Usage]:
    rows = session.rows(_USAGE, to_key(namespace), since.isoformat()[:10] if since else "")
    return [_usage(name, list(group)) for name, group in itertools.groupby(rows, lambda row: row[0])]


def spend(session: Session, changes: Iterable[Spend], now: int) -> None:
    """Apply the changes whatever their caps."""
    totals: defaultdict[str, list[int]] = defaultdict(lambda: [0, 0])
    for change in changes:
        _apply(totals[change.scope], change)
    session.change(_SPEND, [(to_key(scope), *total, now) for scope, total in sorted(totals.items())])


def spent(session: Session, scopes: Iterable[str]) -> dict[str, list[int]]:
    """Return the micro-dollars and the calls of each scope."""
    totals = {scope: [0, 0] for scope in scopes}
    keys = list(map(to_key, totals))
    for key, *total in session.rows(_SPENT.format(marks(keys)), *keys):
        totals[from_key(key)] = total
    return totals


def reserve(session: Session, requests: Sequence[Sequence[Spend]], now: int) -> list[Spend | None]:
    """Apply each request that fits its caps, in order, and return for each the change that does not."""
    # Writing first locks the rows, and in the usual case leaves nothing to correct.
    changes = list(itertools.chain.from_iterable(requests))
    spend(session, changes, now)
    totals = spent(session, (change.scope for change in changes))
    for change in changes:
        _apply(totals[change.scope], change, -1)
    refusals, undone = [], []
    for request in requests:
        refused = None
        for change in request:
            _apply(totals[change.scope], change)
            if refused is None and _passes_cap(totals[change.scope], change):
                refused = change
        if refused is not None:
            for change in request:
                _apply(totals[change.scope], change, -1)
                undone.append(Spend(scope=change.scope, micro_usd=-change.micro_usd, calls=-change.calls))
        refusals.append(refused)
    spend(session, undone, now)
    return refusals


def idle(session: Session, prefix: str, before: datetime | None) -> list[str]:
    """Return the scopes with this beginning that hold something, and have not changed since."""
    start = to_key(prefix)
    rows = session.rows(_IDLE, start, start + "\U0010ffff", to_micros(before) if before else 2**63 - 1)
    return [from_key(key) for (key,) in rows]


def reset(session: Session, scopes: Sequence[str], now: int) -> None:
    """Bring totals to zero by one more change. A deleted row would come back with the next merge."""
    spend(session, [Spend(scope=scope) for scope in scopes], now)  # Locks the rows.
    held = spent(session, scopes).items()
    spend(session, [Spend(scope=scope, micro_usd=-usd, calls=-calls) for scope, (usd, calls) in held], now)


def _apply(total: list[int], change: Spend, sign: int = 1) -> None:
    total[0] += sign * change.micro_usd
    total[1] += sign * change.calls


def _passes_cap(total: list[int], change: Spend) -> bool:
    """What adds nothing passes nothing: a free call is let through when the dollars are overspent."""
    return (
        change.micro_usd > 0 and change.max_micro_usd is not None and total[0] > change.max_micro_usd
    ) or (change.calls > 0 and change.max_calls is not None and total[1] > change.max_calls)


def _usage(provider: str, rows: list[Row]) -> Usage:
    calls, cached, attempts, failed, paid, saved = map(sum, zip(*(row[2:] for row in rows), strict=True))
    timed = [(row[1], row[4]) for row in rows if row[1]]
    return Usage(
        provider=from_key(provider),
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
