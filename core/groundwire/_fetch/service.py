"""A fetch from request to page: policy, cache, fetchers, and cutting to size."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

import attrs

from groundwire._base.addresses import parse_address
from groundwire._base.secrets import Secrets
from groundwire._base.urls import MASKED, unmasked
from groundwire._contracts.provider import SearchProvider
from groundwire._fetch.cached_page import PAGING_SECONDS, CachedPage, FetchRules, RecentPages
from groundwire._fetch.chain import FetcherChain
from groundwire._fetch.reply import read
from groundwire._fetch.views import Views
from groundwire._net.target import Target
from groundwire._runtime.cache import Produced, SharedCache, cache_key, digest
from groundwire._runtime.call import Call, OneCall, Opened, cost_of
from groundwire._runtime.records import Records
from groundwire._runtime.reranking import Reranker
from groundwire._runtime.upstream import Upstream
from groundwire._settings.schema import Settings
from groundwire._types.options import FetchOptions, WebRequest
from groundwire._types.render import render_page
from groundwire._types.results import Page
from groundwire.errors import FetchError, InvalidRequest, NotCached, PolicyRefused, Refused

_FITS_ANY_CACHE = 60_000
_ONLY_MARKDOWN = "This is the site's Markdown for the page. Its HTML, which may show more, could not be read."
_READ_AGAIN = "The page may not be stored, so it was downloaded again and may have changed."


class FetchService:
    """Answers fetches from the cache, or else through the chain of fetchers."""

    def __init__(
        self,
        chain: FetcherChain,
        settings: Settings,
        cache: SharedCache,
        secrets: Secrets,
        records: Records,
        local_providers: Callable[[], Iterable[Upstream[SearchProvider[Any]]]],
        reranker: Reranker | None,
    ) -> None:
        self.chain, self.timeout = chain, settings.fetch.timeout
        self._settings, self._caching, self._cache = settings.fetch, settings.cache, cache
        self._secrets, self._records, self._local_providers = secrets, records, local_providers
        self._recent = RecentPages(cache.clock)
        self._views = Views(
            self._recent,
            chain.readers,
            chain.threads,
            secrets.redact_content,
            settings.fetch.max_chars,
            reranker,
        )
        fetchers = [(each.name, repr(each.service.settings)) for each in chain.lineup.named]
        # With no reader added the keys stay as they were, so the pages of an old comparison are still found.
        self._identity = digest(
            "fetchers", fetchers, self._settings.obey_robots, self._settings.user_agent, *chain.readers.added
        )

    async def answer(self, call: Call, request: WebRequest[FetchOptions]) -> tuple[Page, float]:
        """Return the part of the page that was asked for."""
        url, options = request.subject, request.options
        fragment = url.partition("#")[2]
        if url[:5].lower() == "file:":
            entry = await self._open_file(call, url)
            return await self._page(call, options, entry, entry.url, fragment, cached=False), 0.0
        if request.by_model and (self._settings.known_urls_only or call.caller.known_urls_only):
            from groundwire._fetch.known_urls import known_spelling

            url = await known_spelling(url, self._records, call.caller.conversation)
        target, rules = self._admitted(call, url)
        reading = partial(self._for_reading, call, rules, options)
        entry, cached = await reading(target)
        lacks_text = entry.has_html and (options.get("full") or await self._views.lacks_match(entry, options))
        note = _ONLY_MARKDOWN if lacks_text else None
        if lacks_text or (
            entry.has_html
            and fragment
            and not target.route
            and not await self._views.has_place(entry, fragment)
        ):
            with suppress(FetchError, Refused):  # Markdown has neither the menus nor the ids.
                other, was_cached = await reading(as_html := attrs.evolve(target, as_html=True))
                if not other.partial:
                    entry, cached, note = other, was_cached, None
                    if lacks_text:  # From here on, `full` tells a `start` in it from one in the Markdown.
                        target, options = as_html, options | FetchOptions(full=True)
        entry = self._recent.single(entry)
        url = unmasked(entry.url, target.url + target.route)
        fragment = "" if target.route else fragment or entry.fragment
        page = await self._page(call, options, entry, url, fragment, cached=cached, note=note)
        if page.next_start is not None or page.outline:
            # A model goes on with the URL that it was shown.
            shown = (
                target
                if entry.is_from(target.url)
                else attrs.evolve(Target.parse(url), as_html=target.as_html)
            )
            for each in map(self._key, {target, shown}):
                for place in {None, page.next_start}:
                    self._recent.put((call.caller, each, place), entry)
        return page, entry.usd if cached else 0.0

    async def _for_reading(
        self, call: Call, rules: FetchRules, options: FetchOptions, target: Target
    ) -> tuple[CachedPage, bool]:
        key, start, fresh = self._key(target), options.get("start"), options.get("fresh", False)
        held = await self._being_read(call, key, start) if start and not fresh else None
        if held and held.serves(rules):
            return held, True
        return await self._entry(key, call, rules, target, fresh)

    async def open(self, search: Call, request: WebRequest[FetchOptions]) -> Opened:
        """Return a whole page for a search, by a fetch that has its own record and the search's deadline."""

        async def whole(call: Call) -> tuple[Opened, float]:
            call = attrs.evolve(call, deadline=min(call.deadline, search.deadline))
            if (url := request.subject)[:5].lower() == "file:":
                entry, cached = await self._open_file(call, url), False
            else:
                target, rules = self._admitted(call, url)
                fresh = request.options.get("fresh", False)
                entry, cached = await self._entry(self._key(target), call, rules, target, fresh)
            opened = Opened(self._views.whole(entry), entry.fetcher, cached, cost_of(call.attempts))
            return opened, entry.usd if cached else 0.0

        return await self._records.ledger.run(OneCall(whole, self.timeout), search.caller, request)

    def _admitted(self, call: Call, url: str) -> tuple[Target, FetchRules]:
        if MASKED.search(url):
            raise InvalidRequest("This URL's credential was not kept. Ask the user for the link again.")
        target, rules = Target.parse(url), FetchRules(call.domains, self.chain.addresses)
        rules.domains.check(target.url)
        if parse_address(target.host):
            rules.addresses.check(target.host, target.port)
        return target, rules

    def _key(self, target: Target) -> str:
        # With its key, a site's own fetcher may see pages that others must not.
        claimants = [
            (each.name, repr(each.service.settings), each.service.settings.api_key)
            for each in self.chain.lineup.claiming(target)
            if each.name not in self.chain.lineup.fallbacks
        ]
        route = target.route + " as HTML" * target.as_html
        key = cache_key("page", self._identity, target.url, route, *claimants)
        return self._cache.page_key(key, target.url + route)

    async def _being_read(self, call: Call, key: str, start: int) -> CachedPage | None:
        """Return the download that a `start` refers to. It may be another process's, and stale."""
        held = self._recent.get((call.caller, key, start)) or self._recent.get((call.caller, key, None))
        if held is None and self._caching.page_ttl:
            held = await self._cache.peek(key, CachedPage)
            if held and self._cache.clock() - held.retrieved_at.timestamp() > PAGING_SECONDS:
                return None
        return held

    async def _entry(
        self, key: str, call: Call, rules: FetchRules, target: Target, fresh: bool
    ) -> tuple[CachedPage, bool]:
        """Return the page from the cache, from an identical call in flight, or from the web."""
        entry, cached = await self._obtain(key, call, rules, target, fresh)
        if not cached or entry.serves(rules):
            return entry, cached
        for hop in entry.hops:
            rules.domains.check(hop.origin)
        # Someone with other rules got it, from an address or with parts that differ from this caller's.
        own_key = cache_key("page", key.partition(" ")[0].rpartition(":")[0], rules.fingerprint)
        return await self._obtain(own_key, call, rules, target, fresh)

    async def _obtain(
        self, key: str, call: Call, rules: FetchRules, target: Target, fresh: bool
    ) -> tuple[CachedPage, bool]:
        cache, settings = self._cache, self._caching
        large = None if fresh else self._recent.get(key)
        if settings.offline or not call.caller.live_fetch:
            if not fresh and (held := await cache.peek(key, CachedPage) or large):
                return held, True
            why = "Offline mode is on" if settings.offline else "Live fetching is off"
            raise NotCached(f"{why}, and the cache does not hold this page.")

        async def produce(stale: CachedPage | None) -> Produced[CachedPage]:
            if large and not stale:
                return Produced(large, 0)
            usable = stale if stale and stale.serves(rules) else None
            made = await self.chain.get(call, rules, target, fresh=fresh, stale=usable)
            # A cache drops what is too large for it without a word, and each query would download it again.
            self._recent.put(key, made.value, made.ttl if made.value.size > _FITS_ANY_CACHE else 0)
            return made

        entry, cached = await cache.obtain(
            key, CachedPage, produce, max_age=settings.page_ttl, deadline=call.deadline, fresh=fresh
        )
        return entry, cached or entry is large

    async def _open_file(self, call: Call, url: str) -> CachedPage:
        """Read a local provider's hit. As in its searches, the domain lists are about the web only."""
        for provider in self._local_providers():
            if download := await provider.service.open(url):
                async with provider.attempt(call, 0.0, counted=False):
                    document, body = await read(
                        download, self.chain.readers, self.chain.threads, call.deadline
                    )
                return CachedPage.of(document, download.url, provider.name, call.now(), body)
        raise PolicyRefused(
            "Only http and https URLs can be opened, and the files that a folder search lists."
        )

    async def _page(
        self,
        call: Call,
        options: FetchOptions,
        entry: CachedPage,
        url: str,
        fragment: str,
        *,
        cached: bool,
        note: str | None = None,
    ) -> Page:
        redact = self._secrets.redact_content
        part, total_chars = await self._views.cut(call, entry, url, options, fragment)
        part = part.noted(note)
        if options.get("start") and not cached and not entry.storable:
            part = part.noted(_READ_AGAIN)
        shown: dict[str, Any] = {
            "url": redact(url),
            "title": redact(entry.title),
            "published_at": entry.date,
            "retrieved_at": entry.retrieved_at,
            "content": part.text,
            "outline": part.outline,
            "note": part.note,
        }
        return Page(
            **shown,
            next_start=part.next_start,
            total_chars=total_chars,
            text=render_page(**shown),
            fetcher=entry.fetcher,
            cached=cached,
        )
