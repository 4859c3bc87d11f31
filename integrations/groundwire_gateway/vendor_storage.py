"""What a request can name in the vendor's account. All keys share that, so each may name only its own.

A key's own are the ids that the model's replies gave it, such as the container in which its code ran.
"""

from collections.abc import Callable, Iterator

from groundwire import InvalidRequest
from groundwire.history import Json, ModelClient
from groundwire_gateway.exchange import Exchange
from groundwire_gateway.state.memory import Stored

_POINTERS = frozenset(
    {
        "approval_request_id",
        "comparison_response_id",
        "container",
        "container_id",
        "conversation",
        "file_id",
        "file_ids",
        "previous_message_id",
        "routing_key",
        "skill_id",
        "tunnel_id",
        "user_profile_id",
        "vector_store_ids",
        "workspace_id",
    }
)

# The names within these are of the client's or the model's choosing, and mean nothing to the vendor.
_FREE_FORM = frozenset(
    {
        "arguments",
        "attributes",
        "client_metadata",
        "env",
        "headers",
        "input_examples",
        "input_schema",
        "metadata",
        "output_schema",
        "parameters",
        "schema",
    }
)

# Elsewhere a reply repeats the request, or the words of a client's MCP server, which could name any id.
_VENDORS_OWN = frozenset(
    {
        "annotation",
        "annotations",
        "choices",
        "content",
        "content_block",
        "delta",
        "environment",
        "item",
        "message",
        "output",
        "part",
        "response",
    }
)

# These only ask why the vendor's cache missed. Clients send them unasked, so a foreign one is left out.
_DIAGNOSTICS = ("diagnostics", "prompt_cache_options")


async def admit(exchange: Exchange, protocol: str) -> tuple[Json, ModelClient]:
    """Return a request's body and model, unless it names what its key was not given."""
    body = exchange.body()
    model = exchange.upstreams.find(body.get("model"))
    # To another protocol no such id is carried.
    is_checked = exchange.caller.is_confined and model.protocol == protocol
    for holder, field, identifier in list(_pointers(body)) if is_checked else ():
        stored = await exchange.memory.stored(identifier)
        if stored and stored.origin == model.origin:
            continue
        if any(holder is body.get(name) for name in _DIAGNOSTICS):
            holder[field] = None
            continue
        instead = "use previous_response_id" if field == "conversation" else "send the content itself"
        raise InvalidRequest(
            f"{field}: {identifier[:100]!r} names something in the vendor's account, which all of "
            f"the gateway's keys share. Either {instead}, or have the operator set vendor_storage = true in "
            f"[server.keys.{exchange.caller.name}]."
        )
    return body, model


class Receipts:
    """Notes the ids that one reply gives a key."""

    def __init__(self, exchange: Exchange, model: ModelClient, body: Json) -> None:
        self._exchange, self._origin = exchange, model.origin
        self._noted: set[str] = set()
        self._is_continued = model.protocol == "anthropic" and bool(body.keys() & {"thread", "diagnostics"})

    async def note(self, reply: Json) -> None:
        """Take a reply or an event, before the client gets it."""
        if not self._exchange.caller.is_confined:
            return
        kinds = ("mcp_approval_request", "message") if self._is_continued else ("mcp_approval_request",)
        given: set[str] = set()
        for holder in _objects(reply, lambda _, name: name in _VENDORS_OWN):
            given.update(_ids(holder, "container"), _ids(holder, "container_id"), _ids(holder, "file_id"))
            if isinstance(holder.get("audio"), dict):
                given.update(_ids(holder, "audio"))
            if holder.get("type") in kinds:
                given.update(_ids(holder, "id"))
        for identifier in given - self._noted:
            self._noted.add(identifier)
            await self._exchange.memory.store(identifier, Stored(origin=self._origin))


def _pointers(body: Json) -> Iterator[tuple[Json, str, str]]:
    """Yield each object that names something stored, the field in which it does, and the id."""
    # Below the top, `input` is a call's arguments.
    for holder in _objects(
        body, lambda each, name: name not in _FREE_FORM and (name != "input" or each is body)
    ):
        for field in holder:
            name = field.lower()
            is_vendors_skill = name == "skill_id" and holder.get("type") == "anthropic"
            is_stored = (name == "prompt" and holder is body) or (name == "audio" and "role" in holder)
            if (name in _POINTERS and not is_vendors_skill) or is_stored:
                yield from ((holder, field, identifier) for identifier in _ids(holder, field))


def _ids(holder: Json, field: str) -> list[str]:
    named = holder.get(field)
    listed = named if isinstance(named, list) else [named.get("id") if isinstance(named, dict) else named]
    return [str(each) for each in listed if each]


def _objects(top: Json, enters: Callable[[Json, str], bool]) -> Iterator[Json]:
    waiting: list[object] = [top]
    while waiting:
        if isinstance(each := waiting.pop(), list):
            waiting += each
        elif isinstance(each, dict):
            yield each
            waiting += (v for name, v in each.items() if isinstance(v, dict | list) and enters(each, name))
