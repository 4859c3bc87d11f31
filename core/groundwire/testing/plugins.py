"""A plugin on its own, outside any `Web`."""

import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from groundwire.plugin.base import Context, Plugin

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


@cache
def _client() -> "httpx.AsyncClient":
    import httpx

    # It keeps no connection, so it serves any event loop and needs no closing.
    return httpx.AsyncClient(limits=httpx.Limits(max_keepalive_connections=0), timeout=30, trust_env=False)
