"""groundwire's two tools for LlamaIndex."""

from groundwire.plugin import requires

with requires("llamaindex"):
    from groundwire_llamaindex.spec import WebToolSpec
    from groundwire_llamaindex.tools import get_tools

__all__ = ["WebToolSpec", "get_tools"]
