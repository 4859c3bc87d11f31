"""What the gateway and the MCP server share: who may call, and how much. It is plain ASGI."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub("groundwire", __file__)
