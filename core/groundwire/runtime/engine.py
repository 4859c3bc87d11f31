"""Everything that one `Web` holds in one process."""

import asyncio
import logging
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from time import time_ns
from typing import TYPE_CHECKING, Any, NoReturn

import attrs
from propcache.api import cached_property  # Unlike Python 3.11's, it has no lock for a fork to leave held.

from groundwire.cache.pacing import Pacer
from groundwire.cache.shared import SharedCache
from groundwire.cache.tolerant import TolerantBackend
from groundwire.errors import ConfigError, MissingExtra, PluginError
from groundwire.plugin.base import Context
from groundwire.plugin.hooks import Event
from groundwire.plugin.records import RecordStore
from groundwire.policy.urls import mask_credentials
from groundwire.records.retention import Retention
from groundwire.runtime.registry import Kind, Registry
from groundwire.runtime.secrets import Secrets, password_in
from groundwire.settings.configuration import Configuration, flatten
from groundwire.settings.home import open_home
from groundwire.settings.schema import Table
from groundwire.settings.structure import refuse_unknown, structure

if TYPE_CHECKING:
    import httpx

    from groundwire.fetch.service import FetchService
    from groundwire.search.service import SearchService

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
        from groundwire.net.clients import service_client

        return service_client()

    @cached_property
    def backend(self) -> TolerantBackend:
        name = self._store_name("cache.backend", self.settings.cache.backend)
        return TolerantBackend(self.plugin("cache", name), self.redact)

    @cached_property
    def cache(self) -> SharedCache:
        return SharedCache(self.backend, self.clock)

    @cached_property
    def pacer(self) -> Pacer:
        return Pacer(self.backend)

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
        from groundwire.search.service import SearchService

        self._check_tables("provider", self.settings.providers)
        return SearchService(self)

    @cached_property
    def fetcher(self) -> "FetchService":
        from groundwire.fetch.service import FetchService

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
