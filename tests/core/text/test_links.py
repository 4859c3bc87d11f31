import re

import pytest

from groundwire._text.links import BARE_URL, url_readings, without_links


@pytest.mark.parametrize(
    ("markdown", "words"),
    [
        ('[Tides](https://a.example/f_(x) "Title") today', "Tides today"),
        ("[![Build](b.svg)](https://ci.example) Tides [a [b]](<c d>)", " Tides a [b]"),
        ("items[1] (see below)", "items[1] (see below)"),
    ],
)
def test_links_leave_their_words(markdown, words):
    assert without_links(markdown) == words


@pytest.mark.parametrize(
    ("written", "likeliest", "possible"),
    [
        ("https://a.example/x).", "https://a.example/x", "https://a.example/x)"),
        ("https://a.example/?f=a|b", "https://a.example/?f=a", "https://a.example/?f=a|b"),
        ("https://a.example/?f[name]=b.", "https://a.example/?f", "https://a.example/?f[name]=b"),
        ("https://a.example/x然后", "https://a.example/x", "https://a.example/x然后"),
    ],
)
def test_where_a_url_ends(written, likeliest, possible):
    readings = url_readings(written)
    assert readings[-1] == likeliest
    assert possible in readings


@pytest.mark.parametrize("between", [")", "(", "|", "—", "[1]", "和", ","])
def test_after_a_doubtful_character_the_next_url_ends_one(between):
    """Otherwise a run of URLs would be scanned once for each of them."""
    assert len(re.findall(BARE_URL, between.join(["https://a.example/x"] * 3))) == 3
