"""The pinned cache: a run goes into one file, and comes out of it the same wherever it is replayed."""

# ruff: noqa: F811 - fixtures are named as arguments
import itertools
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
from aiohttp import web as aiohttp

import groundwire
from groundwire import ConfigError, GroundwireError, HttpError, NotCached, PolicyRefused, StoreError
from groundwire.testing import CacheBackendContract, make_plugin
from groundwire_plugins.caches.pinned import PinnedCache
from tests.support.providers import KEY, Hit
from tests.support.sites import PROSE, article, dns, long_article, redirect, streaming  # noqa: F401

FORMATS = Path(__file__).parent / "formats"
YEARS = 9 * 365 * 86400


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run" / "evidence.sqlite"


@pytest.fixture
def record(make_web, brave, site, path, dns):
    def make(**settings):
        fetch = {"allow_private": [site.address], "rate_per_host": 0, "retries": 0}
        usual = {"providers": {"brave": brave.settings}, "cache": {"backend": "pinned", "path": path}}
        return make_web(fetch=fetch | settings.pop("fetch", {}), **usual | settings)

    return make


@pytest.fixture
def replay(make_web, path, tmp_path):
    def make(**settings):
        cache = {"backend": "pinned", "path": path, "offline": True}
        return make_web(cache=cache, home=tmp_path / "other", clock=lambda: time.time() + YEARS, **settings)

    return make


@pytest.fixture
def live(site):
    """A page that may not be stored, and never reads the same twice."""
    versions = itertools.count()

    async def handler(_):
        body = long_article(20_000, f"The vault code is {next(versions)}.") + "<footer>Made in Hull</footer>"
        return aiohttp.Response(text=body, content_type="text/html", headers={"Cache-Control": "no-store"})

    site.routes["/live"] = handler
    return f"{site.url}/live"


@pytest.fixture
def calls(brave, site, live):
    """A run with one call of each awkward kind."""
    site.routes["/slow"] = streaming(lambda: [b"<p>", b"late"], pause=60)
    site.routes["/moved"] = redirect("/live", **{"Cache-Control": "no-store"})
    gone, down = site.page("/gone", "", status=404), site.page("/down", "", status=503)
    dated = '<meta property="article:published_time" content="2026-03-01T23:30:00-08:00">'
    urls = [
        live,
        gone,
        f"{site.url}/slow",
        site.page("/dated", article("潮汐表 Größe. " + PROSE, head=dated)),
    ]
    brave.hits = [Hit(url=url, title=f"Tide {n}", snippet="Tides.") for n, url in enumerate(urls)]
    brave.fail = lambda text: "bad_request" if text == "refused" else None
    return [
        ["search", "tides", {}],
        ["search", "潮汐 tides", {"freshness_days": 2, "location": "DE", "language": "de", "count": 3}],
        ["search", "vault code", {"read": True}],
        ["search", "tides", {"allowed_domains": ["nowhere.example"]}],
        ["search", "refused", {}],
        ["fetch", live, {}],
        ["fetch", live, {"start": 6000, "fresh": True}],
        ["fetch", live, {"query": "vault code", "max_chars": 700}],
        ["fetch", live, {"find": "Hull"}],
        ["fetch", live, {"full": True, "start": 15000}],
        *(["fetch", url, {}] for url in (f"{site.url}/moved", urls[-1], gone, down, "ftp://a.example/")),
        ["retrieve", "vault code", {"k": 2, "count": 2}],
    ]


def outcomes(web, calls):
    def outcome(tool, subject, options):
        try:
            if tool == "retrieve":
                best = web.retrieve(subject, **options)
                return {"text": repr([(each.text, each.score, each.source.url) for each in best])}
            return getattr(web, tool)(subject, **options).as_dict() | {"cached": None, "usd": None}
        except GroundwireError as error:
            told = groundwire.ToolOutput.of_error(error).text
            return {"text": told, "type": type(error).__name__, "status": getattr(error, "status", None)}

    return [outcome(*call) for call in calls]


ELSEWHERE = """
import json, socket, sys, time
from groundwire import Web
from groundwire._runtime import cache
from tests.plugins.caches.test_pinned import outcomes

def unplugged(*_, **__):
    raise SystemExit("The replay used the network.")

socket.socket.connect = socket.getaddrinfo = unplugged
cache._LAYOUT += 1
with Web(cache={"backend": "pinned", "path": sys.argv[1], "offline": True}, clock=lambda: 4e9) as web:
    web.check()
    print(json.dumps(outcomes(web, json.loads(sys.argv[2]))))
"""


def test_a_run_replays_from_a_lone_read_only_file_on_another_machine(record, calls, path, tmp_path):
    with record(search={"read_timeout": 3, "count": 4}, fetch={"user_agent": "mine/1"}) as web:
        recorded = outcomes(web, calls)
    assert all(cause in recorded[2]["text"] for cause in ("(HTTP 404)", "(too slow)"))
    assert [each.name for each in path.parent.iterdir()] == [path.name]
    assert KEY.encode() not in path.read_bytes()
    (shelf := tmp_path / "shelf ?#%").mkdir()
    copy = Path(shutil.copy(path, shelf))
    copy.chmod(0o444), shelf.chmod(0o555)
    environ = os.environ | {"TZ": "Pacific/Kiritimati", "GROUNDWIRE_HOME": str(tmp_path / "far")}
    command = [sys.executable, "-c", ELSEWHERE, copy, json.dumps(calls)]
    done = subprocess.run(command, env=environ, capture_output=True, text=True, cwd=FORMATS.parents[3])
    assert (done.stderr, json.loads(done.stdout)) == ("", recorded)
    assert (list(shelf.iterdir()), copy.read_bytes()) == ([copy], path.read_bytes())


def test_format_1_replays_as_it_was_recorded(replay, path):
    """The file holds a run of `calls` against this suite's mocks. Never write it again."""
    path.parent.mkdir()
    shutil.copy(FORMATS / "1.sqlite", path)
    calls, recorded = json.loads((FORMATS / "1.json").read_text(encoding="utf-8"))
    for now, then in zip(outcomes(replay(), calls), recorded, strict=True):
        assert now["text"] == then["text"]
        assert [hit["url"] for hit in now.get("results", ())] == [
            hit["url"] for hit in then.get("results", ())
        ]
        assert (now.get("type"), now.get("status")) == (then.get("type"), then.get("status"))
    page = replay(fetch={"allow_private": ["127.0.0.1"]}).fetch(calls[5][1], find="Entry 77.")
    assert "Entry 77." in page.content


def test_the_first_result_stays_whatever_its_lifetime_and_is_paid_for_once(record, brave, site, live):
    first = record(providers={"brave": brave.settings | {"usd_per_call": 0.005}})
    hits, page = first.search("tides"), first.fetch(live, find="vault code")
    moved = {"brave": brave.settings | {"base_url": site.url, "api_key": "another-key-123456"}}
    later = record(providers=moved, clock=lambda: time.time() + YEARS)
    again = later.search("tides", fresh=True)
    assert (again.text, again.cached, again.usd, hits.cached) == (hits.text, True, 0, False)
    assert next(later.records()).usd_saved == 0.005
    assert later.fetch(live, find="vault code").text == page.text
    assert "The vault code is 0." in later.fetch(live, query="vault", fresh=True).content
    assert (len(brave.requests), len(site.requests)) == (1, 1)


def test_any_part_of_a_recorded_page_can_be_read_however_large(record, replay, site):
    url = site.page("/big", long_article(3_000_000) + "<footer>Made in Hull</footer>")
    record().fetch(url)
    web = replay(fetch={"allow_private": [site.address], "fetchers": ["tavily"]})
    assert "heron" in web.fetch(url, find="vault code").content
    assert "Made in Hull" in web.fetch(url, find="Hull", full=True).content
    assert len(site.requests) == 1


def test_what_the_file_lacks_is_named(record, replay, site, path):
    with pytest.raises(
        NotCached, match=r"evidence.sqlite \(there is no such file\) does not hold this search"
    ):
        replay().search("tides")
    assert not path.parent.exists()
    record().search("tides")
    for call in (["search", "ebb", {}], ["search", "tides", {"read": True}], ["fetch", site.url, {}]):
        [outcome] = outcomes(replay(), [call])
        assert (outcome["type"], f"{path} does not hold this {call[0]}" in outcome["text"]) == (
            "NotCached",
            True,
        )


def test_providers_count_only_where_they_are_named(record, replay, brave, tavily, monkeypatch):
    tavily.hits = [Hit(url="https://other.example/", title="Other")]
    with monkeypatch.context() as patch:
        for name, value in brave.settings.items():
            patch.setenv(f"GROUNDWIRE_PROVIDERS__BRAVE__{name.upper()}", str(value))
        record(providers=None).search("tides")
    assert record(providers={"tavily": tavily.settings}).search("tides").provider == "tavily"
    assert [replay(providers=names).search("tides").provider for names in (None, ["brave"], ["tavily"])] == [
        "brave",
        "brave",
        "tavily",
    ]
    with pytest.raises(NotCached, match="from exa, only from brave"):
        replay(providers=["exa"]).search("tides")


def test_other_settings_are_another_call_and_a_replay_prefers_its_own(record, replay):
    assert [len(record(search={"count": count}).search("tides")) for count in (2, 3, 2)] == [2, 3, 2]
    assert [len(replay(search={"count": count}).search("tides")) for count in (3, 2, 9)] == [3, 2, 2]


def test_a_lasting_failure_stays_and_a_passing_one_gives_way(record, replay, site):
    web, gone, down = record(), site.page("/gone", "", status=404), site.page("/down", "", status=503)
    calls = [["fetch", gone, {}], ["fetch", down, {}]]
    assert [each["status"] for each in outcomes(web, calls) + outcomes(replay(), calls)] == [404, 503] * 2
    site.page("/gone", article()), site.page("/down", article())
    for each in (web, replay()):
        with pytest.raises(HttpError):
            each.fetch(gone)
        assert each.fetch(down).content == PROSE


def test_a_timeout_and_a_spent_budget_replay_and_bind_nobody_else(record, replay, brave):
    brave.fail = ["hang"]
    calls = [["search", "slow", {}]], [["search", "dear", {}]]
    recorded = outcomes(record(search={"timeout": 0.3, "retries": 0}), calls[0])
    recorded += outcomes(record(budget={"calls_per_day": 0}), calls[1])
    assert [each["type"] for each in recorded] == ["DeadlineExceeded", "BudgetExceeded"]
    assert outcomes(replay(), calls[0] + calls[1]) == recorded
    assert all(len(record().search(query)) == 5 for query in ("slow", "dear"))


def test_a_pin_widens_nobodys_access(record, replay, site):
    site.routes["/out"] = redirect(site.page("/page", article()).replace("127.0.0.1", "b.test"))
    url = f"http://a.test:{site.port}/out"
    record().fetch(url), record().search("tides")
    for make in (record, replay):
        for web in (make(policy={"blocked_domains": ["b.test"]}), make().limited(blocked_domains=["b.test"])):
            with pytest.raises(PolicyRefused):
                web.fetch(url)
        talk = make().conversation().limited(known_urls_only=True)
        assert isinstance(talk.toolbox().call("web_fetch", {"url": url}).error, groundwire.UnknownUrl)
    with pytest.raises(groundwire.AddressRefused):
        record(fetch={"allow_private": []}).fetch(url)
    with pytest.raises(NotCached, match="for these domains"):
        replay(policy={"blocked_domains": ["site2.example"]}).search("tides")


def test_keys_and_credentials_stay_out_of_the_file(record, replay, brave, site, path):
    token = "Zk3pQ9vLx27TbW4mRy81"
    site.page("/signed", article(f"{PROSE} You came with {token}."))
    hidden = article(PROSE * 9) + f"<nav><a href=/x>{KEY}</a></nav>"
    urls = [f"{site.url}/signed?access_token={token}", site.page("/a", article(KEY)), site.page("/b", hidden)]
    brave.hits = [Hit(url="https://a.example/", title=KEY, snippet=KEY)]
    calls = [["fetch", url, {}] for url in urls] + [["search", "tides", {}]]
    recorded = outcomes(web := record(), calls)
    web.search(f"why is {KEY} refused at {urls[0]}"), web.fetch(urls[1], query=KEY)
    assert token in recorded[0]["text"]
    assert outcomes(replay(), calls) == recorded
    assert not any(secret.encode() in path.read_bytes() for secret in (KEY, token))
    with closing(sqlite3.connect(path)) as database:
        names = [json.loads(name) for (name,) in database.execute("SELECT call FROM pins ORDER BY rowid")]
    assert not any("download" in name for name in names)  # Their bodies are compressed.
    with pytest.raises(groundwire.InvalidRequest, match="credential was not kept"):
        web.fetch(names[0]["fetch"])


def test_results_that_may_not_be_stored_are_not(record, replay, brave, path):
    web = record(providers={"brave": brave.settings | {"store_results": False}})
    assert [len(web.search("tides")) for _ in range(2)] == [5, 5]
    assert (len(brave.queries), b"Snippet" in path.read_bytes()) == (2, False)
    with pytest.raises(NotCached, match="brave may not be stored"):
        replay().search("tides")


def test_a_folders_hits_and_files_replay_without_the_folder(record, replay, tmp_path):
    (notes := tmp_path / "notes").mkdir()
    (notes / "tea.md").write_text("# Tea\n\nOolong is half oxidised.")
    with record(providers={"folder": {"path": notes}}) as web:
        calls = [["search", "oolong", {}], ["fetch", web.search("oolong")[0].url, {}]]
        recorded = outcomes(web, calls)
    shutil.rmtree(notes)
    assert outcomes(replay(), calls) == recorded
    assert "half oxidised" in recorded[1]["content"]


RECORDER = """
import json, sys
from groundwire import Web
with Web(**json.loads(sys.argv[1])) as web:
    print(json.dumps([results.text for results in web.search_many([f"query {n}" for n in range(20)])]))
"""


@pytest.mark.parametrize("homes", ["aaa", "abc"])
def test_processes_that_record_at_once_are_all_shown_the_first(brave, replay, path, tmp_path, homes):
    numbers = itertools.count()
    brave.hits, brave.delay = lambda _: [Hit(url=f"https://a.example/{next(numbers)}", title="A")], 0.2
    settings = {"providers": {"brave": brave.settings}, "cache": {"backend": "pinned", "path": str(path)}}
    given = (json.dumps(settings | {"home": str(tmp_path / home)}) for home in homes)
    running = [
        subprocess.Popen([sys.executable, "-c", RECORDER, each], stdout=subprocess.PIPE) for each in given
    ]
    shown, web = [json.loads(process.communicate()[0]) for process in running], replay()
    assert shown == [[web.search(f"query {n}").text for n in range(20)]] * 3
    assert homes == "abc" or len(brave.queries) == 20
    assert list(path.parent.iterdir()) == [path]


def test_pacing_and_rests_are_not_pinned(record, brave, path):
    brave.fail = "no_credit"
    outcomes(record(providers={"brave": brave.settings | {"rate_per_second": 50}}), [["search", "tides", {}]])
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("SELECT call, final FROM pins").fetchall() == [('{"search": "tides"}', 0)]


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        ("PRAGMA user_version = 2", "format 2, from a later release, and this one reads format 1"),
        ("PRAGMA application_id = 7", "another kind of database"),
        (None, "not a database"),
    ],
)
def test_a_file_that_is_not_understood_is_refused_and_left_alone(record, replay, brave, path, damage, said):
    record().search("tides")
    if damage:
        with closing(sqlite3.connect(path)) as database:
            database.executescript(damage)
    else:
        path.write_text("version https://git-lfs.example/spec/v1\n" * 9)
    before = path.read_bytes()
    for web in (record(), replay()):
        with pytest.raises(StoreError, match=said):
            web.search("ebb")
        with pytest.raises(ConfigError, match=said):
            web.check()
    assert (path.read_bytes(), brave.queries) == (before, ["tides"])


def test_nothing_is_spent_on_what_cannot_be_kept(record, brave, path):
    path.parent.write_text("A file is in the folder's place.")
    with pytest.raises(StoreError, match="cannot be written"):
        record().search("tides")
    assert brave.queries == []


class TestItsExpiringKeys(CacheBackendContract):
    shared = True
    follows_clock = True

    def make(self, home, clock):
        return make_plugin(PinnedCache, home=home, clock=clock, path=home / "evidence.sqlite")
