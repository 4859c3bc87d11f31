"""The one background event loop, which sync callers and callers on other loops share."""

import asyncio
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any, Generic, TypeVar

from groundwire.errors import InvalidRequest
from groundwire.runtime.threads import DaemonExecutor

T = TypeVar("T")

_loop: asyncio.AbstractEventLoop | None = None
_starting = threading.Lock()

# A loop holds its tasks only weakly.
_running: set[asyncio.Task[Any]] = set()


def submit(work: Coroutine[Any, Any, T]) -> Future[T]:
    """Start `work` on the background loop."""
    return asyncio.run_coroutine_threadsafe(work, _loop or _start())


def run(work: Coroutine[Any, Any, T]) -> T:
    """Wait for `work`, which sees the caller's context variables. An interrupt cancels it."""
    if on_loop():
        work.close()
        raise InvalidRequest("A plugin or callback cannot wait for a sync method; use its async twin.")
    ended = threading.Lock()
    ended.acquire()
    errand = _Errand(work, ended.release)
    try:
        ended.acquire()
    except BaseException:
        errand.cancel()
        raise
    return errand.outcome()


async def arun(work: Coroutine[Any, Any, T]) -> T:
    """Await `work` from any loop. Cancelling the caller cancels it."""
    home = asyncio.get_running_loop()
    if home is _loop:
        return await work
    ended = home.create_future()
    errand = _Errand(work, partial(home.call_soon_threadsafe, _wake, ended))
    try:
        await ended
    except asyncio.CancelledError:
        errand.cancel()
        raise
    return errand.outcome()


class _Errand(Generic[T]):
    """Work on the background loop. `submit` would chain two more futures, which every call would pay for."""

    _task: asyncio.Task[T]

    def __init__(self, work: Coroutine[Any, Any, T], on_end: Callable[[], object]) -> None:
        self._on_end = on_end
        self._loop = _loop or _start()
        self._loop.call_soon_threadsafe(self._begin, work)

    def cancel(self) -> None:
        self._loop.call_soon_threadsafe(lambda: self._task.cancel())

    def outcome(self) -> T:
        return self._task.result()

    def _begin(self, work: Coroutine[Any, Any, T]) -> None:
        self._task = self._loop.create_task(work)
        _running.add(self._task)
        self._task.add_done_callback(self._end)

    def _end(self, task: asyncio.Task[T]) -> None:
        _running.discard(task)
        if not task.cancelled():
            task.exception()  # Or asyncio would log the error of a call whose caller has left.
        with suppress(RuntimeError):  # The caller's loop has closed.
            self._on_end()


def _wake(ended: asyncio.Future[None]) -> None:
    if not ended.done():
        ended.set_result(None)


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
        abandon((_loop, _running))
    _loop, _starting = None, threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_parent)
