from datetime import UTC, datetime

import pytest
from aiohttp import web as server

from groundwire import (
    AddressRefused,
    BadKey,
    BadRequest,
    HttpError,
    NeedsBrowser,
    NoCredit,
    Outage,
    PolicyRefused,
    Throttled,
    UnreadablePage,
)
from tests.support.sites import PROSE, SHELL, proxy_to, redirect

URL = "https://news.example/tides"
KEY = "jina_0123456789"
CAPTCHA = "This page maybe requiring CAPTCHA, please make sure you are authorized to access this page."
UNFINISHED = "This page maybe not yet fully loaded, consider explicitly specify a timeout."


@pytest.fixture
def jina(other_site):
    """Jina Reader. Change `data` for another page, or set `failure` to a five-digit status."""

    async def read(request):
        if request.headers.get("Accept") != "application/json":
            return server.Response(text=f"Title: Tides\n\n{PROSE}")
        wrong_key = request.headers.get("Authorization", f"Bearer {KEY}") != f"Bearer {KEY}"
        if status := 40102 if wrong_key else other_site.failure:
            error = {"data": None, "code": status // 100, "status": status, "message": "No.", "retryAfter": 7}
            return server.json_response(error, status=status // 100)
        data = {"url": (await request.json())["url"], **other_site.data}
        return server.json_response({"code": 200, "status": 20000, "data": data})

    other_site.routes["/"], other_site.failure = read, None
    other_site.data = {"title": "Tides", "content": PROSE, "usage": {"tokens": 2000}}
    return other_site


@pytest.fixture
def web_with(open_web, jina):
    def make(order=("jina",), **options):
        options = {"base_url": jina.url, "rate_per_second": 0, **options}
        return open_web(fetch={"fetchers": order}, fetchers={"jina": options})

    return make


def test_a_page_is_read_without_a_key_for_nothing(web_with, jina):
    web = web_with()
    page = web.fetch("https://me:hunter2@news.example/tides", fresh=True)
    assert (page.url, page.title, page.content, page.fetcher) == (URL, "Tides", PROSE, "jina")
    [seen] = jina.requests
    assert (seen.json, seen.headers["X-No-Cache"], "Authorization" in seen.headers) == (
        {"url": URL},
        "true",
        False,
    )
    assert next(web.records()).usd == 0


def test_with_a_key_it_is_priced_by_its_tokens(web_with, monkeypatch):
    monkeypatch.setenv("JINA_API_KEY", KEY)
    web = web_with()
    web.fetch(URL)
    assert next(web.records()).usd == pytest.approx(0.0001)


@pytest.mark.parametrize(
    ("stated", "date"),
    [("2024-03-01T10:00:00Z", datetime(2024, 3, 1, 10, tzinfo=UTC)), ("Mon, 13 Jan 2025 20:11:20 GMT", None)],
)
def test_a_last_modified_header_is_not_a_publication_date(web_with, jina, stated, date):
    jina.data["publishedTime"] = stated
    assert web_with().fetch(URL).published_at == date


@pytest.mark.parametrize(
    ("data", "error"),
    [
        ({"warning": "This is a cached snapshot.\nTarget URL returned error 404: Not Found"}, HttpError),
        ({"warning": CAPTCHA, "content": "Verifying you are human. This may take a moment."}, NeedsBrowser),
        ({"warning": f"Target URL returned error 403\n{CAPTCHA}", "content": "Hetki vain"}, NeedsBrowser),
        ({"warning": CAPTCHA, "content": ""}, NeedsBrowser),
        ({"warning": UNFINISHED, "content": "Loading"}, NeedsBrowser),
        ({"warning": UNFINISHED, "content": "Ladataan"}, NeedsBrowser),
        ({"warning": UNFINISHED, "content": "S H O P\n\n正在加载中...\n\n© Shop 2026"}, NeedsBrowser),
        ({"content": None}, UnreadablePage),
    ],
)
def test_a_failure_dressed_as_success_is_a_failure(web_with, jina, data, error):
    jina.data |= data
    with pytest.raises(error):
        web_with().fetch(URL)


@pytest.mark.parametrize(
    ("status", "error"),
    [(40103, BadKey), (40203, NoCredit), (42903, Throttled), (45102, BadRequest), (50301, Outage)],
)
def test_the_services_own_errors_are_told_apart(web_with, jina, status, error):
    jina.failure = status
    with pytest.raises(error, match=r"^jina ") as raised:
        web_with().fetch(URL)
    assert raised.value.retry_after == 7


def test_a_private_url_is_never_handed_over(web_with, site, jina):
    site.page("/", SHELL)
    for url in (site.url, f"http://wiki.test:{site.port}/"):
        with pytest.raises(PolicyRefused, match="no private URL"):
            web_with().fetch(url)
        with pytest.raises(NeedsBrowser, match="no private URL"):
            web_with(["http", "jina"]).fetch(url)
    with pytest.raises(AddressRefused):
        web_with().fetch("http://wiki.internal/")
    assert not jina.requests


def test_a_name_in_allow_private_is_private_even_where_it_does_not_resolve(open_web, jina):
    fetch = {"fetchers": ["jina"], "allow_private": ["wiki.acme.example"]}
    with pytest.raises(PolicyRefused, match="no private URL"):
        open_web(fetch=fetch, fetchers={"jina": {"base_url": jina.url}}).fetch("https://wiki.acme.example/")


def test_a_public_shell_is_handed_over_unless_it_led_somewhere_private(web_with, site, jina, monkeypatch):
    site.routes["/inward"] = redirect(site.page("/", SHELL))
    with proxy_to(site) as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        web = web_with(["http", "jina"])
        assert web.fetch("http://news.example/").fetcher == "jina"
        with pytest.raises(NeedsBrowser):
            web.fetch("http://news.example/inward")
    assert len(jina.requests) == 1


@pytest.mark.parametrize(
    ("warning", "note", "cached"),
    [
        (CAPTCHA, "CAPTCHA", True),
        (UNFINISHED, "loading", False),
        ("This page contains iframe", "frames", True),
    ],
)
def test_a_short_page_that_jina_doubts_is_shown_with_a_note(web_with, jina, warning, note, cached):
    contact = "# Contact\n\nCall the harbour office on 555 0100."
    jina.data |= {"warning": warning, "content": contact}
    page = (web := web_with()).fetch(URL)
    assert (page.content, note in page.note, web.fetch(URL).cached) == (contact, True, cached)


@pytest.mark.parametrize("data", [{"numPages": 3}, {"url": "https://news.example/tides.pdf"}])
def test_a_pdfs_date_is_not_a_publication_date(web_with, jina, data):
    jina.data |= {"publishedTime": "2024-03-01T10:00:00Z", **data}
    assert web_with().fetch(URL).published_at is None
