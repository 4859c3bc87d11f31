"""Reading Anthropic's messages into the neutral history."""

from collections import defaultdict
from typing import Any

import attrs

from groundwire.history import (
    Citation,
    HostedCall,
    HostedHit,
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
from groundwire_plugins.protocols.common import arguments_text, blocks_of, string

_ROLES: dict[str, Role] = {"system": "system", "user": "user", "assistant": "assistant"}
_REASONING = ("thinking", "redacted_thinking")


class HistoryReader:
    """Joins each hosted call with its result, which may come in a later message."""

    def __init__(self, origin: str) -> None:
        self._origin = origin
        self._messages: list[Message] = []
        self._unanswered: dict[str, tuple[HostedCall, int, int]] = {}
        """Each with the place of its message, and its own place in that."""

        self._answered: defaultdict[int, dict[int, HostedCall]] = defaultdict(dict)
        """The answered calls, by those two places."""

    def add(self, message: Json) -> None:
        """Read the next message."""
        if message.get("tool_calls"):
            raise ValueError("it holds calls of the chat protocol")
        role, blocks, quoted = _ROLES[message["role"]], blocks_of(message["content"]), None
        parts: list[Part] = []
        for block in blocks:
            match block["type"]:
                case "text":
                    parts.append(_text(block))
                case "server_tool_use" if block["name"] in ("web_search", "web_fetch"):
                    call = HostedCall(
                        id=string(block["id"]),
                        tool=block["name"],
                        arguments=dict(block["input"]),
                        error="it was not run",
                        raw=(block,),
                    )
                    self._unanswered[call.id] = call, len(self._messages), len(parts)
                    parts.append(call)
                case "web_search_tool_result" | "web_fetch_tool_result":
                    call, holder, place = self._unanswered.pop(block["tool_use_id"])
                    quoted = _quoted(blocks) if quoted is None else quoted
                    self._answered[holder][place] = _answered(call, block, quoted)
                case "tool_use":
                    parts.append(
                        ToolCall(string(block["id"]), string(block["name"]), arguments_text(block["input"]))
                    )
                case "tool_result":
                    content = tuple(map(self._content, blocks_of(block.get("content"))))
                    failed = bool(block.get("is_error")) or block.get("status") == "failed"
                    parts.append(ToolResult(string(block["tool_use_id"]), content, failed))
                case _:
                    parts.append(self._content(block))
        self._messages.append(Message(role, tuple(parts)))

    def finish(self) -> list[Message]:
        """Return what was read."""
        for holder, calls in self._answered.items():
            message = self._messages[holder]
            parts = tuple(calls.get(place, part) for place, part in enumerate(message.parts))
            self._messages[holder] = Message(message.role, parts)
        return self._messages

    def _content(self, block: Json) -> Text | Media | Opaque:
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
        return Opaque(self._origin, block, essential=kind not in _REASONING)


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
        hits = [
            HostedHit(
                url=string(hit["url"]),
                title=string(hit.get("title") or ""),
                # Popped, so that many hits of one URL do not multiply its text.
                text="\n".join(quoted.pop(hit["url"], ())),
            )
            for hit in content
        ]
    elif "error_code" in content:
        error = string(content["error_code"])
    else:
        page = content["content"]
        title = string(page.get("title") or "")
        hits = [HostedHit(url=string(content["url"]), title=title, text=_document_text(page) or "")]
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
