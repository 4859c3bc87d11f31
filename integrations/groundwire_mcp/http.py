"""The streamable HTTP transport, where the question is which client is calling.

A client is known by the conversation that its URL names, or else by the session id that it was given in the
handshake. That id is only a random name: no session is held in memory, so any replica serves any request.
"""

import secrets
from typing import Any

from mcp import types
from mcp.server import ServerRequestContext
from mcp.server.transport_security import TransportSecuritySettings
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request

from groundwire import Access, Web
from groundwire.serving import ASGIApp, AsgiMessage, Guard, KeyHolder, Receive, Rejected, Scope, Send
from groundwire_mcp.server import build_server

_SESSION = "mcp-session-id"


def create_app(web: Web, **tool_options: Any) -> ASGIApp:
    """Return an ASGI app that serves `/mcp`. Its lifespan must be run."""
    server = build_server(web, _access, tool_options)

    async def discover(context: ServerRequestContext[Any], _: types.RequestParams) -> types.DiscoverResult:
        # The stateless revisions cannot tell clients apart, so one that names no conversation is asked
        # for the handshake, to which clients fall back.
        stateless = MODERN_PROTOCOL_VERSIONS if _named(_request(context)) else ()
        return types.DiscoverResult(
            supported_versions=[*HANDSHAKE_PROTOCOL_VERSIONS, *stateless],
            capabilities=server.get_capabilities(protocol_version=context.protocol_version),
            instructions=server.instructions,
        )

    server.add_request_handler("server/discover", types.RequestParams, discover)
    app = server.streamable_http_app(
        stateless_http=True,
        json_response=True,
        json_cancel_on_disconnect=True,
        # The guard checks Host, Origin and size, on every address.
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        max_request_body_size=int(web.settings.server.max_request_mb * 2**20),
    )
    return Guard(_with_sessions(app), web, _describe)


def _with_sessions(app: ASGIApp) -> ASGIApp:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_session(message: AsgiMessage) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)[_SESSION] = secrets.token_hex(16)
            await send(message)

        newcomer = scope["type"] == "http" and _SESSION not in Headers(scope=scope)
        await app(scope, receive, send_with_session if newcomer else send)

    return serve


def _access(context: ServerRequestContext[Any]) -> Access:
    request = _request(context)
    caller: KeyHolder = request.scope["user"]
    if named := _named(request):
        return caller.conversation(named)
    if session := request.headers.get(_SESSION):
        return caller.conversation(f"mcp-{session}")
    return caller.access


def _request(context: ServerRequestContext[Any]) -> Request:
    assert isinstance(context.request, Request)
    return context.request


def _named(request: Request) -> str | None:
    return request.query_params.get("conversation")


def _describe(_: Scope, refusal: Rejected) -> object:
    return {"jsonrpc": "2.0", "id": None, "error": {"code": types.INVALID_REQUEST, "message": str(refusal)}}
