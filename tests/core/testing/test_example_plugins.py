"""The manual's plugins are built as distributions of their own, and found by their entry points."""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from groundwire import ConfigError
from tests.test_docs import blocks

DOCS = Path(__file__).parents[3] / "docs"
EXAMPLES = [DOCS / "example-plugin", DOCS / "example-plugin-kit"]

USE_THEM_ALL = """
import json, sys, groundwire

site = sys.argv[1]
web = groundwire.Web(
    providers={"hackernews": {"base_url": site}},
    fetch={"fetchers": ["localized"], "allow_private": [site.removeprefix("http://")]},
    fetchers={"localized": {"language": "de"}},
    cache={"backend": "ring", "max_keys": 50},
)
call = {"function": {"name": "web_fetch", "arguments": {"url": web.search("tides")[0].url}}}
turn = web.tools("ollama").run({"message": {"role": "assistant", "tool_calls": [call]}})
outside = [[p.kind, p.name, p.distribution] for p in web.plugins() if p.distribution != "groundwire"]
print(json.dumps([outside, web.search("tides").cached, turn.messages[-1]]))
"""


def python(*arguments, cwd, **variables):
    done = subprocess.run(
        [sys.executable, *arguments], cwd=cwd, env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    wheels, target = tmp_path_factory.mktemp("wheels"), tmp_path_factory.mktemp("site-packages")
    for example in EXAMPLES:
        python("-m", "hatchling", "build", "--target", "wheel", "--directory", wheels, cwd=example)
    # A pure wheel without scripts is installed by unpacking it.
    for wheel in wheels.iterdir():
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(target)
    return str(target)


def test_they_are_found_by_entry_point_and_work_together(installed, site, tmp_path):
    page = site.page("/tides", "Die Flut kommt zweimal am Tag.", "text/plain")
    site.page("/api/v1/search", json.dumps({"hits": [{"url": page, "title": "Tides"}]}), "application/json")

    outside, cached, result = json.loads(
        python("-c", USE_THEM_ALL, site.url, cwd=tmp_path, PYTHONPATH=installed)
    )

    assert sorted(outside) == [
        ["adapter", "ollama", "groundwire-kit"],
        ["cache", "ring", "groundwire-kit"],
        ["fetcher", "localized", "groundwire-kit"],
        ["provider", "hackernews", "groundwire-hackernews"],
    ]
    assert cached
    assert result["tool_name"] == "web_fetch"
    assert "Die Flut kommt" in result["content"]
    assert site.requests[-1].headers["Accept-Language"] == "de"


def test_they_pass_the_contract_suites_with_pytest_alone(installed, tmp_path):
    for example in EXAMPLES:
        shutil.copy(next(example.glob("test_*.py")), tmp_path)

    report = python(
        "-m", "pytest", "-v", cwd=tmp_path, PYTHONPATH=installed, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1"
    )

    assert set(re.findall(r"::(Test\w+)::\w+ PASSED", report)) == {
        "TestHackerNews",
        "TestWithSettings",
        "TestLocalized",
        "TestRing",
        "TestOllama",
    }


def test_the_tutorial_shows_a_working_plugin_in_thirty_lines_and_then_the_finished_one(tmp_path):
    first, finished, *_ = blocks(DOCS / "plugins.md", "python")
    project = blocks(DOCS / "plugins.md", "toml")[0]
    assert finished == (EXAMPLES[0] / "groundwire_hackernews.py").read_text(encoding="utf-8")
    assert project == (EXAMPLES[0] / "pyproject.toml").read_text(encoding="utf-8")
    assert (first + project).count("\n") <= 30

    (tmp_path / "groundwire_hackernews.py").write_text(first, encoding="utf-8")
    shutil.copy(EXAMPLES[0] / "test_hackernews.py", tmp_path)
    python("-m", "pytest", "-k", "TestHackerNews", cwd=tmp_path, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")


def test_the_tutorials_settings_are_converted_checked_and_part_of_the_cache_key(site, make_web, monkeypatch):
    plugin = SimpleNamespace(**runpy.run_path(str(EXAMPLES[0] / "groundwire_hackernews.py")))
    site.page("/api/v1/search", json.dumps({"hits": [{"url": "https://sea.example/"}]}), "application/json")

    def search(**settings):
        table = {"hackernews": {"base_url": site.url, **settings}}
        return make_web(plugins=[plugin], providers=table).search("tides")

    search(min_points=5)
    assert search(min_points=5).cached
    monkeypatch.setenv("HN_MIN_POINTS", "6")
    search()
    assert "hackernews" not in make_web(plugins=[plugin]).active_providers()
    monkeypatch.setenv("GROUNDWIRE_PROVIDERS__HACKERNEWS__MIN_POINTS", "7")
    search()
    assert [seen.query["numericFilters"] for seen in site.requests] == ["points>=5", "points>=6", "points>=7"]
    for name, value in {"min_points": -1, "order": "oldest", "min_pionts": 1}.items():
        with pytest.raises(ConfigError, match=name):
            search(**{name: value})
