"""A ranker of the operator's choice, and what happens when it fails."""

import asyncio

import attrs
import pytest

from groundwire import ConfigError
from groundwire.plugin import Hit, Ranker, ServiceSettings, Spec
from groundwire.testing import FakeWeb
from tests.core.testing.test_third_parties import plugin

URL = "https://harbour.example/"
MEANT = "Boats stop sailing at dusk."
WORDED = [f"Story {n}: the last ferry of the old company was painted green in spring." for n in range(12)]
TEXT = "\n\n".join(
    f"## Part {n}\n\n{line} {'Nothing else is known. ' * 6}" for n, line in enumerate([*WORDED, MEANT])
)


@attrs.frozen(kw_only=True)
class Settings(ServiceSettings):
    fault: str = ""


class Knowing(Ranker[Settings]):
    Settings = Settings

    async def score(self, query, passages):
        if self.settings.fault == "slow":
            await asyncio.sleep(30)
        wrong = {"short": [1.0], "nan": [float("nan")] * len(passages), "none": None}
        return wrong.get(self.settings.fault, [MEANT in passage for passage in passages])


def make(budget=None, **passages):
    hits, pages = [Hit(url=URL, title="Harbour")], {URL: TEXT}
    return FakeWeb(
        hits, pages, plugins=[plugin(rankers=[Spec("knowing", Knowing)])], passages=passages, budget=budget
    )


def shown(web, query="last ferry"):
    return web.fetch(URL, query=query, max_chars=600).text, web.search(query, read=True, max_chars=900).text


@pytest.mark.parametrize("query", ["last ferry", "末班渡轮"])
def test_it_chooses_for_fetches_and_searches_also_where_no_word_matches(query):
    with make() as by_words, make(ranker="knowing") as ranked:
        assert [MEANT in text for text in (*shown(by_words, query), *shown(ranked, query))] == [
            False,
            False,
            True,
            True,
        ]


@pytest.mark.parametrize("fault", ["slow", "short", "nan", "none"])
def test_word_matching_takes_over_and_says_so(fault, caplog):
    with make(ranker="knowing", fault=fault, timeout=0.1) as web:
        assert all("last ferry of" in text and "chosen by their words" in text for text in shown(web))
        assert next(web.records(newest=False)).attempts[-1].outcome != "ok"
    assert "The ranker knowing was passed over" in caplog.text


def test_it_is_paid_from_the_one_budget():
    with make({"usd_per_day": 0.003}, ranker="knowing", usd_per_call=0.002) as web:
        fetched, searched = shown(web)
        assert (MEANT in fetched, "chosen by their words" in searched) == (True, True)
        assert {each.provider: each.usd for each in web.usage()}["knowing"] == 0.002


def test_a_page_that_fits_is_not_ranked():
    with make(ranker="knowing") as web:
        web.fetch(URL, query="last ferry")
        assert "knowing" not in {each.provider for each in web.usage()}


@pytest.mark.parametrize(
    ("passages", "says"),
    [
        ({"ranker": "knowin"}, "Did you mean 'knowing'"),
        ({"model": "m"}, "until `ranker`"),
        ({"ranker": "knowing", "falt": 1}, "'fault'"),
    ],
)
def test_a_mistake_in_its_settings_is_no_reason_to_fall_back(passages, says):
    with pytest.raises(ConfigError, match=says), make(**passages) as web:
        shown(web)
