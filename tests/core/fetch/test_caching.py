import asyncio
import threading
from email.utils import formatdate

import pytest
from aiohttp import web as server

from groundwire import AddressRefused, Document, NotCached, Page, PolicyRefused
from groundwire._fetch.cached_page import CachedPage, RecentPages
from tests.support.sites import PROSE, Clock, article, long_article, paths, redirect

DAY = 86400


def test_a_hit_is_the_same_text_with_its_first_time_in_any_web(open_web, site):
    head = '<meta property="article:published_time" content="2024-03-01T00:30:00+09:00">'
    url, clock = site.page("/", article(head=head)), Clock()
    first = open_web(clock=clock).fetch(url)
    clock.now += DAY - 1
    hit = open_web(clock=clock).fetch(f"{url}#top")
    assert (hit.cached, hit.text, hit.retrieved_at) == (True, first.text, first.retrieved_at)
    assert not open_web(clock=clock).fetch(url, fresh=True).cached


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({}, DAY),
        ({"Cache-Control": "public, max-age=31536000"}, DAY),
        ({"Cache-Control": 'Max-Age="60"'}, 60),
        ({"Cache-Control": "max-age=600, s-maxage=60"}, 60),
        ({"Cache-Control": "max-age=100", "Age": "40"}, 60),
        ({"Cache-Control": 'private="set-cookie", max-age=60'}, 60),
        ({"Date": formatdate(1e9, usegmt=True), "Expires": formatdate(1e9 + 60, usegmt=True)}, 60),
        ({"Expires": "0"}, 0),
        ({"Cache-Control": "max-age=soon"}, 0),
        ({"Cache-Control": "no-cache"}, 0),
        ({"Pragma": "no-cache"}, 0),
        ({"Vary": "*"}, 0),
    ],
)
def test_a_page_is_fresh_for_a_day_or_as_its_headers_say(open_web, site, headers, seconds):
    url, clock = site.page("/", article(), headers=headers), Clock()
    web = open_web(clock=clock)
    web.fetch(url)
    if seconds:
        clock.now += seconds - 1
        assert web.fetch(url).cached
        clock.now += 1
    assert not web.fetch(url).cached


@pytest.mark.parametrize("directive", ["no-store", "private, max-age=600"])
def test_what_may_not_be_stored_is_not_even_there_offline(open_web, site, directive):
    site.page("/public", article())
    site.routes["/via"] = redirect("/public", **{"Cache-Control": directive})
    for url in (site.page("/", article(), headers={"Cache-Control": directive}), f"{site.url}/via"):
        open_web().fetch(url)
        with pytest.raises(NotCached):
            open_web(cache={"offline": True}).fetch(url)


@pytest.mark.parametrize(
    ("validator", "condition"), [("ETag", "If-None-Match"), ("Last-Modified", "If-Modified-Since")]
)
def test_a_stale_page_is_revalidated(open_web, site, validator, condition):
    now, statuses = {"version": "one"}, []

    async def handler(request):
        statuses.append(304 if request.headers.get(condition) == now["version"] else 200)
        if statuses[-1] == 304:
            return server.Response(status=304)
        return server.Response(
            text=now["version"], headers={validator: now["version"], "Cache-Control": "max-age=60"}
        )

    site.routes |= {"/": redirect("/page"), "/page": handler}
    clock = Clock()
    web = open_web(clock=clock)
    first = web.fetch(site.url)
    clock.now += 61
    confirmed = web.fetch(site.url)
    assert (confirmed.content, confirmed.retrieved_at > first.retrieved_at) == ("one", True)
    assert web.fetch(site.url).cached
    now["version"] = "two"
    clock.now += 61
    assert web.fetch(site.url).content == "two"
    assert statuses == [200, 304, 200]
    assert not any(condition in seen.headers for seen in site.requests if seen.path == "/")


def test_without_live_fetching_only_the_cache_answers(open_web, site):
    held = site.page("/held", article(), headers={"Cache-Control": "max-age=0"})
    open_web().fetch(held)
    for access in (open_web(cache={"offline": True}), open_web().limited(live_fetch=False)):
        assert access.fetch(held).cached
        with pytest.raises(NotCached, match="does not hold"):
            access.fetch(site.page("/new", article()))
        with pytest.raises(NotCached):
            access.fetch(held, fresh=True)
    assert paths(site) == ["/held"]


def test_a_hit_passes_the_callers_own_domain_rules_at_every_hop(open_web, site):
    site.page("/page", article(PROSE * 99))
    site.routes |= {"/": redirect(f"http://middle.test:{site.port}/on"), "/on": redirect(f"{site.url}/page")}
    web = open_web()
    start = web.fetch(site.url).next_start
    for narrow in (web.limited(blocked_domains=["middle.test"]), web.limited(allowed_domains=["127.0.0.1"])):
        for options in ({}, {"start": start}):
            with pytest.raises(PolicyRefused, match=r"middle\.test"):
                narrow.fetch(site.url, **options)
    assert web.fetch(site.url).cached
    assert len(site.requests) == 3


def test_a_hit_passes_the_callers_own_address_rules(make_web, open_web, site):
    site.page("/", article())
    url = f"http://wiki.test:{site.port}/"
    open_web().fetch(url)
    with pytest.raises(AddressRefused):
        make_web().fetch(url)
    with pytest.raises(NotCached):
        make_web(cache={"offline": True}).fetch(url)
    assert open_web().fetch(url).cached


def held_redirect(site):
    """Serve a redirect to a page on another host, once the returned event is set."""
    release = threading.Event()

    async def handler(request):
        await asyncio.to_thread(release.wait)
        return await redirect(f"http://other.test:{site.port}/page")(request)

    site.routes["/"] = handler
    site.page("/page", article())
    return release


async def in_one_flight(site, release, leader, *followers):
    calls = [asyncio.create_task(leader.afetch(site.url))]
    while not site.requests:  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    calls += [asyncio.create_task(follower.afetch(site.url)) for follower in followers]
    await asyncio.sleep(0)
    # A later call that has gone all the way has left the followers behind it, waiting in the flight.
    for follower in followers:
        await follower.afetch(site.page("/later", article()), fresh=True)
    site.requests[:] = [request for request in site.requests if request.path != "/later"]
    assert not any(call.done() for call in calls)
    release.set()
    return await asyncio.gather(*calls, return_exceptions=True)


async def test_identical_calls_in_flight_share_one_download(open_web, site):
    web = open_web()
    pages = await in_one_flight(site, held_redirect(site), *[web] * 10, open_web())
    assert {page.content for page in pages} == {PROSE}
    assert paths(site) == ["/", "/page"]


@pytest.mark.parametrize("narrow_leads", [True, False])
async def test_a_shared_flight_neither_widens_nor_narrows_anyone(open_web, site, narrow_leads):
    web = open_web()
    callers = {web.limited(blocked_domains=["other.test"]): PolicyRefused, web: Page}
    order = list(callers)[:: 1 if narrow_leads else -1]
    outcomes = await in_one_flight(site, held_redirect(site), *order)
    assert list(map(type, outcomes)) == [callers[caller] for caller in order]


def test_the_copies_for_paging_are_bounded():
    recent = RecentPages(Clock())
    for key in range(5):
        entry = CachedPage.of(Document(content="x" * 20_000_000), "url", "http", None)
        recent.put(key, entry)
        recent.put(("also", key), entry)
    assert [key for key in range(5) if recent.get(key)] == [3, 4]


def test_paging_goes_on_under_the_url_that_was_shown(open_web, site):
    site.routes["/old"] = redirect(site.page("/new", long_article(20_000)))
    web = open_web()
    first = web.fetch(f"{site.url}/old")
    site.page("/new", article("It has been rewritten."))
    rest = web.fetch(first.url, start=first.next_start, max_chars=20_000)
    assert len(first.content + rest.content) == first.total_chars
    assert paths(site) == ["/old", "/new"]


@pytest.mark.parametrize("backend", ["memory", "sqlite"])
def test_a_page_too_large_for_the_cache_is_downloaded_once_while_fresh(open_web, site, backend):
    url = site.page(
        "/", "Tides.\n" * 40_000 + "Heron.", "text/plain", headers={"Cache-Control": "max-age=60"}
    )
    clock = Clock()
    web = open_web(clock=clock, cache={"backend": backend, "max_mb": 1})
    assert [web.fetch(url, find="heron").cached for _ in range(3)] == [False, True, True]
    assert web.limited(live_fetch=False).fetch(url).cached
    assert len(site.requests) == 1
    clock.now += 60
    assert not web.fetch(url).cached
    site.page("/", article(), headers={"Cache-Control": "no-store"})
    assert [web.fetch(url, fresh=fresh).content for fresh in (True, False)] == [PROSE, PROSE]
