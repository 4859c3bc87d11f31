"""Linkup: https://docs.linkup.so"""

from typing import TYPE_CHECKING, Any, ClassVar, Literal

import attrs

from groundwire import NoCredit, ProviderError
from groundwire.plugin import Capabilities, Context, Hit, ProviderSettings, Query, dig, find_rows, read_hits
from groundwire_plugins.providers import filters

if TYPE_CHECKING:
    import httpx


@attrs.frozen(kw_only=True)
class LinkupSettings(ProviderSettings):
    depth: Literal["flash", "fast", "standard", "deep"] = "standard"


class Linkup(filters.Vendor[LinkupSettings]):
    base_url = "https://api.linkup.so"
    capabilities = Capabilities(
        plain_text=True,
        max_count=50,
        freshness="days",
        allowed_domains=50,
        blocked_domains=50,
        usd_per_call=0.005,
    )
    errors: ClassVar = {"INSUFFICIENT_FUNDS_CREDITS": NoCredit, "EXCEED_BUDGET_LIMIT": NoCredit}

    def __init__(self, context: Context[LinkupSettings]) -> None:
        super().__init__(context)
        if self.settings.depth == "deep":
            self.capabilities = attrs.evolve(self.capabilities, usd_per_call=0.05, timeout=60)

    async def search(self, query: Query) -> list[Hit]:
        body = await self.post(
            "/v1/search",
            q=query.text,
            outputType="searchResults",
            maxResults=query.count,
            fromDate=filters.since(query, self.context.clock()),
            includeDomains=query.allowed_domains or None,
            excludeDomains=query.blocked_domains or None,
        )
        rows = [] if _found_nothing(body) else find_rows(body, "results")
        return read_hits(
            [row for row in rows if dig(row, "type") != "image"],
            title="name",
            snippet="content",
            date="publishedAt",
        )

    def failure(self, reply: "httpx.Response", body: Any) -> ProviderError | None:
        return None if _found_nothing(body) else super().failure(reply, body)


def _found_nothing(body: Any) -> bool:
    """Linkup says so with a 400."""
    return bool(dig(body, "error.code") == "SEARCH_QUERY_NO_RESULT")
