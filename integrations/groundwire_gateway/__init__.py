"""A gateway that gives any model the vendors' hosted web search."""

from groundwire.plugin import requires

with requires("gateway"):
    from groundwire_gateway.app import create_app

__all__ = ["create_app"]
