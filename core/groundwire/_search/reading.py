"""A search that also opens its top hits, and shows their best passages."""

import asyncio
import logging
import sys
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, cast

import attrs

from groundwire._base.wording import counted
from groundwire._runtime.call import Call, Opened, in_time
from groundwire._runtime.reranking import Reranker
from groundwire._search.fitting import best_passages, with_passages
from groundwire._search.service import Searching, SearchService
from groundwire._settings.schema import SearchSettings
from groundwire._text.links import without_targets
from groundwire._text.pool import PagePool, SplitPage
from groundwire._text.reading import Reading
from groundwire._types.documents import Document
from groundwire._types.options import FetchOptions, SearchOptions, WebRequest
from groundwire._types.results import Passage, Retrieved, SearchResults, Source
from groundwire.errors import AddressRefused, DeadlineExceeded, GroundwireError

log = logging.getLogger("groundwire")

Open = Callable[[Call, WebRequest[FetchOptions]], Awaitable[Opened]]
"""Makes a fetch of its own for the caller of this call, within its deadline."""

_SECONDS_TO_RANK = 5.0
_SECONDS_TO_RECORD = 0.05


@attrs.define
class _Read:
    hits: list[Source]

    pages: dict[int, SplitPage] = attrs.field(factory=dict)
    """By the place of their hit."""

    notes: list[str] = attrs.field(factory=list)
    usd: float = 0.0


class ReadingSearch:
    """Answers the searches that ask for `read`."""

    def __init__(
        self,
        search: SearchService,
        open_page: Open,
        reranker: Reranker | None,
        settings: SearchSettings,
        redact: Callable[[str], str],
    ) -> None:
        self._redact = redact
        self._search, self._open, self._reranker, self._settings = search, open_page, reranker, settings
        ranking = _SECONDS_TO_RANK + (reranker.timeout if reranker else 0)
        self.timeout = search.timeout + settings.read_timeout + ranking

    async def answer(self, call: Call, request: WebRequest[SearchOptions]) -> tuple[SearchResults, float]:
        """Return the hits with the passages that fit, or for a retriever the `k` best passages."""
        timeout = self._search.timeout
        found = await in_time(self._search.find, call.within(timeout), request, timeout)
        most = cast("int | None", request.options.get("k"))
        read = await self._read(
            call.within(self._settings.read_timeout), request, found, is_beside_snippets=not most
        )
        hits, notes = read.hits, [*found.notes, *read.notes]
        pages = read.pages | (_snippets_as_pages(read, found) if most else {})
        pool = (
            await asyncio.to_thread(PagePool, [pages[at] for at in sorted(pages)], found.query.text)
            if pages
            else None
        )
        if (
            pool
            and self._reranker
            and (note := await self._reranker.improve(call, found.query.text, pool.ranking))
        ):
            notes.append(note)
        # In a very small result, a hit is worth more than the reason why another was not read.
        listed = (len(found.render(hits, found.max_chars, each)[1]) for each in (notes, found.notes))
        said = found.notes if len(notes) > len(found.notes) and len(set(listed)) > 1 else notes
        render, passages = partial(found.render, notes=said), list[Passage]()
        if not pool:
            text, shown = render(hits, found.max_chars)
        elif most:
            hits, passages = await asyncio.to_thread(
                best_passages, hits, sorted(pages), read.pages, pool, most
            )
            text, shown = render(hits, sys.maxsize)
        else:
            text, shown = await asyncio.to_thread(
                with_passages, hits, sorted(pages), pool, render, found.max_chars
            )
        results = found.results(call, text, shown, notes)
        fields: dict[str, Any] = attrs.asdict(results, recurse=False) | {
            "usd": round(results.usd + read.usd, 9)
        }
        return Retrieved(**fields, best=passages) if most else SearchResults(**fields), found.usd_saved

    async def _read(
        self, call: Call, request: WebRequest[SearchOptions], found: Searching, *, is_beside_snippets: bool
    ) -> _Read:
        read, partly = _Read(list(found.answer.sources)), set[int]()
        options = FetchOptions(fresh=request.options.get("fresh", False))

        async def page_at(place: int) -> SplitPage:
            if given := found.answer.texts.get(url := read.hits[place].url):
                # Taking markup out can join the halves of a key.
                text = await asyncio.to_thread(lambda: self._redact(without_targets(given)))
                document = Document(content=text)
            else:
                opened = await self._open(call, WebRequest("fetch", url, options, request.domains))
                document, read.usd = opened.document, read.usd + opened.usd
            if document.partial:
                partly.add(place)
            read.hits[place] = hit = _completed(read.hits[place], document)
            page, snippet = Reading(document.content, terms=document.terms), hit.snippet * is_beside_snippets
            return await asyncio.to_thread(
                SplitPage.of, page, hit.title, snippet, found.query.text, found.max_chars
            )

        most = min(self._settings.read_pages, request.options.get("read_pages") or sys.maxsize)
        outcomes = await _all_by(call.deadline, list(map(page_at, range(len(read.hits))[:most])))
        read.pages = {place: page for place, page in enumerate(outcomes) if isinstance(page, SplitPage)}
        failures = [
            f"{read.hits[at].source} ({_cause(why)})"
            for at, why in enumerate(outcomes)
            if not isinstance(why, SplitPage)
        ]
        if failures:
            read.notes = [
                f"{counted(len(failures), 'hit')} could not be read: {', '.join(dict.fromkeys(failures))}."
            ]
        if lesser := [read.hits[at].source for at in read.pages if at in partly]:
            read.notes.append(
                f"{counted(len(lesser), 'hit')} gave only a description or a part of the page: "
                f"{', '.join(dict.fromkeys(lesser))}."
            )
        return read


def _snippets_as_pages(read: _Read, found: Searching) -> dict[int, SplitPage]:
    return {
        place: SplitPage.of(Reading(hit.snippet), "", "", found.query.text, found.max_chars)
        for place, hit in enumerate(read.hits)
        if hit.snippet and place not in read.pages
    }


async def _all_by(deadline: float, readings: list[Awaitable[SplitPage]]) -> list[SplitPage | BaseException]:
    """Return each one's page or error. Those that are late are given up."""
    if not (tasks := list(map(asyncio.ensure_future, readings))):
        return []
    try:
        done, _ = await asyncio.wait(tasks, timeout=deadline - asyncio.get_running_loop().time())
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks, timeout=_SECONDS_TO_RECORD)
    return [task.exception() or task.result() if task in done else TimeoutError() for task in tasks]


def _completed(hit: Source, page: Document) -> Source:
    return attrs.evolve(
        hit, title=hit.title or page.title, published_at=hit.published_at or page.published_at
    )


def _cause(error: BaseException) -> str:
    """An error's message may quote the page, so only its kind is named."""
    if isinstance(error, TimeoutError | DeadlineExceeded):
        return "too slow"
    if isinstance(error, AddressRefused):
        return "not a public address"
    if not isinstance(error, GroundwireError):
        log.error("Reading a hit failed unexpectedly: %s", type(error).__name__)
        return "error"
    return f"HTTP {status}" if (status := getattr(error, "status", None)) else error.code.replace("_", " ")
