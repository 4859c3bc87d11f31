"""Firecrawl: https://docs.firecrawl.dev/api-reference/endpoint/search"""

from math import ceil
from typing import Any, ClassVar, Literal

import attrs

from groundwire import BadRequest
from groundwire.plugin import Capabilities, Found, ProviderSettings, Query, dig, find_rows, read_hits
from groundwire_plugins.providers import filters


@attrs.frozen(kw_only=True)
class FirecrawlSettings(ProviderSettings):
    categories: tuple[Literal["research", "pdf", "developer", "gov"], ...] = ()


class Firecrawl(filters.Vendor[FirecrawlSettings]):
    base_url = "https://api.firecrawl.dev"
    takes_cities = True
    capabilities = Capabilities(
        plain_text=True,
        max_count=100,
        freshness=filters.WINDOWS,
        allowed_domains=20,
        blocked_domains=20,
        both_domain_lists=False,
        location=True,
        max_query_chars=500,
        usd_per_call=0.0076,  # two credits on the dearest plan
    )
    errors: ClassVar = {403: BadRequest}  # a site that it does not support

    def price(self, query: Query) -> float:
        return super().price(query) * ceil(query.count / 10)

    async def search(self, query: Query) -> Found:
        body = await self.post(
            "/v2/search",
            query=query.text,
            limit=query.count,
            categories=[{"type": category} for category in self.settings.categories] or None,
            tbs=filters.window_letter(query, "qdr:"),
            country=filters.country(query),
            location=filters.place(query),
            includeDomains=query.allowed_domains or None,
            excludeDomains=query.blocked_domains or None,
        )
        hits = read_hits(find_rows(body, "data.web", or_only=["success"]), snippet="description")
        return Found(hits, filters.messages(body.get("warning")))

    def is_error(self, body: Any) -> bool:
        return dig(body, "success") is False or super().is_error(body)
