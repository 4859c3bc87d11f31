"""Running totals of usage and spend, whose cost does not grow with the number of records.

Rows are always written in the order of their keys, so that PostgreSQL's writers cannot deadlock.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime

from groundwire import CallRecord, Usage
from groundwire.plugin import Spend, UsageTally
from groundwire_plugins.records.calls import conditions
from groundwire_plugins.records.schema import Row, Session, from_key, marks, to_key, to_micros

COUNTS = ("calls", "cached_calls", "attempts", "failed_attempts", "nano_usd", "nano_usd_saved")
USAGE_KEY = "namespace, day, provider, bucket, origin"

_Tallies = defaultdict[tuple[str, ...], UsageTally]

_ADDED = ", ".join(f"{name} = total.{name} + excluded.{name}" for name in COUNTS)
_SUMS = ", ".join(f"CAST(sum({name}) AS BIGINT)" for name in COUNTS)
_COUNT = f"""INSERT INTO groundwire_usage AS total VALUES (?, ?, ?, ?, '', {marks(COUNTS)})
    ON CONFLICT ({USAGE_KEY}) DO UPDATE SET {_ADDED}"""
_COUNT_FOR_ACCOUNT = f"""INSERT INTO groundwire_account_usage AS total
    VALUES (?, ?, ?, ?, ?, '', {marks(COUNTS)}) ON CONFLICT (account, {USAGE_KEY}) DO UPDATE SET {_ADDED}"""
_USAGE = f"""SELECT provider, bucket, {_SUMS} FROM groundwire_usage WHERE namespace = ? AND day >= ?
    GROUP BY provider, bucket"""
_ACCOUNT_USAGE = f"""SELECT account, provider, bucket, {_SUMS} FROM groundwire_account_usage WHERE {{}}
    GROUP BY account, provider, bucket ORDER BY account"""
_SPEND = """INSERT INTO groundwire_spend AS total VALUES (?, '', ?, ?, ?, 1)
    ON CONFLICT (scope, origin) DO UPDATE
    SET micro_usd = total.micro_usd + excluded.micro_usd, calls = total.calls + excluded.calls,
        changed_at = excluded.changed_at, revision = total.revision + 1"""
_SPENT = """SELECT scope, CAST(sum(micro_usd) AS BIGINT), CAST(sum(calls) AS BIGINT)
    FROM groundwire_spend WHERE scope IN ({}) GROUP BY scope"""
_IDLE = """SELECT scope FROM groundwire_spend WHERE scope >= ? AND scope < ? GROUP BY scope
    HAVING max(changed_at) < ? AND (sum(micro_usd) != 0 OR sum(calls) != 0)"""


def count(session: Session, records: Iterable[CallRecord]) -> None:
    """Add calls to the usage totals of their namespaces and of their accounts."""
    overall, by_account = _Tallies(UsageTally), _Tallies(UsageTally)
    for record in records:
        place = to_key(record.namespace), record.started_at.astimezone(UTC).date().isoformat()
        overall[place].add(record)
        for account in record.accounts:
            by_account[to_key(account), *place].add(record)
    for statement, tallies in (_COUNT, overall), (_COUNT_FOR_ACCOUNT, by_account):
        rows = [
            (*key, to_key(provider), bucket, *counts)
            for key, tally in tallies.items()
            for (provider, bucket), counts in tally.counts.items()
        ]
        if rows:
            session.change(statement, sorted(rows))


def usage(session: Session, namespace: str, since: date | None) -> list[Usage]:
    return _usage(session.rows(_USAGE, to_key(namespace), _day(since)))


def account_usage(
    session: Session, namespace: str, since: date | None, account: str | None
) -> dict[str, list[Usage]]:
    where, values = conditions({"namespace =": namespace, "account =": account, "day >=": _day(since)})
    groups = itertools.groupby(session.rows(_ACCOUNT_USAGE.format(where), *values), lambda row: row[0])
    return {from_key(name): _usage(row[1:] for row in rows) for name, rows in groups}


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


def _usage(rows: Iterable[Row]) -> list[Usage]:
    return UsageTally((from_key(provider), bucket, counts) for provider, bucket, *counts in rows).usage()


def _day(since: date | None) -> str:
    return since.isoformat()[:10] if since else ""
