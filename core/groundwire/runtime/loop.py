"""The one background event loop, which sync callers and callers on other loops share."""

import asyncio
import os
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

from groundwire.errors import InvalidRequest
from groundwire.runtime.threads import DaemonExecutor

T = TypeVar("T")

_loop: asyncio.AbstractEventLoop | None = None
_starting = threading.Lock()


def submit(work: Coroutine[Any, Any, T]) -> Future[T]:
    """Start `work` on the background loop, with the caller's context variables."""
    return asyncio.run_coroutine_threadsafe(work, _loop or _start())


def run(work: Coroutine[Any, Any, T]) -> T:
    """Wait for `work`. An interrupt cancels it."""
    if on_loop():
        work.close()
        raise InvalidRequest("A plugin or callback cannot wait for a sync method; use its async twin.")
    future = submit(work)
    try:
        return future.result()
    finally:
        future.cancel()


async def arun(work: Coroutine[Any, Any, T]) -> T:
    """Await `work` from any loop. Cancelling the caller cancels it."""
    return await (work if on_loop() else asyncio.wrap_future(submit(work)))


def is_started() -> bool:
    """Say whether anything has run in this process."""
    return _loop is not None


def on_loop() -> bool:
    """Say whether this is the background loop's thread."""
    return _loop is not None and asyncio._get_running_loop() is _loop


def abandon(inherited: object) -> None:
    """Keep what a forked child inherited from ever being finalised, even at exit.

    Its sockets and its selector are the parent's too: closing them here would break the parent's calls.
    """
    import ctypes

    ctypes.pythonapi.Py_IncRef(ctypes.py_object(inherited))


def _start() -> asyncio.AbstractEventLoop:
    global _loop
    with _starting:
        if _loop is None:
            loop = asyncio.new_event_loop()
            loop.set_default_executor(DaemonExecutor())
            threading.Thread(target=loop.run_forever, name="groundwire", daemon=True).start()
            _loop = loop
        return _loop


def _forget_parent() -> None:
    global _loop, _starting
    if _loop is not None:
        abandon(_loop)
    _loop, _starting = None, threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_parent)
