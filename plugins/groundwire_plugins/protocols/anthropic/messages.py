"""Anthropic's messages, to and from the neutral history."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import attrs

from groundwire import ConversionError
from groundwire.history import (
    Citation,
    HostedCall,
    Json,
    Media,
    Message,
    Opaque,
    Part,
    Role,
    Text,
    ToolCall,
    ToolResult,
)
from groundwire.plugin import dig
from groundwire_plugins.protocols.common import (
    arguments_object,
    arguments_text,
    blocks_of,
    hosted_hit,
    inline_data,
    misplaced,
    present,
    read_each,
    sendable_name,
    string,
    text_of_document,
)

_ROLES: dict[str, Role] = {"system": "system", "user": "user", "assistant": "assistant"}
_REASONING = ("thinking", "redacted_thinking")
_WEB_TOOLS = ("web_search", "web_fetch")
_MEDIA_TYPES = {
    "document": ("application/pdf",),
    "image": ("image/png", "image/jpeg", "image/gif", "image/webp"),
}


def read_messages(items: Sequence[Json], origin: str) -> list[Message]:
    """Read a history, joining each hosted call with its result, which may come in a later message."""
    unanswered: dict[str, tuple[HostedCall, list[Part], int]] = {}  # Each with the place where it stands.
    filters = _HostedFilters(items)

    def read(message: Json) -> tuple[Role, list[Part]]:
        if message.get("tool_calls"):
            raise ValueError("it holds calls of the chat protocol")
        role, blocks, quoted = _ROLES[message["role"]], blocks_of(message["content"]), None
        parts: list[Part] = []
        for block in blocks:
            match block["type"]:
                case "text":
                    parts.append(_text(block))
                case "server_tool_use" if block["name"] in _WEB_TOOLS:
                    call = HostedCall(
                        id=string(block["id"]),
                        tool=block["name"],
                        arguments=dict(block["input"]),
                        error="it was not run",
                        raw=(block,),
                    )
                    unanswered[call.id] = call, parts, len(parts)
                    filters.note_call(block, parts)
                    parts.append(call)
                case "web_search_tool_result" | "web_fetch_tool_result":
                    call, holder, place = unanswered.pop(block["tool_use_id"])
                    quoted = _quoted(blocks) if quoted is None else quoted
                    holder[place] = _answered(call, block, quoted)
                case "tool_use":
                    parts.append(_call(block, origin))
                case "tool_result":
                    content = tuple(_content(inner, origin) for inner in blocks_of(block.get("content")))
                    failed = bool(block.get("is_error")) or block.get("status") == "failed"
                    parts.append(ToolResult(string(block["tool_use_id"]), content, failed))
                case _ if not filters.absorb(block):
                    parts.append(_content(block, origin))
        return role, parts

    messages = read_each(items, "anthropic", read)
    filters.add_output()
    return [Message(role, tuple(parts)) for role, parts in messages]


class _HostedFilters:
    """The newer web tools are called from code, which sifts their results. Only what it printed is kept."""

    def __init__(self, items: Sequence[Json]) -> None:
        self._items = items
        self._outputs: list[tuple[list[Part], int, list[str]]] = []

    def note_call(self, block: Json, parts: list[Part]) -> None:
        """Take note of a hosted call that is about to join these parts."""
        if dig(block, "caller.tool_id"):
            self._outputs.append((parts, len(parts), []))

    def absorb(self, block: Json) -> bool:
        """Say whether the block is such code or its result."""
        is_code = block["type"] == "server_tool_use" and block["name"].endswith("code_execution")
        if not (is_code or block["type"].endswith("code_execution_tool_result")):
            return False
        if block["id" if is_code else "tool_use_id"] not in self._ids:
            return False
        if self._outputs and (printed := dig(block, "content.stdout")):
            self._outputs[-1][2].append(string(printed))
        return True

    def add_output(self) -> None:
        """Give each hosted call what was printed after it."""
        for parts, place, printed in self._outputs:
            if isinstance(call := parts[place], HostedCall):
                parts[place] = attrs.evolve(call, printed="\n".join(printed).strip())

    @cached_property
    def _ids(self) -> set[str]:
        """Later code works on the first's variables. Code that calls the client's tools stays."""
        ids: set[str] = set()
        staying, has_begun = set(), False
        for blocks in (blocks_of(item["content"]) for item in self._items):
            served = [block for block in blocks if block["type"] == "server_tool_use"]
            callers = {dig(block, "caller.tool_id") for block in served if block["name"] in _WEB_TOOLS} - {
                None
            }
            if has_begun := has_begun or bool(callers):
                ids |= callers | {block["id"] for block in served}
            staying |= {dig(block, "caller.tool_id") for block in blocks if block["type"] == "tool_use"}
        return ids - staying


def _call(block: Json, origin: str) -> ToolCall:
    # The code that made a call waits for its result, and finds it by this field.
    extra = Opaque(origin, {"caller": block["caller"]}) if dig(block, "caller.tool_id") else None
    return ToolCall(string(block["id"]), string(block["name"]), arguments_text(block["input"]), extra=extra)


def _content(block: Json, origin: str) -> Text | Media | Opaque:
    match kind := block["type"]:
        case "text":
            return _text(block)
        case "search_result":
            return Text(f"Title: {block['title']}\nURL: {block['source']}\n{_joined(block['content'])}")
        case "document" if (text := _document_text(block)) is not None:
            return Text(f"{block['title']}\n\n{text}" if block.get("title") else text)
        case "image" | "document" if (source := block["source"])["type"] in ("base64", "url"):
            url = source.get("url") or f"data:{source['media_type']};base64,{source['data']}"
            return Media(kind=kind, url=string(url), name=block.get("title"))
    return Opaque(origin, block, essential=kind not in _REASONING)


def _text(block: Json) -> Text:
    text = string(block["text"])
    if not block.get("citations"):
        return Text(text)
    citations = (
        Citation(
            url=string(url),
            title=string(cited.get("title") or ""),
            start=0,
            end=len(text.rstrip()),
            cited_text=cited.get("cited_text") or "",
        )
        for cited in block["citations"]
        if (url := cited.get("url") or cited.get("source"))
    )
    return Text(text, tuple(citations))


def _quoted(blocks: list[Json]) -> dict[str, dict[str, None]]:
    """Return the passages cited from each URL: all that can be read of a sealed search result."""
    quoted: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for block in blocks:
        for citation in _text(block).citations if block["type"] == "text" else ():
            quoted[citation.url][string(citation.cited_text)] = None
    return quoted


def _answered(call: HostedCall, block: Json, quoted: dict[str, dict[str, None]]) -> HostedCall:
    content, hits, error = block["content"], [], None
    if isinstance(content, list):
        # Quotations are popped, so that many hits of one URL do not multiply its text.
        hits = [hosted_hit(hit, "\n".join(quoted.pop(hit["url"], ()))) for hit in content]
    elif "error_code" in content:
        error = string(content["error_code"])
    else:
        page = content["content"]
        hits = [hosted_hit({**page, "url": content["url"]}, _document_text(page))]
    return attrs.evolve(call, hits=tuple(hits), error=error, raw=(*call.raw, block))


def _document_text(document: Json) -> str | None:
    source = document["source"]
    if source["type"] == "text":
        return string(source["data"])
    if source["type"] == "content" and all(block["type"] == "text" for block in blocks_of(source["content"])):
        return _joined(source["content"])
    return None


def _joined(content: Any) -> str:
    return "\n\n".join(block["text"] for block in blocks_of(content))


def write_messages(messages: Iterable[Message], system_messages: bool) -> list[Json]:
    """Write a paired history. A system message may stand only after a user's, and before the model's."""
    written: list[Json] = []
    instructions: list[Json] = []

    def add(role: str, blocks: list[Json]) -> None:
        if written and written[-1]["role"] == role:
            written[-1]["content"] += blocks
        elif blocks:
            written.append({"role": role, "content": blocks})

    def add_instructions() -> None:
        if instructions:
            add("system" if written and written[-1]["role"] == "user" else "user", instructions.copy())
            instructions.clear()

    for message in messages:
        blocks = _blocks(message.parts, message.role)
        if message.role == "system" and system_messages:
            instructions += blocks
        elif message.role == "assistant" and blocks:
            add_instructions()
            add("assistant", blocks)
        elif blocks:
            add("user", blocks)
    add_instructions()
    return written


def _blocks(parts: Iterable[Part], role: str) -> list[Json]:
    blocks: list[Json] = []
    for part in parts:
        # Blank text blocks are refused, yet one may be all that parts two paragraphs.
        if not (isinstance(part, Text) and part.text.isspace()):
            blocks.append(_block(part, role))
        elif blocks and blocks[-1]["type"] == "text":
            blocks[-1]["text"] += part.text
    return blocks


def _block(part: Part, role: str) -> Json:
    match part:
        case Text():
            return {"type": "text", "text": part.text}
        case Opaque():
            return part.data
        case ToolCall():
            called = {"name": sendable_name(part.name), "input": arguments_object(part.arguments)}
            return {"type": "tool_use", "id": part.id, **called, **(part.extra.data if part.extra else {})}
        case ToolResult():
            is_text = all(isinstance(inner, Text) for inner in part.content)
            content = part.text if is_text else _blocks(part.content, role)
            result = {"type": "tool_result", "tool_use_id": part.call_id, "content": content}
            return {**result, "content": content or "Error", "is_error": True} if part.is_error else result
        case Media() if role == "user":
            title = part.name if part.kind == "document" else None
            return present({"type": part.kind, "source": _source(part), "title": title})
    raise misplaced(part, f"a message of the role {role}")


def _source(media: Media) -> Json:
    if media.url.startswith(("http://", "https://")):
        return {"type": "url", "url": media.url}
    if (text := text_of_document(media)) is not None:
        return {"type": "text", "media_type": "text/plain", "data": text}
    if (inline := inline_data(media)) is None:
        raise ConversionError(f"The {media.kind} is neither a web address nor a data: URL in base64.")
    kind, data = inline
    kind = "application/pdf" if data.startswith("JVBERi") else kind.replace("/jpg", "/jpeg")  # "%PDF-"
    if kind not in _MEDIA_TYPES[media.kind]:
        raise ConversionError(
            f"The {media.kind} of the type {kind[:100]!r} cannot be carried to another vendor: the anthropic "
            "protocol takes only PDF, text, PNG, JPEG, GIF and WebP. Convert it, or remove it."
        )
    return {"type": "base64", "media_type": kind, "data": data}
