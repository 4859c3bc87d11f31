"""Building the plugin under test."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import httpx

from groundwire._contracts.hooks import hookimpl
from groundwire._contracts.plugin import Context, Plugin, Spec
from groundwire._net.service_client import ServiceTransport, service_client
from groundwire._web.web import Web

P = TypeVar("P", bound=Plugin[Any])


def make_plugin(
    cls: type[P], /, *, home: Path | None = None, clock: Callable[[], float] = time.time, **settings: Any
) -> P:
    """Build a plugin with these settings. Close it with `await plugin.aclose()`."""
    return cls(
        Context(
            name=cls.__name__.lower(),
            settings=cls.Settings(**settings),
            clock=clock,
            home=home,
            client=lambda: service_client(_UnpooledTransport()),
            transport=_UnpooledTransport,
        )
    )


def offering(hook: str, cls: type[Plugin[Any]]) -> object:
    """Return a plugin whose one hook offers the class under the name `tested`."""
    return type("Tested", (), {hook: hookimpl(lambda self: [Spec("tested", cls)])})()


def web_with(hook: str, cls: type[Plugin[Any]], **settings: Any) -> Web:
    """Return a `Web` that knows the class as `tested`, and reads and writes no file."""
    stores: dict[str, Any] = {"cache": {"backend": "memory"}, "records": {"store": "memory"}}
    return Web(os.devnull, plugins=[offering(hook, cls)], **stores, **settings)


class _UnpooledTransport(httpx.AsyncBaseTransport):
    """The transport of a real `Web`, opened anew each time: it serves any loop and needs no closing."""

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        async with ServiceTransport() as transport:
            reply = await transport.handle_async_request(request)
            return httpx.Response(
                reply.status_code, headers=reply.headers, stream=httpx.ByteStream(await reply.aread())
            )
