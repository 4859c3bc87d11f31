"""Worker threads that never hold up exit."""

import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")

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
