"""Which text of a page a call is shown, and from where: the main content, or the full text read on demand."""

import asyncio
import re
from collections.abc import Callable
from functools import partial
from itertools import accumulate
from typing import TypeVar
from weakref import WeakValueDictionary

import attrs

from groundwire._contracts.reader import Readers
from groundwire._fetch.cached_page import CachedPage, RecentPages
from groundwire._fetch.parts import Parts
from groundwire._fetch.quotas import ThreadQuotas
from groundwire._fetch.reply import read
from groundwire._runtime.call import Call
from groundwire._runtime.reranking import Reranker
from groundwire._text.excerpt import Excerpt, Excerpts
from groundwire._text.fragments import locate, same_line
from groundwire._text.reading import Reading
from groundwire._types.documents import Document
from groundwire._types.options import FetchOptions
from groundwire.errors import FetchError

T = TypeVar("T")

_QUICK_CHARS = 100_000
_NO_SUCH_PLACE = "The page has no place that the URL's #fragment names"
_MAIN_ONLY = "The rest of the page could not be read, so only its main content was searched."


class Views:
    """Cuts pages to what calls ask for."""

    def __init__(
        self,
        recent: RecentPages,
        readers: Readers,
        threads: ThreadQuotas,
        redact: Callable[[str], str],
        max_chars: int,
        reranker: Reranker | None,
    ) -> None:
        self._recent, self._threads, self._redact, self._max_chars = recent, threads, redact, max_chars
        self._readers, self._reranker = readers, reranker
        self._turns: WeakValueDictionary[bytes, asyncio.Lock] = WeakValueDictionary()

    async def cut(
        self, call: Call, page: CachedPage, url: str, options: FetchOptions, fragment: str
    ) -> tuple[Excerpt, int]:
        """Return the part that was asked for, and the length of the text that it is from."""
        query, find = (self._redact(text or "") for text in (options.get("query"), options.get("find")))
        start, is_full, deadline = options.get("start"), options.get("full", False), call.deadline
        main, full = self._reading(await self._in_full(page, url, deadline) if is_full else page), None
        at, outside = await self._place(page, url, fragment, main, is_full, deadline)
        if outside:
            main, is_full = outside, True
        unsearched = None
        if not is_full and (query or find) and not (full := await self._full_reading(page, url, deadline)):
            unsearched = _MAIN_ONLY

        off_loop = partial(self._off_loop, page)
        max_chars = options.get("max_chars") or self._max_chars
        excerpts = Excerpts(main, max_chars, full, "full=true, " * is_full)
        if query or find:
            unranked = None
            if self._reranker and not (find or start) and len(main.text) > max_chars:
                unranked = await self._reranker.improve(call, query, await off_loop(excerpts.ranking, query))
            cut = partial(excerpts.part, query=query, find=find, start=start or 0)
            part = (
                _past_fragment(await off_loop(cut), at).noted(unsearched).noted(unranked).noted(page.missing)
            )
            part = part.noted(page.note if page.partial else None)
            return part.noted(f"{_NO_SUCH_PLACE}." if at is None else None), len(main.text)
        cut = partial(excerpts.part, start=start or at or 0)
        part = cut() if len(main.text) < _QUICK_CHARS else await off_loop(cut)
        if not start or part.next_start is None:
            part = part.noted(page.missing)
        if page.note and not start:
            if page.partial or not (page.body or page.visible_text):
                part = part.noted(page.note)
            elif not is_full:
                part = part.noted(f"{page.note} Use full=true to see all of the page.")
        if at is None and not start:
            part = part.noted(f"{_NO_SUCH_PLACE}, so it is shown from the start.")
        return _past_fragment(part, at), len(main.text)

    async def has_place(self, page: CachedPage, fragment: str) -> bool:
        """Say whether a fragment leads anywhere in the main content."""
        return await self._off_loop(page, locate, self._reading(page), fragment) is not None

    async def lacks_match(self, page: CachedPage, options: FetchOptions) -> bool:
        """Say whether there is a text to find, which the main content does not have."""
        if not (find := self._redact(options.get("find") or "")):
            return False
        excerpts = Excerpts(self._reading(page), self._max_chars)
        return not (await self._off_loop(page, partial(excerpts.part, find=find))).text

    def whole(self, page: CachedPage) -> Document:
        """Return all of the main content."""
        text, _, terms = self._reading(page)
        return Document(
            content=text,
            title=self._redact(page.title),
            published_at=page.date,
            terms=tuple(terms),
            partial=page.partial,
        )

    async def _place(
        self, page: CachedPage, url: str, fragment: str, main: Reading, is_full: bool, deadline: float
    ) -> tuple[int | None, Reading | None]:
        """Return where a fragment leads, if anywhere, and the full text if the place is only in that."""
        if not fragment or (fragment.lower() == "top" and "top" not in main.anchors):
            return 0, None
        at = await self._off_loop(page, locate, main, fragment)
        if at is not None or is_full or not (full := await self._full_reading(page, url, deadline)):
            return at, None
        if (outside := await self._off_loop(page, locate, full, fragment)) is None:
            return None, None
        at = await self._off_loop(page, same_line, main.text, full.text, outside)
        return (outside, full) if at is None else (at, None)

    async def _full_reading(self, page: CachedPage, url: str, deadline: float) -> Reading | None:
        try:
            return self._reading(await self._in_full(page, url, deadline))
        except FetchError:
            return None

    async def _off_loop(self, page: CachedPage, job: Callable[..., T], *arguments: object) -> T:
        return await self._threads.for_size(page.size).run(partial(job, *arguments))

    async def _in_full(self, page: CachedPage, url: str, deadline: float) -> CachedPage:
        """Return the page with all its visible text as the content. Its body is read again only once."""
        if page.body is None:
            return (
                attrs.evolve(page, content=page.visible_text, anchors={}, terms=())
                if page.visible_text
                else page
            )
        async with self._turns.setdefault(page.id, asyncio.Lock()):
            if (full := self._recent.get(page.id)) is None:
                download, parts = await self._off_loop(page, page.body.unpacked, url)
                document, _ = await read(
                    download, self._readers, self._threads, deadline, Parts(parts), full=True
                )
                full = CachedPage.of(document, page.url, page.fetcher, page.retrieved_at)
            self._recent.put(page.id, full)
        return full

    def _reading(self, page: CachedPage) -> Reading:
        """Keys go before the cut, since half of one would no longer be recognised."""
        text = self._redact(page.content)
        if text == page.content:
            return Reading(text, page.anchors, page.terms)
        moved = dict(zip(_line_edges(page.content), _line_edges(text), strict=False))
        anchors = {name: moved.get(at, 0) for name, at in page.anchors.items()}
        terms = [(moved[a], moved[b], moved[c]) for a, b, c in page.terms if {a, b, c} <= moved.keys()]
        return Reading(text, anchors, terms)


def _past_fragment(part: Excerpt, at: int | None) -> Excerpt:
    """Models send `start=0` out of habit, so it yields to a fragment. The way to the top has to say so."""
    if not at:
        return part
    return attrs.evolve(part, outline=re.sub(r"(?m)start=0$", r"\g<0>, without the #fragment", part.outline))


def _line_edges(text: str) -> list[int]:
    """Return where each line begins and ends."""
    return [0, *accumulate(step for line in text.split("\n") for step in (len(line), 1))]
