"""`POST /v1/messages`."""

from collections.abc import Collection

from groundwire import InvalidRequest
from groundwire.history import Json, ModelClient, NamedTool, Request, ToolChoice
from groundwire.serving import Rejected
from groundwire_gateway.exchange import Exchange, checked, other_fields, reading
from groundwire_gateway.hosting.loop import HostedLoop, Rules
from groundwire_gateway.hosting.tools import HostedTools, Kind, Offer
from groundwire_gateway.messages.options import (
    HINTS,
    MessagesBody,
    ServerTool,
    client_tools,
    kind_of,
    server_tools,
)
from groundwire_gateway.messages.writer import MessageWriter
from groundwire_gateway.relaying.relay import Passthrough
from groundwire_gateway.state.ids import holds_state
from groundwire_gateway.state.restoring import History, read_history
from groundwire_gateway.vendor_storage import admit

_RULES = Rules(rounds=10, pauses=True, call_id="[a-zA-Z0-9_-]+")


async def create(exchange: Exchange) -> object:
    """Answer a request, or pass it through."""
    body, model = await admit(exchange, "anthropic")
    if _passes_through(exchange, body, model):
        await Passthrough(exchange, model, body).run()
        return None

    options = checked(body, MessagesBody)
    served = server_tools(options)
    with reading("tools, system or messages"):
        specs, strict = client_tools(options, model)
        system = options.system_text
    with reading("The history"):
        # With a thinking budget, Claude demands its thinking back for as long as its tool turn is open.
        has_budget = options.thinking.get("type") == "enabled"
        history = await read_history(
            exchange,
            "anthropic",
            options.messages,
            model,
            options.unanswered(),
            needs_open_reasoning=has_budget,
        )

    # Claude Code's WebSearch is a request of its own, and only the text of its reply reaches the main model.
    is_subsearch = list(served) == ["web_search"] and not specs and _is_claude_code(exchange)
    cites_pages = "web_fetch" in served and bool(served["web_fetch"].citations.get("enabled"))
    writer = MessageWriter(
        exchange, options, history.evidence, cites_pages=cites_pages, spells_results=is_subsearch
    )
    names = [spec.name for spec in specs]
    hosted = HostedTools(writer.conversation, _offers(exchange, options, served, history), names)
    request = Request(
        messages=(),
        system=system,
        tools=specs,
        strict_tools=strict,
        tool_choice=NamedTool("web_search") if is_subsearch else _choice(options, [*names, *hosted.kinds]),
        parallel_tool_calls=False if options.tool_choice.disable_parallel_tool_use else None,
        max_tokens=options.max_tokens,
        effort=options.output_config.effort,
        temperature=options.temperature,
        top_p=options.top_p,
        stop=options.stop_sequences,
        output_format=options.output_config.format,
        extra=_extra(body, model),
    )
    return await HostedLoop(model, request, history, hosted, _RULES, writer).run()


async def count_tokens(exchange: Exchange) -> None:
    """Let the model's own server count, where the request would be passed through to it."""
    body, model = await admit(exchange, "anthropic")
    if not _passes_through(exchange, body, model):
        raise Rejected("Tokens are counted only for requests that are passed through unchanged.", 404)
    await Passthrough(exchange, model, body).run("/count_tokens")


def _passes_through(exchange: Exchange, body: Json, model: ModelClient) -> bool:
    tools = body.get("tools", [])
    is_plain = isinstance(tools, list) and not any(map(kind_of, tools))
    return model.protocol == "anthropic" and is_plain and not holds_state(exchange.raw)


def _offers(
    exchange: Exchange, options: MessagesBody, served: dict[Kind, ServerTool], history: History
) -> dict[Kind, Offer]:
    known = None
    if fetch := served.get("web_fetch"):
        calls = {block["id"]: block["name"] for block in options.blocks() if block["type"] == "tool_use"}
        shown = (each.source.url for each in history.evidence)
        known = "\n".join([fetch.given_text(history.messages, calls), *shown])
    return {kind: tool.offer(exchange.web.settings, known) for kind, tool in served.items()}


def _is_claude_code(exchange: Exchange) -> bool:
    return exchange.request.headers.get("user-agent", "").startswith("claude-cli/")


def _choice(options: MessagesBody, names: Collection[str]) -> ToolChoice:
    choice = options.tool_choice
    if choice.type != "tool":
        return "required" if choice.type == "any" else choice.type
    if choice.name not in names:
        raise InvalidRequest("tool_choice names a tool that is not among the tools.")
    return NamedTool(choice.name)


def _extra(body: Json, model: ModelClient) -> Json:
    extra = other_fields(body, MessagesBody, HINTS, model, "anthropic")
    if model.protocol == "anthropic" and "thinking" in body:
        extra["thinking"] = body["thinking"]
    return extra
