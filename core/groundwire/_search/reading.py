"""A search that also opens its top hits, and shows their best passages."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

import attrs

from groundwire._base.wording import counted
from groundwire._runtime.call import Call, Opened, overrun
from groundwire._runtime.reranking import Reranker
from groundwire._search.fitting import with_passages
from groundwire._search.service import SearchService
from groundwire._settings.schema import SearchSettings
from groundwire._text.links import without_targets
from groundwire._text.pool import PagePool, SplitPage
from groundwire._text.reading import Reading
from groundwire._types.options import FetchOptions, SearchOptions, WebRequest
from groundwire._types.results import Document, SearchResults, Source
from groundwire.errors import DeadlineExceeded, GroundwireError

log = logging.getLogger("groundwire")

Open = Callable[[Call, WebRequest[FetchOptions]], Awaitable[Opened]]
"""Makes a fetch of its own for the caller of this call, within its deadline."""

_SECONDS_TO_RANK = 5.0
_SECONDS_TO_RECORD = 0.05


class ReadingSearch:
    """Answers the searches that ask for `read`."""

    def __init__(
        self, search: SearchService, open_page: Open, reranker: Reranker | None, settings: SearchSettings
    ) -> None:
        self._search, self._open, self._reranker, self._settings = search, open_page, reranker, settings
        ranking = _SECONDS_TO_RANK + (reranker.timeout if reranker else 0)
        self.timeout = search.timeout + settings.read_timeout + ranking

    async def answer(self, call: Call, request: WebRequest[SearchOptions]) -> tuple[SearchResults, float]:
        """Return the hits that fit, with the passages that fit."""
        searching = call.within(self._search.timeout)
        try:
            async with asyncio.timeout_at(searching.deadline):
                found = await self._search.find(searching, request)
        except TimeoutError:
            raise overrun("search", self._search.timeout) from None
        query, hits, notes = found.query.text, list(found.answer.sources), list(found.notes)
        reading, costs = call.within(self._settings.read_timeout), list[float]()

        async def read(place: int) -> SplitPage:
            if text := found.answer.texts.get(hits[place].url):
                document = Document(content=await asyncio.to_thread(without_targets, text))
            else:
                options = FetchOptions(fresh=request.options.get("fresh", False))
                opened = await self._open(
                    reading, WebRequest("fetch", hits[place].url, options, request.domains)
                )
                document = opened.document
                costs.append(opened.usd)
            hits[place] = hit = _completed(hits[place], document)
            page = Reading(document.content, terms=document.terms)
            return await asyncio.to_thread(SplitPage.of, page, hit.title, hit.snippet, query, found.max_chars)

        most = min(len(hits), self._settings.read_pages, request.options.get("read_pages") or len(hits))
        outcomes = await _all_by(reading.deadline, list(map(read, range(most))))
        pages = {place: page for place, page in enumerate(outcomes) if isinstance(page, SplitPage)}
        if failures := {place: why for place, why in enumerate(outcomes) if not isinstance(why, SplitPage)}:
            named = ", ".join(
                dict.fromkeys(f"{hits[at].source} ({_cause(why)})" for at, why in failures.items())
            )
            notes.append(f"{counted(len(failures), 'hit')} could not be read: {named}.")
        shown: Sequence[Source] = hits
        if pages:
            pool = await asyncio.to_thread(PagePool, list(pages.values()), query)
            if self._reranker and (note := await self._reranker.improve(call, query, pool.ranking)):
                notes.append(note)
            render = partial(found.render, notes=notes)
            text, shown = await asyncio.to_thread(
                with_passages, hits, list(pages), pool, render, found.max_chars
            )
        else:
            text, shown = found.render(hits, found.max_chars, notes)
        results = found.results(call, text, shown, notes)
        return attrs.evolve(results, usd=round(results.usd + sum(costs), 9)), found.usd_saved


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
    if not isinstance(error, GroundwireError):
        log.error("Reading a hit failed unexpectedly: %s", type(error).__name__)
        return "error"
    return f"HTTP {status}" if (status := getattr(error, "status", None)) else error.code.replace("_", " ")
