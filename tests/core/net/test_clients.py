import asyncio
import gzip
import logging
import zlib

import httpx
import pytest
from aiohttp import web
from yarl import URL

from groundwire import ConfigError
from groundwire._net.wire import Proxies
from groundwire.plugin import service_client
from tests.support.sites import Tripwire, cut_short, gzip_bomb, paths, proxy_to, redirect, replying, streaming

TEXT = b"tide tables " * 100_000


@pytest.fixture
async def client():
    async with service_client() as made:
        yield made


async def plainly(client, url):
    return await client.request("GET", url)


async def in_full(client, url):
    return await client.get(url, params={"page": 1})


either_way = pytest.mark.parametrize("get", [plainly, in_full])


async def test_a_request_arrives_as_it_was_given(client, site):
    url = site.page("/search", '{"ok": true}', "application/json")
    reply = await client.request(
        "POST", f"{url}?q=a%2Bb", headers={"X-Key": "k"}, content=b"{}", auth=("é", "p")
    )
    assert (reply.raise_for_status().json(), reply.request.headers["x-key"]) == ({"ok": True}, "k")
    assert await reply.aread() == reply.content
    [seen] = site.requests
    assert (seen.query, seen.body, seen.headers["Authorization"]) == ({"q": "a+b"}, b"{}", "Basic w6k6cA==")
    assert seen.headers["User-Agent"].startswith("groundwire/")


@pytest.mark.parametrize("rest", ["/s?q=a%2Bb&n=1,2", '/é?q=潮 "<>"&r={a|b}^`[\\]#part', "/s#no?query"])
async def test_a_url_is_sent_and_reported_as_httpx_spells_it(client, rest):
    with replying(b"HTTP/1.1 204 No Content\r\n\r\n") as server:
        reply = await plainly(client, server.url + rest)
    assert reply.url == httpx.URL(server.url + rest)
    assert server.heads[0].split()[1] == reply.url.raw_path.decode()


@either_way
async def test_it_keeps_no_cookie_follows_no_redirect_and_logs_no_url(
    client, site, get, caplog, tmp_path, monkeypatch
):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password secret")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    caplog.set_level(logging.DEBUG, "httpx")
    site.routes["/old"] = redirect("/new", **{"Set-Cookie": "visit=1"})
    assert [(await get(client, f"{site.url}/old")).status_code for _ in range(2)] == [302, 302]
    assert paths(site) == ["/old", "/old"]
    assert not {"Cookie", "Authorization"} & set(site.requests[1].headers)
    assert "/old" not in caplog.text


@either_way
@pytest.mark.parametrize(
    ("coding", "body"),
    [
        ("gzip", gzip.compress(TEXT)),
        ("GZIP", gzip.compress(TEXT[:9]) + gzip.compress(TEXT[9:]) + b"\0\0"),
        ("deflate", zlib.compress(TEXT)),
        ("deflate", zlib.compress(TEXT, wbits=-15)),
        ("identity", TEXT),
    ],
    ids=["gzip", "members", "zlib", "raw", "identity"],
)
async def test_bodies_are_inflated(client, site, get, coding, body):
    assert (await get(client, site.page("/", body, headers={"Content-Encoding": coding}))).content == TEXT


@either_way
@pytest.mark.parametrize(
    ("body", "why"),
    [
        (gzip_bomb(100), "larger than 64 MB"),
        (gzip.compress(TEXT)[:-20], "cut short"),
        (b"plain text", "damaged"),
    ],
    ids=["bomb", "cut", "damaged"],
)
async def test_a_bad_compressed_body_is_an_httpx_error(client, site, get, body, why):
    with pytest.raises(httpx.HTTPError, match=why):
        await get(client, site.page("/", body, headers={"Content-Encoding": "gzip"}))


@either_way
async def test_failures_are_httpx_errors_that_quote_no_url(client, site, get):
    site.routes["/cut"] = cut_short
    with replying(b"nonsense\r\n\r\n") as garbled, replying(b"") as silent:
        for url in (f"{site.url}/cut", garbled.url, silent.url, "ftp://127.0.0.1"):
            with pytest.raises(httpx.TransportError) as raised:
                await get(client, f"{url}?key=hunter2")
            assert "hunter2" not in str(raised.value)


async def test_a_timeout_applies_only_when_given(client):
    assert client.timeout.read is None
    with Tripwire() as deaf, pytest.raises(httpx.ReadTimeout):
        await client.get(f"http://127.0.0.1:{deaf.port}", timeout=httpx.Timeout(0.05, connect=30))


async def test_events_stream_before_the_reply_ends(client, site):
    site.routes["/events"] = streaming(lambda: [b"data: first\n\n", b"data: never\n\n"], pause=600)
    async with client.stream("POST", f"{site.url}/events", json={}) as reply:
        assert await anext(reply.aiter_lines()) == "data: first"


async def test_hundreds_are_in_flight_at_once_and_their_connections_are_reused(client, site):
    everyone, ports = asyncio.Barrier(200), set()

    async def handler(request):
        ports.add(request.transport.get_extra_info("peername"))
        await everyone.wait()
        return web.Response()

    site.routes["/"] = handler
    for _ in range(2):
        await asyncio.gather(*(client.get(site.url) for _ in range(200)))
    assert len(ports) == 200


async def test_certificates_are_checked_against_ssl_cert_file(tls_site, monkeypatch):
    url = tls_site.page("/", "safe")
    async with service_client() as client:
        assert (await client.get(url)).text == "safe"
    monkeypatch.delenv("SSL_CERT_FILE")
    async with service_client() as client:
        with pytest.raises(httpx.ConnectError, match="not trusted"):
            await client.get(url)


async def test_the_proxy_gets_its_password_and_the_service_does_not(tls_site, monkeypatch):
    with proxy_to(tls_site) as proxy:
        monkeypatch.setenv("HTTPS_PROXY", f"http://me:secret@{proxy.address}")
        async with service_client() as client:
            assert (await client.get(tls_site.page("/", "safe"))).text == "safe"
    assert "Proxy-Authorization: Basic bWU6c2VjcmV0" in proxy.heads[0]
    assert "Proxy-Authorization" not in tls_site.requests[0].headers


@pytest.mark.parametrize(
    ("no_proxy", "url", "exempt"),
    [
        ("", "http://a.example", False),
        ("*", "http://a.example", True),
        ("other, .A.example", "http://api.a.example", True),
        ("a.example", "http://nota.example", False),
        ("a.example:81", "http://a.example:81", True),
        ("a.example:81", "http://a.example", False),
        ("10.0.0.0/8", "http://10.1.1.1", True),
        ("::1", "http://[::1]:81", True),
    ],
)
def test_no_proxy(monkeypatch, no_proxy, url, exempt):
    monkeypatch.setenv("ALL_PROXY", "proxy.example:3128")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert Proxies().for_url(URL(url)) == (None if exempt else URL("http://proxy.example:3128"))


def test_a_proxy_that_cannot_be_used_is_never_bypassed(monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks5://me:secret@proxy.example")
    with pytest.raises(ConfigError, match="SOCKS") as raised:
        Proxies().for_url(URL("https://a.example"))
    assert "secret" not in str(raised.value)
