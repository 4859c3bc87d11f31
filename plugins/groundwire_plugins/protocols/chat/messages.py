"""Chat messages, to and from the neutral history."""

from collections.abc import Iterator

from groundwire import ConversionError
from groundwire.history import Json, Media, Message, Opaque, Part, Text, ToolCall, ToolResult
from groundwire.plugin import dig
from groundwire_plugins.protocols.chat.fragments import joined_content
from groundwire_plugins.protocols.common import (
    arguments_text,
    blocks_of,
    flagged_text,
    misplaced,
    present,
    sendable,
    string,
    text_of_document,
    unflagged_result,
    url_citation,
)

REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_details")
INLINE_REASONING = "inline_reasoning"
_CALL_FIELDS = frozenset({"id", "index", "type", "function", "custom"})


def read_message(message: Json, origin: str) -> Message:
    """Read a message of any role."""
    role = message["role"]
    content = tuple(_read_part(block, origin) for block in blocks_of(message.get("content")))
    if role == "tool":
        return Message("user", (unflagged_result(message["tool_call_id"], content),))
    if role in ("system", "developer", "user"):
        return Message("user" if role == "user" else "system", content)
    if role != "assistant" or dig(message, "function_call.name"):
        raise ValueError(f"the role {role!r} or its function_call is not supported; use tool_calls")
    parts: list[Part] = []
    if reasoning := present({name: message.get(name) for name in REASONING_FIELDS}):
        parts.append(Opaque(origin, reasoning))
    cited = [note["url_citation"] for note in message.get("annotations") or () if "url_citation" in note]
    if cited and isinstance(message.get("content"), str):
        content = (Text(message["content"], tuple(map(url_citation, cited))),)
    parts += content
    if message.get("refusal"):
        parts.append(Text(string(message["refusal"])))
    parts += (_read_call(call, origin) for call in message.get("tool_calls") or ())
    return Message("assistant", tuple(parts))


def _read_part(block: Json, origin: str) -> Text | Media | Opaque:
    match block["type"]:
        case "text" | "refusal" as kind:
            return Text(string(block[kind]))
        case "image_url":
            image = block["image_url"]
            return Media(kind="image", url=image if isinstance(image, str) else string(image["url"]))
        case "document_url":
            return Media(kind="document", url=string(block["document_url"]), name=block.get("document_name"))
        case "file" if block["file"].get("file_data"):
            return Media(
                kind="document", url=string(block["file"]["file_data"]), name=block["file"].get("filename")
            )
        case "tool_use" | "tool_result":
            raise ValueError("it holds blocks of the anthropic protocol")
    return Opaque(origin, block, essential=block["type"] not in ("thinking", "reference"))


def _read_call(call: Json, origin: str) -> ToolCall:
    call_id = string(call.get("id") or "")
    if call.get("type") == "custom":
        return ToolCall(
            call_id, string(call["custom"]["name"]), arguments_text({"input": call["custom"]["input"]})
        )
    # Gemini's compatible endpoint puts its signature in a field of the call.
    extra = present({name: value for name, value in call.items() if name not in _CALL_FIELDS})
    name, arguments = string(call["function"]["name"]), arguments_text(call["function"].get("arguments"))
    return ToolCall(call_id, name, arguments, extra=Opaque(origin, extra) if extra else None)


def write_message(message: Message, reasoning_content: bool) -> Iterator[Json]:
    """Write one message of a paired history."""
    if message.role == "assistant":
        yield _write_turn(message, reasoning_content)
        return
    if len(message.parts) == 1 and isinstance(only := message.parts[0], Text):
        yield {"role": message.role, "content": only.text}
        return
    rest: list[Part] = []
    for part in message.parts:
        if isinstance(part, ToolResult):
            yield {"role": "tool", "tool_call_id": part.call_id, "content": flagged_text(part)}
            # A tool's message holds only text, so its images follow as the user's.
            rest += (inner for inner in part.content if not isinstance(inner, Text))
        else:
            rest.append(part)
    if not rest:
        return
    texts = [part.text for part in rest if isinstance(part, Text)]
    if len(texts) < len(rest):
        yield {"role": message.role, "content": [_write_part(part, message.role) for part in rest]}
    else:
        yield {"role": message.role, "content": "\n\n".join(texts)}


def in_accepted_order(history: list[Json], system_messages: bool, user_after_tool: bool) -> list[Json]:
    """Fit written messages to a chat template that takes only some roles, or some orders of them."""
    fitted: list[Json] = []
    for message in history:
        before = fitted[-1]["role"] if fitted else None
        if message["role"] == "system" and not system_messages:
            message = {**message, "role": "user"}
        if message["role"] == "user" and before == "tool" and not user_after_tool:
            fitted.append({"role": "assistant", "content": "I have read the results."})
        elif message["role"] == before == "user" and not system_messages:
            first, second = fitted.pop()["content"], message["content"]
            is_text = isinstance(first, str) and isinstance(second, str)
            both = f"{first}\n\n{second}" if is_text else blocks_of(first) + blocks_of(second)
            message = {**message, "content": both}
        fitted.append(message)
    return fitted


def _write_turn(message: Message, reasoning_content: bool) -> Json:
    written: Json = {"role": "assistant", "content": None}
    if reasoning_content:
        written["reasoning_content"] = ""
    content: list[str | Json] = []
    calls = []
    for part in message.parts:
        if isinstance(part, Text):
            content.append(part.text)
        elif isinstance(part, ToolCall):
            calls.append(write_call(part))
        elif isinstance(part, Media):
            raise misplaced(part, "an assistant's message")
        elif isinstance(part, Opaque) and "type" in part.data:
            content.append(part.data)
        elif isinstance(part, Opaque):
            written.update(part.data)
    # Chat templates read it from this field, but a server that left it in the text may not know the field.
    if (thought := written.pop(INLINE_REASONING, None)) and reasoning_content:
        written["reasoning_content"] = written["reasoning_content"] or thought
    if calls:
        written["tool_calls"] = calls
    if content or not calls:
        is_one_text = len(content) == 1 and isinstance(content[0], str)
        written["content"] = content[0] if is_one_text else joined_content(content)
    return written


def write_call(call: ToolCall) -> Json:
    """Write one entry of `tool_calls`."""
    function = sendable(call.name, call.arguments)
    return {"id": call.id, "type": "function", "function": function} | (call.extra.data if call.extra else {})


def _write_part(part: Part, role: str) -> Json:
    if isinstance(part, Text):
        return {"type": "text", "text": part.text}
    if isinstance(part, Opaque):
        return part.data
    if not isinstance(part, Media) or role != "user":
        raise misplaced(part, f"a {role} message")
    if part.kind == "image":
        return {"type": "image_url", "image_url": {"url": part.url}}
    if (text := text_of_document(part)) is not None:
        return {"type": "text", "text": f"{part.name}\n\n{text}" if part.name else text}
    if not part.url.startswith("data:"):
        raise ConversionError("The chat protocol takes no document by its URL. Send its content instead.")
    return {"type": "file", "file": {"filename": part.name or "document.pdf", "file_data": part.url}}
