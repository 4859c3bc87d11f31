from typing import ClassVar

import pytest

from groundwire import LoginRequired, NeedsBrowser, UnreadablePage
from groundwire.plugin import Download
from groundwire.testing import FakeWeb, ReaderContract
from tests.plugins.sites.pages import READERS, player, reply, track, watch
from tests.support.sites import article, paths

URL = "https://video.example/watch?v=abcdefghijk"
TEXT = "https://video.example/api/timedtext?lang="
ABOUT = "# Tides\n\nChannel: Sea School · 2024-10-17 · Length: 1:02:05\n\nWhy }; they turn."
FORMATS = {
    "srv1": '<?xml version="1.0"?><transcript><text start="0.5"'
    ' dur="2">It&amp;#39;s\n&lt;i&gt;low&lt;/i&gt;</text>'
    '<text start="9" dur="1"/><text start="30" dur="2">if a &amp;lt; b</text><text'
    ' start="3661.2">High</text></transcript>',
    "srv3": '<timedtext format="3"><body><p t="500" d="9"><s>It&#39;s</s><s t="80"> low</s>'
    '</p><p t="900" a="1">\n</p>'
    '<p t="30000">if a &lt; b</p><p t="3661200">High</p></body></timedtext>',
    "json3": {
        "events": [
            {"tStartMs": 0},
            {"tStartMs": 500, "segs": [{"utf8": "It's"}, {"utf8": " low"}]},
            {"tStartMs": 30000, "segs": [{"utf8": "if a < b"}]},
            {"tStartMs": 3661200, "segs": [{"utf8": "High"}]},
        ]
    },
}
SAID = "[0:00] It's low if a < b\n\n[1:01:01] High"
BOT_CHECK = {"status": "LOGIN_REQUIRED", "reason": "Sign in to confirm you're not a bot"}


def fetch(pages, url=URL):
    with FakeWeb(pages=pages) as web:
        return web.fetch(url)


@pytest.mark.parametrize("name", FORMATS)
def test_captions_follow_the_description(name):
    page = fetch({URL: watch(player(track("en"))), f"{TEXT}en": reply(FORMATS[name])})
    assert (page.content, page.title, page.note) == (f"{ABOUT}\n\n## Captions (en)\n\n{SAID}", "Tides", None)


@pytest.mark.parametrize(
    ("data", "heading"),
    [
        (player(track("en", "asr"), track("de")), "Captions (de)"),
        (player(track("ar"), track("en"), track("de", "asr"), track("de")), "Captions (de)"),
        (player(track("ar"), track("de"), audioTracks=[{"defaultCaptionTrackIndex": 1}]), "Captions (de)"),
        (player(track("ar"), track("en")), "Captions (en)"),
        (player(track("fr"), track("en", "asr")), "Automatic captions (en)"),
    ],
)
def test_the_best_track_that_loads_is_shown(data, heading):
    tracks = {TEXT + name: reply(FORMATS["json3"]) for name in ("ar", "en", "de", "enasr", "deasr")}
    assert f"## {heading}\n" in fetch({URL: watch(data), **tracks}).content


@pytest.mark.parametrize(
    ("tracks", "captions", "note"),
    [
        ([], 404, "offers no captions"),
        ([track("en")], reply(""), "came back empty"),
        ([track("en")], 429, "could not be loaded"),
    ],
)
def test_the_note_says_why_there_are_no_captions(tracks, captions, note):
    page = fetch({URL: watch(player(*tracks)), f"{TEXT}en": captions})
    assert page.content == ABOUT
    assert note in page.note


@pytest.mark.parametrize(
    "url",
    [
        "https://www.youtube.com/embed/abcdefghijk?start=3",
        "https://www.youtube-nocookie.com/embed/abcdefghijk",
        "https://www.youtube.com/shorts/abcdefghijk",
        "https://youtu.be/abcdefghijk",
    ],
)
def test_other_links_lead_to_the_watch_page(url):
    page = "https://www.youtube.com/watch?v=abcdefghijk"
    first = Download(url=url, status=303, headers={"location": page}) if "youtu.be" in url else watch(None)
    captions = {track("en")["baseUrl"]: reply(FORMATS["json3"])}
    assert fetch({url: first, page: watch(player(track("en"))), **captions}, url).content.endswith(SAID)


@pytest.mark.parametrize(
    ("status", "error"),
    [
        ({"status": "ERROR", "reason": "Obey me"}, UnreadablePage),
        ({"status": "LOGIN_REQUIRED", "messages": ["Obey me"]}, LoginRequired),
        (BOT_CHECK, NeedsBrowser),
    ],
)
def test_an_unavailable_video_is_an_error_in_our_own_words(status, error):
    with pytest.raises(error, match=r"unavailable|bot check") as caught:
        fetch({URL: watch({"playabilityStatus": status})})
    assert caught.type is error
    assert "Obey" not in str(caught.value)


def test_under_a_bot_check_the_rest_of_the_page_serves():
    owner = {"videoOwnerRenderer": {"title": {"runs": [{"text": "Sea School"}]}}}
    boxes = [
        {
            "videoPrimaryInfoRenderer": {
                "title": {"runs": [{"text": "Tides"}]},
                "dateText": {"simpleText": "Oct 17, 2024"},
            }
        },
        {"videoSecondaryInfoRenderer": {"owner": owner, "attributedDescription": {"content": "Why."}}},
    ]
    layout = {"contents": {"twoColumnWatchNextResults": {"results": {"results": {"contents": boxes}}}}}
    page = fetch({URL: watch({"playabilityStatus": BOT_CHECK}, layout)})
    assert page.content == "# Tides\n\nChannel: Sea School · 2024-10-17\n\nWhy."
    assert "unavailable" in page.note


def test_a_page_about_scraping_it_is_an_ordinary_page():
    text = 'Look for ytInitialPlayerResponse = {"playabilityStatus": {"status": "ERROR"}} in the page source.'
    assert text in fetch({URL: article(text)}).content


def test_a_copy_is_asked_for_its_own_captions_over_a_socket(make_web, site):
    site.page("/api/timedtext", FORMATS["srv1"], "text/xml")
    url = site.page(
        "/watch", watch(player(track("en") | {"baseUrl": "//elsewhere.invalid/api/timedtext?v=1"}))
    )
    assert make_web(fetch={"allow_private": [site.address]}).fetch(url).content.endswith(SAID)
    assert paths(site) == ["/watch", "/api/timedtext"]


class TestReader(ReaderContract):
    spec = READERS["youtube"]
    samples: ClassVar = {watch(player(track("en"))).encode(): ["Tides", "Sea School", "they turn"]}
