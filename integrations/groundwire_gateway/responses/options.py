"""The fields of a Responses request, and what they mean for the loop."""

from typing import Annotated, Any, Literal

import attrs
from msgspec import Meta

from groundwire import Settings, ToolOptions
from groundwire.history import Json, OutputFormat
from groundwire_gateway.exchange import checked, reading
from groundwire_gateway.hosting.sites import Domains, Sites
from groundwire_gateway.hosting.tools import Kind, Offer

HINTS = frozenset(
    {
        "client_metadata",
        "context_management",
        "prompt_cache_key",
        "prompt_cache_options",
        "prompt_cache_retention",
        "safety_identifier",
        "service_tier",
        "truncation",
        "user",
    }
)

_ROUNDS = {"none": 1, "minimal": 1, "low": 3, "medium": 8, "high": 16, "xhigh": 24, "max": 32}
_SCALES = {"low": 0.5, "high": 2}


@attrs.frozen(kw_only=True)
class ResponsesBody:
    """What the gateway reads of a request."""

    model: str
    input: str | list[Json] = ""
    instructions: str | None = None
    previous_response_id: str | None = None
    store: bool = True
    stream: bool = False
    stream_options: Json | None = None
    tools: list[Json] = attrs.field(factory=list)
    tool_choice: Literal["auto", "none", "required"] | Json = "auto"
    parallel_tool_calls: bool | None = None
    max_tool_calls: Annotated[int, Meta(ge=0)] | None = None
    max_output_tokens: Annotated[int, Meta(ge=1)] | None = None
    include: tuple[str, ...] = ()
    reasoning: Json = attrs.field(factory=dict)
    text: Json = attrs.field(factory=dict)
    temperature: float | None = None
    top_p: float | None = None
    metadata: Json = attrs.field(factory=dict)

    @property
    def items(self) -> list[Json]:
        if isinstance(self.input, str):
            return [{"role": "user", "content": self.input}] if self.input else []
        return self.input

    @property
    def effort(self) -> str | None:
        return checked(self.reasoning.get("effort") or "", str, "reasoning.effort") or None

    @property
    def output_format(self) -> OutputFormat | None:
        with reading("text.format"):
            return output_format(self.text.get("format"), "text.format")

    def echoed(self) -> Json:
        """Return the fields that a response repeats."""
        names = ("instructions", "max_output_tokens", "max_tool_calls", "metadata", "model", "store", "tools")
        others = ("previous_response_id", "temperature", "tool_choice", "top_p")
        return {
            **{name: getattr(self, name) for name in (*names, *others)},
            "parallel_tool_calls": self.parallel_tool_calls is not False,
            "reasoning": {"effort": None, "summary": None, **self.reasoning},
            "text": {"format": {"type": "text"}, **self.text},
        }


@attrs.frozen(kw_only=True)
class _Filters:
    allowed_domains: Domains | None = None
    blocked_domains: Domains | None = None


@attrs.frozen(kw_only=True)
class SearchTool:
    """The options of a `web_search` tool, which are also the settings of Codex's own search."""

    filters: _Filters = _Filters()
    user_location: dict[str, Any] | None = None
    search_context_size: Literal["low", "medium", "high"] = "medium"
    external_web_access: bool = True

    def offers(self, settings: Settings, known_urls: str | None = None) -> dict[Kind, Offer]:
        """Return search and fetch, as the one hosted tool also opens pages."""
        options = ToolOptions(location=self.user_location)
        if scale := _SCALES.get(self.search_context_size):
            options["count"] = min(round(settings.search.count * scale + 0.1), 100)
            options["search_chars"] = max(int(settings.search.max_chars * scale), 500)
            options["fetch_chars"] = max(int(settings.fetch.max_chars * scale), 1)
        offer = Offer(
            sites=Sites(self.filters.allowed_domains or (), self.filters.blocked_domains or ()),
            options=options,
            live=self.external_web_access,
            known_urls=known_urls,
        )
        return {"web_search": offer, "web_fetch": offer}


def is_search(tool: object) -> bool:
    """Say whether a tool or a tool choice is the hosted search, in any of its versions."""
    return isinstance(tool, dict) and str(tool.get("type")).startswith("web_search")


def rounds_at(effort: str | None) -> int:
    """Return how often the model may go back to the web."""
    return _ROUNDS.get(effort or "", _ROUNDS["medium"])


def output_format(wanted: Json | None, where: str) -> OutputFormat | None:
    """Read the format that an answer is to have."""
    if wanted and wanted["type"] == "json_schema":
        return checked({**wanted, "schema": wanted["schema"]}, OutputFormat, where)
    return {"text": None, "json_object": OutputFormat()}[wanted["type"]] if wanted else None
