"""The manual's examples run, its settings load, and its links lead somewhere."""

import ast
import asyncio
import builtins
import inspect
import json
import os
import re
import subprocess
import symtable
import sys
import textwrap
import tomllib
from contextlib import ExitStack
from pathlib import Path

import msgspec
import pytest

from groundwire import Web, errors
from groundwire_gateway import create_app
from tests.support.models import KEY, MockModel
from tests.support.providers import Hit
from tests.support.serving import serving

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
ERRORS = [each for each in vars(errors).values() if inspect.isclass(each) and issubclass(each, Exception)]
ARTICLE = "<title>Green tea</title><article><h1>Green tea</h1>" + "".join(
    f"<p>Steep green tea for two minutes at 80 degrees. Infusion {n} is milder than the one before it.</p>"
    for n in range(1, 60)
)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL
    )


each_example = pytest.mark.parametrize(
    ("page", "example"),
    [
        pytest.param(page, example, id=f"{page.name}-{number}")
        for page in PAGES
        for number, example in enumerate(blocks(page, "python"), start=1)
    ],
)


@pytest.fixture
def world(example, brave, site, monkeypatch, tmp_path):
    """Point a default `Web` and the vendors' clients at loopback servers."""
    snippet = "Steep green tea for two minutes at 80 degrees."
    brave.hits = [
        Hit(url=site.page(f"/tea/{n}", ARTICLE), title="Green tea", snippet=snippet) for n in range(3)
    ]
    tables = {
        "providers.brave": brave.settings,
        "fetch": {"allow_private": [site.address], "rate_per_host": 0},
    }
    with ExitStack() as servers:
        for name, protocol in {"gpt": "responses", "claude": "anthropic", "deepseek": "chat"}.items():
            tables[f"models.{name}"] = servers.enter_context(MockModel(protocol, typed=False)).settings
        lines = (
            f"{name}.{key} = {json.dumps(value)}" for name in tables for key, value in tables[name].items()
        )
        (tmp_path / "config.toml").write_text("\n".join(lines))
        monkeypatch.setenv("GROUNDWIRE_CONFIG", str(tmp_path / "config.toml"))
        for variable, model in [
            ("OPENAI_BASE_URL", "gpt"),
            ("OPENAI_API_BASE", "gpt"),
            ("ANTHROPIC_BASE_URL", "claude"),
        ]:
            monkeypatch.setenv(variable, tables[f"models.{model}"]["base_url"])
        for variable in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
            monkeypatch.setenv(variable, KEY)
        monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
        if "GATEWAY_URL" in example:
            gateway = serving(create_app(servers.enter_context(Web())))
            monkeypatch.setenv("GATEWAY_URL", servers.enter_context(gateway))
        monkeypatch.chdir(tmp_path)
        (tmp_path / "docs").symlink_to(ROOT / "docs")
        yield


@each_example
def test_examples_run(page, example, world):
    """A reader copies one example, so none gets a name, a file or a record from another."""
    code = compile(example, page.name, "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    if inspect.iscoroutine(running := eval(code, {"__name__": __name__})):
        asyncio.run(running)


@each_example
def test_examples_define_the_names_that_they_use(page, example):
    """Running an example does not reach the body of a function that it only defines."""
    outermost = symtable.symtable(f"async def example():\n{textwrap.indent(example, ' ')}", page.name, "exec")
    assert globals_used(outermost.get_children()[0]) - set(dir(builtins)) == set()


def globals_used(scope):
    own = {symbol.get_name() for symbol in scope.get_symbols() if symbol.is_global()}
    return own.union(*map(globals_used, scope.get_children()))


def assert_in_force(written, loaded):
    for name, value in written.items():
        found = (loaded | loaded.get("options", {}))[name]  # A store's own settings are its options.
        if isinstance(value, dict):
            assert_in_force(value, found)
        elif isinstance(value, list):
            assert sorted(found) == sorted(value), name
        elif name == "path":  # It starts from the settings file's folder.
            assert found.endswith(value.removeprefix("~"))
        else:
            assert found == value, name


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "toml")], ids=lambda page: page.name)
def test_settings_load(page, tmp_path):
    for block in blocks(page, "toml"):
        if not re.search(r"^\[(project|model_providers|mcp_servers)", block, re.MULTILINE):
            (tmp_path / "example.toml").write_text(block, encoding="utf-8")
            with Web(tmp_path / "example.toml") as web:
                web.explain_settings()  # Has each plugin in use check its table.
                assert_in_force(tomllib.loads(block), msgspec.to_builtins(web.settings))


@each_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"))
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)(?:#([^)]*))?\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], anchor


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in (ROOT / "docs").glob("*.md") if f"(docs/{page.name})" not in readme] == []


def test_the_quickstart_prints_what_it_shows(tmp_path):
    page = ROOT / "docs" / "quickstart.md"
    (tmp_path / "check.py").write_text(blocks(page, "python")[0], encoding="utf-8")
    variables = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    steps = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", "".join(blocks(page, "console")), re.MULTILINE)
    assert steps
    for command, shown in steps:
        printed = subprocess.check_output(command, shell=True, cwd=tmp_path, env=variables, text=True)
        assert printed.replace(tmp_path.as_uri(), "file:///...").strip() == shown.strip()


def error_tree(error, stem="", branch=""):
    also = "".join(f" (also {base.__name__})" for base in error.__bases__[1:])
    yield f"{stem}{branch}{error.__name__}{also}\n"
    children = [each for each in ERRORS if each.__bases__[0] is error]
    stem += {"": "", "├── ": "│   ", "└── ": "    "}[branch]
    for child in children:
        yield from error_tree(child, stem, "└── " if child is children[-1] else "├── ")


def test_the_page_of_errors_has_the_real_tree_and_codes():
    page = ROOT / "docs" / "errors.md"
    assert blocks(page, "text") == ["".join(error_tree(errors.GroundwireError))]
    rows = re.findall(r"^\| `(\w+)` \| `(\w+)` \| .+ \| .+ \|$", page.read_text("utf-8"), re.MULTILINE)
    assert sorted(rows) == sorted((error.__name__, error.code) for error in ERRORS)
