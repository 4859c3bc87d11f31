"""Each command, as a script would use it."""

import pytest

from groundwire import Web
from tests.integrations.cli.conftest import FACT
from tests.support.models import MockModel
from tests.support.providers import KEY, Hit

FIELDS = {"title", "url", "source", "published_at", "retrieved_at", "snippet", "search_provider"}


@pytest.fixture
def model(configure):
    with MockModel("chat", typed=False) as mock:
        configure("models.mock", mock.settings)
        yield mock


def test_search_prints_hits_and_keeps_the_summary_apart(run, page):
    result = run("search", "harbour", "bridge", "-n", 1)
    assert result.stdout == f" 1. Bridge\n    {page}\n    {FACT}\n\n"
    assert result.stderr == "1 hit from brave, $0.0050.\n"


def test_every_line_of_a_hit_is_indented_in_a_pipe(run, brave, page):
    brave.hits = [Hit(url=page, title="Bridge", snippet="Old.")]
    title, *lines = filter(None, run("search", "--read", "harbour bridge words").stdout.split("\n"))
    assert title == " 1. Bridge"
    assert f"      {FACT}" in lines
    assert any(line.startswith("      More words") for line in lines)
    assert all(line.startswith("    ") for line in lines)


def test_search_as_json_and_the_cache(data, brave):
    first = data("search", "bridge")
    assert set(first["results"][0]) == FIELDS
    assert [first["cached"], data("search", "bridge")["cached"]] == [False, True]
    assert not data("search", "bridge", "--fresh")["cached"]
    assert brave.queries == ["bridge", "bridge"]


def test_every_filter_reaches_the_search(data, brave):
    found = data(
        *("search", "bridge", "--domain", "site1.example", "--domain", "site2.example"),
        *("--block", "site2.example", "--freshness-days", 7, "--language", "de", "--country", "DE"),
    )
    assert [hit["source"] for hit in found["results"]] == ["site1.example"]
    sent = brave.requests[0].query
    assert (sent["country"], sent["search_lang"], "freshness" in sent) == ("DE", "de", True)


def test_no_hits_is_a_success(run, brave):
    brave.hits = []
    result = run("search", "nothing")
    assert (result.stdout, result.stderr.startswith("No hits")) == ("", True)


def test_a_provider_can_be_chosen(data, configure, tavily, brave):
    configure("providers.tavily", tavily.settings)
    assert data("search", "bridge", "--provider", "tavily")["provider"] == "tavily"
    assert not brave.requests


def test_a_folder_is_searched_and_its_hit_opened(run, data, tmp_path, brave):
    (tmp_path / "bridge.md").write_text(FACT)
    [hit] = data("search", "--folder", tmp_path, "when did the bridge open?")["results"]
    assert FACT in run("fetch", hit["url"], "--folder", tmp_path).stdout
    run("fetch", hit["url"], code=4)
    assert not brave.requests


def test_a_files_path_is_not_taken_for_a_host(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (notes := tmp_path / "127.0.0.1").mkdir()
    for folder in (notes, tmp_path):
        (folder / "old bridge.md").write_text(FACT)
    assert FACT in run("fetch", "127.0.0.1/old bridge.md", "--folder", notes).stdout
    assert "--folder" in run("fetch", "127.0.0.1/old bridge.md", code=2).stderr
    run("fetch", "old bridge.md", "--folder", notes, code=4)


def test_fetch_pages_through_and_finds(run, data, page):
    first = data("fetch", page, "--max-chars", 300)
    assert FACT in first["content"]
    assert FACT not in data("fetch", page, "--start", first["next_start"])["content"]
    assert "503 metres" in run("fetch", page, "--find", "metres").stdout
    cut = run("fetch", page, "--query", "how long is it", "--max-chars", 300)
    assert FACT in cut.stdout
    assert cut.stderr.startswith("Note: ")
    assert "start=0" in cut.stderr
    assert FACT in run("fetch", page, "--full").stdout


def test_usage(run, data):
    assert data("usage")["providers"] == []
    for _ in range(4):
        run("search", "bridge")
    total = data("usage", "--since", "1d")["total"]
    assert (total["calls"], total["hit_rate"], total["usd"], total["usd_saved"]) == (4, 0.75, 0.005, 0.015)
    assert run("usage").stdout.split("\n")[1].startswith("brave\t4\t75%\t1\t0\t$0.0050\t$0.0150\t")
    assert data("usage", "--since", "2999-01-01")["total"]["calls"] == 0


def test_plugins(run, data):
    assert "provider\tfolder\tgroundwire" in run("plugins").stdout
    assert {"provider", "fetcher", "cache"} <= {plugin["kind"] for plugin in data("plugins")["plugins"]}


def test_doctor_names_each_origin_and_no_key(run, data, monkeypatch, brave):
    monkeypatch.setenv("BRAVE_API_KEY", KEY)
    report = run("doctor").stdout
    [row] = [line for line in report.split("\n") if line.startswith("providers.brave.api_key")]
    assert row.endswith("$BRAVE_API_KEY")
    assert "search.count" not in report
    assert "search.count\t5\tdefault" in run("doctor", "--all").stdout
    assert KEY not in report + str(data("doctor"))
    assert not brave.requests


def test_doctor_probes(run, data, brave):
    assert data("doctor", "--probe")["probes"][0]["outcome"] == "ok"
    brave.fail = "bad_key"
    assert "FAIL  brave" in run("doctor", "--probe", code=1).stdout


def test_doctor_reports_a_fault_beside_the_rest(data, configure):
    configure("search", {"providers": ["tavily"]})
    report = data("doctor", code=1)
    assert "TAVILY_API_KEY" in report["problems"][0]
    assert report["plugins"]


def test_doctor_names_the_layer_at_which_a_model_fails(run, data, model):
    model.fail = [401, 401]
    assert "FAIL  mock, at the api layer" in run("doctor", "--model", "mock", code=1).stdout
    assert data("doctor", "--model", "absent", code=1)["models"][0]["layer"] == "settings"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_verify_reads_a_file_or_stdin(run, data, page, tmp_path, encoding):
    run("fetch", page, "--conversation", "c")
    answer = f"It is “503 metres long” [Bridge]({page}).\r\n".encode(encoding)
    (tmp_path / "answer.txt").write_bytes(answer)
    assert f"1. {page} (read)" in run("verify", tmp_path / "answer.txt", "--conversation", "c").stdout
    [citation] = data("verify", "--conversation", "c", stdin=answer)["citations"]
    assert citation["quotations"] == [{"text": "503 metres long", "found": True}]


def test_verify_fails_an_invented_url_and_refuses_no_answer(run):
    result = run(
        "verify", "--conversation", "typo", stdin="So it is [here](https://made.example/up).", code=1
    )
    assert "never shown" in result.stdout
    assert "no sources on record" in result.stderr
    run("verify", "--conversation", "c", stdin="", code=2)


def test_ask_streams_an_answer_that_verify_accepts(run, model, page):
    result = run("ask", "How long is the bridge?", "--conversation", "c")
    assert result.stdout == f"{FACT.rstrip('.')} [Bridge]({page}).\n"
    assert f"Reading {page}" in result.stderr
    run("verify", "--conversation", "c", stdin=result.stdout)


def test_ask_as_json_over_a_folder(data, model, tmp_path):
    (tmp_path / "bridge.md").write_text(FACT)
    answer = data(
        "ask", "How long is the bridge?", "--folder", tmp_path, "--mode", "quick", "--model", "mock"
    )
    assert (answer["mode"], answer["sources"][0]["url"]) == ("quick", (tmp_path / "bridge.md").as_uri())


def test_a_model_cannot_write_to_the_terminal(run, model):
    model.script = ["a\x1b]0;title\x07\x9b2Jb"]
    assert run("ask", "anything").stdout == "a]0;title2Jb\n"


def test_ask_needs_a_model(run):
    message = run("ask", "anything", code=2).stderr
    assert "[models.NAME]" in message
    assert "preset such as openai" in message


def test_a_pipe_gets_the_whole_page_unless_a_part_is_asked_for(run, data, site):
    text = "\n\n".join(f"Paragraph {number} is about tea." for number in range(2000))
    url = site.page("/long", text, "text/plain")
    assert text in run("fetch", url).stdout
    assert "Continue with start=" in run("fetch", url, "--max-chars", 500).stderr
    assert data("fetch", url)["next_start"] <= 6000


@pytest.mark.parametrize(
    "answer",
    [
        "---\nsource: URL\n---\nKings drank it.",
        '<!DOCTYPE html><html><body><p>Kings drank it.</p><footer><a href="URL">1</a></footer></body></html>',
        '{"answer": "Kings drank it.", "sources": ["URL"]}',
    ],
)
def test_verify_reads_all_of_an_answer(data, answer):
    checked = data(
        "verify", "--conversation", "c", stdin=answer.replace("URL", "https://made.example/up"), code=1
    )
    assert [citation["url"] for citation in checked["citations"]] == ["https://made.example/up"]


def test_usage_by_key_and_conversation(run, data):
    with Web() as web:
        web.limited(account="sales").conversation("ticket").search("bridge")
        web.search("bridge")
    by_key = data("usage", "--by", "key")
    assert ([(row["key"], row["calls"]) for row in by_key["keys"]], by_key["total"]["calls"]) == (
        [("sales", 1)],
        2,
    )
    assert (
        run("usage", "--by", "conversation").stdout.split("\n")[1].startswith("ticket\t1\t0%\t1\t0\t$0.0050")
    )
    for option, name, calls in ("--key", "sales", 1), ("--conversation", "ticket", 1), ("--key", "other", 0):
        assert data("usage", option, name)["total"]["calls"] == calls
