"""A `Web` whose search service, sites and models are all in memory."""

import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

import attrs
import httpx

from groundwire._base.addresses import AddressRules
from groundwire._contracts.hooks import hookimpl
from groundwire._contracts.plugin import Spec
from groundwire._contracts.provider import Capabilities, Hit, ProviderSettings, Query, SearchProvider
from groundwire._net.page_client import Admit, PageClient
from groundwire._net.target import Target
from groundwire._reader.html import read_html
from groundwire._settings.configuration import Recipe
from groundwire._testing.models import ScriptedModel
from groundwire._text.passages import select_passages
from groundwire._types.documents import Document, Download
from groundwire._web.engine import Engine, EngineHandle
from groundwire._web.web import Web
from groundwire.errors import GroundwireError

Hits: TypeAlias = Sequence[Hit] | Mapping[str, Sequence[Hit]] | Callable[[Query], Sequence[Hit]]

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
                page = read_html(content, url) if _is_html(content) else Document(content=content)
                snippet = select_passages(page.content, query.text, _SNIPPET_CHARS)
                hits.append(Hit(url=url, title=page.title, snippet=snippet, published_at=page.published_at))
        return hits


class _FakePageClient(PageClient):
    def __init__(self, pages: FakePages, rules: AddressRules) -> None:
        super().__init__(rules, _resolve_nothing)
        self._pages = pages

    async def send(
        self,
        target: Target,
        method: str,
        headers: Mapping[str, str],
        body: bytes,
        admit: Admit,
        *_: Any,
        **__: Any,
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


class FakeProvider:
    """A plugin that offers one provider. `hits` is a list, a map from queries to lists, or a function."""

    def __init__(self, hits: Hits = (), *, name: str = "fake", usd_per_call: float = 0.0) -> None:
        self.hits, self.name, self._usd_per_call = hits, name, usd_per_call

        self.queries: list[Query] = []
        """What it was asked, oldest first."""

        self.failures: list[GroundwireError] = []
        """Raised one at a time before it answers again."""

    @hookimpl
    def groundwire_search_providers(self) -> list[Spec]:
        answer = self._answer

        class Fake(SearchProvider[ProviderSettings]):
            capabilities = Capabilities(
                plain_text=True, language=True, location=True, usd_per_call=self._usd_per_call
            )

            async def search(self, query: Query) -> Sequence[Hit]:
                return answer(query)

        return [Spec(self.name, Fake, automatic=False)]

    def _answer(self, query: Query) -> Sequence[Hit]:
        self.queries.append(query)
        if self.failures:
            raise self.failures.pop(0)
        if isinstance(self.hits, Mapping):
            return self.hits.get(query.text, ())
        return self.hits(query) if callable(self.hits) else self.hits


class FakeWeb(Web):
    """A `Web` that uses no network, data folder, settings file or environment. All the rest of it is real.

    Args:
        hits: What a search finds, as `FakeProvider` takes it; by default every page.
        pages: What each URL holds. Any other is a 404.
        models: Scripted models for `ask`, by name.
        settings: As `Web` takes them. Nothing is tried again unless `search` or `fetch` sets `retries`.
    """

    def __init__(
        self,
        hits: Hits | None = None,
        pages: Mapping[str, PageContent] | None = None,
        *,
        models: Mapping[str, ScriptedModel] | None = None,
        plugins: Iterable[object] = (),
        clock: Callable[[], float] = time.time,
        **settings: Any,
    ) -> None:
        self.pages = FakePages(pages or {})
        self.provider = FakeProvider(self.pages.as_hits if hits is None else hits)
        scripts = {f"model{number}.invalid": named for number, named in enumerate((models or {}).items())}
        defaults: dict[str, dict[str, Any]] = {
            "search": {"retries": 0},
            "fetch": {"fetchers": ["http"], "rate_per_host": 0, "retries": 0},
            "cache": {"backend": "memory"},
            "records": {"store": "memory"},
            "models": {
                name: {"protocol": "chat", "base_url": f"https://{host}"}
                for host, (name, _) in scripts.items()
            },
        }
        tables = {name: table | settings.get(name, {}) for name, table in defaults.items()}
        arguments = {"providers": [self.provider.name], **settings, **tables}
        recipe = Recipe.of(os.devnull, arguments, reads_environment=False)
        by_host = {host: model for host, (_, model) in scripts.items()}
        engine = partial(_SealedEngine, self.pages, by_host, (self.provider, *plugins), clock)
        self._open(EngineHandle(recipe, engine))


class _SealedEngine(Engine):
    """Both of its ways out, for services and for pages, end in memory."""

    def __init__(self, pages: FakePages, models: Mapping[str, ScriptedModel], *arguments: Any) -> None:
        super().__init__(*arguments)
        self._pages, self._models = pages, models
        vars(self.plugins)["home"] = None
        vars(self)["transport"] = httpx.MockTransport(self._answer)

    def page_client(self, rules: AddressRules, threads: object) -> PageClient:
        return _FakePageClient(self._pages, rules)

    def _answer(self, request: httpx.Request) -> httpx.Response:
        if request.url.host not in self._models:
            raise httpx.ConnectError("a FakeWeb reaches no real service")
        return httpx.Response(200, json=self._models[request.url.host].answer(request.content))
