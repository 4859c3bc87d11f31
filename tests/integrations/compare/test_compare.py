"""`groundwire compare`, from the file of questions to the figures."""

import itertools
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from aiohttp import web

from groundwire import Web
from groundwire_compare.answers import AnswerLog
from groundwire_compare.comparison import FAILURES_IN_A_ROW
from groundwire_compare.folder import holding
from tests.integrations.cli.conftest import FACT
from tests.integrations.compare.conftest import PRICES, QUESTIONS
from tests.support.models import KEY, researcher
from tests.support.providers import Hit


def test_each_model_is_measured_over_one_search_for_each_question(compare, brave, folder):
    report = compare()
    first, second = report["models"]
    assert sorted(brave.queries) == sorted(QUESTIONS)
    assert first["averages"] | {"seconds": 0} == {
        "citation_accuracy": 1,
        "citations": 1,
        "rounds": 3,
        "searches": 1,
        "fetches": 1,
        "tokens": 360,
        "cost": pytest.approx(0.005 + 3 * (100 * 10 + 20 * 50) / 1e6),
        "seconds": 0,
    }
    assert second["averages"]["cost"] is second["total_cost"] is None
    assert [row["question"] for row in report["questions"]] == QUESTIONS
    assert FACT in report["questions"][0]["answers"]["second"]["citations"][0]["passage"]
    assert Path(report["page"]) == (folder / "report.html").resolve()
    assert not any(KEY.encode() in path.read_bytes() for path in folder.iterdir())


def test_the_table_and_the_progress(run, questions, first, second):
    result = run("compare", "-", "-m", "first", "-m", "second", stdin="Why?\nHow?\nWhy?")
    assert "Average answer\tfirst\tsecond\nAnswered\t2/2\t2/2\n" in result.stdout
    assert "Cost\t$0.0110\tunknown\n" in result.stdout
    assert "[4/4]" in result.stderr
    assert "1 repeated question" in result.stderr


def test_questions_run_at_once_up_to_the_limit(compare, first):
    first.delay = 0.01
    compare("--concurrency", 2, models=["first"])
    order = [asked.question for asked in first.asked]
    assert set(order[:2]) == set(QUESTIONS[:2])
    assert order.index(QUESTIONS[2]) >= 4


def test_accuracy_counts_faults_and_is_unknown_without_citations(compare, first, second, page):
    text = (
        f"{FACT[:-1]} [a]({page}). It cost 77 million [b]({page}). Owls like it [c](https://made.example/up)."
    )
    first.script = lambda asked: text if asked.results else researcher(asked)
    second.script = lambda asked: "I just know."
    one, other = compare()["models"]
    assert one["verdicts"] == {"likely_supported": 3, "likely_unsupported": 3, "never_shown": 3}
    assert one["averages"]["citation_accuracy"] == pytest.approx(1 / 3)
    assert other["averages"]["citation_accuracy"] is None


def test_a_failure_takes_its_question_out_of_every_average_until_it_is_retried(compare, first, second):
    first.script = lambda asked: "Easy." if asked.question == QUESTIONS[0] else researcher(asked)
    second.fail = [400]
    report = compare("--concurrency", 1)
    one, other = report["models"]
    assert (one["answered"], one["averaged_over"], one["averages"]["rounds"], other["failed"]) == (3, 2, 3, 1)
    assert "400" in report["questions"][0]["answers"]["second"]["error"]
    assert any(note.startswith("second failed 1 question. Last: The model") for note in report["notes"])
    first.asked.clear(), second.asked.clear()
    assert [standing["averaged_over"] for standing in compare()["models"]] == [3, 3]
    assert (first.asked, {asked.question for asked in second.asked}) == ([], {QUESTIONS[0]})


def test_a_dead_model_is_given_up_and_costs_the_other_nothing(compare, questions, second):
    questions.write_text("\n".join(f"Is it {number}?" for number in range(7)))
    second.fail = [500] * 99
    one, other = compare("--concurrency", 1)["models"]
    assert (one["averaged_over"], other["failed"], other["not_asked"]) == (7, FAILURES_IN_A_ROW, 2)
    assert set(other["averages"].values()) == {None}
    second.asked.clear()
    compare("--concurrency", 1, models=["second"], code=5)
    assert [asked.question for asked in second.asked][:3] == ["Is it 5?", "Is it 6?", "Is it 0?"]


def test_an_answer_without_a_working_search_does_not_count(compare, brave):
    brave.fail = "bad_request"
    assert "Every search failed" in compare(code=5)["questions"][0]["answers"]["first"]["error"]
    brave.fail = None
    assert [standing["answered"] for standing in compare()["models"]] == [3, 3]


@pytest.mark.parametrize("path", ["/live", "/moved"])
def test_evidence_stays_the_same_for_a_model_that_comes_weeks_later(
    compare, run, configure, brave, site, monkeypatch, path
):
    versions, never = itertools.count(), {"Cache-Control": "no-store"}

    async def live(request):
        return web.Response(text=f"This is version {next(versions)} of the page.", headers=never)

    site.routes["/live"] = live
    site.page("/moved", "", status=302, headers=never | {"Location": "/live"})
    brave.hits = lambda query: [Hit(url=site.url + path, title="Live", snippet=f"Hit {next(versions)}.")]
    configure("cache", {"search_ttl": 0, "page_ttl": 0, "max_mb": 5})
    compare(models=["first"])
    served, now = next(versions), time.time
    monkeypatch.setattr(time, "time", lambda: now() + 40 * 86400)
    monkeypatch.setitem(Web.__init__.__kwdefaults__, "clock", time.time)
    for row in compare()["questions"]:
        one, other = row["answers"].values()
        assert (one["text"], one["calls"]) == (other["text"], other["calls"])
    assert next(versions) == served + 1


def test_evidence_that_did_differ_is_reported(compare, site, page, monkeypatch):
    monkeypatch.setenv("GROUNDWIRE_FETCH__RETRIES", "0")
    site.page("/bridge", "Back soon.", status=503)
    compare(models=["first"])
    site.page("/bridge", FACT, "text/plain")
    report = compare()
    assert report["questions"][0]["evidence_differed"] == [page]
    assert "did not give every model the same" in report["notes"][-1]


def test_other_settings_are_never_mixed_in_but_prices_apply_afterwards(compare, configure, first, second):
    def asked_again(*more):
        first.asked.clear(), second.asked.clear()
        report = compare(*more)
        return (bool(first.asked), bool(second.asked)), report

    def add_to_second(line):
        path = Path(os.environ["GROUNDWIRE_CONFIG"])
        path.write_text(path.read_text().replace("[models.second]\n", f"[models.second]\n{line}\n"))

    compare()
    again, report = asked_again("--mode", "quick")
    assert (again, report["models"][0]["averages"]["rounds"]) == ((True, True), 1)
    for name, price in PRICES.items():
        add_to_second(f"{name} = {price}")
    again, report = asked_again()
    assert again == (False, False)
    assert report["models"][1]["total_cost"] == report["models"][0]["total_cost"] > 0
    add_to_second("max_tokens = 900")
    assert asked_again()[0] == (False, True)
    configure("search", {"count": 2})
    assert asked_again()[0] == (True, True)


def test_restart_gets_new_answers_and_evidence_unless_the_command_is_wrong(compare, brave, folder):
    compare()
    assert "Did you mean 'second'" in compare("--restart", models=["secnod"], code=3)["error"]["message"]
    assert "[models.second]" in compare("--restart", "--max-usd", 1, code=3)["error"]["message"]
    assert (folder / "answers.jsonl").read_bytes().count(b"\n") == 6
    compare("--restart")
    assert len(brave.queries) == 6


def test_half_a_line_costs_only_its_own_answer(compare, folder):
    compare()
    log = folder / "answers.jsonl"
    log.write_bytes(log.read_bytes()[:-40])
    for _ in range(2):
        assert [standing["answered"] for standing in compare()["models"]] == [3, 3]
        assert log.read_bytes().count(b"\n") == 7


def test_the_first_format_still_opens(tmp_path):
    (path := tmp_path / "answers.jsonl").write_text(
        '{"format":1,"question":"Why?","model":"m","setup":"s","conversation":"c","text":"So [1].",'
        '"finished_at":"2027-01-02T08:00:00Z","error":null,"stop":"answered","rounds":2,"seconds":1.5,'
        '"tokens":{"input":9,"output":1,"cached":0,"cache_write":0,"reasoning":0},"cost":null,'
        '"calls":[{"tool":"search","request":"why","error":null,"usd":0.0,"asked":"a","shown":"b"}],'
        '"citations":[{"url":"","title":"","start":3,"end":6,"seen":"never","claim":"So.",'
        '"verdict":"never_shown","explanation":"No URL."}]}'
    )
    [result] = AnswerLog(path).read()
    assert (result.tokens.total, result.count("search"), result.doubted) == (10, 1, 1)


def test_a_later_format_and_a_second_run_are_refused(compare, folder):
    folder.mkdir()
    with holding(folder):
        assert "Another comparison is running" in compare(code=8)["error"]["message"]
    (folder / "answers.jsonl").write_text('{"format": 2}\n')
    assert "later release" in compare(code=8)["error"]["message"]


@pytest.mark.skipif(os.name != "posix", reason="It sends POSIX signals.")
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_it_goes_on_after_an_interruption(compare, questions, folder, brave, first, name, status):
    first.fail = [None] * 4 + ["hang"]
    command = [sys.executable, "-m", "groundwire_cli", "compare", questions, "-mfirst", "--concurrency=1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        while first.fail and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(getattr(signal, name))
        table, _ = process.communicate()
    assert process.returncode == status
    assert ("Answered\t1/3" in table) == (folder / "report.html").exists() == (name == "SIGINT")
    first.asked.clear()
    assert compare(models=["first"])["models"][0]["answered"] == 3
    assert {asked.question for asked in first.asked} == set(QUESTIONS[1:])
    assert sorted(brave.queries) == sorted(QUESTIONS)


@pytest.mark.skipif(os.name != "posix", reason="it needs POSIX permissions")
def test_the_files_are_private_in_a_folder_that_is_not(compare, folder):
    folder.mkdir(mode=0o755)
    compare()
    assert [path.stat().st_mode & 0o777 for path in folder.iterdir()] == [0o600] * 3
