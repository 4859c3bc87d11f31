"""An answer's citations, as data."""

from collections.abc import Iterable

from groundwire._base.urls import canonical_url
from groundwire._types.messages import Citation
from groundwire._types.records import Evidence
from groundwire._types.results import Source
from groundwire._verify.references import references_in

__all__ = ["Citation", "find_citations", "sources_by_url"]


def find_citations(answer: str, sources: Iterable[Source | Evidence]) -> list[Citation]:
    """Return the answer's citations of these sources, in order. A URL that is not among them is left out.

    A range covers the link, the bare URL or the marker such as `[1]`, in code points with an exclusive end.
    Given `Evidence`, a URL that redirected to a source cites it too.
    """
    known = sources_by_url(sources)
    return [
        Citation(
            url=source.url, title=source.title or reference.anchor, start=reference.start, end=reference.end
        )
        for reference in references_in(answer, lambda url: canonical_url(url) in known).references
        if reference.url and (source := known.get(canonical_url(reference.url)))
    ]


def sources_by_url(sources: Iterable[Source | Evidence]) -> dict[str, Source]:
    """Return the source that each canonical URL stands for, following redirects."""
    known: dict[str, Source] = {}
    redirects: dict[str, str] = {}
    for item in sources:
        source = item.source if isinstance(item, Evidence) else item
        key = canonical_url(source.url)
        if key not in known or not known[key].title:
            known[key] = source
        if isinstance(item, Evidence):
            redirects |= dict.fromkeys(map(canonical_url, item.aliases), key)
    return known | {alias: known[key] for alias, key in redirects.items()}
