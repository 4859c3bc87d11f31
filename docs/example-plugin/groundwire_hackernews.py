from groundwire.plugin import Capabilities, SearchProvider, Spec, dig, find_rows, hookimpl, read_hits


class HackerNews(SearchProvider):
    base_url = "https://hn.algolia.com"
    capabilities = Capabilities(max_count=50, plain_text=True)

    async def search(self, query):
        params = {"query": query.text, "hitsPerPage": query.count, "tags": "story"}
        body = await self.request("/api/v1/search", params=params)
        links = [row for row in find_rows(body, "hits") if dig(row, "url")]
        return read_hits(links, snippet="story_text", date="created_at", html=["story_text"])


@hookimpl
def groundwire_search_providers():
    return [Spec("hackernews", HackerNews)]
