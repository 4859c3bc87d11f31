"""The options of the Responses front."""

import json

import pytest

from tests.integrations.gateway.conftest import (
    PAGE,
    SEARCH,
    SNIPPET,
    WEATHER,
    events_of,
    fetching,
    searching,
    user,
)
from tests.support.models import Say
from tests.support.providers import Hit

FUNCTION = {"type": "function", "name": "weather", "parameters": WEATHER}
SOURCES = ["web_search_call.action.sources"]


def searches(reply):
    assert reply.status_code == 200, reply.text
    return [item for item in reply.json()["output"] if item["type"] == "web_search_call"]


def test_the_provider_gets_the_query_and_not_the_sentence_around_it(rig):
    rig.model.script = [searching("tea"), "Done."] * 2
    rig.responses(input="Please search the web for tea, and be brief.")
    rig.messages(messages=[user("Perform a web search for the query: tea")])
    assert set(rig.provider.queries) == {"tea"}


def test_actions_sources_and_results(rig):
    rig.model.script = [
        searching("tea"),
        fetching(rig.page, find="kettle"),
        fetching(rig.site.url + "/no"),
        "Ok",
    ]
    search, find, missing = searches(rig.responses(include=[*SOURCES, "web_search_call.results"]))
    assert search["action"]["queries"] == ["tea"]
    assert search["action"]["sources"][0] == {"type": "url", "url": rig.page}
    assert search["results"][0]["snippet"] == SNIPPET
    assert find["action"] == {"type": "find_in_page", "url": rig.page, "pattern": "kettle"}
    assert [search["status"], find["status"], missing["status"]] == ["completed", "completed", "failed"]

    plain = searches(rig.responses())[0]
    assert "results" not in plain
    assert "sources" not in plain["action"]


def test_an_invented_url_is_no_citation(rig):
    rig.model.script = [searching("tea"), "See [this](https://invented.example/)."]
    assert rig.responses().json()["output"][-1]["content"][0]["annotations"] == []


@pytest.mark.parametrize(
    "filters", [{"allowed_domains": ["leaf.example"]}, {"blocked_domains": ["127.0.0.1"]}], ids=str
)
def test_filters_hold_for_search_and_fetch(rig, filters):
    rig.model.script = [searching("tea"), fetching(rig.page), "Done."]
    search, fetch = searches(rig.responses(tools=[SEARCH | {"filters": filters}], include=SOURCES))
    assert {source["url"].split("/")[2] for source in search["action"]["sources"]} == {"leaf.example"}
    assert fetch["status"] == "failed"
    assert rig.site.requests == []


def test_location_and_context_size_reach_the_provider(rig):
    for size in "low", "medium", "high":
        rig.model.script = [searching(size), "Done."]
        place = {"type": "approximate", "country": "DE", "city": None}
        rig.responses(tools=[SEARCH | {"search_context_size": size, "user_location": place}])
    sent = [request.query or request.json for request in rig.provider.requests]
    assert [(each["country"], int(each["count"])) for each in sent] == [("DE", 3), ("DE", 5), ("DE", 10)]


@pytest.mark.parametrize("size", ["low", "medium", "high"])
def test_a_path_in_a_domain_list_leaves_the_size_of_a_result_as_it_is(rig, size):
    def hits(path):
        return [Hit(url=f"https://leaf.example/{path}/{n}", title="Tea", snippet=PAGE * 9) for n in range(10)]

    def shown(query, allowed):
        rig.model.script = [Say(calls=[("web_search", {"query": query, "freshness_days": 7})]), "Done."]
        tool = SEARCH | {"search_context_size": size, "filters": {"allowed_domains": [allowed]}}
        rig.responses(tools=[tool])
        return rig.model.asked[-1].results[0]

    rig.provider.hits = hits("blog")
    plain = shown("tea", "leaf.example")
    rig.provider.hits = hits("shop") + hits("blog")
    filtered = shown("green tea", "leaf.example/blog")
    assert filtered.count("/blog/") == filtered.count("Published: undated") == plain.count("/blog/")
    assert len(filtered) == pytest.approx(len(plain), rel=0.1)


def test_without_external_access_search_works_and_only_cached_pages_open(rig):
    tools = [SEARCH | {"external_web_access": False}]
    assert [call["status"] for call in searches(rig.responses(tools=tools))] == ["completed", "failed"]
    assert rig.site.requests == []
    rig.web.fetch(rig.page)
    assert [call["status"] for call in searches(rig.responses(tools=tools))] == ["completed", "completed"]


def test_calls_past_max_tool_calls_are_neither_run_nor_shown(any_rig):
    rig = any_rig
    rig.model.script = [searching("a", "b", "c"), "Done."]
    first = rig.responses(max_tool_calls=2, store=False)
    assert len(searches(first)) == 2
    assert sorted(rig.provider.queries) == ["a", "b"]
    assert rig.model.asked[-1].tool_choice == "none"
    results = rig.model.asked[-1].results

    rig.model.script = ["Yes."]
    rig.responses(input=[user("tea?"), *first.json()["output"], user("Sure?")])
    assert [text for role, text in rig.model.asked[-1].texts if role == "tool"] == results


@pytest.mark.parametrize(("effort", "rounds"), [("minimal", 1), ("low", 3), (None, 8)])
def test_effort_sets_the_depth(rig, effort, rounds):
    rig.model.script = lambda asked: "Done." if asked.tool_choice == "none" else searching("tea")
    assert len(searches(rig.responses(reasoning={"effort": effort}))) == rounds
    assert rig.last_body().get("reasoning_effort") == effort


def test_a_model_that_never_stops_calling_is_given_up_on(rig):
    rig.model.script = lambda _: searching("tea")
    reply = rig.responses(reasoning={"effort": "minimal"})
    assert (reply.json()["status"], len(searches(reply)), len(rig.model.asked)) == ("incomplete", 1, 5)


def test_max_output_tokens_counts_over_the_whole_response(rig):
    rig.model.script = lambda _: searching("tea")
    response = rig.responses(max_output_tokens=30).json()
    assert response["incomplete_details"] == {"reason": "max_output_tokens"}
    assert [asked.body["max_tokens"] for asked in rig.model.asked] == [30, 10]


def test_a_forced_search_is_forced_only_once(make_rig):
    rig = make_rig(thinking=False)
    rig.responses(tool_choice={"type": "web_search_preview"})
    assert [asked.tool_choice for asked in rig.model.asked] == ["web_search", "auto", "auto"]


@pytest.mark.parametrize("store", [True, False])
def test_a_turn_that_mixes_a_search_with_the_clients_tool(any_rig, store):
    rig, tools = any_rig, [SEARCH, FUNCTION]
    rig.model.script = [
        Say("Looking.", [("weather", {"city": "Oslo"}), ("web_search", {"query": "tea"})]),
        "Ok.",
    ]
    first = rig.responses(tools=tools, store=store).json()
    call = first["output"][-1]
    assert (call["name"], json.loads(call["arguments"])) == ("weather", {"city": "Oslo"})

    result = {"type": "function_call_output", "call_id": call["call_id"], "output": "Rain."}
    if store:
        rig.responses(tools=tools, input=[result], previous_response_id=first["id"])
    else:
        rig.responses(tools=tools, input=[user("tea?"), *first["output"], result])
    rain, found = rig.model.asked[-1].results
    assert rain == "Rain."
    assert SNIPPET in found


def test_the_clients_own_web_search_keeps_its_name(rig):
    rig.model.script = [Say(calls=[("hosted_web_search", {"query": "tea"})]), searching("mine")]
    output = rig.responses(tools=[SEARCH, FUNCTION | {"name": "web_search"}]).json()["output"]
    assert (output[-1]["type"], rig.provider.queries) == ("function_call", ["tea"])


def test_namespaced_free_form_and_searched_tools_go_both_ways(any_rig):
    rig = any_rig
    patch = {
        "type": "custom",
        "name": "patch",
        "format": {"type": "grammar", "syntax": "lark", "definition": "a"},
    }
    finder = {"type": "tool_search", "execution": "client", "parameters": WEATHER}
    added = {"type": "additional_tools", "tools": [{"type": "namespace", "name": "sky", "tools": [FUNCTION]}]}
    rig.model.script = [
        Say(calls=[("sky__weather", {}), ("patch", {"input": "+x"}), ("tool_search", {})]),
        "Ok",
    ]
    history, tools = [added, user("Go.")], [SEARCH, patch, finder]
    events = events_of(rig.responses(tools=tools, input=history, stream=True))
    output = events[-1]["response"]["output"]
    weather, patched, found = output[-3:]
    assert (weather["namespace"], weather["name"]) == ("sky", "weather")
    assert (patched["type"], patched["input"], found["type"]) == (
        "custom_tool_call",
        "+x",
        "tool_search_call",
    )

    results = [
        {"type": "function_call_output", "call_id": weather["call_id"], "output": "Rain."},
        {"type": "custom_tool_call_output", "call_id": patched["call_id"], "output": "Patched."},
        {"type": "tool_search_output", "call_id": found["call_id"], "tools": []},
    ]
    rig.responses(tools=tools, input=history + output + results)
    assert rig.model.asked[-1].results[:2] == ["Rain.", "Patched."]


def test_instructions_and_output_format_reach_the_model(rig):
    rig.model.script = ["{}"]
    wanted = {"type": "json_schema", "name": "sky", "schema": WEATHER, "strict": True}
    rig.responses(instructions="Be brief.", text={"format": wanted}, temperature=0.5)
    body = rig.last_body()
    assert (body["response_format"]["json_schema"]["schema"], body["temperature"]) == (WEATHER, 0.5)
    assert rig.model.asked[-1].system.startswith("Be brief.")


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"tools": [SEARCH, {"type": "code_interpreter"}]}, "code_interpreter"),
        ({"background": True}, "background"),
        ({"prompt": {"id": "p"}}, "prompt"),
        ({"input": [{"role": "user", "content": [{"type": "input_file", "file_id": "f"}]}]}, "input_file"),
        ({"input": [{"type": "function_call_output", "call_id": "lost", "output": ""}]}, "lost"),
        ({"input": []}, "input"),
        ({"max_tool_calls": "many"}, "max_tool_calls"),
        ({"tool_choice": {"type": "function", "name": "absent"}}, "tool_choice"),
        ({"tools": [SEARCH | {"search_context_size": "vast"}]}, "tools[0].search_context_size"),
        ({"tools": [SEARCH | {"filters": {"allowed_domains": ["not a domain"]}}]}, "not a domain"),
        ({"tools": [SEARCH | {"user_location": {"country": "Norway"}}]}, "Norway"),
    ],
)
def test_what_cannot_be_served_is_named(rig, fields, named):
    reply = rig.responses(stream=True, **fields)
    assert reply.status_code == 400
    assert named in reply.json()["error"]["message"]
    assert rig.model.requests == []


def test_tool_choice_none_holds_even_if_the_model_ignores_it(rig):
    rig.model.script = [searching("tea"), "Done."]
    assert searches(rig.responses(tools=[SEARCH, FUNCTION], tool_choice="none")) == []
    assert [asked.tool_choice for asked in rig.model.asked] == ["none", "none"]
    assert rig.provider.queries == []


def test_allowed_tools_leaves_out_the_others(rig):
    rig.model.script = ["Done."]
    choice = {"type": "allowed_tools", "mode": "auto", "tools": [{"type": "function", "name": "weather"}]}
    rig.responses(tools=[SEARCH, FUNCTION, FUNCTION | {"name": "other"}], tool_choice=choice)
    assert list(rig.model.asked[0].tools) == ["weather"]


def test_with_known_urls_only_the_users_urls_still_open(make_rig, site):
    rig = make_rig(fetch={"known_urls_only": True, "allow_private": [site.address]})
    rig.model.script = [fetching(f"{rig.page}?secret=1"), fetching(rig.page), "Done."]
    calls = searches(rig.responses(input=f"Read {rig.page}"))
    assert [call["status"] for call in calls] == ["failed", "completed"]


def test_a_call_that_was_lost_is_asked_for_again_once(rig):
    lost = Say(stop="tool_calls")
    rig.model.script = [lost, searching("tea"), "Done.", lost, lost]
    assert len(searches(rig.responses())) == 1
    assert rig.responses().status_code == 502


def test_included_results_have_the_passages(rig):
    rig.model.script = [Say(calls=[("web_search", {"query": "bitter tea", "read": True})]), "Noted."]
    output = rig.responses(include=["web_search_call.results"]).json()["output"]
    [call] = (item for item in output if item["type"] == "web_search_call")
    assert "two minutes.\n\nGreen tea is steeped at 80" in call["results"][0]["snippet"]
