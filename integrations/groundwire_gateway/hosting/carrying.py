"""Reading a client's history for the model that will get it."""

from collections.abc import Sequence
from typing import TypeVar

import attrs

from groundwire.history import Json, Message, ModelClient, Opaque, Part, ToolResult
from groundwire_gateway.exchange import Exchange, reading
from groundwire_gateway.state.restoring import History, restore

P = TypeVar("P", bound=Part)


async def read_history(
    exchange: Exchange, protocol: str, items: Sequence[Json], model: ModelClient
) -> History:
    """Return a front's messages or items as a neutral history, with what the gateway had hidden in them."""
    adapter = exchange.upstreams.readers[protocol]
    with reading("The history"):
        history = await restore(adapter.read_history(items), exchange.memory)

    def carried(part: P) -> P:
        if isinstance(part, Opaque) and part.essential and part.origin == protocol:
            return attrs.evolve(part, origin=model.origin)
        if isinstance(part, ToolResult):
            return attrs.evolve(part, content=tuple(map(carried, part.content)))
        return part

    if model.protocol == protocol:
        history.messages = [Message(each.role, tuple(map(carried, each.parts))) for each in history.messages]
    return history
