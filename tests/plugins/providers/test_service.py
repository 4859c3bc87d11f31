"""The HTTP path that providers share."""

import base64
import json
import logging
from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given, strategies as st

from groundwire import BadKey, BadRequest, Outage, Throttled
from groundwire.plugin import HttpService, parse_date
from groundwire.testing import make_plugin
from tests.support.providers import KEY

NOW = datetime(2027, 1, 2, tzinfo=UTC)


def service(base_url, **settings):
    return make_plugin(HttpService, clock=NOW.timestamp, base_url=base_url, **settings)


async def failure(site, kind, status, body, content_type="application/json", **headers):
    site.page("/", body if isinstance(body, str) else json.dumps(body), content_type, status, headers)
    with pytest.raises(kind) as raised:
        await service(site.url, api_key=KEY).request("/")
    return raised.value


@pytest.mark.parametrize(
    ("prefix", "path", "expected"),
    [
        ("/", "/search", "/search"),
        ("/searx", "/search", "/searx/search"),
        ("/search", "/search", "/search"),
        ("/search/", "/search", "/search/search"),
        ("/v1", "/v1/responses", "/v1/responses"),
        ("/v", "/v1/responses", "/v/v1/responses"),
        ("/proxy/openai/v1/", "/openai/v1/responses", "/proxy/openai/v1/responses"),
    ],
)
async def test_a_base_url_may_have_a_prefix_or_end_as_the_path_begins(site, prefix, path, expected):
    site.page(expected, "{}")
    assert await service(site.url + prefix).request(path) == {}


async def test_a_login_in_the_base_url_is_sent_as_basic_auth_and_never_shown(site, make_web, caplog):
    caplog.set_level(logging.DEBUG)
    site.page("/searx/search", "Who?", "text/plain", 401)
    web = make_web(providers={"searxng": {"base_url": f"http://me:p%40ssword@{site.address}/searx"}})
    with pytest.raises(BadKey, match="user:password@host") as raised:
        await web.asearch("tides")
    assert site.requests[0].headers["Authorization"] == f"Basic {base64.b64encode(b'me:p@ssword').decode()}"
    shown = f"{raised.value} {caplog.text} {web.explain_settings()}"
    assert "p%40ssword" not in shown
    assert "p@ssword" not in shown


@pytest.mark.parametrize("base_url", ["http://127.0.0.1:port", "http://[::1"])
async def test_a_base_url_that_is_no_url_is_named(base_url):
    with pytest.raises(BadRequest, match="base_url"):
        await service(base_url).request("/")


async def test_what_is_none_is_left_out(site):
    site.page("/", "{}")
    body = {"a": None, "b": {"c": {"d": None}}, "e": [{"f": None, "g": 0}], "h": False}
    await service(site.url).request("/", json=body, params={"a": None, "b": False, "c": "x y"})
    assert site.requests[0].json == {"e": [{"g": 0}], "h": False}
    assert site.requests[0].query == {"b": "false", "c": "x y"}


async def test_the_vendors_words_become_one_short_clean_line(site):
    error = await failure(
        site, BadRequest, 400, {"message": "Bad\n\x1b[31m<b>date</b>\u202e. " + "word " * 9000}
    )
    assert str(error).startswith("refused the request (HTTP 400: Bad [31m<b>date</b>. word word")
    assert str(error).isprintable()
    assert len(str(error)) < 300


@pytest.mark.parametrize("padding", range(170, 200, 6))
async def test_no_part_of_the_key_survives_the_cut(site, padding):
    error = await failure(site, BadKey, 401, "x" * padding + KEY, "text/plain")
    assert KEY[:5] not in str(error)


async def test_an_error_page_is_not_quoted(site):
    assert (
        str(await failure(site, Outage, 502, "<h1>Oops</h1>", "text/html"))
        == "failed (HTTP 502); try again later"
    )


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "1.5"}, 1.5),
        ({"Retry-After": "-3"}, 0),
        ({"Retry-After": "Mon, 05 Jan 2026 00:01:00 GMT", "Date": "Mon, 05 Jan 2026 00:00:00 GMT"}, 60),
        ({"Retry-After": "Sat, 02 Jan 2027 00:00:30 GMT", "Date": "unknown"}, 30),
        *(({"Retry-After": text}, None) for text in ("soon", "nan", "inf", "")),
    ],
)
async def test_retry_after_is_seconds_or_a_date(site, headers, seconds):
    assert (await failure(site, Throttled, 429, {}, **headers)).retry_after == seconds


@pytest.mark.parametrize("flaw", [rb'"\ud83d"', b'"\xe6\xbd"', b"NaN"])
def test_half_a_character_or_a_nan_does_not_lose_the_reply(site, make_web, flaw):
    site.page("/search", b'{"results": [{"url": "https://a.example/", "title": "A", "content": %s}]}' % flaw)
    assert make_web(providers={"searxng": {"base_url": site.url}}).search("tides")[0].title == "A"


async def test_endless_nesting_is_an_outage(site):
    await failure(site, Outage, 200, "[" * 200_000)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2026-12-30T08:00:00", datetime(2026, 12, 30, 8, tzinfo=UTC)),
        ("2026-12-30T08:00:00+08:00", datetime(2026, 12, 30, 8, tzinfo=timezone(timedelta(hours=8)))),
        ("2026-12-30 08:00", datetime(2026, 12, 30, 8, tzinfo=UTC)),
        ("Wed, 30 Dec 2026 08:00:00 GMT", datetime(2026, 12, 30, 8, tzinfo=UTC)),
        *((text, datetime(2026, 1, 5, tzinfo=UTC)) for text in ("2026-1-5", "Jan 5, 2026", "5 January 2026")),
        *((text, None) for text in ("3 days ago", "03/04/2026", "2026", "Dec 2026", "Dec 30", "2026-13-01")),
        *((text, None) for text in ("1970-01-01T00:00:00Z", "0001-01-01T00:00:00", "", None, 1798761600)),
    ],
)
def test_a_date_is_read_only_where_it_is_stated_whole(text, expected):
    assert parse_date(text) == expected


@given(st.text("0123456789-/:+ TZ,JanDec", max_size=30))
def test_any_text_gives_an_aware_date_or_none(text):
    date = parse_date(text)
    assert date is None or date.astimezone(UTC).tzinfo is UTC
