"""The HTTP client for services, for code that needs one of its own on another event loop."""

from groundwire.net.clients import service_client

__all__ = ["service_client"]
