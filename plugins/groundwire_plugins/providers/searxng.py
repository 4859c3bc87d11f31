"""A SearXNG instance of your own: https://docs.searxng.org/dev/search_api.html"""

import re
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import attrs

from groundwire import BadKey, BadRequest, ConfigError, Outage, ProviderError, Throttled
from groundwire.plugin import (
    Capabilities,
    Context,
    Found,
    Hit,
    ProviderSettings,
    Query,
    SearchProvider,
    find_rows,
    read_hits,
)
from groundwire_plugins.providers import filters, sections

if TYPE_CHECKING:
    import httpx

# A word that begins with one of these picks an engine, a language or a timeout, or redirects to another site.
_COMMAND = re.compile(r"(?<!\S)[!:<?]\S+")
_LANGUAGE = re.compile(r"([a-z]{2,3})(?:-([a-z]{2}))?(?![a-z])")


@attrs.frozen(kw_only=True)
class SearxngSettings(ProviderSettings):
    categories: tuple[str, ...] = ()
    engines: tuple[str, ...] = ()
    safesearch: Literal[0, 1, 2] | None = None

    site_operator: bool = True
    """Send the allowed domains as `site:`, which the general web engines understand."""


class Searxng(SearchProvider[SearxngSettings]):
    capabilities = Capabilities(
        plain_text=True, pages=3, freshness=filters.WINDOWS, allowed_domains=5, paths=True, language=True
    )
    advice: ClassVar = {
        BadKey: "put the login in its base_url, as in https://user:password@host",
        Throttled: "add this machine to pass_ip in the instance's limiter.toml",
    }

    def __init__(self, context: Context[SearxngSettings]) -> None:
        super().__init__(context)
        if not self.settings.base_url:
            raise ConfigError("searxng needs the address of an instance: set its base_url, or SEARXNG_URL.")
        if not self.settings.site_operator:
            self.capabilities = attrs.evolve(self.capabilities, allowed_domains=0)

    def adapt(self, query: Query) -> Query:
        return query if _language(query) else attrs.evolve(query, language=None)

    async def search(self, query: Query) -> Found:
        body = await self.request(
            "/search",
            params={
                "q": filters.with_sites(_COMMAND.sub(r'"\g<0>"', query.text), query),
                "format": "json",
                "pageno": query.page if query.page > 1 else None,
                "time_range": filters.window(query),
                "language": _language(query),
                "categories": ",".join(self.settings.categories) or None,
                "engines": ",".join(self.settings.engines) or None,
                "safesearch": self.settings.safesearch,
            },
            headers={"Accept-Language": "*"},  # the limiter takes a client without one for a bot
        )
        hits = sections.merged(
            read_hits(find_rows(body, "results"), snippet="content", date="publishedDate"),
            answers=[
                hit
                for row in sections.rows_at(body, "answers")
                for hit in sections.box("Answer box", row.get("url"), "", [row.get("answer")])
            ],
            boxes=[hit for row in sections.rows_at(body, "infoboxes") for hit in _infobox(row)],
        )
        silent = _unresponsive(body)
        if silent and not hits:
            raise Outage(f"found nothing while engines were failing ({silent}); wait, or enable others")
        notes = [f"Some engines did not answer: {silent}."] if silent else []
        if query.freshness_days and query.page == 1 and not hits:
            notes.append("Engines that cannot filter by date were not asked; try without freshness_days.")
        return Found(hits, notes)

    def failure(self, reply: "httpx.Response", body: Any) -> ProviderError | None:
        if reply.status_code == 403:
            return BadRequest("refused JSON (HTTP 403); add json to search.formats in its settings.yml")
        return super().failure(reply, body)


def _infobox(row: dict[str, Any]) -> list[Hit]:
    # The subject's official site is not where the text is from.
    links = [
        link.get("url")
        for link in sections.rows_at(row, "urls")
        if not link.get("official") and "official" not in str(link.get("title")).lower()
    ]
    source = next(filter(sections.is_page, [row.get("id"), row.get("url"), *links]), None)
    facts = [(fact.get("label"), fact.get("value")) for fact in sections.rows_at(row, "attributes")]
    return sections.box("Infobox", source, row.get("infobox"), [row.get("content")], facts)


def _language(query: Query) -> str | None:
    found = _LANGUAGE.match(filters.chinese_by_region(query) or query.language or "")
    return found and (f"{found[1]}-{found[2].upper()}" if found[2] else found[1])


def _unresponsive(body: dict[str, Any]) -> str:
    pairs = body.get("unresponsive_engines")
    engines = pairs if isinstance(pairs, list) else []
    return ", ".join(": ".join(map(str, e)) if isinstance(e, list) else str(e) for e in engines)[:200]
