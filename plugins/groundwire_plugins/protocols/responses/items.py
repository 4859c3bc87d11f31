"""Responses items, to and from the neutral history."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from groundwire.history import (
    HostedCall,
    HostedHit,
    Json,
    Media,
    Message,
    Opaque,
    Part,
    Text,
    ToolCall,
    ToolResult,
)
from groundwire_plugins.protocols.common import (
    arguments_text,
    blocks_of,
    flagged_text,
    hosted_hit,
    misplaced,
    present,
    read_each,
    sendable,
    string,
    unflagged_result,
    url_citation,
)


def read_items(items: Sequence[Json], origin: str) -> list[Message]:
    """Read a history. A run of the model's items becomes one message."""
    messages = []
    singles = read_each(items, "responses", lambda item: _read_item(item, origin))
    for role, run in groupby(singles, lambda message: message.role):
        if role == "assistant":
            messages.append(Message(role, tuple(part for message in run for part in message.parts)))
        else:
            messages += run
    return messages


def read_call(item: Json, origin: str) -> ToolCall:
    """Read a `function_call`, or a `custom_tool_call` as if its text were the argument `input`."""
    if item["type"] == "custom_tool_call":
        arguments = arguments_text({"input": item["input"]})
        return ToolCall(
            item["call_id"], item["name"], arguments, extra=Opaque(origin, {"type": item["type"]})
        )
    return ToolCall(
        string(item["call_id"]),
        string(item["name"]),
        arguments_text(item.get("arguments")),
        namespace=item.get("namespace"),
        extra=_extra(item, origin),
    )


def read_text(item: Json, origin: str) -> Text:
    """Read an assistant's `message`."""
    pieces, citations, length = [], [], 0
    for block in blocks_of(item["content"]):
        notes = block.get("annotations") or ()
        citations += [url_citation(note, length) for note in notes if note["type"] == "url_citation"]
        pieces.append(string(block["refusal" if block["type"] == "refusal" else "text"]))
        length += len(pieces[-1])
    return Text("".join(pieces), tuple(citations), _extra(item, origin))


def _read_item(item: Json, origin: str) -> Message:
    match kind := item.get("type") or "message":
        case "message" if item.get("tool_calls"):
            raise ValueError("it holds calls of the chat protocol")
        case "message" if item["role"] == "assistant":
            return Message("assistant", (read_text(item, origin),))
        case "message" if item["role"] in ("user", "system", "developer"):
            return Message(
                "user" if item["role"] == "user" else "system", _read_content(item["content"], origin)
            )
        case "message":
            raise KeyError(item["role"])
        case "function_call":
            return Message("assistant", (read_call(item, origin),))
        case "function_call_output":
            return Message(
                "user", (unflagged_result(item["call_id"], _read_content(item["output"], origin)),)
            )
        case "web_search_call":
            return Message("assistant", (_read_hosted(item),))
    from_model = kind == "reasoning" or kind.endswith("_call")
    return Message(
        "assistant" if from_model else "user", (Opaque(origin, item, essential=kind != "reasoning"),)
    )


def _extra(item: Json, origin: str) -> Opaque | None:
    fields = present({"id": item.get("id"), "phase": item.get("phase")})
    return Opaque(origin, fields) if fields else None


def _read_content(content: object, origin: str) -> tuple[Text | Media | Opaque, ...]:
    parts: list[Text | Media | Opaque] = []
    for block in blocks_of(content):
        if block["type"] in ("text", "input_text", "output_text"):
            parts.append(Text(string(block["text"])))
        elif block["type"] == "input_image" and block.get("image_url"):
            parts.append(Media(kind="image", url=string(block["image_url"])))
        elif block["type"] == "input_file" and (url := block.get("file_data") or block.get("file_url")):
            parts.append(Media(kind="document", url=string(url), name=block.get("filename")))
        else:
            parts.append(Opaque(origin, block, essential=True))
    return tuple(parts)


def _read_hosted(item: Json) -> HostedCall:
    action = item.get("action") or {}
    hits = {
        hit["url"]: hosted_hit(hit, hit.get("snippet"))
        for hit in (*(action.get("sources") or ()), *(item.get("results") or ()))
        if hit.get("url")
    }
    opened = action.get("type") in ("open_page", "find_in_page")
    failed = item.get("status") in ("failed", "incomplete")
    if opened:
        arguments = present({"url": string(action.get("url") or ""), "find": action.get("pattern")})
        if arguments["url"] and not hits and not failed:
            hits[arguments["url"]] = HostedHit(url=arguments["url"])
    else:
        arguments = {"query": string(action.get("query") or "; ".join(action.get("queries") or ()))}
    return HostedCall(
        id=string(item.get("id") or ""),
        tool="web_fetch" if opened else "web_search",
        arguments=arguments,
        hits=tuple(hits.values()),
        error=item["status"] if failed else None,
        raw=(item,),
    )


def write_message(message: Message) -> Iterator[Json]:
    """Write one message of a paired history."""
    if message.role == "assistant":
        yield from _write_turn(message)
    elif isinstance(message.parts[0], ToolResult):
        yield from (_write_result(part) for part in message.parts if isinstance(part, ToolResult))
    elif isinstance(first := message.parts[0], Opaque) and not first.data.get("type", "").startswith(
        "input_"
    ):
        yield first.data
    elif len(message.parts) == 1 and isinstance(first, Text):
        yield {"role": message.role, "content": first.text}
    else:
        yield {"role": message.role, "content": list(map(_write_part, message.parts))}


def _write_turn(message: Message) -> Iterator[Json]:
    # An item's id is refused without the reasoning that led to it.
    reasoned = any(isinstance(part, Opaque) for part in message.parts)
    for foreign_text, run in groupby(message.parts, lambda part: isinstance(part, Text) and not part.extra):
        if foreign_text:
            yield {"type": "message", "role": "assistant", "content": Message("assistant", tuple(run)).text}
        else:
            yield from (_write_output(part, reasoned) for part in run)


def _write_output(part: Part, reasoned: bool) -> Json:
    if isinstance(part, Opaque):
        return part.data
    if not isinstance(part, Text | ToolCall):
        raise misplaced(part, "an assistant's message")
    extra = {k: v for k, v in (part.extra.data if part.extra else {}).items() if reasoned or k != "id"}
    if isinstance(part, ToolCall):
        call = {"type": "function_call", "call_id": part.id, **sendable(part.name, part.arguments)}
        return {**call, **present({"namespace": part.namespace}), **extra}
    if "id" not in extra:
        return {"type": "message", "role": "assistant", "content": part.text, **extra}
    content = [{"type": "output_text", "text": part.text, "annotations": []}]
    return {"type": "message", "role": "assistant", "status": "completed", "content": content, **extra}


def _write_result(result: ToolResult) -> Json:
    text, others = flagged_text(result), [part for part in result.content if not isinstance(part, Text)]
    output = list(map(_write_part, [Text(text), *others] if text else others)) if others else text
    return {"type": "function_call_output", "call_id": result.call_id, "output": output}


def _write_part(part: Part) -> Json:
    if isinstance(part, Text):
        return {"type": "input_text", "text": part.text}
    if isinstance(part, Opaque):
        return part.data
    if not isinstance(part, Media):
        raise misplaced(part, "a user's message")
    if part.kind == "image":
        return {"type": "input_image", "image_url": part.url, "detail": "auto"}
    if part.url.startswith("data:"):
        return {"type": "input_file", "filename": part.name or "document.pdf", "file_data": part.url}
    return {"type": "input_file", "file_url": part.url}
