"""The page APIs of Tavily, Firecrawl and Exa. Each refuses a wrong key, an unknown field or a bad value."""

from base64 import b64encode
from typing import ClassVar

import attrs

from tests.support import providers_others, providers_vendors
from tests.support.providers_rules import Refusal, fields, flag, items, number, text

URL = text(r"https?://\S+")


@attrs.frozen
class Page:
    """What the service finds. Without a status the site does not answer, and bytes are a PDF."""

    url: str
    content: str | bytes = ""
    status: int | None = 200
    title: str = "Tides"
    date: str | None = None


class PageService:
    def answer(self, seen, page):
        """Return the status and the body."""
        try:
            self.accept(seen)
        except Refusal as refusal:
            return refusal.args[:2]
        return self.give(seen.json, page)


class Tavily(PageService, providers_vendors.Tavily):
    paths: ClassVar = {
        "/extract": fields(
            urls=items(20, URL),
            extract_depth=text("basic|advanced"),
            format=text("markdown|text"),
            timeout=number(1, 60),
        )
    }

    def knows(self, headers):
        is_keyless = headers.get("X-Tavily-Access-Mode") == "keyless" and "Authorization" not in headers
        return is_keyless or super().knows(headers)

    def read(self, sent):
        return sent["urls"]

    def give(self, sent, page):
        reply = {"results": [], "failed_results": [], "response_time": 0.4, "request_id": "1"}
        if page.status == 200:
            reply["results"] = [
                {"url": page.url, "title": page.title, "raw_content": page.content, "images": []}
            ]
        else:
            error = "404 page not found" if page.status == 404 else "Failed to fetch url"
            reply["failed_results"] = [{"url": sent["urls"][0], "error": error}]
        return 200, reply


class Firecrawl(PageService, providers_others.Firecrawl):
    paths: ClassVar = {
        "/v2/scrape": fields(
            url=URL,
            formats=items(9, text("markdown|html|rawHtml|links")),
            parsers=lambda value: value in ([], ["pdf"]),
            proxy=text("basic|stealth|enhanced|auto"),
            origin=text(".+"),
            **dict.fromkeys(("onlyMainContent", "skipTlsVerification", "removeBase64Images"), flag),
            **dict.fromkeys(("fastMode", "blockAds", "storeInCache", "mobile"), flag),
            maxAge=number(0, 10**12),
            timeout=number(1000, 300_000),
        )
    }

    def knows(self, headers):
        return "Authorization" not in headers or super().knows(headers)

    def read(self, sent):
        return sent["url"]

    def give(self, sent, page):
        if page.status is None:
            return 500, {"success": False, "code": "SCRAPE_SITE_ERROR", "error": "The URL failed to load."}
        content, charged = page.content, 5 if sent.get("proxy") == "enhanced" else 1
        if isinstance(content, bytes):
            content, charged = (
                (b64encode(content).decode(), 1) if sent.get("parsers") == [] else ("Parsed.", 99)
            )
        metadata = {
            "sourceURL": sent["url"],
            "url": page.url,
            "statusCode": page.status,
            "creditsUsed": charged,
        }
        metadata |= {"title": page.title, "publishedTime": page.date}
        return 200, {"success": True, "data": {"markdown": content, "metadata": metadata}}


class Exa(PageService, providers_others.Exa):
    paths: ClassVar = {"/contents": fields(urls=items(100, URL), text=flag, maxAgeHours=number(-1, 720))}

    def read(self, sent):
        return sent["urls"]

    def give(self, sent, page):
        asked = sent["urls"][0]
        if page.status != 200:
            tag = {404: "CRAWL_NOT_FOUND", None: "CRAWL_UNKNOWN_ERROR"}.get(
                page.status, f"CRAWL_HTTP_{page.status}"
            )
            status = {
                "id": asked,
                "status": "error",
                "error": {"tag": tag, "httpStatusCode": page.status or 500},
            }
            return 200, {"requestId": "1", "results": [], "statuses": [status], "costDollars": {"total": 0}}
        result = {"id": asked, "url": page.url, "title": page.title, "publishedDate": page.date}
        return 200, {
            "requestId": "1",
            "results": [result | ({"text": page.content} if sent.get("text") else {})],
            "statuses": [{"id": asked, "status": "success", "source": "cached"}],
            "costDollars": {"total": 0.001},
        }


SERVICES = {"tavily": Tavily, "firecrawl": Firecrawl, "exa": Exa}
