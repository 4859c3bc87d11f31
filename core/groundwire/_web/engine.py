"""Putting a `Web`'s parts together, once in each process. Nothing below this layer knows of the whole."""

import asyncio
import atexit
import logging
import os
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from typing import TYPE_CHECKING, Any

from propcache.api import cached_property

from groundwire._base.addresses import AddressRules
from groundwire._base.keyless import guarded, holds_a_key
from groundwire._base.secrets import Secrets
from groundwire._base.values import flatten
from groundwire._contracts.stores import PinningBackend
from groundwire._runtime import forking, loop
from groundwire._runtime.budget import Caller
from groundwire._runtime.cache import SharedCache, TolerantBackend
from groundwire._runtime.call import Ledger
from groundwire._runtime.plugins import Plugins
from groundwire._runtime.records import Records
from groundwire._runtime.registry import Registry
from groundwire._runtime.upstream import RateLimiter, Upstream
from groundwire._search.provider_client import ProviderClient
from groundwire._search.service import SearchService
from groundwire._settings.configuration import Configuration, Recipe
from groundwire._settings.schema import WORDS, Settings
from groundwire._types.options import WebRequest

if TYPE_CHECKING:
    import httpx

    from groundwire._fetch.quotas import ThreadQuotas
    from groundwire._fetch.service import FetchService
    from groundwire._models.client import ModelClient
    from groundwire._models.learnt import Learnt
    from groundwire._net.page_client import PageClient
    from groundwire._runtime.reranking import Reranker
    from groundwire._search.reading import ReadingSearch
    from groundwire._web.pinned_calls import PinnedCalls

log = logging.getLogger("groundwire")


class Engine:
    """Makes each part when it is first needed, and imports it only then. The async ones live on the loop."""

    def __init__(
        self, plugins: Sequence[object], clock: Callable[[], float], configuration: Configuration
    ) -> None:
        self.configuration = configuration
        self.settings: Settings = guarded(configuration.settings, self.is_secret)
        self.clock, self._given_plugins = clock, plugins
        self._learnt: dict[str, Learnt] = {}
        self.secrets = Secrets()
        self.secrets.keep_named(configuration.environ.items())
        self.secrets.keep_named(flatten(self.settings.providers | self.settings.fetchers))
        for store in (self.settings.cache, self.settings.records):
            self.secrets.keep_named(flatten(store.options))
        for holder in (self.settings.server, *self.settings.models.values()):
            self.secrets.keep_those_of(holder)

    @cached_property
    def plugins(self) -> Plugins:
        registry = Registry(self._given_plugins)
        return Plugins(registry, self.configuration, self.secrets, self.clock, lambda: self.transport)

    @cached_property
    def transport(self) -> "httpx.AsyncBaseTransport":
        from groundwire._net.service_client import ServiceTransport

        return ServiceTransport()

    @cached_property
    def backend(self) -> TolerantBackend:
        return TolerantBackend(self.plugins.store("cache"), self.secrets.redact)

    @cached_property
    def cache(self) -> SharedCache:
        if self._pins:
            from groundwire._web.pinned_material import PinnedMaterial

            return PinnedMaterial(self.backend, self.clock, self._pins, self.secrets)
        return SharedCache(self.backend, self.clock)

    @cached_property
    def pinned(self) -> "PinnedCalls | None":
        if not self._pins:
            return None
        from groundwire._web.pinned_calls import PinnedCalls

        parts = self.configuration, self.plugins, self.secrets, self.records
        return PinnedCalls(self._pins, *parts, self.is_secret, self.service_for)

    @cached_property
    def _pins(self) -> PinningBackend[Any] | None:
        return backend if isinstance(backend := self.plugins.store("cache"), PinningBackend) else None

    @property
    def _replays(self) -> bool:
        """A replay asks no provider, fetcher or ranker, so it needs none of their keys or extras."""
        return self.settings.cache.offline and self._pins is not None

    @cached_property
    def limiter(self) -> RateLimiter:
        return RateLimiter(self.backend)

    @cached_property
    def records(self) -> Records:
        plugins, policy = self.plugins, self.configuration.policy
        observe = plugins.observe if plugins.registry.observers else None
        ledger = Ledger(self.settings, policy, plugins.store("records"), self.secrets, self.clock, observe)
        return Records(ledger, self.secrets)

    @cached_property
    def search(self) -> SearchService:
        names = [] if self._replays else self.plugins.provider_names()
        providers = self.plugins.all_of("provider", names, self.settings.providers)
        addresses = AddressRules.parse(self.settings.fetch.allow_private)
        clients = [ProviderClient(self._upstream(each), addresses, self.secrets) for each in providers]
        return SearchService(clients, self.settings, self.cache, self.secrets)

    @cached_property
    def fetch(self) -> "FetchService":
        from groundwire._fetch.chain import FetcherChain
        from groundwire._fetch.lineup import Lineup
        from groundwire._fetch.service import FetchService

        settings, names = self.settings, () if self._replays else self.settings.fetch.fetchers
        fetchers = list(map(self._upstream, self.plugins.all_of("fetcher", names, settings.fetchers)))
        lineup = Lineup(fetchers, self.plugins, settings, self._upstream)
        chain = FetcherChain(
            lineup, settings, self.cache, self.limiter, self.page_client, self.plugins.readers
        )

        def local_providers() -> list[Upstream[Any]]:
            return [provider.upstream for provider in self.search.providers if provider.can.local]

        return FetchService(
            chain, settings, self.cache, self.secrets, self.records, local_providers, self.reranker
        )

    @cached_property
    def reranker(self) -> "Reranker | None":
        from groundwire._runtime.reranking import Reranker

        if (settings := self.settings.passages).ranker == WORDS or self._replays:
            return None
        upstream = self._upstream(self.plugins.get("ranker", settings.ranker))
        return Reranker(upstream, settings, offline=self.settings.cache.offline)

    @cached_property
    def reading_search(self) -> "ReadingSearch":
        from groundwire._search.reading import ReadingSearch

        return ReadingSearch(
            self.search, self.fetch.open, self.reranker, self.settings.search, self.secrets.redact_content
        )

    def service_for(self, request: WebRequest[Any]) -> Any:
        """Return what answers a request that no pin answers."""
        if request.tool == "fetch":
            return self.fetch
        return self.reading_search if request.options.get("read") else self.search

    def page_client(self, rules: AddressRules, threads: "ThreadQuotas") -> "PageClient":
        """Return the way to the web's pages."""
        from groundwire._net import page_client

        return page_client.PageClient(
            rules, lambda name: threads.lookups.run(lambda: page_client.look_up(name))
        )

    def model(self, name: str, http: "httpx.AsyncClient | None" = None) -> "ModelClient":
        """Return a model's client, by default for the background loop."""
        from groundwire._models.client import ModelClient
        from groundwire._models.endpoints import find_endpoint

        endpoint, http = find_endpoint(self.settings.models, name), http or self.plugins.client()
        section = f"models.{name if name in self.settings.models else name.partition('/')[0]}"
        given = {key.removeprefix(f"{section}.") for key in self.configuration.origins}
        self.configuration.require_withheld(section, given | {"api_key"} if endpoint.key else given, {})
        return ModelClient(
            name, endpoint, http, self.plugins.adapters, self.secrets, self.clock, self._learnt
        )

    def is_secret(self, setting: str, value: object) -> bool:
        """Say whether a setting, known by its dotted name, holds a key or a password."""
        is_text = isinstance(value, str | list | tuple)
        return is_text and (
            holds_a_key(self.secrets, setting, value) or self.plugins.marks_as_secret(setting)
        )

    async def aclose(self) -> None:
        """Let running calls end and be recorded, then release connections, files and processes."""
        made = vars(self)
        records = made.get("records")
        if records and (others := {*records.ledger.running, records.expiry} - {None, asyncio.current_task()}):
            await asyncio.wait(others)
        parts: list[Any] = [self.fetch.chain] if "fetch" in made else []
        parts += [*self.plugins.made.values(), self.plugins.readers] if "plugins" in made else []
        for part in filter(None, [*parts, made.get("transport")]):
            try:
                await part.aclose()
            except Exception as error:
                log.warning("%s did not close: %s", type(part).__name__, self.secrets.redact(repr(error)))

    def _upstream(self, service: Any) -> Upstream[Any]:
        return Upstream(service, self.backend, self.limiter, self.secrets)


_EXIT_GRACE_SECONDS = 1.0

MakeEngine = Callable[[Configuration], Engine]

_engines: dict[object, Engine] = {}
_by_id: weakref.WeakValueDictionary[bytes, "EngineHandle"] = weakref.WeakValueDictionary()

# A pool's worker unpickles the same `Web` for each task, and should not open its stores each time.
_unpickled: deque["EngineHandle"] = deque(maxlen=4)


class EngineHandle:
    """Gives a `Web` and its views one engine in each process, until it is closed or forgotten."""

    def __init__(self, recipe: Recipe, make_engine: MakeEngine, identity: bytes | None = None) -> None:
        self._recipe, self._make_engine = recipe, make_engine
        self._environ = dict(os.environ) if recipe.reads_environment else {}
        self._id, self._key = identity or os.urandom(16), object()
        _by_id[self._id] = self
        weakref.finalize(self, _close, self._key).atexit = False

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._recipe.without(self.engine.is_secret), self._make_engine, self._id)

    @cached_property
    def configuration(self) -> Configuration:
        """Read when first asked for: an error while unpickling would break a whole pool."""
        return Configuration(self._recipe, self._environ)

    @property
    def engine(self) -> Engine:
        """The open engine. Using a `Web` after it was closed opens a new one."""
        return _engines.get(self._key) or _engines.setdefault(
            self._key, self._make_engine(self.configuration)
        )

    @property
    def secrets(self) -> Secrets:
        return self.engine.secrets

    @property
    def settings(self) -> Settings:
        return self.configuration.settings

    def clock(self) -> float:
        return self.engine.clock()

    async def perform(self, caller: Caller, request: WebRequest[Any]) -> Any:
        """Search or fetch, on the background loop."""
        engine = self.engine
        service: Any = engine.pinned or engine.service_for(request)
        if engine.settings.records.keep_days:
            engine.records.expire()
        return await engine.records.ledger.run(service, caller, request)

    def close(self) -> Future[None] | None:
        """Begin to close the engine, if one is open."""
        return _close(self._key)


def _unpickle(recipe: Recipe, make_engine: MakeEngine, identity: bytes) -> EngineHandle:
    """Use the original where this process has it, as a forked child does, with the keys of its arguments."""
    known = _by_id.get(identity)
    if known and (known._environ == os.environ or not recipe.reads_environment):
        return known
    _unpickled.append(EngineHandle(known._recipe if known else recipe, make_engine, identity))
    return _unpickled[-1]


def _close(key: object) -> Future[None] | None:
    engine = _engines.pop(key, None)
    return loop.submit(engine.aclose()) if engine and loop.is_started() else None


@atexit.register
def _close_all() -> None:
    wait(filter(None, map(_close, list(_engines))), timeout=_EXIT_GRACE_SECONDS)


@forking.in_child
def _forget_parent() -> None:
    if _engines:
        forking.abandon(list(_engines.values()))
        _engines.clear()
