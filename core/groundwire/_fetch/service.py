"""A fetch from request to page: policy, cache, fetchers, and cutting to size."""

from collections.abc import Callable, Hashable
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any

from propcache.api import cached_property

from groundwire._base.addresses import AddressRules, parse_address
from groundwire._base.urls import MASKED
from groundwire._fetch.cached_page import CachedPage, FetchRules
from groundwire._fetch.quotas import ThreadQuotas
from groundwire._fetch.recent import PAGING_SECONDS, RecentPages
from groundwire._net.target import Target
from groundwire._runtime.cache import Produced, cache_key, digest
from groundwire._runtime.call import Call
from groundwire._text.excerpt import excerpt
from groundwire._types.options import FetchRequest
from groundwire._types.render import render_page
from groundwire._types.results import Page
from groundwire.errors import InvalidRequest, NotCached, PolicyRefused

if TYPE_CHECKING:
    from groundwire._contracts.fetcher import Fetcher
    from groundwire._fetch.chain import Chain
    from groundwire._net.page_client import PageClient
    from groundwire._web.engine import Engine

_FITS_ANY_CACHE = 60_000
_READ_AGAIN = "The page may not be stored, so it was downloaded again and may have changed."


class FetchService:
    """Fetches for one engine. `open_client` replaces the network."""

    def __init__(
        self, engine: "Engine", open_client: Callable[[AddressRules], "PageClient"] | None = None
    ) -> None:
        self._engine = engine
        self._open_client = open_client or self._network_client
        self._settings = engine.settings.fetch
        self._addresses = AddressRules.parse(self._settings.allow_private)
        self._lanes = ThreadQuotas()
        self._recent = RecentPages(engine.clock)

    async def fetch(self, call: Call, request: FetchRequest) -> Page:
        """Return the part of the page that was asked for."""
        url = request.url
        if url[:5].lower() == "file:":
            return await self._page(call, request, await self._open_file(call, url), cached=False)
        if request.by_model and (self._settings.known_urls_only or call.caller.known_urls_only):
            from groundwire._fetch.known_urls import known_spelling

            url = await known_spelling(call, url)
        if MASKED.search(url):
            raise InvalidRequest("This URL's credential was not kept. Ask the user for the link again.")
        target, rules = Target.parse(url), FetchRules(call.domains, self._addresses)
        rules.domains.check(target.url)
        if parse_address(target.host):
            rules.addresses.check(target.host, target.port)

        key = self._key(target)
        place = (call.caller, key, request.find)
        held = await self._being_read(place, key) if request.start and not request.fresh else None
        if held and held.serves(rules):
            entry, cached = held, True
        else:
            entry, cached = await self._entry(key, call, rules, target, request.fresh)
        entry = self._recent.single(entry)
        page = await self._page(call, request, entry, cached=cached)
        if page.next_start is not None:
            self._recent.put(place, entry)
            if not entry.is_from(target.url):  # A model goes on with the URL that it was shown.
                self._recent.put((call.caller, self._key(Target.parse(entry.url)), request.find), entry)
        return page

    async def aclose(self) -> None:
        """Close the connections. The engine closes the fetchers."""
        if "_chain" in vars(self):
            await self._chain.aclose()

    @cached_property
    def fetchers(self) -> list["Fetcher[Any]"]:
        return [self._engine.plugin("fetcher", name) for name in self._settings.fetchers]

    @cached_property
    def _identity(self) -> str:
        settings = self._settings
        fetchers = [(f.context.name, repr(f.settings)) for f in self.fetchers]
        return digest("fetchers", fetchers, settings.obey_robots, settings.user_agent)

    @cached_property
    def _chain(self) -> "Chain":
        from groundwire._fetch.chain import Chain

        return Chain(self._engine, self.fetchers, self._open_client(self._addresses), self._lanes)

    def _network_client(self, rules: AddressRules) -> "PageClient":
        from groundwire._net import page_client as pages

        return pages.PageClient(rules, lambda name: self._lanes.lookups.run(partial(pages.look_up, name)))

    def _key(self, target: Target) -> str:
        return cache_key("page", self._identity, target.url, target.route)

    async def _being_read(self, place: Hashable, key: str) -> CachedPage | None:
        """Return the download that a `start` refers to. It may be another process's, and stale."""
        held = self._recent.get(place)
        if held is None and self._engine.settings.cache.page_ttl:
            held = await self._engine.cache.peek(key, CachedPage)
            if held and self._engine.clock() - held.retrieved_at.timestamp() > PAGING_SECONDS:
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
        key = cache_key("page", key.rpartition(":")[0], rules.fingerprint)
        return await self._obtain(key, call, rules, target, fresh)

    async def _obtain(
        self, key: str, call: Call, rules: FetchRules, target: Target, fresh: bool
    ) -> tuple[CachedPage, bool]:
        cache, settings = self._engine.cache, self._engine.settings.cache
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
            made = await self._chain.get(call, rules, target, fresh=fresh, stale=usable)
            # A cache drops what is too large for it without a word, and each query would download it again.
            self._recent.put(key, made.value, made.ttl if made.value.size > _FITS_ANY_CACHE else 0)
            return made

        entry, cached = await cache.obtain(
            key, CachedPage, produce, max_age=settings.page_ttl, deadline=call.deadline, fresh=fresh
        )
        return entry, cached or entry is large

    async def _open_file(self, call: Call, url: str) -> CachedPage:
        """Read a local provider's hit. As in its searches, the domain lists are about the web only."""
        from groundwire._fetch.reply import read

        for route in self._engine.searcher.routes:
            if route.can.local and (download := await route.provider.open(url)):
                async with call.attempt(route.name, counted=False):
                    document = await read(download, self._lanes, call.deadline)
                return CachedPage.of(document, download.url, route.name, call.now())
        raise PolicyRefused(
            "Only http and https URLs can be opened, and the files that a folder search lists."
        )

    async def _page(self, call: Call, request: FetchRequest, entry: CachedPage, *, cached: bool) -> Page:
        redact = self._engine.secrets.redact_content
        # Keys go before the cut, since half of one would no longer be recognised.
        cut = partial(
            excerpt,
            redact(entry.content),
            entry.visible_text and redact(entry.visible_text),
            query=request.query and redact(request.query),
            find=request.find and redact(request.find),
            start=request.start,
            max_chars=request.max_chars or self._settings.max_chars,
        )
        part = await self._lanes.for_size(entry.size).run(cut) if request.query or request.find else cut()
        note = part.note
        if request.start and not cached and not entry.storable:
            note = f"{_READ_AGAIN} {note or ''}".rstrip()
        shown: dict[str, Any] = {
            "url": redact(entry.url),
            "title": redact(entry.title),
            "published_at": datetime.fromisoformat(entry.published_at) if entry.published_at else None,
            "retrieved_at": entry.retrieved_at,
            "content": part.text,
            "note": note,
        }
        call.usd_saved = entry.usd if cached else 0.0
        return Page(
            **shown,
            next_start=part.next_start,
            total_chars=part.total_chars,
            text=render_page(**shown),
            fetcher=entry.fetcher,
            cached=cached,
        )
