"""Comparing providers, and no search at all."""

import pytest

from groundwire import Web
from groundwire_compare import Comparison
from tests.integrations.cli.conftest import FACT
from tests.integrations.compare.test_page import MARKUP, tags_in
from tests.support.models import researcher
from tests.support.providers import Hit


@pytest.fixture
def rivals(run, brave, tavily, page, configure, questions):
    """Brave has the answer in its snippet, and Tavily only behind its hit."""
    brave.hits = [Hit(url=page, title="Bridge", snippet=FACT)]
    tavily.hits = [Hit(url=f"{page}?503", title="Bridge", snippet="A landmark.")]
    configure("providers.tavily", tavily.settings | {"usd_per_call": 0.008})

    def write(number, answer="503 m|503 metres"):
        rows = "".join(f"How long is bridge number {n}?,{answer}\n" for n in range(number))
        questions.write_text(f"question,answer\n{rows}", encoding="utf-8")

    write(8)
    return write


def by_name(report):
    return {each["name"]: each for each in report["providers"]}


def test_with_no_model_each_provider_is_scored_priced_and_timed(compare, rivals, brave):
    brave.delay = 0.05
    report = compare(models=[])
    rows = by_name(report)
    assert {name: (row["score"]["found"], row["usd_per_thousand"]) for name, row in rows.items()} == {
        "brave": (8, 5),
        "tavily": (0, 8),
        "brave with read": (8, 5),
        "tavily with read": (8, 8),
    }
    assert len(brave.queries) == 8
    assert rows["brave with read"]["median_seconds"] > rows["brave"]["median_seconds"] >= 0.05
    assert report["provider_notes"][0].startswith("Over 8 questions, brave is ahead of tavily (8 wins to 0")
    assert "does not tell brave with read from tavily with read" in report["provider_notes"][1]
    assert FACT in report["questions"][0]["trials"]["tavily with read"]["excerpt"]


def test_a_small_sample_names_no_winner(run, rivals, questions):
    rivals(4)
    result = run("compare", questions, "--provider", "tavily", "--provider", "brave")
    assert "brave\t4/4\t100% (51–100%)\t$5.00\t" in result.stdout
    assert "A sample of 4 questions does not tell brave from tavily" in result.stderr


def test_failures_are_told_and_tried_again_and_no_hit_is_a_miss(compare, rivals, brave, page):
    brave.fail = lambda text: "bad_request" if "0" in text else None
    brave.hits = lambda text: [] if "1" in text else [Hit(url=page, title="Bridge", snippet=FACT)]
    report = compare(models=[])
    rows = by_name(report)
    assert (rows["brave"]["failed"], rows["brave"]["empty"], rows["brave"]["score"]["found"]) == (1, 1, 6)
    assert {row["score"]["of"] for row in rows.values()} == {7}
    assert "brave failed 1 of 8 questions; with those as misses, it showed the answer in 75%" in str(report)
    brave.fail, asked = None, len(brave.queries)
    assert {row["score"]["of"] for row in compare(models=[])["providers"]} == {8}
    assert len(brave.queries) == asked + 1


def test_a_dead_provider_is_given_up_and_shrinks_nobodys_sample(compare, rivals, tavily):
    tavily.fail = "bad_key"
    rows = by_name(compare("--concurrency", 1, models=[]))
    assert (rows["tavily"]["failed"], rows["tavily"]["not_asked"], rows["tavily"]["score"]) == (5, 3, None)
    assert rows["brave"]["score"]["of"] == 8
    compare("-s", "tavily", models=[], code=5)


def test_other_expected_answers_are_scored_from_the_evidence(compare, rivals, brave, tavily, site):
    before = compare(models=[])
    requests = [len(each.requests) for each in (brave, tavily, site)]
    rivals(8, "landmark")
    after = compare(models=[])
    assert [row["score"]["found"] for row in after["providers"]] == [0, 8, 0, 8]
    assert [row | {"score": 0} for row in after["providers"]] == [
        row | {"score": 0} for row in before["providers"]
    ]
    assert [len(each.requests) for each in (brave, tavily, site)] == requests


def test_each_model_gets_each_search_and_none(compare, rivals, first, brave, folder):
    rivals(2)
    first.script = lambda asked: researcher(asked) if asked.tools else "About 400 metres."
    compare("--provider", "brave", models=["first"])
    first.asked.clear()
    report = compare("-s", "brave", "-s", "brave+tavily", "-s", "none", "--mode", "agentic", models=["first"])
    assert {
        each["model"]: (each["score"]["found"], each["averages"]["searches"]) for each in report["models"]
    } == {
        "first on brave": (2, 1),
        "first on brave+tavily": (2, 1),
        "first without search": (0, 0),
    }
    assert (len(first.asked), len(report["providers"])) == (2 * 3 + 2, 4)
    assert report["models"][2]["total_cost"] > 0
    assert not any(row["evidence_differed"] for row in report["questions"])
    assert "no match" in (folder / "report.html").read_text(encoding="utf-8")


def test_the_pages_that_a_search_reads_count_alike_for_every_model(compare, rivals):
    rivals(1)
    [row] = compare("--mode", "deep", "--concurrency", 1)["questions"]
    one, other = row["answers"].values()
    assert one["calls"] == other["calls"]
    assert [call["tool"] for call in one["calls"]].count("search") >= 1


def test_mistakes_are_named_before_anything_is_spent(compare, rivals, brave, folder):
    assert "Did you mean 'tavily'" in compare("-sbrave", "-stavly", code=3)["error"]["message"]
    assert "exa needs a key" in compare("-sbrave", "-sexa", code=3)["error"]["message"]
    assert "Name a model" in compare("-snone", models=[], code=2)["error"]["message"]
    assert (brave.queries, folder.exists()) == ([], False)


def test_from_python_with_a_page_of_plain_text_and_evidence_that_replays(rivals, brave, page, folder):
    brave.hits = [Hit(url=page, title="Bridge", snippet=f"1932 {MARKUP}".replace("<", "&lt;"))]
    questions, seen = {"When?": [1932, MARKUP], "Is it long?": "yes", "Why?": None}, []
    with Comparison(questions, [], folder, search=["brave"]) as comparison:
        report = comparison.run(on_trial=seen.append)
    assert (len(seen), report.providers[0].score.of, report.providers[0].score.found) == (6, 1, 1)
    assert sum("For 1 question" in note for note in report.provider_notes) == 2
    assert not {tag for tag, _ in tags_in(comparison.page.read_text(encoding="utf-8"))} & {"script", "img"}
    with Web(cache={"backend": "pinned", "path": folder / "evidence.sqlite", "offline": True}) as web:
        assert len(web.search("When?", read=True).text) == report.questions[0].trials["brave with read"].chars


def test_results_that_may_not_be_stored_are_scored_and_not_kept(rivals, brave, folder):
    brave.hits = [Hit(url=brave.url + "/x", title="Bridge", snippet="Built in 1932 by Bradfield.")]
    settings = {"providers": {"brave": {"store_results": False}}}
    with Comparison({"When?": "1932"}, [], folder, settings=settings) as comparison:
        assert [each.score.found for each in comparison.run().providers] == [1, 1]
    assert not any(b"Bradfield" in path.read_bytes() for path in folder.iterdir())
