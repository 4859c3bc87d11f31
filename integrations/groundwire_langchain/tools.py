"""The tool contract as `BaseTool`s."""

from collections.abc import Container, Iterator
from functools import partial
from hashlib import sha256
from inspect import signature
from typing import Any, Literal, Unpack

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, ToolException
from pydantic import Field

from groundwire import Access, InvalidRequest, Toolbox, ToolOptions, ToolOutput
from groundwire.integration import given_or_new, refusal_at

Role = Literal["search", "fetch"]
Reply = tuple[str, list[dict[str, Any]]]


class _BaseWebTool(BaseTool):
    role: Role = Field(exclude=True, repr=False)
    web: Access = Field(exclude=True, repr=False)
    toolbox: Toolbox = Field(exclude=True, repr=False)

    def __init__(self, role: Role, web: Access | None, *, name: str | None = None, **options: Any) -> None:
        own = {key: options.pop(key) for key in BaseTool.model_fields if key in options}
        if name is not None:
            options[f"{role}_name"] = name
        web = given_or_new(web)
        toolbox = web.toolbox(**options)
        spec = getattr(toolbox, role)
        defaults = {
            "description": spec.description,
            "args_schema": spec.parameters,
            "response_format": "content_and_artifact",
            "handle_tool_error": True,
        }
        super().__init__(name=spec.name, role=role, web=web, toolbox=toolbox, **(defaults | own))

    def _to_args_and_kwargs(self, tool_input: Any, tool_call_id: str | None) -> tuple[Any, dict[str, Any]]:
        # The arguments travel as one value, so that a model's stray key cannot collide with `config`.
        if isinstance(tool_input, str):
            tool_input = {next(iter(self.args)): tool_input}
        return (tool_input,), {"call_id": tool_call_id}

    # LangChain evaluates the annotations of these two on every call, so they are plain classes.
    def _run(self, arguments: object, config: RunnableConfig, call_id: object = None) -> Any:
        toolbox, refusal = self._toolbox_for(config), self._refusal(arguments, config, call_id)
        return _reply(refusal or toolbox.call(toolbox.names[self.role == "fetch"], arguments))

    async def _arun(self, arguments: object, config: RunnableConfig, call_id: object = None) -> Any:
        toolbox, refusal = self._toolbox_for(config), self._refusal(arguments, config, call_id)
        return _reply(refusal or await toolbox.acall(toolbox.names[self.role == "fetch"], arguments))

    def _refusal(
        self, arguments: object, config: RunnableConfig | None, call_id: object
    ) -> ToolOutput | None:
        if not (config and isinstance(call_id, str)):
            return None
        place = _place_in_reply(config, call_id, arguments, self.toolbox.names)
        return refusal_at(place) if place else None

    def _toolbox_for(self, config: RunnableConfig | None) -> Toolbox:
        thread = (config or {}).get("configurable", {}).get("thread_id")
        if thread in (None, ""):
            return self.toolbox
        try:
            return self.toolbox.within(str(thread))
        except InvalidRequest:  # LangGraph takes any id, however long or strange.
            return self.toolbox.within(sha256(ascii(thread).encode()).hexdigest())


# LangChain also asks for their signatures on every call.
for _method in _BaseWebTool._run, _BaseWebTool._arun:
    vars(_method)["__signature__"] = signature(_method)

# An agent reads the description for each request, and a field would keep the date of the tool's making.
_BaseWebTool.description = property(  # type: ignore[assignment]
    lambda tool: tool.toolbox.dated(vars(tool)["description"]),
    lambda tool, description: vars(tool).update(description=description),
)


class WebSearchTool(_BaseWebTool):
    """`web_search`. The message's artifact is the hits, and the run's `thread_id` is the conversation."""

    def __init__(self, web: Access | None = None, **options: Any) -> None:
        """Take a `Web` or a conversation, any of `ToolOptions`, and `BaseTool`'s fields, such as `name`."""
        super().__init__("search", web, **options)


class WebFetchTool(_BaseWebTool):
    """`web_fetch`. The artifact describes the page, and the run's `thread_id` is the conversation."""

    def __init__(self, web: Access | None = None, **options: Any) -> None:
        """Take a `Web` or a conversation, any of `ToolOptions`, and `BaseTool`'s fields, such as `name`."""
        super().__init__("fetch", web, **options)


def get_tools(web: Access | None = None, **options: Unpack[ToolOptions]) -> list[BaseTool]:
    """Return both tools, on a `Web`, on a conversation, or on a new `Web` with the usual settings."""
    web = given_or_new(web)
    return [WebSearchTool(web, **options), WebFetchTool(web, **options)]


def _reply(output: ToolOutput) -> Reply:
    if output.is_error:
        raise ToolException(output.text)
    # Plain values, so that every checkpointer can store the message.
    return output.text, [source.as_dict() for source in output.sources]


def _place_in_reply(
    config: RunnableConfig, call_id: str, arguments: object, web_tools: Container[str]
) -> int:
    """Count the web calls before this one in its reply. LangGraph hands them over one by one."""
    for reply in _latest_replies(config):
        calls = [call for call in reply.tool_calls if call["name"] in web_tools]
        if places := [place for place, call in enumerate(calls) if call["id"] == call_id]:
            # Some servers give every call the same id.
            return next((place for place in places if calls[place]["args"] == arguments), places[0])
    return 0


def _latest_replies(config: RunnableConfig) -> Iterator[AIMessage]:
    # `ToolNode` reads the state in this way. Injecting it would put it into every trace of the tool's input.
    read = config.get("configurable", {}).get("__pregel_read")
    if not isinstance(read, partial) or len(read.args) < 2:
        return
    for value in read(list(read.args[1])).values():
        for message in reversed(value) if isinstance(value, list) else ():
            if isinstance(message, AIMessage):
                yield message
            if isinstance(message, AIMessage) or not isinstance(message, BaseMessage):
                break
