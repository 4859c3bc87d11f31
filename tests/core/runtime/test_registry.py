import textwrap

import pytest

from groundwire import Attempt, CallRecord, ConfigError, MissingExtra, PluginError, Web
from groundwire.plugin import Hit, SearchProvider, Spec, hookimpl


class Echo(SearchProvider):
    async def search(self, query):
        return [Hit(url="https://echo.example/", title=query.text)]


def offering(*specs):
    class Offer:
        @hookimpl
        def groundwire_search_providers(self):
            return specs

    return Offer()


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Put a distribution with one entry point on the path."""
    monkeypatch.syspath_prepend(tmp_path)

    def install(name, source):
        module = name.replace("-", "_")
        (tmp_path / f"{module}.py").write_text(f"from groundwire.plugin import *\n{textwrap.dedent(source)}")
        info = tmp_path / f"{module}-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[groundwire]\nproviders = {module}\n")

    return install


def test_a_given_plugin_belongs_to_one_web(make_web):
    assert make_web(providers=["echo"], plugins=[offering(Spec("echo", Echo))]).search("hi")[0].title == "hi"
    with pytest.raises(ConfigError, match="no provider named 'echo'"):
        make_web(providers=["echo"]).search("hi")


def test_a_broken_plugin_is_reported_and_the_others_load(install, brave, web_on, caplog):
    install("cracked-search", "raise RuntimeError('cracked')")
    web = web_on(brave)
    assert web.search("tea")
    assert [(p.distribution, p.error) for p in web.plugins() if p.error] == [
        ("cracked-search", "RuntimeError('cracked')")
    ]
    assert "cracked-search" in caplog.text


def test_a_repeated_name_names_both_distributions(install):
    install("other-brave", "@hookimpl\ndef groundwire_search_providers(): return [Spec('brave', 'a:B')]")
    with pytest.raises(PluginError, match="other-brave and groundwire|groundwire and other-brave"):  # noqa: RUF043
        Web().plugins()


def test_a_misspelt_hook_names_its_distribution(install):
    install("typo-search", "@hookimpl\ndef groundwire_search_provider(): return []")
    with pytest.raises(PluginError, match=r"typo-search.*groundwire_search_provider\b"):
        Web().plugins()


def test_a_missing_extra_is_named(make_web):
    web = make_web(providers=["x"], plugins=[offering(Spec("x", "not_installed_anywhere:X", extra="ddgs"))])
    with pytest.raises(MissingExtra, match="'ddgs' extra"):
        web.search("tea")


def test_observers_see_attempts_then_the_call_and_cannot_fail_it(brave, web_on):
    seen = []

    class Failing:
        @hookimpl
        def groundwire_on_event(self, event):
            raise RuntimeError

    class Keeping:
        @hookimpl
        def groundwire_on_event(self, event):
            seen.append((type(event), event.outcome))

    brave.fail = ["outage"]
    assert web_on(brave, plugins=[Failing(), Keeping(), Failing()]).search("tea")
    assert seen == [(Attempt, "outage"), (Attempt, "ok"), (CallRecord, "ok")]
