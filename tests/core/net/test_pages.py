"""The address guard. Every URL and every DNS answer here leads to one of the test's own sockets."""

import asyncio
import gzip
import sys
import zlib
from functools import partial, reduce

import brotli
import pytest
from hypothesis import given, strategies as st

from groundwire import AddressRefused, PolicyRefused, TooLarge, Unreachable
from groundwire._base.addresses import AddressRules
from groundwire._net import page_client as pages
from groundwire._net.inflation import inflater_for
from groundwire._net.target import Target
from tests.support.sites import PROSE, Tripwire, article, paths, proxy_to, redirect, replying

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

LOOPBACK = (
    "127.0.0.1 127.1 2130706433 0x7f.0.0.1 0177.0.0.1 127.0.0.1. LocalHost. [::ffff:127.0.0.1] any.test"
)


@pytest.mark.parametrize("host", LOOPBACK.split())
def test_a_private_address_is_not_even_connected_to(make_web, open_web, site, host):
    with Tripwire() as private:
        url = f"http://{host}:{private.port}/"
        site.routes["/out"] = redirect(url)
        with pytest.raises(AddressRefused, match=r"fetch\.allow_private"):
            make_web().fetch(url)
        with pytest.raises(AddressRefused):
            open_web().fetch(f"{site.url}/out")
        assert not private.touched


async def test_calls_that_share_a_lookup_are_each_refused(make_web, site, dns):
    web = make_web(fetch={"rate_per_host": 0})
    calls = (web.afetch(f"http://any.test:{site.port}/{number}") for number in range(20))
    assert set(map(type, await asyncio.gather(*calls, return_exceptions=True))) == {AddressRefused}
    assert len(list(web.records())) == 20


@pytest.mark.skipif(sys.platform != "linux", reason="needs a second loopback address")
def test_a_name_is_judged_by_the_answer_that_is_connected_to(open_web, site, dns):
    site.page("/", article())
    with Tripwire("127.0.0.2", site.port) as private:
        dns["rebinding.test"] = ["127.0.0.2", "127.0.0.1"]
        assert PROSE in open_web().fetch(f"http://rebinding.test:{site.port}/").content
        dns["rebinding.test"] = ["127.0.0.2"]
        with pytest.raises(AddressRefused):
            open_web().fetch(f"http://rebinding.test:{site.port}/", fresh=True)
        assert not private.touched


def test_the_peer_is_checked_even_if_the_resolver_lets_an_address_through(make_web, site, monkeypatch):
    async def unguarded(self, host, port, family):
        return [{"hostname": host, "host": "127.0.0.1", "port": port, "family": 0, "proto": 0, "flags": 0}]

    monkeypatch.setattr(pages._GuardedResolver, "resolve", unguarded)
    with pytest.raises(AddressRefused):
        make_web().fetch(f"http://any.test:{site.port}/")
    assert not site.requests


def test_an_allowed_names_connection_does_not_serve_another_name(open_web, site):
    site.page("/", article())
    web = open_web(fetch={"allow_private": ["wiki.test"]})
    web.fetch(f"http://wiki.test:{site.port}/")
    with pytest.raises(AddressRefused):
        web.fetch(f"http://evil.test:{site.port}/")
    assert len(site.requests) == 1


@pytest.mark.parametrize(
    "url", ["ftp://any.test/", "data:text/html,hello", "file:///nowhere", "javascript:f()"]
)
def test_only_http_is_followed(open_web, site, url):
    site.routes["/out"] = redirect(url)
    for asked in (url, f"{site.url}/out"):
        with pytest.raises(PolicyRefused, match="Only http and https"):
            open_web().fetch(asked)


def test_a_user_and_password_in_a_url_are_never_sent_shown_or_recorded(open_web, site):
    site.page("/", article())
    site.routes["/old"] = redirect(f"http://them:hunter3@{site.address}/")
    web = open_web()
    page = web.fetch(f"http://me:hunter2@{site.address}/old")
    assert not any("Authorization" in seen.headers for seen in site.requests)
    assert "hunter" not in repr((page, list(web.records())))


def test_a_cookie_goes_back_only_to_its_origin_and_only_within_the_call(open_web, site, other_site):
    site.routes["/"] = redirect("/again", **{"Set-Cookie": "visit=1; Path=/"})
    site.routes["/again"] = redirect(other_site.page("/", article()))
    web = open_web(fetch={"allow_private": ["127.0.0.1"]})
    web.fetch(site.url)
    web.fetch(f"{site.url}/again")
    assert [seen.headers.get("Cookie") for seen in site.requests] == [None, "visit=1", None]
    assert not any("Cookie" in seen.headers for seen in other_site.requests)


@pytest.mark.parametrize(
    "rest",
    [
        b"Content-Length: 9999\r\n\r\nhalf a page",
        b"Transfer-Encoding: chunked\r\n\r\nb\r\nhalf a page\r\n",
        b"Content-Encoding: gzip\r\n\r\n" + gzip.compress(PROSE.encode() * 9)[:-12],
        b"Content-Le",
    ],
    ids=["length", "chunked", "gzip", "head"],
)
def test_a_cut_reply_is_an_error(open_web, rest):
    with replying(b"HTTP/1.1 200 OK\r\n" + rest) as server, pytest.raises(Unreachable, match="cut"):
        open_web(fetch={"allow_private": [server.address]}).fetch(server.url)


def test_raw_bytes_and_long_lines_in_headers_are_tolerated(open_web, site):
    site.page("/café", article())
    head = f"HTTP/1.1 302 Found\r\nLink: {'x' * 20_000}\r\nLocation: {site.url}/café\r\n\r\n"
    with replying(head.encode()) as server:
        page = open_web(fetch={"allow_private": ["127.0.0.1"]}).fetch(server.url)
    assert page.url == f"{site.url}/caf%C3%A9"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_cap_counts_inflated_bytes(open_web, site, pack):
    headers = {"Content-Encoding": "gzip"} if pack is gzip.compress else {}
    web = open_web(fetch={"max_mb": 0.01})
    assert (
        web.fetch(site.page("/a", pack(b"x" * 10_000), "text/plain", headers=headers)).total_chars == 10_000
    )
    with pytest.raises(TooLarge, match=r"fetch\.max_mb"):
        web.fetch(site.page("/b", pack(b"x" * 10_001), "text/plain", headers=headers))


def test_an_unknown_name_and_a_wrong_certificate_are_told_apart(open_web, tls_site):
    tls_site.page("/", article())
    web = open_web(fetch={"allow_private": [tls_site.address]})
    assert PROSE in web.fetch(f"https://secure.test:{tls_site.port}/").content
    with pytest.raises(Unreachable, match=r"certificate of other\.test is not trusted"):
        web.fetch(f"https://other.test:{tls_site.port}/")
    with pytest.raises(Unreachable, match="could not be resolved"):
        web.fetch("https://nowhere.example/")


def test_pages_go_through_the_proxy(make_web, site, tls_site, dns, monkeypatch):
    site.routes["/"] = redirect("https://news.example/safe")
    tls_site.page("/safe", article())
    with proxy_to(site) as plain, proxy_to(tls_site) as tunnel:
        monkeypatch.setenv("HTTP_PROXY", plain.url)
        monkeypatch.setenv("HTTPS_PROXY", tunnel.url)
        assert make_web().fetch("http://news.example/").url == "https://news.example/safe"
    assert plain.heads[0].startswith("GET http://news.example/ ")
    assert tunnel.heads[0].startswith("CONNECT news.example:443 ")


@pytest.mark.parametrize("host", ["127.1", "any.test", "localhost", "unresolved.internal", "wiki"])
def test_a_proxy_does_not_lose_the_guard(make_web, site, dns, monkeypatch, host):
    site.routes["/"] = redirect(f"http://{host}:{site.port}/private")
    with proxy_to(site) as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        with pytest.raises(AddressRefused):
            make_web().fetch("http://news.example/")
    assert paths(site) == ["/"]


def test_a_host_in_no_proxy_is_reached_directly_and_guarded(make_web, open_web, site, monkeypatch):
    url = site.page("/", article())
    with Tripwire() as proxy:
        monkeypatch.setenv("HTTP_PROXY", f"127.0.0.1:{proxy.port}")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1,any.test")
        assert PROSE in open_web().fetch(url).content
        with pytest.raises(AddressRefused):
            make_web().fetch(f"http://any.test:{proxy.port}/")
        assert not proxy.touched


async def test_where_another_connects_every_answer_must_be_permitted():
    async def resolve(name):
        return ["8.8.8.8", "10.0.0.1"]

    with pytest.raises(AddressRefused, match=r"10\.0\.0\.0/8"):
        await pages.PageClient(AddressRules(), resolve).check_by_name(Target.parse("http://mixed.example"))


@pytest.mark.parametrize(
    "lines",
    [
        b"".join(b"X-Header-%d: 1\r\n" % number for number in range(9000)),
        b"X Powered By: tea\r\n",
        b"no colon here\r\n folded\r\n: no name\r\nCaf\xc3\xa9: 1\r\n",
        b"Content-Length : 5\r\n",
        b"Content-Length: 5\r\n",
        b"content-length:5, 5\r\nContent-Length: none\r\n",
        b"Transfer-Encoding: identity\r\n",
        b"X: a\rb\r\nY: c\r\r\n",
        b"Link: %b\r\n" % (b"x" * 200_000),
    ],
    ids=["many", "space", "junk", "space before colon", "length twice", "lengths", "identity", "CR", "long"],
)
@pytest.mark.parametrize("interim", [b"", b"HTTP/1.1 103 Early Hints\r\nA b: c\r\n\r\n"])
def test_headers_that_browsers_take_are_taken(open_web, lines, interim):
    reply = interim + b"HTTP/1.1 200 OK\r\n" + lines + b"Content-Length: 5\r\n\r\nA b:c"
    with replying(reply) as server:
        assert open_web(fetch={"allow_private": [server.address]}).fetch(server.url).content == "A b:c"


@pytest.mark.parametrize(
    "reply",
    [
        b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\nTransfer-Encoding: Chunked\r\n\r\n5\r\nTides\r\n0\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nContent-Length: -1\r\n\r\nTides",
        b"HTTP/1.1  200  OK\r\n\r\nTides",
        b"http/1.0 200\n\nTides",
        b"HTTP/2 200\r\n\r\nTides",
        b"\r\nHTTP/1.1 200 OK\r\nA b: c\r\n\r\nTides",
    ],
    ids=["length and chunks", "bad length", "spaces", "lower case", "version", "blank line"],
)
def test_a_status_line_and_a_framing_that_browsers_take_are_taken(open_web, reply):
    with replying(reply) as server:
        assert open_web(fetch={"allow_private": [server.address]}).fetch(server.url).content == "Tides"


async def test_a_head_may_come_byte_by_byte_on_a_connection_that_is_reused(open_web):
    connections = []

    async def serve(reader, writer):
        connections.append(writer)
        for _ in range(2):
            await reader.readuntil(b"\r\n\r\n")
            for byte in b"HTTP/1.1 200 OK\r\nA b: c\r\nContent-Length: 5\r\n\r\nTides":
                writer.write(bytes([byte]))
                await asyncio.sleep(0.001)
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1") as server:
        address = f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
        web = open_web(fetch={"allow_private": [address]})
        assert [(await web.afetch(f"http://{address}/{n}")).content for n in range(2)] == ["Tides"] * 2
    assert len(connections) == 1


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        (b"HTTP/1.1 200 OK\r\n" + b"X: %b\r\n" % (b"x" * 999) * 300 + b"\r\nTides", "256 KB"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\nContent-Length: 5\r\n\r\nTides", "not valid HTTP"),
        (b"SSH-2.0-server\r\n", "not valid HTTP"),
    ],
    ids=["huge", "two lengths", "another protocol"],
)
def test_a_head_that_browsers_refuse_is_refused(open_web, reply, problem):
    with replying(reply) as server, pytest.raises(Unreachable, match=problem):
        open_web(fetch={"allow_private": [server.address]}).fetch(server.url)


PACKERS = {"br": partial(brotli.compress, quality=1), "zstd": zstd.compress}
ALL_PACKERS = PACKERS | {
    "gzip": gzip.compress,
    "deflate": partial(zlib.compress, wbits=-15),
    "identity": bytes,
}


def stacked(body, codings):
    return reduce(lambda data, coding: ALL_PACKERS[coding](data), codings, body)


@given(st.lists(st.sampled_from(sorted(ALL_PACKERS)), max_size=3), st.binary(min_size=1), st.integers(1, 50))
def test_any_stack_of_codings_is_undone_in_pieces_of_any_size(codings, body, size):
    inflater, packed = inflater_for(", ".join(codings), 10**6), stacked(body * 99, codings)
    pieces = [b"".join(inflater.feed(packed[at : at + size])) for at in range(0, len(packed), size)]
    assert (b"".join(pieces), inflater.is_midway) == (body * 99, False)


@pytest.mark.parametrize(
    ("lines", "codings"),
    [
        (["gzip, br"], ["gzip", "br"]),
        (["zstd", "GZIP"], ["zstd", "gzip"]),
        (["gzip", "gzip"], ["gzip", "gzip"]),
        (["gzip", "gzip"], ["gzip"]),
        (["deflate"], ["gzip"]),
    ],
)
def test_codings_are_undone_however_they_are_listed(open_web, lines, codings):
    head = "".join(f"Content-Encoding: {line}\r\n" for line in lines)
    with replying(f"HTTP/1.1 200 OK\r\n{head}\r\n".encode() + stacked(b"Tides", codings)) as server:
        assert open_web(fetch={"allow_private": [server.address]}).fetch(server.url).content == "Tides"


@pytest.mark.parametrize(
    ("coding", "body", "error", "problem"),
    [
        ("br, gzip", stacked(bytes(2_000_000), ["br", "gzip"]), TooLarge, "max_mb"),
        ("gzip, zstd", zstd.compress(gzip.compress(b"Tides") + bytes(2_000_000)), TooLarge, "max_mb"),
        ("gzip, zstd", zstd.compress(gzip.compress(PROSE.encode())[:-12]), Unreachable, "cut short"),
        ("gzip," * 4, stacked(b"Tides", ["gzip"] * 4), Unreachable, "more than 3 times"),
    ],
    ids=["bomb", "padding between", "cut inside", "too many"],
)
def test_every_layer_is_held_to_the_cap_and_must_be_whole(open_web, site, coding, body, error, problem):
    with pytest.raises(error, match=problem):
        open_web(fetch={"max_mb": 1}).fetch(site.page("/", body, headers={"Content-Encoding": coding}))


@pytest.mark.parametrize("coding", PACKERS)
def test_a_coding_that_was_not_asked_for_is_read_whole_or_not_at_all(open_web, site, coding):
    def fetch(body):
        url = site.page("/", body, "text/plain", headers={"Content-Encoding": coding})
        return open_web().fetch(url, fresh=True, max_chars=10**7)

    text = " ".join(map(str, range(300_000)))
    packed = PACKERS[coding](text.encode())
    assert fetch(packed).content == text
    with pytest.raises(Unreachable, match="cut short"):
        fetch(packed[:-9])
    with pytest.raises(Unreachable, match="damaged"):
        fetch(b"\xff" * 99)
    with pytest.raises(TooLarge, match="max_mb"):
        fetch(PACKERS[coding](bytes(40_000_000)))


@pytest.mark.parametrize("coding", PACKERS)
def test_a_bomb_is_inflated_in_small_steps(coding):
    sizes = list(map(len, inflater_for(coding, 10**9).feed(PACKERS[coding](bytes(20_000_000)))))
    assert sum(sizes) == 20_000_000
    assert max(sizes) < 1_000_000


def test_zstandard_may_come_in_several_frames():
    assert (
        b"".join(inflater_for("zstd", 99).feed(zstd.compress(b"high ") + zstd.compress(b"water")))
        == b"high water"
    )
