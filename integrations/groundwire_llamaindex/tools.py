"""The tool contract as `FunctionTool`s."""

import copy
from typing import Any, Unpack

from llama_index.core.tools import FunctionTool, ToolMetadata, ToolOutput
from pydantic import BaseModel, create_model

import groundwire
from groundwire import Access, Toolbox, ToolOptions, ToolSpec
from groundwire.integration import given_or_new


class WebTool(FunctionTool):
    """One of the two tools. `content` is the model's text, and `raw_output` the sources."""

    def __init__(self, toolbox: Toolbox, spec: ToolSpec, metadata: ToolMetadata | None = None) -> None:
        self._toolbox = toolbox
        self._spec = spec
        self._schema = _schema_class(spec)
        metadata = metadata or ToolMetadata(spec.description, spec.name, self._schema)
        super().__init__(fn=self.call, async_fn=self.acall, metadata=metadata)

    def __reduce__(self) -> tuple[Any, ...]:
        # Neither the schema's class nor LlamaIndex's traced methods can be pickled, so they are made again.
        described = {name: value for name, value in vars(self.metadata).items() if value is not self._schema}
        return type(self), (self._toolbox, self._spec), described

    def __setstate__(self, described: dict[str, Any]) -> None:
        vars(self.metadata).update(described)

    def call(self, /, *values: Any, **named: Any) -> ToolOutput:
        sent = self._arguments(values, named)
        return self._output(self._toolbox.call(self._spec.name, sent), sent)

    async def acall(self, /, *values: Any, **named: Any) -> ToolOutput:
        sent = self._arguments(values, named)
        return self._output(await self._toolbox.acall(self._spec.name, sent), sent)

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
