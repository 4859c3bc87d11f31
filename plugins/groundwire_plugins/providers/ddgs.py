"""Search engines' own pages, scraped by the ddgs library: https://github.com/deedy5/ddgs

Its engines are called directly. `DDGS().text` reports a block as "no results", changes the meaning of URLs
by decoding them, and starts threads that hold up exit.
"""

import re
from collections.abc import Callable
from functools import partial
from html import unescape
from types import SimpleNamespace
from typing import Annotated, Any, Literal
from urllib.parse import unquote, urlsplit

import attrs
from ddgs.exceptions import DDGSException
from msgspec import Meta

from groundwire import BadRequest, Outage, ProviderError, Throttled
from groundwire.plugin import Capabilities, Context, Hit, ProviderSettings, Query, ThreadQuota
from groundwire_plugins.providers import filters

_ENCYCLOPEDIAS = ("wikipedia", "grokipedia")
_REGION_CODES = """
    ar-es at-de au-en be-nl bg-bg br-pt ca-en ch-de cl-es cn-zh co-es cz-cs de-de dk-da ee-et es-es fi-fi
    fr-fr gr-el hk-tzh hr-hr hu-hu id-en ie-en il-en in-en it-it jp-jp kr-kr lt-lt lv-lv mx-es my-en nl-nl
    no-no nz-en pe-es ph-en pl-pl pt-pt ro-ro ru-ru se-sv sg-en sk-sk th-en tr-tr tw-tzh ua-uk us-en vn-en
    za-en
"""
_REGIONS = {code[:2].upper(): code for code in _REGION_CODES.split()} | {"GB": "uk-en"}

# DuckDuckGo answers "!w", "w!" and a leading backslash with a redirect to another site.
_COMMAND_MARK = re.compile(r"(?<!\S)[!\\]+(?=\w)|(?<=\w)!+(?!\S)")
_CHALLENGE = re.compile("captcha|anomaly-modal|unusual traffic", re.IGNORECASE)
_NO_RESULTS = re.compile(r"no[\s-]+results|did not (?:find|match)", re.IGNORECASE)
_INERT_TAG = re.compile(r"<(?!script)[^<>]*>", re.IGNORECASE)


@attrs.frozen(kw_only=True)
class DdgsSettings(ProviderSettings):
    engines: tuple[str, ...] = ()
    """Asked in turn until one has hits. By default all but the encyclopedias, which ignore freshness."""

    safesearch: Literal["on", "moderate", "off"] = "moderate"
    proxy: str | None = attrs.field(default=None, repr=False)

    engine_timeout: Annotated[float, Meta(gt=0)] = 4
    concurrency: Annotated[int, Meta(ge=1, le=8)] = 4


class Ddgs(filters.Vendor[DdgsSettings]):
    needs_key = False
    countries = _REGIONS
    capabilities = Capabilities(
        plain_text=True,
        freshness=filters.WINDOWS,
        allowed_domains=3,
        blocked_domains=3,
        paths=True,
        location=True,
        max_query_chars=400,
    )

    def __init__(self, context: Context[DdgsSettings]) -> None:
        super().__init__(context)
        self._threads = ThreadQuota(self.settings.concurrency)

    async def search(self, query: Query) -> list[Hit]:
        failures: dict[str, ProviderError] = {}
        for name, engine in (await self._threads.run(self._engines)).items():
            scrape = partial(self._scrape, engine, query)
            try:
                if hits := await self._threads.run(scrape, self.settings.engine_timeout):
                    return hits
            except TimeoutError:
                failures[name] = Outage("no reply in time")
            except ProviderError as failure:
                failures[name] = failure
        if not failures:
            return []
        kind = Throttled if any(isinstance(each, Throttled) for each in failures.values()) else Outage
        account = ", ".join(f"{name}: {failure}" for name, failure in failures.items())
        raise kind(
            f"found nothing while engines were failing ({account}); wait, or use a provider with a key"
        )

    def _engines(self) -> dict[str, Any]:
        from ddgs.engines import ENGINES

        known = ENGINES["text"]
        names = self.settings.engines or sorted(set(known).difference(_ENCYCLOPEDIAS))
        if not names or not set(names) <= set(known):
            raise BadRequest(f"does not have all of its engines; choose from {', '.join(known)}")
        return {name: known[name] for name in names}

    def _scrape(self, engine_class: Any, query: Query) -> list[Hit]:
        # An engine changes its own state as it searches, so each search has a new one.
        undecoded = type(engine_class.__name__, (engine_class,), {"result_type": _UndecodedRow})
        engine = undecoded(proxy=self.settings.proxy, timeout=self.settings.engine_timeout)
        pages: list[str] = []
        engine.http_client.request = partial(self._request, engine.http_client.request, pages)
        rows = engine.search(
            filters.with_sites(_COMMAND_MARK.sub("", query.text) or query.text, query),
            region=_REGIONS[filters.country(query) or "US"],
            safesearch=self.settings.safesearch,
            timelimit=filters.window_letter(query),
        )
        hits = [
            Hit(url=_target(row.href), title=row.title, snippet=row.body) for row in rows or () if row.href
        ]
        if not hits:
            _require_empty_results(pages[-1], query)
        return hits

    def _request(self, send: Callable[..., Any], pages: list[str], method: str, url: str, **sent: Any) -> Any:
        if self.settings.base_url:
            url = self.settings.base_url.rstrip("/") + urlsplit(url).path
        try:
            reply = send(method, url, **sent)
        except DDGSException:
            # The library's message repeats the whole URL, and perhaps the proxy's.
            raise Outage("no reply") from None
        if reply.status_code in (202, 403, 418, 429):
            raise Throttled(f"blocked with HTTP {reply.status_code}")
        if reply.status_code != 200 or not reply.text.strip():
            raise Outage(f"HTTP {reply.status_code} without a page of results")
        pages.append(reply.text)
        return reply


class _UndecodedRow(SimpleNamespace):
    title = href = body = ""


def _require_empty_results(page: str, query: Query) -> None:
    """Tell an engine's page without results, which repeats the query or says so, from any other page."""
    if _CHALLENGE.search(page) and not _CHALLENGE.search(query.text):
        raise Throttled("a bot challenge")
    if not (_NO_RESULTS.search(page) or query.text in unescape(page) or not _INERT_TAG.sub("", page).strip()):
        raise Outage("a page that is not one of results")


def _target(href: str) -> str:
    """A link that was cut out of an engine's redirect is still encoded once."""
    return href if "://" in href else unquote(href)
