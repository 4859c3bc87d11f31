"""Telling a looping reply from a program's batch. MCP knows no replies, so only a burst's size can."""

from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio
import attrs

from groundwire.integration import MAX_WEB_CALLS

MAX_BURST = 500

_MOST_PAUSES = 20
_BURST_RATE = 50
"""Calls a second. A burst comes faster even on a busy machine, and a steady load seldom does."""


@attrs.define
class _Calls:
    arrived: int = 0
    open: int = 0
    is_flood: bool = False


class Bursts:
    """The calls that each conversation has open."""

    def __init__(self) -> None:
        self._calls: defaultdict[str, _Calls] = defaultdict(_Calls)

    @asynccontextmanager
    async def place(self, conversation: str) -> AsyncIterator[int]:
        """Give a call's place in a flood, or 0. One past the cap first waits for its burst to arrive."""
        calls = self._calls[conversation]
        place = calls.open
        calls.arrived, calls.open = calls.arrived + 1, place + 1
        calls.is_flood = calls.open > MAX_BURST or (calls.is_flood and place >= MAX_WEB_CALLS)
        try:
            for _ in range(_MOST_PAUSES if place >= MAX_WEB_CALLS else 0):
                # The larger the burst, the longer a client or this server may stall in the middle of it.
                before, pause = calls.arrived, 0.1 + min(calls.open, MAX_BURST) / MAX_BURST
                await anyio.sleep(pause)
                if calls.arrived - before < pause * _BURST_RATE:
                    break
            yield place if calls.is_flood else 0
        finally:
            calls.open -= 1
            if not calls.open:
                del self._calls[conversation]
