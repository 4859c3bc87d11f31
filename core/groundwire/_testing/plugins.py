"""Building the plugin under test, and running the tests of stores."""

import asyncio
import os
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, aclosing, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import httpx

from groundwire._contracts.hooks import hookimpl
from groundwire._contracts.plugin import Context, Plugin, Spec
from groundwire._net.service_client import RawReply, ServiceTransport, service_client
from groundwire._runtime.readers import installed_readers
from groundwire._web.web import Web

P = TypeVar("P", bound=Plugin[Any])


def make_plugin(
    cls: type[P], /, *, home: Path | None = None, clock: Callable[[], float] = time.time, **settings: Any
) -> P:
    """Build a plugin with these settings. Close it with `await plugin.aclose()`."""
    name, checked, shared = cls.__name__.lower(), cls.Settings(**settings), _UnpooledTransport
    client = partial(service_client, shared())
    return cls(
        Context(
            name=name,
            settings=checked,
            clock=clock,
            home=home,
            client=client,
            transport=shared,
            readers=installed_readers,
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
        async with AsyncExitStack() as opened:
            transport = await opened.enter_async_context(ServiceTransport())
            reply = await opened.enter_async_context(aclosing(await transport.handle_async_request(request)))
            body, extensions = _Streamed(reply, opened.pop_all()), reply.extensions
            return httpx.Response(
                reply.status_code, headers=reply.headers, stream=body, extensions=extensions
            )

    async def exchange(self, *request: Any) -> RawReply:
        async with ServiceTransport() as transport:
            return await transport.exchange(*request)


class _Streamed(httpx.AsyncByteStream):
    def __init__(self, reply: httpx.Response, opened: AsyncExitStack) -> None:
        self._reply, self._opened = reply, opened

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._reply.aiter_raw()

    async def aclose(self) -> None:
        await self._opened.aclose()


class StoreContract(ABC, Generic[P]):
    """Runs each test on an event loop of its own, so that no pytest plugin is needed."""

    shared: ClassVar[bool] = True
    """Whether two instances that one test makes see the same data. False for a store in memory."""

    _skipped_seconds = 0.0

    @abstractmethod
    def make(self, home: Path, clock: Callable[[], float]) -> P:
        """Return an instance, as `make_plugin` does. Each test has its own `home`, and must start empty."""

    def clock(self) -> float:
        """Return the time, and any that the test has skipped."""
        return time.time() + self._skipped_seconds

    def skip_time(self, seconds: float) -> None:
        """Move `clock` on."""
        self._skipped_seconds += seconds


def scenario(test: Callable[..., Awaitable[None]]) -> Callable[..., None]:
    """Make a pytest test of a method that takes an instance and, if it asks, a second on the same data."""

    def run(self: StoreContract[Any], tmp_path: Path) -> None:
        async def main() -> None:
            first = self.make(tmp_path, self.clock)
            second = self.make(tmp_path, self.clock) if self.shared else first
            async with aclosing(first), aclosing(second) if self.shared else nullcontext():
                await test(*(self, first, second)[: test.__code__.co_argcount])

        asyncio.run(main())

    return run
