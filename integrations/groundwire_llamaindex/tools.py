"""The tool contract as `FunctionTool`s, and as a tool spec."""

import copy
from typing import Any, Unpack

from llama_index.core.schema import Document
from llama_index.core.tools import FunctionTool, ToolMetadata, ToolOutput
from llama_index.core.tools.tool_spec.base import SPEC_FUNCTION_TYPE, BaseToolSpec
from pydantic import BaseModel, create_model

import groundwire
from groundwire import Access, ConfigError, Page, Toolbox, ToolOptions, ToolSpec
from groundwire.integration import given_or_new, refusal_at
from groundwire_llamaindex.replies import place_in_reply

_UNCUT: ToolOptions = {"search_chars": 10**9, "fetch_chars": 10**9}


class WebTool(FunctionTool):
    """One of the two tools. `content` is the model's text, and `raw_output` the sources."""

    def __init__(self, toolbox: Toolbox, spec: ToolSpec, metadata: ToolMetadata | None = None) -> None:
        self._toolbox = toolbox
        self._spec = spec
        self._schema = _schema_class(spec)
        metadata = metadata or ToolMetadata(spec.description, spec.name, self._schema)
        super().__init__(fn=self.call, async_fn=self.acall, metadata=metadata)

    @property
    def metadata(self) -> ToolMetadata:
        """An agent reads this for each request, so the description's date stays today's."""
        self._metadata.description = self._toolbox.dated(self._metadata.description)
        return self._metadata

    def __reduce__(self) -> tuple[Any, ...]:
        # Neither the schema's class nor LlamaIndex's traced methods can be pickled, so they are made again.
        described = {name: value for name, value in vars(self.metadata).items() if value is not self._schema}
        return type(self), (self._toolbox, self._spec), described

    def __setstate__(self, described: dict[str, Any]) -> None:
        vars(self._metadata).update(described)

    def call(self, /, *values: Any, **named: Any) -> ToolOutput:
        sent = self._arguments(values, named)
        return self._output(self._toolbox.call(self._spec.name, sent), sent)

    async def acall(self, /, *values: Any, **named: Any) -> ToolOutput:
        sent = self._arguments(values, named)
        refusal = refusal_at(await place_in_reply(self.metadata.get_name()))
        return self._output(refusal or await self._toolbox.acall(self._spec.name, sent), sent)

    __call__ = call

    def _arguments(self, values: tuple[Any, ...], named: dict[str, Any]) -> dict[str, Any]:
        return dict(zip(self._spec.parameters["properties"], values, strict=False)) | named

    def _output(self, output: groundwire.ToolOutput, sent: dict[str, Any]) -> ToolOutput:
        return ToolOutput(
            tool_name=self.metadata.get_name(),
            content=output.text,
            raw_input={"args": (), "kwargs": sent},
            # Plain values, so that an agent's context can be saved.
            raw_output=[source.as_dict() for source in output.sources],
            is_error=output.is_error,
            exception=output.error,
        )


def get_tools(web: Access | None = None, **options: Unpack[ToolOptions]) -> list[FunctionTool]:
    """Return both tools, on a `Web`, on a conversation, or on a new `Web` with the usual settings."""
    toolbox = given_or_new(web).toolbox(**options)
    return [WebTool(toolbox, spec) for spec in toolbox.specs]


def _schema_class(spec: ToolSpec) -> type[BaseModel]:
    """LlamaIndex wants a pydantic class, whose own schema would give optional fields a union type."""

    class Arguments(BaseModel):
        @classmethod
        def __get_pydantic_json_schema__(cls, *_: Any) -> dict[str, Any]:
            return copy.deepcopy(spec.parameters)

    fields: dict[str, Any] = dict.fromkeys(spec.parameters["properties"], (Any, None))
    return create_model(spec.name, __base__=Arguments, **fields)


class WebToolSpec(BaseToolSpec):
    """`to_tool_list()` gives an agent the two tools; `search` and `fetch` give a program `Document`s."""

    spec_functions: list[SPEC_FUNCTION_TYPE] = ["search", "fetch"]  # noqa: RUF012 - as the base class has it

    def __init__(self, web: Access | None = None, **options: Unpack[ToolOptions]) -> None:
        self.web = given_or_new(web)
        self._toolbox = self.web.toolbox(**options)
        self._reads = options.get("read")
        self._uncut = self.web.toolbox(**(options | _UNCUT))

    def search(self, query: str, count: int | None = None, **arguments: Any) -> list[Document]:
        """Return a document for each hit, with the hit's other fields as its metadata."""
        sent = {"query": query, "count": count, **arguments}
        reads = self._reads if self._reads is not None else arguments.get("read")
        toolbox = self._toolbox if reads else self._uncut  # Passages are chosen to fill a result's room.
        return _documents(toolbox.call(toolbox.search.name, sent))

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


def _documents(output: groundwire.ToolOutput) -> list[Document]:
    if output.error:
        raise output.error
    documents = [document for part in output.parts for document in _documents(part)]
    for source in () if output.parts else output.sources:
        metadata = source.as_dict()
        text = "\n\n".join(filter(None, (metadata.pop("snippet"), metadata.pop("passages", None))))
        if isinstance(page := output.data, Page):
            text = page.content
            metadata |= {"note": page.note} if page.note else {}
        documents.append(Document(text=text, metadata=metadata))
    return documents
