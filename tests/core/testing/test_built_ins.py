"""The built-in fetchers and protocol adapters pass the suites that outside plugins get."""

import pkgutil
import shutil
from typing import ClassVar

import pytest

from groundwire import BadKey, BadRequest, NoCredit, Throttled
from groundwire.testing import (
    FetcherContract,
    HistoryAdapterContract,
    HttpReply,
    ProtocolAdapterContract,
    ScriptedModel,
    ServiceFetcherContract,
)
from groundwire_plugins.fetchers import groundwire_fetchers
from groundwire_plugins.protocols import groundwire_protocol_adapters
from tests.support.page_services import SERVICES, Page
from tests.support.providers_rules import KEY

CLASSES = {
    spec.name: pkgutil.resolve_name(spec.target)
    for spec in (*groundwire_fetchers(), *groundwire_protocol_adapters())
}


class TestHttp(FetcherContract):
    plugin = CLASSES["http"]


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
class TestBrowser(FetcherContract):
    plugin = CLASSES["browser"]
    settings: ClassVar = {"sandbox": False}  # unprivileged containers cannot give Chromium one


def jina_error(status, name):
    return HttpReply(status // 100, {"data": None, "code": status // 100, "status": status, "message": name})


class TestJina(ServiceFetcherContract):
    plugin = CLASSES["jina"]
    settings: ClassVar = {"api_key": "jina-test-key-0123456789"}
    errors = (
        (jina_error(40102, "Invalid API key"), BadKey),
        (jina_error(40203, "Account balance not enough"), NoCredit),
        (jina_error(42903, "Per IP rate limit exceeded"), Throttled),
    )

    def answer(self, request, page):
        data = {"url": page.url, "content": page.body.decode()}
        if page.status != 200:
            data["warning"] = f"Target URL returned error {page.status}: Not Found"
        return HttpReply(200, {"code": 200, "status": 20000, "data": data})


def service_contract(name):
    vendor = SERVICES[name]()

    class Contract(ServiceFetcherContract):
        plugin = CLASSES[name]
        settings: ClassVar = {"api_key": KEY}
        errors = tuple(
            (HttpReply(*reply), kind) for mode, kind in KINDS.items() for reply in vendor.errors.get(mode, ())
        )

        def answer(self, request, page):
            return HttpReply(*vendor.answer(request, Page(page.url, page.body.decode(), page.status)))

    return Contract


KINDS = {"bad_key": BadKey, "no_credit": NoCredit, "throttled": Throttled, "bad_request": BadRequest}
TestTavily, TestFirecrawl, TestExa = map(service_contract, ("tavily", "firecrawl", "exa"))


def contract(name, base):
    class Contract(base):
        plugin = CLASSES[name]

        def reply(self, text, calls):
            return ScriptedModel([text, *calls]).reply(name)

    return Contract


TestResponses = contract("responses", HistoryAdapterContract)
TestAnthropic = contract("anthropic", HistoryAdapterContract)
TestChat = contract("chat", HistoryAdapterContract)
TestGemini = contract("gemini", ProtocolAdapterContract)
TestBedrock = contract("bedrock", ProtocolAdapterContract)


def test_no_fetcher_or_adapter_is_left_out():
    tested = {value.plugin for name, value in globals().items() if name.startswith("Test")}
    assert tested == set(CLASSES.values())
