"""Stored responses, which `previous_response_id` and `item_reference` point to."""

import msgspec

from groundwire.history import Json
from groundwire.serving import Rejected
from groundwire_gateway.state.memory import Memory, Stored


class NotStored(Rejected):
    """The caller has no such response."""

    code = "previous_response_not_found"

    def __init__(self, identifier: str) -> None:
        super().__init__(
            f"Nothing is stored under the id {identifier[:100]!r}. It was made with store: false or another "
            "API key, or has been deleted. Send the history as input instead.",
            404,
        )


async def stored_response(memory: Memory, response_id: str) -> Stored:
    """Return one response."""
    stored = await memory.stored(response_id)
    if stored is None or stored.response.get("id") != response_id:
        raise NotStored(response_id)
    return stored


async def items_before(memory: Memory, response_id: str | None) -> list[Json]:
    """Return the input and output of a response and of all that led to it."""
    chain = []
    while response_id:
        chain.append(stored := await stored_response(memory, response_id))
        response_id = stored.previous
        # An upstream may repeat its ids, and so make a ring.
        memory.charge(len(msgspec.json.encode(stored)))
    return [item for stored in reversed(chain) for item in (*stored.input, *stored.response["output"])]


async def dereferenced(memory: Memory, items: list[Json]) -> list[Json]:
    """Return the items with each reference replaced by the output item that it names."""
    return [await _item(memory, str(item["id"])) if is_reference(item) else item for item in items]


def is_reference(item: Json) -> bool:
    """Say whether an item only names another."""
    return "id" in item and (item.get("type") or item.get("role") or "item_reference") == "item_reference"


async def _item(memory: Memory, item_id: str) -> Json:
    stored = await memory.stored(item_id)
    if stored and stored.within:
        stored = await memory.stored(stored.within)
    output: list[Json] = stored.response.get("output", []) if stored else []
    for item in output:
        if item.get("id") == item_id:
            memory.charge(len(msgspec.json.encode(item)))
            return item
    raise NotStored(item_id)
