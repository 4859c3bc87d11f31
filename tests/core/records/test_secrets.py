"""Keys and credentials stay out of requests to strangers, and out of the records."""

import json
import re
import sqlite3
import zlib
from contextlib import closing
from urllib.parse import quote

import attrs
import pytest
from hypothesis import given, strategies as st

from groundwire import Evidence, InvalidRequest, PolicyRefused, canonical_url
from groundwire._base.urls import MASKED, mask_credentials
from groundwire.testing import FakeWeb, ScriptedModel, call
from tests.support.providers import KEY, Hit

PROSE = "<p>The ferry leaves at nine every morning, and returns at five.</p>"
SIGNED = "X-Amz-Signature=SIG0123%2Babc&access_token=ya29.TOKEN-0123&page=2"


@pytest.fixture
def web(brave, web_on):
    return web_on(brave, fetch={"allow_private": ["127.0.0.1"], "rate_per_host": 0})


def stored(web):
    return repr(list(web.records()))


@pytest.mark.parametrize(
    "spelling",
    [KEY, KEY.upper(), "".join(f"%{ord(c):02x}" for c in KEY), quote(f"%{ord(KEY[0]):x}") + KEY[1:]],
)
def test_a_url_that_holds_a_key_is_refused(web, site, spelling):
    output = web.conversation().toolbox().call("web_fetch", {"url": f"{site.url}/p?k={spelling}"})
    assert isinstance(output.error, PolicyRefused)
    assert not site.requests
    assert spelling not in stored(web) + repr(output)


def test_a_domain_that_holds_a_key_is_refused(web, brave):
    output = web.toolbox().call("web_search", {"query": "tea", "domains": [f"{KEY}.example"]})
    assert isinstance(output.error, PolicyRefused)
    assert not brave.requests
    assert KEY.lower() not in (stored(web) + repr(output)).lower()


@pytest.mark.parametrize("option", ["find", "query"])
def test_a_key_in_an_option_is_neither_echoed_nor_recorded(web, site, option):
    output = web.conversation().toolbox().call("web_fetch", {"url": site.page("/p", PROSE), option: KEY})
    assert not output.is_error
    assert KEY not in stored(web) + repr(output)


def test_no_cut_shows_a_part_of_a_key(web, site):
    url = site.page("/p", f"x{KEY}x", "text/plain")
    parts = [web.fetch(url, start=start, max_chars=6).content for start in range(9)]
    assert not any(KEY[place : place + 5] in "|".join(parts) for place in range(len(KEY) - 4))


def test_a_signed_url_is_requested_whole_recorded_masked_and_still_verifies(web, site, brave):
    url = site.page("/p", f"{PROSE}<p>Get it from https://b.example/?{SIGNED} today.</p>") + f"?{SIGNED}"
    brave.hits = [Hit(url=url, title="Ferries", snippet=f"At {url}.")]
    talk = web.conversation()
    talk.search(f"what is at https://b.example/?{SIGNED}")
    page = talk.fetch(url)
    talk.add_evidence([Evidence(source=page.as_source(), seen="read", text=page.content)])
    assert site.requests[0].query["access_token"] == "ya29.TOKEN-0123"
    assert page.url == url
    for text in (stored(web), brave.queries[0]):
        assert "SIG0123" not in text
        assert "TOKEN-0123" not in text
        assert "page=2" in text
    assert talk.verify(f"The ferry leaves at nine every morning [here]({url}).").ok
    assert not talk.verify(f"The ferry leaves at nine [here]({url.replace('TOKEN', 'OTHER')}).").ok
    with pytest.raises(InvalidRequest, match="credential was not kept"):
        web.fetch(talk.sources()[0].url)


def test_a_known_signed_url_opens_and_no_other_value_can_ride_in_it(web, site):
    url = site.page("/p", PROSE) + f"?{SIGNED}"
    talk = web.limited(known_urls_only=True).conversation()
    talk.allow_urls(f"Read {url}.")
    assert "TOKEN" not in repr(talk.entries("user_urls"))
    assert talk.toolbox().call("web_fetch", {"url": url.replace("TOKEN", "STOLEN")}).is_error
    assert not talk.toolbox().call("web_fetch", {"url": url}).is_error
    assert [seen.query for seen in site.requests] == [
        {"X-Amz-Signature": "SIG0123+abc", "access_token": "ya29.TOKEN-0123", "page": "2"}
    ]


@pytest.mark.parametrize(
    "url",
    [
        "https://a.example/?token=ETH&key=PROJ-12&sort_key=publication_date_descending",
        "https://a.example/?design=flat&signature_style=2&access_token=<YOUR_TOKEN>",
        "tmdb ?api_key=YOUR_API_KEY 401, k8s ?sig=node or ?sig=api-machinery",
        "/agenda?session_id=42 /bills?session=2023-2024-regular /dashboard?key=org.apache.log4j2.core",
        "/t?token=0xdac17f958d2ee523a2206206994597c13d831ec7&page_token=CAESBggBEgIIAQ1234",
        "?apikey=YourApiKeyToken&secret=xxxx&access_token=$TOKEN&api_key=%7Bkey%7D&password=my-password",
        "?code=US&promocode=701OW00000fkoF8YAI&appid=730&key=10.1136%2Fbmj.i1216",
        "postgres://user:password@db/app redis://:${PASSWORD}@cache https://a.example:8080/@bob",
    ],
)
def test_harmless_parameters_stay(url):
    assert mask_credentials(url) == url


@pytest.mark.parametrize(
    "place",
    """?clientSecret=* ?secretKey=* ?privateKey=* ?authkey=* ;jsessionid=* ?PHPSESSID=* ?__token__=*
    ?hdnts=exp=1~hmac=* ?t=exp=1~hmac=* ?tempauth=* ?rlkey=* ?auth[token]=* ?auth%5Btoken%5D=* ?code=*&state=a
    ?appid=* ?sas_token=* ?AWSAccessKeyId=* ?next=%2Fa%3Fsig%3Dnode%26access_token%3D*""".split(),  # noqa: SIM905
)
def test_the_credentials_of_common_services_are_masked(place):
    masked = mask_credentials("https://a.example/p" + place.replace("*", "Zq07xY7kLm9PqRs3TuVw8"))
    assert "Zq07" not in masked
    assert mask_credentials(masked) == masked


@pytest.mark.parametrize("value", ["abc", "qwertyuiop", "12345", "S3cretPw99x", "p@ss!w0rd9"])
@pytest.mark.parametrize(
    "place", ["/?access_token=*", "/?X-Amz-Signature=*", "postgres://bob:*@db.example/app"]
)
def test_under_a_name_that_leaves_no_doubt_any_real_value_is_masked(place, value):
    masked = mask_credentials(place.replace("*", value))
    assert MASKED.sub("*", masked) == place


@given(
    st.sampled_from(
        ["?sig", "#access_token", "?a=1&amp;X-Goog-Signature", "?apiKey", "?client_secret", "?key"]
    ),
    st.from_regex(r"[A-Za-z0-9_-]{8,32}(?:[a-z][0-9]){4}", fullmatch=True),
)
def test_masking_hides_the_value_once_and_keeps_the_identity(name, value):
    url = f"https://a.example/file{name}={value}"
    masked = mask_credentials(url)
    assert value not in masked
    assert mask_credentials(masked) == masked
    assert canonical_url(masked) == canonical_url(url)
    assert mask_credentials(f"See {url}.") == f"See {masked}."


def test_ask_refuses_the_url_in_which_its_model_wrote_a_key():
    model = ScriptedModel(call("web_fetch", url=f"https://a.example/?k={KEY}"), "I could not open it.")
    web = FakeWeb(models={"m": model}, server={"secret": KEY})
    [action] = web.conversation().ask("Open it.", model="m").actions
    assert "holds one of this program's keys" in action.error
    assert not web.pages.requested


def inflated(blob):
    return zlib.decompress(bytes.fromhex(blob[1])).decode()


def test_nothing_that_an_application_stores_takes_a_key_into_the_store(brave, web_on, tmp_path):
    password = "Zq81-of-the-cache"
    cache = {"backend": "redis", "url": f"redis://:{password}@127.0.0.1:1"}
    with web_on(brave, home=tmp_path / "kept", records={"store": "sqlite"}, cache=cache) as web:
        web.conversation().append("notes", password)
    with web_on(brave, home=tmp_path / "kept", records={"store": "sqlite"}) as web:
        talk = web.limited(account=KEY, budget={"calls_per_day": 9}).conversation(f"of {KEY}")
        signed = {"thinking": "50% of https://a.example/?sig=Zx81kQ0pLm37vB", "signature": "c2ln", "n": 1.5}
        for entry in ({KEY: [f"is {KEY}", json.dumps({"key": KEY})]}, signed):
            talk.append(KEY, entry)
        assert talk.entries(KEY) == [{"[hidden]": ["is [hidden]", '{"key": "[hidden]"}']}, signed]
        source = attrs.evolve(talk.search("tea")[0], source=KEY, search_provider=KEY)
        talk.add_evidence([Evidence(source=source, seen="read", text=KEY)], provider=KEY)
        web.toolbox().within(f"of {KEY}").call("web_search", {"query": "coffee"})
        assert len(list(web.records(conversation=f"of {KEY}"))) == 3
        assert web.conversation(talk.id).entries(KEY) == talk.entries(KEY)
        assert web.conversation("of [hidden]").entries(KEY) == []
    with closing(sqlite3.connect(tmp_path / "kept" / "records.sqlite3")) as database:
        kept = re.sub(r"X'(78\w+)'", inflated, "\n".join(database.iterdump()))
    assert ("c2ln" in kept, KEY in kept, password in kept) == (True, False, False)
