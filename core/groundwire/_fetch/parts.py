"""What a reader asks for besides the page, such as its captions.

No thread waits for the network: the reading is given up, the part is got, and the reading starts again.
"""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress

from propcache.api import cached_property

from groundwire._contracts.reader import PartWanted
from groundwire._fetch.gate import CallGate
from groundwire.errors import GroundwireError

MAX_PARTS = 8


class Parts:
    """The parts of one page. Without a gate there are only those that it has `got`."""

    def __init__(
        self,
        got: dict[str, bytes | None],
        open_gate: Callable[[], CallGate] | None = None,
        deadline: float = 0,
    ) -> None:
        self.got, self._open_gate, self._deadline = got, open_gate, deadline
        self.gate: CallGate | None = None

        self.headers: list[Mapping[str, str]] = []
        """A page is no fresher than its parts."""

    @cached_property
    def _until(self) -> float:
        """If a part hangs, there is still time to read the page without it."""
        return (asyncio.get_running_loop().time() + self._deadline) / 2

    def find(self, url: str) -> bytes | None:
        """Answer a reader, in its thread."""
        if url not in self.got and self._open_gate and len(self.got) < MAX_PARTS:
            raise PartWanted(url)
        return self.got.get(url)

    async def load(self, url: str) -> None:
        """Get a part if it can be had. A page is worth showing without it."""
        assert self._open_gate
        self.got[url], self.gate = None, self.gate or self._open_gate()
        with suppress(GroundwireError, TimeoutError):
            async with asyncio.timeout_at(self._until):
                reply = await self.gate.get(url)
            if 200 <= reply.status < 300:
                self.got[url] = reply.body
                self.headers.append(reply.headers)
            if reply.status == 429 or self.gate.pauses:
                self._open_gate = None
        if asyncio.get_running_loop().time() >= self._until:
            self._open_gate = None
