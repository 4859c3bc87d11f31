"""Sites in memory."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import attrs

from groundwire._contracts.provider import Hit, Query
from groundwire._net.page_client import Admit, PageClient
from groundwire._net.target import Target
from groundwire._reader.html import read_html
from groundwire._text.passages import select_passages
from groundwire._types.results import Download
from groundwire.errors import GroundwireError

if TYPE_CHECKING:
    from groundwire._base.addresses import AddressRules

PageContent: TypeAlias = str | int | Download | GroundwireError
"""HTML or plain text, an HTTP status, a whole reply, or an error to raise."""

_SNIPPET_CHARS = 300


class FakePages(dict[str, PageContent]):
    """What each URL holds. It may be changed at any time."""

    def __init__(self, pages: Mapping[str, PageContent]) -> None:
        super().__init__(pages)

        self.requested: list[str] = []
        """The URLs that were downloaded, oldest first."""

    def as_hits(self, query: Query) -> list[Hit]:
        """List the pages that were given as text, each with its passage nearest to the query."""
        hits = []
        for url, content in self.items():
            if isinstance(content, str):
                document = read_html(content, url) if _is_html(content) else None
                snippet = select_passages(
                    document.content if document else content, query.text, _SNIPPET_CHARS
                )
                title, published_at = (document.title, document.published_at) if document else ("", None)
                hits.append(Hit(url=url, title=title, snippet=snippet, published_at=published_at))
        return hits

    def client(self, rules: "AddressRules") -> PageClient:
        """Return a client that gets its pages here, under the usual rules."""
        return _Client(self, rules)


class _Client(PageClient):
    def __init__(self, pages: FakePages, rules: "AddressRules") -> None:
        super().__init__(rules, _resolve_nothing)
        self._pages = pages

    async def send(
        self,
        target: Target,
        method: str,
        headers: Mapping[str, str],
        body: bytes,
        admit: Admit,
        quota: Any,
    ) -> Download:
        admit(await self.check_by_name(target))
        self._pages.requested.append(target.url)
        content = next(
            (page for url, page in self._pages.items() if Target.parse(url).url == target.url), 404
        )
        if isinstance(content, GroundwireError):
            raise content
        if isinstance(content, Download):
            return attrs.evolve(content, url=target.url)
        if isinstance(content, int):
            return Download(url=target.url, status=content)
        kind = "text/html" if _is_html(content) else "text/plain"
        return Download(
            url=target.url, body=content.encode(), headers={"content-type": f"{kind}; charset=utf-8"}
        )


async def _resolve_nothing(name: str) -> list[str]:
    return []


def _is_html(text: str) -> bool:
    return text.lstrip().startswith("<")
