"""Find when a page says that it was published. An ambiguous or partial date is no date."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import islice

from groundwire._base.dates import dates_in, parse_date
from groundwire._reader.html.blocks import Outline
from groundwire._reader.html.metadata import Metadata
from groundwire._reader.html.tree import elements_in

_META_NAMES = (
    "article:published_time", "og:article:published_time", "og:published_time", "datepublished",
    "article:published", "published_time", "citation_publication_date", "citation_date", "dc.date.issued",
    "dcterms.issued", "parsely-pub-date", "sailthru.date", "pubdate", "publishdate", "publish-date",
    "publish_date", "publication_date", "article.published", "dcterms.created", "dc.date.created", "dc.date",
    "dcterms.date", "date",
)  # fmt: skip
_LINKED_DATE = re.compile(r'"datePublished"\s*+:\s*+"([^"]{8,50})"')
_LINKED_REMARK = re.compile(r'"(?:reviews?|comment|itemListElement)"\s*+:')
_YEAR = re.compile(r"(?:19|20)\d\d")
_WEB_YEAR = re.compile(r"199\d|20\d\d")
_LATER = re.compile(
    r"updat|modif|edited|reviewed|aktualis|geändert|stand:|mis à jour|actualiz|aggiorn|更新|обновл", re.I
)
_PUBLISHED = re.compile(r"publi|posted|veröffentlich|erstellt|pubblic|发布|發布|公開|投稿|опублик", re.I)
_MARKED = "[itemprop~=datePublished], time:is([pubdate], [class*=pub]), .published, .entry-date, .post-date"
_BYLINE_REACH = (-3, 7)
_BYLINE_SIZE = 120


def find_date(
    metadata: Metadata, page: Outline | None = None, headline: int | None = None
) -> datetime | None:
    """Read the date from the metadata, or else from the byline beside the block that is the headline."""
    return next(filter(None, map(_read_date, _statements(metadata, page, headline))), None)


def _statements(metadata: Metadata, page: Outline | None, headline: int | None) -> Iterator[str]:
    yield metadata.tags.get(_META_NAMES[0], "")
    linked = _LINKED_DATE.search(metadata.linked_data)
    if linked and not _LINKED_REMARK.search(metadata.linked_data, 0, linked.start()):
        yield linked[1]
    yield from (metadata.tags[name] for name in _META_NAMES[1:] if name in metadata.tags)
    if page is None:
        return
    if headline is not None:
        yield from _bylines(page, headline)
    marked = page.elements[-1].select(_MARKED)
    if 0 < len(marked) <= 2:  # more are a listing's
        yield marked[0].attr("datetime") or marked[0].attr("content") or marked[0].text[:_BYLINE_SIZE]


def _bylines(page: Outline, headline: int) -> Iterator[str]:
    before, after = _BYLINE_REACH
    nearby = (*range(headline + 1, headline + after), *range(headline - 1, headline + before, -1))
    for block in nearby:
        if not 0 <= block < len(page.texts) or len(text := page.texts[block]) > _BYLINE_SIZE * 3:
            continue
        text = " ".join(text.split())
        if later := _LATER.search(text):
            text = text[: later.start()]
        if not text or len(text) > _BYLINE_SIZE:
            continue
        for piece in page.pieces[page.block_starts[block] : page.block_starts[block + 1]]:
            for holder in elements_in(islice(piece.ancestors, 2)):
                if holder.tag == "time":
                    yield holder.attr("datetime") or ""
        if _PUBLISHED.search(text) or (_WEB_YEAR.search(text) and not text.endswith((".", "。"))):
            yield text


def _read_date(text: str) -> datetime | None:
    """Read a timestamp or a written date. One that states no zone is taken as UTC."""
    if not _YEAR.search(text := text.strip()[: _BYLINE_SIZE * 2]):
        return None
    moment = parse_date(text) or _written_date(text.lower())
    return moment if moment and moment < datetime.now(UTC) + timedelta(days=2) else None


def _written_date(text: str) -> datetime | None:
    text = re.sub(r"(?<=[a-zа-я])(?=\d)", " ", text)  # Elements run together, as in "Posted on5 May".
    for date in dates_in(text):
        year, month, day = date.days[-1]
        # With dots the day comes first everywhere. With slashes it depends on the country.
        if year and day and (date.days[0][1] == month or "." in text[date.start : date.end]):
            with suppress(ValueError):
                return datetime(year, month, day, tzinfo=UTC)
    return None
