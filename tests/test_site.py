"""The manual's site has every page and every public name, and needs no other host."""

import functools
import importlib
import inspect
import os
import re
import subprocess
import sys
import types
from pathlib import Path

import attrs
import pytest
from lxml import html

from tests.test_surface import PROVISIONAL, PUBLIC

ROOT = Path(__file__).parent.parent
INTEGRATIONS = {folder.parent.name for folder in ROOT.glob("integrations/*/__init__.py")} - {"groundwire_cli"}
MODULES = [*PUBLIC, PROVISIONAL, *sorted(INTEGRATIONS)]


def test_every_page_is_in_the_navigation():
    nav = (ROOT / "mkdocs.yml").read_text(encoding="utf-8").partition("\nnav:")[2]
    pages = [page.relative_to(ROOT / "docs").as_posix() for page in (ROOT / "docs").rglob("*.md")]
    assert sorted(re.findall(r"\S+\.md", nav)) == sorted([*pages, "index.md", "changelog.md"])


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    if folder := os.environ.get("BUILT_MANUAL"):  # `.ci/run` has just built it.
        return ROOT / folder
    pytest.importorskip("mkdocs", reason="the docs group is not installed")
    folder = tmp_path_factory.mktemp("manual")
    subprocess.run([sys.executable, "-m", "mkdocs", "build", "--site-dir", folder], cwd=ROOT, check=True)
    return folder


@functools.cache
def parsed(page):
    return html.parse(page).getroot()


def own_members(value):
    """Return the public methods, properties and fields that a class has from groundwire alone."""
    ours, theirs = set(), set()
    for owner in value.__mro__ if inspect.isclass(value) else ():
        names = ours if owner.__module__.startswith("groundwire") else theirs
        names.update(inspect.get_annotations(owner))
        names.update(n for n, each in vars(owner).items() if isinstance(each, property | types.FunctionType))
    return {name for name in ours - theirs if not name.startswith("_")}


@pytest.mark.parametrize("module", MODULES)
def test_the_built_reference_has_every_public_name(built, module):
    imported = importlib.import_module(module)
    names = {f"{module}.{name}": getattr(imported, name) for name in imported.__all__}
    members = {f"{name}.{member}" for name, value in names.items() for member in own_members(value)}
    shown = set(parsed(built / "api" / f"{module}.html").xpath("//*[contains(@class, 'doc-heading')]/@id"))
    assert sorted({*names, *members} - shown) == []
    assert {name for name in shown if name.rpartition(".")[0] == module} == names.keys()


@pytest.mark.parametrize("module", MODULES)
def test_the_built_reference_has_the_constructors_that_attrs_writes(built, module):
    imported, page = importlib.import_module(module), parsed(built / "api" / f"{module}.html")
    for name in imported.__all__:
        if inspect.isclass(cls := getattr(imported, name)) and attrs.has(cls) and attrs.fields(cls):
            real = inspect.signature(cls)
            bare = [
                each.replace(annotation=each.empty, default=each.empty if each.default is each.empty else ...)
                for each in real.parameters.values()
            ]
            due = f"{name}{inspect.Signature(bare)}".replace("Ellipsis", "...").replace(" ", "")
            shown = page.get_element_by_id(f"{module}.{name}").getnext().text_content()
            assert "".join(shown.split()).replace(",)", ")") == due


@pytest.mark.parametrize("module", MODULES)
def test_the_built_reference_shows_no_internal_path(built, module):
    page = parsed(built / "api" / f"{module}.html")
    visible = " ".join([page.text_content(), *page.xpath("//@title | //a/@href")])
    assert re.findall(r"groundwire\._[a-z][\w.]*|groundwire_\w+\.[a-z_]+\.\w+", visible) == []


def test_the_built_pages_lead_somewhere_and_load_nothing_from_outside(built):
    for page in set(built.rglob("*.html")) - {built / "404.html"}:
        assert [url for url in parsed(page).xpath("//@src | //link/@href") if "//" in url] == [], page
        for link in {url for url in parsed(page).xpath("//a/@href") if not re.match(r"\w+:", url)}:
            path, _, anchor = link.partition("#")
            target = (page.parent / path).resolve() if path else page
            assert target.exists(), (page, link)
            assert not anchor or anchor in anchors(target), (page, link)


@functools.cache
def anchors(page):
    return set(parsed(page).xpath("//@id"))
