"""What `doctor` passes must start."""

import shutil
import subprocess
import sys

import pytest

from groundwire import ConfigError, StoreError
from tests.support.services import PASSWORD, free_port

MODEL = {"base_url": "http://127.0.0.1:9/v1"}


@pytest.mark.parametrize(
    ("tables", "named", "stops_a_program"),
    [
        ({"models.m": MODEL | {"protocol": "chatt"}}, "Did you mean 'chat'", True),
        ({"models.m": MODEL | {"protocol": "gemini"}}, "models.m.protocol", True),
        ({"models.m": MODEL, "models.m.quirks": {"forced_tool_choise": False}}, "forced_tool_choice", True),
        ({"models.local": MODEL, "server": {"default_model": "locl"}}, "server.default_model", True),
        ({"fetchers.browser": {"executable": "/absent/chromium"}}, "No Chromium", True),
        ({"models.m": MODEL | {"api_key_env": "ABSENT_KEY"}}, "ABSENT_KEY", False),
        ({"server": {"default_model": "openai"}}, "OPENAI_API_KEY", False),
        ({"server.keys.app": {"api_key_env": "ABSENT_KEY"}}, "server.keys.app has no key", False),
        ({"server": {"secret": "short"}}, "server.secret", False),
    ],
)
def test_a_mistake_in_the_settings(data, configure, make_web, monkeypatch, tables, named, stops_a_program):
    for name, table in tables.items():
        configure(name, table)
    if "fetchers.browser" in tables:
        monkeypatch.setenv("GROUNDWIRE_FETCH__FETCHERS", "http,browser")
    [problem] = data("doctor", code=1)["problems"]
    assert named in problem
    if stops_a_program:
        with pytest.raises(ConfigError, match=named):
            make_web().check()
    else:
        make_web().check()


def test_every_fault_is_listed(data, configure):
    configure("search", {"providers": ["tavily"]})
    configure("models.a", MODEL | {"protocol": "chatt"})
    configure("models.b", MODEL | {"preset": "opena"})
    assert len(data("doctor", code=1)["problems"]) == 3


def test_a_sound_fleet_passes_and_is_left_as_it_was(
    data, configure, redis_server, postgres_server, brave, make_web
):
    configure("cache", cache := redis_server.fresh() | {"url": redis_server.user_url("-eval")})
    configure("records", postgres_server.fresh())
    configure("models.m", MODEL)
    configure("server", {"default_model": "m/other"})
    assert data("doctor")["ok"]
    web = make_web()
    assert (brave.requests, list(web.records()), web.usage()) == ([], [], [])
    with redis_server.redis.Redis.from_url(redis_server.url) as client:
        assert client.keys(cache["prefix"] + "*") == []
    assert [make_web().search("tea").cached for _ in range(2)] == [False, True]


@pytest.mark.parametrize("rules", [None, ["-eval", "-watch"], ["-eval", "-exec"], ["-set"], ["resetkeys"]])
def test_a_cache_that_refuses_us(run, configure, redis_server, make_web, rules):
    url = redis_server.user_url(*rules) if rules else redis_server.url.replace(PASSWORD, "wr0ng-word")
    configure("cache", {"backend": "redis", "url": url})
    report = run("doctor", code=1).output
    assert "Redis refused" in report
    assert PASSWORD not in report
    assert "wr0ng" not in report
    with pytest.raises(ConfigError, match="Redis refused"):
        make_web().check()


def test_a_cache_that_is_down_is_a_fault_but_stops_no_program(data, configure, make_web, caplog):
    configure("cache", {"backend": "redis", "url": f"redis://127.0.0.1:{free_port()}"})
    assert "The cache is down" in data("doctor", code=1)["problems"][0]
    make_web().check()
    assert "The cache is down" in caplog.text


def test_a_store_that_can_only_be_read(data, configure, postgres_server, make_web):
    table = postgres_server.fresh()
    make_web(records=table).check()
    configure("records", table | {"url": table["url"] + "%20-cdefault_transaction_read_only%3Don"})
    assert "primary server" in data("doctor", code=1)["problems"][0]
    with pytest.raises(StoreError):
        make_web().check()


def test_the_gateways_settings_need_its_extra(data, configure, monkeypatch):
    monkeypatch.delitem(sys.modules, "groundwire_gateway", raising=False)
    monkeypatch.setitem(sys.modules, "groundwire_gateway.app", None)
    configure("server.keys.app", {"api_key": "a-key-for-the-mcp-server"})
    assert data("doctor")["ok"]
    monkeypatch.setenv("GROUNDWIRE_SERVER__SECRET", "x" * 32)
    assert "'gateway' extra" in data("doctor", code=1)["problems"][0]


def test_a_browser_that_starts_passes(data, monkeypatch):
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    monkeypatch.setenv("GROUNDWIRE_FETCH__FETCHERS", "http,browser")
    assert data("doctor")["ok"]


def test_a_replay_is_not_said_to_send_queries(tmp_path, configure, make_web):
    pinned = {"backend": "pinned", "path": str(tmp_path / "evidence.sqlite")}
    make_web(cache=pinned).check()
    configure("cache", pinned | {"offline": True})
    # A process of its own, because the fallback is announced once in each.
    command = [sys.executable, "-m", "groundwire_cli", "doctor"]
    report = subprocess.run(command, capture_output=True, text=True, check=True)
    assert report.stderr == ""
    assert "Offline mode is on" in report.stdout
