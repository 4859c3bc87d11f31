"""What the frameworks' loaders and retrievers have in common."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterable, Iterator
from typing import Any

from groundwire._base.urls import mask_credentials
from groundwire._runtime import loop
from groundwire._types.options import FetchOptions, checked
from groundwire._types.results import Page, Passage
from groundwire._web.access import Access
from groundwire.errors import GroundwireError

log = logging.getLogger("groundwire")

_AT_ONCE = 16
_WHOLE: FetchOptions = {"max_chars": 10**9}


class PageLoader:
    """Fetches whole pages, several at a time. A page that fails is left out, unless all of them do."""

    def __init__(self, web: Access, options: FetchOptions) -> None:
        self._web, self._options = web, _WHOLE | checked(FetchOptions, options)
        self.failures: dict[str, GroundwireError] = {}

    def load(self, urls: str | Iterable[str]) -> Iterator[Page]:
        """Yield the pages in order."""
        for batch in self._batches(urls):
            yield from loop.run(self._pages(batch))

    async def aload(self, urls: str | Iterable[str]) -> AsyncIterator[Page]:
        """Like `load`."""
        for batch in self._batches(urls):
            for page in await loop.arun(self._pages(batch)):
                yield page

    def _batches(self, urls: str | Iterable[str]) -> Iterator[list[str]]:
        listed, self.failures = [urls] if isinstance(urls, str) else list(dict.fromkeys(urls)), {}
        yield from (listed[first : first + _AT_ONCE] for first in range(0, len(listed), _AT_ONCE))
        if listed and len(self.failures) == len(listed):
            raise self.failures[listed[0]]

    async def _pages(self, urls: list[str]) -> list[Page]:
        return list(filter(None, await asyncio.gather(*map(self._page, urls))))

    async def _page(self, url: str) -> Page | None:
        try:
            return await self._web.afetch(url, **self._options)
        except GroundwireError as error:
            self.failures[url] = error
            log.warning("%s was not loaded: %s", self._web.redact(mask_credentials(repr(url))), error)
            return None


def metadata_of(shown: Passage | Page) -> dict[str, Any]:
    """Describe a document in values that every vector store takes. Loaders give the URL as `source` too."""
    source = shown.source if isinstance(shown, Passage) else shown.as_source()
    fields = {
        name: value
        for name, value in source.as_dict().items()
        if value and name not in ("snippet", "passages")
    }
    fields |= {"title": source.title, "source": source.url}
    return fields | {"note": shown.note} if isinstance(shown, Page) and shown.note else fields
