"""Jina Reader: https://github.com/jina-ai/reader"""

import re
from typing import ClassVar

from groundwire import Document, NeedsBrowser, Outage
from groundwire.plugin import Context, Download, Fetcher, PageRequest, ServiceSettings, dig, parse_date

_USD_PER_TOKEN = 0.05 / 1e6
_USUAL_TOKENS = 10_000
_TARGET_STATUS = re.compile(r"^Target URL returned error (\d{3})", re.MULTILINE)


class Jina(Fetcher[ServiceSettings]):
    base_url = "https://r.jina.ai"
    third_party: ClassVar[bool] = True
    wait_field = "retryAfter"

    def __init__(self, context: Context[ServiceSettings]) -> None:
        super().__init__(context)
        keyed = self.settings.api_key is not None
        self.rate_per_second = (500 if keyed else 20) / 60
        self.usd_per_call = _USUAL_TOKENS * _USD_PER_TOKEN if keyed else 0.0

    async def fetch(self, request: PageRequest) -> Download:
        headers = {"X-Retain-Images": "none"}
        if self.settings.api_key:
            headers["Authorization"] = f"Bearer {self.settings.api_key}"
        if request.fresh:
            headers["X-No-Cache"] = "true"
        body = await self.request("/", json={"url": request.url}, headers=headers)
        if not isinstance(dig(body, "data"), dict):
            raise Outage("answered without a page; check its base_url and any proxy")
        content, title, url, warning, date = (
            value if isinstance(value := body["data"].get(name), str) else ""
            for name in ("content", "title", "url", "warning", "publishedTime")
        )
        # A site's error page or challenge comes back as a success, with a line in `warning`.
        if "captcha" in warning.lower():
            raise NeedsBrowser("A bot challenge came instead of the page.")
        failed = _TARGET_STATUS.search(warning)
        # For a page that states no date, Jina passes on its Last-Modified header.
        published_at = None if date.endswith(" GMT") else parse_date(date)
        tokens = dig(body, "data.usage.tokens")
        return Download(
            url=url or request.url,
            status=int(failed[1]) if failed else 200,
            document=Document(content=content, title=title, published_at=published_at),
            usd=tokens * _USD_PER_TOKEN if self.settings.api_key and isinstance(tokens, int) else None,
        )
