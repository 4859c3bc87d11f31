"""Writing the neutral history as Anthropic's messages."""

from collections.abc import Iterable

from groundwire import ConversionError
from groundwire.history import Json, Media, Message, Opaque, Part, Text, ToolCall, ToolResult
from groundwire_plugins.protocols.common import arguments_object, misplaced, present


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
            return {
                "type": "tool_use",
                "id": part.id,
                "name": part.name,
                "input": arguments_object(part.arguments),
            }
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
    header, found, data = media.url.partition(";base64,")
    if not found:
        raise ConversionError(f"The {media.kind} is neither a web address nor a data: URL in base64.")
    return {"type": "base64", "media_type": header.removeprefix("data:"), "data": data}
