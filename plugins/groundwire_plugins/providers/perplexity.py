"""Perplexity Search: https://docs.perplexity.ai/docs/search/quickstart"""

from typing import ClassVar, Literal

import attrs

from groundwire import NoCredit
from groundwire.plugin import Capabilities, Hit, ProviderSettings, Query, find_rows, read_hits
from groundwire_plugins.providers import filters


@attrs.frozen(kw_only=True)
class PerplexitySettings(ProviderSettings):
    search_type: Literal["web", "fast"] | None = None
    search_mode: Literal["web", "academic", "sec"] | None = None
    search_context_size: Literal["low", "medium", "high"] | None = None


class Perplexity(filters.Vendor[PerplexitySettings]):
    base_url = "https://api.perplexity.ai"
    capabilities = Capabilities(
        plain_text=True,
        max_count=20,
        freshness="days",
        allowed_domains=20,
        blocked_domains=20,
        both_domain_lists=False,
        language=True,
        location=True,
        usd_per_call=0.005,
        rate_per_second=50,
    )
    errors: ClassVar = {"insufficient_quota": NoCredit}

    def price(self, query: Query) -> float:
        return 0.001 if self.settings.search_type == "fast" else super().price(query)

    async def search(self, query: Query) -> list[Hit]:
        language = filters.language(query)
        domains = query.allowed_domains or [f"-{domain}" for domain in query.blocked_domains]
        body = await self.post(
            "/search",
            query=query.text,
            max_results=query.count,
            search_after_date_filter=filters.since(query, self.context.clock(), "%m/%d/%Y"),
            search_domain_filter=domains or None,
            search_language_filter=language and [language],
            country=filters.country(query),
        )
        # The schema gives one flat list, and the prose a list for each query.
        groups = find_rows(body, "results", or_only=["id"])
        rows = [row for group in groups for row in (group if isinstance(group, list) else [group])]
        return read_hits(rows, date="date")
