"""Exa Contents: https://exa.ai/docs/reference/get-contents"""

import re
from typing import ClassVar

from groundwire import Document
from groundwire.plugin import Download, PageRequest, ServiceSettings, dig, find_rows, parse_date
from groundwire_plugins.fetchers.services import PageService, text_at, unless_wall
from groundwire_plugins.providers import exa as search

_MAX_AGE_HOURS = 1  # By default its index's copy serves, however old.
_STATUSES = {"CRAWL_NOT_FOUND": 404, "SOURCE_NOT_AVAILABLE": 403}
_SITES_STATUS = re.compile(r"CRAWL_HTTP_([45]\d\d)")
_STORED = "The page could not be loaded anew, so this is Exa's stored copy, which may be old."


class ExaContents(PageService[ServiceSettings]):
    base_url = search.Exa.base_url
    needs_key = True
    key_header = search.Exa.key_header
    errors: ClassVar = search.Exa.errors
    usd_per_call = 0.001
    rate_per_second = 100

    async def fetch(self, request: PageRequest) -> Download:
        sent = {"urls": [request.url], "text": True, "maxAgeHours": 0 if request.fresh else _MAX_AGE_HOURS}
        body = await self.request("/contents", json=sent)
        rows, statuses = find_rows(body, "results", or_only=["statuses"]), dig(body, "statuses")
        outcome = statuses[0] if isinstance(statuses, list) and statuses else None
        cost = dig(body, "costDollars.total")
        usd = cost if isinstance(cost, int | float) and cost >= 0 else None
        if rows and isinstance(row := rows[0], dict) and (content := search.page_text(row)):
            is_stored = dig(outcome, "error") or (request.fresh and dig(outcome, "source") == "cached")
            document = Document(
                content=content,
                title=text_at(row, "title"),
                published_at=parse_date(text_at(row, "publishedDate")),
                note=_STORED if is_stored else None,
            )
            return await unless_wall(
                Download(url=text_at(row, "url") or request.url, document=document, usd=usd)
            )
        # Beside the other tags, `httpStatusCode` is Exa's own 500 or 504.
        tag = text_at(outcome, "error.tag")
        if status := int(found[1]) if (found := _SITES_STATUS.fullmatch(tag)) else _STATUSES.get(tag):
            return Download(url=request.url, status=status, usd=usd or 0)
        raise self.no_page("the site took too long" if "TIMEOUT" in tag else "")
