"""The web as nodes and documents: a retriever of passages, and a reader of whole pages."""

from collections.abc import Iterable, Iterator
from typing import Any, Unpack

from llama_index.core.callbacks import CallbackManager
from llama_index.core.readers.base import BaseReader
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import Document, NodeWithScore, QueryBundle, TextNode

from groundwire import Access, FetchOptions, GroundwireError, Page, Passage, SearchOptions
from groundwire.integration import PageLoader, checked, given_or_new, metadata_of

# LlamaIndex puts metadata into each chunk, where these would only take room, and into its hash.
_UNSEEN = ("source", "retrieved_at", "note")


class WebRetriever(BaseRetriever):
    """A search that reads, and gives the best passages as scored nodes."""

    def __init__(
        self,
        web: Access | None = None,
        *,
        similarity_top_k: int = 8,
        callback_manager: CallbackManager | None = None,
        **options: Unpack[SearchOptions],
    ) -> None:
        self.web, self.similarity_top_k = given_or_new(web), similarity_top_k
        self._options = checked(SearchOptions, options)
        super().__init__(callback_manager=callback_manager)

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return list(
            map(_node, self.web.retrieve(query_bundle.query_str, k=self.similarity_top_k, **self._options))
        )

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        passages = await self.web.aretrieve(query_bundle.query_str, k=self.similarity_top_k, **self._options)
        return list(map(_node, passages))


class WebReader(BaseReader):
    """Loads whole pages, in the order of the URLs. It skips one that fails, and raises only if all fail."""

    def __init__(self, web: Access | None = None, **options: Unpack[FetchOptions]) -> None:
        self._loader = PageLoader(given_or_new(web), options)

    @property
    def failures(self) -> dict[str, GroundwireError]:
        """The URLs that the latest load left out, each with its error."""
        return self._loader.failures

    def lazy_load_data(self, urls: str | Iterable[str]) -> Iterator[Document]:
        return map(_document, self._loader.load(urls))

    async def alazy_load_data(self, urls: str | Iterable[str]) -> list[Document]:
        return [_document(page) async for page in self._loader.aload(urls)]

    aload_data = alazy_load_data


def _node(passage: Passage) -> NodeWithScore:
    return NodeWithScore(node=TextNode(text=passage.text, **_described(passage)), score=passage.score)


def _document(page: Page) -> Document:
    # With a steady id and no time in its metadata, `refresh_ref_docs` embeds a page again only if it changed.
    described = _described(page)
    del described["metadata"]["retrieved_at"]
    return Document(text=page.content, id_=page.url, **described)


def _described(shown: Passage | Page) -> dict[str, Any]:
    unseen = {f"excluded_{reader}_metadata_keys": list(_UNSEEN) for reader in ("llm", "embed")}
    return {"metadata": metadata_of(shown), **unseen}
