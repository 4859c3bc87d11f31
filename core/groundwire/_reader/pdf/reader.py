"""Read PDFs in worker processes.

pdfium is not thread-safe, and a hostile file can hang it, crash it or inflate without end. A process can
be given a memory limit and be killed. Workers are started as plain commands, because `multiprocessing`
would import the application's `__main__` again.
"""

import atexit
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress

import msgspec

from groundwire._reader.pdf.worker import Job, Outcome, receive, send
from groundwire._types.results import Document
from groundwire.errors import DeadlineExceeded, TooLarge, UnreadablePage, UnsupportedContent

_MOST_WORKERS = 3
# A worker handles untrusted files, so it gets what Python needs to start and none of the keys.
_INHERITED = ("PATH", "SYSTEMROOT", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "PYTHONHOME", "HOME", "TMPDIR")


class _Worker:
    def __init__(self) -> None:
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        environment["PYTHONPATH"] = os.pathsep.join(str(entry) for entry in sys.path if entry)
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "groundwire._reader.pdf.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            env=environment,
        )

    def ask(self, body: bytes, seconds: float) -> Outcome | None:
        """Return None if the process died, or was killed for taking too long."""
        assert self.process.stdin
        assert self.process.stdout
        executioner = threading.Timer(seconds, self.process.kill)
        executioner.daemon = True
        executioner.start()
        try:
            send(self.process.stdin, Job(body, seconds))
            return receive(self.process.stdout, Outcome)
        except (OSError, EOFError, msgspec.DecodeError):
            return None
        finally:
            executioner.cancel()

    def close_pipes(self) -> None:
        for pipe in filter(None, (self.process.stdin, self.process.stdout)):
            pipe.close()

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        self.close_pipes()


class _Pool:
    def __init__(self) -> None:
        self._reset()

    def _reset(self) -> None:
        self._places = threading.Semaphore(_MOST_WORKERS)
        self._idle: list[_Worker] = []
        self._all: set[_Worker] = set()

    def ask(self, body: bytes, deadline: float) -> Outcome | None:
        if not self._places.acquire(timeout=max(0, deadline - time.monotonic())):
            return None
        worker, outcome = None, None
        try:
            if (seconds := deadline - time.monotonic()) > 0:
                worker = self._take()
                outcome = worker.ask(body, seconds)
            return outcome
        finally:
            if worker and outcome and outcome.problem != "too_large" and time.monotonic() < deadline:
                self._idle.append(worker)
            elif worker:
                self._retire(worker)
            self._places.release()

    def _take(self) -> _Worker:
        with suppress(IndexError):
            while (worker := self._idle.pop()).process.poll() is not None:
                self._retire(worker)
            return worker
        worker = _Worker()
        self._all.add(worker)
        return worker

    def _retire(self, worker: _Worker) -> None:
        self._all.discard(worker)
        worker.stop()

    def kill(self) -> None:
        for worker in list(self._all):
            worker.process.kill()

    def leave_to_parent(self) -> None:
        for worker in self._all:
            worker.close_pipes()
            worker.process.poll()  # Learns that it is not this process's child.
        self._reset()


_pool = _Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.leave_to_parent)
atexit.register(_pool.kill)


def read_pdf(body: bytes, deadline: float) -> Document:
    """Return the text under a `## Page N` heading for each page."""
    try:
        outcome = _pool.ask(body, deadline)
    except OSError as error:
        raise UnreadablePage(f"The process that reads PDFs could not be started ({error}).") from None
    if outcome is None and time.monotonic() >= deadline:
        raise DeadlineExceeded("The PDF could not be read in the time allowed.")
    if outcome is None:
        raise TooLarge("The PDF stopped its reader: it needs too much memory, or it is damaged.")
    if outcome.document:
        return outcome.document
    kinds = {"too_large": TooLarge, "unsupported": UnsupportedContent}
    raise kinds.get(outcome.problem, UnreadablePage)(outcome.message)
