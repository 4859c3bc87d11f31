"""`POST /tavily/search` and `/tavily/extract`: https://docs.tavily.com/documentation/api-reference"""

import asyncio
import uuid
from collections.abc import Sequence
from datetime import UTC, datetime
from email.utils import format_datetime
from time import perf_counter

from groundwire import (
    Access,
    BudgetExceeded,
    DeadlineExceeded,
    FetchOptions,
    GroundwireError,
    InvalidRequest,
    Page,
    Source,
    StoreError,
)
from groundwire.history import Json
from groundwire.integration import render_results
from groundwire_gateway.exchange import Exchange
from groundwire_gateway.search_apis.hits import room_for, score_at
from groundwire_gateway.search_apis.tavily_options import TavilyExtractBody, TavilySearchBody, read_body

_CHARS_A_CHUNK = 500
_HITS_TO_SIFT = 20
_WHOLE = 10**9

# Clients wait for just as long as they allow, so the reply must leave earlier.
_SHARE_OF_TIMEOUT = 0.9

_PROMPT = (
    "{results}\n\nAnswer this {length}, in plain text and only from the results above. "
    "If they do not hold the answer, say so.\n\n{query}"
)


async def search(exchange: Exchange) -> Json:
    """Search, and as asked read the hits, load them whole, or have the default model answer."""
    began, body, settings, access = perf_counter(), exchange.body(), exchange.web.settings, _access(exchange)
    asked, notes = read_body(body, TavilySearchBody)
    if asked.include_answer and not settings.server.default_model:
        raise InvalidRequest("include_answer needs a model. Set server.default_model, or remove the option.")
    wanted = asked.max_results or settings.search.count
    count = max(wanted, _HITS_TO_SIFT) if asked.is_sifted else wanted
    chunks, fresh = asked.chunks_per_source, asked.max_age_hours is not None or not asked.use_cache
    room = count * (chunks + 1) * _CHARS_A_CHUNK if chunks else room_for(count, settings)
    found = await access.asearch(
        asked.query,
        count=count,
        max_chars=room,
        read=asked.search_depth == "advanced",
        freshness_days=asked.freshness_days(datetime.now(UTC).date()),
        allowed_domains=asked.sites.allowed_hosts,
        blocked_domains=asked.sites.blocked_hosts,
        language=asked.language,
        location=asked.country_code,
        fresh=fresh,
    )
    notes += [*asked.notes(), *found.notes]
    hits = list(filter(asked.keeps, found))[:wanted]
    results = [_result(hit, place) for place, hit in enumerate(hits[: asked.max_results])]
    if asked.include_raw_content:
        options = FetchOptions(max_chars=_WHOLE, fresh=fresh)
        pages = await _pages(access, [result["url"] for result in results], options, asked.fetch_timeout)
        for result, page in zip(results, pages, strict=True):
            result["raw_content"] = page.content if isinstance(page, Page) else None
            if remark := page.note if isinstance(page, Page) else f"It was not read. {page}":
                notes.append(f"{result['url']}: {remark}")
    answer = await _answer(exchange, asked, hits, room) if asked.include_answer and hits else None
    reply: Json = {"query": found.query, "follow_up_questions": None, "answer": answer, "images": []}
    return reply | _ending(body, results, notes, began)


async def extract(exchange: Exchange) -> Json:
    """Return whole pages, or their passages for a query. One that fails does not lose the others."""
    began, body = perf_counter(), exchange.body()
    asked, notes = read_body(body, TavilyExtractBody)
    urls = [asked.urls] if isinstance(asked.urls, str) else asked.urls
    size = asked.chunks_per_source and asked.chunks_per_source * _CHARS_A_CHUNK
    options = FetchOptions(
        query=asked.query, max_chars=size if asked.query else _WHOLE, full=asked.extract_depth == "advanced"
    )
    pages = await _pages(_access(exchange), urls, options, asked.timeout)
    if all(isinstance(page, BudgetExceeded) for page in pages):
        raise BudgetExceeded(str(pages[0]))
    results, failed = [], []
    notes += asked.notes()
    for url, page in zip(exchange.caller.masked(urls), pages, strict=True):
        if isinstance(page, Page):
            results.append({"url": url, "title": page.title, "raw_content": page.content, "images": []})
            notes += [f"{url}: {page.note}"] if page.note and not asked.query else []
        else:
            failed.append({"url": url, "error": str(page)})
    return {"failed_results": failed} | _ending(body, results, notes, began)


def _access(exchange: Exchange) -> Access:
    return exchange.access(exchange.request.headers.get("x-session-id") or None)


async def _pages(
    access: Access, urls: Sequence[str], options: FetchOptions, seconds: float | None
) -> list[Page | GroundwireError]:
    async def page(url: str) -> Page | GroundwireError:
        try:
            async with asyncio.timeout(seconds and seconds * _SHARE_OF_TIMEOUT):
                return await access.afetch(url, **options)
        except StoreError:
            raise
        except GroundwireError as error:
            return error
        except TimeoutError:
            return DeadlineExceeded(f"The page did not come within the request's {seconds:g} s.")

    return await asyncio.gather(*map(page, urls))


async def _answer(exchange: Exchange, asked: TavilySearchBody, hits: Sequence[Source], room: int) -> str:
    length = "in detail" if asked.include_answer == "advanced" else "in a sentence or two"
    prompt = _PROMPT.format(results=render_results(hits, (), room)[0], length=length, query=asked.query)
    return await exchange.upstreams.find(exchange.web.settings.server.default_model).reply_to(prompt)


def _result(hit: Source, place: int) -> Json:
    # Passages leave out what the snippet says already.
    content = "\n\n".join(filter(None, (hit.snippet, hit.passages)))
    result = {"url": hit.url, "title": hit.title, "content": content, "score": score_at(place)}
    if hit.published_at:
        result["published_date"] = format_datetime(hit.published_at.astimezone(UTC), usegmt=True)
    return result | {"raw_content": None}


def _ending(body: Json, results: Sequence[object], notes: list[str], began: float) -> Json:
    return {
        "results": results,
        "response_time": round(perf_counter() - began, 2),
        "request_id": str(uuid.uuid4()),
        **({"notes": notes} if notes else {}),
        **({"usage": {"credits": 0}} if body.get("include_usage") else {}),
    }
