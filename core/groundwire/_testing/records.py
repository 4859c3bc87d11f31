"""The tests that every record store must pass."""

import asyncio
from datetime import UTC, date, datetime, timedelta, timezone
from typing import Any

import attrs

from groundwire._contracts.stores import RecordFilter, RecordStore, Spend
from groundwire._testing.plugins import StoreContract, scenario
from groundwire._types.records import Attempt, CallRecord
from groundwire._types.results import Source

Store = RecordStore[Any]

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
_ODD = 'NUL \0, \\u0000, "quotes", 100%_\', 汉字, 🙂 and half a pair \ud83d'


def sample_record(number: int, **changes: Any) -> CallRecord:
    """Return a paid search with one source, begun `number` minutes after `NOON`."""
    started_at = NOON + timedelta(minutes=number)
    source = Source(
        title=f"Title {number}",
        url=f"https://example.com/{number}",
        source="example.com",
        published_at=datetime(2026, 1, 31, 23, 30, tzinfo=timezone(timedelta(hours=-8))),
        retrieved_at=started_at + timedelta(microseconds=123456),
        snippet=f"Snippet {number}.",
        search_provider="brave",
    )
    record = CallRecord(
        id=f"{number:08}",
        namespace="app",
        conversation=None,
        tool="search",
        request=f"query {number}",
        options={"count": 5, "allowed_domains": ["example.com"]},
        started_at=started_at,
        seconds=0.25,
        outcome="ok",
        provider="brave",
        usd=0.005,
        attempts=(_attempt("brave", 0.2, usd=0.005),),
        sources=(source,),
    )
    return attrs.evolve(record, **changes)


def _attempt(provider: str, seconds: float, outcome: str = "ok", **more: Any) -> Attempt:
    return Attempt(provider=provider, started_at=NOON, seconds=seconds, outcome=outcome, **more)


async def _add(store: Store, *records: CallRecord) -> None:
    await asyncio.gather(*map(store.add, records))


async def _numbers(store: Store, page: dict[str, Any] | None = None, **which: Any) -> list[int]:
    records = await store.calls(RecordFilter(**{"namespace": "app", **which}), **(page or {}))
    return [int(record.id) for record in records]


class RecordStoreContract(StoreContract[Store]):
    """The tests of a record store. Subclass it as `TestSomething`, and give it `make`."""

    @scenario
    async def test_a_record_comes_back_whole(self, store: Store, other: Store) -> None:
        failure = _attempt("exa", 1.5, "outage", error="it is down")
        records = [
            sample_record(1, conversation="c", text="What was shown. " * 5000),
            sample_record(2, outcome="outage", error="no", provider=None, attempts=(failure,), sources=()),
            sample_record(3, tool="fetch", cached=True, usd=0.0, usd_saved=0.1, attempts=(), withheld=True),
            sample_record(4, conversation="c", text=""),
        ]
        await _add(store, *records)
        found = await other.calls(RecordFilter(namespace="app"))
        assert found == records
        assert str(found[0].sources[0].published_at) == "2026-01-31 23:30:00-08:00"

    @scenario
    async def test_any_character_survives(self, store: Store) -> None:
        source = attrs.evolve(sample_record(1).sources[0], title=_ODD, snippet=_ODD)
        texts = dict.fromkeys(("namespace", "conversation", "request", "text", "error", "provider"), _ODD)
        record = sample_record(1, options={"language": _ODD}, sources=(source,), **texts)
        await store.add(record, [Spend(scope=_ODD, calls=1)])
        await store.append(_ODD, _ODD, _ODD, b"\0\xff")
        assert await store.calls(RecordFilter(namespace=_ODD, conversation=_ODD, containing="\0")) == [record]
        assert await store.spent(_ODD) == Spend(scope=_ODD, calls=1)
        assert await store.entries(_ODD, _ODD, _ODD) == [b"\0\xff"]
        assert _ODD in [usage.provider for usage in await store.usage(_ODD)]

    @scenario
    async def test_filters_choose_records(self, store: Store) -> None:
        await _add(
            store,
            sample_record(1, conversation="a", request="Große ÉCOLE"),
            sample_record(2, conversation="A", request="100% sure"),
            sample_record(3, conversation="a", text="only in the text"),
            sample_record(4, namespace="another", conversation="a"),
        )
        second = NOON + timedelta(minutes=2)
        assert await _numbers(store) == [1, 2, 3]
        assert await _numbers(store, conversation="a") == [1, 3]
        assert await _numbers(store, id="00000002") == [2]
        assert await _numbers(store, id="00000004") == []
        assert await _numbers(store, since=second) == [2, 3]
        assert await _numbers(store, before=second.astimezone(timezone(timedelta(hours=9)))) == [1]
        expected = {"grosse école": [1], "%": [2], "_": [], "TITLE 2": [2], ".com/3": [3], "snippet 1": [1]}
        for text, numbers in {**expected, "only in": [], "retrieved": []}.items():
            assert await _numbers(store, containing=text) == numbers, text

    @scenario
    async def test_records_come_in_pages_either_way(self, store: Store) -> None:
        await _add(store, *map(sample_record, reversed(range(600))))
        assert await _numbers(store) == list(range(600))
        assert await _numbers(store, {"limit": 2, "after": "00000007"}) == [8, 9]
        assert await _numbers(store, {"limit": 2, "newest": True}) == [599, 598]
        assert await _numbers(store, {"after": "00000002", "newest": True}) == [1, 0]
        assert await _numbers(store, {"limit": 2}, containing="query 59") == [59, 590]

    @scenario
    async def test_a_record_counts_once(self, store: Store) -> None:
        for _ in range(2):
            await store.add(sample_record(1), [Spend(scope="day", calls=1)])
        assert await _numbers(store) == [1]
        assert (await store.spent("day")).calls == (await store.usage("app"))[0].calls == 1

    @scenario
    async def test_a_cancelled_add_is_still_written(self, store: Store) -> None:
        adding = asyncio.create_task(store.add(sample_record(1)))
        await asyncio.sleep(0)
        adding.cancel()
        async with asyncio.timeout(30):
            while not await _numbers(store):  # noqa: ASYNC110 - a store has no event to wait for
                await asyncio.sleep(0.01)

    @scenario
    async def test_a_reservation_is_all_or_nothing(self, store: Store) -> None:
        day = Spend(scope="day", micro_usd=5, calls=1, max_micro_usd=100)
        talk = Spend(scope="talk", micro_usd=5, calls=1, max_micro_usd=10)
        assert [await store.reserve([day, talk]) for _ in range(3)] == [None, None, talk]
        assert await store.spent("day") == Spend(scope="day", micro_usd=10, calls=2)
        assert await store.reserve([Spend(scope="talk", micro_usd=-5)]) is None
        assert await store.reserve([day, talk]) is None
        closed = Spend(scope="closed", calls=1, max_calls=0)
        assert await store.reserve([closed, talk]) == closed
        assert await store.spent("closed") == Spend(scope="closed")

    @scenario
    async def test_add_applies_spend_past_its_cap(self, store: Store) -> None:
        await store.add(sample_record(1), [Spend(scope="day", micro_usd=2**40, calls=1, max_micro_usd=1)])
        assert await store.spent("day") == Spend(scope="day", micro_usd=2**40, calls=1)

    @scenario
    async def test_a_cap_holds_in_a_race(self, store: Store, other: Store) -> None:
        async def race(racer: Store, scopes: str) -> list[Spend | None]:
            return [
                await racer.reserve([Spend(scope=s, calls=1, max_calls=25) for s in scopes])
                for _ in range(10)
            ]

        results = await asyncio.gather(*map(race, [store, other] * 3, ["ab", "ba"] * 3))
        assert sum(refusals.count(None) for refusals in results) == 25
        assert (await store.spent("a")).calls == (await other.spent("b")).calls == 25

    @scenario
    async def test_usage_is_totalled_by_provider(self, store: Store) -> None:
        failed = _attempt("exa", 2.0, "timeout", usd=0.007)
        await _add(
            store,
            *(sample_record(n, attempts=(_attempt("brave", n / 100, usd=0.005),)) for n in range(1, 101)),
            sample_record(101, cached=True, usd=0.0, usd_saved=0.005, attempts=()),
            sample_record(24 * 60, outcome="timeout", provider=None, usd=0.007, attempts=(failed,)),
            sample_record(102, namespace="another"),
        )
        usage = {row.provider: row for row in await store.usage("app")}
        assert {name: [round(n, 9) for n in attrs.astuple(row)[1:7]] for name, row in usage.items()} == {
            "": [1, 0, 0, 0, 0, 0],
            "brave": [101, 1, 100, 0, 0.5, 0.005],
            "exa": [0, 0, 1, 1, 0.007, 0],
        }
        assert 0.47 < (usage["brave"].median_seconds or 0) < 0.53
        assert 0.90 < (usage["brave"].p95_seconds or 0) < 1.0
        assert usage[""].median_seconds is None
        assert {row.provider for row in await store.usage("app", date(2026, 3, 2))} == {"", "exa"}

    @scenario
    async def test_usage_is_totalled_by_account(self, store: Store) -> None:
        await _add(
            store,
            sample_record(1),
            sample_record(2, accounts=("sales",)),
            sample_record(24 * 60, accounts=("sales", _ODD)),
            sample_record(3, accounts=("sales",), namespace="another"),
        )
        usage = await store.account_usage("app")
        assert {name: (row.calls, row.usd) for name, [row] in usage.items()} == {
            "sales": (2, 0.01),
            _ODD: (1, 0.005),
        }
        assert await store.account_usage("app", date(2026, 3, 2), "sales") == {"sales": usage[_ODD]}

    @scenario
    async def test_a_journal_keeps_its_order(self, store: Store, other: Store) -> None:
        entries = [b"same", b"same", b"", *(b"%d" % n for n in range(12, 0, -1))]
        for number, entry in enumerate(entries):
            self.skip_time(-1)
            await (store, other)[number % 2].append("app", "c", "history", entry)
        assert await store.entries("app", "c", "history") == entries
        for names in (("another", "c", "history"), ("app", "d", "history"), ("app", "c", "urls")):
            assert await store.entries(*names) == []
        pairs = [("c", "history"), ("d", "history"), ("c", "urls")] * 100
        assert await store.journals("app", pairs) == [entries, [], []] * 100
        assert await store.journals("another", pairs[:1]) == [[]]

    @scenario
    async def test_deleting_a_conversation_leaves_the_rest_and_the_totals(self, store: Store) -> None:
        for number, (namespace, name) in enumerate([("app", "a"), ("app", "b"), ("another", "a")]):
            record = sample_record(number, namespace=namespace, conversation=name, text="the same text")
            await store.add(record, [Spend(scope="day", calls=1)])
            await store.append(namespace, name, "history", b"entry")
        usage = await store.usage("app")
        assert await store.delete("app", conversation="a") == 1
        assert await store.entries("app", "a", "history") == []
        for namespace, name in (("app", "b"), ("another", "a")):
            assert [r.text for r in await store.calls(RecordFilter(namespace=namespace))] == ["the same text"]
            assert await store.entries(namespace, name, "history") == [b"entry"]
        assert await store.usage("app") == usage
        assert (await store.spent("day")).calls == 3

    @scenario
    async def test_resetting_a_total_leaves_the_others(self, store: Store) -> None:
        await store.reserve([Spend(scope=scope, micro_usd=5, calls=1) for scope in ("'a'", "'ab'")])
        await store.reset("'a'")
        assert await store.spent("'a'") == Spend(scope="'a'")
        assert (await store.spent("'ab'")).calls == 1

    @scenario
    async def test_deleting_by_age_takes_journals_whole_or_not_at_all(self, store: Store) -> None:
        await _add(store, *map(sample_record, range(300)))
        assert await store.delete("app", before=NOON + timedelta(minutes=298)) == 298
        assert await _numbers(store) == [298, 299]
        await store.append("app", "idle", "history", b"old")
        await store.append("app", "active", "history", b"old")
        self.skip_time(2000)
        await store.append("app", "active", "history", b"new")
        await store.delete("app", before=datetime.fromtimestamp(self.clock() - 1000, UTC))
        assert await store.entries("app", "idle", "history") == []
        assert await store.entries("app", "active", "history") == [b"old", b"new"]
