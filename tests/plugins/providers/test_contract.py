"""Every built-in provider, in each of its modes, passes the suite that outside providers get."""

import pkgutil
from typing import ClassVar

from groundwire import BadKey, BadRequest, NoCredit, Outage, Throttled
from groundwire.testing import HttpReply, LocalProviderContract, ProviderContract
from groundwire_plugins.providers import groundwire_search_providers
from tests.support.providers_rules import Refusal
from tests.support.providers_vendors import VENDORS

KINDS = {kind.code: kind for kind in (BadKey, NoCredit, Throttled, BadRequest, Outage)}
CLASSES = {spec.name: pkgutil.resolve_name(spec.target) for spec in groundwire_search_providers()}


def contract(name, *, dated=True, **options):
    vendor = VENDORS[name]

    class Contract(ProviderContract):
        plugin = CLASSES[name]
        settings = vendor.settings | options
        gives_dates = dated
        errors: ClassVar = [
            (HttpReply(*reply), KINDS[mode]) for mode, replies in vendor.errors.items() for reply in replies
        ]

        def answer(self, request, hits):
            try:
                vendor.accept(request)
            except Refusal as refusal:
                raise AssertionError(f"{name} would refuse {request}") from refusal
            return HttpReply(*vendor.respond(request, hits))

    return Contract


TestBrave = contract("brave")
TestBraveContext = contract("brave", mode="context", safesearch="strict")
TestTavily = contract("tavily")
TestKeylessTavily = contract("tavily-keyless")
TestSearxng = contract("searxng")
TestPerplexity = contract("perplexity")
TestExa = contract("exa")
TestBaidu = contract("baidu")
TestBaiduAgentic = contract("baidu", mode="agentic")
TestBocha = contract("bocha")
TestSerper = contract("serper")
TestParallel = contract("parallel")
TestLinkup = contract("linkup", dated=False)
TestFirecrawl = contract("firecrawl", dated=False)
TestYou = contract("you")
TestOpenAI = contract("openai", dated=False)
TestAzure = contract("azure", dated=False)


class TestDdgs(contract("ddgs", dated=False)):
    # The library hides a reply's headers, and follows an engine's redirects as a browser would.
    test_retry_after_is_passed_on = test_a_redirect_is_not_followed = None


class TestFolder(LocalProviderContract):
    plugin = CLASSES["folder"]

    def store(self, folder, pages):
        for number, page in enumerate(pages):
            (folder / f"{number}.md").write_text(f"# {page.title}\n\n{page.snippet}", encoding="utf-8")
        return {"path": folder}


def test_no_provider_is_left_out():
    tested = {value.plugin for name, value in globals().items() if name.startswith("Test")}
    assert tested == set(CLASSES.values())
