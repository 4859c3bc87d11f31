"""A settings file that points at loopback servers, and a way to run the command under it."""

import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from groundwire_cli import main
from tests.support.providers import Hit

FACT = "The harbour bridge opened in 1932 and is 503 metres long."


@pytest.fixture
def configure():
    """Add a table to the settings file."""

    def add(name, table):
        with Path(os.environ["GROUNDWIRE_CONFIG"]).open("a", encoding="utf-8") as file:
            file.write(
                f"[{name}]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items())
            )

    return add


@pytest.fixture
def page(site):
    return site.page("/bridge", f"# Bridge\n\n{FACT}\n\n{'More words follow here. ' * 50}", "text/markdown")


@pytest.fixture
def run(brave, site, page, configure):
    brave.hits = [Hit(url=page, title="Bridge", snippet=FACT), *brave.hits]
    configure("providers.brave", brave.settings | {"usd_per_call": 0.005})
    configure("fetch", {"allow_private": [site.address], "rate_per_host": 0})

    def invoke(*arguments, code=0, stdin=None):
        result = CliRunner().invoke(main, list(map(str, arguments)), input=stdin, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return invoke


@pytest.fixture
def data(run):
    return lambda *arguments, **options: json.loads(run(*arguments, "--json", **options).stdout)
