import asyncio
import itertools
import subprocess
import sys
import time

import pytest
from aiohttp import web as server

from groundwire import (
    BudgetExceeded,
    ConfigError,
    DeadlineExceeded,
    HttpError,
    PolicyRefused,
    Unreachable,
    UnsupportedContent,
)
from tests.support.sites import PROSE, Clock, article, long_article, paths, redirect, replying, streaming


def test_a_page_is_read_recorded_and_named_by_where_it_ended(open_web, site):
    url = site.page("/tides", article())
    site.routes["/old"] = redirect("tides#top", 301)
    web = open_web()
    page = web.fetch(f"{site.url}/old")
    assert (page.url, page.title, page.content, page.next_start) == (url, "Tides", PROSE, None)
    assert site.requests[0].headers["User-Agent"].startswith("groundwire/")
    [record] = web.records()
    assert [(attempt.provider, attempt.outcome) for attempt in record.attempts] == [("http", "ok")]


def test_the_operator_can_name_the_client(open_web, site):
    open_web(fetch={"user_agent": "acme/2 (ops@acme.example)"}).fetch(site.page("/", article()))
    assert site.requests[0].headers["User-Agent"] == "acme/2 (ops@acme.example)"


@pytest.mark.parametrize("fetch", [{"user_agent": "a\r\nb"}, {"fetchers": []}, {"fetchers": ["htp"]}])
def test_bad_settings_are_config_errors(open_web, site, fetch):
    with pytest.raises(ConfigError):
        open_web(fetch=fetch).fetch(site.url)


@pytest.mark.parametrize(
    ("charset", "text"),
    [("gbk", "潮汐表每天早上由港务长抄写一遍。"), ("shift_jis", "港長は毎朝、潮汐表を書き写します。")],
)
def test_a_charset_named_only_in_a_meta_tag_gives_the_exact_text(open_web, site, charset, text):
    body = article(text, head=f'<meta charset="{charset}">').encode(charset)
    assert open_web().fetch(site.page("/", body, "text/html")).content == text


def test_an_answer_at_the_end_of_a_long_page_is_found_and_a_cut_is_stated(open_web, site):
    url, web = site.page("/", long_article(95_000)), open_web()
    first = web.fetch(url)
    assert first.total_chars > 85_000
    assert "heron" not in first.content
    assert f"start={first.next_start}" in first.text
    assert "The vault code is heron." in web.fetch(url, query="what is the vault code?").content
    assert "The vault code is heron." in web.fetch(url, find="HERON").content
    assert len(site.requests) == 1


def changing_page(site, cache_control):
    versions = itertools.count()

    async def handler(_):
        version = next(versions)
        lines = "\n".join(f"version {version} line {line}" for line in range(300))
        return server.Response(text=lines, headers={"Cache-Control": cache_control})

    site.routes["/"] = handler
    return "\n".join(f"version 0 line {line}" for line in range(300))


@pytest.mark.parametrize("cache_control", ["no-store", "private", "max-age=0", "max-age=999"])
def test_paging_loses_and_repeats_nothing_while_the_page_changes(open_web, site, cache_control):
    whole, web = changing_page(site, cache_control), open_web()
    reader, parts, start = web.conversation(), [], 0
    while start is not None:
        page = reader.fetch(site.url, start=start, max_chars=1000)
        parts.append(page.content)
        start = page.next_start
        web.conversation().fetch(site.url, max_chars=1000, fresh=True)
    assert "".join(parts) == whole
    assert len(site.requests) == 1 + len(parts)


def test_another_process_can_page_on_in_a_download_that_is_already_stale(open_web, site):
    whole, clock = changing_page(site, "max-age=0"), Clock()
    first = open_web(clock=clock).fetch(site.url, max_chars=3000)
    assert first.content + open_web(clock=clock).fetch(site.url, start=first.next_start).content == whole
    clock.now += 3600
    assert not open_web(clock=clock).fetch(site.url, start=first.next_start).cached


def test_the_copy_for_paging_is_short_lived_and_one_conversations_own(open_web, site):
    changing_page(site, "no-store")
    clock = Clock()
    web = open_web(clock=clock)
    reader = web.conversation()
    start = reader.fetch(site.url, max_chars=1000).next_start
    assert "version 1" in web.conversation().fetch(site.url, start=start).content
    clock.now += 3600
    late = reader.fetch(site.url, start=start)
    assert "version 2" in late.content
    assert "downloaded again" in late.text


@pytest.mark.parametrize("status", [300, 302, 304, 401, 403, 404, 429, 500, 503, 599])
def test_an_error_status_is_never_the_page_and_is_not_cached(open_web, site, status):
    url, web = site.page("/", article(), status=status), open_web()
    with pytest.raises(HttpError, match=f"HTTP {status}") as raised:
        web.fetch(url)
    assert raised.value.status == status
    assert PROSE not in str(raised.value)
    assert web.fetch(site.page("/", article())).content == PROSE


def test_an_image_is_named(open_web, site):
    with pytest.raises(UnsupportedContent, match="image"):
        open_web().fetch(site.page("/", b"\x89PNG\r\n\x1a\n" + bytes(200), "image/png"))


def test_redirects_are_capped(open_web, site):
    for hop in range(3):
        site.routes[f"/{hop}"] = redirect(f"/{hop + 1}")
    site.page("/3", article())
    web = open_web(fetch={"max_redirects": 2})
    assert web.fetch(f"{site.url}/1").content == PROSE
    with pytest.raises(Unreachable, match=r"fetch\.max_redirects"):
        web.fetch(f"{site.url}/0")


@pytest.mark.parametrize(
    ("head", "followed"),
    [
        ('<meta http-equiv="refresh" content="0; url=/new?a=1&amp;b=2">', True),
        ("<META CONTENT=\"0;URL='/new?a=1&b=2'\" HTTP-EQUIV=Refresh>", True),
        ('<meta http-equiv="refresh" content="300; url=/new">', False),
        ('<meta http-equiv="refresh" content="0; url=/">', False),
        ('<noscript><meta http-equiv="refresh" content="0; url=/new"></noscript>', False),
        ('<!-- <meta http-equiv="refresh" content="0; url=/new"> -->', False),
    ],
)
def test_a_stub_that_sends_its_reader_on_is_a_redirect(open_web, site, head, followed):
    site.page("/new", article())
    page = open_web().fetch(site.page("/", article(head=head)))
    assert page.url == site.url + ("/new?a=1&b=2" if followed else "/")


@pytest.mark.parametrize("host", ["blocked.test", "WWW.Blocked.Test."])
def test_domain_rules_hold_at_every_hop(open_web, site, host):
    blocked = f"http://{host}:{site.port}/secret"
    site.routes["/out"] = redirect(blocked)
    site.page("/stub", article(head=f'<meta http-equiv="refresh" content="0;url={blocked}">'))
    web = open_web(policy={"blocked_domains": ["blocked.test"]})
    for url in (blocked, f"{site.url}/out", f"{site.url}/stub"):
        with pytest.raises(PolicyRefused, match="is blocked"):
            web.fetch(url)
    assert paths(site) == ["/out", "/stub"]


async def test_a_slow_drip_ends_at_the_deadline(open_web, site):
    site.routes["/"] = streaming(lambda: itertools.repeat(b"x"), pause=0.02)
    with pytest.raises(DeadlineExceeded, match=r"fetch\.timeout"):
        await open_web(fetch={"timeout": 0.3}).afetch(site.url)


async def test_requests_to_a_host_are_paced_after_a_burst(open_web, site):
    site.page("*", article())
    site.page("/", article())
    web = open_web(fetch={"rate_per_host": 0.01})
    await web.afetch(site.url)
    with pytest.raises(DeadlineExceeded, match=r"fetch\.rate_per_host"):
        await web.afetch(f"{site.url}/second")
    assert (await web.afetch(site.url)).cached
    await web.afetch(f"http://another.test:{site.port}/")

    web, started = open_web(fetch={"rate_per_host": 20}), time.monotonic()
    await asyncio.gather(*(web.afetch(f"http://busy.test:{site.port}/{n}") for n in range(26)))
    assert time.monotonic() - started >= 6 / 20


def test_downloads_count_against_the_budget_and_hits_do_not(open_web, site):
    url, web = site.page("/", article()), open_web(budget={"calls_per_day": 1})
    assert [web.fetch(url).cached for _ in range(2)] == [False, True]
    with pytest.raises(BudgetExceeded):
        web.fetch(url, fresh=True)


def test_only_a_folders_own_files_can_be_opened(make_web, tmp_path):
    (tmp_path / "docs").mkdir()
    inside, outside = tmp_path / "docs" / "tides.md", tmp_path / "private.md"
    for file in (inside, outside):
        file.write_text(PROSE)
    providers = {"folder": {"path": tmp_path / "docs"}}
    web = make_web(providers=providers, cache={"offline": True})
    url = web.search("harbour")[0].url
    assert web.fetch(url).content == PROSE
    inside.write_text("Rewritten.")
    assert web.fetch(url).content == "Rewritten."
    for refused, by in [
        (outside.as_uri(), web),
        (f"{inside.parent.as_uri()}/../private.md", web),
        (url, make_web()),
        (url, make_web(providers=providers, policy={"enabled": False})),
    ]:
        with pytest.raises(PolicyRefused):
            by.fetch(refused)


def test_a_cached_fetch_loads_no_client_and_no_reader(open_web, site):
    url = site.page("/", article())
    open_web().fetch(url)
    script = (
        f"import sys, groundwire; web = groundwire.Web(fetch={{'allow_private': [{site.address!r}]}});"
        f"print(web.fetch({url!r}).cached, {{'aiohttp', 'httpx', 'numpy', 'turbohtml'}} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "True set()\n"


def test_headers_are_spelt_as_browsers_spell_them(open_web):
    with replying(b"HTTP/1.0 200 OK\r\n\r\nTides") as server:
        open_web(fetch={"allow_private": [server.address]}).fetch(server.url)
    assert "\r\nUser-Agent: groundwire/" in server.heads[0]


def test_a_site_without_tls_is_named_as_one(open_web, site):
    with pytest.raises(Unreachable, match="only http://"):
        open_web().fetch(site.address)


def test_no_proxy_keeps_a_socks_proxy_out_of_the_way(open_web, site, other_site, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"socks5://{other_site.address}")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert open_web().fetch(site.page("/", article())).content == PROSE
