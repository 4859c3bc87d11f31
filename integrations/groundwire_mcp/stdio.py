"""The stdio transport, where the process that started the server is its one client."""

import os
import sys
from typing import Any, TextIO

import anyio
from mcp.server import NotificationOptions, Server
from mcp.server.stdio import stdio_server


def claim_stdout() -> TextIO:
    """Return the real stdout, and send whatever else is written to it to stderr for the rest of the process.

    Call it before any plugin loads. The SDK diverts stdout only while it serves, which would let through
    what is printed on import, at exit, or from a buffer that is flushed late.
    """
    wire = os.fdopen(os.dup(1), "w", encoding="utf-8", newline="\n")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return wire


async def serve_stdio(server: Server[Any], wire: TextIO) -> None:
    """Serve until stdin ends."""
    async with stdio_server(stdout=anyio.wrap_file(wire)) as (incoming, outgoing):
        await server.run(
            incoming, outgoing, server.create_initialization_options(NotificationOptions(tools_changed=True))
        )
