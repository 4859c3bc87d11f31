"""Exa: https://exa.ai/docs/reference/search"""

import re
from typing import Any, ClassVar, Literal

import attrs

from groundwire import BadKey, BadRequest, NoCredit
from groundwire.plugin import (
    Capabilities,
    Context,
    Found,
    ProviderSettings,
    Query,
    dig,
    find_rows,
    html_to_text,
    read_hits,
)
from groundwire_plugins.providers import filters

_PRICES = {"lite": 0.004, "deep-lite": 0.012, "deep": 0.012, "deep-reasoning": 0.015}
_RESULTS_INCLUDED = 10
_USD_PER_FURTHER_RESULT = 0.001
_UNDATED = "Exa leaves out pages without a date; search without freshness_days to see them too."

# Exa leaves some of a page's character references in its Markdown. In code they are meant. A highlight may
# be code without its fence, so there the references that code is likely to spell stay as well.
_CODE = r"```.*?(?:```|\Z)|`[^`\n]*+`"
_REFERENCE_IN_TEXT = re.compile(rf"{_CODE}|(&#?\w+;)", re.S)
_REFERENCE_IN_HIGHLIGHT = re.compile(rf"{_CODE}|(&#\w+;(?=\w)|(?<=\w)&#\w+;)", re.S)
_PAGE_AS_HTML = re.compile(r"<(?:div|p|h[1-6]|section|article|main)>.*</(?:div|p)>", re.S)
_MOST_READ = 20_000


@attrs.frozen(kw_only=True)
class ExaSettings(ProviderSettings):
    type: Literal["auto", "lite", "fast", "instant", "neural", "deep-lite", "deep", "deep-reasoning"] = "auto"
    category: str | None = None


class Exa(filters.Vendor[ExaSettings]):
    base_url = "https://api.exa.ai"
    key_header = "x-api-key"
    capabilities = Capabilities(
        plain_text=True,
        page_text=True,
        max_count=100,
        freshness="days",
        allowed_domains=1200,
        blocked_domains=1200,
        both_domain_lists=False,
        location=True,
        usd_per_call=0.007,
        rate_per_second=10,
    )
    errors: ClassVar = {
        "INVALID_API_KEY": BadKey,
        "NO_MORE_CREDITS": NoCredit,
        "API_KEY_BUDGET_EXCEEDED": NoCredit,
        403: BadRequest,  # a feature outside the plan, or a query against Exa's policy
    }

    def __init__(self, context: Context[ExaSettings]) -> None:
        super().__init__(context)
        if self.settings.type.startswith("deep"):
            self.capabilities = attrs.evolve(self.capabilities, rate_per_second=5, timeout=60)
        if self.settings.category in ("company", "people"):
            self.capabilities = attrs.evolve(self.capabilities, freshness=(), blocked_domains=0)

    def adapt(self, query: Query) -> Query:
        is_linkedin = all(f".{domain}".endswith(".linkedin.com") for domain in query.allowed_domains)
        if self.settings.category == "people" and not is_linkedin:
            query = attrs.evolve(query, allowed_domains=())
        return super().adapt(query)

    def price(self, query: Query) -> float:
        further = max(0, query.count - _RESULTS_INCLUDED)
        return _PRICES.get(self.settings.type, super().price(query)) + further * _USD_PER_FURTHER_RESULT

    async def search(self, query: Query) -> Found:
        with_text = query.page_text and query.count <= _RESULTS_INCLUDED  # Further pages are billed.
        body = await self.post(
            "/search",
            query=query.text,
            numResults=query.count,
            contents={"highlights": True, "text": with_text or None},
            startPublishedDate=filters.since(query, self.context.clock(), "%Y-%m-%dT%H:%M:%S.000Z"),
            includeDomains=query.allowed_domains or None,
            excludeDomains=query.blocked_domains or None,
            userLocation=filters.country(query),
        )
        rows = find_rows(body, "results", or_only=["requestId"])
        for row in rows:
            if isinstance(row, dict):
                row["snippet"] = _passages(row)
                row["text"] = page_text(row, None) if with_text else None
        notes = filters.messages(body.get("notices"))
        cost = dig(body, "costDollars.total")
        return Found(
            read_hits(rows, date="publishedDate", text="text"),
            notes=[_UNDATED, *notes] if query.freshness_days else notes,
            usd=cost if isinstance(cost, int | float) and cost > 0 else None,
            warnings=filters.messages(body.get("warnings")),
        )


def _passages(row: dict[str, Any]) -> list[str]:
    """Return a hit's highlights, or else the start of its text."""
    highlights = row.get("highlights")
    given = highlights if isinstance(highlights, list) else [highlights]
    if parts := [part for part in given if isinstance(part, str) and part.strip()]:
        return [_decoded(part, _REFERENCE_IN_HIGHLIGHT) for part in parts]
    return [page_text(row, _MOST_READ)]


def page_text(row: dict[str, Any], longest: int | None = None) -> str:
    """Return the text of a result, as Markdown."""
    text = row["text"][:longest] if isinstance(row.get("text"), str) else ""
    return html_to_text(text) if _PAGE_AS_HTML.match(text) else _decoded(text, _REFERENCE_IN_TEXT)


def _decoded(markdown: str, references: re.Pattern[str]) -> str:
    if "&" not in markdown:
        return markdown
    return references.sub(lambda found: html_to_text(found[1]) if found[1] else found[0], markdown)
