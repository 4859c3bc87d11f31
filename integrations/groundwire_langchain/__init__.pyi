from .documents import WebLoader as WebLoader, WebRetriever as WebRetriever
from .tools import WebFetchTool as WebFetchTool, WebSearchTool as WebSearchTool, get_tools as get_tools
from .verification import verify as verify
