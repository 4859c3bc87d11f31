"""The two tools as a tool spec."""

from typing import Any, Unpack

from llama_index.core.schema import Document
from llama_index.core.tools import FunctionTool, ToolMetadata
from llama_index.core.tools.tool_spec.base import SPEC_FUNCTION_TYPE, BaseToolSpec

from groundwire import Access, ConfigError, Page, ToolOptions, ToolOutput
from groundwire.integration import given_or_new
from groundwire_llamaindex.tools import WebTool

_UNCUT: ToolOptions = {"search_chars": 10**9, "fetch_chars": 10**9}


class WebToolSpec(BaseToolSpec):
    """`to_tool_list()` gives an agent the two tools; `search` and `fetch` give a program `Document`s."""

    spec_functions: list[SPEC_FUNCTION_TYPE] = ["search", "fetch"]  # noqa: RUF012 - as the base class has it

    def __init__(self, web: Access | None = None, **options: Unpack[ToolOptions]) -> None:
        self.web = given_or_new(web)
        self._toolbox = self.web.toolbox(**options)
        self._uncut = self.web.toolbox(**(options | _UNCUT))

    def search(self, query: str, count: int | None = None, **arguments: Any) -> list[Document]:
        """Return a document for each hit, with the other six fields as its metadata."""
        sent = {"query": query, "count": count, **arguments}
        return _documents(self._uncut.call(self._uncut.search.name, sent))

    def fetch(self, url: str, **arguments: Any) -> list[Document]:
        """Return the whole page as one document, or the part that `query` or `find` asks for."""
        toolbox = self._toolbox if arguments.get("query") or arguments.get("find") else self._uncut
        return _documents(toolbox.call(toolbox.fetch.name, {"url": url, **arguments}))

    def to_tool_list(
        self,
        spec_functions: list[SPEC_FUNCTION_TYPE] | None = None,
        func_to_metadata_mapping: dict[str, ToolMetadata] | None = None,
    ) -> list[FunctionTool]:
        """Return the tools. Unlike documents, their text shows the model each URL."""
        specs = {"search": self._toolbox.search, "fetch": self._toolbox.fetch}
        specs |= {spec.name: spec for spec in self._toolbox.specs}
        names = [name if isinstance(name, str) else name[0] for name in spec_functions or self.spec_functions]
        if unknown := set(names) - specs.keys():
            raise ConfigError(f"WebToolSpec has search and fetch, but no {', '.join(sorted(unknown))}.")
        return [
            WebTool(self._toolbox, specs[name], (func_to_metadata_mapping or {}).get(name)) for name in names
        ]


def _documents(output: ToolOutput) -> list[Document]:
    if output.error:
        raise output.error
    documents = []
    for source in output.sources:
        metadata = source.as_dict()
        text = metadata.pop("snippet")
        if isinstance(page := output.data, Page):
            text = page.content
            metadata |= {"note": page.note} if page.note else {}
        documents.append(Document(text=text, metadata=metadata))
    return documents
