"""Which failures are tried again, which go on to the next fetcher, and what the error then says."""

import asyncio
import socket
import struct
from email.utils import formatdate
from types import SimpleNamespace

import pytest
from aiohttp import web as server

from groundwire import (
    BudgetExceeded,
    DeadlineExceeded,
    Document,
    HttpError,
    NoCredit,
    Outage,
    Unreachable,
)
from groundwire._base.retries import Retries
from groundwire.plugin import Download, Fetcher, Spec, hookimpl
from groundwire.testing import FakeWeb
from tests.support.sites import PROSE, RawServer, article, cut_short

URL = "https://news.example/tides"
PAGE = b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nTides"


@pytest.fixture
def waits(monkeypatch):
    """The seconds that each further try was to wait for. Those under ten are skipped."""
    taken, take = [], Retries.take

    def noting(self, retry_after):
        if (wait := take(self, retry_after)) is not None:
            taken.append(wait)
        return wait and (wait if wait >= 10 else 0.001)

    monkeypatch.setattr(Retries, "take", noting)
    return taken


def in_turn(site, *replies):
    """Answer with each status and its headers, or each handler, and from then on with the page."""
    left = list(replies)

    async def handler(request):
        if not left:
            return server.Response(text=article(), content_type="text/html")
        reply = left.pop(0)
        if callable(reply):
            return await reply(request)
        status, headers = reply if isinstance(reply, tuple) else (reply, {})
        return server.Response(status=status, headers=headers, text="No.")

    site.routes["/"] = handler
    return site.url


def fetcher(name, *outcomes, claims=None, **members):
    """Offer one that raises or awaits each of these, and from then on gives a page."""
    left = list(outcomes)

    async def fetch(_, request):
        if not left:
            return Download(url=request.url, document=Document(content="Rendered."))
        if isinstance(outcome := left.pop(0), Exception):
            raise outcome
        return await outcome(request)

    spec = Spec(name, type(name, (Fetcher,), {"fetch": fetch, **members}), claims=claims)
    return SimpleNamespace(groundwire_fetchers=hookimpl(lambda: [spec]))


@pytest.fixture
def trying(open_web, waits):
    def make(*plugins, budget=None, **fetch):
        fetch = {"retries": 2, "allow_private": ["127.0.0.1"], **fetch}
        return open_web(plugins=plugins, fetch=fetch, budget=budget or {})

    return make


def asked(web):
    return [each.provider for each in next(web.records()).attempts]


async def hang(_):
    await asyncio.sleep(60)


@pytest.mark.parametrize("failure", [408, 429, 500, 502, 503, 504, 522, cut_short])
def test_a_passing_failure_is_tried_again_before_the_next_fetcher(trying, site, waits, failure):
    web = trying(fetcher("second"), fetchers=["http", "second"])
    assert web.fetch(in_turn(site, failure, failure)).content == PROSE
    assert (asked(web), len(site.requests)) == (["http"] * 3, 3)
    assert 0.25 <= waits[0] <= 0.375 < 0.5 <= waits[1] <= 0.75


@pytest.mark.parametrize("is_abrupt", [True, False])
def test_each_try_after_a_reset_is_one_request_and_is_recorded(trying, is_abrupt):
    def respond(_, connection):
        if len(raw.heads) > 2:
            connection.sendall(PAGE)
        elif is_abrupt:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            connection.close()

    with RawServer(respond) as raw:
        assert (web := trying()).fetch(raw.url).content == "Tides"
    assert asked(web) == ["http"] * 3


def test_a_pooled_connection_that_the_server_has_dropped_is_no_failure(trying):
    def respond(_, connection):
        connection.sendall(PAGE)
        connection.recv(1000)

    with RawServer(respond) as raw:
        web = trying(retries=0)
        assert [web.fetch(f"{raw.url}/{n}").content for n in range(3)] == ["Tides"] * 3


def test_retry_after_is_obeyed_in_seconds_and_as_a_date(trying, site, waits):
    dated = {"Date": formatdate(1e9, usegmt=True), "Retry-After": formatdate(1e9 + 4, usegmt=True)}
    trying().fetch(in_turn(site, (429, {"Retry-After": "3"}), (503, dated)))
    assert waits == [3, 4]


def test_the_wait_is_really_kept(open_web, site):
    web = open_web(fetch={"retries": 1})
    web.fetch(in_turn(site, (429, {"Retry-After": "1"})))
    first, second = next(web.records()).attempts
    assert (second.started_at - first.started_at).total_seconds() >= 1


def test_a_wait_past_the_deadline_is_not_begun_but_stated(trying, site):
    with pytest.raises(HttpError, match=r"429.* wait of 120 s.*fetch\.fetchers") as raised:
        trying().fetch(in_turn(site, (429, {"Retry-After": "120"})))
    assert (raised.value.retry_after, len(site.requests)) == (120, 1)


def test_the_next_fetcher_need_not_sit_out_a_long_wait(trying, site):
    web = trying(fetcher("second"), fetchers=["http", "second"])
    assert web.fetch(in_turn(site, (503, {"Retry-After": "20"}))).fetcher == "second"


async def through_the_gate(request):
    return await request.gate.get(request.url)


def test_a_wait_that_a_claiming_fetcher_was_told_binds_the_ordinary_one(trying, site):
    web = trying(fetcher("site", through_the_gate, claims="http"), retries=0)
    assert web.fetch(in_turn(site, (429, {"Retry-After": "1"}))).content == PROSE
    assert (next(web.records()).attempts[1].seconds > 0.5, len(site.requests)) == (True, 2)


def test_a_long_wait_binds_the_next_fetcher_that_would_ask_the_site_from_here(trying, site):
    web = trying(fetcher("second", through_the_gate), fetchers=["http", "second"])
    with pytest.raises(HttpError, match="wait of 120 s"):
        web.fetch(in_turn(site, (429, {"Retry-After": "120"})))
    assert len(site.requests) == 1


def test_the_wait_that_a_frame_asks_for_is_obeyed(trying, site):
    in_turn(site, (429, {"Retry-After": "120"}))
    with pytest.raises(HttpError, match=r"in a frame.*wait of 120 s"):
        trying().fetch(site.page("/outer", '<html><iframe src="/"></iframe>'))
    assert len(site.requests) == 2


@pytest.mark.parametrize(
    ("failure", "tries"),
    [
        (401, 1),
        (402, 1),
        (403, 1),
        (406, 1),
        (451, 1),
        (501, 1),
        (999, 1),
        (429, 3),
        (503, 3),
        (cut_short, 3),
    ],
)
def test_a_block_goes_on_to_the_next_fetcher(trying, site, failure, tries):
    web = trying(fetcher("second"), fetchers=["http", "second"])
    assert web.fetch(in_turn(site, *[failure] * 9)).content == "Rendered."
    assert asked(web) == ["http"] * tries + ["second"]


@pytest.mark.parametrize("failure", [400, 404, 410, (401, {"WWW-Authenticate": "Basic"})])
def test_what_any_client_would_get_ends_the_chain(trying, site, failure):
    web = trying(fetcher("second"), fetchers=["http", "second"])
    with pytest.raises(HttpError) as raised:
        web.fetch(in_turn(site, failure))
    assert asked(web) == ["http"]
    assert "tried" not in str(raised.value)


def test_an_unknown_name_ends_the_chain(trying):
    web = trying(fetcher("second", third_party=True), fetchers=["http", "second"])
    with pytest.raises(Unreachable, match="resolved"):
        web.fetch("https://wiki.acme.example/")
    assert asked(web) == ["http"]


def test_the_error_says_what_was_tried(trying, site):
    async def same(request):
        return await request.gate.get(request.url)

    plugins = fetcher("paid", NoCredit("has no credit left")), fetcher("last", same)
    with pytest.raises(HttpError) as raised:
        trying(*plugins, fetchers=["http", "paid", "last"]).fetch(in_turn(site, 503, 503, 503, 403))
    assert str(raised.value) == (
        "127.0.0.1 answered HTTP 503 Service Unavailable. Try again later, or another source. "
        "It was tried 3 times. paid has no credit left. With last: 127.0.0.1 answered HTTP 403 Forbidden. "
        "The site does not let this client in; try another source."
    )


def test_each_try_needs_room_in_the_budget(trying, site):
    with pytest.raises(BudgetExceeded, match=r"calls_per_day.*Before that: .*502"):
        trying(budget={"calls_per_day": 2}).fetch(in_turn(site, 502, 502))
    assert len(site.requests) == 2


def test_a_try_that_hangs_does_not_hide_the_one_before(trying, site):
    with pytest.raises(DeadlineExceeded, match=r"fetch\.timeout.*Before that: .*502"):
        trying(timeout=2).fetch(in_turn(site, 502, hang))


def test_a_service_is_asked_again_only_after_the_others(waits):
    service = fetcher("service", Outage("is down"), third_party=True)
    with FakeWeb(
        pages={URL: 403}, plugins=[service], fetch={"fetchers": ["service", "http"], "retries": 1}
    ) as web:
        assert web.fetch(URL).content == "Rendered."
        assert asked(web) == ["service", "http", "service"]


@pytest.mark.parametrize(("outcome", "usd"), [(hang, 0.01), (Unreachable("It could not get the page."), 0)])
def test_a_service_that_hangs_or_lacks_the_page_leaves_it_to_the_next(outcome, usd):
    service = fetcher("service", outcome, third_party=True, usd_per_call=0.01)
    fetch = {"fetchers": ["service", "http"], "timeout": 3}
    with FakeWeb(pages={URL: PROSE}, plugins=[service], fetch=fetch) as web:
        assert (web.fetch(URL).fetcher, next(web.records()).usd) == ("http", usd)


def test_a_sites_error_is_not_bought_twice(trying):
    async def down(request):
        return Download(url=request.url, status=503)

    web = trying(fetcher("service", down, third_party=True, usd_per_call=0.01), fetchers=["service"])
    with pytest.raises(HttpError):
        web.fetch(URL)
    assert asked(web) == ["service"]


def test_the_waits_grow_up_to_a_limit_and_the_tries_end():
    retries = Retries(9)
    *waits, last = (retries.take(None) for _ in range(10))
    assert last is None
    assert waits[:6] == sorted(waits[:6])
    assert 8 <= waits[-1] <= 12
