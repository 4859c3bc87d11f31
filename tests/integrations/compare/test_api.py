"""A comparison from Python."""

import io
import subprocess
import sys

import pytest

from groundwire import InvalidRequest
from groundwire_compare import Comparison, read_questions
from tests.integrations.compare.conftest import QUESTIONS


async def test_the_command_goes_on_with_a_programs_folder(compare, questions, folder, first):
    seen = []
    with questions.open("rb") as file, Comparison(read_questions(file), ["first"], folder) as comparison:
        report = await comparison.arun(on_answer=seen.append)
        assert comparison.left_for("first") == []
    assert sorted(answer.question for answer in seen) == sorted(QUESTIONS)
    assert report.models[0].averages["citation_accuracy"] == 1
    assert QUESTIONS[2] in comparison.page.read_text(encoding="utf-8")
    first.asked.clear()
    command = [sys.executable, "-m", "groundwire_cli", "compare", questions, "-mfirst"]
    assert "Answered\t3/3" in subprocess.check_output(command, text=True)  # noqa: ASYNC221
    assert first.asked == []


def test_settings_reach_the_calls(run, first, tavily, brave, site, folder):
    settings = {"providers": {"tavily": tavily.settings}, "fetch": {"max_chars": 700}}
    with Comparison(["Why?", "Why?"], ["first"], folder, mode="quick", settings=settings) as comparison:
        assert comparison.run().models[0].answered == 1
    assert (tavily.queries, brave.queries) == (["Why?"], [])


@pytest.mark.parametrize(
    "wrong",
    [
        {"questions": "questions.csv"},
        {"questions": ["Why?", " "]},
        {"models": "first"},
        {"search": "brave"},
        {"mode": "fast"},
        {"max_rounds": -1},
        {"max_usd": 0},
    ],
    ids=str,
)
def test_a_mistake_is_named_before_the_folder_is_touched(run, first, folder, wrong):
    with pytest.raises(InvalidRequest, match=next(iter(wrong))):
        Comparison(**{"questions": ["Why?"], "models": ["first"], "output": folder} | wrong)
    assert not folder.exists()


def test_a_file_without_a_name_is_read_too():
    assert read_questions(io.BytesIO(b"id;question\n1;Why?\n")) == ["Why?"]


def test_without_the_extra_only_compare_is_missing(run, questions):
    def without_jinja(*arguments):
        code = "import sys; sys.modules['jinja2'] = None; import groundwire_cli; groundwire_cli.main()"
        return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)

    assert "compare" in without_jinja("--help").stdout
    refused = without_jinja("compare", questions, "-mfirst")
    assert (refused.returncode, "'compare' extra" in refused.stderr) == (3, True)
