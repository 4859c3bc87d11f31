"""You.com: https://you.com/docs/api-reference/search"""

from functools import partial
from typing import Literal

import attrs

from groundwire.plugin import Capabilities, Hit, ProviderSettings, Query, find_rows, read_hits
from groundwire_plugins.providers import filters, sections

_LANGUAGES = filters.COMMON_LANGUAGES | {"el"}

# Only pages that it crawls for the request are billed.
_CACHED_PAGES = {"extraction_mode": "full_page", "extraction_source": "cache"}


@attrs.frozen(kw_only=True)
class YouSettings(ProviderSettings):
    safesearch: Literal["off", "moderate", "strict"] | None = None


class You(filters.Vendor[YouSettings]):
    base_url = "https://ydc-index.io"
    key_header = "X-API-Key"
    languages, countries = _LANGUAGES, filters.COMMON_COUNTRIES
    capabilities = Capabilities(
        plain_text=True,
        page_text=True,
        max_count=50,
        freshness="days",
        allowed_domains=500,
        blocked_domains=500,
        both_domain_lists=False,
        language=True,
        location=True,
        usd_per_call=0.005,
        rate_per_second=10,
    )

    async def search(self, query: Query) -> list[Hit]:
        language = filters.language(query, _LANGUAGES)
        body = await self.post(
            "/v1/search",
            query=query.text,
            count=query.count,
            freshness=filters.date_range(query, self.context.clock(), "to"),
            language=language and language.upper(),
            country=filters.country(query),
            include_domains=query.allowed_domains or None,
            exclude_domains=query.blocked_domains or None,
            extraction=_CACHED_PAGES if query.page_text else None,
        )
        rows = find_rows(body, "results.web", or_only=["results", "metadata"])
        read = partial(
            read_hits, snippet=("snippets", "description"), date="page_age", text="contents.markdown"
        )
        return sections.merged(read(rows), news=read(sections.linked(sections.rows_at(body, "results.news"))))
