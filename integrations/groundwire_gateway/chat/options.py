"""The fields of a Chat Completions request, and what they mean for the loop."""

from typing import Annotated, Literal

import attrs
from msgspec import Meta

from groundwire import InvalidRequest
from groundwire.history import Json, OutputFormat
from groundwire_gateway.exchange import checked, present, reading
from groundwire_gateway.responses.options import HINTS as RESPONSES_HINTS, SearchTool, output_format

HINTS = RESPONSES_HINTS | {"metadata", "prediction"}

_ONLY_PASSED_THROUGH = ("audio", "function_call", "functions", "logprobs", "top_logprobs")


@attrs.frozen(kw_only=True)
class _StreamOptions:
    include_usage: bool | None = None


@attrs.frozen(kw_only=True)
class ChatBody:
    """What the gateway reads of a request."""

    model: str
    messages: Annotated[list[Json], Meta(min_length=1)]
    web_search_options: Json | None = None
    stream: bool = False
    stream_options: _StreamOptions = _StreamOptions()
    tools: list[Json] = attrs.field(factory=list)
    tool_choice: Literal["auto", "none", "required"] | Json = "auto"
    parallel_tool_calls: bool | None = None
    max_tokens: Annotated[int, Meta(ge=1)] | None = None
    max_completion_tokens: Annotated[int, Meta(ge=1)] | None = None
    reasoning_effort: str | None = None
    response_format: Json | None = None
    stop: str | tuple[str, ...] = ()
    temperature: float | None = None
    top_p: float | None = None
    n: int = 1
    modalities: tuple[str, ...] = ()

    @property
    def output_format(self) -> OutputFormat | None:
        with reading("response_format"):
            return output_format(self.response_format and flattened(self.response_format), "response_format")

    @property
    def search_tool(self) -> SearchTool:
        given, known = present(self.web_search_options or {}), attrs.fields_dict(SearchTool)
        for name in given.keys() - known:
            raise InvalidRequest(f"web_search_options has no {name[:80]!r}. It has {', '.join(known)}.")
        if place := given.get("user_location"):
            with reading("web_search_options.user_location"):
                given["user_location"] = flattened({"type": "approximate", **place})
        return checked(given, SearchTool, "web_search_options")


def read_options(body: Json) -> ChatBody:
    """Return the options of a request that is not passed through, or name those that cannot be honoured."""
    options = checked(body, ChatBody)
    lost = [name for name in _ONLY_PASSED_THROUGH if body.get(name)]
    lost += ["n"] * (options.n != 1) + ["modalities"] * bool(set(options.modalities) - {"text"})
    if lost:
        raise InvalidRequest(
            f"The gateway cannot honour {', '.join(map(repr, lost))} with search, after a searched turn, "
            "or for a model of another protocol. Remove it."
        )
    return options


def flattened(value: Json) -> Json:
    """Spell a tool, a choice, a format or a place as Responses does, with no object named for its type."""
    flat = dict(value)
    flat |= flat.pop(value["type"], None) or {}
    if flat.get("format"):
        flat["format"] = flattened(flat["format"])
    if value["type"] == "allowed_tools":
        flat["tools"] = list(map(flattened, flat["tools"]))
    return flat
