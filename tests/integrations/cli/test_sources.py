"""Listing, exporting, pruning and moving records."""

import csv
import io
import json

import pytest

from tests.integrations.cli.conftest import FACT
from tests.support.providers import Hit
from tests.support.services import postgres_server  # noqa: F401


@pytest.fixture(autouse=True)
def calls(run, page):
    run("search", "first query")
    run("fetch", page, "--conversation", "c")


def requests(listing):
    return [record["request"] for record in listing["records"]]


def test_the_bare_command_lists_the_latest_first(run, data, page):
    assert requests(data("sources")) == requests(data("sources", "list")) == [page, "first query"]
    assert requests(data("sources", "--conversation", "c")) == [page]
    assert data("sources", "-n", 1)["more"]
    assert "https://site1.example/page  Title 1" in run("sources").stdout


def test_search_shows_the_sources_that_match(run):
    shown = run("sources", "search", "snippet", "2").stdout
    assert ("site2.example" in shown, "site1.example" in shown) == (True, False)


def test_options_before_the_command_are_kept_or_refused(run, data, page):
    assert requests(data("sources", "--conversation", "c", "search", "bridge")) == [page]
    run("sources", "--since", "1d", "prune", "--before", "0d", code=2)
    run("sources", "--conversation", "c", "prune", "--before", "0d", code=2)
    assert len(data("sources")["records"]) == 2


def test_show(run, data):
    record = data("sources")["records"][0]
    assert data("sources", "show", record["id"]) == record
    assert FACT in run("sources", "show", record["id"]).stdout.partition("The text that was shown")[2]
    run("sources", "show", "absent", code=2)


def test_json_lines_hold_whole_records_oldest_first(run, data):
    lines = run("sources", "export").stdout.splitlines()
    assert list(map(json.loads, lines)) == data("sources")["records"][::-1]


def test_csv_is_safe_for_a_spreadsheet(run, brave, tmp_path):
    brave.hits = [Hit(url="https://a.example/", title='=HYPERLINK("x")', snippet="＠SUM(1), 潮汐")]
    run("search", "--", "-2+3")
    run("sources", "export", "-o", tmp_path / "out.csv")
    raw = (tmp_path / "out.csv").read_bytes()
    assert raw.startswith(b"\xef\xbb\xbf")
    rows = list(csv.DictReader(io.StringIO(raw.decode("utf-8-sig"))))
    assert [rows[-1][name] for name in ("request", "title", "snippet")] == [
        "'-2+3",
        '\'=HYPERLINK("x")',
        "'＠SUM(1), 潮汐",
    ]
    assert sum(float(row["usd"] or 0) for row in rows) == 0.01
    assert run("sources", "export", "--format", "csv").stdout_bytes == raw


def test_prune_removes_only_what_is_named(run, data):
    run("sources", "prune", code=2)
    run("sources", "prune", "--before", "03/04/2026", code=2)
    assert data("sources", "prune", "--before", "7d") == {"removed": 0}
    assert data("sources", "prune", "--conversation", "c") == {"removed": 1}
    assert requests(data("sources")) == ["first query"]
    assert run("sources", "prune", "--before", "2999-01-01").stdout == "Removed 1 record.\n"
    assert data("usage")["total"]["calls"] == 2


def test_move_to_postgres(data, configure, postgres_server):  # noqa: F811
    table, before = postgres_server.fresh(), data("sources")
    assert [data("sources", "move", table["url"])["copied"] for _ in range(2)] == [2, 0]
    assert data("sources") == before
    configure("records", table)
    assert data("sources") == before
