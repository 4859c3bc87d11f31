"""Firecrawl Scrape: https://docs.firecrawl.dev/api-reference/endpoint/scrape"""

from base64 import b64decode
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import attrs

from groundwire import Document, Outage, ProviderError, UnsupportedContent
from groundwire.plugin import Context, Download, PageRequest, ServiceSettings, dig, parse_date
from groundwire_plugins.fetchers.services import PageService, text_at, unless_wall
from groundwire_plugins.providers import firecrawl as search

if TYPE_CHECKING:
    import httpx

_USD_PER_CREDIT = search.Firecrawl.capabilities.usd_per_call / 2
_CREDITS_FOR_STEALTH = 5
_MAX_AGE_MS = 3_600_000  # Its default is two days, on top of the time in our cache.
_PDF_IN_BASE64 = "JVBERi"
_OF_THE_PAGE = {
    "SCRAPE_DNS_RESOLUTION_ERROR": "the name could not be resolved",
    "SCRAPE_SSL_ERROR": "the site's certificate is not trusted",
    "SCRAPE_SITE_ERROR": "the site did not answer",
    "SCRAPE_TIMEOUT": "the site took too long",
    "SCRAPE_ALL_ENGINES_FAILED": "the site is down or keeps it out",
    "SCRAPE_PDF_ANTIBOT_ERROR": "the site keeps it out",
    "SCRAPE_DOCUMENT_ANTIBOT_ERROR": "the site keeps it out",
    "SCRAPE_PDF_PREFETCH_FAILED": "the file did not download",
    "SCRAPE_DOCUMENT_PREFETCH_FAILED": "the file did not download",
}


@attrs.frozen(kw_only=True)
class FirecrawlScrapeSettings(ServiceSettings):
    proxy: Literal["basic", "auto", "enhanced"] = "basic"


class FirecrawlScrape(PageService[FirecrawlScrapeSettings]):
    base_url = search.Firecrawl.base_url
    key_header = "Authorization"
    errors: ClassVar = search.Firecrawl.errors

    def __init__(self, context: Context[FirecrawlScrapeSettings]) -> None:
        super().__init__(context)
        self._usd_per_credit = _USD_PER_CREDIT if self.settings.api_key else 0.0
        self.usd_per_call = self._usd_per_credit * (
            1 if self.settings.proxy == "basic" else _CREDITS_FOR_STEALTH
        )

    async def fetch(self, request: PageRequest) -> Download:
        sent = {
            "url": request.url,
            "formats": ["markdown"],
            "parsers": [],  # A PDF then comes whole for one credit, not for one a page.
            "proxy": self.settings.proxy,
            "skipTlsVerification": False,
            "maxAge": 0 if request.fresh else _MAX_AGE_MS,
            "timeout": min(max(1000, int(request.seconds * 900)), 300_000),
        }
        body = await self.request("/v2/scrape", json=sent)
        if why := _OF_THE_PAGE.get(code := text_at(body, "code")):
            raise self.no_page(why)
        if code == "SCRAPE_UNSUPPORTED_FILE_ERROR":
            raise UnsupportedContent(f"{self.context.name} cannot read this kind of file.")
        if not isinstance(dig(body, "data"), dict):
            raise Outage("answered without a page; check its base_url and any proxy")
        content, about = text_at(body, "data.markdown"), dig(body, "data.metadata")
        status, charged = dig(about, "statusCode"), dig(about, "creditsUsed")
        download = Download(
            url=text_at(about, "url") or text_at(about, "sourceURL") or request.url,
            # A 304 is its browser's own affair.
            status=status if isinstance(status, int) and status >= 400 else 200,
            usd=charged * self._usd_per_credit if isinstance(charged, int) and charged >= 0 else None,
        )
        if content.startswith(_PDF_IN_BASE64):
            return attrs.evolve(
                download, body=b64decode(content), headers={"content-type": "application/pdf"}
            )
        date = parse_date(text_at(about, "publishedTime") or text_at(about, "article:published_time"))
        document = Document(content=content, title=text_at(about, "title"), published_at=date)
        return await unless_wall(attrs.evolve(download, document=document))

    def failure(self, reply: "httpx.Response", body: Any) -> ProviderError | None:
        """What concerns one page comes as a 200, a 408 or a 500, and is no outage."""
        is_of_the_page = text_at(body, "code") in (*_OF_THE_PAGE, "SCRAPE_UNSUPPORTED_FILE_ERROR")
        return None if is_of_the_page else super().failure(reply, body)
