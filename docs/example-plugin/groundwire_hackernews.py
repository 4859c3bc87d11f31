from typing import Literal

import attrs

from groundwire.plugin import (
    Capabilities,
    ProviderSettings,
    SearchProvider,
    Spec,
    dig,
    find_rows,
    hookimpl,
    read_hits,
)


@attrs.frozen(kw_only=True)
class HackerNewsSettings(ProviderSettings):
    order: Literal["relevance", "date"] = "relevance"
    min_points: int = attrs.field(default=0, validator=attrs.validators.ge(0))


class HackerNews(SearchProvider):
    Settings = HackerNewsSettings
    base_url = "https://hn.algolia.com"
    capabilities = Capabilities(max_count=50, plain_text=True)

    async def search(self, query):
        path = "/api/v1/search_by_date" if self.settings.order == "date" else "/api/v1/search"
        params = {"query": query.text, "hitsPerPage": query.count, "tags": "story"}
        if self.settings.min_points:
            params["numericFilters"] = f"points>={self.settings.min_points}"
        body = await self.request(path, params=params)
        links = [row for row in find_rows(body, "hits") if dig(row, "url")]
        return read_hits(links, snippet="story_text", date="created_at", html=["story_text"])


@hookimpl
def groundwire_search_providers():
    return [Spec("hackernews", HackerNews, env={"min_points": ("HN_MIN_POINTS",)}, automatic=False)]
