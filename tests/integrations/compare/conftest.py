"""Two models, a file of questions and a way to compare them."""

# ruff: noqa: F811 - fixtures are named as arguments
import pytest

from tests.integrations.cli.conftest import configure, data, page, run  # noqa: F401 - fixtures
from tests.support.models import MockModel

QUESTIONS = ["How long is the bridge?", "When did it open, and why?", "桥有多长？"]
PRICES = {"usd_per_million_input": 10.0, "usd_per_million_output": 50.0}


@pytest.fixture
def first(configure):
    with MockModel("anthropic", typed=False) as mock:
        configure("models.first", mock.settings | PRICES | {"retries": 0})
        yield mock


@pytest.fixture
def second(configure):
    with MockModel("chat", typed=False) as mock:
        configure("models.second", mock.settings | {"retries": 0})
        yield mock


@pytest.fixture
def questions(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "questions.txt"
    path.write_text("\n".join(QUESTIONS), encoding="utf-8")
    return path


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "questions-comparison"


@pytest.fixture
def compare(data, questions, first, second):
    def invoke(*more, models=("first", "second"), **options):
        return data("compare", questions, *(f"--model={name}" for name in models), *more, **options)

    return invoke
