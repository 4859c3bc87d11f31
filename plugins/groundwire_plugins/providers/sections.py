"""What a results page has beside its list: answers, fact boxes and news, each made a hit of its source."""

from collections.abc import Iterable, Sequence
from typing import Any

import attrs

from groundwire import canonical_url
from groundwire.plugin import Hit, dig, read_hits


def rows_at(body: Any, path: str) -> list[dict[str, Any]]:
    """Return the objects of an optional section. One that is malformed must not lose the search."""
    found = dig(body, path)
    return [row for row in (found if isinstance(found, list) else [found]) if isinstance(row, dict)]


def linked(rows: Iterable[dict[str, Any]], field: str = "url") -> list[dict[str, Any]]:
    """Return the rows that name a page."""
    return [row for row in rows if is_page(row.get(field))]


def is_page(url: object) -> bool:
    return isinstance(url, str) and url.startswith(("https://", "http://"))


def box(
    kind: str, url: object, title: object, texts: Iterable[object], facts: Iterable[Sequence[object]] = ()
) -> list[Hit]:
    """Return the hit for a box, or none if it has no source or says nothing.

    The snippet begins with the kind, since the engine put it together and the page may not say it all.
    """
    lines = [text.strip() for text in texts if isinstance(text, str) and text.strip()]
    lines += [
        f"{name}: {value}"
        for name, value in facts
        if name and isinstance(name, str) and isinstance(value, str | int | float) and value != ""
    ]
    if not lines or not is_page(url):
        return []
    return read_hits([{"url": url, "title": title, "snippet": f"{kind}: " + "\n".join(lines)}])


def merged(
    web: Sequence[Hit], *, answers: Sequence[Hit] = (), boxes: Sequence[Hit] = (), news: Sequence[Hit] = ()
) -> list[Hit]:
    """Put answers first, fact boxes after the best page, and news after every second page."""
    pages = list(web)
    for number, story in enumerate(news):
        pages.insert(3 * number + 2, story)
    if not (answers or boxes):
        return pages
    # A page is listed once, so its box and its own snippet and date go together.
    featured = {canonical_url(hit.url) for hit in (*answers, *boxes)}
    hits: dict[str, Hit] = {}
    for hit in (*answers, *pages[:1], *boxes, *pages[1:]):
        first = hits.setdefault(identity := canonical_url(hit.url), hit)
        if first is not hit and identity in featured:
            texts = [first.snippet, "" if hit.snippet.strip(". …") in first.snippet else hit.snippet]
            hits[identity] = attrs.evolve(
                first,
                title=first.title or hit.title,
                snippet="\n…\n".join(filter(None, texts)),
                published_at=first.published_at or hit.published_at,
                min_age=first.min_age or hit.min_age,
            )
    return list(hits.values())
