"""Building the plugin under test."""

import os
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from groundwire._contracts.hooks import hookimpl
from groundwire._contracts.plugin import Context, Plugin, Spec
from groundwire._web.web import Web

if TYPE_CHECKING:
    import httpx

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
            client=_client,
        )
    )


def offering(hook: str, cls: type[Plugin[Any]]) -> object:
    """Return a plugin whose one hook offers the class under the name `tested`."""
    return type("Tested", (), {hook: hookimpl(lambda self: [Spec("tested", cls)])})()


def web_with(hook: str, cls: type[Plugin[Any]], **settings: Any) -> Web:
    """Return a `Web` that knows the class as `tested`, and reads and writes no file."""
    stores: dict[str, Any] = {"cache": {"backend": "memory"}, "records": {"store": "memory"}}
    return Web(os.devnull, plugins=[offering(hook, cls)], **stores, **settings)


@cache
def _client() -> "httpx.AsyncClient":
    import httpx

    # It keeps no connection, so it serves any event loop and needs no closing.
    return httpx.AsyncClient(limits=httpx.Limits(max_keepalive_connections=0), timeout=30, trust_env=False)
