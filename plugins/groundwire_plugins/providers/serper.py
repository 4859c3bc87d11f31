"""Serper, which gives Google's results: https://serper.dev"""

import re
from datetime import timedelta
from typing import Any

import attrs

from groundwire import BadRequest, NoCredit, ProviderError
from groundwire.plugin import (
    Capabilities,
    Found,
    Hit,
    ProviderSettings,
    Query,
    dig,
    find_rows,
    parse_date,
    read_hits,
)
from groundwire_plugins.providers import filters, sections

_AGE = re.compile(r"(\d{1,3}) (day|week|month|year)s? ago")
_FEWEST_DAYS = {"day": 1, "week": 7, "month": 28, "year": 365}


@attrs.frozen(kw_only=True)
class SerperSettings(ProviderSettings):
    autocorrect: bool | None = None


class Serper(filters.Vendor[SerperSettings]):
    base_url = "https://google.serper.dev"
    key_header = "X-API-KEY"
    takes_cities = True
    capabilities = Capabilities(
        plain_text=True,
        max_count=100,
        freshness=filters.WINDOWS,
        allowed_domains=5,  # Google reads only so many words, and each operator is one
        blocked_domains=5,
        paths=True,
        language=True,
        location=True,
        max_query_chars=1000,
        usd_per_call=0.001,
        rate_per_second=50,
    )

    def price(self, query: Query) -> float:
        return super().price(query) * (2 if query.count > 10 else 1)

    async def search(self, query: Query) -> Found:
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
        news = sections.linked(sections.rows_at(body, "topStories"), "link")
        hits = sections.merged(
            _hits(rows),
            answers=[hit for row in sections.rows_at(body, "answerBox") for hit in _answer(row)],
            boxes=[hit for row in sections.rows_at(body, "knowledgeGraph") for hit in _panel(row)],
            news=_hits(news),
        )
        altered = dig(body, "searchInformation.showingResultsFor")
        return Found(hits, [f'The spelling was corrected to "{altered}".'] if altered else [])

    def reduced(self, can: Capabilities, query: Query, refusal: BadRequest) -> Capabilities:
        """Some free accounts are refused operators only beside more than ten hits, and some always."""
        if "not allowed for free accounts" not in str(refusal).lower():
            return can
        if query.count > 10:
            return attrs.evolve(can, max_count=10)
        return attrs.evolve(self.capabilities, allowed_domains=0, blocked_domains=0)

    def error_kind(self, status: int, body: Any) -> type[ProviderError]:
        if "not enough credits" in str(dig(body, "message")).lower():
            return NoCredit
        return super().error_kind(status, body)


def _hits(rows: list[Any]) -> list[Hit]:
    ages = {str(row.get("link")): age for row in rows if (age := _min_age(row))}
    hits = read_hits(rows, url="link", date="date")
    return [attrs.evolve(hit, min_age=ages[hit.url]) if hit.url in ages else hit for hit in hits]


def _min_age(row: Any) -> timedelta | None:
    age = _AGE.fullmatch(str(dig(row, "date")))
    return timedelta(days=int(age[1]) * _FEWEST_DAYS[age[2]]) if age else None


def _answer(row: dict[str, Any]) -> list[Hit]:
    listed = row["list"] if isinstance(row.get("list"), list) else []
    texts = [row.get("answer"), row.get("snippet"), *listed]
    hits = sections.box("Answer box", row.get("link") or row.get("sourceLink"), row.get("title"), texts)
    return [
        attrs.evolve(hit, published_at=parse_date(row.get("date")), min_age=_min_age(row)) for hit in hits
    ]


def _panel(row: dict[str, Any]) -> list[Hit]:
    """Its `website` is the subject's own, and not where the text is from."""
    facts = row["attributes"].items() if isinstance(row.get("attributes"), dict) else ()
    texts = [row.get("type"), row.get("description")]
    return sections.box("Knowledge panel", row.get("descriptionLink"), row.get("title"), texts, facts)
