"""The web as `Document`s: a retriever of passages, and a loader of whole pages."""

from collections.abc import AsyncIterator, Iterable, Iterator
from typing import Any, Unpack

from langchain_core.callbacks import AsyncCallbackManagerForRetrieverRun, CallbackManagerForRetrieverRun
from langchain_core.document_loaders import BaseLoader
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from pydantic import Field

from groundwire import Access, FetchOptions, GroundwireError, Page, Passage, SearchOptions
from groundwire.integration import PageLoader, checked, given_or_new, metadata_of


class WebRetriever(BaseRetriever):
    """A search that reads, and gives the `k` best passages with their sources."""

    web: Access = Field(exclude=True, repr=False)
    options: dict[str, Any] = Field(default_factory=dict)
    k: int = Field(default=8, ge=1)

    def __init__(self, web: Access | None = None, **options: Any) -> None:
        """Take a `Web` or a conversation, `k`, any of `SearchOptions`, and `BaseRetriever`'s fields."""
        own = {key: options.pop(key) for key in ("k", *BaseRetriever.model_fields) if key in options}
        own |= {"web": given_or_new(web), "options": checked(SearchOptions, options)}
        super().__init__(**own)

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, **options: Any
    ) -> list[Document]:
        return list(map(_of_passage, self.web.retrieve(query, **self._with(options))))

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, **options: Any
    ) -> list[Document]:
        passages = await self.web.aretrieve(query, **self._with(options))
        return list(map(_of_passage, passages))

    def _with(self, options: dict[str, Any]) -> dict[str, Any]:
        return {"k": self.k, **self.options, **options}


class WebLoader(BaseLoader):
    """Loads whole pages, in the order of the URLs. It skips one that fails, and raises only if all fail."""

    def __init__(
        self, urls: str | Iterable[str], web: Access | None = None, **options: Unpack[FetchOptions]
    ) -> None:
        self.urls = [urls] if isinstance(urls, str) else list(urls)
        self._loader = PageLoader(given_or_new(web), options)

    @property
    def failures(self) -> dict[str, GroundwireError]:
        """The URLs that the latest load left out, each with its error."""
        return self._loader.failures

    def lazy_load(self) -> Iterator[Document]:
        return map(_of_page, self._loader.load(self.urls))

    async def alazy_load(self) -> AsyncIterator[Document]:
        async for page in self._loader.aload(self.urls):
            yield _of_page(page)


def _of_passage(passage: Passage) -> Document:
    return Document(passage.text, metadata=metadata_of(passage) | {"score": passage.score})


def _of_page(page: Page) -> Document:
    return Document(page.content, metadata=metadata_of(page))
