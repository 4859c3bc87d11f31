"""The process that runs isolated readers, and the messages that it exchanges with its parent."""

import faulthandler
import mmap
import os
import pkgutil
import sys
import time
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import IO, TypeVar

import attrs
import msgspec

from groundwire import errors
from groundwire._contracts.plugin import Context, NoSettings, no_network, requires
from groundwire._contracts.reader import Reader
from groundwire._reader.body import SharedBody
from groundwire._types.documents import Document

T = TypeVar("T")

_LENGTH_BYTES = 8
_PASSED_ON = (
    errors.NeedsBrowser,
    errors.LoginRequired,
    errors.ConsentRequired,
    errors.UnsupportedContent,
    errors.UnreadablePage,
    errors.TooLarge,
    errors.FetchError,
    errors.DeadlineExceeded,
    errors.MissingExtra,
    errors.PluginError,
)


@attrs.frozen(kw_only=True)
class Job:
    """A reader, and a body for it."""

    name: str
    target: str
    extra: str | None
    distribution: str | None
    body: SharedBody


@attrs.frozen
class Outcome:
    """What the reader returned, or the class and the words of what it raised."""

    document: Document | None = None
    error: str = ""
    message: str = ""


def send(pipe: IO[bytes], message: Job | Outcome) -> None:
    """Write one message to an unbuffered pipe."""
    payload = msgspec.msgpack.encode(message)
    for rest in memoryview(len(payload).to_bytes(_LENGTH_BYTES)), memoryview(payload):
        while rest:
            rest = rest[pipe.write(rest) :]
    pipe.flush()


def receive(pipe: IO[bytes], kind: type[T]) -> T:
    """Read one message, or raise `EOFError`."""
    return msgspec.msgpack.decode(_read(pipe, int.from_bytes(_read(pipe, _LENGTH_BYTES))), type=kind)


def _read(pipe: IO[bytes], size: int) -> bytearray:
    data = bytearray()
    while len(data) < size:
        chunk = pipe.read(min(size - len(data), 1 << 20))
        if not chunk:
            raise EOFError
        data += chunk
    return data


def _limit_memory(size: int | None) -> None:
    """Allow so many bytes, or lift the limit, where the system has such limits."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        ceiling = resource.getrlimit(resource.RLIMIT_AS)[1]
        resource.setrlimit(resource.RLIMIT_AS, (ceiling if size is None else size, ceiling))


def _address_space() -> int:
    with suppress(OSError):
        return int(Path("/proc/self/statm").read_text().split()[0]) * mmap.PAGESIZE
    return 0


class _Host:
    def __init__(self) -> None:
        self._readers: dict[str, Reader] = {}
        self._code_size = _address_space()

    def work(self, job: Job) -> Outcome:
        try:
            reader = self._readers.get(job.target) or self._load(job)
            # Ends a hung worker whose parent is no longer there to do it.
            faulthandler.dump_traceback_later(max(job.body.deadline - time.monotonic(), 0) + 1, exit=True)
            _limit_memory(self._code_size + reader.max_memory + 3 * len(job.body.data))
            return Outcome(reader.read(job.body))
        except _PASSED_ON as error:
            kind = next(kind for kind in _PASSED_ON if isinstance(error, kind))
            return Outcome(error=kind.__name__, message=str(error))
        except Exception as error:
            return Outcome(error=type(error).__name__)
        finally:
            _limit_memory(None)
            faulthandler.cancel_dump_traceback_later()

    def _load(self, job: Job) -> Reader:
        """Import a reader. What one reader's libraries take must not count against the others."""
        before = _address_space()
        try:
            with requires(job.extra, job.distribution) if job.extra else nullcontext():
                cls: type[Reader] = pkgutil.resolve_name(job.target)
        except errors.MissingExtra:
            raise
        except Exception as error:
            raise errors.PluginError(f"The reader {job.name!r} did not load: {error!r}") from error
        finally:
            self._code_size += _address_space() - before
        context = Context(name=job.name, settings=NoSettings(), clock=time.time, home=None, client=no_network)
        return self._readers.setdefault(job.target, cls(context))


if __name__ == "__main__":
    host = _Host()
    with suppress(EOFError), os.fdopen(os.dup(1), "wb", buffering=0) as replies:
        os.dup2(2, 1)  # What a library prints must not get among the replies.
        while True:
            send(replies, host.work(receive(sys.stdin.buffer, Job)))
