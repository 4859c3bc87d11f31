"""Answer boxes, fact boxes and news."""

import pytest
from hypothesis import given, settings

from tests.plugins.providers.test_replies import spoilt

BOX, NEWS = "https://box.example/tide", "https://news.example/"
PAGES = [{"url": f"https://{n}.example/", "link": f"https://{n}.example/"} for n in range(9)]
STORIES = [{"url": f"{NEWS}{n}", "link": f"{NEWS}{n}", "title": "Flood"} for n in range(9)]
PANEL = {"title": "Tide", "description": "The sea rises.", "attributes": {"Cause": "Moon; Sun"}}
INFOBOX = {
    "infobox": "Tide",
    "content": "The sea rises.",
    "attributes": [{"label": "Cause", "value": "Moon; Sun"}],
}
OFFICIAL = {"url": "https://official.example/", "official": True}
BRAVES = {"url": BOX, "long_desc": "The sea rises.", "attributes": [["Cause", "<a href='m'>Moon</a><br>Sun"]]}
BODIES = {
    "serper": {"organic": PAGES, "topStories": STORIES, "knowledgeGraph": PANEL | {"descriptionLink": BOX}},
    "brave": {"web": {"results": PAGES}, "news": {"results": STORIES}, "infobox": {"results": [BRAVES]}},
    "searxng": {"results": PAGES, "infoboxes": [INFOBOX | {"urls": [OFFICIAL, {"url": BOX}]}]},
    "you": {"results": {"web": PAGES, "news": STORIES}},
}


@pytest.mark.parametrize("name", ["serper", "brave", "searxng"])
def test_a_box_is_a_hit_of_its_source_and_obeys_the_domain_rules(connect, name):
    web, _ = connect(name, fail=(200, BODIES[name]))
    results = web.search("tides")
    assert (len(results), results[1].url) == (5, BOX)
    assert results[1].snippet.endswith(": The sea rises.\nCause: Moon; Sun")
    assert "Moon" not in web.search("tides", blocked_domains=["box.example"]).text


@pytest.mark.parametrize("name", ["serper", "brave", "you"])
def test_news_gets_a_place_and_crowds_nothing_out(connect, name):
    results = connect(name, fail=(200, BODIES[name]))[0].search("tides")
    assert [hit.source for hit in results].count("news.example") == 1


@pytest.mark.parametrize(
    ("name", "body"),
    [
        (
            "serper",
            {"organic": [], "answerBox": {"answer": "Two"}, "knowledgeGraph": PANEL | {"website": BOX}},
        ),
        ("searxng", {"results": [], "answers": ["Two", {"answer": "Two", "url": None}]}),
        ("searxng", {"results": [], "infoboxes": [INFOBOX | {"id": "Q1", "urls": [OFFICIAL]}]}),
    ],
)
def test_a_box_without_a_source_is_not_shown(connect, name, body):
    assert len(connect(name, fail=(200, body))[0].search("tides")) == 0


def test_an_answer_leads_and_joins_its_pages_snippet_and_date(connect):
    page = {"link": BOX, "title": "Tides", "snippet": "The Moon pulls.", "date": "Mar 4, 2020"}
    body = {"organic": [*PAGES, page], "answerBox": {"link": f"{BOX}#a", "answer": "Two a day"}}
    web, _ = connect("serper", fail=(200, body))
    first = web.search("tides")[0]
    assert (first.title, first.snippet) == ("Tides", "Answer box: Two a day\n…\nThe Moon pulls.")
    assert "Two a day" not in web.search("tides", freshness_days=7).text


def test_searxng_may_have_only_an_answer(connect):
    body = {"results": [], "answers": [{"answer": "Two", "url": BOX}], "unresponsive_engines": [["a", "b"]]}
    [hit] = connect("searxng", fail=(200, body))[0].search("tides")
    assert (hit.url, hit.snippet) == (BOX, "Answer box: Two")


@pytest.mark.parametrize(
    ("name", "section"),
    [("serper", "knowledgeGraph"), ("brave", "infobox"), ("brave", "news"), ("searxng", "infoboxes")],
)
def test_a_spoilt_section_does_not_lose_the_pages(connect, name, section):
    web, mock = connect(name)

    @settings(max_examples=20)
    @given(spoilt(BODIES[name][section]))
    def check(value):
        mock.fail = 200, BODIES[name] | {section: value}
        assert web.search("tides", fresh=True)[0].source == "0.example"

    check()
