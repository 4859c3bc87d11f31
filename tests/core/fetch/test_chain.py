from types import SimpleNamespace

import pytest

from groundwire import BudgetExceeded, Document, HttpError, NeedsBrowser, Outage, PolicyRefused, TooLarge
from groundwire.plugin import Download, Fetcher, Spec, hookimpl
from tests.support.sites import PROSE, SHELL, article, redirect


@pytest.fixture
def chained(open_web):
    """Make a `Web` whose second fetcher costs a cent and answers with `fetch(request)`."""

    async def rendered(request):
        return Download(url=request.url, document=Document(content="Ren\u200bdered.", title="A\n title"))

    def make(fetch=rendered, order=("http", "second"), **settings):
        class Second(Fetcher):
            usd_per_call = 0.01

            async def fetch(self, request):
                return await fetch(request)

        plugin = SimpleNamespace(groundwire_fetchers=hookimpl(lambda: [Spec("second", Second)]))
        fetching = {"fetchers": order, "allow_private": ["127.0.0.1"], "max_mb": 1}
        return open_web(plugins=[plugin], fetch=fetching, **settings)

    return make


def attempts(web):
    return [(each.provider, each.outcome, each.usd) for each in next(web.records()).attempts]


def test_a_shell_goes_to_the_next_fetcher_and_each_try_is_priced(chained, site):
    url, web = site.page("/", SHELL), chained()
    page = web.fetch(url)
    assert (page.content, page.title, page.fetcher) == ("Rendered.", "A title", "second")
    assert attempts(web) == [("http", "needs_browser", 0), ("second", "ok", 0.01)]
    web.fetch(url)
    assert (attempts(web), next(web.records()).usd_saved) == ([], 0.01)


@pytest.mark.parametrize("status", [200, 403, 429, 503])
def test_a_challenge_goes_to_the_next_fetcher_whatever_its_status(chained, site, status):
    challenge = article("Enable JavaScript and cookies to continue", title="Just a moment...")
    script = '<script src="/cdn-cgi/challenge-platform/h/b/orchestrate/chl_page/v1"></script>'
    assert chained().fetch(site.page("/", challenge + script, status=status)).fetcher == "second"


@pytest.mark.parametrize(("status", "header"), [(403, "cf-mitigated"), (202, "x-amzn-waf-action")])
def test_a_challenge_is_known_by_its_header_alone(chained, site, status, header):
    assert (
        chained().fetch(site.page("/", "", status=status, headers={header: "challenge"})).fetcher == "second"
    )


def test_a_shell_is_never_the_page_and_the_error_says_what_helps(open_web, chained, site):
    url = site.page("/", SHELL)
    chained().fetch(url)
    with pytest.raises(NeedsBrowser, match=r"fetch\.fetchers"):
        open_web().fetch(url)


def test_a_refusal_a_missing_page_and_a_real_page_end_the_chain(chained, site):
    site.routes["/out"] = redirect(f"http://blocked.test:{site.port}/")
    web = chained(policy={"blocked_domains": ["blocked.test"]})
    for url, error in [(f"{site.url}/out", PolicyRefused), (f"{site.url}/missing", HttpError)]:
        with pytest.raises(error):
            web.fetch(url)
        assert len(attempts(web)) == 1
    assert web.fetch(site.page("/", article())).fetcher == "http"


def test_the_budget_holds_for_a_later_fetcher(chained, site):
    with pytest.raises(BudgetExceeded):
        chained(budget={"usd_per_day": 0.005}).fetch(site.page("/", SHELL))


def test_a_fetcher_that_crashes_is_passed_over_or_named(chained, site):
    async def crash(_):
        raise KeyError("oops")

    assert chained(crash, ["second", "http"]).fetch(site.page("/", article())).content == PROSE
    with pytest.raises(Outage, match="second failed unexpectedly"):
        chained(crash, ["second"]).fetch(site.url)
    with pytest.raises(NeedsBrowser, match="second failed unexpectedly"):
        chained(crash).fetch(site.page("/shell", SHELL))


@pytest.mark.parametrize(
    ("download", "error"),
    [
        (Download(url="https://blocked.example/", body=b"text"), PolicyRefused),
        (Download(url="http://wiki.internal/", body=b"text"), PolicyRefused),
        (Download(url="https://news.example/", body=b"x" * 1_000_001), TooLarge),
    ],
    ids=["domain", "address", "size"],
)
def test_what_a_fetcher_got_by_itself_is_still_judged(chained, download, error):
    async def fetch(_):
        return download

    with pytest.raises(error):
        chained(fetch, ["second"], policy={"blocked_domains": ["blocked.example"]}).fetch(
            "https://news.example/"
        )


def test_a_fetchers_credentials_stay_with_the_first_origin(chained, site, other_site):
    async def fetch(request):
        return await request.gate.get(request.url, {"Authorization": "Bearer key"})

    site.routes["/"] = redirect(other_site.page("/", article()))
    chained(fetch, ["second"]).fetch(site.url)
    assert "Authorization" in site.requests[0].headers
    assert "Authorization" not in other_site.requests[0].headers
