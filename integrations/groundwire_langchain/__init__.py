"""groundwire for LangChain and LangGraph: the two tools, a retriever, a loader, and a check of answers."""

import lazy_loader

from groundwire.plugin import requires

with requires("langchain"):
    import langchain_core  # noqa: F401

# LangChain's retrievers and loaders are slow to import, and an agent needs neither.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
