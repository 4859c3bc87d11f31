"""What a model was shown, read back from the text alone."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from groundwire._base.dates import parse_date
from groundwire._base.urls import host_of
from groundwire._types.records import Evidence
from groundwire._types.results import Source

HEADING = re.compile(r"^(?:Title: (.*)\n)?URL: (.*)(?:\nPublished: (.*))?", re.MULTILINE)
NEXT_HIT = re.compile(r"\n\n(?=Title: |URL: )")

_FENCED = re.compile(r"<(untrusted-[0-9a-f]{12})>\n((?:[^<]++|<(?!/?untrusted-))*+)</\1>")
_FIELD = re.compile(r"^(Snippet|Passages):(.*(?:\n(?:  |> ).*)*)", re.MULTILINE)
_NUMBERED = re.compile(r"^([1-9])\. url: ", re.MULTILINE)
_RETRIEVED = re.compile(r"(?:Page|Search results) retrieved ([\d-]{10})\.")


def fences(text: str) -> Iterator[tuple[str, str, str]]:
    """Yield for each fence our line before it, what it holds, and our own words after it."""
    pieces = _FENCED.split(text)
    for before, body, after in zip(pieces[::3], pieces[2::3], pieces[3::3], strict=False):
        yield before.rstrip().rpartition("\n")[2], body.removesuffix("\n"), after


def is_page(opening: str) -> bool:
    """Say whether the line before a fence is that of a fetch."""
    return opening.startswith("Page retrieved")


def evidence_in_text(text: str, asked: Sequence[str] = ()) -> Iterator[Evidence]:
    """Yield what a tool's result shows of each source. `asked` has the URLs that its call named."""
    before = text.partition("<untrusted-")[0]
    for opening, body, after in fences(text):
        number, before = int(["1", *_NUMBERED.findall(before)][-1]), after
        retrieved = _RETRIEVED.match(opening)
        # A page's own lines stand at the margin too, and could pass for further sources.
        for entry in [body] if is_page(opening) else NEXT_HIT.split(body) if retrieved else body.split("\n"):
            if not (heading := HEADING.match(entry)):
                continue
            source = Source(
                title=heading[1] or "",
                url=heading[2],
                source=host_of(heading[2]),
                published_at=parse_date(heading[3]),
                retrieved_at=parse_date(retrieved and retrieved[1]) or datetime.now(UTC),
                snippet="",
                search_provider=None,
            )
            if is_page(opening):
                aliases = tuple(asked[number - 1 : number])
                yield Evidence(
                    source=source, seen="read", text=entry[heading.end() :].strip(), aliases=aliases
                )
                continue
            fields = {
                name: re.sub(r"\n(?:  |> )", "\n", value).strip() for name, value in _FIELD.findall(entry)
            }
            # A result that was compacted only names its sources.
            yield Evidence(
                source=source, seen="snippet", text=fields.get("Snippet", "") if retrieved else None
            )
            if "Passages" in fields:
                yield Evidence(source=source, seen="read", text=fields["Passages"])
