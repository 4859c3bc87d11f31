"""Telling a host that keeps its list of tools when the date in that list has passed."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, Self

import anyio
from mcp.server import ServerRequestContext
from mcp.server.session import ServerSession
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS

from groundwire import Toolbox

# A timer set for midnight would miss it on a machine that sleeps.
_SECONDS_BETWEEN_LOOKS = 30


class Calendar:
    """Watches for one client. In the stateless revisions a list may not be kept, so they need no notice."""

    def __init__(self, toolbox: Toolbox) -> None:
        self._toolbox, self._listed = toolbox, ""
        self._session: ServerSession | None = None

    def listed_by(self, context: ServerRequestContext[Any]) -> None:
        """Note that the client has today's list."""
        if context.protocol_version in HANDSHAKE_PROTOCOL_VERSIONS:
            self._session, self._listed = context.session, self._toolbox.search.description

    @asynccontextmanager
    async def running(self) -> AsyncIterator[Self]:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._watch)
            yield self
            tasks.cancel_scope.cancel()

    async def _watch(self) -> None:
        while True:
            await anyio.sleep(_SECONDS_BETWEEN_LOOKS)
            if (session := self._session) and self._listed != self._toolbox.search.description:
                self._session = None
                await session.send_tool_list_changed()
