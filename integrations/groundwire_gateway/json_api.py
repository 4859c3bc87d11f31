"""`POST /v1/search` and `POST /v1/fetch` for programs in any language, and their OpenAPI document."""

from collections.abc import Iterable
from importlib.metadata import version
from typing import Any, get_args, get_type_hints

import attrs
import msgspec

from groundwire import Access, FetchOptions, InvalidRequest, Page, SearchOptions, SearchResults
from groundwire.history import Json
from groundwire_gateway.exchange import Exchange, checked


def _body(name: str, subject: str, options: type, doc: str) -> type[msgspec.Struct]:
    """Declare a request from the keywords of its call. Of the types that one takes, JSON has the first."""
    fields: list[Any] = [(subject, str)]
    for option, hint in {**get_type_hints(options), "conversation": str}.items():
        first = (get_args(hint) or [hint])[0]
        fields.append((option, (list[str] if first == Iterable[str] else first) | None, None))
    return msgspec.defstruct(name, fields, namespace={"__doc__": doc})


SearchBody = _body(
    "SearchBody",
    "query",
    SearchOptions,
    "A search. With `conversation`, its sources and spend join that one's.",
)
FetchBody = _body(
    "FetchBody",
    "url",
    FetchOptions,
    "A page: the passages for `query`, the matches of `find`, or its text from `start`; `full` for all.",
)


@attrs.frozen
class Problem:
    """What failed. `code` is stable."""

    message: str
    type: str
    param: None
    code: str


@attrs.frozen
class ErrorBody:
    """A request that was not served."""

    error: Problem


async def search(exchange: Exchange) -> SearchResults:
    """Search the web."""
    access, fields = _read(exchange, SearchBody)
    return await access.asearch(**fields)


async def fetch(exchange: Exchange) -> Page:
    """Read a web page or a PDF as Markdown."""
    access, fields = _read(exchange, FetchBody)
    return await access.afetch(**fields)


def _read(exchange: Exchange, kind: type[msgspec.Struct]) -> tuple[Access, dict[str, Any]]:
    body, known = exchange.body(), kind.__struct_fields__
    for name in body.keys() - known:
        raise InvalidRequest(f"Unknown field {name[:80]!r}. The fields are {', '.join(known)}.")
    fields = msgspec.structs.asdict(checked(body, kind))
    named = fields.pop("conversation")
    return exchange.caller.access if named is None else exchange.caller.conversation(named), fields


def openapi() -> Json:
    """Describe both endpoints from the classes that they read and write."""
    kinds = (SearchBody, SearchResults, FetchBody, Page, ErrorBody)
    references, schemas = msgspec.json.schema_components(kinds, ref_template="#/components/schemas/{name}")
    content = {
        kind: {"application/json": {"schema": each}} for kind, each in zip(kinds, references, strict=True)
    }
    paths = {
        f"/v1/{handler.__name__}": {
            "post": {
                "operationId": handler.__name__,
                "summary": handler.__doc__,
                "requestBody": {"required": True, "content": content[asked]},
                "responses": {
                    "200": {"description": "It worked.", "content": content[answer]},
                    "default": {"description": "It failed.", "content": content[ErrorBody]},
                },
            }
        }
        for handler, asked, answer in ((search, SearchBody, SearchResults), (fetch, FetchBody, Page))
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "groundwire", "version": version("groundwire")},
        "paths": paths,
        "security": [{"key": []}, {}],
        "components": {"schemas": schemas, "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}},
    }
