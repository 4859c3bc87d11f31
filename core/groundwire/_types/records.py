"""What is recorded of each call, and the evidence that follows from it."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any, Literal

import attrs

from groundwire._base.urls import canonical_url, host_of
from groundwire._types.messages import HostedCall, Message, Text
from groundwire._types.results import Page, Source, ToolOutput


@attrs.frozen(kw_only=True)
class Attempt:
    """One request to a provider or a fetcher."""

    provider: str
    started_at: datetime
    seconds: float

    outcome: str
    """`ok`, `cancelled`, or an error's code."""

    error: str | None = None
    usd: float = 0.0


@attrs.frozen(kw_only=True)
class CallRecord:
    """The stored record of one search or fetch."""

    id: str
    """Unique, and sorts by the time at which the call began."""

    namespace: str
    conversation: str | None
    tool: Literal["search", "fetch"]

    request: str
    """The query or the URL."""

    options: Mapping[str, Any]
    started_at: datetime
    seconds: float

    outcome: str
    """`ok`, `cancelled`, or an error's code."""

    error: str | None = None

    provider: str | None = None
    """The provider or fetcher whose result was returned."""

    cached: bool = False
    """It came from the cache, or from an identical call in flight."""

    usd: float = 0.0

    usd_saved: float = 0.0
    """What a cached answer cost when it was first got."""

    attempts: tuple[Attempt, ...] = ()
    sources: tuple[Source, ...] = ()

    text: str | None = None
    """The search result or the part of the page that was shown. Only a conversation keeps it."""

    withheld: bool = False
    """The provider's results may not be stored: the sources have no title or snippet, and `text` is None."""

    accounts: tuple[str, ...] = ()
    """The gateway key, or the accounts of `limited`, under which it was made."""


@attrs.frozen(kw_only=True)
class Evidence:
    """The text of one source that one call showed to a conversation. Citations are checked against it."""

    source: Source
    seen: Literal["read", "snippet"]

    text: str | None
    """None where it was not kept."""

    aliases: tuple[str, ...] = ()
    """URLs that redirected to the source."""


@attrs.frozen(kw_only=True)
class Usage:
    """One provider's or fetcher's totals. Calls that none answered are counted under the provider `""`."""

    provider: str
    calls: int
    cached_calls: int
    attempts: int
    failed_attempts: int
    usd: float
    usd_saved: float

    median_seconds: float | None
    """The median duration of its requests, accurate to a few per cent."""

    p95_seconds: float | None


@attrs.frozen
class Spent:
    """What a conversation's requests to providers and fetchers have cost."""

    usd: float
    calls: int


def evidence_in(records: Iterable[CallRecord]) -> list[Evidence]:
    """Return a piece for each snippet, each hit's passages and each page, in the order shown."""
    evidence = []
    for record in records:
        for source in record.sources:
            if record.tool == "fetch":
                aliases = () if record.request == source.url else (record.request,)
                evidence.append(Evidence(source=source, seen="read", text=record.text, aliases=aliases))
            else:
                evidence += _of_hit(source, None if record.withheld else source.snippet)
    return evidence


def evidence_of(output: ToolOutput) -> tuple[Evidence, ...]:
    """Return what a call showed of each source. A hit's text is its source's snippet."""
    if output.parts:
        return tuple(piece for part in output.parts for piece in evidence_of(part))
    if isinstance(page := output.data, Page):
        asked = (output.arguments["url"],)
        return (Evidence(source=page.as_source(), seen="read", text=page.content, aliases=asked),)
    return tuple(piece for source in output.sources for piece in _of_hit(source, None))


def _of_hit(source: Source, snippet: str | None) -> Iterator[Evidence]:
    yield Evidence(source=source, seen="snippet", text=snippet)
    if source.passages:
        yield Evidence(source=source, seen="read", text=source.passages)


def distinct_sources(evidence: Iterable[Evidence]) -> list[Source]:
    """Return each page once, as it was first shown, with the gaps filled from later sightings."""
    sources: list[Source] = []
    places: dict[str, int] = {}
    for piece in evidence:
        identities = [canonical_url(url) for url in (piece.source.url, *piece.aliases)]
        place = next((places[identity] for identity in identities if identity in places), len(sources))
        if place == len(sources):
            sources.append(piece.source)
        else:
            sources[place] = sources[place].completed_by(piece.source)
        for identity in identities:
            places.setdefault(identity, place)
    return sources


def hosted_evidence(messages: Iterable[Message], now: datetime, provider: str) -> Iterator[Evidence]:
    """Yield what a vendor's own search showed its model. That text is sealed, so at most a part is known."""

    def evidence(url: str, title: str, text: str, read: bool) -> Evidence:
        source = Source(
            title=title,
            url=url,
            source=host_of(url),
            published_at=None,
            retrieved_at=now,
            snippet="" if read else text,
            search_provider=None if read else provider,
        )
        return Evidence(source=source, seen="read" if read else "snippet", text=text or None)

    listed: set[str] | None = None
    for part in (part for message in messages for part in message.parts):
        if isinstance(part, HostedCall):
            listed = set() if listed is None else listed
            for hit in part.hits:
                listed.add(hit.url)
                yield evidence(hit.url, hit.title, hit.text, part.tool == "web_fetch")
        elif isinstance(part, Text) and listed is not None:
            # OpenAI lists a search's hits only on request, but cites nothing else.
            for cited in part.citations:
                if cited.url not in listed:
                    listed.add(cited.url)
                    yield evidence(cited.url, cited.title, cited.cited_text, read=False)
