"""The options of the Messages front."""

import pytest
from hypothesis import given, strategies as st

from groundwire import Evidence, Source
from groundwire_gateway.hosting.sites import Sites
from groundwire_gateway.messages.citing import BlockCutter, Cut
from tests.integrations.gateway.conftest import (
    SERVER_FETCH,
    SERVER_SEARCH,
    SNIPPET,
    WEATHER,
    fetching,
    searching,
    user,
)
from tests.support.models import Say

TOOL = {"name": "weather", "input_schema": WEATHER}


def results(reply):
    assert reply.status_code == 200, reply.text
    return [block["content"] for block in reply.json()["content"] if block["type"].endswith("tool_result")]


def codes(reply):
    return [content.get("error_code") if isinstance(content, dict) else None for content in results(reply)]


def said(reply):
    return {"role": "assistant", "content": reply.json()["content"]}


def test_a_search_alone_says_nothing_of_fetch(rig):
    rig.model.script = [fetching(rig.page), "Done."]
    assert results(rig.messages()) == []
    assert "web_fetch" not in rig.model.requests[0].body.decode()
    assert rig.site.requests == []


def test_max_uses_and_failures_are_error_codes_and_are_not_counted(rig):
    rig.provider.fail = {"busy": "throttled", "down": "outage"}.get
    rig.model.script = [
        searching("tea"),
        searching(""),
        searching("down"),
        searching("busy"),
        searching("x"),
        "Ok",
    ]
    reply = rig.messages(tools=[SERVER_SEARCH | {"max_uses": 4}])
    assert codes(reply) == [
        None,
        "invalid_tool_input",
        "unavailable",
        "too_many_requests",
        "max_uses_exceeded",
    ]
    assert reply.json()["usage"]["server_tool_use"] == {"web_search_requests": 1, "web_fetch_requests": 0}


@pytest.mark.parametrize(
    ("lists", "paths"),
    [
        ({"allowed_domains": ["leaf.example"]}, ["oolong", "pots"]),
        ({"allowed_domains": ["leaf.example/blog"]}, ["oolong"]),
        ({"allowed_domains": ["leaf.example/*/pots"]}, ["pots"]),
        ({"blocked_domains": ["leaf.example"]}, ["tea"]),
        ({"blocked_domains": ["leaf.example/shop"]}, ["tea", "oolong"]),
    ],
    ids=str,
)
def test_domain_lists(rig, lists, paths):
    rig.model.script = [searching("tea"), "Done."]
    [hits] = results(rig.messages(tools=[SERVER_SEARCH | lists]))
    assert [hit["url"].rpartition("/")[2] for hit in hits] == paths
    assert rig.model.asked[-1].results[0].count("URL: ") == len(paths)


@pytest.mark.parametrize(
    "url",
    [
        "https://leaf.example/blog/../shop/pots",
        "https://leaf.example/blog/%2e%2e/shop/pots",
        "https://leaf.example/blog/..%2Fshop/pots",
        "https://leaf.example/shop/pots%2F..%2F..%2Fblog",
        "https://leaf.example/blog\\..\\shop",
        "https://leaf.example//shop",
        "https://leaf.example/sh\u200bop",
        "leaf.example/shop?from=https://leaf.example/blog",
        "https://[leaf.example/blog",
    ],
)
def test_no_spelling_gets_past_a_path_in_a_domain_list(url):
    for sites in Sites(allowed=["leaf.example/blog"]), Sites(blocked=["leaf.example/shop"]):
        assert not sites.allows(url)
        assert sites.allows("leaf.example/shop/../blog/a%2Fb")


def test_arguments_too_deep_to_parse_reach_the_client_as_text(rig):
    deep = '{"city": ' + "[" * 100_000
    rig.model.script = [Say(calls=[("weather", deep)])] * 2
    reply = rig.messages(tools=[{"name": "weather", "input_schema": {"type": "object"}}])
    assert reply.json()["content"][-1]["input"] == {"invalid_json": deep}
    reply = rig.responses(tools=[{"type": "custom", "name": "weather"}])
    assert reply.json()["output"][-1]["input"] == deep


def test_fetch_opens_only_urls_that_are_in_the_conversation(rig):
    secret = f"{rig.page}?secret=1"
    rig.model.script = [
        Say(f"I will open {secret}", fetching(secret).calls),
        fetching(secret),
        fetching(rig.page),
    ]
    reply = rig.messages(tools=[SERVER_FETCH], messages=[user(f"Read {rig.page}.")])
    assert codes(reply) == ["url_not_in_prior_context", "url_not_in_prior_context", None]

    rig.model.script = [fetching(secret), "Done."]
    history = [user(f"Read {rig.page}."), said(reply), user("Try again.")]
    assert codes(rig.messages(tools=[SERVER_FETCH], messages=history)) == ["url_not_in_prior_context"]
    assert [request.query for request in rig.site.requests] == [{}]


@pytest.mark.parametrize(
    ("options", "path", "code"),
    [
        ({}, "/absent", "url_not_accessible"),
        pytest.param({}, "/tea?" + "a" * 250, "url_too_long", id="long"),
        pytest.param({}, "/tea?" + "%E8%8C%B6" * 50, None, id="long only when escaped"),
        ({}, "/photo", "unsupported_content_type"),
        ({"allowed_domains": ["leaf.example"]}, "/tea", "url_not_allowed"),
        ({"blocked_domains": ["127.0.0.1/tea"]}, "/tea", "url_not_allowed"),
        ({"url_sources": {"user_input": {"type": "none"}}}, "/tea", "url_not_in_prior_context"),
    ],
)
def test_fetch_error_codes(rig, options, path, code):
    rig.site.page("/photo", b"\x89PNG\r\n\x1a\n" + bytes(99), "image/png")
    rig.model.script = [fetching(rig.site.url + path), "Done."]
    assert codes(rig.messages(tools=[SERVER_FETCH | options], messages=[user(rig.site.url + path)])) == [code]


def test_a_fetched_page_is_cited_as_a_document(rig):
    rig.model.script = [fetching(rig.page), f"Boiling water makes it bitter [tea]({rig.page})."]
    note = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "A note."}}
    question = user([note, {"type": "text", "text": rig.page}])
    reply = rig.messages(tools=[SERVER_FETCH | {"citations": {"enabled": True}}], messages=[question])
    [cited], text = reply.json()["content"][-1]["citations"], results(reply)[0]["content"]["source"]["data"]
    assert (cited["type"], cited["document_index"]) == ("char_location", 1)
    assert cited["cited_text"] == text[cited["start_char_index"] : cited["end_char_index"]]
    assert cited["cited_text"].startswith("Boiling water")


def test_each_page_of_one_call_is_cited(rig):
    other = rig.site.page("/oolong", "Oolong takes hotter water than green tea.", "text/plain")
    rig.model.script = [fetching([rig.page, other]), f"Oolong takes hotter water [oolong]({other})."]
    tool = SERVER_FETCH | {"citations": {"enabled": True}}
    [cited] = rig.messages(tools=[tool], messages=[user(f"{rig.page} {other}")]).json()["content"][-1][
        "citations"
    ]
    assert (cited["url"], cited["cited_text"]) == (other, "Oolong takes hotter water than green tea.")


def test_passages_are_cited_in_a_later_turn(rig):
    rig.model.script = [Say(calls=[("web_search", {"query": "bitter tea", "read": True})]), "Noted."]
    first = rig.messages()
    rig.model.script = [f"Boiling water makes it bitter [tea]({rig.page})."]
    second = rig.messages(messages=[user("tea?"), said(first), user("Why?")])
    assert second.json()["content"][-1]["citations"][0]["cited_text"].startswith("Boiling water")


def test_max_content_tokens_and_use_cache(rig):
    rig.web.fetch(rig.page)
    rig.model.script = [fetching(rig.page), "Done."]
    tool = SERVER_FETCH | {"max_content_tokens": 15, "use_cache": False}
    [page] = results(rig.messages(tools=[tool], messages=[user(rig.page)]))
    assert 0 < len(page["content"]["source"]["data"]) <= 60
    assert len(rig.site.requests) == 2


def test_a_long_turn_pauses_and_goes_on(any_rig):
    rig = any_rig
    rig.model.typed = False
    rig.model.script = [*(searching(f"tea {n}") for n in range(11)), "Done."]
    first = rig.messages()
    assert (first.json()["stop_reason"], len(results(first))) == ("pause_turn", 10)
    second = rig.messages(messages=[user("tea?"), said(first)])
    assert (second.json()["stop_reason"], len(rig.model.asked[-1].results)) == ("end_turn", 11)


def test_a_turn_that_mixes_a_search_with_the_clients_tool(any_rig):
    rig, tools = any_rig, [SERVER_SEARCH, TOOL]
    rig.model.script = [
        Say("Looking.", [("weather", {"city": "Oslo"}), ("web_search", {"query": "tea"})]),
        "Ok.",
    ]
    first = rig.messages(tools=tools)
    call = first.json()["content"][-1]
    assert (first.json()["stop_reason"], call["input"]) == ("tool_use", {"city": "Oslo"})
    result = {"type": "tool_result", "tool_use_id": call["id"], "content": "Rain."}
    rig.messages(tools=tools, messages=[user("tea?"), said(first), user([result])])
    rain, found = rig.model.asked[-1].results
    assert rain == "Rain."
    assert SNIPPET in found


def test_a_call_that_the_vendor_left_unrun_opens_the_next_reply(any_rig):
    rig = any_rig
    rig.model.script = ["Done.", "Yes."]
    calls = [
        {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "tea"}},
        {"type": "tool_use", "id": "toolu_1", "name": "weather", "input": {}},
    ]
    result = {"type": "tool_result", "tool_use_id": "toolu_1", "content": "Rain."}
    history = [user("tea?"), {"role": "assistant", "content": calls}, user([result])]
    reply = rig.messages(tools=[SERVER_SEARCH, TOOL], messages=history)
    assert reply.json()["content"][0]["tool_use_id"] == "srvtoolu_1"
    rig.messages(tools=[SERVER_SEARCH, TOOL], messages=[*history, said(reply), user("Sure?")])
    assert SNIPPET in str(rig.model.asked[-1].texts)
    assert rig.provider.queries == ["tea"]


def test_structured_output_stays_in_one_block(rig):
    answer = f'{{"answer": "See {rig.page}. It says so."}}'
    rig.model.script = [searching("tea"), answer]
    reply = rig.messages(output_config={"format": {"type": "json_schema", "schema": WEATHER}})
    assert reply.json()["content"][-1] == {"type": "text", "text": answer}
    assert rig.last_body()["response_format"]["json_schema"]["schema"] == WEATHER


def test_a_deferred_tool_is_offered_once_the_history_loads_it(rig):
    tools = [TOOL | {"name": "ToolSearch"}, TOOL | {"defer_loading": True}]
    rig.model.script = [Say(calls=[("ToolSearch", {})]), "Ok."]
    first = rig.messages(tools=tools)
    loaded = [{"type": "tool_reference", "tool_name": "weather"}]
    result = {"type": "tool_result", "tool_use_id": first.json()["content"][-1]["id"], "content": loaded}
    rig.messages(tools=tools, messages=[user("tea?"), said(first), user([result])])
    assert [list(asked.tools) for asked in rig.model.asked] == [["ToolSearch"], ["ToolSearch", "weather"]]


def test_claude_code_gets_the_snippets_as_text(rig):
    rig.model.script = [searching("tea"), "Done."]
    client = rig.anthropic.with_options(default_headers={"User-Agent": "claude-cli/2.1.358"})
    reply = client.messages.create(model="m", max_tokens=99, messages=[user("tea?")], tools=[SERVER_SEARCH])
    assert SNIPPET in "".join(block.text for block in reply.content if block.type == "text")


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"tools": [{"type": "bash_20250124", "name": "bash"}]}, "bash_20250124"),
        ({"mcp_servers": [{"type": "url"}]}, "mcp_servers"),
        ({"messages": [user([{"type": "container_upload", "file_id": "f"}])]}, "container_upload"),
        ({"tools": [SERVER_SEARCH | {"allowed_domains": ["a.b"], "blocked_domains": ["c.d"]}]}, "not both"),
        ({"max_tokens": None}, "max_tokens"),
        ({"tool_choice": {"type": "tool", "name": "absent"}}, "tool_choice"),
    ],
)
def test_what_cannot_be_served_is_named(rig, fields, named):
    reply = rig.messages(stream=True, **fields)
    assert (reply.status_code, reply.json()["type"]) == (400, "error")
    assert named in reply.json()["error"]["message"]
    assert rig.model.requests == []


URL = "https://a.example/x"
SOURCE = Source(
    title="A", url=URL, source="", published_at=None, retrieved_at=0, snippet="", search_provider=""
)
EVIDENCE = [Evidence(source=SOURCE, seen="snippet", text="")]


def blocks_of(chunks):
    cutter, blocks = BlockCutter(), [["", 0]]
    pieces = [piece for chunk in chunks for piece in cutter.feed(chunk, EVIDENCE)]
    for piece in [*pieces, cutter.finish(EVIDENCE)]:
        if isinstance(piece, Cut):
            blocks[-1][1] = len(piece.citations)
            blocks.append(["", 0])
        else:
            blocks[-1][0] += piece
    return blocks[:-1]


def test_blocks_end_after_the_sentences_that_cite():
    expected = [
        [f"One. [Dr. A]({URL}) says so. ", 1],
        [f"Two. [A]({URL})\n", 1],
        [f"```\n{URL}\n\nx\n```\n\n", 0],
        ["End.\n", 0],
    ]
    assert blocks_of(["".join(text for text, _ in expected)]) == expected


@given(st.lists(st.sampled_from(["Tea", ".", " ", "\n", "。", ")", "[", "```", '"', f"[A. B]({URL})"])))
def test_blocks_lose_nothing_and_do_not_depend_on_the_chunks(words):
    text = "Tea" + "".join(words)
    blocks = blocks_of([text])
    assert blocks == blocks_of(text) == blocks_of(["Tea", *words])
    assert "".join(block for block, _ in blocks) == text
    assert all(block.strip() for block, _ in blocks)
