import pytest
from hypothesis import given, strategies as st

from groundwire import canonical_url
from groundwire._base.domains import DomainRules
from groundwire._base.urls import host_of

hosts = st.lists(st.sampled_from("abc"), min_size=1, max_size=3).map(".".join)
rules = st.builds(DomainRules.parse, st.lists(hosts, max_size=3), st.lists(hosts, max_size=2))


@given(rules, rules, hosts)
def test_narrowed_rules_allow_exactly_what_both_allow(first, second, host):
    assert first.narrowed(second).allows(host) == (first.allows(host) and second.allows(host))


@pytest.mark.parametrize("written", ["Bücher.example", "*.xn--bcher-kva.example", "https://bücher.example./"])
@pytest.mark.parametrize(
    "url",
    [
        "https://BÜCHER.example./x",
        "http://shop.xn--bcher-kva.example:8080",
        "https://good.example@bücher.example/",
        "https://bücher.example\\@good.example/",
        "https://bücher。example/",
    ],
)
def test_no_spelling_escapes_a_block(written, url):
    assert not DomainRules.parse([], [written]).allows(host_of(url))


@pytest.mark.parametrize(
    "url",
    [
        "HTTPS://A.example:443/caf%c3%a9?b=2&a=1",
        "http://www.a.example/café/?a=1&utm_medium=x&b=2&fbclid=9#part",
    ],
)
def test_spellings_of_one_page(url):
    assert canonical_url(url) == canonical_url("https://a.example/caf%C3%A9?a=1&b=2")


def test_different_pages_stay_apart():
    tails = ["/a", "/A", "/a/b", "/a%2Fb", "/a?x=1", "/a?x=2", "/a?x=1&x=2", "/a?x=2&x=1", "/a#/x", ":8443/a"]
    assert len({canonical_url(f"https://a.example{tail}") for tail in tails}) == len(tails)


@given(hosts, st.text("ab/%2F?&=#+é ._", max_size=20))
def test_canonical_urls_are_stable(host, tail):
    once = canonical_url(f"http://{host}/{tail}")
    assert canonical_url(once) == once
    assert canonical_url(f"HTTP://{host}:80/{tail}") == once
