"""What checking an answer found."""

from typing import Any, Literal

import attrs
import msgspec

from groundwire._base.clean import one_line, shorten

Verdict = Literal["likely_supported", "likely_unsupported", "misquoted", "never_shown", "unchecked", "listed"]

_FAULTS = ("likely_unsupported", "misquoted", "never_shown")
_SEEN = {"read": "read", "snippet": "seen only as a snippet", "never": "never shown"}


@attrs.frozen(kw_only=True)
class Quotation:
    """Words that the answer puts in quotation marks."""

    text: str

    found: bool | None
    """None where there is no text to look in."""


@attrs.frozen(kw_only=True)
class Opinion:
    """A model's view of one citation."""

    supported: bool | None
    """None where its reply could not be understood."""

    reason: str = ""


@attrs.frozen(kw_only=True)
class CitationCheck:
    """One citation, checked against the text that was shown of its source."""

    url: str
    """As the answer gives it; empty for a number that no list explains."""

    title: str
    start: int
    end: int
    seen: Literal["read", "snippet", "never"]

    claim: str
    """The sentence or clause that cites it; empty where it is only listed."""

    verdict: Verdict

    explanation: str
    """The verdict in words."""

    text_kept: bool = False
    """All that was shown of the source is still on record."""

    score: float | None = None
    quotations: tuple[Quotation, ...] = ()

    missing: tuple[str, ...] = ()
    """The claim's numbers, dates and names that the source lacks or gives otherwise."""

    passage: str = ""
    opinion: Opinion | None = None

    @property
    def ok(self) -> bool:
        """Neither the heuristic nor a judge found a fault."""
        return self.verdict not in _FAULTS and not (self.opinion and self.opinion.supported is False)

    def __bool__(self) -> bool:
        return self.ok


@attrs.frozen(kw_only=True)
class Verification:
    """The checks of an answer's citations, in order. `str()` gives a report."""

    citations: tuple[CitationCheck, ...]

    uncited_quotations: tuple[Quotation, ...] = ()
    """Those that go with no citation. They are looked for in all that was shown."""

    @property
    def ok(self) -> bool:
        """No citation or quotation has a fault. That says nothing of other sentences that cite nothing."""
        return all(citation.ok for citation in self.citations) and not self._unfound

    def __bool__(self) -> bool:
        return self.ok

    @property
    def _unfound(self) -> list[str]:
        return [quotation.text for quotation in self.uncited_quotations if quotation.found is False]

    def as_dict(self) -> dict[str, Any]:
        """Return the checks as JSON values."""
        fields = msgspec.json.decode(msgspec.json.encode(self))
        for entry, citation in zip(fields["citations"], self.citations, strict=True):
            entry["ok"] = citation.ok
        return {"ok": self.ok, **fields}

    def __str__(self) -> str:
        count = len(self.citations)
        unfound = "".join(f" In no text shown, but quoted: “{_line(words)}”." for words in self._unfound)
        if not count:
            return f"The answer cites nothing, so no claim was checked.{unfound}"
        faults = sum(not citation.ok for citation in self.citations)
        unchecked = sum(citation.verdict == "unchecked" for citation in self.citations)
        lines = [
            f"{count} citation{'s' * (count > 1)}, {faults or 'none'} in doubt"
            f"{f', {unchecked} not checked' if unchecked else ''}. "
            f"Support is estimated from matching words and figures; it is no proof.{unfound}"
        ]
        for number, citation in enumerate(self.citations, 1):
            lines += ["", f"{number}. {_line(citation.url) or 'No URL'} ({_SEEN[citation.seen]})"]
            details = {"Claim": citation.claim, "Verdict": citation.explanation, "Passage": citation.passage}
            if opinion := citation.opinion:
                view = {True: "Supported.", False: "Not supported.", None: "No opinion."}[opinion.supported]
                details["Judge"] = f"{view} {opinion.reason}"
            lines += [f"   {name}: {_line(value)}" for name, value in details.items() if value]
        return "\n".join(lines)


def _line(text: str) -> str:
    return shorten(one_line(text), 300)
