"""Everything that one `Web` holds in one process."""

import asyncio
import atexit
import logging
import os
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from itertools import count
from pathlib import Path
from time import time_ns
from typing import TYPE_CHECKING, Any, NoReturn

import attrs
from propcache.api import cached_property  # Unlike Python 3.11's, it has no lock for a fork to leave held.

from groundwire._base.secrets import Secrets, password_in
from groundwire._base.urls import mask_credentials
from groundwire._base.values import flatten
from groundwire._contracts.hooks import Event
from groundwire._contracts.plugin import Context
from groundwire._contracts.stores import RecordStore
from groundwire._runtime import forking, loop
from groundwire._runtime.cache import SharedCache, TolerantBackend
from groundwire._runtime.records import Retention
from groundwire._runtime.registry import Kind, Registry
from groundwire._runtime.upstream import RateLimiter
from groundwire._settings.configuration import Configuration, Recipe, open_home
from groundwire._settings.schema import Table
from groundwire._settings.structure import refuse_unknown, structure
from groundwire.errors import ConfigError, MissingExtra, PluginError

if TYPE_CHECKING:
    import httpx

    from groundwire._fetch.service import FetchService
    from groundwire._search.service import SearchService

log = logging.getLogger("groundwire")

_SECTIONS: dict[Kind, str] = {
    "provider": "providers.{}",
    "fetcher": "fetchers.{}",
    "cache": "cache",
    "records": "records",
}


class Engine:
    """Makes each part when it is first needed. Its async parts live on the background loop."""

    def __init__(
        self, plugins: Sequence[object], clock: Callable[[], float], configuration: Configuration
    ) -> None:
        self.configuration = configuration
        self.settings = configuration.settings
        self.clock = clock
        self.retention = Retention(self.settings, clock)
        self.running: set[asyncio.Task[Any]] = set()
        self.records_work = False
        """Whether the latest record could be written. Until one has been, nothing is known."""

        self._given_plugins = plugins
        self._made: dict[tuple[Kind, str], Any] = {}
        self._token, self._numbers = os.urandom(4).hex(), count()

        self.secrets = Secrets()
        self.redact, self.keep_secret = self.secrets.redact, self.secrets.keep
        self.secrets.keep_named(configuration.environ.items())
        self.secrets.keep_named(flatten(self.settings.providers | self.settings.fetchers))
        for holder in (self.settings.server, *self.settings.models.values()):
            self.secrets.keep_those_of(holder)

    @cached_property
    def registry(self) -> Registry:
        return Registry(self._given_plugins)

    @cached_property
    def home(self) -> Path | None:
        return open_home(self.settings.home)

    @cached_property
    def http(self) -> "httpx.AsyncClient":
        from groundwire._net.service_client import service_client

        return service_client()

    @cached_property
    def backend(self) -> TolerantBackend:
        name = self._store_name("cache.backend", self.settings.cache.backend)
        return TolerantBackend(self.plugin("cache", name), self.redact)

    @cached_property
    def cache(self) -> SharedCache:
        return SharedCache(self.backend, self.clock)

    @cached_property
    def pacer(self) -> RateLimiter:
        return RateLimiter(self.backend)

    @cached_property
    def records(self) -> RecordStore[Any]:
        chosen, budget = self.settings.records.store, self.settings.budget
        name = self._store_name("records.store", chosen)
        if name != chosen and (budget.usd_per_day, budget.calls_per_day) != (None, None):
            raise ConfigError(
                "A daily cap is set, but there is no data folder to keep it in. "
                "Set GROUNDWIRE_HOME to a folder that can be written, or use the postgres record store."
            )
        store: RecordStore[Any] = self.plugin("records", name)
        return store

    @cached_property
    def searcher(self) -> "SearchService":
        from groundwire._search.service import SearchService

        self._check_tables("provider", self.settings.providers)
        return SearchService(self)

    @cached_property
    def fetcher(self) -> "FetchService":
        from groundwire._fetch.service import FetchService

        self._check_tables("fetcher", self.settings.fetchers)
        return FetchService(self)

    async def current_records(self) -> RecordStore[Any]:
        """Return the record store, rid of what `keep_days` no longer covers."""
        self.retention.begin(self.records)
        await self.retention.finished()
        return self.records

    def plugin(self, kind: Kind, name: str) -> Any:
        """Return this process's instance of a provider, fetcher, cache backend or record store."""
        if (kind, name) not in self._made:
            cls, spec = self.registry.load(kind, name), self.registry.spec(kind, name)
            section = self.section(kind, name)
            settings = self.configuration.plugin_settings(cls.Settings, spec, section)
            if getattr(cls, "needs_key", False) and settings.api_key is None:
                ways = " or ".join([*spec.env.get("api_key", ())[:1], f"api_key in [{section}]"])
                raise ConfigError(f"{name} needs a key. Set {ways}.")
            self.secrets.keep_those_of(settings)
            in_memory = self.settings.cache.backend == self.settings.records.store == "memory"
            home = None if in_memory else self.home
            context = Context(
                name=name, settings=settings, clock=self.clock, home=home, client=lambda: self.http
            )
            self._made[kind, name] = cls(context)
        return self._made[kind, name]

    def adapter(self, name: str, options: dict[str, Any]) -> Any:
        """Make a protocol adapter. Adapters are pure, so any thread may use one."""
        cls = self.registry.load("adapter", name)
        settings = structure(cls.Settings, options)
        return cls(Context(name=name, settings=settings, clock=self.clock, home=None, client=_no_client))

    def is_secret(self, setting: str, value: object) -> bool:
        """Say whether a setting, known by its dotted name, holds a key or a password."""
        if not isinstance(value, str):
            return False
        table, _, name = setting.rpartition(".")
        in_use = {"cache": self.settings.cache.backend, "records": self.settings.records.store}
        for kind, section in _SECTIONS.items():
            if table.startswith(section.format("")):
                with suppress(ConfigError, KeyError):
                    cls = self.registry.load(kind, in_use.get(kind) or table.partition(".")[2])
                    if not attrs.fields_dict(cls.Settings)[name].repr:
                        return True
        return (
            name in ("api_key", "secret")
            or table.endswith(".headers")
            or bool(password_in(value))
            or self.scrub(value) != value
        )

    def scrub(self, text: str) -> str:
        """Mask keys, and the credentials in URLs, in a text that is kept or sent to a provider."""
        return mask_credentials(self.secrets.redact_content(text))

    @staticmethod
    def section(kind: Kind, name: str) -> str:
        """Name the table that holds a plugin's settings."""
        return _SECTIONS[kind].format(name)

    def new_call_id(self) -> str:
        """Return an id that is unique among processes and sorts by time."""
        return f"{time_ns():016x}{self._token}{next(self._numbers) & 0xFFFF:04x}"

    def emit(self, event: Event) -> None:
        """Tell each observer, whatever the others do."""
        for observer in self.registry.observers:
            try:
                observer.function(*[event][: len(observer.argnames)])
            except Exception as error:
                log.warning("The observer %s failed: %s", observer.plugin_name, self.redact(repr(error)))

    async def aclose(self) -> None:
        """Let running calls end and be recorded, then release connections, files and processes."""
        if others := self.running - {asyncio.current_task()}:
            await asyncio.wait(others)
        await self.retention.finished()
        parts: Iterable[Any] = [vars(self).get("fetcher"), *self._made.values(), vars(self).get("http")]
        for part in parts:
            try:
                if part is not None:
                    await part.aclose()
            except Exception as error:
                log.warning("%s did not close: %s", type(part).__name__, self.redact(repr(error)))

    def _check_tables(self, kind: Kind, tables: dict[str, Table]) -> None:
        """Refuse unknown names and keys, in unused tables too: the mistake may be why they are unused."""
        for name, table in tables.items():
            with suppress(MissingExtra, PluginError):
                known = [field.alias for field in attrs.fields(self.registry.load(kind, name).Settings)]
                refuse_unknown(table, known, f"{self.section(kind, name)}.")

    def _store_name(self, setting: str, name: str) -> str:
        if name != "sqlite" or self.home is not None:
            return name
        if setting in self.configuration.origins:
            raise ConfigError(f"{setting} is sqlite, but there is no data folder. Set GROUNDWIRE_HOME.")
        return "memory"


def _no_client() -> NoReturn:
    raise PluginError("An adapter only translates, and has no HTTP client.")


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
        self._configuration: Configuration | None = None
        self._id, self._key = identity or os.urandom(16), object()
        _by_id[self._id] = self
        weakref.finalize(self, _close, self._key).atexit = False

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._recipe.without(self.engine.is_secret), self._make_engine, self._id)

    @property
    def configuration(self) -> Configuration:
        """Read when first asked for: an error while unpickling would break a whole pool."""
        self._configuration = self._configuration or Configuration(self._recipe, self._environ)
        return self._configuration

    @property
    def engine(self) -> Engine:
        """The open engine. Using a `Web` after it was closed opens a new one."""
        return _engines.get(self._key) or _engines.setdefault(
            self._key, self._make_engine(self.configuration)
        )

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
