import attrs
import pytest
from hypothesis import given, strategies as st
from yarl import URL

from groundwire import InvalidRequest, PolicyRefused
from groundwire._base.urls import host_of
from groundwire._net.target import Target


@pytest.mark.parametrize(
    ("written", "requested"),
    [
        ("HTTPS://Example.COM.:443", "https://example.com/"),
        ("http://user:secret@example.com/a#top", "http://example.com/a"),
        ("http://example.com\\@evil.example/", "http://example.com/@evil.example/"),
        ("http://bücher.example/é x?q=é", "http://xn--bcher-kva.example/%C3%A9%20x?q=%C3%A9"),
        ("http://example.com/a%2Fb?sig=a%2Bb%3D&x[]=1", "http://example.com/a%2Fb?sig=a%2Bb%3D&x[]=1"),
        ("http://example.com/a/../b/./c", "http://example.com/b/c"),
        ("http://example.com/a\r\nX: y", "http://example.com/aX:%20y"),
        ("http://0x7f.1:81", "http://127.0.0.1:81/"),
    ],
)
def test_a_url_is_requested_as_a_browser_would(written, requested):
    assert Target.parse(written).url == requested


@pytest.mark.parametrize(
    "url", ["http://", "http://a b/", "http://[::1/", "http://a:99999", "http://1.2.3.256"]
)
def test_a_bad_host_is_an_invalid_request(url):
    with pytest.raises(InvalidRequest):
        Target.parse(url)


@given(st.lists(st.sampled_from([*"/\\@:#?.[]% \té", "%2f", "%40", "a.example", "127.1", "::1", "80", ".."])))
def test_the_host_that_is_judged_is_the_host_that_is_requested(pieces):
    try:
        target = Target.parse("http://" + "".join(pieces))
    except (InvalidRequest, PolicyRefused):
        return
    sent = URL(target.url, encoded=True)
    assert (sent.raw_host, sent.port, sent.raw_user) == (target.host, target.port, None)
    assert host_of(target.url) == target.host
    assert Target.parse(target.url + target.route) == attrs.evolve(target, fragment="")
