"""Forks that are safe while calls run.

A child has only the thread that forked, so a lock that another thread held stays held for ever. Each part
that takes such locks says how to hold it still, and all are held still while a process forks.
"""

import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from traceback import walk_stack
from types import FrameType
from typing import TypeVar

Pause = TypeVar("Pause", bound=Callable[[], AbstractContextManager[object]])

PATIENCE_SECONDS = 10.0
"""A fork must go ahead in the end, since what it waits for may be waiting for the thread that forks."""

_pauses: list[Callable[[], AbstractContextManager[object]]] = []
_held = threading.local()


def during_fork(pause: Pause) -> Pause:
    """Enter this context manager before each fork, and leave it afterwards in both processes."""
    _pauses.append(pause)
    return pause


def in_child(forget: Callable[[], object]) -> None:
    """Call this in each forked child."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=forget)


def abandon(inherited: object) -> None:
    """Keep what a forked child inherited from ever being finalised, even at exit.

    Its sockets and its selector are the parent's too: closing them here would break the parent's calls.
    """
    import ctypes

    ctypes.pythonapi.Py_IncRef(ctypes.py_object(inherited))


def _before() -> None:
    _held.pauses = pauses = ExitStack()
    for pause in _pauses:
        pauses.enter_context(pause())
    deadline, ours = time.monotonic() + PATIENCE_SECONDS, sys._getframe()
    while time.monotonic() < deadline and any(
        _is_importing(frame) for frame in sys._current_frames().values() if not _runs_under(frame, ours)
    ):
        time.sleep(0.002)


def _after() -> None:
    vars(_held).pop("pauses", ExitStack()).close()


def _runs_under(frame: FrameType, caller: FrameType) -> bool:
    return any(each is caller for each, _ in walk_stack(frame))


def _is_importing(frame: FrameType) -> bool:
    """Say whether groundwire began an import on this stack. The child would find that module half made."""
    modules = (each.f_globals.get("__name__", "") for each, _ in walk_stack(frame))
    return any("importlib._bootstrap" in name for name in modules) and any(
        name.startswith("groundwire") for name in modules
    )


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_parent=_after, after_in_child=_after)
