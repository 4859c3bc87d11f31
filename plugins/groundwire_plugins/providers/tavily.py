"""Tavily, with a key and without: https://docs.tavily.com/documentation/api-reference/endpoint/search"""

import re
from typing import Any, ClassVar, Literal

import attrs

from groundwire import BadKey, NoCredit, Outage, ProviderError, Throttled
from groundwire.plugin import (
    COUNTRY_NAMES,
    Capabilities,
    Context,
    Hit,
    ProviderSettings,
    Query,
    dig,
    find_rows,
    read_hits,
)
from groundwire_plugins.providers import filters


@attrs.frozen(kw_only=True)
class TavilySettings(ProviderSettings):
    search_depth: Literal["basic", "fast", "ultra-fast", "advanced"] | None = None
    topic: Literal["general", "news", "finance"] | None = None


class Tavily(filters.Vendor[TavilySettings]):
    base_url = "https://api.tavily.com"
    countries = COUNTRY_NAMES
    capabilities = Capabilities(
        plain_text=True,
        page_text=True,
        max_count=20,
        freshness="days",
        allowed_domains=300,
        blocked_domains=150,
        language=True,
        location=True,
        max_query_chars=1500,
        usd_per_call=0.008,
        rate_per_second=1000 / 60,
        burst=100,
    )
    errors: ClassVar = {432: NoCredit, 433: NoCredit, 434: Outage}
    wait_field = "error.retry_after_seconds"

    def __init__(self, context: Context[TavilySettings]) -> None:
        super().__init__(context)
        if self.settings.topic in ("news", "finance") or self.settings.search_depth in ("fast", "ultra-fast"):
            self.capabilities = attrs.evolve(self.capabilities, location=False)
        if self.settings.search_depth == "advanced":
            self.capabilities = attrs.evolve(
                self.capabilities, usd_per_call=2 * self.capabilities.usd_per_call
            )

    async def search(self, query: Query) -> list[Hit]:
        language = filters.chinese_by_region(query) or filters.language(query)
        body = await self.post(
            "/search",
            query=query.text,
            max_results=query.count,
            include_published_date=True,
            include_raw_content="markdown" if query.page_text else None,
            # Without filter_by_published_date, which would drop undated pages too.
            start_date=filters.since(query, self.context.clock()),
            include_domains=query.allowed_domains or None,
            exclude_domains=query.blocked_domains or None,
            language=language,
            filter_by_language=language and True,
            country=COUNTRY_NAMES.get(filters.country(query) or ""),
        )
        rows = find_rows(body, "results", or_only=["query", "response_time"])
        return read_hits(
            rows, snippet="content", date="published_date", text="raw_content" if query.page_text else ""
        )


class KeylessTavily(Tavily):
    needs_key = False
    key_header = None
    headers: ClassVar = {"X-Tavily-Access-Mode": "keyless"}
    capabilities = attrs.evolve(Tavily.capabilities, usd_per_call=0, rate_per_second=0)
    advice: ClassVar = dict.fromkeys(
        (BadKey, NoCredit, Throttled),
        "keyless use is limited, so set TAVILY_API_KEY or another provider's key",
    )

    def error_kind(self, status: int, body: Any) -> type[ProviderError]:
        return keyless_cap(body) or super().error_kind(status, body)


def keyless_cap(body: Any) -> type[ProviderError] | None:
    """Say which error it is, if one of the caps on keyless use was reached."""
    if re.search("cap_|daily|monthly", code := str(dig(body, "error.code"))):
        return Throttled if "hourly" in code or dig(body, Tavily.wait_field) else NoCredit
    return None
