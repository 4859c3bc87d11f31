"""groundwire's tools over the Model Context Protocol."""

from groundwire.plugin import requires

with requires("mcp"):
    from groundwire_mcp.http import create_app
    from groundwire_mcp.server import create_server
    from groundwire_mcp.stdio import claim_stdout, serve_stdio

__all__ = ["claim_stdout", "create_app", "create_server", "serve_stdio"]
