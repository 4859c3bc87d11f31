"""When engines are made and closed."""

import atexit
import os
import weakref
from collections.abc import Callable
from concurrent.futures import Future, wait

from groundwire.runtime import loop
from groundwire.runtime.engine import Engine

_EXIT_GRACE_SECONDS = 1.0

_engines: dict[object, Engine] = {}


class Lifetime:
    """Gives a `Web` and its views one engine in each process, until it is closed or forgotten."""

    def __init__(self, make_engine: Callable[[], Engine]) -> None:
        self._make_engine = make_engine
        self._key = object()
        weakref.finalize(self, _close, self._key).atexit = False

    @property
    def engine(self) -> Engine:
        """The open engine. Using a `Web` after it was closed opens a new one."""
        return _engines.get(self._key) or _engines.setdefault(self._key, self._make_engine())

    def close(self) -> Future[None] | None:
        """Begin to close the engine, if one is open."""
        return _close(self._key)


def _close(key: object) -> Future[None] | None:
    engine = _engines.pop(key, None)
    return loop.submit(engine.aclose()) if engine and loop.is_started() else None


@atexit.register
def _close_all() -> None:
    wait(filter(None, map(_close, list(_engines))), timeout=_EXIT_GRACE_SECONDS)


def _forget_parent() -> None:
    if _engines:
        loop.abandon(list(_engines.values()))
        _engines.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_parent)
