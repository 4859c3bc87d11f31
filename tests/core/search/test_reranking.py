"""Loading a ranker, blending its order with that by words, and the faults that its contract suite finds."""

import asyncio
import random
from types import SimpleNamespace

import pytest

from groundwire import ConfigError, Outage
from groundwire._text.passages import rank
from groundwire._text.pool import PagePool, SplitPage
from groundwire._text.reading import Reading, Searched
from groundwire.plugin import Ranker, Spec
from groundwire.testing import FakeWeb, RankerContract
from tests.core.search.test_rankers import MEANT, TEXT, URL
from tests.core.testing.test_third_parties import plugin


def web_on(ranker, **settings):
    plugins = [plugin(rankers=[Spec("mine", ranker)])]
    return FakeWeb(pages={URL: TEXT}, plugins=plugins, passages={"ranker": "mine"}, **settings)


def shown(web):
    return web.fetch(URL, query="last ferry", max_chars=600)


def loading(*failures):
    """Return a ranker whose loading fails in these ways, and then succeeds."""
    left = list(failures)

    class Loading(Ranker):
        async def load(self, *, offline):
            await asyncio.sleep(0.01)
            if left:
                raise left.pop(0)

        async def score(self, query, passages):
            return [MEANT in passage for passage in passages]

    return Loading


@pytest.mark.parametrize("failure", [Outage("the hub is down"), KeyError("a-secret")])
def test_loading_is_tried_again_after_a_while(failure, caplog):
    now = SimpleNamespace(seconds=1.8e9)
    with web_on(loading(failure), clock=lambda: now.seconds) as web:
        assert all("did not answer" in shown(web).note for _ in range(2))
        now.seconds += 31
        assert MEANT in shown(web).content
    assert caplog.text.count("The ranker mine did not load") == 1
    assert "a-secret" not in caplog.text


def test_a_mistake_is_raised_however_rare_the_calls_until_it_is_mended():
    now = SimpleNamespace(seconds=1.8e9)
    with web_on(loading(*[ConfigError("no such model")] * 3), clock=lambda: now.seconds) as web:
        for _ in range(3):
            with pytest.raises(ConfigError, match="no such model"):
                shown(web)
            now.seconds += 31
        assert MEANT in shown(web).content


def test_a_check_raises_for_a_model_that_is_out_of_reach():
    with web_on(loading(Outage("the hub is down"))) as web:
        with pytest.raises(ConfigError, match="the hub is down"):
            web.check()
        web.check()


def test_a_ranker_that_declines_changes_nothing():
    class Declining(Ranker):
        async def score(self, query, passages):
            return [None] * len(passages)

    with web_on(Declining) as ranked, FakeWeb(pages={URL: TEXT}) as plain:
        assert (shown(ranked).content, shown(ranked).note) == (shown(plain).content, shown(plain).note)


def ranking_of(chance):
    words = ["ferry", "last", "harbour", "Anna", "Oslo", "1999", "42", "green", "boat", "rain", "the", "of"]
    lines = (f"Item {n} {' '.join(chance.choices(words, k=chance.randint(8, 18)))}." for n in range(90))
    return rank(Searched(Reading("\n\n".join(lines)), None, 600), "last ferry")


@pytest.mark.parametrize("seed", range(25))
def test_only_the_order_counts_and_the_first_is_always_shown(seed):
    texts = set()
    for rescale in (float, lambda score: score**3 - 1e6, lambda score: score / 1e9):
        ranking = ranking_of(chance := random.Random(seed))
        passages = ranking.candidates(30)
        scores = chance.sample(range(30), 30)
        ranking.rescore(list(map(rescale, scores)))
        texts.add(ranking.shown(600)[0])
    [text] = texts
    assert any(line in text for line in passages[scores.index(29)].split("\n\n"))


def test_a_passage_without_a_score_keeps_its_place():
    def text_for(scores):
        ranking = ranking_of(random.Random(0))
        ranking.candidates(len(scores))
        ranking.rescore(scores)
        return ranking.shown(400)[0]

    rising = list(range(19))
    assert text_for([None, *rising]) == text_for([99, *rising]) != text_for([-1, *rising])


def test_a_ranker_is_not_shown_the_marks_of_a_pool():
    texts = ["The last ferry is green.", "Boats stop sailing at 21:40."]
    pool = PagePool([SplitPage.of(Reading(text), "", "", "ferry", 900) for text in texts], "ferry")
    assert pool.ranking.candidates(9) == texts


def overlap(query, passages):
    return [len(set(query.lower().split()) & set(passage.lower().split())) for passage in passages]


@pytest.mark.parametrize(
    ("spoil", "waits", "found_by"),
    [
        (list, True, []),
        (list, False, ["test_it_leaves_the_event_loop_free"]),
        (sorted, True, ["test_the_answer_scores_highest_wherever_it_stands"]),
        (lambda scores: scores[:10], True, ["test_it_takes_any_text_and_all_its_candidates"]),
        (lambda scores: [-score for score in scores], True, ["test_it_serves_a_web"]),
    ],
)
def test_the_contract_suite_finds_faults(spoil, waits, found_by):
    class Tested(Ranker):
        async def score(self, query, passages):
            if waits:
                await asyncio.sleep(0)
            return spoil(overlap(query, passages))

    suite, failed = type("Suite", (RankerContract,), {"plugin": Tested})(), []
    for name in (name for name in dir(suite) if name.startswith("test_")):
        try:
            getattr(suite, name)()
        except AssertionError:
            failed.append(name)
    assert set(found_by) <= set(failed) if found_by else failed == []


@pytest.mark.parametrize("is_local", [False, True])
def test_offline_nothing_is_downloaded_and_no_service_is_asked(make_web, site, is_local):
    done = []

    class Watched(Ranker):
        local = is_local

        async def load(self, *, offline):
            done.append(f"load, offline={offline}")

        async def score(self, query, passages):
            done.append("score")
            return [MEANT in passage for passage in passages]

    url, fetch = site.page("/", TEXT, "text/markdown"), {"allow_private": [site.address]}
    make_web(fetch=fetch).fetch(url)
    plugins = [plugin(rankers=[Spec("mine", Watched)])]
    web = make_web(plugins=plugins, fetch=fetch, cache={"offline": True}, passages={"ranker": "mine"})
    note = web.fetch(url, query="last ferry", max_chars=600).note
    assert ("Offline mode is on" not in note, done) == (is_local, ["load, offline=True", "score"] * is_local)
