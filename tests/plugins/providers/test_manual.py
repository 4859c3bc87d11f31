"""The manual's tables say what the code does."""

import re
import tomllib
from pathlib import Path

import attrs
import pytest

from groundwire.plugin import ProviderSettings, Query
from groundwire.testing import make_plugin
from groundwire_plugins.providers import groundwire_search_providers
from tests.plugins.providers.test_contract import CLASSES
from tests.support.providers_vendors import VENDORS

MANUAL = (Path(__file__).parents[3] / "docs" / "providers.md").read_text(encoding="utf-8")
ROWS = [
    [cell.strip() for cell in line[1:-1].split("|")] for line in re.findall(r"^\| `.*", MANUAL, re.MULTILINE)
]
FILTERS = [row for row in ROWS if len(row) == 8]
OPTIONS = {row[0].strip("`"): row[1:] for row in ROWS if len(row) == 3}


def quoted(cell):
    return re.findall("`(.+?)`", cell)


def test_every_provider_is_in_both_tables():
    assert {quoted(row[0])[0] for row in FILTERS} == set(OPTIONS) == set(CLASSES) - {"folder"}


@pytest.mark.parametrize("row", FILTERS, ids=lambda row: row[0])
def test_filters_and_prices(row):
    name, *options = quoted(row[0])
    settings = VENDORS[name].settings | tomllib.loads("\n".join(options))
    provider = make_plugin(CLASSES[name], base_url="http://127.0.0.1", **settings)
    can = provider.capabilities
    assert row[1:] == [
        f"{can.max_count or '-'}",
        "days" if can.freshness == "days" else "windows" if can.freshness else "-",
        f"{can.allowed_domains or '-'} {'/' if can.both_domain_lists else 'or'} {can.blocked_domains or '-'}",
        "yes" if can.language else "-",
        "yes" if can.location else "-",
        f"{provider.price(Query('tides', count=10)) * 1000:g}",
        f"{can.rate_per_second:.3g}" if can.rate_per_second else "-",
    ]


@pytest.mark.parametrize(
    "spec", [s for s in groundwire_search_providers() if s.name in OPTIONS], ids=lambda s: s.name
)
def test_variables_and_options(spec):
    variables, options = (set(quoted(cell)) for cell in OPTIONS[spec.name])
    assert variables == {variable for names in spec.env.values() for variable in names}
    assert options == attrs.fields_dict(CLASSES[spec.name].Settings).keys() - attrs.fields_dict(
        ProviderSettings
    )
