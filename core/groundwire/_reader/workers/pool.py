"""The workers, as their parent sees them.

A hostile file can hang a library, crash it or inflate without end. A process can be given a memory limit
and be killed. Workers are started as plain commands, because `multiprocessing` would import the
application's `__main__` again.
"""

import atexit
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress

import attrs
import msgspec

from groundwire import errors
from groundwire._contracts.reader import ReaderSpec
from groundwire._reader.body import SharedBody
from groundwire._reader.workers.process import Job, Outcome, receive, send
from groundwire._types.documents import Document
from groundwire.errors import DeadlineExceeded, TooLarge, UnreadablePage

_MOST_WORKERS = 3
_OUT_OF_ROOM = ("TooLarge", "MemoryError", "RecursionError")
# A worker handles untrusted files, so it gets what Python needs to start and none of the keys.
_INHERITED = ("PATH", "SYSTEMROOT", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "PYTHONHOME", "HOME", "TMPDIR")


class _Worker:
    def __init__(self) -> None:
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        environment["PYTHONPATH"] = os.pathsep.join(str(entry) for entry in sys.path if entry)
        environment["OPENBLAS_NUM_THREADS"] = "1"  # numpy would reserve memory for a thread on each core.
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "groundwire._reader.workers.process"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            env=environment,
        )

    def ask(self, job: Job, seconds: float) -> Outcome | None:
        """Return None if the process died, or was killed for taking too long."""
        assert self.process.stdin
        assert self.process.stdout
        executioner = threading.Timer(seconds, self.process.kill)
        executioner.daemon = True
        executioner.start()
        try:
            send(self.process.stdin, job)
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

    def ask(self, job: Job) -> Outcome | None:
        deadline = job.body.deadline
        if not self._places.acquire(timeout=max(0, deadline - time.monotonic())):
            return None
        worker, outcome = None, None
        try:
            if (seconds := deadline - time.monotonic()) > 0:
                worker = self._take()
                outcome = worker.ask(job, seconds)
            return outcome
        finally:
            if worker and outcome and outcome.error not in _OUT_OF_ROOM and time.monotonic() < deadline:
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


def read_in_worker(spec: ReaderSpec, distribution: str | None, body: SharedBody) -> Document | None:
    """Return what the reader returns, and raise what it raises."""
    cls, what = spec.target, f"The {spec.name.upper()} file"
    target = cls if isinstance(cls, str) else f"{cls.__module__}:{cls.__qualname__}"
    # A file's name may hold bytes that are not text.
    sent = attrs.evolve(body, url=body.url.encode(errors="replace").decode())
    try:
        outcome = _pool.ask(
            Job(name=spec.name, target=target, extra=spec.extra, distribution=distribution, body=sent)
        )
    except OSError as error:
        raise UnreadablePage(f"{what} needs a process to read it, which did not start ({error}).") from None
    if outcome is None and time.monotonic() >= body.deadline:
        raise DeadlineExceeded(f"{what} could not be read in the time allowed.")
    if outcome is None:
        raise TooLarge(f"{what} stopped its reader: it needs too much memory, or it is damaged.")
    if not outcome.error:
        return outcome.document
    if outcome.message:
        raise getattr(errors, outcome.error)(outcome.message)
    if outcome.error in _OUT_OF_ROOM:
        raise TooLarge(f"{what} needs too much memory.")
    # It stands in for the reader's own exception, which cannot leave the process.
    raise type(outcome.error, (Exception,), {})(f"The reader {spec.name!r} raised it in its worker.")
