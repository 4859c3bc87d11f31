"""The ASGI app."""

from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import attrs
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from groundwire import Web
from groundwire.history import Json
from groundwire.serving import ASGIApp, Guard, Receive, Rejected, Scope, Send
from groundwire_gateway import codex, json_api
from groundwire_gateway.chat import front as chat
from groundwire_gateway.delivery import Responder
from groundwire_gateway.exchange import Exchange, Upstreams
from groundwire_gateway.failures import Failure
from groundwire_gateway.messages import front as messages
from groundwire_gateway.responses import front as responses
from groundwire_gateway.search_apis import searxng, tavily
from groundwire_gateway.state.memory import Memory
from groundwire_gateway.state.sealing import Sealer, find_secret

Handler = Callable[[Exchange], Coroutine[Any, Any, object]]


def create_app(web: Web | None = None) -> ASGIApp:
    """Return the gateway, for one event loop. Without a `Web`, it makes one from the settings and owns it."""
    used = web or Web()
    upstreams = Upstreams(used)
    endpoint = partial(_HandlerApp, used, upstreams, Sealer(find_secret(used)))

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        async with upstreams.http:
            yield
        if web is None:
            await used.aclose()

    def describe(scope: Scope, refusal: Rejected) -> Json:
        return Failure.of(refusal, used).body(scope["path"])

    async def not_routed(request: Request, error: Exception) -> Response:
        assert isinstance(error, HTTPException)
        served = ", ".join(path for path in posted if not path.startswith("/openai"))
        refusal = Rejected(f"{error.detail}. The gateway takes POST at {served}.", error.status_code)
        return JSONResponse(describe(request.scope, refusal), error.status_code, error.headers)

    posted: dict[str, Handler] = {
        "/v1/responses": responses.create,
        "/v1/messages": messages.create,
        "/v1/chat/completions": chat.create,
        "/openai/v1/chat/completions": chat.create,
        "/openai/v1/responses": responses.create,
        "/openai/responses": responses.create,
        "/v1/messages/count_tokens": messages.count_tokens,
        "/v1/alpha/search": codex.search,
        "/v1/search": json_api.search,
        "/v1/fetch": json_api.fetch,
        "/v1/verify": json_api.verify,
        "/tavily/search": tavily.search,
        "/tavily/extract": tavily.extract,
    }
    public = {"/health": {"status": "ok"}, "/openapi.json": json_api.openapi()}
    routes = [
        *(Route(path, endpoint(handler), methods=["POST"]) for path, handler in posted.items()),
        *(Route(path, JSONResponse(body), methods=["GET"]) for path, body in public.items()),
        *(
            Route(f"/searxng{end}", endpoint(searxng.search), methods=["GET", "POST"])
            for end in ("/search", "/", "")
        ),
        Route("/v1/usage", endpoint(json_api.usage), methods=["GET"]),
        Route("/v1/models", endpoint(_list_models), methods=["GET"]),
        Route("/v1/models/{name:path}", endpoint(_retrieve_model), methods=["GET"]),
        Route("/v1/responses/{id}", endpoint(responses.retrieve), methods=["GET"]),
        Route("/openai/v1/responses/{id}", endpoint(responses.retrieve), methods=["GET"]),
    ]
    app = Starlette(routes=routes, lifespan=lifespan, exception_handlers={HTTPException: not_routed})
    return Guard(
        app, used, describe, open_paths=public.keys(), key_in_body=("/tavily/search", "/tavily/extract")
    )


@attrs.frozen
class _HandlerApp:
    web: Web
    upstreams: Upstreams
    sealer: Sealer
    handler: Handler

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, settings = Request(scope, receive), self.web.settings.server
        try:
            raw = await request.body()
        except ClientDisconnect:
            return
        exchange = Exchange(
            web=self.web,
            upstreams=self.upstreams,
            caller=request.user,
            memory=Memory(request.user, self.sealer, int(2 * settings.max_request_mb * 2**20)),
            request=request,
            raw=raw,
            responder=Responder(self.web, scope, receive, send),
        )
        await exchange.responder.deliver(self.handler(exchange))


async def _list_models(exchange: Exchange) -> Json:
    return {"object": "list", "data": list(map(_described, exchange.upstreams.models))}


async def _retrieve_model(exchange: Exchange) -> Json:
    exchange.upstreams.find(name := exchange.request.path_params["name"])
    return _described(name)


def _described(model: str) -> Json:
    return {"id": model, "object": "model", "created": 0, "owned_by": "groundwire"}
