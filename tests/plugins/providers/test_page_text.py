"""Pages that come with a search. The contract suite checks each provider's translation."""

import attrs
import pytest

from groundwire._search.service import SearchService
from groundwire.plugin import Query
from groundwire.testing import make_plugin
from tests.plugins.providers.test_contract import CLASSES
from tests.support.providers import KEY, Hit, MockProvider


@pytest.mark.parametrize(
    ("name", "count", "field", "value"),
    [
        ("tavily", 20, "include_raw_content", "markdown"),
        ("exa", 10, "contents", {"highlights": True, "text": True}),
        ("exa", 11, "contents", {"highlights": True}),
        ("you", 20, "extraction", {"extraction_mode": "full_page", "extraction_source": "cache"}),
    ],
)
async def test_only_what_is_free_is_asked_for(name, count, field, value):
    with MockProvider(name) as mock:
        provider = make_plugin(CLASSES[name], **mock.settings)
        for wanted in (False, True):
            await provider.search(Query("tides", count, page_text=wanted))
    plain, reading = (request.json for request in mock.requests)
    assert reading == plain | {field: value}
    assert plain.get(field) in (None, {"highlights": True})


def test_the_pages_of_kept_hits_are_cleaned_and_follow_them_through_fusion(make_web, monkeypatch):
    answers, produce = [], SearchService._produce

    async def reading(self, call, query, stale):
        made = await produce(self, call, attrs.evolve(query, page_text=True), stale)
        answers.append(made.value)
        return made

    monkeypatch.setattr(SearchService, "_produce", reading)
    pages = [
        Hit(url="https://www.a.example/", text=f"The\u200b key {KEY}"),
        Hit(url="https://blocked.example/", text="Not to be seen"),
        Hit(url="https://huge.example/", text="x" * 600_000),
    ]
    with (
        MockProvider("brave", [Hit(url="https://a.example")]) as brave,
        MockProvider("tavily", pages) as tavily,
    ):
        providers = {"brave": brave.settings, "tavily": tavily.settings}
        make_web(providers=providers, search={"strategy": "fuse"}).search(
            "tides", blocked_domains=["blocked.example"]
        )
    assert answers[0].texts == {"https://a.example": "The key [hidden]"}
