"""The one background event loop, which sync callers and callers on other loops share."""

import asyncio
import inspect
import os
import queue
import sys
import threading
from collections import deque
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import copy_context
from functools import partial
from typing import Any, Generic, Self, TypeVar
from weakref import WeakKeyDictionary

from groundwire._runtime import forking
from groundwire.errors import InvalidRequest

T = TypeVar("T")
Send = Callable[[Any], None]

_loop: asyncio.AbstractEventLoop | None = None

# Racing threads agree on one loop without a lock, which gevent would not know if it patched us late.
_claimed: dict[int, asyncio.AbstractEventLoop] = {}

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
    return errand.task.result()


async def arun(work: Coroutine[Any, Any, T]) -> T:
    """Await `work` from any asyncio loop, or from trio. Cancelling the caller cancels it."""
    home = asyncio._get_running_loop()
    if home is None:
        import trio

        event = trio.Event()
        errand = _Errand(work, partial(trio.lowlevel.current_trio_token().run_sync_soon, event.set))
        ended: Any = event.wait()
    elif home is _loop:
        return await work
    else:
        ended = home.create_future()
        errand = _Errand(work, partial(_post, home, _wake, ended))
    try:
        await ended
    except BaseException:
        errand.cancel()
        raise
    return errand.task.result()


def relay(work: Callable[[Send], Coroutine[Any, Any, T]], deliver: Callable[[Any], object]) -> T:
    """Like `run`, and call `deliver` on this thread with each item that the work sends."""
    run(asyncio.sleep(0))  # Refuses a caller on the loop before any work begins.
    with _Callbacks(work) as news:
        while items := run(news.take()):
            for item in items:
                if inspect.iscoroutine(result := deliver(item)):
                    result.close()
                    raise InvalidRequest("An async callback needs the method's async twin.")
        return news.outcome.result()


async def arelay(work: Callable[[Send], Coroutine[Any, Any, T]], deliver: Callable[[Any], object]) -> T:
    """Like `arun`, and call `deliver`, which may be async, on this loop with each item sent."""
    with _Callbacks(work) as news:
        while items := await arun(news.take()):
            for item in items:
                if inspect.isawaitable(result := deliver(item)):
                    await result
        return news.outcome.result()


class _Callbacks(Generic[T]):
    def __init__(self, work: Callable[[Send], Coroutine[Any, Any, T]]) -> None:
        self._items: list[Any] = []
        self._changed = asyncio.Event()
        self.outcome = submit(work(self._send))
        self.outcome.add_done_callback(lambda _: (_loop or _start()).call_soon_threadsafe(self._changed.set))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.outcome.cancel()

    async def take(self) -> list[Any]:
        """Wait for items. There are none once the work has ended."""
        while not (self._items or self.outcome.done()):
            self._changed.clear()
            await self._changed.wait()
        items, self._items = self._items, []
        return items

    def _send(self, item: Any) -> None:
        self._items.append(item)
        self._changed.set()


class _Inbox:
    """Callbacks for a loop from other threads. Waking it is a system call, which those that queue share."""

    def __init__(self) -> None:
        self._waiting: deque[tuple[Callable[[Any], object], Any]] = deque()
        self._is_due = False

    def post(self, loop: asyncio.AbstractEventLoop, callback: Callable[[Any], object], argument: Any) -> None:
        self._waiting.append((callback, argument))
        if not self._is_due:
            try:
                self._is_due = True
                loop.call_soon_threadsafe(self._deliver)
            except BaseException:
                self._is_due = False
                raise

    def _deliver(self) -> None:
        self._is_due = False
        while self._waiting:
            callback, argument = self._waiting.popleft()
            callback(argument)


_inboxes: WeakKeyDictionary[asyncio.AbstractEventLoop, _Inbox] = WeakKeyDictionary()


def _post(loop: asyncio.AbstractEventLoop, callback: Callable[[Any], object], argument: Any) -> None:
    (_inboxes.get(loop) or _inboxes.setdefault(loop, _Inbox())).post(loop, callback, argument)


class _Errand(Generic[T]):
    """Work on the background loop. `submit` would chain two more futures, which every call would pay for."""

    __slots__ = ("_context", "_loop", "_on_end", "_work", "task")
    task: asyncio.Task[T]

    def __init__(self, work: Coroutine[Any, Any, T], on_end: Callable[[], object]) -> None:
        self._work, self._on_end, self._context = work, on_end, copy_context()
        self._loop = _loop or _start()
        _post(self._loop, _Errand._begin, self)

    def cancel(self) -> None:
        _post(self._loop, lambda _: self.task.cancel(), None)

    def _begin(self) -> None:
        self.task = self._loop.create_task(self._work, context=self._context)
        _running.add(self.task)
        self.task.add_done_callback(self._end, context=self._context)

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


def _start() -> asyncio.AbstractEventLoop:
    global _loop
    made = asyncio.new_event_loop()
    loop = _loop = _claimed.setdefault(os.getpid(), made)
    if loop is made:
        loop.set_default_executor(DaemonExecutor())
        threading.Thread(target=_serve, args=[loop], name="groundwire", daemon=True).start()
    else:
        made.close()
    return loop


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    if (greenlet := sys.modules.get("greenlet")) and greenlet.getcurrent().parent:
        _hide_from_other_greenlets(greenlet)
    loop.run_forever()


def _hide_from_other_greenlets(greenlet: Any) -> None:
    """Under gevent this thread is a greenlet, and asyncio would tell the others that they are on our loop.

    Sync calls would then be refused, by us and by libraries such as Django.
    """
    ours, parked = greenlet.getcurrent(), asyncio._get_running_loop()
    asyncio._set_running_loop(None)

    def on_switch(event: str, greenlets: tuple[object, object]) -> None:
        nonlocal parked
        if ours in greenlets:
            running = asyncio._get_running_loop()
            asyncio._set_running_loop(parked)
            parked = running
        if earlier:
            earlier(event, greenlets)

    earlier = greenlet.settrace(on_switch)


@forking.during_fork
@contextmanager
def _standing_still() -> Iterator[None]:
    """Hold the loop between two callbacks, where it has no lock. In the child a greenlet stays there."""
    parent, stopped, resumed = os.getpid(), threading.Event(), threading.Event()

    def stand() -> None:
        stopped.set()
        resumed.wait()

    if _loop is not None and not on_loop():
        _loop.call_soon_threadsafe(stand)
        stopped.wait(forking.PATIENCE_SECONDS)
    try:
        yield
    finally:
        if os.getpid() == parent:
            resumed.set()


@forking.in_child
def _forget_parent() -> None:
    global _loop
    if _loop is not None:
        forking.abandon((_loop, _running))
    _loop = None
    _claimed.clear()


MAX_THREADS = 16


class DaemonExecutor(ThreadPoolExecutor):
    """The standard pool joins its threads at exit, even one stuck in a DNS lookup, and takes no work
    once the main thread has ended. asyncio accepts only a subclass of it as a loop's default.
    """

    def __init__(self) -> None:
        super().__init__()
        self._jobs: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]]] = queue.SimpleQueue()
        self._idle = threading.Semaphore(0)
        self._started = 0

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future: Future[T] = Future()
        self._jobs.put((future, partial(fn, *args, **kwargs)))
        if not self._idle.acquire(blocking=False) and self._started < MAX_THREADS:
            self._started += 1
            threading.Thread(target=self._serve, name="groundwire-worker", daemon=True).start()
        return future

    def _serve(self) -> None:
        while True:
            _settle(*self._jobs.get())
            self._idle.release()


def _settle(future: Future[T], job: Callable[[], T]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(job())
        except BaseException as error:
            future.set_exception(error)
