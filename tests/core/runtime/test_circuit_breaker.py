"""What one process has learnt of a service reaches every call of another."""

import asyncio
import time

from groundwire._runtime.upstream import CircuitBreaker
from groundwire.errors import NoCredit


class DistantCache(dict):
    async def get(self, key):
        await asyncio.sleep(0)
        return super().get(key)

    async def set(self, key, value, ttl):
        self[key] = value


def test_calls_that_begin_while_the_state_is_being_read_see_it_too():
    async def main():
        cache = DistantCache()
        await CircuitBreaker(cache, "brave", time.time).failed(NoCredit("spent"), None)
        breaker = CircuitBreaker(cache, "brave", time.time)

        async def is_open():
            await breaker.refresh()
            return breaker.is_open()

        return await asyncio.gather(*(is_open() for _ in range(3)))

    assert asyncio.run(main()) == [True] * 3
