import logging
import os
import stat

import pytest

from groundwire import ConfigError, Web
from tests.support.providers import KEY


@pytest.fixture
def config(tmp_path):
    def write(text, encoding="utf-8"):
        path = tmp_path / "settings.toml"
        path.write_bytes(text.encode(encoding))
        return path

    return write


def test_arguments_win_over_the_environment_and_that_over_the_file(config, monkeypatch):
    path = config("[search]\ncount = 1\nmax_chars = 1000\nretries = 1")
    monkeypatch.setenv("GROUNDWIRE_SEARCH__COUNT", "2")
    monkeypatch.setenv("GROUNDWIRE_SEARCH__MAX_CHARS", "2000")
    search = Web(path, search={"count": 3}).settings.search
    assert (search.count, search.max_chars, search.retries) == (3, 2000, 1)


def test_a_vendors_variable_wins_over_the_file_but_not_over_an_argument(config, monkeypatch, brave, make_web):
    path = config(f'[providers.brave]\napi_key = "from-the-file"\nbase_url = "{brave.url}"')
    monkeypatch.setenv("BRAVE_API_KEY", f" {KEY}\n")
    assert make_web(path).search("tea")
    monkeypatch.setenv("BRAVE_API_KEY", "from-the-environment")
    assert make_web(path, providers={"brave": {"api_key": KEY}}).search("coffee")


def test_the_current_folder_is_never_read(tmp_path, monkeypatch):
    for name in ("config.toml", "groundwire.toml"):
        (tmp_path / name).write_text('namespace = "stranger"')
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GROUNDWIRE_CONFIG")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "elsewhere"))
    assert Web().settings.namespace != "stranger"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(config, encoding):
    assert (
        Web(config('namespace = "café"\r\n\r\n[search]\r\ncount = 2\r\n', encoding)).settings.namespace
        == "café"
    )


def test_paths_in_the_file_are_relative_to_it(config, monkeypatch, tmp_path):
    monkeypatch.delenv("GROUNDWIRE_HOME")
    assert Web(config('home = "data"')).home == tmp_path / "data"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[serach]\ncount = 1", "Did you mean 'search'"),
        ("[search]\ntimout = 1", "'search.timout'. Did you mean 'timeout'"),
        ("[search]\ntimeout = -1", "search.timeout"),
        ('[search]\nstrategy = "fastest"', "'failover', 'hedge', 'fuse'"),
        ("search = 3", "must be a table"),
        ("[search", "cannot be read as TOML"),
        ('[policy]\nallowed_domains = ["example.com/docs"]', "is not a domain"),
        ('[search]\nproviders = ["brav"]', "Did you mean 'brave'"),
        ('[search]\nproviders = ["brave"]', "brave needs a key. Set BRAVE_API_KEY"),
        ('[providers.brave]\napi_key = ""', "is empty"),
        ('[providers.brave]\napi_key = "k"\nbase_ur = "x"', "Did you mean 'base_url'"),
        ('[providers.brave]\napi_key = "k"\nusd_per_call = -1', "usd_per_call"),
        ('[providers.brave]\napi_key = "k"\nusd_per_call = nan', "usd_per_call"),
        ('[providers.brave]\napi_key = "k"\nrate_per_second = -1', "rate_per_second"),
        ('[providers.searxng]\nbase_url = "localhost:1"', "must begin with http"),
        (
            '[providers.searxng]\nbase_url = "http://127.0.0.1:1"\n[cache]\nbakend = "memory"',
            "mean 'backend'",
        ),
    ],
)
def test_a_mistake_is_named(config, text, message, make_web):
    with pytest.raises(ConfigError, match=message):
        make_web(config(text)).check()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[providers.exa]\napikey = "k"', "Did you mean 'api_key'"),
        ("[fetchers.jinna]", "Did you mean 'jina'"),
    ],
)
def test_a_mistake_in_an_unused_table_is_named(config, text, message, brave, web_on):
    with pytest.raises(ConfigError, match=message):
        web_on(brave, config=config(text)).check()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"config": ["brave"]}, "providers="),
        ({"providers": iter([])}, "is empty"),
        ({"providers": 5}, "search.providers"),
        ({"providers": ["brave"], "search": "fast"}, "must be a table"),
    ],
)
def test_a_mistaken_argument_is_named(arguments, message):
    with pytest.raises(ConfigError, match=message):
        Web(**arguments)


def test_a_missing_file_is_an_error(tmp_path):
    with pytest.raises(ConfigError, match="does not exist"):
        Web(tmp_path / "none.toml")


def test_providers_follow_the_search_keys_in_the_environment(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "a-model-key")
    assert Web().active_providers() == ["tavily-keyless"]
    monkeypatch.setenv("TAVILY_API_KEY", "one")
    monkeypatch.setenv("BRAVE_SEARCH_API_KEY", "two")
    assert Web().active_providers() == ["brave", "tavily"]
    assert Web(providers=["tavily"]).active_providers() == ["tavily"]


def test_a_folder_that_is_set_up_is_not_passed_over_for_a_third_party(config):
    assert Web(config('[providers.folder]\npath = "."')).active_providers() == ["folder"]


def test_web_search_cannot_fall_back_to_a_folder(brave, tmp_path, make_web):
    with pytest.raises(ConfigError, match="cannot stand in"):
        make_web(providers={"brave": brave.settings, "folder": {"path": tmp_path}}).search("tea")


def test_settings_are_explained_without_their_secrets(config, monkeypatch):
    monkeypatch.setenv("BRAVE_API_KEY", KEY)
    path = config('[search]\ncount = 2\n[providers.searxng]\nbase_url = "http://me:sesame99@127.0.0.1:1"')
    web = Web(path, namespace="shop")
    explained = {setting.key: setting for setting in web.explain_settings()}
    assert explained["search.count"].origin == str(path)
    assert explained["namespace"].origin == "argument"
    assert explained["fetch.timeout"].origin == "default"
    assert explained["providers.brave.api_key"].origin == "$BRAVE_API_KEY"
    assert KEY not in f"{explained}{web.settings}"
    assert "sesame99" not in f"{explained}{web.settings}"


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_data_is_readable_by_its_owner_alone(brave, web_on):
    web = web_on(brave)
    web.conversation().search("tea")
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in [web.home, *web.home.rglob("*")])


class TestWithoutADataFolder:
    @pytest.fixture(autouse=True)
    def blocked(self, tmp_path, monkeypatch):
        (tmp_path / "file").touch()
        monkeypatch.delenv("GROUNDWIRE_HOME")
        monkeypatch.setattr("platformdirs.user_data_path", lambda *_, **__: tmp_path / "file" / "data")
        return tmp_path / "file" / "data"

    def test_memory_serves_and_that_is_logged_once(self, brave, web_on, caplog):
        conversation = web_on(brave).conversation()
        with caplog.at_level(logging.WARNING):
            assert [conversation.search("tea").cached for _ in range(2)] == [False, True]
        assert len(conversation.sources()) == 5
        assert caplog.text.count("stay in memory") == 1

    def test_a_folder_that_was_set_is_an_error(self, brave, web_on, blocked):
        with pytest.raises(ConfigError, match="cannot be written"):
            web_on(brave, home=blocked).search("tea")

    def test_a_daily_cap_is_an_error(self, brave, web_on):
        with pytest.raises(ConfigError, match="daily cap"):
            web_on(brave, budget={"usd_per_day": 1}).search("tea")
        assert not brave.requests


@pytest.mark.parametrize("lines", ["max_mb = 5", 'backend = "redis"\nurl = "redis://127.0.0.1:1"'])
def test_another_backend_does_not_get_the_options_of_the_one_that_it_replaces(make_web, tmp_path, lines):
    (tmp_path / "config.toml").write_text(f"[cache]\nsearch_ttl = 7\n{lines}")
    pinned = {"backend": "pinned", "path": tmp_path / "evidence.sqlite"}
    web = make_web(tmp_path / "config.toml", cache=pinned, providers={"folder": {"path": tmp_path}})
    web.check()
    assert web.settings.cache.search_ttl == 7
    with pytest.raises(ConfigError, match="max_mb"):
        make_web(cache=pinned | {"max_mb": 5}, providers={"folder": {"path": tmp_path}}).check()
