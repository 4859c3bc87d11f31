"""The APIs of the remaining search services."""

from datetime import timedelta
from html import escape
from typing import ClassVar
from urllib.parse import quote

from tests.support.providers_rules import (
    BAD_GATEWAY,
    DAY,
    KEY,
    Refusal,
    Vendor,
    domains,
    fields,
    flag,
    items,
    number,
    stamp,
    text,
)

WORDS = text(".+")
COUNTRY = text("[A-Z]{2}")
QDR = text("qdr:[hdwmy]")


def nested(status, code, message, field="code"):
    return status, {"error": {field: code, "message": message}}


def in_beijing(hit, form):
    return hit.published_at and (hit.published_at + timedelta(hours=8)).strftime(form)


class Perplexity(Vendor):
    paths: ClassVar = {
        "/search": fields(
            query=lambda value: WORDS(value) and len(value.encode()) <= 8192,
            max_results=number(1, 20),
            search_type=text("web|fast|people"),
            search_mode=text("web|academic|sec"),
            search_context_size=text("low|medium|high"),
            search_after_date_filter=text(r"(0\d|1[012])/[0-3]\d/\d{4}"),
            search_domain_filter=domains(20),
            search_language_filter=items(20, text("[a-z]{2}")),
            country=COUNTRY,
        )
    }
    errors: ClassVar = {
        "bad_key": [nested(401, "invalid_api_key", "Invalid API key provided.", "type")],
        "no_credit": [
            nested(401, "insufficient_quota", "You exceeded your current quota.", "type"),
            nested(402, 402, "Payment required."),
        ],
        "throttled": [nested(429, "request_rate_limit_exceeded", "Rate limit exceeded.", "type")],
        "bad_request": [nested(400, "invalid_request", "Invalid request.", "type")],
        "outage": [BAD_GATEWAY],
    }

    def read(self, sent):
        self.require(len({domain[0] == "-" for domain in sent.get("search_domain_filter", ())}) < 2)
        return sent["query"], sent.get("max_results", 10)

    def reply(self, seen, hits):
        rows = [
            {"title": h.title, "url": h.url, "snippet": h.snippet, "date": stamp(h, "%Y-%m-%d")} for h in hits
        ]
        return {"id": "r1", "results": [row | {"last_updated": "2027-01-01"} for row in rows]}


class Exa(Vendor):
    credentials: ClassVar = {"x-api-key": KEY}
    paths: ClassVar = {
        "/search": fields(
            query=WORDS,
            type=text("lite|auto|deep|deep-lite|neural|fast|instant|deep-reasoning"),
            category=WORDS,
            numResults=number(1, 100),
            contents=fields(highlights=flag, text=flag),
            startPublishedDate=text(DAY + r"T\d\d:\d\d:\d\d(\.\d+)?Z"),
            includeDomains=domains(1200),
            excludeDomains=domains(1200),
            userLocation=COUNTRY,
        )
    }
    errors: ClassVar = {
        "bad_key": [(401, {"requestId": "r1", "error": "Invalid API key", "tag": "INVALID_API_KEY"})],
        "no_credit": [
            (402, {"requestId": "r1", "error": "No credits", "tag": "NO_MORE_CREDITS"}),
            (402, {"requestId": "r1", "error": "Over budget", "tag": "API_KEY_BUDGET_EXCEEDED"}),
        ],
        "throttled": [(429, {"error": "Rate limit exceeded"})],
        "bad_request": [
            (400, {"requestId": "r1", "error": "Invalid body", "tag": "INVALID_REQUEST_BODY"}),
            (403, {"requestId": "r1", "error": "Not enabled for this plan"}),
        ],
        "outage": [BAD_GATEWAY],
    }

    def read(self, sent):
        self.one_list_only(sent, "includeDomains", "excludeDomains")
        if sent.get("category") in ("company", "people"):
            self.require(not sent.keys() & {"startPublishedDate", "excludeDomains"})
        if sent.get("category") == "people":
            self.require(all(domain.endswith("linkedin.com") for domain in sent.get("includeDomains", ())))
        return sent["query"], sent.get("numResults", 10)

    def reply(self, seen, hits):
        rows = [
            {"id": "i", "url": h.url, "title": h.title, "publishedDate": stamp(h, "%Y-%m-%dT%H:%M:%S.000Z")}
            | ({"highlights": [h.snippet]} if "contents" in seen.json else {})
            | ({"text": h.text} if seen.json.get("contents", {}).get("text") else {})
            for h in hits
        ]
        return {"requestId": "r1", "results": rows}


class Baidu(Vendor):
    paths: ClassVar = {
        "/v2/ai_search/web_search": fields(
            messages=items(1, fields(role=text("user"), content=WORDS)),
            search_source=text("baidu_search_v2"),
            edition=text("standard|lite"),
            resource_type_filter=items(1, fields(type=text("web"), top_k=number(1, 50))),
            search_filter=fields(
                match=fields(site=domains(100)), range=fields(page_time=fields(gte=text(DAY), lte=text(DAY)))
            ),
        ),
        "/v2/ai_search/agentic_search": fields(
            query=WORDS, count=number(1, 50), include=domains(100), exclude=domains(150)
        ),
    }
    errors: ClassVar = {
        "bad_key": [(401, {"requestId": "r1", "code": 216003, "message": "Authentication error"})],
        "no_credit": [
            (429, {"request_id": "r1", "code": code, "message": "Limit reached"})
            for code in ("QUOTA_USER_DAILY_FREE", "QUOTA_USER_DAILY_REQUEST", "BILLING_INSUFFICIENT_BALANCE")
        ],
        "throttled": [(429, {"request_id": "r1", "code": "RATE_LIMIT_SEARCH_QPS", "message": "QPS limit"})],
        "bad_request": [(200, {"request_id": "r1", "code": "InvalidArgument", "message": "Bad argument"})],
        "outage": [BAD_GATEWAY, (200, {"request_id": "r1", "code": 500, "message": "Internal error"})],
    }

    def read(self, sent):
        if "query" in sent:
            return sent["query"], sent.get("count", 10)
        return sent["messages"][0]["content"], sent["resource_type_filter"][0]["top_k"]

    def reply(self, seen, hits):
        rows = [
            ({"url": h.url, "title": h.title}, h.snippet, in_beijing(h, "%Y-%m-%d %H:%M:%S")) for h in hits
        ]
        if "query" in seen.json:
            pages = [
                row | {"snippet": s, "content": h.text or "The page.", "publish_date": date}
                for (row, s, date), h in zip(rows, hits, strict=True)
            ]
            return {"request_id": "r1", "web_page_result": {"web_pages": pages}}
        pages = [row | {"type": "web", "content": s, "date": date} for row, s, date in rows]
        return {"request_id": "r1", **({"references": pages} if pages else {})}


class Bocha(Vendor):
    sites = text(r"[a-z0-9.-]+(\|[a-z0-9.-]+){0,99}")
    paths: ClassVar = {
        "/v1/web-search": fields(
            query=WORDS,
            count=number(1, 50),
            summary=flag,
            freshness=text(rf"noLimit|one(Day|Week|Month|Year)|{DAY}(\.\.{DAY})?"),
            include=sites,
            exclude=sites,
        )
    }
    errors: ClassVar = {
        "bad_key": [
            (401, {"code": "401", "message": "Invalid API KEY", "log_id": "x"}),
            (403, {"code": "403", "message": "Forbidden", "log_id": "x"}),
        ],
        "no_credit": [
            (403, {"code": "403", "message": "You do not have enough money or package quota", "log_id": "x"}),
            (200, {"code": 403, "msg": "余额不足", "log_id": "x"}),
        ],
        "throttled": [(429, {"code": "429", "message": "Request limit reached", "log_id": "x"})],
        "bad_request": [(400, {"code": "400", "message": "Missing parameter query", "log_id": "x"})],
        "outage": [BAD_GATEWAY, (200, {"code": 500, "msg": "error", "log_id": "x", "data": None})],
    }

    def read(self, sent):
        return sent["query"], sent.get("count", 10)

    def reply(self, seen, hits):
        rows = [
            {"name": h.title, "url": h.url, "snippet": h.snippet}
            | {"datePublished": in_beijing(h, "%Y-%m-%dT%H:%M:%S+08:00")}
            for h in hits
        ]
        return {
            "code": 200,
            "log_id": "x",
            "msg": None,
            "data": {"webPages": {"value": rows}} if rows else {},
        }


class Serper(Vendor):
    credentials: ClassVar = {"X-API-KEY": KEY}
    paths: ClassVar = {
        "/search": fields(
            q=WORDS,
            num=number(1, 100),
            gl=text("[a-z]{2}"),
            hl=text("[a-z]{2}(-[a-z]{2})?"),
            location=WORDS,
            tbs=QDR,
            autocorrect=flag,
        )
    }
    errors: ClassVar = {
        "bad_key": [(403, {"message": "Unauthorized.", "statusCode": 403})],
        "no_credit": [(400, {"message": "Not enough credits", "statusCode": 400})],
        "throttled": [(429, {"message": "Too many requests", "statusCode": 429})],
        "bad_request": [(400, {"message": "Missing query parameter", "statusCode": 400})],
        "outage": [BAD_GATEWAY],
    }

    def read(self, sent):
        return sent["q"], sent.get("num", 10)

    def reply(self, seen, hits):
        rows = [
            {"title": h.title, "link": h.url, "snippet": h.snippet, "date": stamp(h, "%b %d, %Y")}
            for h in hits
        ]
        return {"searchParameters": seen.json, "organic": rows}


class FreeSerper(Serper):
    """Users report that operators are refused beside more than ten hits, or always."""

    def __init__(self, most_hits):
        self.most_hits = most_hits

    def read(self, sent):
        if any(sign in sent["q"] for sign in ("site:", "filetype:", '"')) and sent["num"] > self.most_hits:
            raise Refusal(400, {"message": "Query pattern not allowed for free accounts", "statusCode": 400})
        return super().read(sent)


class Parallel(Vendor):
    credentials: ClassVar = {"x-api-key": KEY}
    paths: ClassVar = {
        "/v1/search": fields(
            search_queries=items(5, WORDS),
            mode=text("turbo|fast|basic|advanced"),
            max_chars_total=number(1, 10**6),
            advanced_settings=fields(
                max_results=number(1, 20),
                location=COUNTRY,
                source_policy=fields(
                    after_date=text(DAY), include_domains=domains(200), exclude_domains=domains(200)
                ),
            ),
        )
    }
    errors: ClassVar = {
        mode: [nested(status, "r1", mode, "ref_id")]
        for mode, status in (
            ("bad_key", 401),
            ("no_credit", 402),
            ("throttled", 429),
            ("bad_request", 422),
            ("outage", 500),
        )
    }

    def read(self, sent):
        return sent["search_queries"][0], sent.get("advanced_settings", {}).get("max_results", 10)

    def reply(self, seen, hits):
        rows = [
            {"url": h.url, "title": h.title, "publish_date": stamp(h, "%Y-%m-%d"), "excerpts": [h.snippet]}
            for h in hits
        ]
        return {"search_id": "s1", "session_id": "s2", "results": rows}


class Linkup(Vendor):
    paths: ClassVar = {
        "/v1/search": fields(
            q=WORDS,
            depth=text("flash|fast|standard|deep"),
            outputType=text("searchResults"),
            maxResults=number(1, 100),
            fromDate=text(DAY),
            includeDomains=domains(100),
            excludeDomains=domains(100),
        )
    }
    errors: ClassVar = {
        "bad_key": [nested(401, "UNAUTHORIZED", "Unauthorized"), nested(403, "FORBIDDEN", "Forbidden")],
        "no_credit": [
            nested(429, "INSUFFICIENT_FUNDS_CREDITS", "No credits"),
            nested(429, "EXCEED_BUDGET_LIMIT", "Over budget"),
        ],
        "throttled": [nested(429, "TOO_MANY_REQUESTS", "Too many requests")],
        "bad_request": [nested(400, "VALIDATION_ERROR", "Validation failed")],
        "outage": [nested(504, "REQUEST_DEADLINE_EXCEEDED", "Deadline exceeded")],
    }

    def read(self, sent):
        self.require(sent["depth"] and sent["outputType"])
        return sent["q"], sent.get("maxResults")

    def respond(self, seen, hits):
        return super().respond(seen, hits) if hits else nested(400, "SEARCH_QUERY_NO_RESULT", "No result")

    def reply(self, seen, hits):
        return {
            "results": [{"type": "text", "name": h.title, "url": h.url, "content": h.snippet} for h in hits]
        }


class Firecrawl(Vendor):
    paths: ClassVar = {
        "/v2/search": fields(
            query=WORDS,
            limit=number(1, 100),
            categories=items(4, fields(type=text("research|pdf|developer|gov"))),
            tbs=QDR,
            country=COUNTRY,
            location=WORDS,
            includeDomains=domains(100),
            excludeDomains=domains(100),
        )
    }
    errors: ClassVar = {
        mode: [(status, {"success": False, "error": mode}) for status in statuses]
        for mode, *statuses in (
            ("bad_key", 401),
            ("no_credit", 402),
            ("throttled", 429),
            ("bad_request", 400, 403),
            ("outage", 500, 408, 200),
        )
    }

    def read(self, sent):
        self.one_list_only(sent, "includeDomains", "excludeDomains")
        return sent["query"], sent.get("limit", 5)

    def reply(self, seen, hits):
        rows = [{"url": h.url, "title": h.title, "description": h.snippet} for h in hits]
        return {"success": True, "data": {"web": rows} if rows else {}}


class You(Vendor):
    credentials: ClassVar = {"X-API-Key": KEY}
    paths: ClassVar = {
        "/v1/search": fields(
            query=WORDS,
            count=number(1, 100),
            freshness=text(f"day|week|month|year|{DAY}to{DAY}"),
            country=text("AR|AU|AT|BE|BR|CA|CH|CN|DE|ES|FR|GB|IN|IT|JP|KR|NL|PT|SE|TW|US"),
            language=text("DE|EL|EN|EN-GB|ES|FR|IT|JA|KO|NB|NL|PT-BR|PT-PT|RU|SV|ZH-HANS|ZH-HANT"),
            safesearch=text("off|moderate|strict"),
            include_domains=domains(500),
            exclude_domains=domains(500),
            extraction=fields(extraction_mode=text("full_page"), extraction_source=text("blend|cache|fetch")),
        )
    }
    errors: ClassVar = {
        "bad_key": [(401, {"detail": "Invalid or expired API key"}), (403, {"detail": "Missing scopes"})],
        "throttled": [(429, {"detail": "Too many requests"})],
        "bad_request": [(422, {"error": "invalid request parameter(s)"})],
        "outage": [(500, {"detail": "Internal error"})],
    }

    def read(self, sent):
        self.one_list_only(sent, "include_domains", "exclude_domains")
        return sent["query"], sent.get("count", 10)

    def reply(self, seen, hits):
        rows = [{"url": h.url, "title": h.title, "snippets": [h.snippet], "page_age": stamp(h)} for h in hits]
        if "extraction" in seen.json:
            for row, hit in zip(rows, hits, strict=True):
                row.update({"contents": {"markdown": hit.text}} if hit.text else {})
        return {"results": {"web": rows} if rows else {}, "metadata": {"query": seen.json["query"]}}


class Ddgs(Vendor):
    """DuckDuckGo's page for browsers without JavaScript."""

    method = "GET"
    settings: ClassVar = {"engines": ("duckduckgo",), "engine_timeout": 30}
    credentials: ClassVar = {}
    paths: ClassVar = {
        "/html/": fields(q=WORDS, b=text(""), l=text("[a-z]{2}-[a-z]{2,3}"), df=text("[dwmy]"))
    }
    errors: ClassVar = {
        "throttled": [
            (202, "<p>Wait</p>"),
            (403, "<p>No</p>"),
            (200, '<div class="anomaly-modal">Ducks</div>'),
        ],
        "outage": [BAD_GATEWAY],
    }

    def read(self, sent):
        return sent["q"], None

    def reply(self, seen, hits):
        rows = "".join(
            f'<div class="result__body"><h2>{escape(h.title)}</h2>'
            f'<a href="//duckduckgo.com/l/?uddg={quote(h.url, safe="")}&amp;rut=1">'
            f"{escape(h.snippet)}</a></div>"
            for h in hits
        )
        return f"<html><title>{escape(seen.query['q'])} at DuckDuckGo</title><body>{rows}</body></html>"


def responses_api(**filters):
    tool = fields(
        type=text("web_search"),
        search_context_size=text("low|medium|high"),
        filters=fields(allowed_domains=domains(100), **filters),
        user_location=fields(
            type=text("approximate"), country=COUNTRY, city=WORDS, region=WORDS, timezone=WORDS
        ),
    )
    return fields(
        **dict.fromkeys(("model", "instructions", "input"), WORDS),
        reasoning=fields(effort=WORDS),
        store=flag,
        tools=items(1, tool),
        tool_choice=text("required|auto"),
        max_tool_calls=number(1, 100),
        include=items(2, text(r"web_search_call\.(results|action\.sources)")),
    )


class OpenAI(Vendor):
    paths: ClassVar = {"/v1/responses": responses_api()}
    errors: ClassVar = {
        "bad_key": [nested(401, "invalid_api_key", "Incorrect API key provided.")],
        "no_credit": [nested(429, "insufficient_quota", "You exceeded your current quota.")],
        "throttled": [nested(429, "rate_limit_exceeded", "Rate limit reached.")],
        "bad_request": [nested(400, "invalid_request_error", "Unknown parameter.", "type")],
        "outage": [
            BAD_GATEWAY,
            (
                200,
                {"status": "failed", "error": {"code": "server_error", "message": "Failed."}, "output": []},
            ),
            (200, {"status": "completed", "output": [{"type": "message", "content": []}]}),
            (200, {"status": "completed", "output": [{"type": "web_search_call", "status": "failed"}]}),
            (200, {"status": "incomplete", "output": [{"type": "web_search_call", "status": "completed"}]}),
        ],
    }

    def read(self, sent):
        self.require(sent["model"] and sent["tools"])
        return sent["input"], None

    def reply(self, seen, hits):
        call = {"type": "web_search_call", "id": "ws_1", "status": "completed", "action": {"type": "search"}}
        if "web_search_call.results" in seen.json.get("include", ()):
            call["results"] = [
                {"type": "text_result", "url": h.url, "title": h.title, "snippet": h.snippet} for h in hits
            ]
        said = {"type": "message", "content": [{"type": "output_text", "text": "Done.", "annotations": []}]}
        return {"status": "completed", "error": None, "output": [{"type": "reasoning"}, call, said]}


class OpenAIWithoutFilters(OpenAI):
    def read(self, sent):
        if "filters" in sent["tools"][0]:
            said = f"Parameter 'filters' not supported with model '{sent['model']}'"
            raise Refusal(*nested(400, "invalid_request_error", said, "type"))
        return super().read(sent)


class Azure(OpenAI):
    credentials: ClassVar = {"api-key": KEY}
    paths: ClassVar = {"/openai/v1/responses": responses_api(blocked_domains=domains(100))}

    def knows(self, headers):
        """Any token that begins `entra-` is valid."""
        return super().knows(headers) or headers.get("Authorization", "").startswith("Bearer entra-")
