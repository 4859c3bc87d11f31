"""The events that spell out a whole reply, or one of its blocks or items, in a stream."""

from collections.abc import Iterator

import msgspec

from groundwire import ModelError
from groundwire.history import Json, ModelClient

# For a type of item or part: the name of its events, and the field that they fill.
_STREAMED = {
    "function_call": ("function_call_arguments", "arguments"),
    "custom_tool_call": ("custom_tool_call_input", "input"),
    "output_text": ("output_text", "text"),
    "refusal": ("refusal", "refusal"),
    "reasoning_text": ("reasoning_text", "text"),
    "summary_text": ("reasoning_summary_text", "text"),
}
_UNFINISHED = ("queued", "in_progress", "incomplete", "failed")
_PARTS = {"summary": "reasoning_summary_part", "content": "content_part"}

DONE = b"data: [DONE]\n\n"
"""Ends a Chat Completions stream."""


def events_of(reply: Json, model: ModelClient) -> list[Json]:
    """Return the events of a reply."""
    if reply.get("error") and not reply.get("status"):
        raise ModelError(f"The model {model.name!r} reported an error: {reply['error']}")
    try:
        if model.protocol == "anthropic":
            return list(_of_message(reply))
        if model.protocol == "chat":
            return list(_of_completion(reply))
        return [event | {"sequence_number": number} for number, event in enumerate(_of_response(reply))]
    except (LookupError, TypeError, AttributeError):
        problem = f"The model {model.name!r} does not answer in the {model.protocol} protocol."
        raise ModelError(f"{problem} Check its base_url and protocol.") from None


def chunk(head: Json, delta: Json, **fields: object) -> Json:
    """Return an event of Chat Completions. `fields` are its choice's."""
    choice = {"index": 0, "delta": delta, "finish_reason": None, **fields}
    return {**head, "object": "chat.completion.chunk", "choices": [choice]}


def usage_chunk(head: Json, usage: object) -> Json:
    """Return the last event of Chat Completions, for a client that asks for it."""
    return chunk(head, {}) | {"choices": [], "usage": usage}


def _of_completion(completion: Json) -> Iterator[Json]:
    head = {name: value for name, value in completion.items() if name != "usage"}
    for index, choice in enumerate(completion["choices"]):
        delta = dict(choice["message"])
        if calls := delta.get("tool_calls"):
            delta["tool_calls"] = [{**call, "index": place} for place, call in enumerate(calls)]
        yield chunk(head, delta, index=index, logprobs=choice.get("logprobs"))
        yield chunk(head, {}, index=index, finish_reason=choice.get("finish_reason") or "stop")


def _of_message(message: Json) -> Iterator[Json]:
    ending = {name: value for name, value in message.items() if name.startswith("stop_")}
    yield {"type": "message_start", "message": {**message, **dict.fromkeys(ending), "content": []}}
    for index, block in enumerate(message["content"]):
        yield from block_events(block, index)
    yield {"type": "message_delta", "delta": ending, "usage": message.get("usage") or {"output_tokens": 0}}
    yield {"type": "message_stop"}


def block_events(block: Json, index: int) -> Iterator[Json]:
    """Yield the events of one block of a message."""
    filled = [name for name in ("text", "thinking", "signature") if block.get(name)]
    blank: Json = block | dict.fromkeys(filled, "")
    deltas = [{"type": f"{name}_delta", name: block[name]} for name in filled]
    if "input" in block:
        blank["input"] = {}
        deltas.append(
            {"type": "input_json_delta", "partial_json": msgspec.json.encode(block["input"]).decode()}
        )
    yield {"type": "content_block_start", "index": index, "content_block": blank}
    yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
    yield {"type": "content_block_stop", "index": index}


def _of_response(response: Json) -> Iterator[Json]:
    begun: Json = {**response, "status": "in_progress", "output": [], "usage": None}
    yield {"type": "response.created", "response": begun}
    yield {"type": "response.in_progress", "response": begun}
    for index, item in enumerate(response["output"]):
        where = {"item_id": item.get("id"), "output_index": index}
        lists = [name for name in _PARTS if isinstance(item.get(name), list)]
        blank: Json = emptied(item) | {name: [] for name in lists}
        yield {"type": "response.output_item.added", "output_index": index, "item": blank}
        for name in lists:
            for number, part in enumerate(item[name]):
                place = {**where, f"{name}_index": number}
                yield {"type": f"response.{_PARTS[name]}.added", **place, "part": emptied(part)}
                yield from filling(part, place)
                yield {"type": f"response.{_PARTS[name]}.done", **place, "part": part}
        yield from filling(item, where)
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    status = response.get("status")
    yield {"type": f"response.{status if status in _UNFINISHED else 'completed'}", "response": response}


def emptied(holder: Json) -> Json:
    """Return an item or a part as it stands before its deltas."""
    return holder | {_STREAMED[holder["type"]][1]: ""} if holder["type"] in _STREAMED else holder


def filling(holder: Json, place: Json) -> Iterator[Json]:
    """Yield the events that fill an item or a part."""
    if holder["type"] in _STREAMED:
        events, field = _STREAMED[holder["type"]]
        logprobs = {"logprobs": holder.get("logprobs") or []} if events == "output_text" else {}
        named = {"name": holder["name"]} if "name" in holder else {}
        yield {"type": f"response.{events}.delta", **place, **logprobs, "delta": holder[field]}
        yield {"type": f"response.{events}.done", **place, **logprobs, **named, field: holder[field]}
