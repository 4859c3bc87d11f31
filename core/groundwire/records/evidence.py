"""What a conversation's records say that it was shown."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import attrs

from groundwire.plugin.records import CallRecord, Evidence
from groundwire.policy.urls import canonical_url
from groundwire.records.scrubbing import scrubbed
from groundwire.results import Source

if TYPE_CHECKING:
    from groundwire.runtime.engine import Engine


def evidence_in(records: Iterable[CallRecord]) -> list[Evidence]:
    """Return one piece for each source of each call, in the order shown."""
    evidence = []
    for record in records:
        for source in record.sources:
            if record.tool == "fetch":
                aliases = () if record.request == source.url else (record.request,)
                evidence.append(Evidence(source=source, seen="read", text=record.text, aliases=aliases))
            else:
                text = None if record.withheld else source.snippet
                evidence.append(Evidence(source=source, seen="snippet", text=text))
    return evidence


def records_of(
    evidence: Iterable[Evidence], provider: str, conversation: str, engine: "Engine"
) -> Iterator[CallRecord]:
    """Describe outside evidence as records, such that `evidence_in` gives it back."""
    for piece in evidence:
        is_read = piece.seen == "read"
        record = CallRecord(
            id=engine.new_call_id(),
            namespace=engine.settings.namespace,
            conversation=conversation,
            tool="fetch" if is_read else "search",
            request=next(iter(piece.aliases), piece.source.url),
            options={},
            started_at=datetime.fromtimestamp(engine.clock(), UTC),
            seconds=0.0,
            outcome="ok",
            provider=provider,
            sources=(piece.source if is_read else attrs.evolve(piece.source, snippet=piece.text or ""),),
            text=piece.text if is_read else None,
            withheld=piece.text is None,
        )
        yield scrubbed(record, engine.scrub)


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
