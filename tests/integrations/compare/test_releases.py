"""A folder that an earlier release wrote goes on with its answers and its evidence.

Release 0.1.0 wrote `releases/0.1.0.tar.gz` against this suite's loopback mocks. Never write it again.
"""

import socket
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from groundwire import Web
from groundwire_compare import Comparison
from tests.support.models import MockModel

QUESTIONS = ["How long is the bridge?", "When did it open?"]


@pytest.fixture
def third(monkeypatch):
    """A new model, and the only server that can be reached: the others' ports may be anyone's by now."""
    connect = socket.socket.connect
    with MockModel("chat", typed=False) as model:

        def only_to_the_model(self, address):
            if f"{address[0]}:{address[1]}" != model.address:
                raise ConnectionRefusedError
            return connect(self, address)

        monkeypatch.setattr(socket.socket, "connect", only_to_the_model)
        yield model


@pytest.fixture
def reopen(tmp_path, third):
    with tarfile.open(Path(__file__).parent / "releases" / "0.1.0.tar.gz") as archive:
        for member in archive:
            (tmp_path / member.name).write_bytes(archive.extractfile(member).read())
    settings = {"config": tmp_path / "config.toml", "models": {"third": third.settings}}
    return lambda *models: Comparison(QUESTIONS, models, tmp_path, settings=settings)


def test_no_question_is_asked_again(reopen, tmp_path):
    """The second model has headers named for a password, a signature and a credential."""
    before = (tmp_path / "answers.jsonl").read_bytes()
    with reopen("first", "second") as comparison:
        report = comparison.run()
    assert [(model.answered, model.averages["citation_accuracy"]) for model in report.models] == [(2, 1)] * 2
    assert (tmp_path / "answers.jsonl").read_bytes() == before


def test_a_new_model_is_shown_the_same_evidence(reopen):
    """One page came through a redirect, and neither could be stored by its headers."""
    with reopen("first", "third") as comparison:
        report = comparison.run()
    for row in report.questions:
        earlier, later = row.answers.values()
        assert [(call.tool, call.error) for call in later.calls] == [("search", None), ("fetch", None)]
        assert (later.calls, later.text) == (earlier.calls, earlier.text)


@pytest.mark.parametrize("lacks", ["nothing", "page:*"], ids=["read then", "read now"])
def test_its_evidence_becomes_a_pinned_cache(reopen, tmp_path, lacks):
    """Behind a redirect that could not be stored, the old file has only the download."""
    path, site = tmp_path / "evidence.sqlite", "http://127.0.0.1:43969"
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("DELETE FROM held WHERE key GLOB ?", (lacks,))
        database.execute(
            "INSERT INTO held VALUES ('pace:host:a', 5e9, x'31'), ('page:ab', 5e9, ?)", [b"Lease1"]
        )
    cache = {"backend": "pinned", "path": path, "offline": True}
    with Web(tmp_path / "config.toml", cache=cache) as web:
        page = web.fetch(f"{site}/moved")
    assert (page.url, page.title, str(page.retrieved_at.date())) == (f"{site}/bridge", "Bridge", "2027-01-02")
    assert page.content.startswith("The harbour bridge opened in 1932")
    assert [each.name for each in tmp_path.glob("evidence*")] == [path.name]
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (1,)
        assert database.execute("SELECT count(*) FROM pins").fetchone() == (4 if lacks == "nothing" else 3,)
