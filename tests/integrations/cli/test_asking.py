"""`ask` and `verify` together, in pipes and files."""

import subprocess
import sys

import pytest

from tests.integrations.cli.conftest import FACT
from tests.support.models import MockModel, Say

COMMAND = [sys.executable, "-m", "groundwire_cli"]
REMARK = Say("Let me look.", calls=[("web_search", {"query": "bridge"})])


@pytest.fixture
def model(configure):
    with MockModel("responses", typed=False) as mock:
        configure("models.mock", mock.settings)
        yield mock


@pytest.mark.parametrize("mode", ["quick", "agentic", "deep"])
def test_every_mode_gives_an_answer_that_verifies(run, data, model, mode):
    model.script = ["bridge length"] if mode == "deep" else []
    answer = run(
        "ask", "-", "--mode", mode, "--conversation", "c", stdin="桥有多长？".encode("utf-16")
    ).stdout
    assert model.asked[-1].question == "桥有多长？"
    [citation] = data("verify", "--conversation", "c", stdin=answer)["citations"]
    assert citation["verdict"] == "likely_supported"


def test_a_file_gets_only_the_answer_and_a_pipe_the_remarks_too(run, model, tmp_path):
    model.script = [REMARK, "It is long."] * 2
    with (tmp_path / "answer.md").open("w") as file:
        subprocess.run([*COMMAND, "ask", "How long?"], stdout=file, check=True)
    assert (tmp_path / "answer.md").read_text() == "It is long.\n"
    assert (
        subprocess.check_output([*COMMAND, "ask", "How long?"], text=True) == "Let me look.\n\nIt is long.\n"
    )


def test_ask_points_out_an_invented_link(run, model):
    model.script = [REMARK, "It is long [a](https://made.example/up)."]
    assert "No search or fetch showed https://made.example/up" in run("ask", "How long?").stderr


def test_tokens_bound_a_model_without_prices(data, model):
    assert data("ask", "How long?", "--max-total-tokens", 150)["stop"] == "budget"


def test_a_judge_can_doubt_what_the_heuristic_accepts(run, data, model, page):
    run("fetch", page, "--conversation", "c")
    answer, judged = f"{FACT[:-1]} [Bridge]({page}).", ("verify", "--conversation", "c", "--judge", "mock")
    model.script = ["SUPPORTED. It says so.", "UNSUPPORTED. That is another bridge."]
    assert "Judge: Supported. It says so." in run(*judged, stdin=answer).stdout
    assert FACT in model.asked[0].question
    [citation] = data(*judged, stdin=answer, code=1)["citations"]
    assert (citation["verdict"], citation["opinion"]["supported"]) == ("likely_supported", False)
    assert "Did you mean 'mock'" in run(*judged[:-1], "mok", stdin=answer, code=3).stderr
