"""Parallel: https://docs.parallel.ai/search/search-quickstart"""

from typing import Literal

import attrs

from groundwire.plugin import Capabilities, Found, ProviderSettings, Query, find_rows, read_hits
from groundwire_plugins.providers import filters


@attrs.frozen(kw_only=True)
class ParallelSettings(ProviderSettings):
    mode: Literal["turbo", "fast", "basic", "advanced"] | None = None
    max_chars_total: int | None = None


class Parallel(filters.Vendor[ParallelSettings]):
    base_url = "https://api.parallel.ai"
    key_header = "x-api-key"
    capabilities = Capabilities(
        plain_text=True,
        max_count=20,
        freshness="days",
        allowed_domains=200,
        blocked_domains=200,
        both_domain_lists=False,
        location=True,
        max_query_chars=200,
        usd_per_call=0.005,
        rate_per_second=600 / 60,
        burst=60,
    )

    def price(self, query: Query) -> float:
        first_ten = 0.001 if self.settings.mode in ("turbo", "fast") else super().price(query)
        return first_ten + max(0, query.count - 10) * 0.001

    async def search(self, query: Query) -> Found:
        body = await self.post(
            "/v1/search",
            search_queries=[query.text],
            advanced_settings={
                "max_results": query.count,
                "location": filters.country(query),
                "source_policy": {
                    "after_date": filters.since(query, self.context.clock()),
                    "include_domains": query.allowed_domains or None,
                    "exclude_domains": query.blocked_domains or None,
                },
            },
        )
        rows = find_rows(body, "results", or_only=["search_id"])
        hits = read_hits(rows, snippet="excerpts", date="publish_date")
        return Found(hits, filters.messages(body.get("warnings")))
