import asyncio
from types import SimpleNamespace

import pytest

from groundwire import Document
from groundwire.plugin import Download, Fetcher, Reader, ReaderSpec, Spec, hookimpl
from tests.support.sites import Clock, paths, redirect


class Playlist(Reader):
    """Each line after the first is the URL of a part."""

    def read(self, body):
        try:
            parts = [body.part(url) for url in body.text.split()[1:]]
        except Exception:
            return Document(content="The interruption was caught.")
        text = " ".join("?" if part is None else part.decode() for part in parts)
        missing = "A part is missing." if None in parts else None
        return Document(content=f"all {text}" if body.full else text, missing=missing, abridged=True)


SPEC = ReaderSpec("playlist", Playlist, media_types=("text/plain",), markers=(b"#playlist",))
PLUGIN = SimpleNamespace(groundwire_readers=hookimpl(lambda: [SPEC]))


@pytest.fixture
def listing(site):
    for name in "ab":
        site.page(f"/{name}", name.upper(), "text/plain")

    def make(*links, **headers):
        urls = [site.url + link if link.startswith("/") else link for link in links]
        return site.page("/list", " ".join(["#playlist", *urls]), "text/plain", headers=headers)

    return make


def test_parts_are_got_once_and_kept_for_the_full_text(open_web, site, listing):
    web, url = open_web(plugins=[PLUGIN]), listing("/a", "/b", "/a")
    assert web.fetch(url).content == "A B A"
    assert web.fetch(url, full=True).content == "all A B A"
    assert paths(site) == ["/list", "/a", "/b"]
    assert len({seen.headers["user-agent"] for seen in site.requests}) == 1


@pytest.mark.parametrize("options", [{}, {"full": True}, {"find": "A"}, {"query": "A"}, {"start": 1}])
def test_what_is_missing_is_said_in_every_view(open_web, listing, options):
    note = open_web(plugins=[PLUGIN]).fetch(listing("/a", "/gone"), **options).note
    assert "A part is missing." in note
    assert "Use full=true" not in note


def test_the_guard_holds_for_a_part_and_its_redirects(open_web, site, other_site, listing):
    secret = other_site.page("/secret", "secret", "text/plain")
    site.routes["/away"] = redirect(secret)
    assert open_web(plugins=[PLUGIN]).fetch(listing(secret, "/away", "file:///a", "/a")).content == "? ? ? A"
    assert not other_site.requests


@pytest.mark.parametrize("is_limited_first", [True, False])
def test_callers_with_other_domain_lists_do_not_share_the_page(open_web, site, listing, is_limited_first):
    web, url = open_web(plugins=[PLUGIN]), listing(f"http://parts.test:{site.port}/a")
    callers = [(web, "A"), (web.limited(blocked_domains=["parts.test"]), "?")]
    for caller, text in callers[:: -1 if is_limited_first else 1]:
        assert caller.fetch(url).content == text


def test_each_part_counts_in_the_budget(open_web, listing):
    web, url = open_web(plugins=[PLUGIN]), listing("/a", "/b")
    assert web.limited(account="ann", budget={"calls_per_day": 2}).fetch(url).content == "A ?"
    assert web.fetch(url).content == "A B"


def test_robots_and_the_size_cap_hold(open_web, site, listing):
    site.page("/robots.txt", "User-agent: *\nDisallow: /a", "text/plain")
    site.page("/big", "x" * 20_000, "text/plain")
    web = open_web(plugins=[PLUGIN], fetch={"obey_robots": True, "max_mb": 0.01})
    assert web.fetch(listing("/a", "/b", "/big")).content == "? B ?"


def test_there_are_at_most_eight(open_web, site, listing):
    page = open_web(plugins=[PLUGIN]).fetch(listing(*(f"/a?{n}" for n in range(20))))
    assert (page.content.count("A"), len(site.requests)) == (8, 9)


def test_none_is_asked_for_after_a_429(open_web, site, listing):
    site.page("/slow-down", "", status=429)
    assert open_web(plugins=[PLUGIN]).fetch(listing("/slow-down", "/a")).content == "? ?"


def test_a_part_that_hangs_does_not_cost_the_page(open_web, site, listing):
    async def hang(_):
        await asyncio.sleep(1)

    site.routes["/hang"] = hang
    assert (
        open_web(plugins=[PLUGIN], fetch={"timeout": 1}).fetch(listing("/a", "/hang", "/b")).content
        == "A ? ?"
    )


def test_a_page_that_lacks_a_part_is_soon_got_again_whole(open_web, site, listing):
    clock, url = Clock(), listing("/late", ETag='"1"')
    web = open_web(plugins=[PLUGIN], clock=clock)
    assert web.fetch(url).content == "?"
    site.page("/late", "L", "text/plain")
    clock.now += 301
    assert web.fetch(url).content == "L"
    assert not any("if-none-match" in seen.headers for seen in site.requests)


def test_a_part_that_may_not_be_stored_keeps_the_page_out_of_the_cache(open_web, site, listing):
    site.page("/own", "mine", "text/plain", headers={"Cache-Control": "no-store"})
    web, url = open_web(plugins=[PLUGIN]), listing("/own")
    assert [web.fetch(url).cached for _ in range(2)] == [False, False]


def test_no_site_is_asked_for_a_page_that_a_service_got(open_web, site, dns):
    class Service(Fetcher):
        third_party = True

        async def fetch(self, request):
            return Download(url=request.url, body=f"#playlist {site.url}/a".encode())

    dns["public.example"] = ["93.184.216.34"]
    site.page("/a", "A", "text/plain")
    plugin = SimpleNamespace(groundwire_fetchers=hookimpl(lambda: [Spec("service", Service)]))
    web = open_web(plugins=[PLUGIN, plugin], fetch={"fetchers": ["service"]})
    assert (web.fetch("https://public.example/list").content, site.requests) == ("?", [])
