"""The fields of a Messages request, and what they mean for the loop."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal

import attrs
from msgspec import Meta

from groundwire import InvalidRequest, Settings, ToolOptions, ToolSpec
from groundwire.history import Json, Message, ModelClient, OutputFormat, Text, ToolResult
from groundwire_gateway.exchange import checked, not_carried, objects_in
from groundwire_gateway.hosting.sites import Domains, Sites
from groundwire_gateway.hosting.tools import KINDS, Kind, Offer

HINTS = frozenset({"cache_control", "metadata", "service_tier", "top_k"})

_CHARS_A_TOKEN = 4
_LONGEST_URL = 250


@attrs.frozen(kw_only=True)
class Choice:
    type: Literal["auto", "any", "tool", "none"] = "auto"
    name: str = ""
    disable_parallel_tool_use: bool = False


@attrs.frozen(kw_only=True)
class _Output:
    effort: str | None = None
    format: OutputFormat | None = None


@attrs.frozen(kw_only=True)
class MessagesBody:
    """What the gateway reads of a request."""

    model: str
    messages: Annotated[list[Json], Meta(min_length=1)]
    max_tokens: Annotated[int, Meta(ge=1)]
    system: str | list[Json] = ""
    stream: bool = False
    tools: list[Json] = attrs.field(factory=list)
    tool_choice: Choice = Choice()
    stop_sequences: tuple[str, ...] = ()
    temperature: float | None = None
    top_p: float | None = None
    thinking: Json = attrs.field(factory=dict)
    output_config: _Output = _Output()

    # These only tune Anthropic's own servers, and need beta headers that the translated request lacks.
    context_management: Any = None
    diagnostics: Any = None
    speed: Any = None

    @property
    def system_text(self) -> str:
        if isinstance(self.system, str):
            return self.system
        # Claude Code's first block is for Anthropic's billing. It changes, and would spoil a model's cache.
        texts = (block["text"] for block in self.system)
        return "\n\n".join(text for text in texts if not text.startswith("x-anthropic-billing-header:"))

    @property
    def thinks(self) -> bool:
        return self.thinking.get("type") not in (None, "disabled")

    def unanswered(self) -> set[str]:
        """Return the ids of the server's calls that have no result."""
        called = {block.get("id") for block in self.blocks() if block.get("type") == "server_tool_use"}
        return set(map(str, called - {block.get("tool_use_id") for block in self.blocks()}))

    def blocks(self) -> Iterator[Json]:
        """Yield every block of the history, with those inside tool results."""
        for message in self.messages:
            for block in objects_in(message.get("content")):
                yield block
                if block.get("type") == "tool_result":
                    yield from objects_in(block.get("content"))


@attrs.frozen(kw_only=True)
class _Origin:
    """Which of the user's messages, or which tools' results, give URLs that may be opened."""

    type: Literal["all", "none", "only", "except"] = "all"
    tools: Annotated[tuple[Json, ...], Meta(max_length=1000)] = ()

    def covers(self, tool: str | None = None) -> bool:
        is_listed = any(each.get("name") == tool for each in self.tools)
        return {"all": True, "none": False, "only": is_listed, "except": not is_listed}[self.type]


@attrs.frozen(kw_only=True)
class _UrlSources:
    user_input: _Origin = _Origin()
    client_tool_results: _Origin = _Origin()
    server_tool_results: _Origin = _Origin()


@attrs.frozen(kw_only=True)
class ServerTool:
    """The options of a `web_search_*` or `web_fetch_*` tool."""

    max_uses: Annotated[int, Meta(ge=0)] | None = None
    allowed_domains: Domains = ()
    blocked_domains: Domains = ()
    user_location: dict[str, Any] | None = None
    citations: Json = attrs.field(factory=dict)
    max_content_tokens: Annotated[int, Meta(ge=1)] | None = None
    use_cache: bool = True
    url_sources: _UrlSources = _UrlSources()

    def offer(self, settings: Settings, known_urls: str | None) -> Offer:
        if self.allowed_domains and self.blocked_domains:
            raise InvalidRequest("A tool takes allowed_domains or blocked_domains, not both.")
        if self.url_sources.server_tool_results.type != "all":
            raise InvalidRequest("The gateway cannot narrow url_sources.server_tool_results. Remove it.")
        tokens = self.max_content_tokens
        chars = tokens and min(tokens * _CHARS_A_TOKEN, settings.fetch.max_chars)
        return Offer(
            sites=Sites(self.allowed_domains, self.blocked_domains),
            options=ToolOptions(location=self.user_location, fetch_chars=chars),
            max_uses=self.max_uses,
            fresh=not self.use_cache,
            longest_url=_LONGEST_URL,
            known_urls=known_urls,
        )

    def given_text(self, messages: Sequence[Message], client_calls: dict[str, str]) -> str:
        """Return what the user and the client's tools have said. `client_calls` names each call's tool."""
        sources = self.url_sources
        texts: list[str] = []
        for message in messages:
            if message.role == "user" and sources.user_input.covers():
                texts += (part.text for part in message.parts if isinstance(part, Text))
            texts += (
                part.text
                for part in message.parts
                if isinstance(part, ToolResult)
                and part.call_id in client_calls
                and sources.client_tool_results.covers(client_calls[part.call_id])
            )
        return "\n".join(texts)


def kind_of(tool: object) -> Kind | None:
    """Return which hosted tool this is, in any of its versions."""
    version = str(tool.get("type")) if isinstance(tool, dict) else ""
    return next((kind for kind in KINDS if version.startswith(f"{kind}_")), None)


def server_tools(options: MessagesBody) -> dict[Kind, ServerTool]:
    """Return the request's hosted tools."""
    kinds = ((place, kind_of(tool), tool) for place, tool in enumerate(options.tools))
    return {kind: checked(tool, ServerTool, f"tools[{place}]") for place, kind, tool in kinds if kind}


def client_tools(options: MessagesBody, model: ModelClient) -> tuple[list[ToolSpec], frozenset[str]]:
    """Return the tools that the model may call, and the names of the strict ones.

    The blocks that load a deferred tool are rewritten as text, which any model can read.
    """
    searches = any(map(_is_tool_search, options.tools))
    declared = {tool["name"]: tool for tool in options.tools if _is_own(tool, model)}
    # The server's tool search is not needed where every tool is loaded from the start.
    loaded = {name: None for name, tool in declared.items() if searches or not tool.get("defer_loading")}
    for block in options.blocks():
        if (kind := block.get("type")) in ("tool_reference", "tool_addition", "tool_removal"):
            name = block.get("tool_name") or _changed(block["tool"], declared)
            loaded[name] = None
            if kind == "tool_removal":
                del loaded[name]
            block.clear()
            block |= {
                "type": "text",
                "text": f"The tool {name} is {'now' if name in loaded else 'not'} available.",
            }
    tools = [declared[name] for name in loaded if name in declared]
    specs = [ToolSpec(tool["name"], tool.get("description") or "", tool["input_schema"]) for tool in tools]
    return specs, frozenset(tool["name"] for tool in tools if tool.get("strict"))


def _is_own(tool: Json, model: ModelClient) -> bool:
    if tool.get("type") in (None, "custom"):
        return True
    if kind_of(tool) or _is_tool_search(tool):
        return False
    raise not_carried(f"the tool type {tool['type']!r}", model)


def _is_tool_search(tool: Json) -> bool:
    return str(tool.get("type")).startswith("tool_search_")


def _changed(tool: Json, declared: dict[str, Json]) -> str:
    if definition := tool.get("definition"):
        declared[definition["name"]] = tool = definition
    return str(tool["name"])
