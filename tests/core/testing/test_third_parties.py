"""Whatever a built-in plugin can do, anybody's can."""

import ast
import asyncio
import json
import os
import pkgutil
import subprocess
import sys
import threading
import zipfile
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path

import platformdirs
import pytest

import groundwire
from groundwire import ConfigError, DeadlineExceeded, PluginError, Throttled, Web, convert
from groundwire._runtime import forking, registry
from groundwire.plugin import Download, Fetcher, Hit, SearchProvider, Spec, ThreadQuota, during_fork, hookimpl
from groundwire_plugins.caches import groundwire_cache_backends
from groundwire_plugins.protocols.chat.adapter import Chat


def plugin(**hooks):
    """Return a plugin whose hooks, named without their prefix, give these specs."""
    methods = {f"groundwire_{hook}": hookimpl(giving(specs)) for hook, specs in hooks.items()}
    return type("Outsider", (), methods)()


def giving(specs):
    return lambda self: specs


class Echo(SearchProvider):
    async def search(self, query):
        return [Hit(url="https://echo.example/", title=query.text)]


@pytest.fixture
def without(monkeypatch):
    """Uninstall one group of built-in plugins."""

    def uninstall(name):
        points = [point for point in metadata.entry_points(group="groundwire") if point.name != name]
        monkeypatch.setattr(registry, "entry_points", lambda group: points)

    return uninstall


MAY_NAME = {
    "_settings/schema.py": {"http", "sqlite"},  # Defaults of settings.
    "_models/endpoints.py": {"anthropic", "azure", "chat", "openai", "responses"},  # Defaults of models.
    "_base/wording.py": {"brave", "tavily"},  # Examples in the advice on other libraries' options.
    "_web/web.py": {"chat"},  # The default protocol of `compact`.
}


def test_the_core_names_no_built_in_plugin_outside_the_defaults_of_settings():
    with Web() as web:
        built_in = {info.name for info in web.plugins() if info.distribution == "groundwire"}
        built_in -= {"html", "text", "json", "markdown", "feed"}  # Readers are named for their formats.
        built_in -= {"local"}  # A ranker's name, and also who applied a filter.
    assert {"tavily-keyless", "browser", "memory"} <= built_in
    core, named = Path(groundwire.__file__).parent, {}
    for path in core.rglob("*.py"):
        name = path.relative_to(core).as_posix()
        nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        found = {node.value for node in nodes if isinstance(node, ast.Constant)} & built_in
        if not name.startswith(("_fetch/", "_runtime/", "_web/")):
            found -= {"http"}  # There it is a URL's scheme.
        if (found := found - MAY_NAME.get(name, set())) and not name.startswith("_testing/"):
            named[name] = found
    assert named == {}


def test_a_fallback_provider_serves_when_none_is_set_up(make_web, without):
    without("providers")
    web = make_web(
        plugins=[plugin(search_providers=[Spec("other", Echo), Spec("free", Echo, fallback=True)])]
    )
    assert web.search("tea")[0].search_provider == "free"


def test_a_fallback_store_serves_where_the_default_needs_a_home(make_web, without, tmp_path, monkeypatch):
    memory = pkgutil.resolve_name(next(s.target for s in groundwire_cache_backends() if s.fallback))
    made = []

    class Homeless(memory):
        def __init__(self, context):
            super().__init__(context)
            made.append(context.name)

    class Homely(Homeless):
        needs_home = True

    without("caches")
    (tmp_path / "file").touch()
    stores = [Spec("sqlite", Homely), Spec("disk", Homely), Spec("ram", Homeless, fallback=True)]
    outsider = plugin(search_providers=[Spec("echo", Echo)], cache_backends=stores)
    settings = {"providers": ["echo"], "plugins": [outsider]}
    make_web(home=tmp_path, cache={"backend": "disk"}, **settings).search("tea")
    monkeypatch.delenv("GROUNDWIRE_HOME")
    monkeypatch.setattr(platformdirs, "user_data_path", lambda *_, **__: tmp_path / "file" / "home")
    make_web(**settings).search("tea")
    assert made == ["disk", "ram"]
    with pytest.raises(ConfigError, match="disk, but there is no data folder"):
        make_web(cache={"backend": "disk"}, **settings).search("tea")


@pytest.mark.parametrize(
    ("header", "sent"), [("X-Acme", "k-123456789"), ("Authorization", "Bearer k-123456789")]
)
def test_the_key_goes_in_the_header_that_is_named(make_web, site, header, sent):
    class Keyed(SearchProvider):
        key_header = header

        async def search(self, query):
            return await self.request("/")

    site.page("/", "[]", "application/json")
    table = {"api_key": "k-123456789", "base_url": site.url}
    make_web(providers={"keyed": table}, plugins=[plugin(search_providers=[Spec("keyed", Keyed)])]).search(
        "tea"
    )
    assert [name.title() for name, value in site.requests[0].headers.items() if value == sent] == [header]


def test_a_fetcher_is_slowed_to_the_rate_that_it_states(make_web, site):
    class Slow(Fetcher):
        async def fetch(self, request):
            self.stated_rate = 1 / 600
            return Download(url=request.url, body=b"High tide", headers={"content-type": "text/plain"})

    fetch = {"fetchers": ["slow"], "allow_private": [site.address]}
    web = make_web(
        providers=["echo"],
        fetch=fetch,
        plugins=[plugin(search_providers=[Spec("echo", Echo)], fetchers=[Spec("slow", Slow)])],
    )
    assert [web.fetch(f"{site.url}/{n}").content for n in range(2)] == ["High tide"] * 2
    with pytest.raises((Throttled, DeadlineExceeded), match="more calls are waiting"):
        web.fetch(f"{site.url}/2")


def test_convert_knows_the_adapters_of_the_web_that_it_is_given(make_web):
    web = make_web(plugins=[plugin(protocol_adapters=[Spec("mine", Chat)])])
    history = [{"role": "user", "content": "Tides?"}]
    there = convert(history, source="mine", target="anthropic", web=web)
    assert convert(there, source="anthropic", target="mine", web=web.conversation()) == history
    with pytest.raises(ConfigError, match="no adapter named 'mine'"):
        convert(history, source="mine", target="anthropic")


@pytest.mark.parametrize("style", ["wrapper", "hookwrapper"])
@pytest.mark.parametrize("hook", ["groundwire_search_providers", "groundwire_on_event"])
def test_a_hook_wrapper_is_refused_by_name(make_web, hook, style):
    def wrap(self):
        return (yield)

    wrapping = type("Wrapping", (), {hook: hookimpl(**{style: True})(wrap)})()
    with pytest.raises(PluginError, match=f"Wrapping.* declares {hook} as a wrapper"):
        make_web(plugins=[wrapping]).plugins()


ACME = {
    "pyproject.toml": """
[project]
name = "acme-search"
version = "1.0"
entry-points.groundwire.acme = "acme_hooks"
[tool.hatch.build]
include = ["*.py"]
""",
    "acme_hooks.py": """
from groundwire.plugin import Spec, hookimpl

@hookimpl
def groundwire_search_providers():
    return [Spec("declared", "acme_declared:Acme", extra="fast"), Spec("guarded", "acme_guarded:Acme")]
""",
    "acme_declared.py": "import acme_missing_sdk",
    "acme_guarded.py": """
from groundwire.plugin import requires

with requires("fast"):
    import acme_missing_sdk
""",
}
TRY_ACME = """
import json, groundwire

def message(name):
    try:
        groundwire.Web(providers=[name]).search("tea")
    except groundwire.MissingExtra as error:
        return str(error)

print(json.dumps([message("declared"), message("guarded")]))
"""


@pytest.mark.parametrize(
    ("origin", "command"),
    [
        (None, '"acme-search[fast]"'),
        ("archive_info", '"acme-search[fast]"'),
        ("dir_info", '".[fast]" in a checkout'),
    ],
)
def test_a_missing_extra_names_the_plugins_own_distribution(tmp_path, origin, command):
    for name, text in ACME.items():
        (tmp_path / name).write_text(text)
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel"], cwd=tmp_path, check=True)
    with zipfile.ZipFile(next((tmp_path / "dist").iterdir())) as wheel:
        wheel.extractall(tmp_path / "site")
    if origin:
        [installed] = tmp_path.glob("site/*.dist-info")
        (installed / "direct_url.json").write_text(json.dumps({"url": tmp_path.as_uri(), origin: {}}))
    output = subprocess.check_output([sys.executable, "-c", TRY_ACME], cwd=tmp_path / "site")
    expected = f"Install acme-search with its 'fast' extra: pip install {command}."
    assert json.loads(output) == [f"acme_missing_sdk is not installed. {expected}"] * 2


@pytest.mark.skipif(not hasattr(os, "fork"), reason="There is no fork here.")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_during_fork_holds_a_plugin_still_and_releases_it_in_both_processes(monkeypatch):
    monkeypatch.setattr(forking, "_pauses", list(forking._pauses))
    steps = []

    @during_fork
    @contextmanager
    def hold():
        steps.append(os.getpid())
        yield
        steps.append(os.getpid())

    parent = os.getpid()
    if not (child := os.fork()):
        os._exit(steps != [parent, os.getpid()])
    assert (os.waitpid(child, 0)[1], steps) == (0, [parent, parent])


async def test_a_job_that_timed_out_keeps_its_thread_until_it_ends():
    quota, released = ThreadQuota(1), threading.Event()
    with pytest.raises(TimeoutError):
        await quota.run(lambda: released.wait(30), timeout=0.01)
    waiting = asyncio.ensure_future(quota.run(released.is_set))
    await asyncio.sleep(0.02)
    released.set()
    assert await waiting


def test_an_async_hook_is_refused_by_name(make_web):
    class Watcher:
        @hookimpl
        async def groundwire_on_event(self, event):
            pass

    with pytest.raises(PluginError, match=r"Watcher.* declares groundwire_on_event async"):
        make_web(plugins=[Watcher()]).search("tea")


def test_a_spec_that_names_no_plugin_is_refused(make_web):
    class Offer:
        @hookimpl
        def groundwire_search_providers(self):
            return [Spec("mine", "json:loads")]

    with pytest.raises(PluginError, match="not a plugin's class"):
        make_web(providers={"mine": {}}, plugins=[Offer()]).search("tea")
