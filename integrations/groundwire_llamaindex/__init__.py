"""groundwire for LlamaIndex: the two tools, a retriever and a reader."""

from groundwire.plugin import requires

with requires("llamaindex"):
    from groundwire_llamaindex.documents import WebReader, WebRetriever
    from groundwire_llamaindex.tools import WebToolSpec, get_tools

__all__ = ["WebReader", "WebRetriever", "WebToolSpec", "get_tools"]
