"""SearXNG's provider against its ancestor searx, whose only engines are on loopback."""

import json
import os
import shutil
import socket
import subprocess
import time

import pytest

from groundwire import BadRequest, ConfigError, Outage
from tests.support.providers import MockProvider
from tests.support.server import Server

ROWS = [{"u": f"https://site{n}.example/", "t": f"Tides {n}", "c": "Twice a day."} for n in range(8)]


def settings_file(port, backend):
    fields = {"results_query": "r", "url_query": "u", "title_query": "t", "content_query": "c"}
    engines = [
        {
            "name": name,
            "shortcut": name[:2],
            "categories": category,
            "search_url": f"{backend}/{name}?q={{query}}",
        }
        | {"engine": "json_engine", "enable_http": True, **fields}
        for name, category in [("loop", "general"), ("empty", "it"), ("blocked", "news"), ("absent", "map")]
    ]
    wiki = {"search_url": f"{backend}/wiki/{{title}}", "enable_http": True, "categories": "science"}
    engines.append({"name": "wikipedia", "engine": "wikipedia", "shortcut": "wp", **wiki})
    return {
        "general": {"debug": False, "instance_name": "test", "contact_url": False},
        "brand": dict.fromkeys(
            ["git_url", "git_branch", "issue_url", "docs_url", "public_instances", "wiki_url", "twitter_url"],
            "",
        ),
        "search": {
            "safe_search": 0,
            "autocomplete": "",
            "default_lang": "",
            "ban_time_on_fail": 5,
            "max_ban_time_on_fail": 120,
            "prefer_configured_language": False,
        },
        "server": {
            "port": port,
            "bind_address": "127.0.0.1",
            "secret_key": "test",
            "base_url": False,
            "image_proxy": False,
            "http_protocol_version": "1.0",
            "method": "GET",
            "default_http_headers": {},
        },
        "ui": {
            "static_path": "/usr/share/python3-searx/static",
            "templates_path": "/usr/share/python3-searx/templates",
            "default_theme": "oscar",
            "default_locale": "",
            "theme_args": {},
        },
        "outgoing": {
            "request_timeout": 30.0,
            "useragent_suffix": "",
            "pool_connections": 10,
            "pool_maxsize": 10,
        },
        "locales": {"en": "English"},
        "doi_resolvers": {"doi.org": "https://doi.org/"},
        "default_doi_resolver": "doi.org",
        "engines": engines,
    }


@pytest.fixture(scope="module")
def searx(tmp_path_factory):
    if not shutil.which("searx-run"):
        pytest.skip("searx is not installed")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    folder = tmp_path_factory.mktemp("searx")
    with Server() as backend, (folder / "log").open("w") as log:
        backend.page("/loop", json.dumps({"r": ROWS}), "application/json")
        backend.page("/empty", '{"r": []}', "application/json")
        backend.page("/blocked", "Slow down", status=429)
        (folder / "settings.yml").write_text(json.dumps(settings_file(port, backend.url)))
        environment = {"PATH": os.environ["PATH"], "SEARX_SETTINGS_PATH": str(folder / "settings.yml")}
        with subprocess.Popen(["searx-run"], env=environment, stdout=log, stderr=log) as process:
            try:
                while not is_listening(port):
                    assert process.poll() is None, (folder / "log").read_text()
                    time.sleep(0.05)
                yield f"http://127.0.0.1:{port}", backend
            finally:
                process.kill()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def search(searx, make_web):
    def run(query, table=None, **options):
        providers = {"searxng": {"base_url": searx[0], **(table or {})}}
        return make_web(providers=providers, search={"retries": 0, "timeout": 60}).search(query, **options)

    return run


def test_hits_are_read_and_filtered_here(search):
    results = search("潮汐 & tides", count=3, blocked_domains=["site0.example"], language="zh-TW")
    assert [(hit.url, hit.title, hit.snippet) for hit in results] == [
        tuple(row.values()) for row in ROWS[1:4]
    ]
    assert results.filters == {"count": "local", "blocked_domains": "local", "language": "native"}


@pytest.mark.parametrize("word", ["!!g", "!!", "!em", "!news", "?blocked", ":de", "<1"])
def test_a_word_is_never_a_command(search, searx, word):
    backend = searx[1]
    backend.requests.clear()
    assert search(f"{word} tides")
    assert [(request.path, request.query["q"]) for request in backend.requests] == [
        ("/loop", f'"{word}" tides')
    ]


def test_wikipedias_infobox_gives_its_hit_a_text(search, searx):
    url = "https://wiki.example/Tide"
    summary = {"type": "standard", "title": "Tide", "extract": "The sea rises."}
    searx[1].page("/wiki/Tides", json.dumps(summary | {"content_urls": {"desktop": {"page": url}}}))
    [hit] = search("tides", {"engines": ["wikipedia"]})
    assert (hit.url, hit.title, hit.snippet) == (url, "Tide", "Infobox: The sea rises.")


def test_a_site_reaches_the_engines_and_holds_though_they_ignore_it(search, searx):
    assert [hit.source for hit in search("SITE:site3.example tides")] == ["site3.example"]
    assert searx[1].requests[-1].query["q"] == "tides site:site3.example"


def test_no_hits_is_a_success(search):
    assert len(search("tides", {"engines": ["empty"]})) == 0


def test_engines_that_were_skipped_for_lack_of_a_date_filter_are_mentioned(search):
    results = search("tides", freshness_days=7)
    assert (len(results), "without freshness_days" in results.notes[0]) == (0, True)


def test_every_engine_failing_is_an_outage(search):
    with pytest.raises(Outage, match="blocked"):
        search("tides", {"categories": ["news"]})


def test_some_engines_failing_is_a_note(search):
    results = search("tides", {"categories": ["general", "map"]})
    assert (len(results), "absent" in results.notes[0]) == (5, True)


def test_an_instance_without_the_json_format_says_how_to_turn_it_on(make_web):
    with (
        MockProvider("searxng", fail=(403, "Forbidden")) as mock,
        pytest.raises(BadRequest, match=r"search\.formats"),
    ):
        make_web(providers={"searxng": mock.settings}).search("tides")


def test_a_missing_address_is_named(make_web):
    with pytest.raises(ConfigError, match="SEARXNG_URL"):
        make_web(providers=["searxng"]).search("tides")
