"""A small web about tea, with a provider that lists it and a model on each protocol."""

from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from tests.support.models import PROTOCOLS, MockModel
from tests.support.providers import Hit, MockProvider

TEAS = {"green": 80, "black": 95, "white": 75}


@pytest.fixture
def world(site, make_web):
    """`models` and the `Web`'s entries are named by protocol; `make(**settings)` gives another such `Web`."""
    hits = []
    for tea, degrees in TEAS.items():
        fact = f"Steep {tea} tea at {degrees} degrees."
        filler = "<p>Leaves open slowly in hot water, and the cup grows stronger by the minute.</p>" * 5
        url = site.page(
            f"/{tea}", f"<title>{tea.title()} tea</title><article><p>{fact}</p>{filler}</article>"
        )
        hits.append(Hit(url=url, title=f"{tea.title()} tea", snippet=fact))
    with ExitStack() as stack:
        provider = stack.enter_context(MockProvider("tavily", hits))
        models = {protocol: stack.enter_context(MockModel(protocol)) for protocol in PROTOCOLS}

        def make(model=None, provider_settings=None, **settings):
            return make_web(
                providers={"tavily": {**provider.settings, **(provider_settings or {})}},
                fetch={"allow_private": [site.address], "rate_per_host": 0, **settings.pop("fetch", {})},
                models={name: {**mock.settings, **(model or {})} for name, mock in models.items()},
                **settings,
            )

        yield SimpleNamespace(
            web=make(), make=make, provider=provider, site=site, models=models, urls=[hit.url for hit in hits]
        )
