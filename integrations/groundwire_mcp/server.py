"""The tools, as an MCP server offers them."""

from collections.abc import Callable
from contextlib import nullcontext
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server import Server, ServerRequestContext

from groundwire import Access, Conversation, GroundwireError, InvalidRequest, ToolOutput, ToolSpec
from groundwire.integration import refusal_at
from groundwire_mcp.bursts import Bursts
from groundwire_mcp.calendar import Calendar

VERIFY = ToolSpec(
    "verify_answer",
    "Check a drafted answer before you give it. For each link: was that page shown to you by the web tools, "
    "and does its text bear out the claim and any quotation?",
    {
        "type": "object",
        "properties": {"answer": {"type": "string", "description": "The answer, with its Markdown links."}},
        "required": ["answer"],
    },
)


def create_server(access: Access, **tool_options: Any) -> Server[Any]:
    """Return a server for one client, which continues a conversation or else begins one."""
    conversation = access if isinstance(access, Conversation) else access.conversation()
    return build_server(access, lambda _: conversation, tool_options, has_one_client=True)


def build_server(
    access: Access,
    access_for: Callable[[ServerRequestContext[Any]], Access],
    tool_options: dict[str, Any],
    *,
    has_one_client: bool = False,
) -> Server[Any]:
    """Return a server whose calls go to what `access_for` chooses for each request."""
    toolbox, bursts = access.toolbox(**tool_options), Bursts()

    def tools() -> list[types.Tool]:
        return [
            _listed(toolbox.search, "Search the web", open_world=True),
            _listed(toolbox.fetch, "Read a web page", open_world=True),
            _listed(VERIFY, "Check citations", open_world=False),
        ]

    async def list_tools(context: ServerRequestContext[Any], _params: object) -> types.ListToolsResult:
        if isinstance(calendar := context.lifespan_context, Calendar):
            calendar.listed_by(context)
        return types.ListToolsResult(tools=tools())

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            own = access_for(context)
            if params.name == VERIFY.name:
                output = await _verify(own, (params.arguments or {}).get("answer"))
            else:
                async with bursts.place(own.id) if isinstance(own, Conversation) else nullcontext(0) as place:
                    run = own.toolbox(**tool_options).acall
                    output = refusal_at(place) or await run(params.name, params.arguments)
        except GroundwireError as error:
            output = ToolOutput.of_error(error)
        # Text alone: given structured content too, some hosts show the model only that.
        return types.CallToolResult(content=[types.TextContent(text=output.text)], is_error=output.is_error)

    return Server(
        "groundwire",
        version=version("groundwire"),
        instructions=toolbox.system_prompt,
        get_tool_input_schema={tool.name: tool.input_schema for tool in tools()}.get,
        lifespan=lambda _: Calendar(toolbox).running() if has_one_client else nullcontext(),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _listed(spec: ToolSpec, title: str, *, open_world: bool) -> types.Tool:
    return types.Tool(
        name=spec.name,
        title=title,
        description=spec.description,
        input_schema=spec.parameters,
        annotations=types.ToolAnnotations(
            read_only_hint=True, destructive_hint=False, idempotent_hint=True, open_world_hint=open_world
        ),
    )


async def _verify(access: Access, answer: object) -> ToolOutput:
    if not isinstance(answer, str):
        raise InvalidRequest("answer must be a string.")
    if not isinstance(access, Conversation):
        raise GroundwireError(
            "This client has no session, so what it was shown is not known. "
            "The user must add ?conversation=NAME to the server's URL."
        )
    return ToolOutput(text=str(await access.averify(answer)))
