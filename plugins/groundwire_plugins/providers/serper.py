"""Serper, which gives Google's results: https://serper.dev"""

import re
from datetime import timedelta
from typing import Any

import attrs

from groundwire import NoCredit, ProviderError
from groundwire.plugin import Capabilities, Hit, ProviderSettings, Query, dig, find_rows, read_hits
from groundwire_plugins.providers import filters

_AGE = re.compile(r"(\d{1,3}) (day|week|month|year)s? ago")
_FEWEST_DAYS = {"day": 1, "week": 7, "month": 28, "year": 365}


@attrs.frozen(kw_only=True)
class SerperSettings(ProviderSettings):
    autocorrect: bool | None = None


class Serper(filters.Vendor[SerperSettings]):
    Settings = SerperSettings
    base_url = "https://google.serper.dev"
    key_header = "X-API-KEY"
    takes_cities = True
    capabilities = Capabilities(
        plain_text=True,
        max_count=100,
        freshness=filters.WINDOWS,
        allowed_domains=5,  # Google reads only so many words, and each operator is one
        blocked_domains=5,
        language=True,
        location=True,
        max_query_chars=1000,
        usd_per_call=0.001,
        rate_per_second=50,
    )

    def price(self, query: Query) -> float:
        return super().price(query) * (2 if query.count > 10 else 1)

    async def search(self, query: Query) -> list[Hit]:
        country = filters.country(query)
        body = await self.post(
            "/search",
            q=filters.with_sites(query.text, query),
            num=query.count,
            tbs=filters.window_letter(query, "qdr:"),
            hl=filters.chinese_by_region(query) or filters.language(query),
            gl=country and country.lower(),
            location=filters.place(query),
        )
        rows = find_rows(body, "organic", or_only=["searchParameters"])
        hits = read_hits(rows, url="link", date="date")
        if not query.freshness_days:
            return hits
        ages = {
            str(row.get("link")): timedelta(days=int(age[1]) * _FEWEST_DAYS[age[2]])
            for row in rows
            if (age := _AGE.fullmatch(str(dig(row, "date"))))
        }
        return [attrs.evolve(hit, min_age=ages.get(hit.url)) for hit in hits]

    def error_kind(self, status: int, body: Any) -> type[ProviderError]:
        if "not enough credits" in str(dig(body, "message")).lower():
            return NoCredit
        return super().error_kind(status, body)
