"""Bocha: https://open.bochaai.com"""

import re
from typing import Any

import attrs

from groundwire import NoCredit, ProviderError
from groundwire.plugin import Capabilities, Hit, ProviderSettings, Query, dig, find_rows, read_hits
from groundwire_plugins.providers import filters

_ABOUT_MONEY = re.compile("money|quota|balance|余额|额度", re.IGNORECASE)


@attrs.frozen(kw_only=True)
class BochaSettings(ProviderSettings):
    summary: bool = True
    """Ask for each page's longer text, which costs no more."""


class Bocha(filters.Vendor[BochaSettings]):
    base_url = "https://api.bochaai.com"
    capabilities = Capabilities(
        plain_text=True,
        max_count=50,
        freshness="days",
        allowed_domains=100,
        blocked_domains=100,
        usd_per_call=0.005,  # CNY 0.036
    )

    async def search(self, query: Query) -> list[Hit]:
        body = await self.post(
            "/v1/web-search",
            query=query.text,
            count=query.count,
            freshness=filters.date_range(query, self.context.clock(), "..", filters.BEIJING),
            include="|".join(query.allowed_domains) or None,
            exclude="|".join(query.blocked_domains) or None,
        )
        rows = find_rows(body, "data.webPages.value", or_only=["log_id", "code"])
        for row in rows:
            # Despite its name and its Z, this is the time of publication, in Beijing.
            if isinstance(stamp := dig(row, "dateLastCrawled"), str) and not row.get("datePublished"):
                row["datePublished"] = stamp.removesuffix("Z")
        return read_hits(
            rows, title="name", snippet=("summary", "snippet"), date="datePublished", zone=filters.BEIJING
        )

    def is_error(self, body: Any) -> bool:
        return dig(body, "code") not in (None, 200, "200") or super().is_error(body)

    def error_kind(self, status: int, body: Any) -> type[ProviderError]:
        if re.fullmatch(r"[45]\d\d", code := str(dig(body, "code"))):
            status = int(code)
        if status == 403 and _ABOUT_MONEY.search(f"{dig(body, 'message')} {dig(body, 'msg')}"):
            return NoCredit
        return super().error_kind(status, body)
