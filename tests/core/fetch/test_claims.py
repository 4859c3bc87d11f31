import asyncio
import json
from contextlib import suppress
from types import SimpleNamespace
from typing import ClassVar

import pytest

from groundwire import BudgetExceeded, ConfigError, Document, GroundwireError, PolicyRefused, Refused
from groundwire.plugin import Download, Fetcher, Spec, hookimpl
from groundwire.testing import ClaimingFetcherContract
from tests.support.sites import PROSE, Clock, article, paths, redirect

CLAIM = r"https?://code\.test(:\d+)?/file/"
SOURCE = "def tide(): return 2"


def offering(*specs):
    return SimpleNamespace(groundwire_fetchers=hookimpl(lambda: specs))


async def from_raw(request):
    raw = await request.gate.get(request.url.replace("code.test", "raw.test").replace("/file/", "/raw/"))
    return Download(url=request.url, status=raw.status, body=raw.body, headers={"content-type": "text/plain"})


@pytest.fixture
def url(site):
    site.page("/file/a", article())
    site.page("/raw/a", SOURCE, "text/plain")
    return f"http://code.test:{site.port}/file/a"


@pytest.fixture
def claiming(open_web):
    def make(get=from_raw, members=(), **settings):
        cls = type("Code", (Fetcher,), {"fetch": staticmethod(get), **dict(members)})
        return open_web(plugins=[offering(Spec("code", cls, claims=CLAIM))], **settings)

    return make


def outcomes(web):
    return [(each.provider, each.outcome) for each in next(web.records()).attempts]


def test_it_is_asked_first_for_its_own_urls_only(claiming, site, url):
    web = claiming()
    page = web.fetch(url)
    assert (page.content, page.url, page.fetcher, paths(site)) == (SOURCE, url, "code", ["/raw/a"])
    assert web.fetch(url).cached
    web.fetch(f"{site.url}/file/a")
    assert outcomes(web) == [("http", "ok")]


def test_its_module_is_imported_only_for_a_claimed_url(open_web, site, url, caplog):
    web = open_web(plugins=[offering(Spec("code", "no_such_module:Code", claims=CLAIM))])
    web.fetch(f"{site.url}/file/a")
    assert not caplog.text
    assert web.fetch(url).content == PROSE
    assert "no_such_module" in caplog.text


def test_a_bad_claim_stops_no_fetch(open_web, url, caplog):
    assert open_web(plugins=[offering(Spec("code", "x:Y", claims="("))]).fetch(url).content == PROSE
    assert "bad claim" in caplog.text


async def decline(_):
    return None


async def crash(_):
    raise KeyError("payload")


async def hang(_):
    await asyncio.sleep(60)


async def ask_for_nothing(request):
    return await request.gate.get(f"{request.url}.json")


@pytest.mark.parametrize(
    ("get", "outcome"),
    [(decline, "declined"), (crash, "outage"), (hang, "timeout"), (ask_for_nothing, "http_error")],
)
def test_whatever_becomes_of_it_the_chain_goes_on(claiming, url, get, outcome):
    web = claiming(get, fetch={"timeout": 3 if get is hang else 30})
    assert web.fetch(url).content == PROSE
    assert outcomes(web) == [("code", outcome), ("http", "ok")]


@pytest.mark.parametrize(("get", "cached"), [(decline, True), (crash, False)])
def test_after_a_failure_it_is_soon_asked_again(claiming, url, get, cached):
    web = claiming(get, clock=(clock := Clock()))
    web.fetch(url)
    clock.now += 301
    assert web.fetch(url).cached is cached


@pytest.mark.parametrize("narrow_first", [True, False])
def test_each_caller_gets_what_their_own_domain_lists_allow(claiming, site, url, narrow_first):
    web = claiming()
    callers = [(web.limited(allowed_domains=["code.test"]), PROSE), (web, SOURCE)]
    for caller, content in (callers if narrow_first else callers[::-1]) * 2:
        assert caller.fetch(url).content == content
    assert sorted(paths(site)) == ["/file/a", "/raw/a"]


def test_its_requests_pass_the_address_rules_and_so_does_a_hit(claiming, site, url):
    assert claiming().fetch(url).content == SOURCE
    narrow = claiming(fetch={"allow_private": [f"code.test:{site.port}"]})
    assert narrow.fetch(url).content == PROSE
    assert paths(site) == ["/raw/a", "/file/a"]


@pytest.mark.parametrize("part", [False, True])
def test_its_requests_and_the_page_itself_pass_robots(claiming, site, url, part):
    async def get(request):
        return await request.gate.send(request.url.replace("/file/", "/raw/"), part=part)

    site.page("/robots.txt", "User-agent: *\nDisallow: /raw/\nDisallow: /file/b", "text/plain")
    web = claiming(get, fetch={"obey_robots": True})
    assert web.fetch(url).content == PROSE
    with pytest.raises(PolicyRefused, match=r"robots\.txt"):
        web.fetch(url.replace("/a", "/b"))
    assert paths(site) == ["/robots.txt", "/file/a"]


async def thrice(request):
    return [await from_raw(request) for _ in range(3)][-1]


def test_its_requests_are_paced_and_share_the_size_cap_but_are_no_redirects(claiming, site, url):
    assert claiming(thrice, fetch={"max_redirects": 0}).fetch(url).content == SOURCE
    slow = claiming(thrice, fetch={"rate_per_host": 0.01})
    slow.fetch(url, fresh=True)
    assert outcomes(slow) == [("code", "timeout"), ("http", "ok")]
    site.page("/raw/a", "x " * 200_000, "text/plain")
    small = claiming(thrice, fetch={"max_mb": 1})
    small.fetch(url, fresh=True)
    assert outcomes(small) == [("code", "too_large"), ("http", "ok")]


def test_each_request_counts_in_the_budget_and_to_decline_is_free(claiming, site, url):
    with pytest.raises(BudgetExceeded):
        claiming(thrice, budget={"calls_per_day": 2}).fetch(url)
    assert paths(site) == ["/raw/a"] * 2
    assert claiming(decline, budget={"calls_per_day": 3}).fetch(url).content == PROSE


def test_what_a_spent_budget_cut_short_is_not_cached(claiming, url):
    async def get(request):
        first = await from_raw(request)
        with suppress(Refused):
            await from_raw(request)
        return first

    claiming(get, budget={"calls_per_day": 1}).fetch(url)
    assert not claiming(get).fetch(url).cached


def test_a_page_got_with_a_key_is_not_shared_with_a_web_without_it(claiming, url):
    claiming(fetchers={"code": {"api_key": "code-0123456789"}}).fetch(url)
    assert not claiming().fetch(url).cached


def test_the_operator_chooses_who_may_claim(claiming, url):
    assert claiming().fetch(url).fetcher == "code"
    assert claiming(fetch={"claims": []}).fetch(url).fetcher == "http"
    with pytest.raises(ConfigError, match="code"):
        claiming(fetch={"claims": ["coed"]}).fetch(url)


def test_one_that_lacks_its_key_is_left_out_unless_it_was_asked_for(claiming, url):
    assert claiming(members={"needs_key": True}).fetch(url).fetcher == "http"
    with pytest.raises(ConfigError, match="needs a key"):
        claiming(members={"needs_key": True}, fetch={"claims": ["code"]}).fetch(url)


def test_a_third_party_claims_only_once_it_is_named(open_web):
    class Service(Fetcher):
        third_party = True

        async def fetch(self, request):
            return Download(url=request.url, document=Document(content=SOURCE))

    plugins, unresolved = [offering(Spec("code", Service, claims="https://code"))], "https://code.example/"
    with pytest.raises(GroundwireError, match="could not be resolved"):
        open_web(plugins=plugins).fetch(unresolved)
    web = open_web(plugins=plugins, fetch={"fetchers": ["http", "code"]})
    web.fetch(unresolved)
    assert outcomes(web) == [("code", "ok")]


def test_no_site_is_asked_where_only_services_are_named(claiming, site, other_site, url):
    web = claiming(fetch={"fetchers": ["jina"]}, fetchers={"jina": {"base_url": other_site.url}})
    with pytest.raises(PolicyRefused, match="no private URL"):
        web.fetch(url)
    assert not site.requests


class Thread(Fetcher):
    async def fetch(self, request):
        reply = await request.gate.get("https://api.forum.example/threads/7")
        match reply.body and json.loads(reply.body):
            case {"posts": [*posts]}:
                return Download(url=request.url, document=Document(content="\n\n".join(posts)))
        return None


class TestThread(ClaimingFetcherContract):
    spec = Spec("thread", Thread, claims=r"https://forum\.example/t/")
    url, text = "https://forum.example/t/7", "First.\n\nSecond."
    pages: ClassVar = {"https://api.forum.example/threads/7": '{"posts": ["First.", "Second."]}'}


class Careless(Fetcher):
    async def fetch(self, request):
        posts = json.loads((await request.gate.get("https://api.forum.example/threads/7")).body)["posts"]
        return Download(url="https://api.forum.example/", document=Document(content="\n\n".join(posts)))


@pytest.mark.parametrize(
    ("test", "complaint"),
    [
        ("test_it_is_asked_first_and_gets_everything_through_the_gate", "the page's URL"),
        ("test_it_claims_no_ordinary_url", "It claims"),
        ("test_the_ordinary_page_is_read_when_the_site_has_changed", "crashed"),
    ],
)
def test_the_suite_catches_a_careless_fetcher(test, complaint):
    suite = type("Suite", (TestThread,), {"spec": Spec("careless", Careless, claims=r".*forum\.example")})
    with pytest.raises(AssertionError, match=complaint):
        getattr(suite(), test)()


@pytest.mark.parametrize("is_stub", [False, True])
def test_a_link_that_leads_to_a_claimed_url_is_handed_over_as_one_call(claiming, site, url, is_stub):
    site.routes["/short"] = redirect(url)
    if is_stub:
        site.page("/short", f'<html><meta http-equiv="refresh" content="0;url={url}">')
    page = claiming(budget={"calls_per_day": 1}).fetch(f"{site.url}/short")
    assert (page.content, page.url, paths(site)) == (SOURCE, url, ["/short", "/raw/a"])


def test_a_link_does_not_share_what_a_claimant_got_nor_lead_it_past_the_rules(claiming, site, url):
    site.routes["/short"], web = redirect(url), claiming()
    assert not any(web.fetch(f"{site.url}/short").cached for _ in range(2))
    with pytest.raises(PolicyRefused):
        web.limited(blocked_domains=["code.test"]).fetch(f"{site.url}/short")
    assert paths(site).count("/raw/a") == 2


def test_a_link_to_a_url_that_its_claimant_declines_keeps_its_fragment(claiming, site, url):
    async def decline(_):
        return None

    site.page("/file/a", f"# Tides\n\n{PROSE}\n\n## Noon\n\nHigh.", "text/plain")
    site.routes["/short"] = redirect(f"{url}#noon")
    assert claiming(decline).fetch(f"{site.url}/short").content == "## Noon\n\nHigh."
