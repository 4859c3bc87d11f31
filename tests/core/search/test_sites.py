"""`site:` and `-site:` in a query."""

import pytest
from hypothesis import given, settings, strategies as st

from groundwire import InvalidRequest, PolicyRefused
from groundwire._base.domains import ANYWHERE, DomainRules
from groundwire._search.sites import narrowed
from groundwire.plugin import Query
from tests.support.providers import Hit, MockProvider
from tests.support.providers_vendors import VENDORS


@pytest.mark.parametrize(
    ("written", "text", "sites", "blocked"),
    [
        ("site:a.org tides", "tides", "a.org", ""),
        ("high SITE:A.Org tides", "high tides", "a.org", ""),
        ("tides site:a.org OR site:b.org", "tides", "a.org b.org", ""),
        ("site:a.org or site:b.org tides", "tides", "a.org b.org", ""),
        ("tides AND (site:a.org OR site:b.org) -site:x.a.org", "tides", "a.org b.org", "x.a.org"),
        ("((site:a.org) | (site:b.org)) ebb OR flow", "ebb OR flow", "a.org b.org", ""),
        ("tides site:(a.org OR b.org)", "tides", "a.org b.org", ""),
        ("site:a.org,b.org tides", "tides", "a.org b.org", ""),
        ("site:a.org, site:b.org, tides", "tides", "a.org b.org", ""),
        ("tides -(site:a.org OR site:b.org)", "tides", "", "a.org b.org"),
        ("tides NOT site:a.org -site:b.org site:org", "tides", "org", "a.org b.org"),
        ("tides site:https://a.org:8443/Docs/?x=1", "tides", "a.org/Docs", ""),
        ("tides (site:a.org/wiki/Tide_(sea))", "tides", "a.org/wiki/Tide_(sea)", ""),
        ("tides site:*.a.org/*", "tides", "a.org", ""),
        ("tides site:.edu OR site:*.gov OR site:ac.uk", "tides", "ac.uk edu gov", ""),
        ("""site:"a.org" "spring tide" site:'b.org'""", '"spring tide"', "a.org b.org", ""),
        ('"spring tide" site:a.org "neap tide"', '"spring tide" "neap tide"', "a.org", ""),
        ('5" pipe site:a.org 6" pipe', '5" pipe 6" pipe', "a.org", ""),
        ("what's new site:a.org it's late", "what's new it's late", "a.org", ""),
        ("'90s music site:a.org it's", "'90s music it's", "a.org", ""),
        ("Are tides on site:a.org.", "Are tides on", "a.org", ""),
        ("site:a.cn学习Node.js", "学习Node.js", "a.cn", ""),
        ("潮汐site:a.cn发电", "潮汐 发电", "a.cn", ""),
        ("tee site:münchen.de OR site:пример.рф", "tee", "xn--e1afmkfd.xn--p1ai xn--mnchen-3ya.de", ""),
        ("C++ site:a.org f() -java", "C++ f() -java", "a.org", ""),
        ("site:a.org site:reddit tides", "site:reddit tides", "a.org", ""),
        ("site:a.org", "", "a.org", ""),
    ],
)
def test_operators_become_filters(written, text, sites, blocked):
    query, _ = narrowed(Query(written), ANYWHERE)
    assert (query.text, " ".join(query.sites), " ".join(query.blocked_domains)) == (text, sites, blocked)


@pytest.mark.parametrize(
    "text",
    [
        "building site: safety rules",
        "the best site: a.org or b.org",
        "how does the site: operator work",
        "website:a.org on-site:b.org",
        'what does "tides site:a.org" do',
        "what does “site:a.org” or `-site:a.org` or 'site:a.org' do",
        "mvn site:deploy fails",
        "site:3.5 site:a.* site:me@a.org site:https://me:pw@a.org",
        "https://a.org/?q=site:b.org",
    ],
)
def test_other_words_stay_text(text):
    assert narrowed(Query(text), ANYWHERE) == (Query(text), ANYWHERE)


PIECES = [
    "site:",
    "-",
    "a.org",
    "x.a.org",
    "b.org",
    ".org",
    "/p",
    " ",
    " OR ",
    "(",
    ")",
    '"',
    "*.",
    "tea",
    ",",
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*PIECES, " site:a.org ", " site:org "]), max_size=12).map("".join))
def test_no_query_widens_the_rules(text):
    try:
        query, rules = narrowed(Query(text), DomainRules.parse(["a.org"], ["x.a.org"]))
    except (InvalidRequest, PolicyRefused):
        return
    assert not any(map(rules.allows, ["b.org", "x.a.org", "org"]))
    assert "\0" not in query.text


@pytest.mark.parametrize("name", VENDORS)
def test_it_means_the_same_on_every_provider(make_web, name):
    hits = [Hit(url=f"https://{host}/", title="T") for host in ("b.example", "x.a.example", "a.example")]
    with MockProvider(name, hits) as mock:
        web = make_web(providers={name: mock.settings})
        results = web.search(written := "Site:a.example tides -site:x.a.example")
    assert ([hit.source for hit in results], results.query) == (["a.example"], written)
    assert mock.queries[0].split(" site:")[0] == "tides"


def test_the_operators_and_the_callers_lists_are_only_narrowed(tavily, web_on):
    web = web_on(tavily, policy={"allowed_domains": ["a.org", "b.org"]})
    web.search("tides site:.org OR site:c.com", allowed_domains=["b.org", "c.com"])
    with pytest.raises(PolicyRefused, match="None of the domains"):
        web.search("tides site:c.com")
    assert [request.json["include_domains"] for request in tavily.requests] == [["b.org"]]


def test_a_path_is_enforced_on_the_hits(tavily, web_on):
    paths = ["docs2", "Docs/a", "docs/old/b", "docs.html", "blog"]
    tavily.hits = [Hit(url=f"https://www.a.org/{path}") for path in paths]
    web = web_on(tavily)

    def found(query):
        return [hit.url.removeprefix("https://www.a.org/") for hit in web.search(query)]

    assert found("tides site:a.org/docs -site:a.org/*/old") == ["Docs/a", "docs.html"]
    assert found("tides -site:a.org/docs") == ["docs2", "blog"]
    assert found("tides site:a.org/shop") == paths
    assert "rest of the site" in web.search("tides site:a.org/shop").text
    assert tavily.queries == ["tides docs", "tides", "tides shop"]


@pytest.mark.parametrize(
    ("name", "options", "written", "sent"),
    [
        ("serper", {}, "tides site:a.org/docs", "tides site:a.org/docs"),
        ("searxng", {"site_operator": False}, "tides site:a.org/docs", "tides a.org docs"),
        ("exa", {}, "site:a.org/tide-tables", "a.org tide-tables"),
        ("exa", {}, "tides site:hr.corp.internal/layoffs", "tides"),
    ],
)
def test_what_cannot_be_a_filter_is_sent_as_words_unless_it_is_private(
    make_web, name, options, written, sent
):
    with MockProvider(name) as mock:
        assert not make_web(providers={name: mock.settings | options}).search(written).notes
    assert mock.queries == [sent]


@pytest.mark.parametrize(
    ("query", "error"),
    [
        ("-site:a.org", InvalidRequest),
        ("tides " + " ".join(f"site:a{n}.org" for n in range(101)), InvalidRequest),
        ("site:hr.corp.internal/layoffs", PolicyRefused),
    ],
)
def test_a_query_that_cannot_be_searched_is_refused(tavily, web_on, query, error):
    with pytest.raises(error):
        web_on(tavily).search(query)
    assert not tavily.requests
