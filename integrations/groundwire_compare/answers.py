"""What came of each question, and the file that lets a comparison go on where it stopped."""

import os
from datetime import datetime
from pathlib import Path

import attrs
import msgspec

from groundwire import CitationCheck, StoreError
from groundwire.history import Tokens

FORMAT = 1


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


@attrs.frozen
class _LineFormat:
    format: int


class AnswerLog:
    """Results as JSON Lines, only ever added to."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self) -> list[ModelAnswer]:
        """Return the results, oldest first, without any line that a crash left unfinished."""
        results = []
        for line in self.path.read_bytes().splitlines():
            try:
                if msgspec.json.decode(line, type=_LineFormat).format > FORMAT:
                    raise StoreError(
                        f"{self.path} is from a later release. Upgrade, or give another --output."
                    )
                results.append(msgspec.json.decode(line, type=ModelAnswer))
            except (msgspec.DecodeError, UnicodeError):
                continue
        return results

    def add(self, result: ModelAnswer) -> None:
        """Write a result on a line of its own, whatever the file ends with."""
        with self.path.open("a+b") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
            gap = b"" if file.read(1) in (b"", b"\n") else b"\n"
            file.write(gap + msgspec.json.encode(result) + b"\n")
