"""One `Web`'s instances of the plugins that its settings choose."""

import logging
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import attrs
from propcache.api import cached_property  # Unlike Python 3.11's, it has no lock for a fork to leave held.

from groundwire._base.secrets import Secrets
from groundwire._contracts.hooks import Event
from groundwire._contracts.plugin import Context, Spec, no_network
from groundwire._runtime.readers import ReaderChain
from groundwire._runtime.registry import Kind, Registry
from groundwire._settings.configuration import Configuration, open_home
from groundwire._settings.schema import CacheSettings, Table
from groundwire._settings.structure import refuse_unknown, structure
from groundwire.errors import ConfigError, ConversionError, MissingExtra, PluginError

if TYPE_CHECKING:
    import httpx

    from groundwire._contracts.adapter import HistoryAdapter, ProtocolAdapter

log = logging.getLogger("groundwire")

SECTIONS: dict[Kind, str] = {
    "provider": "providers.{}",
    "fetcher": "fetchers.{}",
    "ranker": "passages",
    "cache": "cache",
    "records": "records",
}
"""The table that holds the settings of each kind."""


class Plugins:
    """Makes each plugin when it is first needed."""

    def __init__(
        self,
        registry: Registry,
        configuration: Configuration,
        secrets: Secrets,
        clock: Callable[[], float],
        transport: Callable[[], "httpx.AsyncBaseTransport"],
    ) -> None:
        self.registry, self.adapters = registry, Adapters(registry, clock)
        self._configuration, self._settings = configuration, configuration.settings
        self._secrets, self._clock, self._transport = secrets, clock, transport
        self.made: dict[tuple[Kind, str], Any] = {}

        self.stores: dict[Kind, str] = {
            "cache": self._settings.cache.backend,
            "records": self._settings.records.store,
        }
        """The names that the settings give."""

    @cached_property
    def home(self) -> Path | None:
        return open_home(self._settings.home)

    @cached_property
    def readers(self) -> ReaderChain:
        return ReaderChain(self.registry, self._clock)

    def get(self, kind: Kind, name: str) -> Any:
        """Return a provider, a fetcher, a ranker, a cache backend or a record store."""
        if (kind, name) not in self.made:
            cls, spec = self.registry.load(kind, name), self.registry.spec(kind, name)
            section, settings = SECTIONS[kind].format(name), self.settings_of(kind, name)
            if getattr(cls, "needs_key", False) and settings.api_key is None:
                ways = " or ".join([*spec.env.get("api_key", ())[:1], f"api_key in [{section}]"])
                raise ConfigError(f"{name} needs a key. Set {ways}.")
            self._secrets.keep_those_of(settings)
            writes_nothing = all(self.registry.spec(*store).fallback for store in self.stores.items())
            home = None if writes_nothing else self.home
            context = Context(
                name=name,
                settings=settings,
                clock=self._clock,
                home=home,
                client=self.client,
                transport=self._transport,
                readers=lambda: self.readers,
            )
            self.made[kind, name] = cls(context)
        return self.made[kind, name]

    def settings_of(self, kind: Kind, name: str) -> Any:
        """Return a plugin's checked settings."""
        registry, usual, replaced = self.registry, CacheSettings().backend, {}
        if kind == "cache" and name != usual and self._settings.cache.options:
            with suppress(ConfigError):
                replaced = attrs.fields_dict(registry.load(kind, usual).Settings)
        cls, spec = registry.load(kind, name).Settings, registry.spec(kind, name)
        return self._configuration.plugin_settings(cls, spec, SECTIONS[kind].format(name), replaced)

    def client(self) -> "httpx.AsyncClient":
        """Return a new client on the shared connections, so that no plugin's headers reach another."""
        from groundwire._net.service_client import service_client

        return service_client(self._transport())

    def store(self, kind: Kind) -> Any:
        """Return the cache backend or the record store, or the fallback where the default has no folder."""
        name, budget = self.stores[kind], self._settings.budget
        if not self.registry.load(kind, name).needs_home or self.home:
            return self.get(kind, name)
        setting = "cache.backend" if kind == "cache" else "records.store"
        if setting in self._configuration.origins:
            raise ConfigError(f"{setting} is {name}, but there is no data folder. Set GROUNDWIRE_HOME.")
        if kind == "records" and (budget.usd_per_day, budget.calls_per_day) != (None, None):
            raise ConfigError(
                "A daily cap is set, but there is no data folder to keep it in. "
                "Set GROUNDWIRE_HOME to a folder that can be written, or keep the records on a server."
            )
        return self.get(kind, next(spec.name for spec in self.registry.specs(kind) if spec.fallback))

    def provider_names(self) -> list[str]:
        """Return those named; else those with a search key; else those set up at all; else the fallback."""
        configuration, settings = self._configuration, self._settings
        for name in (*settings.search.providers, *settings.providers):
            self.registry.spec("provider", name)
        if settings.search.providers:
            return list(dict.fromkeys(settings.search.providers))

        def has_key(spec: Spec) -> bool:
            table, _ = configuration.plugin_table(spec, f"providers.{spec.name}")
            return spec.automatic and bool(table.keys() & spec.env.keys())

        def is_set_up(spec: Spec) -> bool:
            variables = configuration.variables(spec).values()
            return spec.name in settings.providers or any(
                name.startswith("GROUNDWIRE_") for name in variables
            )

        specs = self.registry.specs("provider")
        if chosen := list(filter(has_key, specs)) or list(filter(is_set_up, specs)):
            return [spec.name for spec in chosen]
        fallbacks = [spec.name for spec in specs if spec.fallback]
        variables = [spec.env["api_key"][0] for spec in specs if spec.automatic and spec.env.get("api_key")]
        if not settings.cache.offline:
            _announce(" and ".join(fallbacks), " or ".join(variables[:2]))
        return fallbacks

    def all_of(self, kind: Kind, names: Iterable[str], tables: dict[str, Table]) -> list[Any]:
        """Return these, and refuse unknown keys in unused tables too, as the mistake may be the reason."""
        for name, table in tables.items():
            with suppress(MissingExtra, PluginError):
                known = [field.alias for field in attrs.fields(self.registry.load(kind, name).Settings)]
                refuse_unknown(table, known, f"{SECTIONS[kind].format(name)}.")
        return [self.get(kind, name) for name in names]

    def marks_as_secret(self, setting: str) -> bool:
        """Say whether a dotted name is that of a plugin's setting with `repr=False`."""
        table, _, name = setting.rpartition(".")
        ranker: dict[Kind, str] = {"ranker": self._settings.passages.ranker}
        for kind, section in SECTIONS.items():
            if table.startswith(section.format("")):
                with suppress(ConfigError, KeyError):
                    cls = self.registry.load(
                        kind, (self.stores | ranker).get(kind) or table.partition(".")[2]
                    )
                    return not attrs.fields_dict(cls.Settings)[name].repr
        return False

    def observe(self, event: Event) -> None:
        """Tell each observer, whatever the others do."""
        for observer in self.registry.observers:
            try:
                observer.function(*[event][: len(observer.argnames)])
            except Exception as error:
                log.warning(
                    "The observer %s failed: %s", observer.plugin_name, self._secrets.redact(repr(error))
                )


@attrs.frozen
class Adapters:
    """Makes protocol adapters. They are pure, so any thread may use one."""

    _registry: Registry
    _clock: Callable[[], float]

    def get(self, name: str, options: Table) -> "ProtocolAdapter[Any]":
        """Return one with these settings."""
        cls: type[Any] = self._registry.load("adapter", name)
        settings = structure(cls.Settings, options)
        context = Context(name=name, settings=settings, clock=self._clock, home=None, client=no_network)
        return cast("ProtocolAdapter[Any]", cls(context))

    def for_history(
        self, name: str, options: Table, error: Callable[[str], Exception] | None = None
    ) -> "HistoryAdapter[Any]":
        """Return one that reads and writes whole histories, or refuse with the names of those that do."""
        from groundwire._contracts.adapter import HistoryAdapter

        if isinstance(adapter := self.get(name, options), HistoryAdapter):
            return adapter
        names = (spec.name for spec in self._registry.specs("adapter"))
        able = [each for each in names if issubclass(self._registry.load("adapter", each), HistoryAdapter)]
        listed = " or ".join(filter(None, (", ".join(able[:-1]), *able[-1:])))
        raise (
            error(listed)
            if error
            else ConversionError(f"{name} histories cannot be converted. Use {listed}.")
        )


@cache
def _announce(fallbacks: str, variables: str) -> None:
    log.warning(
        "No search provider is set up, so queries go to %s, which is rate-limited. "
        "Set a key such as %s to choose.",
        fallbacks,
        variables,
    )
