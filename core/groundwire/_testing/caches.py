"""The tests that every cache backend must pass."""

import asyncio
from typing import Any, ClassVar

from groundwire._contracts.stores import CacheBackend
from groundwire._testing.plugins import StoreContract, scenario

Cache = CacheBackend[Any]


class CacheBackendContract(StoreContract[Cache]):
    """The tests of a cache backend. Subclass it as `TestSomething`, and give it `make`."""

    follows_clock: ClassVar[bool] = True
    """False where keys expire by a server's clock; the tests then really wait."""

    async def _outlive(self) -> None:
        """Let a key that was given `_brief` seconds expire."""
        self.skip_time(2 * self._brief)
        await asyncio.sleep(0 if self.follows_clock else 2 * self._brief)

    @property
    def _brief(self) -> float:
        return 30 if self.follows_clock else 0.05

    @scenario
    async def test_a_value_comes_back_as_it_was_set(self, cache: Cache, other: Cache) -> None:
        values = {"empty": b"", "binary": bytes(range(256)), "large": b"\xff\0" * 250_000, "Binary é": b"x"}
        for key, value in values.items():
            assert await other.get(key) is None
            await cache.set(key, value, 600)
        assert {key: await other.get(key) for key in values} == values

    @scenario
    async def test_set_replaces_the_value_and_its_life(self, cache: Cache) -> None:
        await cache.set("key", b"old" * 1000, 600)
        await cache.set("key", b"new", 600)
        assert await cache.get("key") == b"new"
        await cache.set("key", b"brief", self._brief)
        await self._outlive()
        assert await cache.get("key") is None

    @scenario
    async def test_swap_writes_only_over_what_is_expected(self, cache: Cache, other: Cache) -> None:
        states = (None, b"", b"a", b"\0b")
        for held in states:
            for expected in states:
                for value in states:
                    key = repr((held, expected, value))
                    if held is not None:
                        await other.set(key, held, 600)
                    assert await cache.swap(key, expected, value, 600) is (held == expected), key
                    assert await other.get(key) == (value if held == expected else held), key

    @scenario
    async def test_swap_takes_an_expired_key_for_absent(self, cache: Cache) -> None:
        assert await cache.swap("lease", None, b"dead", self._brief)
        await self._outlive()
        assert not await cache.swap("lease", b"dead", b"dead", 600)
        assert not await cache.swap("lease", b"dead", None, 600)
        assert await cache.swap("lease", None, b"alive", 600)
        assert await cache.get("lease") == b"alive"

    @scenario
    async def test_only_a_swap_that_writes_changes_the_life(self, cache: Cache) -> None:
        await cache.set("kept", b"a", 600)
        await cache.set("shortened", b"a", 600)
        assert not await cache.swap("kept", b"b", b"b", self._brief)
        assert await cache.swap("shortened", b"a", b"a", self._brief)
        await self._outlive()
        assert (await cache.get("kept"), await cache.get("shortened")) == (b"a", None)

    @scenario
    async def test_one_of_many_gets_a_lease(self, cache: Cache, other: Cache) -> None:
        won = await asyncio.gather(
            *((cache, other)[n % 2].swap("k", None, b"%d" % n, 600) for n in range(20))
        )
        assert won.count(True) == 1
        assert await cache.get("k") == b"%d" % won.index(True)

    @scenario
    async def test_racing_swaps_lose_no_update(self, cache: Cache, other: Cache) -> None:
        async def increment(backend: Cache) -> None:
            while True:
                held = await backend.get("count")
                await asyncio.sleep(0)
                if await backend.swap("count", held, b"%d" % (int(held or 0) + 1), 600):
                    return

        await asyncio.gather(*map(increment, [cache, other] * 10))
        assert await cache.get("count") == b"20"
