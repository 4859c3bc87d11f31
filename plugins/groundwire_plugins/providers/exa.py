"""Exa: https://exa.ai/docs/reference/search"""

from typing import ClassVar, Literal

import attrs

from groundwire import BadKey, BadRequest, NoCredit
from groundwire.plugin import (
    Capabilities,
    Context,
    Found,
    ProviderSettings,
    Query,
    SearchProvider,
    dig,
    find_rows,
    read_hits,
)
from groundwire_plugins.providers import filters, locales

_PRICES = {"lite": 0.004, "deep-lite": 0.012, "deep": 0.012, "deep-reasoning": 0.015}
_RESULTS_INCLUDED = 10
_USD_PER_FURTHER_RESULT = 0.001


@attrs.frozen(kw_only=True)
class ExaSettings(ProviderSettings):
    type: Literal["auto", "lite", "fast", "instant", "neural", "deep-lite", "deep", "deep-reasoning"] = "auto"
    category: str | None = None


class Exa(SearchProvider[ExaSettings]):
    Settings = ExaSettings
    base_url = "https://api.exa.ai"
    needs_key = True
    capabilities = Capabilities(
        max_count=100,
        freshness="days",
        allowed_domains=1200,
        blocked_domains=1200,
        both_domain_lists=False,
        location=True,
        usd_per_call=0.007,
        rate_per_second=10,
    )
    errors: ClassVar = {
        "INVALID_API_KEY": BadKey,
        "NO_MORE_CREDITS": NoCredit,
        "API_KEY_BUDGET_EXCEEDED": NoCredit,
        403: BadRequest,  # a feature outside the plan, or a query against Exa's policy
    }

    def __init__(self, context: Context[ExaSettings]) -> None:
        super().__init__(context)
        if self.settings.type.startswith("deep"):
            self.capabilities = attrs.evolve(self.capabilities, rate_per_second=5, timeout=60)

    def adapt(self, query: Query) -> Query:
        return locales.narrow(query)

    def price(self, query: Query) -> float:
        further = max(0, query.count - _RESULTS_INCLUDED)
        return _PRICES.get(self.settings.type, super().price(query)) + further * _USD_PER_FURTHER_RESULT

    async def search(self, query: Query) -> Found:
        body = await self.request(
            "/search",
            json={
                "query": query.text,
                "type": self.settings.type,
                "category": self.settings.category,
                "numResults": query.count,
                "contents": {"highlights": True},
                "startPublishedDate": filters.since(query, self.context.clock(), "%Y-%m-%dT%H:%M:%S.000Z"),
                "includeDomains": query.allowed_domains or None,
                "excludeDomains": query.blocked_domains or None,
                "userLocation": locales.country(query),
            },
            headers={"x-api-key": self.settings.api_key or ""},
        )
        rows = find_rows(body, "results", or_only=["requestId"])
        notices = body["notices"] if isinstance(body.get("notices"), list) else []
        cost = dig(body, "costDollars.total")
        return Found(
            read_hits(rows, snippet=("highlights", "text"), date="publishedDate"),
            notes=[note for notice in notices if isinstance(note := dig(notice, "message"), str)],
            usd=cost if isinstance(cost, int | float) and cost > 0 else None,
        )
