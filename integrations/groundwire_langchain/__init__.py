"""groundwire's two tools for LangChain and LangGraph."""

from groundwire.plugin import requires

with requires("langchain"):
    from groundwire_langchain.tools import WebFetchTool, WebSearchTool, get_tools

__all__ = ["WebFetchTool", "WebSearchTool", "get_tools"]
