"""Search, fetch, verification and usage as plain JSON for any language, and their OpenAPI document."""

from collections.abc import Iterable
from datetime import date
from importlib.metadata import version
from typing import Annotated, Any, get_args, get_type_hints

import attrs
import msgspec

from groundwire import (
    Access,
    Conversation,
    FetchOptions,
    InvalidRequest,
    Page,
    SearchOptions,
    SearchResults,
    Usage,
    Verification,
)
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


class VerifyBody(msgspec.Struct):
    """An answer, and the conversation that was shown its sources. `judge` names a model to ask too."""

    answer: Annotated[str, msgspec.Meta(max_length=1_000_000)]
    conversation: str
    judge: str | None = None


class UsageQuery(msgspec.Struct):
    """From which UTC day on, and of which conversation."""

    since: date | None = None
    conversation: str | None = None


@attrs.frozen
class UsageReport:
    """What a key's searches and fetches have cost. Without keys, what all have."""

    key: str | None
    calls: int
    usd: float
    providers: list[Usage]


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
    access, fields = _read(exchange, exchange.body(), SearchBody)
    return await access.asearch(**fields)


async def fetch(exchange: Exchange) -> Page:
    """Read a web page or a PDF as Markdown."""
    access, fields = _read(exchange, exchange.body(), FetchBody)
    return await access.afetch(**fields)


async def verify(exchange: Exchange) -> Json:
    """Check an answer's citations against what a conversation was shown."""
    conversation, fields = _read(exchange, exchange.body(), VerifyBody)
    assert isinstance(conversation, Conversation)
    judge = None if fields["judge"] is None else exchange.upstreams.find(fields["judge"]).name
    return exchange.caller.masked((await conversation.averify(fields["answer"], judge=judge)).as_dict())


async def usage(exchange: Exchange) -> UsageReport:
    """Total the calls of this key, or of one of its conversations."""
    access, fields = _read(exchange, dict(exchange.request.query_params), UsageQuery)
    rows = await access.ausage(**fields)
    calls, usd = sum(row.calls for row in rows), round(sum(row.usd for row in rows), 9)
    return UsageReport(exchange.caller.name, calls, usd, rows)


def _read(exchange: Exchange, body: Json, kind: type[msgspec.Struct]) -> tuple[Access, dict[str, Any]]:
    known = kind.__struct_fields__
    for name in body.keys() - known:
        raise InvalidRequest(f"Unknown field {name[:80]!r}. The fields are {', '.join(known)}.")
    fields = msgspec.structs.asdict(checked(body, kind))
    return exchange.access(fields.pop("conversation")), fields


def openapi() -> Json:
    """Describe the endpoints from the classes that they read and write."""
    endpoints = (
        (search, SearchBody, SearchResults),
        (fetch, FetchBody, Page),
        (verify, VerifyBody, Verification),
        (usage, UsageQuery, UsageReport),
    )
    kinds = (*(kind for _, *pair in endpoints for kind in pair), ErrorBody)
    references, schemas = msgspec.json.schema_components(kinds, ref_template="#/components/schemas/{name}")
    for name in "Verification", "CitationCheck":
        schemas[name]["properties"]["ok"] = {"type": "boolean"}
    content = {
        kind: {"application/json": {"schema": each}} for kind, each in zip(kinds, references, strict=True)
    }
    in_query = [
        {"name": name, "in": "query", "schema": schema["anyOf"][0]}
        for name, schema in schemas.pop("UsageQuery")["properties"].items()
    ]
    paths = {
        f"/v1/{handler.__name__}": {
            "get" if handler is usage else "post": {
                "operationId": handler.__name__,
                "summary": handler.__doc__,
                **(
                    {"parameters": in_query}
                    if handler is usage
                    else {"requestBody": {"required": True, "content": content[asked]}}
                ),
                "responses": {
                    "200": {"description": "It worked.", "content": content[answer]},
                    "default": {"description": "It failed.", "content": content[ErrorBody]},
                },
            }
        }
        for handler, asked, answer in endpoints
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "groundwire", "version": version("groundwire")},
        "paths": paths,
        "security": [{"key": []}, {}],
        "components": {"schemas": schemas, "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}},
    }
