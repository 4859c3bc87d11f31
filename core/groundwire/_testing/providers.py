"""The tests that every search provider must pass."""

import asyncio
import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import aclosing
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import attrs

from groundwire._contracts.provider import Capabilities, Found, Hit, Query, SearchProvider
from groundwire._search.filters import fit
from groundwire._testing.plugins import make_plugin, web_with
from groundwire._testing.services import HttpReply, HttpRequest, LoopbackServer, ServiceContract
from groundwire._types.options import Location

_QUERY = Query("tidal power")
_HITS = (
    Hit(
        url="https://a.example/tides?unit=m%26ft&page=2",
        title="Tidal power & its cost",
        snippet="How tidal power works.",
        published_at=datetime(2024, 3, 4, 9, 30, tzinfo=UTC),
    ),
    Hit(url="https://b.example/%E6%BD%AE", title="潮汐发电", snippet="Tidal power: 潮汐 и énergie 🌊"),
    Hit(url="http://c.example/", title="Barrages", snippet="A barrage gives tidal power."),
)
_MALFORMED: tuple[object, ...] = (None, "text", {}, {"url": None, "link": 7})


async def _search(query: Query, provider: SearchProvider[Any]) -> list[Hit]:
    found = await provider.search(fit(query, provider))
    return list(found.hits if isinstance(found, Found) else found)


class ProviderContract(ServiceContract):
    """The tests of a provider. Subclass it as `TestSomething`, with `plugin`, `errors` and `answer`."""

    plugin: ClassVar[type[SearchProvider[Any]]]

    gives_dates: ClassVar[bool] = True
    """False for a service whose hits have no date."""

    @abstractmethod
    def answer(self, request: HttpRequest, hits: Sequence[Hit]) -> HttpReply:
        """Return the reply in which the service lists these hits. It may check the request with `assert`."""

    async def _use(self, plugin: Any) -> list[Hit]:
        return await _search(_QUERY, plugin)

    def _succeed(self, request: HttpRequest) -> HttpReply:
        return self.answer(request, _HITS)

    def _sent(self, query: Query) -> str:
        """Return all that one search sends, but for the headers that follow from the rest."""
        _, requests = self._run(self._succeed, partial(_search, query))
        assert len(requests) == 1, f"One search made {len(requests)} requests"
        [request] = requests
        is_json = "json" in request.headers.get("Content-Type", "")
        headers = [pair for pair in request.headers.items() if pair[0].lower().startswith("x-")]
        sent = [request.path, request.query, headers, request.json if is_json else request.body.decode()]
        return json.dumps(sent, ensure_ascii=False)

    def _built(self) -> SearchProvider[Any]:
        return make_plugin(self.plugin, **self._settings(), base_url="http://127.0.0.1")

    def test_hits_come_back_whole_and_in_order(self) -> None:
        hits, _ = self._run(self._succeed, self._use)
        undated = [attrs.evolve(hit, published_at=None) for hit in (*hits, *_HITS)]
        assert undated[: len(hits)] == undated[len(hits) :], f"{_HITS} came back as {hits}"

    def test_dates_are_aware_and_never_made_up(self) -> None:
        hits, _ = self._run(self._succeed, self._use)
        first, *others = (hit.published_at for hit in hits)
        assert not any(others), f"Hits without a date were given {others}"
        if not self.gives_dates:
            assert first is None, "A hit has a date, though `gives_dates` is false"
            return
        assert first, "A hit lost its date; set `gives_dates = False` if the service has none"
        assert first.tzinfo, "A date has no time zone"
        assert first in (_HITS[0].published_at, datetime(2024, 3, 4, tzinfo=first.tzinfo)), (
            f"Wrong date {first}"
        )

    def test_no_hits_is_a_success(self) -> None:
        hits, _ = self._run(lambda request: self.answer(request, ()), self._use)
        assert not hits, f"No hits came back as {hits}"

    def test_a_malformed_hit_does_not_lose_the_rest(self) -> None:
        def respond(request: HttpRequest) -> HttpReply:
            reply = self._succeed(request)
            return attrs.evolve(reply, body=_with_malformed_hits(reply.body))

        hits, _ = self._run(respond, self._use)
        assert [hit.url for hit in hits] == [hit.url for hit in _HITS], f"The hits became {hits}"

    def test_the_query_arrives_as_it_was_written(self) -> None:
        text = "c++ & c# 100% a=b/c? 潮汐"
        assert text in (sent := self._sent(Query(text))), f"{text!r} is not in {sent}"

    def test_each_declared_filter_is_sent(self) -> None:
        plain, provider = self._sent(_QUERY), self._built()
        for name, value in _filters(provider.capabilities).items():
            query = attrs.evolve(_QUERY, **{name: value})
            if getattr(fit(query, provider), name) is not None:
                assert self._sent(query) != plain, f"{name} is in `capabilities`, but changes no request"

    def test_page_text_comes_if_it_is_declared_and_wanted(self) -> None:
        pages = [attrs.evolve(hit, text=f"# {hit.title}\n\nThe whole page.") for hit in _HITS]
        for wanted in (False, True):
            search = partial(_search, attrs.evolve(_QUERY, page_text=wanted))
            hits, _ = self._run(lambda request: self.answer(request, pages), search)
            is_due = wanted and self._built().capabilities.page_text
            texts, expected = [hit.text for hit in hits], [page.text if is_due else None for page in pages]
            assert texts == expected, f"With page_text={wanted}, the pages' texts came back as {texts}"

    def test_the_service_takes_all_that_is_declared_at_once(self) -> None:
        provider = self._built()
        can, many = provider.capabilities, tuple(f"site{number}.example" for number in range(100))
        longest = attrs.evolve(Query("tidal 潮汐 " * 2000, **_filters(can)), count=100)
        for allowed in ((), many[: can.allowed_domains]):
            query = attrs.evolve(longest, allowed_domains=allowed, blocked_domains=many)
            hits, _ = self._run(self._succeed, partial(_search, query))
            assert hits, "The largest request that `capabilities` allows found nothing"
            assert provider.price(fit(query, provider)) >= provider.price(_QUERY) >= 0, "The price is wrong"

    def test_it_serves_a_web(self) -> None:
        with LoopbackServer(self._succeed) as server:
            table = {**self._settings(), "base_url": server.url}
            with web_with("groundwire_search_providers", self.plugin, providers={"tested": table}) as web:
                results = web.search(_QUERY.text)
        assert [source.url for source in results] == [hit.url for hit in _HITS], f"The results are {results}"


class LocalProviderContract(ABC):
    """The tests of a provider that searches this machine. Give a subclass `plugin` and `store`."""

    plugin: ClassVar[type[SearchProvider[Any]]]

    @abstractmethod
    def store(self, folder: Path, pages: Sequence[Hit]) -> Mapping[str, Any]:
        """Store these titles and texts under the folder, and return the settings that find them."""

    def _check(self, folder: Path, text: str, expected: Sequence[Hit]) -> None:
        async def main() -> None:
            async with aclosing(make_plugin(self.plugin, **settings)) as provider:
                assert provider.capabilities.local, "`capabilities` does not say that it is local"
                hits = await _search(Query(text), provider)
                assert {hit.title for hit in hits} == {hit.title for hit in expected}, f"Found {hits}"
                for hit in hits:
                    assert await provider.open(hit.url), f"Its own hit {hit.url} does not open"
                for url in (private.as_uri(), f"{pages.as_uri()}/../{private.name}", "https://a.example/"):
                    assert await provider.open(url) is None, f"It opens {url}, which is not its own"

        pages, private = folder / "pages", folder / "private.txt"
        pages.mkdir()
        private.write_text(text, encoding="utf-8")
        settings = self.store(pages, _HITS)
        asyncio.run(main())

    def test_it_finds_and_opens_its_own_pages_and_no_other(self, tmp_path: Path) -> None:
        self._check(tmp_path, _QUERY.text, _HITS)

    def test_no_hits_is_a_success(self, tmp_path: Path) -> None:
        self._check(tmp_path, "zygomorphic", ())


def _filters(can: Capabilities) -> dict[str, Any]:
    """Return a value for each filter that is declared."""
    values = {
        "count": can.max_count and 1,
        "freshness_days": 3 if can.freshness == "days" else next(iter(can.freshness), None),
        "allowed_domains": can.allowed_domains and ("a.example",),
        "blocked_domains": can.blocked_domains and ("z.example",),
        "language": can.language and "de",
        "location": can.location and Location(country="DE", city="Berlin"),
    }
    return {name: value for name, value in values.items() if value}


def _with_malformed_hits(body: object) -> object:
    """Spoil the list that holds the hits, wherever it is in the body."""
    if isinstance(body, dict):
        return {name: _with_malformed_hits(value) for name, value in body.items()}
    if not isinstance(body, list):
        return body
    if any(isinstance(row, dict) and _HITS[0].url in row.values() for row in body):
        return [body[0], *_MALFORMED, *body[1:]]
    return [_with_malformed_hits(item) for item in body]
