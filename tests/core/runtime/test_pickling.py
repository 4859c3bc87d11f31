"""A pickle holds no variable and no key."""

import copy
import os
import pickle

import attrs
import cloudpickle
import pytest

import groundwire
import groundwire_langchain
from groundwire.plugin import ProviderSettings, SearchProvider, Spec, hookimpl
from groundwire.testing import FakeWeb
from tests.support.processes import run_python
from tests.support.providers import KEY


@attrs.frozen(kw_only=True)
class OddSettings(ProviderSettings):
    login: str = attrs.field(default="", repr=False)


class Odd(SearchProvider):
    Settings = OddSettings

    async def search(self, query):
        return []


class OddPlugin:
    @hookimpl
    def groundwire_search_providers(self):
        return [Spec("odd", Odd)]


def test_nothing_made_from_a_web_takes_a_variable_or_a_key_along(brave, make_web, monkeypatch, tmp_path):
    monkeypatch.setenv("UNRELATED", "leak-variable")
    monkeypatch.setenv("EXA_API_KEY", "leak-exa")
    (tmp_path / "c.toml").write_text('[providers.serper]\napi_key = "leak-file"')
    web = make_web(
        tmp_path / "c.toml",
        plugins=[OddPlugin()],
        providers={
            "brave": brave.settings,
            "odd": {"login": "leak"},
            "searxng": {"base_url": "http://a:leak@h"},
        },
        models={"m": {"base_url": brave.url, "api_key": "leak", "headers": {"X-Auth": "Bearer leak"}}},
        server={"secret": "leak-seal", "keys": {"a": {"api_key": "leak-client"}}},
    )
    web.search("tea")
    things = [
        web,
        web.conversation("c"),
        web.toolbox(),
        web.tools("chat"),
        groundwire_langchain.get_tools(web),
        web.settings,
        web.settings.providers["odd"],
        web.settings.models["m"].headers,
        copy.copy(web.settings.server),
        copy.deepcopy(web.settings.models),
        OddSettings(api_key="leak", login="leak"),
    ]
    for data in (pickle.dumps(things), cloudpickle.dumps(things)):
        assert b"leak" not in data
        assert KEY.encode() not in data


def test_the_other_side_reads_its_own_key_or_says_which_it_lacks(brave, web_on, tmp_path):
    view = web_on(brave).limited(blocked_domains=["site1.example"]).conversation("c")
    (tmp_path / "web").write_bytes(pickle.dumps(view))
    code = """
    import groundwire, pickle, sys
    talk = pickle.load(open(sys.argv[1], "rb"))
    try:
        print(talk.id, talk.search("tea")[0].source)
    except groundwire.ConfigError as error:
        print(error)
    """
    assert "Give it to this process in BRAVE_API_KEY" in run_python(code, tmp_path / "web")
    assert not brave.requests
    assert run_python(code, tmp_path / "web", env=os.environ | {"BRAVE_API_KEY": KEY}) == "c site2.example\n"


def test_a_copy_follows_the_variables_of_the_moment_it_is_unpickled(monkeypatch):
    monkeypatch.setenv("GROUNDWIRE_NAMESPACE", "then")
    web = groundwire.Web()
    monkeypatch.setenv("GROUNDWIRE_NAMESPACE", "now")
    assert (web.settings.namespace, pickle.loads(pickle.dumps(web)).settings.namespace) == ("then", "now")


def test_a_fake_stays_sealed(monkeypatch, tmp_path):
    (tmp_path / "web").write_bytes(pickle.dumps(FakeWeb(pages={"https://a.example/": "Tea is a leaf."})))
    monkeypatch.setenv("GROUNDWIRE_ENABLED", "false")
    code = "import pickle, sys; print(pickle.load(open(sys.argv[1], 'rb')).search('tea')[0].url)"
    assert run_python(code, tmp_path / "web") == "https://a.example/\n"


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_a_pools_worker_opens_one_engine_for_all_its_tasks(brave, tmp_path, monkeypatch, start):
    monkeypatch.setenv("BRAVE_API_KEY", KEY)
    code = f"""
    import groundwire, multiprocessing, psutil, threading
    web = groundwire.Web(providers={{"brave": {brave.settings!r}}}, budget={{"calls_per_day": 30}},
                         records={{"store": "memory"}})
    with multiprocessing.get_context({start!r}).Pool(1) as pool:
        worker = psutil.Process(pool.apply(__import__("os").getpid))
        pool.apply(web.search, ["first"])
        before = worker.num_fds(), worker.num_threads()
        outcomes = [pool.apply(web.search_many, [f"q{{n}}"])[0] for n in range(40)]
        print(worker.num_fds() <= before[0] + 3, worker.num_threads() <= before[1] + 3)
    """
    assert run_python(code) == "True True\n"
    assert len(brave.requests) == 30


def test_a_model_keeps_its_plain_headers_and_says_which_key_it_lacks(tmp_path):
    body = {"data_sources": [{"authentication": {"key": "leak-0123456789abcdef"}}]}
    plain = {"base_url": "https://m.example", "headers": {"X-Tenant": "eu"}}
    models = {"open": plain, "keyed": plain | {"api_key": "leak"}, "indexed": plain | {"body": body}}
    (tmp_path / "web").write_bytes(data := pickle.dumps(groundwire.Web(models=models)))
    code = """
    import groundwire, pickle, sys
    web = pickle.load(open(sys.argv[1], "rb"))
    for name in web.settings.models:
        try:
            print(web.model(name).plain_headers)
        except groundwire.ConfigError as error:
            print(str(error).split()[0])
    """
    assert b"leak" not in data
    assert run_python(code, tmp_path / "web").splitlines() == [
        "{'X-Tenant': 'eu'}",
        "models.keyed.api_key",
        "models.indexed.body.data_sources",
    ]


def test_pickled_settings_lose_only_their_keys_and_copies_lose_nothing():
    model = {
        "base_url": "https://m.example",
        "api_key": "leak",
        "headers": {"X-Tenant": "eu", "X-Key": "leak"},
    }
    web = groundwire.Web(
        providers={"brave": {"api_key": "leak", "rate_per_second": 2}},
        models={"m": model, "n": {"base_url": "https://a:leak@m.example"}},
        cache={"backend": "redis", "url": "redis://:leak@127.0.0.1:1", "prefix": "p"},
    )
    settings = pickle.loads(data := pickle.dumps(web.settings))
    assert b"leak" not in data
    assert (settings.providers, settings.cache.options) == (
        {"brave": {"rate_per_second": 2}},
        {"prefix": "p"},
    )
    assert settings.models["m"] == attrs.evolve(
        web.settings.models["m"], api_key=None, headers={"X-Tenant": "eu"}
    )
    assert copy.deepcopy(web.settings) == copy.copy(web.settings) == web.settings != settings
    with pytest.raises(TypeError, match="holds keys"):
        pickle.dumps(web.model("m").secrets)
