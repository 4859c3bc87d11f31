"""Which requests pass through, and what is kept of their replies.

The model's one account holds every key's responses, so a key may point only to what it was given itself.
"""

import asyncio

from groundwire.history import Json, ModelClient
from groundwire_gateway.exchange import Exchange, checked, objects_in, present
from groundwire_gateway.responses.options import ResponsesBody, is_search
from groundwire_gateway.responses.stored import NotStored, is_reference
from groundwire_gateway.state.ids import holds_state, is_own
from groundwire_gateway.state.memory import Memory, Stored

# When a request is translated, these never reach the model under their ids.
_REWRITTEN = ("reasoning", "web_search_call")


async def passes_through(exchange: Exchange, body: Json, model: ModelClient) -> bool:
    """Say whether the model can be sent the request as it is. Refuse one that reaches beyond its key."""
    if model.protocol != "responses":
        return False
    is_confined = exchange.caller.is_confined
    foreign = await _foreign_items(exchange.memory, body.get("input"), model) if is_confined else []
    for item in foreign:
        if item.get("type") not in _REWRITTEN and not is_reference(item):
            raise NotStored(item["id"])
    tools = body.get("tools", [])
    if foreign or not isinstance(tools, list) or any(map(is_search, tools)) or holds_state(exchange.raw):
        return False
    if not isinstance(previous := body.get("previous_response_id"), str):
        return True
    stored = await exchange.memory.stored(previous)
    return stored.origin == model.origin if stored else not is_confined


async def keep(exchange: Exchange, body: Json, model: ModelClient, response: Json) -> None:
    """Store a response that was passed through, as the next request may want a search or another model."""
    if not (isinstance(response.get("id"), str) and isinstance(response.get("output"), list)):
        return
    await index_items(exchange.memory, response, model, stores := body.get("store") is not False)
    if stores:
        options = checked({"model": "", "input": body.get("input")}, ResponsesBody)
        previous = body.get("previous_response_id")
        stored = Stored(input=options.items, response=response, previous=previous, origin=model.origin)
        await exchange.memory.store(response["id"], stored)


async def index_items(memory: Memory, response: Json, model: ModelClient, every: bool = True) -> None:
    """Note that the caller was given a response's items: all of them, or those that a vendor looks up."""
    note = Stored(within=response.get("id"), origin=model.origin)
    items = (item for item in _with_ids(response.get("output")) if every or _is_looked_up(item))
    await asyncio.gather(*(memory.store(item["id"], note) for item in items))


async def _foreign_items(memory: Memory, items: object, model: ModelClient) -> list[Json]:
    """Return the items that the model would look up, although it did not give them to this caller."""
    return [
        item
        for item in _with_ids(items)
        if _is_looked_up(item) and (await memory.stored(item["id"]) or Stored()).origin != model.origin
    ]


def _with_ids(items: object) -> list[Json]:
    """Return the items that have a vendor's id."""
    return [item for item in objects_in(items) if isinstance(item.get("id"), str) and not is_own(item["id"])]


def _is_looked_up(item: Json) -> bool:
    """Say whether a vendor would fill this item in from what it has stored under the item's id."""
    kind = str(item.get("type"))
    if kind == "reasoning":
        return not item.get("encrypted_content")
    is_run_by_vendor = kind.endswith("_call") and not item.get("call_id")
    return is_run_by_vendor or is_reference(item) or present(item).keys() <= {"id", "type", "role", "status"}
