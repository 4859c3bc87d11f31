"""The `local` ranker: with the real model, with small random ones, and with a hub on loopback."""

import asyncio
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from huggingface_hub import constants, try_to_load_from_cache

from groundwire import ConfigError, Outage, find_problems
from groundwire.testing import RankerContract, make_plugin
from groundwire_plugins.rankers import bert, model_files
from groundwire_plugins.rankers.cross_encoder import CrossEncoder
from groundwire_plugins.rankers.local import LocalRanker, LocalRankerSettings
from tests.plugins.rankers.hub import Hub
from tests.plugins.rankers.reference import logits, random_model

DEFAULT = LocalRankerSettings().model
QUERY = "How many people live in Berlin?"
PASSAGES = [
    "Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 square kilometers.",
    "Berlin is well known for its museums.",
]
NOTICES = [
    f"<h2>Part {n}</h2><p>When the old ferry was painted, it was green. {'So it goes. ' * 20}"
    for n in range(9)
]
PAGE = "".join([*NOTICES, "<h2>Timetable</h2><p>The final boat departs at 9:40 pm every evening."])
ASKED = "When does the last ferry leave?"


@pytest.fixture
def real_model():
    if not isinstance(weights := try_to_load_from_cache(DEFAULT, "model.safetensors"), str):
        pytest.skip(
            "The model is not on this machine; `GROUNDWIRE_PASSAGES__RANKER=local groundwire doctor` gets it"
        )
    return Path(weights).parent


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """The hub's client, with an empty cache and a server on loopback that has `acme/small`."""
    with Hub("acme/small", random_model(tmp_path / "published")) as server:
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, server.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        yield server


@pytest.fixture
def ranked(make_web, site, brave):
    def make(**passages):
        settings = {"fetch": {"allow_private": [site.address], "rate_per_host": 0}}
        return make_web(providers={"brave": brave.settings}, passages=passages, **settings)

    return make


async def scores(model, query=QUERY, passages=PASSAGES, home=None, offline=False):
    ranker = make_plugin(LocalRanker, model=str(model), home=home)
    await ranker.load(offline=offline)
    return await ranker.score(query, passages)


def python(program, *arguments):
    done = subprocess.run(
        [sys.executable, "-c", program, *map(str, arguments)], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.usefixtures("real_model")
class TestContract(RankerContract):
    plugin = LocalRanker


async def test_the_real_models_scores_are_those_of_its_card(real_model):
    card = [8.607138, -4.320078]
    assert [logits(real_model, QUERY, passage).item() for passage in PASSAGES] == pytest.approx(
        card, abs=1e-3
    )
    assert await scores(DEFAULT) == pytest.approx(card, abs=0.3)


async def test_the_real_model_agrees_with_plain_arithmetic(real_model):
    passages = ["Berlin", "Über 3,7 Millionen wohnen in Berlin.", " ".join(PASSAGES * 5), "| 1 | 2 |\n|---|"]
    expected = [logits(real_model, QUERY, passage).item() for passage in passages]
    assert await scores(real_model, passages=passages) == pytest.approx(expected, abs=0.4)


def test_the_real_model_finds_an_answer_in_other_words(real_model, ranked, site):
    url = site.page("/", PAGE)
    texts = [web.fetch(url, query=ASKED, max_chars=500).text for web in (ranked(), ranked(ranker="local"))]
    assert ["9:40 pm" in text for text in texts] == [False, True]


@pytest.mark.parametrize(
    "text", ["柏林有多少人口", "中国人口", "Сколько людей в Берлине", "iPhone 15 的价格是多少"]
)
async def test_the_real_model_declines_scripts_that_it_cannot_read(real_model, text):
    assert await scores(DEFAULT, query=text) == [None, None]
    mixed = await scores(DEFAULT, passages=[text, "Berlin (柏林) has many a café.", "3,520,031 €"])
    assert [score is None for score in mixed] == [True, False, False]


async def test_the_real_model_declines_another_language_in_its_own_script(real_model):
    german = [
        "Die letzte Fähre legt gewöhnlich kurz nach neun ab, wenn es weder stürmt noch friert oder schneit.",
        "Wer später kommt, muss drüben übernachten und fährt morgens zurück, sobald wieder jemand öffnet.",
        "Seitdem hier gebaut wird, dauert alles etwas länger, obwohl niemand genau sagen kann, warum.",
    ]
    assert await scores(DEFAULT, "Wann geht die letzte Fähre?", german) == [None] * 3


def test_a_page_that_the_real_model_cannot_read_is_shown_as_by_words(real_model, ranked, site):
    url = site.page("/", "".join(f"<p>第{n}班渡轮在{n}点离开码头。{'天气很好。' * 30}" for n in range(20)))
    for query in ("第7班渡轮", "last ferry"):
        plain, local = (
            web.fetch(url, query=query, max_chars=500) for web in (ranked(), ranked(ranker="local"))
        )
        assert (local.content, local.note) == (plain.content, plain.note)


@pytest.mark.parametrize(("model_type", "labels"), [("bert", 1), ("bert", 2), ("xlm-roberta", 1)])
async def test_each_architecture_agrees_with_plain_arithmetic(tmp_path, model_type, labels):
    folder = random_model(tmp_path / "model", model_type, labels)
    expected = [each[-1] - each[:-1].sum() for each in (logits(folder, QUERY, text) for text in PASSAGES)]
    assert await scores(folder) == pytest.approx(expected, abs=0.06)


async def test_what_a_model_reads_follows_from_its_vocabulary(tmp_path):
    folder = random_model(tmp_path / "model", letters=[chr(0x4E00 + n) for n in range(2000)])
    assert [score is None for score in await scores(folder, "人口", ["人口", "people"])] == [False, True]


@pytest.mark.parametrize("name", ["model.onnx", "onnx/model.onnx"])
async def test_another_architecture_runs_from_its_own_graph(tmp_path, name):
    folder = random_model(tmp_path / "model")
    expected, config = await scores(folder), json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"model_type": "deberta-v2"}))
    with pytest.raises(ConfigError, match=r"has no onnx/model\.onnx"):
        await scores(folder)
    (folder / "onnx").mkdir()
    (folder / name).write_bytes(bert.bert_graph(config, folder / "model.safetensors", {}))
    assert await scores(folder, home=tmp_path) == expected


async def test_the_graph_is_built_once_and_again_when_it_is_damaged_or_outdated(tmp_path, monkeypatch):
    folder, built = random_model(tmp_path / "model"), []
    monkeypatch.setattr(model_files, "bert_graph", lambda *given: built.append(1) or bert.bert_graph(*given))
    first, *others = await asyncio.gather(*(scores(folder, home=tmp_path) for _ in range(4)))
    assert (others, len(built)) == ([first] * 3, 1)
    [kept] = (tmp_path / "rankers").glob("*.onnx")
    kept.write_bytes(kept.read_bytes()[:5000])
    assert (await scores(folder, home=tmp_path), len(built)) == (first, 2)
    assert await scores(random_model(folder, seed=1), home=tmp_path) != first
    assert sorted(path.suffix for path in (tmp_path / "rankers").iterdir() if path.suffix != ".lock") == [
        ".onnx"
    ]


async def test_a_model_is_downloaded_once_and_never_offline(hub, tmp_path):
    with pytest.raises(ConfigError, match=r"cache\.offline forbids"):
        await scores("acme/small", home=tmp_path, offline=True)
    assert hub.requests == []
    first = await scores("acme/small", home=tmp_path)
    hub.requests.clear()
    assert await scores("acme/small") == await scores("acme/small", offline=True) == first
    (tmp_path / "hub").rename(tmp_path / "cleared")
    assert (await scores("acme/small", home=tmp_path), hub.requests) == (first, [])


def test_words_serve_while_the_download_goes_on(hub, ranked, site):
    hub.open.clear()
    web, url = ranked(ranker="local", model="acme/small", timeout=0.5), site.page("/", PAGE)
    for _ in range(7):
        assert "still loading, so passages were chosen" in web.fetch(url, query=ASKED, max_chars=500).text
    hub.open.set()
    web.check()
    assert "by their words" not in web.fetch(url, query=ASKED, max_chars=500).text
    assert sum(each.method == "GET" and each.path.endswith("safetensors") for each in hub.requests) == 1


async def test_a_hub_that_is_down_is_an_outage(hub, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)  # Its client tries again.
    hub.is_down = True
    with pytest.raises(Outage, match=r"acme/small could not be downloaded \(HTTP 503\)"):
        await scores("acme/small")


@pytest.mark.parametrize(
    ("model", "says"),
    [
        ("acme/smal", r"no such folder, and the hub does not give it \(HTTP 404\)"),
        ("/no/such/folder", "there is no such folder"),
        ("empty", r"has no config\.json"),
        ("embedder", "no cross-encoder"),
        ("classifier", "gives 3 numbers"),
        ("cut", "SafetensorError"),
    ],
)
def test_a_model_that_cannot_be_used_is_an_error_of_checks_and_calls(
    hub, ranked, site, tmp_path, monkeypatch, model, says
):
    monkeypatch.chdir(tmp_path)
    Path("empty").mkdir()
    (random_model(Path("embedder")) / "config.json").write_text('{"architectures": ["BertModel"]}')
    (random_model(Path("cut")) / "model.safetensors").write_bytes(b"version https://git-lfs")
    random_model(Path("classifier"), labels=3)
    web = ranked(ranker="local", model=model)
    with pytest.raises(ConfigError, match=f"passages.model .* cannot be used: .*{says}"):
        web.check()
    assert any("passages.model" in str(problem) for problem in find_problems(web))
    with pytest.raises(ConfigError, match=says):
        web.fetch(site.page("/", PAGE), query=ASKED, max_chars=500)


@pytest.mark.parametrize("setting", [{"api_key": "for-another-ranker"}, {"model": " "}, {"threads": 0}])
def test_settings_that_make_no_sense_are_refused(ranked, setting):
    with pytest.raises(ConfigError, match=next(iter(setting))):
        ranked(ranker="local", **setting).check()


def test_a_missing_extra_is_named(ranked, monkeypatch):
    monkeypatch.delitem(sys.modules, "groundwire_plugins.rankers.local")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(ConfigError, match=r"onnxruntime is not installed.*'rerank' extra"):
        ranked(ranker="local").check()


async def test_many_calls_at_once_get_their_own_scores(tmp_path):
    ranker = make_plugin(LocalRanker, model=str(random_model(tmp_path / "model")), threads=4)
    await ranker.load(offline=True)
    calls = [("a" * (1 + n % 50), PASSAGES) for n in range(200)]
    at_once = await asyncio.gather(*(ranker.score(*call) for call in calls))
    assert at_once == [await ranker.score(*call) for call in calls]


async def test_long_passages_do_not_make_a_call_slower(tmp_path):
    given = await scores(random_model(tmp_path / "model"), passages=["ferry " * 100] * 60)
    assert [score is not None for score in given] == [True] * 15 + [False] * 45


async def test_a_call_that_was_given_up_stops_working(tmp_path, monkeypatch):
    ranker = make_plugin(LocalRanker, model=str(random_model(tmp_path / "model")), threads=1)
    await ranker.load(offline=True)
    scored, begun, go_on = [], threading.Event(), threading.Event()

    def score(self, query, passage):
        scored.append(passage)
        begun.set()
        go_on.wait()
        return 0.0, 1

    monkeypatch.setattr(CrossEncoder, "score", score)
    scoring = asyncio.ensure_future(ranker.score("q", ["a", "b", "c"]))
    await asyncio.to_thread(begun.wait)
    scoring.cancel()
    await asyncio.wait([scoring])
    go_on.set()
    await ranker.score("q", ["next"])
    assert scored == ["a", "next"]


FORKING = """
import os, sys, threading
from groundwire.testing import FakeWeb

url, page = "https://a.example/", sys.argv[1]
web = FakeWeb(pages={url: page}, passages={"ranker": "local", "timeout": 60})

def ask():
    return "9:40 pm" in web.fetch(url, query="When does the last ferry leave?", max_chars=500).text

def keep_asking():
    while True:
        ask()

for _ in range(2):
    threading.Thread(target=keep_asking, daemon=True).start()
for _ in range(3):
    if (child := os.fork()) == 0:
        os._exit(0 if ask() else 1)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), ask())
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="This system has no fork")
def test_a_process_forks_and_exits_while_the_real_model_loads_and_scores(real_model):
    assert python(FORKING, PAGE).splitlines() == ["0 True"] * 3


def test_the_runtimes_telemetry_is_off_before_it_loads(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    program = """
import os, sys
class Watch:
    def find_spec(name, *_):
        if name == "onnxruntime":
            print(os.environ.get("ORT_DISABLE_TELEMETRY"))
            sys.exit()
sys.meta_path.insert(0, Watch)
import groundwire_plugins.rankers.model_files
"""
    assert python(program) == "1\n"
