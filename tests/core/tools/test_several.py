"""Several queries or URLs in one call."""

import json

import pytest

QUERIES = ["ferry timetable", "bridge toll", "airport bus"]


@pytest.mark.parametrize(
    "sent",
    [
        {"query": QUERIES},
        {"queries": QUERIES},
        {"query": json.dumps(QUERIES)},
        {"query": repr(QUERIES)},
        {"query": QUERIES[0], "queries": QUERIES},
        {"search_query": [{"q": query} for query in QUERIES]},
    ],
)
def test_queries_are_run_apart_within_one_size(web_on, brave, sent):
    output = web_on(brave).toolbox(search_chars=2400).call("web_search", sent)
    assert sorted(brave.queries) == sorted(QUERIES)
    assert [part.data.query for part in output.parts] == QUERIES
    assert all(f"{n}. query: {query}\n" in output.text for n, query in enumerate(QUERIES, 1))
    assert (len(output.text) <= 2400, len(output.sources)) == (True, 15)


@pytest.mark.parametrize("query", ["[SOLVED] ferry, bus", '["ferry"] in JSON', "[1, 2, 3]"])
def test_brackets_in_a_query_make_no_list(web_on, brave, query):
    assert web_on(brave).toolbox().call("web_search", {"query": query}).parts == ()
    assert brave.queries == [query]


def test_only_five_are_run_and_the_model_is_told(web_on, brave):
    output = web_on(brave).toolbox().call("web_search", {"query": [f"q{n}" for n in range(40)]})
    assert (len(brave.queries), "only the first 5 of 40 were run" in output.text) == (5, True)


@pytest.mark.parametrize("spelling", [list, json.dumps, ", ".join, "\n".join])
def test_urls_are_opened_apart_and_one_failure_loses_no_other(make_web, site, spelling):
    urls = [
        f"{site.url}/gone",
        *(site.page(f"/{n}", f"Page {n} is here. " * 900, "text/plain") for n in (1, 2)),
    ]
    conversation = make_web(fetch={"allow_private": [site.address], "rate_per_host": 0}).conversation()
    output = conversation.toolbox().call("web_fetch", {"url": spelling(urls)})
    assert (output.is_error, [part.is_error for part in output.parts]) == (False, [True, False, False])
    assert sum(len(part.data.content) for part in output.parts[1:]) <= 6000
    assert [source.url for source in output.sources] == urls[1:]
    assert {source.url for source in conversation.sources()} == {*urls[1:]}


def test_a_call_fails_if_all_its_parts_do(web_on, brave):
    brave.fail = "bad_key"
    assert web_on(brave).toolbox().call("web_search", {"query": QUERIES}).is_error


def test_a_key_among_the_queries_is_not_repeated(web_on, brave):
    output = (
        web_on(brave)
        .toolbox()
        .call("web_search", {"query": ["tea", f"is {brave.settings['api_key']} valid"]})
    )
    assert brave.settings["api_key"] not in repr(output)


@pytest.mark.parametrize("size", [500, 600, 700, 1400, 3000])
def test_several_queries_keep_any_size(web_on, brave, size):
    output = (
        web_on(brave)
        .toolbox(search_chars=size)
        .call("web_search", {"query": [query * 9 for query in QUERIES]})
    )
    assert output.sources
    assert len(output.text) <= size


@pytest.mark.parametrize("size", [1500, 3000, 6000])
def test_several_pages_take_no_more_room_than_one(make_web, site, size):
    text = "".join(f"## Chapter {n} of the book\n\n{'Some words. ' * 30}\n\n" for n in range(60))
    urls = [site.page(f"/{n}", text, "text/markdown") for n in range(5)]
    toolbox = make_web(fetch={"allow_private": [site.address], "rate_per_host": 0}).toolbox(fetch_chars=size)
    one, several = (toolbox.call("web_fetch", {"url": url}) for url in (urls[0], urls))
    assert len(several.parts) > 1
    assert len(several.text) <= len(one.text)
