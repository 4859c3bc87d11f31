"""A clean environment for every test, and the fixtures that most of them share."""

import os
import re
import signal
import socket
from fnmatch import fnmatchcase
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import groundwire
from tests.support.providers import MockProvider
from tests.support.server import Server
from tests.support.services import postgres_server, redis_server  # noqa: F401 - fixtures

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would the children that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

TESTS = Path(__file__).parent
SLOW = re.findall(r"^[^#\s].*", (TESTS / "slow.txt").read_text(encoding="utf-8"), re.MULTILINE)

AMBIENT = re.compile(
    r"GROUNDWIRE_.*|.*_API_KEY|.*_proxy|(AZURE_OPENAI|SEARXNG|LANGSMITH|OTEL)_.*", re.IGNORECASE
)


@pytest.fixture(autouse=True)
def clean_environment(tmp_path_factory, monkeypatch):
    for name in filter(AMBIENT.fullmatch, list(os.environ)):
        monkeypatch.delenv(name)
    folder = tmp_path_factory.mktemp("user")
    (folder / "config.toml").touch()
    monkeypatch.setenv("GROUNDWIRE_HOME", str(folder / "data"))
    monkeypatch.setenv("GROUNDWIRE_CONFIG", str(folder / "config.toml"))


@pytest.fixture(autouse=True)
def no_outside_names(monkeypatch):
    """A search that reads opens whatever its provider lists, and the made-up hits must lead nowhere."""

    def look_up(name):
        if name != "localhost":
            raise socket.gaierror(socket.EAI_NONAME, "unknown name")
        return ["127.0.0.1"]

    monkeypatch.setattr("groundwire._net.page_client.look_up", look_up)


@pytest.fixture
def site():
    with Server() as server:
        yield server


@pytest.fixture
def make_web():
    made = []

    def make(*arguments, **settings):
        made.append(groundwire.Web(*arguments, **settings))
        return made[-1]

    yield make
    for web in made:
        web.close()


@pytest.fixture
def brave():
    with MockProvider("brave") as provider:
        yield provider


@pytest.fixture
def tavily():
    with MockProvider("tavily") as provider:
        yield provider


@pytest.fixture
def web_on(make_web):
    """Make a `Web` on these mock providers, in this order."""
    return lambda *mocks, **settings: make_web(providers={m.name: m.settings for m in mocks}, **settings)


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out what tests/slow.txt lists")


def is_slow(name):
    return any(fnmatchcase(name, pattern) for pattern in SLOW)


def pytest_ignore_collect(collection_path, config):
    if config.getoption("quick") and collection_path.is_relative_to(TESTS):
        return is_slow(collection_path.relative_to(TESTS).as_posix()) or None
    return None


def pytest_collection_modifyitems(config, items):
    if config.getoption("quick"):
        items[:] = [item for item in items if not is_slow(item.nodeid.removeprefix("tests/"))]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs every server, so a skip there means that something went unchecked."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
    return report


def pytest_make_parametrize_id(val, argname):
    """Archives hold the time at which they were made, and xdist's workers must agree on every id."""
    return argname if isinstance(val, bytes) else None
