"""A gateway in front of a strict model, a search provider and a site."""

import json
from contextlib import ExitStack
from functools import cached_property

import httpx
import pytest

from groundwire_gateway import create_app
from tests.support.models import PROTOCOLS, MockModel, Say
from tests.support.providers import Hit, MockProvider
from tests.support.serving import serving

SNIPPET = "Green tea steeps for two minutes."
PAGE = "Green tea is steeped at 80 degrees. Boiling water makes it bitter, so let the kettle rest first."
SEARCH = {"type": "web_search"}
SERVER_SEARCH = {"type": "web_search_20250305", "name": "web_search"}
SERVER_FETCH = {"type": "web_fetch_20250910", "name": "web_fetch"}
WEATHER = {"type": "object", "properties": {"city": {"type": "string"}}}


def searching(*queries, text=""):
    return Say(text, calls=[("web_search", {"query": query}) for query in queries])


def fetching(url, **arguments):
    return Say(calls=[("web_fetch", {"url": url, **arguments})])


def user(text):
    return {"role": "user", "content": text}


def events_of(reply):
    return [json.loads(line[5:]) for line in reply.text.split("\n") if line.startswith("data:")]


class Rig:
    def __init__(self, url, web, model, provider, site, http):
        self.url, self.web, self.model, self.provider, self.site, self.http = (
            url,
            web,
            model,
            provider,
            site,
            http,
        )
        self.page = f"{site.url}/tea"

    @cached_property
    def openai(self):
        import openai  # The SDKs are slow to import, and the quick tests need neither.

        return openai.OpenAI(base_url=f"{self.url}/v1", api_key="any", max_retries=0)

    @cached_property
    def anthropic(self):
        import anthropic

        return anthropic.Anthropic(base_url=self.url, api_key="any", max_retries=0)

    def post(self, path, body, key="any"):
        return self.http.post(self.url + path, json=body, headers={"Authorization": f"Bearer {key}"})

    def responses(self, key="any", **fields):
        return self.post("/v1/responses", {"model": "m", "input": "tea?", "tools": [SEARCH], **fields}, key)

    def messages(self, key="any", **fields):
        body = {
            "model": "m",
            "max_tokens": 500,
            "messages": [user("tea?")],
            "tools": [SERVER_SEARCH],
            **fields,
        }
        return self.post("/v1/messages", body, key)

    def last_body(self):
        return self.model.requests[-1].json


@pytest.fixture(scope="session")
def http():
    with httpx.Client(timeout=60, verify=False) as client:
        yield client


@pytest.fixture
def make_rig(make_web, site, http):
    """Given `beside`, make a replica of that gateway."""
    page = site.page("/tea", f"<title>All about tea</title><main><h1>All about tea</h1><p>{PAGE}</p></main>")
    hits = [
        Hit(url=page, title="All about tea", snippet=SNIPPET),
        Hit(url="https://leaf.example/blog/oolong", title="Oolong", snippet="Oolong is half oxidised."),
        Hit(url="https://leaf.example/shop/pots", title="Pots", snippet="Clay pots keep the heat."),
    ]
    with ExitStack() as stack:

        def make(protocol="chat", *, beside=None, thinking=True, provider_settings=None, **settings):
            model = beside.model if beside else stack.enter_context(MockModel(protocol, thinking=thinking))
            provider = beside.provider if beside else stack.enter_context(MockProvider("brave", hits))
            defaults = {
                "providers": {"brave": provider.settings | (provider_settings or {})},
                "models": {"m": {**model.settings, "retries": 0}},
                "search": {"retries": 0},
                "fetch": {"allow_private": [site.address], "rate_per_host": 0},
            }
            web = make_web(**defaults | settings)
            return Rig(stack.enter_context(serving(create_app(web))), web, model, provider, site, http)

        yield make


@pytest.fixture
def rig(make_rig):
    return make_rig()


@pytest.fixture(params=PROTOCOLS)
def any_rig(make_rig, request):
    """Through each upstream protocol. The model must never have had to refuse a request."""
    rig = make_rig(request.param)
    yield rig
    assert rig.model.refusals == []
