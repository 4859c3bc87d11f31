"""Baidu Qianfan's web search and agentic search: https://ai.baidu.com/ai-doc/AppBuilder/pmaxd1hvy"""

from typing import Any, ClassVar, Literal

import attrs

from groundwire import BadKey, BadRequest, NoCredit, Throttled
from groundwire.plugin import Capabilities, Context, Hit, ProviderSettings, Query, dig, find_rows, read_hits
from groundwire_plugins.providers import filters


@attrs.frozen(kw_only=True)
class BaiduSettings(ProviderSettings):
    mode: Literal["web", "agentic"] = "web"

    edition: Literal["standard", "lite"] | None = None
    """For web search."""


class Baidu(filters.Vendor[BaiduSettings]):
    base_url = "https://qianfan.baidubce.com"
    capabilities = Capabilities(
        plain_text=True,
        max_count=50,
        freshness="days",
        allowed_domains=100,
        max_query_chars=72,
        usd_per_call=0.005,  # CNY 0.036
        rate_per_second=3,
    )
    errors: ClassVar = {
        "216003": BadKey,
        "InvalidArgument": BadRequest,
        "RATE_LIMIT_SEARCH_QPS": Throttled,
        "QUOTA_USER_DAILY_FREE": NoCredit,
        "QUOTA_USER_DAILY_REQUEST": NoCredit,
        "BILLING_INSUFFICIENT_BALANCE": NoCredit,
    }

    def __init__(self, context: Context[BaiduSettings]) -> None:
        super().__init__(context)
        if self.settings.mode == "agentic":
            self.capabilities = attrs.evolve(
                self.capabilities, freshness=(), blocked_domains=150, page_text=True
            )

    def query_fits(self, text: str) -> bool:
        # A Chinese character counts twice, and Baidu cuts the excess without saying so.
        return sum(1 if character.isascii() else 2 for character in text) <= self.capabilities.max_query_chars

    async def search(self, query: Query) -> list[Hit]:
        return await (self._web(query) if self.settings.mode == "web" else self._agentic(query))

    async def _web(self, query: Query) -> list[Hit]:
        now = self.context.clock()
        start = filters.since(query, now, zone=filters.BEIJING)
        body = await self._post(
            "web_search",
            messages=[{"role": "user", "content": query.text}],
            search_source="baidu_search_v2",
            edition=self.settings.edition,
            resource_type_filter=[{"type": "web", "top_k": query.count}],
            search_filter={
                "match": {"site": query.allowed_domains or None},
                "range": start and {"page_time": {"gte": start, "lte": filters.today(now, filters.BEIJING)}},
            },
        )
        rows = find_rows(body, "references", or_only=["request_id"])
        pages = [row for row in rows if dig(row, "type") in (None, "web")]
        return read_hits(pages, snippet=("content", "snippet"), date="date", zone=filters.BEIJING)

    async def _agentic(self, query: Query) -> list[Hit]:
        body = await self._post(
            "agentic_search",
            query=query.text,
            count=query.count,
            include=query.allowed_domains or None,
            exclude=query.blocked_domains or None,
        )
        rows = find_rows(body, "web_page_result.web_pages", or_only=["request_id", "web_page_result"])
        return read_hits(
            rows,
            snippet=("snippet", "content"),
            date="publish_date",
            zone=filters.BEIJING,
            text="content" if query.page_text else "",
        )

    async def _post(self, endpoint: str, **fields: object) -> Any:
        return await self.request(f"/v2/ai_search/{endpoint}", json=fields)

    def is_error(self, body: Any) -> bool:
        return dig(body, "code") not in (None, "", 0, "0", 200, "200") or super().is_error(body)
