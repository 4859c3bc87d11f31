"""What each search service accepts, refuses and answers."""

from email.utils import format_datetime
from typing import ClassVar

from tests.support import providers_others as others
from tests.support.providers_rules import (
    BAD_GATEWAY,
    DAY,
    KEY,
    Refusal,
    Vendor,
    domains,
    fields,
    flag,
    number,
    stamp,
    text,
)


def brave_error(status, code, detail, **meta):
    error = {"id": "e1", "status": status, "code": code, "detail": detail, "meta": meta}
    return status, {"type": "ErrorResponse", "error": error, "time": 1798761600}


class Brave(Vendor):
    method = "GET"
    credentials: ClassVar = {"X-Subscription-Token": KEY, "Accept": "application/json"}
    common: ClassVar = {
        "q": text(".{1,400}"),
        "freshness": text(f"p[dwmy]|{DAY}to{DAY}"),
        "country": text("AR|AU|AT|BE|BR|CA|CH|CN|DE|ES|FR|GB|IN|IT|JP|KR|NL|PT|SE|TW|US"),
        "search_lang": text("de|en|en-gb|es|fr|it|jp|ko|nb|nl|pt-br|pt-pt|ru|sv|zh-hans|zh-hant"),
        "goggles": text(r"(\$(discard|(discard,)?site=[a-z0-9.-]+)(\n|$))+"),
    }
    paths: ClassVar = {
        "/res/v1/web/search": fields(
            **common,
            count=text("[1-9]|1[0-9]|20"),
            result_filter=text("((web|news|infobox|videos|faq|discussions)(,|$))+"),
            safesearch=text("off|moderate|strict"),
            **dict.fromkeys(("text_decorations", "extra_snippets", "spellcheck"), text("true|false")),
        ),
        "/res/v1/llm/context": fields(**common, maximum_number_of_urls=text("[1-9]|[1-4][0-9]|50")),
    }
    errors: ClassVar = {
        "bad_key": [brave_error(422, "SUBSCRIPTION_TOKEN_INVALID", "The provided token is invalid.")],
        "no_credit": [
            brave_error(402, "USAGE_LIMIT_EXCEEDED", "Usage limit exceeded."),
            brave_error(429, "RATE_LIMITED", "Quota exceeded.", quota_limit=2000, quota_current=2000),
        ],
        "throttled": [
            brave_error(429, "RATE_LIMITED", "Rate limit exceeded.", quota_limit=2000, quota_current=7),
            brave_error(429, "RATE_LIMITED", "Rate limit exceeded.", quota_limit=0, quota_current=7),
        ],
        "bad_request": [brave_error(422, "VALIDATION", "Unable to validate request parameter(s).")],
        "outage": [BAD_GATEWAY],
    }

    def read(self, sent):
        self.require(len(sent["q"].split()) <= 50)
        return sent["q"], int(sent.get("count") or sent.get("maximum_number_of_urls", 20))

    def reply(self, seen, hits):
        if seen.path.endswith("context"):
            ages = {h.url: h.published_at and ["3 days ago", stamp(h, "%Y-%m-%d")] for h in hits}
            return {
                "grounding": {
                    "generic": [{"url": h.url, "title": h.title, "snippets": [h.snippet]} for h in hits]
                },
                "sources": {url: {"age": age} for url, age in ages.items()},
            }
        query = {"original": seen.query["q"], "bad_results": not hits}
        rows = [
            {"title": h.title, "url": h.url, "description": h.snippet, "page_age": stamp(h)} for h in hits
        ]
        return {
            "type": "search",
            "query": query,
            **({"web": {"results": rows}} if hits else {"mixed": {"main": []}}),
        }

    def rate_headers(self, rate):
        return {
            "X-RateLimit-Limit": f"{rate}, 2000",
            "X-RateLimit-Remaining": "0, 1900",
            "X-RateLimit-Reset": "1, 90000",
        }


class BraveWithoutGoggles(Brave):
    def read(self, sent):
        if "goggles" in sent:
            raise Refusal(
                *brave_error(400, "OPTION_NOT_IN_PLAN", "The option is not subscribed in the plan.")
            )
        return super().read(sent)


class Tavily(Vendor):
    paths: ClassVar = {
        "/search": fields(
            query=text(".{1,1500}"),
            max_results=number(0, 20),
            search_depth=text("basic|fast|ultra-fast|advanced"),
            topic=text("general|news|finance"),
            start_date=text(DAY),
            include_published_date=flag,
            include_raw_content=text("markdown|text"),
            filter_by_published_date=flag,
            include_domains=domains(300),
            exclude_domains=domains(150),
            country=text("[a-z ]{4,}"),
            language=text("[a-z]{2}(-[a-z]+)?"),
            filter_by_language=flag,
        )
    }
    errors: ClassVar = {
        "bad_key": [(401, {"detail": {"error": "Unauthorized: missing or invalid API key."}})],
        "no_credit": [
            (432, {"detail": {"error": "This request exceeds your plan's set usage limit."}}),
            (433, {"detail": {"error": "This request exceeds the pay-as-you-go limit."}}),
        ],
        "throttled": [(429, {"detail": {"error": "Too many requests."}})],
        "bad_request": [
            (400, {"detail": {"error": "Invalid parameter."}}),
            (422, {"detail": [{"loc": ["body", "query"], "msg": "Field required"}]}),
        ],
        "outage": [(500, {"detail": {"error": "Internal Server Error"}})],
    }

    def read(self, sent):
        self.require("country" not in sent or sent.get("topic", "general") == "general")
        if "country" in sent and sent.get("search_depth") in ("fast", "ultra-fast"):
            said = "Country parameter is not supported for fast or ultra-fast search_depth."
            raise Refusal(400, {"detail": {"error": said}})
        return sent["query"], sent.get("max_results", 5)

    def reply(self, seen, hits):
        rows = [{"title": h.title, "url": h.url, "content": h.snippet, "score": 0.5} for h in hits]
        for row, hit in zip(rows, hits, strict=True):
            row["raw_content"] = hit.text if seen.json.get("include_raw_content") else None
            if hit.published_at and seen.json.get("include_published_date"):
                row["published_date"] = format_datetime(hit.published_at).replace("+0000", "GMT")
        return {"query": seen.json["query"], "results": rows, "response_time": 0.4, "request_id": "r1"}


class KeylessTavily(Tavily):
    settings: ClassVar = {}
    credentials: ClassVar = {"X-Tavily-Access-Mode": "keyless", "Authorization": None}
    errors: ClassVar = {
        "throttled": [
            (
                429,
                {
                    "error": {
                        "code": "hourly_cap_reached",
                        "message": "Cap reached.",
                        "retry_after_seconds": 1800,
                    }
                },
            )
        ],
        "bad_request": Tavily.errors["bad_request"],
        "outage": Tavily.errors["outage"],
    }


class Searxng(Vendor):
    method = "GET"
    settings: ClassVar = {}
    credentials: ClassVar = {}
    paths: ClassVar = {
        "/search": fields(
            q=text(".+"),
            format=text("json"),
            pageno=text("[1-9][0-9]*"),
            time_range=text("day|week|month|year"),
            language=text("[a-z]{2,3}(-[a-zA-Z]{2})?"),
            categories=text(".+"),
            engines=text(".+"),
            safesearch=text("[012]"),
        )
    }
    errors: ClassVar = {
        "throttled": [(429, "Too Many Requests")],
        "bad_request": [(400, {"error": "Invalid value"}), (403, "<h1>Forbidden</h1>")],
        "outage": [
            (200, {"query": "q", "results": [], "unresponsive_engines": [["google", "Suspended: CAPTCHA"]]}),
            (500, {"error": "search error"}),
        ],
    }

    def read(self, sent):
        if any(word.startswith("!!") for word in sent["q"].split()):
            raise Refusal(302, "", {"Location": "/elsewhere"})
        self.require(sent["format"])
        return sent["q"], None

    def reply(self, seen, hits):
        rows = [
            {"url": h.url, "title": h.title, "content": h.snippet, "publishedDate": stamp(h)} for h in hits
        ]
        return {"query": seen.query["q"], "results": rows, "answers": [], "unresponsive_engines": []}


VENDORS = {
    "brave": Brave(),
    "tavily": Tavily(),
    "tavily-keyless": KeylessTavily(),
    "searxng": Searxng(),
    "perplexity": others.Perplexity(),
    "exa": others.Exa(),
    "baidu": others.Baidu(),
    "bocha": others.Bocha(),
    "serper": others.Serper(),
    "parallel": others.Parallel(),
    "linkup": others.Linkup(),
    "firecrawl": others.Firecrawl(),
    "you": others.You(),
    "ddgs": others.Ddgs(),
    "openai": others.OpenAI(),
    "azure": others.Azure(),
}
