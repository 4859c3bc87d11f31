"""`POST /v1/search` and `POST /v1/fetch` for programs in any language, and their OpenAPI document."""

from importlib.metadata import version
from typing import Any, TypeVar

import attrs
import msgspec

from groundwire import Access, InvalidRequest, Location, Page, SearchResults
from groundwire.history import Json
from groundwire_gateway.exchange import Exchange, checked


@attrs.frozen(kw_only=True)
class SearchBody:
    """A search. With `conversation`, its sources and spend join that conversation's."""

    query: str
    count: int | None = None
    freshness_days: int | None = None
    allowed_domains: list[str] | None = None
    blocked_domains: list[str] | None = None
    language: str | None = None
    location: Location | None = None
    max_chars: int | None = None
    fresh: bool = False
    conversation: str | None = None


@attrs.frozen(kw_only=True)
class FetchBody:
    """A page: the passages that answer `query`, the matches of `find`, or else its text from `start`."""

    url: str
    query: str | None = None
    find: str | None = None
    start: int = 0
    max_chars: int | None = None
    fresh: bool = False
    conversation: str | None = None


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


Body = TypeVar("Body", SearchBody, FetchBody)


async def search(exchange: Exchange) -> SearchResults:
    """Search the web."""
    access, fields = _read(exchange, SearchBody)
    return await access.asearch(**fields)


async def fetch(exchange: Exchange) -> Page:
    """Read a web page or a PDF as Markdown."""
    access, fields = _read(exchange, FetchBody)
    return await access.afetch(**fields)


def _read(exchange: Exchange, kind: type[Body]) -> tuple[Access, dict[str, Any]]:
    body, known = exchange.body(), attrs.fields_dict(kind)
    for name in body.keys() - known.keys():
        raise InvalidRequest(f"Unknown field {name[:80]!r}. The fields are {', '.join(known)}.")
    fields = attrs.asdict(checked(body, kind), recurse=False)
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
