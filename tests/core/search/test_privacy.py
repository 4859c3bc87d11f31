import pytest

from groundwire import PolicyRefused
from tests.support.providers import Hit

INTRANET = {"allow_private": ["wiki.tea.example:8443"]}


@pytest.mark.parametrize(
    "url",
    [
        "http://10.0.0.5/admin?token=1",
        "HTTP://Payroll.Internal./2027",
        "http://10.0.0.5,",
        "https://[fd00::1]:8080/a",
        "http://intranet/plans",
        "https://wiki.tea.example/plans",
        "https://me:sesame@tea.example/",
        "file:///home/me/plans.md",
    ],
)
def test_a_private_url_is_left_out_of_the_query(brave, web_on, url):
    web = web_on(brave, fetch=INTRANET)
    assert "private URL was left out" in web.search(f"summary of {url} today").text
    with pytest.raises(PolicyRefused, match="private URL"):
        web.search(url)
    assert brave.queries == ["summary of today"]


def test_other_urls_are_searched(brave, web_on):
    query = "https://tea.example/a@b http://999.1.1.1/ chrome://flags file:// localhost:8080"
    assert not web_on(brave).search(query).notes
    assert brave.queries == [query]


def test_private_hosts_in_domain_lists_are_enforced_but_not_sent(tavily, web_on):
    tavily.hits = [Hit(url=f"https://{host}/") for host in ("hr.corp.internal", "10.0.0.5", "a.gov", "b.org")]
    policy = {
        "allowed_domains": ["corp.internal", "10.0.0.5", "localhost", "wiki.tea.example", "gov"],
        "blocked_domains": ["hr.corp.internal", "ads.gov"],
    }
    results = web_on(tavily, policy=policy, fetch=INTRANET).search("tea")
    assert [hit.source for hit in results] == ["10.0.0.5", "a.gov"]
    sent = tavily.requests[0].json
    assert (sent["include_domains"], sent["exclude_domains"]) == (["gov"], ["ads.gov"])


def test_a_folder_is_searched_for_the_whole_query(make_web, tmp_path):
    (tmp_path / "hosts.md").write_text("The wiki is at http://intranet/plans.")
    assert make_web(providers={"folder": {"path": tmp_path}}).search("http://intranet/plans")
