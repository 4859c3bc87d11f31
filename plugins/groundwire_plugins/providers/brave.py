"""Brave Search: https://api-dashboard.search.brave.com/documentation"""

import re
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import attrs

from groundwire import BadKey, BadRequest, NoCredit, ProviderError, Throttled
from groundwire.plugin import (
    Capabilities,
    Found,
    Hit,
    ProviderSettings,
    Query,
    dig,
    find_rows,
    html_to_text,
    parse_date,
    read_hits,
)
from groundwire_plugins.providers import filters, sections

if TYPE_CHECKING:
    import httpx

_LANGUAGES = {tag: tag for tag in filters.COMMON_LANGUAGES} | {"ja": "jp"}
_PERIODS: dict[int | None, str] = {1: "pd", 7: "pw", 31: "pm", 365: "py"}
_DECORATION = re.compile(r"</strong>|&#x27;|\w&amp;\w")
_NO_HIGHLIGHT = re.compile("<(?!/?strong>)")


@attrs.frozen(kw_only=True)
class BraveSettings(ProviderSettings):
    mode: Literal["web", "context"] = "web"
    """`context` gives passages from the pages instead of descriptions."""

    safesearch: Literal["off", "moderate", "strict"] | None = None
    extra_snippets: bool | None = None
    spellcheck: bool | None = None


class Brave(filters.Vendor[BraveSettings]):
    base_url = "https://api.search.brave.com"
    key_header = "X-Subscription-Token"
    languages, countries = _LANGUAGES, filters.COMMON_COUNTRIES
    capabilities = Capabilities(
        plain_text=True,
        max_count=20,
        freshness="days",
        allowed_domains=100,
        blocked_domains=100,
        language=True,
        location=True,
        max_query_chars=400,
        usd_per_call=0.005,
        rate_per_second=50,
    )
    errors: ClassVar = {
        "SUBSCRIPTION_TOKEN_INVALID": BadKey,
        "USAGE_LIMIT_EXCEEDED": NoCredit,
        "QUOTA_LIMITED": NoCredit,
        "RATE_LIMITED": Throttled,
        "OPTION_NOT_IN_PLAN": BadRequest,
    }

    def reduced(self, can: Capabilities, query: Query, refusal: BadRequest) -> Capabilities:
        """The domain lists are sent as Goggles, which not every plan has."""
        is_goggles = re.search("in the plan|in_plan|goggles", str(refusal), re.IGNORECASE)
        return attrs.evolve(can, allowed_domains=0, blocked_domains=0) if is_goggles else can

    def query_fits(self, text: str) -> bool:
        return super().query_fits(text) and len(text.split()) <= 50

    async def search(self, query: Query) -> Found:
        params = {
            "q": query.text,
            "count": query.count,
            "freshness": _PERIODS.get(query.freshness_days)
            or filters.date_range(query, self.context.clock(), "to"),
            "goggles": _goggle(query),
            "search_lang": _LANGUAGES.get(filters.language(query, _LANGUAGES) or ""),
            "country": filters.country(query),
        }
        return await (self._web(params) if self.settings.mode == "web" else self._context(params))

    async def _web(self, params: dict[str, Any]) -> Found:
        params |= {
            "result_filter": "web,news,infobox",
            "text_decorations": False,
            "safesearch": self.settings.safesearch,
            "extra_snippets": self.settings.extra_snippets,
            "spellcheck": self.settings.spellcheck,
        }
        body = await self.request("/res/v1/web/search", params=params)
        rows = find_rows(body, "web.results", or_only=["query", "mixed"])
        hits = sections.merged(
            _hits(rows),
            boxes=[hit for row in sections.rows_at(body, "infobox.results") for hit in _infobox(row)],
            news=_hits(sections.linked(sections.rows_at(body, "news.results"))),
        )
        altered = dig(body, "query.altered")
        notes = [f'The spelling was corrected to "{altered}".'] if altered else []
        return Found(hits, notes)

    async def _context(self, params: dict[str, Any]) -> Found:
        # This endpoint refuses parameters that only web search has.
        params["maximum_number_of_urls"] = params.pop("count")
        body = await self.request("/res/v1/llm/context", params=params)
        rows = find_rows(body, "grounding.generic", or_only=["sources"])
        sources = body["sources"] if isinstance(body.get("sources"), dict) else {}
        for row in rows:
            if isinstance(spellings := dig(sources.get(str(dig(row, "url"))), "age"), list):
                row["date"] = next(filter(parse_date, spellings), None)
        return Found(read_hits(rows, snippet="snippets", date="date"))

    def failure(self, reply: "httpx.Response", body: Any) -> ProviderError | None:
        # Each header lists one number for the second and one for the month. A limit of 0 is no limit.
        limits, remaining, resets = (
            [int(number) for number in re.findall(r"\d{1,12}", reply.headers.get(f"x-ratelimit-{name}", ""))]
            for name in ("limit", "remaining", "reset")
        )
        if limits and limits[0]:
            self.stated_rate = limits[0]
        failure = super().failure(reply, body)
        if isinstance(failure, Throttled):
            quota, used = dig(body, "error.meta.quota_limit"), dig(body, "error.meta.quota_current")
            if (isinstance(quota, int) and isinstance(used, int) and 0 < quota <= used) or (
                any(limits[1:2]) and remaining[1:2] == [0]
            ):
                return self.error(NoCredit, reply, body)
            if failure.retry_after is None and resets:
                failure.retry_after = resets[0]
        return failure


def _hits(rows: list[Any]) -> list[Hit]:
    for row in rows:
        # Extra snippets and the passages of `context` are text, and so are titles without highlights.
        if isinstance(description := dig(row, "description"), str):
            row["description"] = _undecorated(description)
        if isinstance(title := dig(row, "title"), str) and _DECORATION.search(title):
            row["title"] = _undecorated(title)
        if isinstance(extra := dig(row, "extra_snippets"), list):
            row["description"] = [row.get("description"), *extra]
    return read_hits(rows, snippet="description", date="page_age")


def _infobox(row: dict[str, Any]) -> list[Hit]:
    pairs = row["attributes"] if isinstance(row.get("attributes"), list) else []
    facts = [
        [html_to_text(cell).replace("\n", "; ") for cell in pair]
        for pair in pairs
        if isinstance(pair, list) and list(map(type, pair)) == [str, str]
    ]
    text = row.get("long_desc") or row.get("description")
    texts = [_undecorated(text)] if isinstance(text, str) else []
    return sections.box("Infobox", row.get("url"), row.get("title"), texts, facts)


def _undecorated(html: str) -> str:
    """Brave adds no tag but `<strong>`, so any other is the page's own text."""
    return html_to_text(_NO_HIGHLIGHT.sub("&lt;", html))


def _goggle(query: Query) -> str | None:
    rules = ["$discard"] if query.allowed_domains else []
    rules += [f"$site={domain}" for domain in query.allowed_domains]
    rules += [f"$discard,site={domain}" for domain in query.blocked_domains]
    return "\n".join(rules) or None
