"""The process that reads PDFs, and the messages that it exchanges with its parent."""

import faulthandler
import sys
from contextlib import suppress
from typing import IO, TypeVar

import attrs
import msgspec

from groundwire._types.results import Document
from groundwire.errors import TooLarge, UnreadablePage, UnsupportedContent

T = TypeVar("T")

_BASE_MEMORY = 320 << 20
_LENGTH_BYTES = 8


@attrs.frozen
class Job:
    """A PDF, and the time that the parent will wait for it."""

    body: bytes
    seconds: float


@attrs.frozen
class Outcome:
    """A document, or why there is none."""

    document: Document | None = None
    problem: str = ""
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


def _limit_memory(extra: int | None) -> None:
    """Allow `extra` bytes beyond the base, or lift the limit, where the system has such limits."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        ceiling = resource.getrlimit(resource.RLIMIT_AS)[1]
        resource.setrlimit(resource.RLIMIT_AS, (ceiling if extra is None else _BASE_MEMORY + extra, ceiling))


def _work(job: Job) -> Outcome:
    from groundwire._reader.pdf.text import extract

    # Ends a hung worker whose parent is no longer there to do it.
    faulthandler.dump_traceback_later(job.seconds + 1, exit=True)
    _limit_memory(3 * len(job.body))
    try:
        return Outcome(extract(job.body))
    except (TooLarge, MemoryError) as error:
        return Outcome(problem="too_large", message=str(error) or "The PDF needs too much memory.")
    except UnreadablePage as error:
        return Outcome(
            problem="unsupported" if isinstance(error, UnsupportedContent) else "", message=str(error)
        )
    finally:
        _limit_memory(None)
        faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    with suppress(EOFError):
        while True:
            send(sys.stdout.buffer, _work(receive(sys.stdin.buffer, Job)))
