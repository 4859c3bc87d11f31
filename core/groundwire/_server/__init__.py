"""Who may call the gateway and the MCP server, and how much. It is plain ASGI."""
