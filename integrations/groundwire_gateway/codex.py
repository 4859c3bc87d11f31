"""`POST /v1/alpha/search`, where Codex runs the commands of its `web.run` tool."""

import asyncio
import json
import re
from datetime import UTC, datetime

import attrs

from groundwire import InvalidRequest
from groundwire.history import Json, ToolCall
from groundwire.integration import MAX_WEB_CALLS
from groundwire_gateway.exchange import Exchange, checked, present, reading
from groundwire_gateway.hosting.tools import HostedTools
from groundwire_gateway.responses.options import SearchTool

_CHARS_A_TOKEN = 4
_SIZES = {"short": "low", "long": "high"}
_SEARCHES = ("search_query", "literature_search_query")
_HINT = (
    "To open a page or find in it, give its URL as ref_id. Where a result names full or start, write them "
    'after the URL, as in "URL full=true, start=120". Cite with Markdown links.'
)
_ARGUMENT = re.compile(r"(?:,?\s|(?<=\sfull=true),)(full|start)=(\w+)")


@attrs.frozen(kw_only=True)
class _Asked:
    id: str | None = None
    input: object = None
    commands: Json = attrs.field(factory=dict)
    settings: Json = attrs.field(factory=dict)
    max_output_tokens: int | None = None


async def search(exchange: Exchange) -> Json:
    """Run the commands side by side. Each failure is told to the model, as a tool's would be."""
    asked = checked(exchange.body(), _Asked)
    commands = present(asked.commands)
    with reading("commands"):
        size = _SIZES.get(commands.pop("response_length", None))
        listed = [(name, _call(name, each)) for name, group in commands.items() for each in group]
    if not 0 < len(listed) <= MAX_WEB_CALLS:
        raise InvalidRequest(f"commands: give 1 to {MAX_WEB_CALLS}.")

    settings, caller = exchange.web.settings, exchange.caller
    # Codex also has words for this setting, of which only one allows live pages.
    live = asked.settings.get("external_web_access", True) in (True, None, "live")
    given = {**asked.settings, "external_web_access": live, **present({"search_context_size": size})}
    known = _user_text(asked.input) if settings.fetch.known_urls_only else None
    offers = checked(given, SearchTool, "settings").offers(settings, known)
    if asked.max_output_tokens:
        share = max(asked.max_output_tokens * _CHARS_A_TOKEN // len(listed) - 300, 500)
        options = offers["web_search"].options
        options["search_chars"] = min(share, options.get("search_chars") or settings.search.max_chars)
        options["fetch_chars"] = min(share, options.get("fetch_chars") or settings.fetch.max_chars)
    conversation = caller.conversation(f"codex-{asked.id}") if asked.id else caller.access.conversation()
    hosted = HostedTools(conversation, offers, ())
    await hosted.share_urls()

    async def answer(name: str, call: ToolCall | str) -> str:
        return f"## {name}\n{call if isinstance(call, str) else (await hosted.run(call)).text}"

    return {"output": "\n\n".join([*await asyncio.gather(*(answer(*each) for each in listed)), _HINT])}


def _call(name: str, command: Json) -> ToolCall | str:
    """Return the call that a command stands for, or else its answer."""
    if name in _SEARCHES:
        asked = {
            "query": command["q"],
            "freshness_days": command.get("recency"),
            "domains": command.get("domains"),
        }
        return ToolCall("", "web_search", json.dumps(asked))
    if name == "time":
        return f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC"
    if name not in ("open", "find"):
        return f"Error: {name} is not available. Use search_query, open or find."
    if "." not in command["ref_id"]:
        return "Error: ref_id must be the page's URL."
    # Codex has no field for `full`, nor one for `start` in its `find`, so they may follow the URL.
    url, *written = _ARGUMENT.split(command["ref_id"])
    asked = {"url": url, "find": command.get("pattern"), "start": command.get("lineno")}
    asked |= zip(written[::3], written[1::3], strict=True)
    return ToolCall("", "web_fetch", json.dumps(asked))


def _user_text(items: object) -> str:
    with reading("input"):
        said = (
            item["content"]
            for item in checked(items or [], list[Json], "input")
            if item.get("role") == "user"
        )
        return "\n".join(c if isinstance(c, str) else " ".join(p.get("text", "") for p in c) for c in said)
