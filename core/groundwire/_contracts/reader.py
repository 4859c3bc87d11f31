"""The contract of a reader."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, ClassVar, Protocol

import attrs

from groundwire._contracts.plugin import NoSettings, Plugin, Spec
from groundwire._types.documents import Document

if TYPE_CHECKING:
    import turbohtml


@attrs.frozen(kw_only=True)
class ReaderSpec(Spec):
    """Says which bodies a reader is asked for, so that it is imported only once one comes."""

    media_types: tuple[str, ...]

    markers: tuple[bytes, ...] = ()
    """If there are any, it is asked only for a body that has one in its first 64 KB, and is asked first."""

    suffixes: tuple[str, ...] = ()
    """Endings of file names, such as `".epub"`, that stand for the first media type. Folders list them."""

    isolated: bool = False
    """It is imported and run in a worker process, which has a memory limit and is killed at the deadline."""

    def __attrs_post_init__(self) -> None:
        for name, kind in (("media_types", str), ("markers", bytes), ("suffixes", str)):
            values = getattr(self, name)
            if isinstance(values, str | bytes) or not all(isinstance(each, kind) for each in values):
                raise TypeError(f"{name} of the reader {self.name!r} must be a tuple of {kind.__name__}.")
        if not self.media_types:
            raise ValueError(f"The reader {self.name!r} needs a media type.")


@attrs.define(kw_only=True, slots=False)
class Body(ABC):
    """The bytes that a reader is given, with their URL and type. All the readers that are asked share it."""

    data: bytes = attrs.field(repr=False)
    url: str

    media_type: str
    """Which of its media types the reader is asked for."""

    charset: str | None
    """The one that the reply declares."""

    status: int
    """From 400 up, a page is only examined for a bot challenge, and only by a `fallback` without markers."""

    deadline: float
    """In the time of `time.monotonic()`."""

    full: bool
    """Everything is wanted, after a first reading that was `abridged`."""

    @property
    @abstractmethod
    def text(self) -> str:
        """The data, decoded once."""

    @property
    @abstractmethod
    def tree(self) -> "turbohtml.Document":
        """The data as HTML, parsed once. A reader that declines must leave it as it was."""

    def part(self, url: str, /) -> bytes | None:
        """Return something that belongs to the page, got under the caller's rules; None if it cannot be had.

        `read` is interrupted for the request and then called again, so call this before any long work.
        """
        return None


class PartWanted(BaseException):
    """Interrupts a reader, past its own handlers, while the URL that it holds is got."""


class Reader(Plugin[NoSettings], ABC):
    """Turns bytes into a document. Unlike other plugins it may block, and several threads call it at once."""

    max_memory: ClassVar[int] = 300 << 20
    """The bytes that an `isolated` reader may use, besides its imports and three times the body's size."""

    @abstractmethod
    def read(self, body: Body) -> Document | None:
        """Return None to leave the body to the next reader, or raise a `FetchError` to end the reading."""


class Readers(Protocol):
    """All the readers of a `Web`, as `web_fetch` uses them."""

    @property
    def suffixes(self) -> Mapping[str, str]:
        """The media type for each ending of a file's name that some reader declares."""

    def is_isolated(self, media_type: str) -> bool:
        """Say whether a worker process reads this type, which may take long."""

    def read(
        self,
        body: bytes,
        url: str,
        *,
        content_type: str = "",
        status: int = 200,
        deadline: float | None = None,
        full: bool = False,
        part: Callable[[str], bytes | None] | None = None,
    ) -> Document:
        """Do as `groundwire.read_document` does. It blocks. `part` answers the readers' `body.part`."""
