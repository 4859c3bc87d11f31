"""The tests that every fetcher must pass."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any, ClassVar, NoReturn

import attrs

from groundwire._base.urls import host_of
from groundwire._contracts.fetcher import Fetcher, PageRequest
from groundwire._contracts.hooks import hookimpl
from groundwire._contracts.plugin import Spec
from groundwire._testing.fakes import FakeWeb, PageContent
from groundwire._testing.plugins import web_with
from groundwire._testing.services import HttpReply, HttpRequest, LoopbackServer, ServiceContract
from groundwire._types.documents import Download
from groundwire._web.web import Web
from groundwire.errors import AddressRefused, GroundwireError, HttpError, TooLarge, Unreachable

_TITLE = "Tidal power"
_TEXT = "A barrage holds the tide back and lets it out through turbines, twice a day. 潮汐 is énergie."
_HTML = f"<html><head><title>{_TITLE}</title></head><body><p>{_TEXT}</p></body></html>"
_URL = "https://a.example/tides?unit=m%26ft"


class FetcherContract:
    """For a fetcher that gets pages itself. Subclass it as `TestSomething`, and give it `plugin`."""

    plugin: ClassVar[type[Fetcher[Any]]]
    settings: ClassVar[Mapping[str, Any]] = {}

    @contextmanager
    def _site(self, pages: Mapping[str, HttpReply | None]) -> Iterator[tuple[Web, str]]:
        with LoopbackServer(lambda request: pages.get(request.path, HttpReply(404, _HTML))) as site:
            limits = {"max_mb": 1, "rate_per_host": 0, "timeout": 100, "retries": 0}
            fetch = {"fetchers": ["tested"], "allow_private": [site.address], **limits}
            tables = {"tested": self.settings}
            with web_with("groundwire_fetchers", self.plugin, fetch=fetch, fetchers=tables) as web:
                yield web, site.url

    def test_a_page_is_read_and_its_url_is_the_one_after_redirects(self) -> None:
        pages = {"/old": HttpReply(301, "", {"Location": "/new"}), "/new": HttpReply(200, _HTML)}
        with self._site(pages) as (web, site):
            page = web.fetch(f"{site}/old")
        assert _TEXT in page.content, f"The text became {page.content!r}"
        assert page.title == _TITLE, f"The title became {page.title!r}"
        assert page.url == f"{site}/new", f"The URL is {page.url}"

    def test_a_failure_is_never_taken_for_the_page(self) -> None:
        with self._site({"/dropped": None, "/large": HttpReply(200, _HTML * 10_000)}) as (web, site):
            assert _refusal(web, f"{site}/missing", HttpError).status == 404, "The status was lost"
            _refusal(web, f"{site}/dropped", Unreachable)
            _refusal(web, f"{site}/large", TooLarge)

    def test_every_request_passes_the_gate(self) -> None:
        with LoopbackServer(lambda _: HttpReply(200, _HTML)) as other:
            pages = {
                "/away": HttpReply(302, "", {"Location": other.url}),
                "/parts": HttpReply(200, f'{_HTML}<script src="{other.url}/a.js"></script>'),
            }
            with self._site(pages) as (web, site):
                _refusal(web, f"{site}/away", AddressRefused)
                web.fetch(f"{site}/parts")
        assert not other.requests, "An address that is not allowed was asked; use only `request.gate`"


class ServiceFetcherContract(ServiceContract):
    """For a fetcher that hands the URL to a service: give it `plugin`, `errors` and `answer`."""

    plugin: ClassVar[type[Fetcher[Any]]]

    @abstractmethod
    def answer(self, request: HttpRequest, page: Download) -> HttpReply:
        """Return the service's reply for a page with this final URL, status and text."""

    async def _use(self, plugin: Fetcher[Any]) -> Download:
        download = await plugin.fetch(PageRequest(url=_URL, gate=_ClosedGate()))
        assert download, "It declined an ordinary page"
        return download

    def _succeed(self, request: HttpRequest) -> HttpReply:
        return self.answer(request, Download(url=f"{_URL}&moved", body=_TEXT.encode()))

    def test_it_says_that_it_is_a_third_party(self) -> None:
        assert self.plugin.third_party, "Without `third_party = True` it would be given private URLs"

    def test_a_page_is_read_and_its_url_is_the_one_after_redirects(self) -> None:
        download, [request] = self._run(self._succeed, self._use)
        assert "a.example" in f"{request.path} {request.query} {request.body!r}", "The URL was not sent"
        text = download.document.content if download.document else download.body.decode()
        assert _TEXT in text, f"The text became {text!r}"
        assert download.url == f"{_URL}&moved", f"The URL is {download.url}"

    def test_the_sites_error_is_never_taken_for_the_page(self) -> None:
        missing = Download(url=_URL, body=b"No such page", status=404)

        async def status(plugin: Fetcher[Any]) -> int:
            try:
                return (await self._use(plugin)).status
            except HttpError as error:
                return error.status

        found, _ = self._run(lambda request: self.answer(request, missing), status)
        assert found == 404, f"The site's 404 became {found}"


class ClaimingFetcherContract:
    """For a fetcher that claims URLs. Its site is held in memory, so it may have any hosts."""

    spec: ClassVar[Spec]
    settings: ClassVar[Mapping[str, Any]] = {}

    url: ClassVar[str]
    """One that it claims."""

    pages: ClassVar[Mapping[str, PageContent]]
    """All that it asks for to read that URL, as `FakeWeb` takes them."""

    text: ClassVar[str]
    """A piece of what it makes of them."""

    def _web(self, pages: Mapping[str, PageContent]) -> FakeWeb:
        specs = [attrs.evolve(self.spec, name="tested")]
        plugin = SimpleNamespace(groundwire_fetchers=hookimpl(lambda: specs))
        tables = {"tested": self.settings}
        return FakeWeb(pages=pages, plugins=[plugin], fetch={"claims": ["tested"]}, fetchers=tables)

    def test_it_is_asked_first_and_gets_everything_through_the_gate(self) -> None:
        with self._web(self.pages) as web:
            page = web.fetch(self.url, max_chars=1_000_000)
            attempts = next(web.records()).attempts
        assert page.fetcher == "tested", f"It did not give the page: {attempts}"
        assert self.text in page.content, f"The text became {page.content!r}"
        assert host_of(page.url) == host_of(self.url), f"Give the page's URL, not {page.url}"

    def test_it_claims_no_ordinary_url(self) -> None:
        for url in (_URL, "https://a.example/", f"https://a.example/?from={self.url}"):
            assert not re.match(self.spec.claims or "", url), f"It claims {url}"

    def test_the_ordinary_page_is_read_when_the_site_has_changed(self) -> None:
        for other in (403, 404, "", "{}", "[]", "null"):
            headers = {"content-type": "application/json"}
            reply = (
                other if isinstance(other, int) else Download(url="", body=other.encode(), headers=headers)
            )
            with self._web({self.url: _HTML} | {url: reply for url in self.pages if url != self.url}) as web:
                page = web.fetch(self.url)
                errors = [each.error or "" for each in next(web.records()).attempts]
            # For a fetcher that hands on a raw file, any text may be the file.
            assert _TEXT in page.content or page.content.strip("`json\n") == other, (
                f"After {other!r} the text became {page.content!r}"
            )
            assert "failed unexpectedly" not in str(errors), f"After {other!r} it crashed: {errors}"

    def test_a_caller_who_may_reach_only_the_pages_host_gets_a_page(self) -> None:
        others = {
            host for url in self.pages if not f".{host_of(self.url)}".endswith(f".{(host := host_of(url))}")
        }
        with self._web({**self.pages, self.url: _HTML}) as web:
            web.limited(blocked_domains=others).fetch(self.url)
            assert not others & set(map(host_of, web.pages.requested)), "A blocked host was asked"


class _ClosedGate:
    async def get(self, *_: object, **__: object) -> NoReturn:
        raise AssertionError("It uses the gate, so test it with FetcherContract")

    send = get


def _refusal(web: Web, url: str, kind: type[GroundwireError]) -> Any:
    outcome: object
    try:
        outcome = web.fetch(url)
    except GroundwireError as error:
        outcome = error
    assert isinstance(outcome, kind), f"{url} must raise {kind.__name__}, but gave {outcome!r}"
    return outcome
