"""groundwire's two tools for LlamaIndex."""

from groundwire.plugin import requires

with requires("llamaindex"):
    from groundwire_llamaindex.tools import WebToolSpec, get_tools

__all__ = ["WebToolSpec", "get_tools"]
