import pytest

from groundwire import ConfigError


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("GROUNDWIRE_OFLINE", "OFFLINE"),
        ("GROUNDWIRE_OFF_LINE", "OFFLINE"),
        ("GROUNDWIER_OFFLINE", "OFFLINE"),
        ("GROUNDWIRE_ENABLE", "ENABLED"),
        ("GROUNDWIRE_HOEM", "HOME"),
        ("GROUNDWIRE_CONFG", "CONFIG"),
        ("GROUNDWIRE_PROVIDER", "PROVIDERS"),
        ("GROUNDWIRE_CACHE_URL", "CACHE__URL"),
        ("GROUNDWIRE_USD_PER_DAY", "BUDGET__USD_PER_DAY"),
        ("GROUNDWIRE_POLICY_BLOCKED_DOMAIN", "POLICY__BLOCKED_DOMAINS"),
        ("GROUNDWIRE_PROVIDERS_BRAVE_API_KEY", "PROVIDERS__BRAVE__API_KEY"),
    ],
)
def test_a_near_miss_is_refused(make_web, monkeypatch, written, meant):
    monkeypatch.setenv(written, "1")
    with pytest.raises(ConfigError, match=rf"{written}\. Did you mean GROUNDWIRE_{meant}\?"):
        make_web()


def test_a_platforms_or_a_plugins_variables_pass(make_web, monkeypatch):
    services = ["", "_CACHE", "_SEARCH", "_SERVER", "_RECORDS", "_FETCH", "_MCP"]
    kubernetes = ["PORT", "SERVICE_HOST", "SERVICE_PORT", "PORT_8400_TCP", "PORT_8400_TCP_ADDR"]
    others = [
        "HOST",
        "MODE",
        "MODEL",
        "KEY",
        "API_KEY",
        "SERVER_KEY",
        "URL",
        "CONFIG_DIR",
        "HN_TOKEN",
        "OFFLINE",
    ]
    for name in [f"{service}_{end}" for service in services for end in kubernetes] + [
        f"_{o}" for o in others
    ]:
        monkeypatch.setenv(f"GROUNDWIRE{name}", "")
    assert not make_web().settings.cache.offline


def test_a_path_that_a_model_is_sent_is_not_taken_for_a_file(make_web, tmp_path):
    (tmp_path / "config.toml").write_text('[models.m]\nbody = { path = "a" }\nheaders = { home = "b" }')
    model = make_web(tmp_path / "config.toml").settings.models["m"]
    assert (model.body, model.headers) == ({"path": "a"}, {"home": "b"})
