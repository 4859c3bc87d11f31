"""When engines are made and closed, and what a `Web` takes to another process."""

import atexit
import os
import weakref
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

from groundwire.runtime import forking, loop
from groundwire.runtime.engine import Engine
from groundwire.settings.configuration import Configuration, Recipe

_EXIT_GRACE_SECONDS = 1.0

MakeEngine = Callable[[Configuration], Engine]

_engines: dict[object, Engine] = {}
_by_id: weakref.WeakValueDictionary[bytes, "Lifetime"] = weakref.WeakValueDictionary()

# A pool's worker unpickles the same `Web` for each task, and should not open its stores each time.
_unpickled: deque["Lifetime"] = deque(maxlen=4)


class Lifetime:
    """Gives a `Web` and its views one engine in each process, until it is closed or forgotten."""

    def __init__(self, recipe: Recipe, make_engine: MakeEngine, identity: bytes | None = None) -> None:
        self._recipe, self._make_engine = recipe, make_engine
        self._environ = dict(os.environ) if recipe.reads_environment else {}
        self._configuration: Configuration | None = None
        self._id, self._key = identity or os.urandom(16), object()
        _by_id[self._id] = self
        weakref.finalize(self, _close, self._key).atexit = False

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._recipe.without(self.engine.is_secret), self._make_engine, self._id)

    @property
    def configuration(self) -> Configuration:
        """Read when first asked for: an error while unpickling would break a whole pool."""
        self._configuration = self._configuration or Configuration(self._recipe, self._environ)
        return self._configuration

    @property
    def engine(self) -> Engine:
        """The open engine. Using a `Web` after it was closed opens a new one."""
        return _engines.get(self._key) or _engines.setdefault(
            self._key, self._make_engine(self.configuration)
        )

    def close(self) -> Future[None] | None:
        """Begin to close the engine, if one is open."""
        return _close(self._key)


def _unpickle(recipe: Recipe, make_engine: MakeEngine, identity: bytes) -> Lifetime:
    """Use the original where this process has it, as a forked child does, with the keys of its arguments."""
    known = _by_id.get(identity)
    if known and (known._environ == os.environ or not recipe.reads_environment):
        return known
    _unpickled.append(Lifetime(known._recipe if known else recipe, make_engine, identity))
    return _unpickled[-1]


def _close(key: object) -> Future[None] | None:
    engine = _engines.pop(key, None)
    return loop.submit(engine.aclose()) if engine and loop.is_started() else None


@atexit.register
def _close_all() -> None:
    wait(filter(None, map(_close, list(_engines))), timeout=_EXIT_GRACE_SECONDS)


@forking.in_child
def _forget_parent() -> None:
    if _engines:
        forking.abandon(list(_engines.values()))
        _engines.clear()
