"""A newcomer's usual mistakes are told what to do."""

import socket

import pytest

from groundwire import ConfigError, InvalidRequest, Outage, Unreachable


@pytest.fixture
def closed():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


async def test_a_wrong_keyword_is_told_the_right_one(brave, web_on, closed):
    web = web_on(brave)
    for search in web.search, web.search_many, web.conversation().search:
        with pytest.raises(InvalidRequest, match=r"'max_results'. Did you mean 'count'"):
            search("tea", max_results=3)
    with pytest.raises(InvalidRequest, match="Did you mean 'freshness_days'"):
        await web.asearch("tea", freshnes_days=3)
    with pytest.raises(InvalidRequest, match="Did you mean 'max_chars'"):
        web.fetch(closed, max_length=3)
    with pytest.raises(InvalidRequest, match="Did you mean 'query'"):
        await web.afetch(closed, qeury="tea")
    assert not brave.requests


@pytest.mark.parametrize(
    ("settings", "advice"),
    [({"api_key": "k"}, "BRAVE_API_KEY"), ({"search": {"max_results": 3}}, "Did you mean 'count'")],
)
def test_another_tools_setting_is_told_ours(make_web, settings, advice):
    with pytest.raises(ConfigError, match=advice):
        make_web(**settings)


def test_a_variable_that_nearly_sets_a_cap_is_not_passed_over(make_web, monkeypatch):
    monkeypatch.setenv("GROUNDWIRE_CACHE_SERVICE_HOST", "as Kubernetes sets it")
    make_web()
    monkeypatch.setenv("GROUNDWIRE_BUDGET_USD_PER_DAY", "5")
    with pytest.raises(ConfigError, match="Did you mean GROUNDWIRE_BUDGET__USD_PER_DAY"):
        make_web()


def test_a_wrong_key_behind_a_tool_reaches_the_log_too(brave, make_web, caplog):
    web = make_web(providers={"brave": brave.settings | {"api_key": "not-the-right-key"}})
    assert web.toolbox().call("web_search", {"query": "tea"}).is_error
    assert "groundwire doctor" in caplog.text
    assert "not-the-right-key" not in caplog.text


def test_no_connection_points_at_the_network(brave, make_web, closed):
    web = make_web(
        providers={"brave": brave.settings | {"base_url": f"http://{closed}"}},
        search={"retries": 0},
        fetch={"allow_private": [closed]},
    )
    with pytest.raises(Outage, match=r"it was refused.*check the network"):
        web.search("tea")
    with pytest.raises(Unreachable, match=r"it was refused.*the network"):
        web.fetch(f"http://{closed}/")
