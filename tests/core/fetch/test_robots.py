import pytest

from groundwire import PolicyRefused
from tests.support.sites import PROSE, article, paths, redirect

RULES = """\ufeffUser-agent: GroundWire
Disallow: /private
Allow: /private/open$
Disallow: /*.pdf

User-agent: *
Disallow: /
"""


@pytest.fixture
def web(open_web, site):
    site.page("*", article())
    return open_web(fetch={"obey_robots": True})


def test_our_own_group_and_the_longest_rule_decide(web, site):
    site.page("/robots.txt", RULES, "text/plain")
    site.routes["/via"] = redirect("/private/a")
    for path in ("/public", "/private/open"):
        assert web.fetch(site.url + path).content == PROSE
    for path in ("/private/a", "/%70rivate/a", "/public/../private/a", "/a/b.pdf", "/via"):
        with pytest.raises(PolicyRefused, match=r"robots\.txt"):
            web.fetch(site.url + path)
    assert paths(site) == ["/robots.txt", "/public", "/private/open", "/via"]


def test_a_redirected_file_counts(web, site):
    site.routes["/robots.txt"] = redirect(site.page("/rules", "User-agent: *\nDisallow: /", "text/plain"))
    with pytest.raises(PolicyRefused):
        web.fetch(site.url)


def test_a_server_error_forbids_for_now_and_a_missing_file_allows(web, site):
    site.page("/robots.txt", "", status=503)
    with pytest.raises(PolicyRefused, match="HTTP 503"):
        web.fetch(site.url)
    site.page("/robots.txt", "User-agent: *\nDisallow: /", status=404)
    assert web.fetch(site.url).content == PROSE


def test_it_is_off_by_default_and_the_cache_is_no_way_round_it(web, open_web, site):
    site.page("/robots.txt", RULES, "text/plain")
    open_web().fetch(f"{site.url}/private")
    assert paths(site) == ["/private"]
    with pytest.raises(PolicyRefused):
        web.fetch(f"{site.url}/private")
