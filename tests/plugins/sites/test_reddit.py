import json
from typing import ClassVar

import pytest

from groundwire import HttpError
from groundwire.plugin import Download
from groundwire.testing import ClaimingFetcherContract, FakeWeb, ReaderContract
from tests.plugins.sites.pages import (
    FETCHERS,
    NEW_COMMENTS,
    OLD_REDDIT,
    READERS,
    reddit_json,
    reply,
    shreddit,
)
from tests.support.sites import PROSE, SHELL

URL = "https://forum.example/r/sea/comments/x1/best/"
JSON = "https://forum.example/r/sea/comments/x1/best.json?raw_json=1"
LATER = "https://forum.example/svc/shreddit/comments/r/sea/x1?render-mode=partial"
THREAD = [
    "# Best tide app?",
    "r/sea",
    "## ann · 12 points · 2026-03-04",
    "Mine is wrong.",
    "## bob · 5 points",
    "Use a table.",
    "### [deleted] · reply to bob",
    "#### cy · 1 point · reply to [deleted] · 2026-03-06",
    "Salt & ink.",
]
WAYS = {
    "new": {URL: shreddit(NEW_COMMENTS)},
    "old": {URL: OLD_REDDIT},
    "later": {URL: shreddit(), LATER: NEW_COMMENTS},
    "json": {URL: shreddit(), LATER: 403, JSON: reply(reddit_json())},
    "shell": {URL: SHELL, JSON: reply(reddit_json())},
    "forbidden": {URL: 403, JSON: reply(reddit_json())},
}


@pytest.mark.parametrize("way", WAYS)
def test_every_way_gives_the_same_thread_with_no_request_to_spare(way):
    with FakeWeb(pages=WAYS[way]) as web:
        page = web.fetch(URL)
        assert (page.content.split("\n\n"), page.url, page.note) == (THREAD, URL, None)
        assert web.pages.requested == [*WAYS[way]]
        assert web.fetch(URL, full=True).content.count("Salt & ink.") == 1


@pytest.mark.parametrize("link", ["https://redd.it/x1", "https://forum.example/r/sea/s/AbC9"])
@pytest.mark.parametrize("way", ["later", "forbidden"])
def test_short_and_share_links_lead_to_it(link, way):
    with FakeWeb(pages={link: Download(url=link, status=301, headers={"location": URL}), **WAYS[way]}) as web:
        assert web.fetch(link).content.split("\n\n") == THREAD


def test_its_json_is_a_thread_and_in_full_is_data():
    url = f"{URL}.json"
    with FakeWeb(pages={url: reply(data := reddit_json(ampersand="&amp;"))}) as web:
        assert web.fetch(url).content.split("\n\n") == THREAD
        assert json.loads(web.fetch(url, full=True).content) == data


@pytest.mark.parametrize(
    ("pages", "note"),
    [
        ({URL: shreddit(NEW_COMMENTS, total=50)}, "47 of the thread's 50 comments were not loaded"),
        ({URL: shreddit()}, "3 of the thread's 3 comments were not loaded"),
        ({URL: OLD_REDDIT + '<span class="deepthread">continue</span>'}, "more comments"),
        ({URL: shreddit(), JSON: reply(reddit_json(("more", {"count": 4})))}, "more comments"),
    ],
)
def test_comments_that_were_not_loaded_are_noted(pages, note):
    with FakeWeb(pages=pages) as web:
        assert note in web.fetch(URL).note


def test_a_thread_without_comments_takes_one_request():
    with FakeWeb(pages={URL: shreddit(total=0)}) as web:
        assert (web.fetch(URL).note, web.pages.requested) == (None, [URL])


def test_a_block_on_both_is_the_pages_error():
    with FakeWeb(pages={URL: 403, JSON: 403}) as web, pytest.raises(HttpError, match="403"):
        web.fetch(URL)


def test_a_feed_is_an_ordinary_page():
    posts = "".join(f'<shreddit-post post-title="{n}"><p>{n}: {PROSE}</p></shreddit-post>' for n in range(3))
    with FakeWeb(pages={"https://forum.example/r/sea/": f"<!doctype html><body>{posts}"}) as web:
        assert web.fetch("https://forum.example/r/sea/").content.count(PROSE) == 3


class TestReader(ReaderContract):
    spec = READERS["reddit"]
    samples: ClassVar = {shreddit(NEW_COMMENTS).encode(): THREAD, OLD_REDDIT.encode(): THREAD}


class TestJsonReader(ReaderContract):
    spec = READERS["reddit-json"]
    samples: ClassVar = {json.dumps(reddit_json()).encode(): THREAD}


class TestFetcher(ClaimingFetcherContract):
    spec, url, pages, text = FETCHERS["reddit"], URL, WAYS["forbidden"], "Use a table."


def test_a_crosspost_shows_the_original_and_its_address():
    original = {"permalink": "/r/tides/comments/o1/first/", "selftext": PROSE}
    post = {"title": "Look", "author": "ann", "crosspost_parent_list": [original]}
    data = [{"kind": "Listing", "data": {"children": children}} for children in ([{"data": post}], [])]
    with FakeWeb(pages={URL: 403, JSON: reply(data)}) as web:
        assert web.fetch(URL).content.endswith(f"https://forum.example/r/tides/comments/o1/first/\n\n{PROSE}")
