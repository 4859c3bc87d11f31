"""Choosing the readers for a body, and asking each in turn."""

import logging
import time
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, cast

from groundwire._contracts.plugin import Context, NoSettings, no_network
from groundwire._contracts.reader import Reader, ReaderSpec
from groundwire._runtime.registry import Registry
from groundwire._types.documents import Document
from groundwire.errors import (
    DeadlineExceeded,
    FetchError,
    GroundwireError,
    MissingExtra,
    PluginError,
    TooLarge,
    UnreadablePage,
)

if TYPE_CHECKING:
    from groundwire._reader.body import SharedBody
    from groundwire._reader.formats import Format

log = logging.getLogger("groundwire")

_DEFAULT_SECONDS = 60
_MARKERS_WITHIN = 65_536


class ReaderChain:
    """The readers in a registry. Any thread may use it."""

    def __init__(self, registry: Registry, clock: Callable[[], float] = time.time) -> None:
        self._registry, self._clock = registry, clock
        specs = cast("list[ReaderSpec]", registry.specs("reader"))
        specs.sort(key=lambda spec: (not spec.markers, spec.fallback))
        self._by_type: dict[str, list[ReaderSpec]] = {}
        for spec in specs:
            for media_type in spec.media_types:
                self._by_type.setdefault(media_type.lower(), []).append(spec)
        self.suffixes = {
            suffix.lower(): spec.media_types[0].lower()
            for spec in reversed(specs)
            for suffix in spec.suffixes
        }

        self.added = [spec.name for spec in specs if not spec.fallback]
        """A page is cached apart for each choice of these."""

        self._made: dict[str, Reader] = {}
        self._missing: dict[str, str] = {}

    def is_isolated(self, media_type: str) -> bool:
        """Say whether a worker process reads this type, which may take long."""
        return any(spec.isolated for spec in self._by_type.get(media_type, ()))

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
        """Do as `read_document` does."""
        from groundwire._reader.body import SharedBody
        from groundwire._reader.formats import HTML, identify

        found = identify(body, url, content_type, self.suffixes)
        if status >= 400 and found.media_types != (HTML,):
            return Document(content="")
        shared = SharedBody(
            data=body,
            url=url,
            media_type="",
            charset=found.charset,
            status=status,
            deadline=time.monotonic() + _DEFAULT_SECONDS if deadline is None else deadline,
            full=full,
        )
        if part:
            vars(shared)["part"] = part
        return _legible(self._first_reading(shared, found))

    async def aclose(self) -> None:
        for reader in list(self._made.values()):
            await reader.aclose()

    def _first_reading(self, body: "SharedBody", found: "Format") -> Document:
        from groundwire._reader.formats import unsupported
        from groundwire._reader.tidy import tidy

        # Not the error itself, whose frames would hold the parsed page in a cycle.
        failure: tuple[type[GroundwireError], str] | None = None
        for spec, media_type in self._candidates(found, body.status):
            body.media_type = media_type
            try:
                if (given := self._ask(spec, body)) is None:
                    continue
                if (document := tidy(given)).content or body.status >= 400:
                    return document
                failure = UnreadablePage, "The document is empty."
            except (FetchError, DeadlineExceeded):
                raise
            except Exception as error:
                failure = _explained(error)
                if isinstance(error, MissingExtra):
                    self._missing[spec.name] = str(error)
                else:
                    log.warning("The reader %r failed. %s", spec.name, failure[1])
            body.forget_tree()
        raise failure[0](failure[1]) if failure else unsupported(body.data, found)

    def _candidates(self, found: "Format", status: int) -> list[tuple[ReaderSpec, str]]:
        chosen: dict[str, tuple[ReaderSpec, str]] = {}
        for media_type in found.media_types:
            for spec in self._by_type.get(media_type, ()):
                if status >= 400 and (spec.markers or not spec.fallback):
                    continue
                if not spec.markers or any(
                    found.body.find(each, 0, _MARKERS_WITHIN) >= 0 for each in spec.markers
                ):
                    chosen.setdefault(spec.name, (spec, media_type))
        return list(chosen.values())

    def _ask(self, spec: ReaderSpec, body: "SharedBody") -> Document | None:
        if spec.name in self._missing:
            raise MissingExtra(self._missing[spec.name])
        if spec.isolated:
            from groundwire._reader.workers.pool import read_in_worker

            return read_in_worker(spec, spec.extra and self._registry.distribution("reader", spec.name), body)
        if spec.name not in self._made:
            cls = cast("type[Reader]", self._registry.load("reader", spec.name))
            context = Context(
                name=spec.name, settings=NoSettings(), clock=self._clock, home=None, client=no_network
            )
            self._made.setdefault(spec.name, cls(context))
        return self._made[spec.name].read(body)


def _explained(error: Exception) -> tuple[type[GroundwireError], str]:
    """Say why a reader broke. Its own words could quote the page, and an error is not fenced as untrusted."""
    if isinstance(error, MemoryError | RecursionError):
        return TooLarge, "The page is too large or too deeply nested to be read."
    if isinstance(error, MissingExtra | PluginError):
        return type(error), str(error)
    return UnreadablePage, f"The page could not be read ({type(error).__name__})."


def _legible(document: Document) -> Document:
    """Refuse a text that is mostly the marks of bytes that could not be decoded."""
    text = document.content
    if text.count("\ufffd") > min(len(text) - 1, 10 + len(text) // 10) >= 0:
        raise UnreadablePage(
            "The text cannot be decoded: its declared charset is wrong or unsupported. Try another source."
        )
    return document


@cache
def installed_readers() -> ReaderChain:
    """Return the readers of the installed plugins."""
    return ReaderChain(Registry())


def read_document(
    body: bytes,
    url: str,
    *,
    content_type: str = "",
    status: int = 200,
    deadline: float | None = None,
    full: bool = False,
) -> Document:
    """Read a body with the installed readers, going by what it holds more than by its label.

    It raises `UnreadablePage` for a format that none of them takes. It blocks, and any thread may call it.
    `deadline`, a `time.monotonic()`, bounds PDFs, office files and feeds.
    Under an error `status` the body is only examined for a bot challenge, and may read as empty.
    With `full`, an HTML page gives all its visible text and every link, not only its main content.
    """
    return installed_readers().read(
        body, url, content_type=content_type, status=status, deadline=deadline, full=full
    )
