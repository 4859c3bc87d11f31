"""What a provider sends as text reaches the model as it was written, and what it leaves out is told."""

import html

import pytest

from groundwire import BadRequest, Document
from groundwire._testing.plugins import web_with
from groundwire.plugin import Download, Fetcher, Found, Hit, SearchProvider, read_hits
from groundwire.testing import FakeWeb
from tests.plugins.providers.test_replies import URL, answered
from tests.support.providers_vendors import VENDORS

TITLE = '<input type="file"> &amp; <b>List<String></b> - HTML'
LINE = 'Add <meta name="viewport"> to <b>the head</b>, and write &amp; or `&#39;`.'
LISTING = "    if a < b:\n        swap()\n\n| a | b |\n|---|---|\n| 1 | 2 |"
SENDING_TEXT = [(name, {}) for name in VENDORS if name not in ("brave", "ddgs")]


@pytest.mark.parametrize(
    ("name", "options"), [*SENDING_TEXT, ("brave", {"mode": "context"}), ("baidu", {"mode": "agentic"})]
)
def test_text_is_not_stripped_as_html(connect, name, options):
    web, mock = connect(name, **options)
    snippets = [LINE, LISTING, "Use <b>this</b> tag"]
    mock.hits = [Hit(url=f"{URL}{n}", title=TITLE, snippet=snippet) for n, snippet in enumerate(snippets)]
    results = web.search("tides")
    assert [(hit.title, hit.snippet) for hit in results] == [(TITLE, snippet) for snippet in snippets]
    assert f"Snippet: {LINE}\n" in results.text
    assert "Snippet:\n      if a < b:\n          swap()\n  \n  | a | b |\n" in results.text


def test_a_scraped_page_is_decoded_once(connect):
    web, mock = connect("ddgs")
    mock.hits = [Hit(url=URL, title=TITLE, snippet=LINE)]
    assert [(hit.title, hit.snippet) for hit in web.search("tides")] == [(TITLE, LINE)]


def test_of_braves_fields_only_the_description_is_html(connect):
    description = f"<strong>List</strong><T> {html.escape(LINE)}"
    rows = [
        {"url": URL, "title": TITLE, "description": description, "extra_snippets": [LINE]},
        {"url": f"{URL}2", "title": "It&#x27;s <strong>here</strong>"},
    ]
    first, second = answered(connect, "brave", {"web": {"results": rows}})
    assert (first.title, first.snippet, second.title) == (TITLE, f"List<T> {LINE} … {LINE}", "It's here")


@pytest.mark.parametrize(
    ("row", "snippet"),
    [
        ({"highlights": ["It&#39;s `a&#39;b`", "```\nc&#39;d\n```"]}, "It's `a&#39;b`\n…\n```\nc&#39;d\n```"),
        ({"text": "Q&amp;A on `&amp;` in <head>"}, "Q&A on `&amp;` in <head>"),
        ({"text": "<div><h1>Tides</h1><p>a &lt;b&gt;</p></div>"}, "Tides\na <b>"),
    ],
)
def test_exas_leftover_references_are_decoded_outside_code(connect, row, snippet):
    assert answered(connect, "exa", {"results": [{"url": URL, **row}]})[0].snippet == snippet


def test_a_provider_that_declares_nothing_loses_its_highlights_and_keeps_code():
    class Silent(SearchProvider):
        async def search(self, query):
            hit = Hit(url=URL, title="<em>Tides</em> &amp; waves", snippet=LINE)
            return Found([hit], ['Searched for <a href="x">\nonly'])

    with web_with("groundwire_search_providers", Silent, providers=["tested"]) as web:
        results = web.search("tides")
    assert (results[0].title, results[0].snippet) == ("Tides & waves", LINE)
    assert results.notes == ('Searched for <a href="x"> only',)


def test_a_provider_names_the_fields_that_hold_html():
    [hit] = read_hits(
        [None, {"url": URL, "title": TITLE, "body": "a<p>b &lt;i&gt;"}], snippet="body", html=["body"]
    )
    assert (hit.title, hit.snippet) == (TITLE, "a\nb <i>")


def test_titles_of_pages_and_of_a_fetchers_documents_are_text():
    class Ready(Fetcher):
        async def fetch(self, request):
            return Download(url=request.url, document=Document(content="Text", title=TITLE))

    with web_with("groundwire_fetchers", Ready, fetch={"fetchers": ["tested"]}) as web:
        assert web.fetch(URL).title == TITLE
    with FakeWeb(pages={URL: f"<html><title>{html.escape(TITLE)}</title><p>Some text.</p></html>"}) as web:
        assert web.fetch(URL).title == TITLE


def test_an_error_is_quoted_as_text(connect):
    web, _ = connect("tavily", fail=(400, {"error": 'Expected <date format="iso">'}))
    with pytest.raises(BadRequest, match='Expected <date format="iso">'):
        web.search("tides")


def test_a_quotation_across_lines_is_verified_only_if_it_was_shown():
    snippet = "The tide\n    rises twice a day.\n" + "Some filler.\n" * 200 + "The moon is made of cheese."
    with FakeWeb([Hit(url=URL, snippet=snippet)]) as web:
        chat = web.conversation()
        assert "cheese" not in chat.search("tides", max_chars=600).text
        assert chat.verify(f'It says "The tide rises twice a day" ([source]({URL})).').ok
        assert not chat.verify(f'It says "The moon is made of cheese" ([source]({URL})).').ok


def test_exa_says_that_its_filter_drops_undated_pages(connect):
    web, mock = connect("exa")
    assert not web.search("tides").notes
    mock.hits = []
    assert "leaves out pages without a date" in web.search("tides", freshness_days=7).text


def test_an_age_serves_the_freshness_filter_and_a_wider_window_is_told(connect):
    ages = ["5 hours ago", "2 days ago", "3 days ago", "1 week ago", None]
    rows = [{"link": f"{URL}{n}", "date": age} for n, age in enumerate(ages)]
    web, _ = connect("serper", fail=(200, {"organic": rows}))
    results = web.search("tides", freshness_days=2)
    assert [(hit.url[-1], hit.published_at) for hit in results] == [("0", None), ("1", None), ("4", None)]
    assert results.notes == ("Undated hits from serper may be up to 7 days old.",)
    assert not web.search("tides", freshness_days=7).notes


def test_linkups_date_is_read_where_it_gives_one(connect):
    [hit] = answered(connect, "linkup", {"results": [{"url": URL, "publishedAt": "2026-12-30"}]})
    assert str(hit.published_at.date()) == "2026-12-30"
