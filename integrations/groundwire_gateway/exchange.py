"""One request as a handler is given it, with the models that may answer it."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import attrs
import msgspec
from starlette.requests import Request

from groundwire import Access, ConversionError, GroundwireError, InvalidRequest, Web
from groundwire.history import Json, ModelClient
from groundwire.plugin import HistoryAdapter, service_client
from groundwire.serving import KeyHolder, Rejected
from groundwire_gateway.delivery import Responder
from groundwire_gateway.state.ids import without_key_name
from groundwire_gateway.state.memory import Memory

T = TypeVar("T")


class Upstreams:
    """The entries of `[models]`. Presets are not served unasked: they would spend keys in the environment."""

    def __init__(self, web: Web) -> None:
        self.http = service_client()
        self._default = web.settings.server.default_model
        names = [*web.settings.models, *filter(None, [self._default])]
        self.models = {name: web.model(name, self.http) for name in names}
        self.readers = {
            protocol: cast("HistoryAdapter[Any]", web.adapter(protocol))
            for protocol in ("responses", "anthropic", "chat")
        }

    def find(self, name: object) -> ModelClient:
        """Return the model that a request names."""
        if not isinstance(name, str):
            raise Rejected("model: name one of the gateway's models.", 400)
        if model := self.models.get(name) or self.models.get(self._default or ""):
            return model
        served = f"It has {', '.join(self.models)}." if self.models else "It has none yet."
        raise Rejected(
            f"The gateway has no model named {name[:100]!r}. {served} "
            "Add it to [models], or set server.default_model.",
            404,
        )


@attrs.frozen(kw_only=True)
class Exchange:
    web: Web
    upstreams: Upstreams
    caller: KeyHolder
    memory: Memory
    request: Request
    raw: bytes
    responder: Responder

    def body(self) -> Json:
        """Return the body's fields, leaving out those that are null."""
        try:
            fields = msgspec.json.decode(self.raw, type=Json)
        except (ValueError, RecursionError) as error:
            raise InvalidRequest(f"The body must be a JSON object: {error}.") from None
        return present(fields)

    def access(self, conversation: str | None) -> Access:
        """Return the caller's view of the web, within a conversation if the request names one."""
        caller = self.caller
        if conversation is None:
            return caller.access
        return caller.conversation(without_key_name(conversation, caller.name))


def present(fields: Mapping[str, Any]) -> Json:
    """Leave out what is None."""
    return {name: value for name, value in fields.items() if value is not None}


def objects_in(listed: object) -> list[Json]:
    """Return the objects in what should be a list of them."""
    return [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []


def checked(value: object, kind: type[T], where: str = "$") -> T:
    """Return a part of a request as a typed value, or name the field that is wrong."""
    try:
        return msgspec.convert(present(value) if isinstance(value, dict) else value, kind)
    except msgspec.ValidationError as error:
        problem, _, path = str(error).partition(" - at `$")
        raise InvalidRequest(f"{(where + path[:-1]).lstrip('$.') or 'The body'}: {problem}.") from None


@contextmanager
def reading(where: str) -> Iterator[None]:
    """Turn the errors that a malformed part causes into one that names it."""
    try:
        yield
    except GroundwireError:
        raise
    except (LookupError, TypeError, AttributeError, ValueError, RecursionError) as error:
        problem = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
        raise InvalidRequest(f"{where} is malformed: {problem}.") from None


def other_fields(
    body: Json, known: type[Any], hints: Collection[str], model: ModelClient, protocol: str
) -> Json:
    """Return the fields that the gateway does not read, for a model of the same protocol; else refuse them.

    `hints` change neither what is asked nor the shape of the reply, and are dropped across protocols.
    """
    fields = {name: value for name, value in body.items() if name not in attrs.fields_dict(known)}
    if model.protocol == protocol:
        return fields
    if lost := [name for name, value in fields.items() if value and name not in hints]:
        raise not_carried(", ".join(map(repr, lost)), model)
    return {}


def not_carried(what: str, model: ModelClient) -> ConversionError:
    """Return the error for something that the gateway cannot translate."""
    return ConversionError(
        f"The gateway cannot carry {what[:200]} to the model {model.name!r} ({model.protocol}). Remove it."
    )
