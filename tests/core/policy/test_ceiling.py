import pytest

from groundwire import ConfigError, PolicyRefused


@pytest.fixture
def config(tmp_path):
    path = tmp_path / "settings.toml"
    path.write_text("[policy]\n")
    return path


def test_policies_intersect_and_a_call_cannot_widen_them(brave, web_on, config, monkeypatch):
    config.write_text('[policy]\nallowed_domains = ["site1.example", "site2.example", "site3.example"]')
    monkeypatch.setenv("GROUNDWIRE_POLICY__BLOCKED_DOMAINS", "site3.example")
    web = web_on(
        brave, config=config, policy={"allowed_domains": ["example"], "blocked_domains": ["site2.example"]}
    )
    assert [hit.source for hit in web.search("tea", allowed_domains=["example"])] == ["site1.example"]
    with pytest.raises(PolicyRefused):
        web.search("tea", allowed_domains=["site4.example"])
    with pytest.raises(PolicyRefused):
        web.limited(allowed_domains=["site4.example"]).search("tea")
    assert len(brave.requests) == 1


def test_any_enabled_false_wins(brave, web_on, monkeypatch):
    monkeypatch.setenv("GROUNDWIRE_ENABLED", "false")
    with pytest.raises(PolicyRefused, match="GROUNDWIRE_ENABLED"):
        web_on(brave, policy={"enabled": True}).search("tea")


def test_the_file_stops_and_restarts_a_running_web(brave, site, web_on, config):
    url = site.page("/", "Steep it for three minutes.", "text/plain")
    web = web_on(brave, config=config, fetch={"allow_private": [site.address]})
    assert web.search("tea")
    assert web.fetch(url)
    config.write_text("[policy]\nenabled = false")
    assert web.toolbox().call("web_search", {"query": "tea"}).error.code == "policy"
    with pytest.raises(PolicyRefused, match="turned off"):
        web.fetch(url)
    config.write_text("")  # as an editor leaves it for a moment
    with pytest.raises(PolicyRefused):
        web.search("tea")
    config.write_text("[policy]\nenabled = true\n\n")
    assert web.search("tea").cached


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[policy]\nenabled = False", "TOML"),
        ("[polcy]\nenabled = false", "Did you mean 'policy'"),
        ("enabled = false", "Unknown setting 'enabled'"),
    ],
)
def test_a_mistaken_attempt_to_stop_calls_stops_them(brave, web_on, config, text, message):
    web = web_on(brave, config=config)
    web.search("tea")
    config.write_text(text)
    with pytest.raises(ConfigError, match=message):
        web.search("tea")
