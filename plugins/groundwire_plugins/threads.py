"""Blocking work, kept off the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor
from typing import TypeVar

T = TypeVar("T")


async def aside(threads: Executor, work: Callable[[], T]) -> T:
    """Run the work on one of the threads."""
    try:
        running = threads.submit(work)
    except RuntimeError:  # Thread pools take no work once the interpreter has begun to exit.
        return work()
    return await asyncio.wrap_future(running)
