"""What came of each question, and the file that lets a comparison go on where it stopped."""

import os
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Generic, TypeVar

import attrs
import msgspec

from groundwire import CallRecord, CitationCheck, StoreError
from groundwire.history import Tokens
from groundwire_compare.folder import private

T = TypeVar("T")

FORMAT = 1
NO_SEARCH = "none"


@attrs.frozen(kw_only=True)
class CallSummary:
    """One search or fetch that a model made."""

    tool: str
    request: str
    error: str | None

    usd: float
    """What it cost whoever made it first."""

    asked: str
    """A digest of the request with its options."""

    shown: str
    """A digest of the outcome."""


@attrs.frozen(kw_only=True)
class ModelAnswer:
    """One model's answer to one question, or its failure."""

    format: int = FORMAT
    question: str
    model: str

    search: str | None = None
    """The provider that it had, or `none`, in a comparison that names them."""

    setup: str
    """A digest of the settings that shaped the answer."""

    conversation: str
    finished_at: datetime
    error: str | None = None
    text: str = ""
    stop: str | None = None
    rounds: int = 0
    seconds: float = 0.0

    tokens: Tokens | None = None
    """None where the endpoint reports none."""

    cost: float | None = None
    calls: tuple[CallSummary, ...] = ()
    citations: tuple[CitationCheck, ...] = ()

    correct: bool | None = None
    """Whether it holds an expected answer. None where there is none."""

    @property
    def name(self) -> str:
        """Its column in the report."""
        return answerer_name(self.model, self.search)

    def count(self, tool: str) -> int:
        """Return the number of calls of `search` or `fetch`."""
        return sum(call.tool == tool for call in self.calls)

    @property
    def supported(self) -> int:
        """The citations that their sources seem to bear out."""
        return sum(citation.verdict == "likely_supported" for citation in self.citations)

    @property
    def doubted(self) -> int:
        """The citations with a fault."""
        return sum(not citation.ok for citation in self.citations)


def answerer_name(model: str, search: str | None) -> str:
    return (
        model
        if search is None
        else f"{model} without search"
        if search == NO_SEARCH
        else f"{model} on {search}"
    )


def opened_by(search: CallRecord, records: Iterable[CallRecord]) -> list[CallRecord]:
    """Return the fetches that a search with `read` made by itself, which show nothing of their own."""
    hits = {source.url for source in search.sources} if search.options.get("read") else ()
    return [
        record
        for record in records
        if record.tool == "fetch"
        and record.request in hits
        and not record.sources
        and 0 <= (record.started_at - search.started_at).total_seconds() <= search.seconds
    ]


@attrs.frozen
class _LineFormat:
    format: int


class AnswerLog(Generic[T]):
    """Results as JSON Lines, only ever added to."""

    def __init__(self, path: Path, kind: type[T] = ModelAnswer) -> None:  # type: ignore[assignment]
        self.path, self._kind = path, kind

    def read(self) -> list[T]:
        """Return the results, oldest first, without any line that a crash left unfinished."""
        results = []
        for line in self.path.read_bytes().splitlines() if self.path.exists() else ():
            try:
                if msgspec.json.decode(line, type=_LineFormat).format > FORMAT:
                    raise StoreError(
                        f"{self.path} is from a later release. Upgrade, or give another --output."
                    )
                results.append(msgspec.json.decode(line, type=self._kind))
            except (msgspec.DecodeError, UnicodeError):
                continue
        return results

    def add(self, result: T) -> None:
        """Write a result on a line of its own, whatever the file ends with."""
        with private(self.path).open("a+b") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
            gap = b"" if file.read(1) in (b"", b"\n") else b"\n"
            file.write(gap + msgspec.json.encode(result) + b"\n")
