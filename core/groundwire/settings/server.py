"""The `[server]` table."""

import attrs


@attrs.frozen(kw_only=True)
class ServerSettings:
    """What the gateway and the MCP server share."""
