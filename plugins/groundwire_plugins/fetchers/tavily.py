"""Tavily Extract: https://docs.tavily.com/documentation/api-reference/endpoint/extract"""

import re
from typing import Any, ClassVar, Literal

import attrs

from groundwire import Document, ProviderError
from groundwire.plugin import Context, Download, PageRequest, ServiceSettings, dig, find_rows
from groundwire_plugins.fetchers.services import PageService, text_at, unless_wall
from groundwire_plugins.providers import tavily as search

_PAGES_A_CREDIT = 5
_STATUS = re.compile(r"(?:^|HTTP |status(?: code)?:? )([45]\d\d)\b", re.IGNORECASE)


@attrs.frozen(kw_only=True)
class TavilyExtractSettings(ServiceSettings):
    extract_depth: Literal["basic", "advanced"] = "basic"


class TavilyExtract(PageService[TavilyExtractSettings]):
    base_url = search.Tavily.base_url
    key_header = "Authorization"
    errors: ClassVar = search.Tavily.errors
    wait_field = search.Tavily.wait_field

    def __init__(self, context: Context[TavilyExtractSettings]) -> None:
        super().__init__(context)
        if self.settings.api_key:
            listed = search.Tavily.capabilities
            charged = 2 if self.settings.extract_depth == "advanced" else 1
            self.usd_per_call = charged * listed.usd_per_call / _PAGES_A_CREDIT
            self.rate_per_second = listed.rate_per_second

    async def fetch(self, request: PageRequest) -> Download:
        sent = {"urls": [request.url], "extract_depth": self.settings.extract_depth, "format": "markdown"}
        headers = {} if self.settings.api_key else search.KeylessTavily.headers
        body = await self.request("/extract", json=sent, headers=headers)
        for row in find_rows(body, "results", or_only=["failed_results"]):
            document = Document(content=text_at(row, "raw_content"), title=text_at(row, "title"))
            return await unless_wall(Download(url=text_at(row, "url") or request.url, document=document))
        # A failure is free, and is told only in words, such as "404 page not found".
        failures = dig(body, "failed_results")
        said = text_at(failures[0], "error") if isinstance(failures, list) and failures else ""
        if status := _STATUS.search(said):
            return Download(url=request.url, status=int(status[1]), usd=0)
        raise self.no_page("the site took too long" if re.search("(?i)time(d )?out", said) else "")

    def error_kind(self, status: int, body: Any) -> type[ProviderError]:
        return search.keyless_cap(body) or super().error_kind(status, body)
