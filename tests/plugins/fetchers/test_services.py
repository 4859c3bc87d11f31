from datetime import UTC, datetime

import pytest
from aiohttp import web as server

from groundwire import (
    BadKey,
    ConfigError,
    HttpError,
    LoginRequired,
    NeedsBrowser,
    NoCredit,
    PolicyRefused,
    Unreachable,
    UnsupportedContent,
)
from tests.support import pdfs
from tests.support.page_services import SERVICES, Page
from tests.support.providers_rules import KEY
from tests.support.sites import PROSE, proxy_to

URL = "https://news.example/tides"

each_service = pytest.mark.parametrize("name", SERVICES)


@pytest.fixture
def service(other_site, name):
    """Set `found` for another page, or `reply` to a status and a body."""

    async def answer(_):
        status, body = other_site.reply or SERVICES[name]().answer(other_site.requests[-1], other_site.found)
        return server.json_response(body, status=status)

    other_site.routes["*"], other_site.found, other_site.reply = answer, Page(URL, PROSE), None
    return other_site


@pytest.fixture
def web_with(open_web, service, name):
    def make(order=(name,), **options):
        return open_web(
            fetch={"fetchers": order}, fetchers={name: {"base_url": service.url, "api_key": KEY, **options}}
        )

    return make


def cost(web):
    return pytest.approx(next(web.records()).usd)


@pytest.mark.parametrize(
    ("name", "options", "usd"),
    [
        ("tavily", {}, 0.0016),
        ("tavily", {"extract_depth": "advanced"}, 0.0032),
        ("tavily", {"api_key": None}, 0),
        ("firecrawl", {}, 0.0038),
        ("firecrawl", {"proxy": "auto"}, 0.0038),
        ("firecrawl", {"proxy": "enhanced"}, 0.019),
        ("firecrawl", {"api_key": None}, 0),
        ("exa", {}, 0.001),
    ],
)
def test_a_page_is_read_and_priced(web_with, name, options, usd):
    page = (web := web_with(**options)).fetch(URL)
    assert (page.url, page.title, page.content, page.fetcher, page.note) == (URL, "Tides", PROSE, name, None)
    assert cost(web) == usd


@pytest.mark.parametrize("name", ["exa"])
def test_exa_needs_a_key(web_with):
    with pytest.raises(ConfigError, match="EXA_API_KEY"):
        web_with(api_key=None).fetch(URL)


@each_service
def test_a_blocked_page_goes_to_it_only_when_it_is_named(open_web, service, site, name, monkeypatch):
    site.page("/", "No.", status=403)
    monkeypatch.setenv(f"{name.upper()}_API_KEY", KEY)
    tables = {name: {"base_url": service.url}}
    with proxy_to(site) as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        with pytest.raises(HttpError, match=rf"fetch\.fetchers: .*{name}"):
            open_web(fetchers=tables).fetch("http://news.example/")
        assert not service.requests
        named = open_web(fetchers=tables, fetch={"fetchers": ["http", name]})
        assert (named.fetch("http://news.example/").fetcher, cost(named) != 0) == (name, True)


@each_service
def test_it_takes_the_providers_key_unless_it_has_its_own(open_web, service, name):
    settings = {"fetch": {"fetchers": [name]}, "providers": {name: {"api_key": KEY, "base_url": service.url}}}
    assert open_web(**settings).fetch(URL).content == PROSE
    assert KEY in str(service.requests[0].headers)
    own = {name: {"api_key": "another-key-0123456789", "base_url": service.url}}
    with pytest.raises(BadKey):
        open_web(**settings, fetchers=own).fetch(URL, fresh=True)


@each_service
def test_a_private_url_is_never_handed_over(web_with, service, site):
    with pytest.raises(PolicyRefused, match="no private URL"):
        web_with().fetch(site.url)
    assert not service.requests


@pytest.mark.parametrize(
    ("name", "status", "usd"),
    [
        ("tavily", 404, 0),
        ("firecrawl", 404, 0.0038),
        ("firecrawl", 403, 0.0038),
        ("exa", 404, 0),
        ("exa", 451, 0),
    ],
)
def test_the_sites_status_is_kept(web_with, service, status, usd):
    service.found = Page(URL, "No such page.", status)
    with pytest.raises(HttpError) as raised:
        (web := web_with()).fetch(URL)
    assert (raised.value.status, cost(web)) == (status, usd)


@each_service
def test_a_page_that_it_cannot_get_is_free_and_no_outage(web_with, service, name):
    service.found = Page(URL, status=None)
    with pytest.raises(Unreachable, match=f"^{name} could not get the page"):
        (web := web_with()).fetch(URL)
    assert cost(web) == 0


@pytest.mark.parametrize(
    ("name", "reply", "error"),
    [
        (
            "firecrawl",
            (200, {"success": False, "code": "SCRAPE_DNS_RESOLUTION_ERROR", "error": "x"}),
            Unreachable,
        ),
        ("firecrawl", (408, {"success": False, "code": "SCRAPE_TIMEOUT", "error": "x"}), Unreachable),
        ("firecrawl", (500, {"code": "SCRAPE_UNSUPPORTED_FILE_ERROR", "error": "x"}), UnsupportedContent),
        ("tavily", (429, {"error": {"code": "monthly_cap_reached", "message": "x"}}), NoCredit),
        (
            "tavily",
            (200, {"failed_results": [{"error": "Failed to fetch https://a.example/404"}]}),
            Unreachable,
        ),
        ("exa", (200, {"statuses": [{"error": {"tag": "SOURCE_NOT_AVAILABLE"}}]}), HttpError),
        (
            "exa",
            (200, {"statuses": [{"error": {"tag": "CRAWL_TIMEOUT", "httpStatusCode": 504}}]}),
            Unreachable,
        ),
    ],
)
def test_its_other_failures_are_told_apart(web_with, service, reply, error):
    service.reply = reply
    with pytest.raises(error):
        web_with().fetch(URL)


@each_service
@pytest.mark.parametrize(
    ("title", "content", "error"),
    [
        (
            "Just a moment...",
            "# news.example\n\nVerifying you are human. This may take a few seconds.",
            NeedsBrowser,
        ),
        ("App", "Loading...", NeedsBrowser),
        ("App", "You need to enable JavaScript to run this app.", NeedsBrowser),
        ("Sign in", "Log in to continue", LoginRequired),
    ],
)
def test_a_wall_is_not_the_page(web_with, service, title, content, error):
    service.found = Page(URL, content, title=title)
    with pytest.raises(error):
        web_with().fetch(URL)


@pytest.mark.parametrize("name", ["tavily"])
@pytest.mark.parametrize(
    "content",
    ["OK", "# Loading dock hours\n\nOpen from 9 to 5.", "[Tides](https://a.example/)", "<b>&", "---"],
)
def test_a_short_page_is_kept_as_it_came(web_with, service, content):
    service.found = Page(URL, content)
    assert web_with().fetch(URL).content == content


@pytest.mark.parametrize(("name", "field"), [("firecrawl", "maxAge"), ("exa", "maxAgeHours")])
def test_its_date_is_kept_and_fresh_passes_its_cache(web_with, service, name, field):
    service.found = Page(URL, PROSE, date="2024-03-01T10:00:00.000Z")
    page = web_with().fetch(URL, fresh=True)
    assert (page.published_at, service.requests[0].json[field]) == (datetime(2024, 3, 1, 10, tzinfo=UTC), 0)
    assert ("stored copy" in (page.note or "")) == (name == "exa")


@pytest.mark.parametrize("name", ["firecrawl"])
def test_a_pdf_costs_one_credit_and_is_read_here(web_with, service):
    service.found = Page(URL, pdfs.pdf("High water.", "Low water."))
    assert "## Page 2\n\nLow water." in (web := web_with()).fetch(URL).content
    assert cost(web) == 0.0038
