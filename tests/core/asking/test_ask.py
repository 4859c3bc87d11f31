"""The three modes, their limits and their callbacks."""

import asyncio
import json
import threading
from itertools import count

import pytest

from groundwire import BadKey, ConfigError, InvalidRequest, ModelError
from groundwire._ask.prompts import queries_in
from tests.support.models import PROTOCOLS, MockModel, Say, researcher

PRICES = {"usd_per_million_input": 100, "usd_per_million_output": 500}


def tireless():
    """Return a model that searches for as long as it may."""
    numbers = count()

    def script(asked):
        if asked.tool_choice == "none" or not asked.tools:
            return researcher(asked)
        return Say(calls=[("web_search", {"query": f"tea {next(numbers)}"})])

    return script


def test_an_answer_carries_what_went_into_it(world):
    conversation = world.make(model=PRICES, provider_settings={"usd_per_call": 0.008}).conversation("c")
    answer = conversation.ask("绿茶 🍵?", model="chat")
    [citation] = answer.citations
    assert answer.text[citation.start : citation.end] == f"[Green tea]({world.urls[0]})"
    assert [(a.tool, a.urls) for a in answer.actions] == [
        ("search", tuple(world.urls)),
        ("fetch", (world.urls[0],)),
    ]
    assert (answer.rounds, answer.tokens.total, answer.stop) == (3, 360, "answered")
    assert (answer.cost, answer.tool_cost) == pytest.approx((0.068, 0.008))
    fields = json.loads(json.dumps(answer.as_dict()))
    assert (fields["conversation"], fields["sources"][0]["title"]) == ("c", "Green tea")
    assert world.web.conversation().ask("Tea?", model="chat").cost is None


def test_text_and_progress_arrive_on_the_callers_thread(world):
    world.models["chat"].script = [Say("Looking.", calls=[("web_search", {"query": "tea\x1b[2J\nleaf"})])]
    news, threads = [], set()

    def note(item):
        news.append(item)
        threads.add(threading.current_thread())

    answer = world.web.conversation().ask("Tea?", model="chat", on_text=note, on_event=note)
    steps = [item for item in news if not isinstance(item, str)]
    assert [step.kind for step in steps] == ["think", "search", "think", "fetch", "think"]
    assert str(steps[1]).isprintable()
    assert "".join(item for item in news if isinstance(item, str)) == f"Looking.\n\n{answer.text}"
    assert threads == {threading.current_thread()}


async def test_async_callbacks_run_on_the_callers_loop(world):
    loops = set()

    async def note(_):
        loops.add(asyncio.get_running_loop())

    await world.web.conversation().aask("Tea?", model="chat", on_text=note)
    assert loops == {asyncio.get_running_loop()}


def test_a_callback_that_raises_stops_the_work(world):
    world.models["chat"].fail = [None, "hang"]
    with pytest.raises(ZeroDivisionError):
        world.web.conversation().ask(
            "Tea?", model="chat", on_event=lambda step: step.kind == "search" and 1 / 0
        )


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_quick_is_one_search_and_one_reply(world, protocol):
    mock, conversation = world.models[protocol], world.web.conversation()
    answer = conversation.ask("Green tea?", model=protocol, mode="quick")
    assert (answer.rounds, len(answer.citations), world.provider.queries) == (1, 1, ["Green tea?"])
    mock.script = ["black tea temperature"]
    conversation.ask("And black?", model=protocol, mode="quick")
    assert "Green tea?" in mock.asked[1].question
    assert (world.provider.queries[1:], mock.refusals) == (["black tea temperature"], [])


@pytest.mark.parametrize("read", [None, False])
def test_quick_reads_unless_told_not_to(world, read):
    world.web.conversation().ask("How do leaves open?", model="chat", mode="quick", read=read)
    assert ("Leaves open slowly" in world.models["chat"].asked[-1].results[0]) == (read is None)


def test_quick_does_not_answer_without_its_search(world):
    world.provider.fail = "bad_key"
    with pytest.raises(BadKey):
        world.web.conversation().ask("Tea?", model="chat", mode="quick")


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_deep_plans_reads_each_page_once_and_reports(world, protocol):
    mock = world.models[protocol]
    mock.script = ["Here is my plan:\n1. green tea\n2. black tea"]
    answer = world.web.conversation().ask("Teas?", model=protocol, mode="deep", max_pages=2)
    assert sorted(world.provider.queries) == ["black tea", "green tea"]
    assert [seen.path for seen in world.site.requests] == ["/green"]
    assert "Passages:" in mock.asked[-1].results[0]
    assert "Write a report" in mock.asked[-1].texts[-1][1]
    assert (answer.rounds, len(answer.citations), mock.refusals) == (2, 1, [])


@pytest.mark.parametrize(
    "plan",
    [
        "a b\nc d",
        "Sure:\n\n- **a b**\n- c d\n- a b",
        '```json\n["a b", "c d"]\n```',
        '[\n "a b",\n "c d"\n]',
        "1、a b\n2、c d",
    ],
)
def test_a_plan_is_read_however_it_is_dressed(plan):
    assert queries_in(plan, 5) == ["a b", "c d"]


def test_a_number_that_begins_a_query_is_no_list_mark():
    assert queries_in("3.5 mm jack\n2. 1.5 litre engine", 5) == ["3.5 mm jack", "1.5 litre engine"]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_at_the_round_limit_the_model_answers_from_what_it_has(world, protocol):
    mock, conversation = world.models[protocol], world.web.conversation()
    mock.script = tireless()
    answer = conversation.ask("Tea?", model=protocol, max_rounds=2)
    assert (answer.stop, answer.rounds, len(answer.actions), len(answer.citations)) == ("rounds", 3, 2, 1)
    conversation.ask("More?", model=protocol, max_rounds=1)
    assert not mock.refusals


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_model_that_will_not_stop_calling_is_asked_without_tools(world, protocol):
    mock, conversation = world.models[protocol], world.web.conversation()
    mock.script = [Say(calls=[("web_search", {"query": query})]) for query in ("one", "two")]
    assert conversation.ask("Tea?", model=protocol, max_rounds=1).citations
    assert world.provider.queries == ["one"]
    conversation.ask("More?", model=protocol)
    assert not mock.refusals


@pytest.mark.parametrize("cap", [{"max_usd": 0.2}, {"max_total_tokens": 1200}])
def test_a_budget_ends_the_research_in_time_for_an_answer(world, cap):
    world.models["chat"].script = tireless()
    answer = world.make(model=PRICES).conversation().ask("Tea?", model="chat", max_rounds=100, **cap)
    assert (answer.stop, len(answer.citations)) == ("budget", 1)
    assert answer.actions
    assert answer.cost <= cap.get("max_usd", 1)
    assert answer.tokens.total <= cap.get("max_total_tokens", 9999)


def test_parallel_searches_cannot_pass_the_budget(world):
    world.models["chat"].script = ["a\nb\nc\nd\ne"]
    free = {"usd_per_million_input": 0, "usd_per_million_output": 0}
    conversation = world.make(model=free, provider_settings={"usd_per_call": 0.008}).conversation()
    answer = conversation.ask("Tea?", model="chat", mode="deep", max_usd=0.02)
    assert (len(world.provider.queries), answer.cost) == (2, pytest.approx(0.016))


def test_deep_reads_only_the_pages_that_it_can_afford(world):
    world.models["chat"].script = ["tea"]
    answer = world.web.conversation().ask("Tea?", model="chat", mode="deep", max_total_tokens=3000)
    assert answer.actions[0].arguments == {"query": "tea"}


def test_a_server_that_reports_no_tokens_has_no_cost_and_still_a_budget(world):
    numbers = count()

    def script(asked):
        function = {"name": "web_search", "arguments": json.dumps({"query": f"tea {next(numbers)}"})}
        calling = {"tool_calls": [{"id": "c", "function": function}], "reasoning_content": ""}
        message = {"content": "Tea."} if asked.tool_choice == "none" else calling
        return Say(body={"choices": [{"message": message}]})

    world.models["chat"].script, world.models["chat"].dialect.thinking = script, False
    conversation = world.make(model={**PRICES, "stream": False}).conversation()
    answer = conversation.ask("Tea?", model="chat", max_total_tokens=4000)
    assert (answer.stop, answer.cost, answer.tokens.total) == ("budget", None, 0)


def test_a_key_in_the_question_or_the_reply_goes_no_further(make_web):
    key = "sk-0123456789abcdef"
    with MockModel("chat", [f"The upstream refused {key}."]) as mock:
        mock.key = key
        conversation = make_web(models={"m": {**mock.settings, "api_key": key}}).conversation()
        answer = conversation.ask(f"Why is {key} refused?", model="m")
    assert answer.text == "The upstream refused [hidden]."
    assert key not in repr([answer, conversation.entries("history"), mock.asked[0].body])


def test_a_link_that_redirected_is_cited_in_a_later_answer_too(world):
    old = world.site.page("/old", "", status=301, headers={"Location": world.urls[0]})
    world.models["chat"].script = [Say(calls=[("web_fetch", {"url": old})]), *[f"Steep it [a]({old})."] * 2]
    conversation = world.web.conversation()
    for question in ("Tea?", "Sure?"):
        assert [cited.url for cited in conversation.ask(question, model="chat").citations] == world.urls[:1]


def test_a_dollar_cap_needs_prices(world):
    with pytest.raises(ConfigError, match="usd_per_million_input"):
        world.web.conversation().ask("Tea?", model="chat", max_usd=1)


def test_a_cut_off_answer_says_so_and_none_is_an_error(world):
    world.models["chat"].script = [Say("Half", stop="length"), Say("", stop="length")]
    assert world.web.conversation().ask("Tea?", model="chat").stop == "length"
    with pytest.raises(ModelError, match="Raise max_tokens"):
        world.web.conversation().ask("Tea?", model="chat")


def test_the_model_may_open_a_url_of_the_question(world):
    calls = [("web_fetch", {"url": url}) for url in world.urls[:2]]
    world.models["chat"].script = [Say(calls=calls), "Done."]
    conversation = world.make(fetch={"known_urls_only": True}).conversation()
    answer = conversation.ask(f"Sum up {world.urls[0]} please", model="chat")
    assert [action.error is None for action in answer.actions] == [True, False]


def test_a_judge_is_asked_outside_the_history(world):
    conversation = world.web.conversation()
    answer = conversation.ask("Tea?", model="chat")
    stored = conversation.entries("history")
    conversation.verify(answer.text, judge="anthropic")
    assert "80 degrees" in world.models["anthropic"].asked[0].question
    assert conversation.entries("history") == stored


@pytest.mark.parametrize(
    ("question", "options", "says"),
    [
        (" ", {}, "question is empty"),
        ("x" * 1_000_001, {}, "at most 1,000,000"),
        ("Tea?", {"mode": "depe"}, "Did you mean 'deep'"),
        ("Tea?", {"max_round": 1}, "Did you mean 'max_rounds'"),
        ("Tea?", {"max_rounds": -1}, "max_rounds must be"),
        ("Tea?", {"max_usd": float("nan")}, "max_usd must be"),
        ("Tea?", {"count": 0}, "count must be"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_arguments_are_refused_before_anything_is_sent(world, question, options, says):
    with pytest.raises(InvalidRequest, match=says):
        world.web.conversation().ask(question, model="chat", **options)
    assert not world.models["chat"].requests
