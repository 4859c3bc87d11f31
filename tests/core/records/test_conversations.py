from datetime import UTC, datetime

import attrs
import pytest
from aiohttp import web as http

from groundwire import InvalidRequest
from tests.support.clock import Clock
from tests.support.providers import Hit, some_hits


def test_an_id_continues_a_conversation_within_its_namespace(brave, web_on):
    talk = web_on(brave).conversation()
    shown = list(talk.search("tea"))
    assert web_on(brave).conversation(talk.id).sources() == shown
    assert web_on(brave, namespace="other").conversation(talk.id).sources() == []
    assert web_on(brave).conversation().sources() == []


def test_only_a_conversation_keeps_the_text(brave, site, web_on):
    web = web_on(brave, fetch={"allow_private": [site.address]})
    url = site.page("/", "Steep it for three minutes.", "text/plain")
    web.fetch(url)
    web.conversation("c").fetch(url)
    inside, outside = web.records()
    assert (inside.conversation, inside.text) == ("c", "Steep it for three minutes.")
    assert (outside.conversation, outside.text, outside.sources[0].snippet) == (None, None, "")


def test_a_page_has_one_identity_through_searches_a_redirect_and_a_fetch(brave, site, web_on):
    async def moved(_):
        return http.Response(status=301, headers={"Location": "/new"})

    site.routes["/old"] = moved
    new = site.page("/new", "Steep it for three minutes.", "text/plain")
    talk = web_on(brave, fetch={"allow_private": [site.address]}).conversation()
    for query, url in [("a", f"{site.url}/old?utm_source=x"), ("b", f"{site.url}/old#top")]:
        brave.hits = [Hit(url=url, title="Tea")]
        talk.search(query)
    talk.fetch(f"{site.url}/old")
    talk.fetch(new)
    assert [(s.url, s.search_provider) for s in talk.sources()] == [(f"{site.url}/old?utm_source=x", "brave")]
    assert [piece.seen for piece in talk.evidence()] == ["snippet", "snippet", "read", "read"]


def test_outside_evidence_comes_back_as_given(brave, web_on):
    web = web_on(brave)
    talk = web.conversation()
    talk.search("tea", count=2)
    given = talk.evidence()
    given[1] = attrs.evolve(given[1], seen="read", text="The whole page.", aliases=("https://old.example/",))
    web.conversation("other").add_evidence(given)
    assert web.conversation("other").evidence() == given


def test_delete_removes_one_conversation_and_keeps_the_totals(brave, web_on):
    web = web_on(brave)
    gone, kept = web.conversation(), web.conversation()
    for talk, query in [(gone, "a"), (kept, "b")]:
        talk.search(query)
        talk.append("notes", {"query": query})
    assert gone.delete() == 1
    assert (gone.sources(), gone.entries("notes")) == ([], [])
    assert (len(kept.sources()), kept.entries("notes")) == (5, [{"query": "b"}])
    assert web.usage()[0].usd == pytest.approx(0.01)


def test_records_stay_until_keep_days_or_a_prune(brave, web_on):
    clock = Clock()
    web_on(brave, clock=clock).search("old")
    clock.advance(31 * 86400)
    web = web_on(brave, clock=clock)
    web.search("new")
    assert [record.request for record in web.records()] == ["new", "old"]
    assert [record.request for record in web_on(brave, clock=clock, records={"keep_days": 30}).records()] == [
        "new"
    ]
    assert web.prune(datetime.fromtimestamp(clock() + 1, UTC)) == 1


def test_records_are_read_in_batches(brave, web_on, monkeypatch):
    monkeypatch.setattr("groundwire._web.web._RECORDS_AT_ONCE", 2)
    brave.hits = some_hits(1)
    web = web_on(brave)
    web.search_many(["a", "b", "c", "d", "e"], concurrency=1)
    assert [record.request for record in web.records(newest=False)] == list("abcde")


@pytest.mark.parametrize("bad", ["", "a\0b", 7, "x" * 501])
def test_an_unusable_id_is_refused(make_web, bad):
    with pytest.raises(InvalidRequest):
        make_web().conversation(bad)
