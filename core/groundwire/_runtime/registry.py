"""Finding plugins, and importing the ones that are chosen."""

import inspect
import logging
import pkgutil
from collections.abc import Iterable
from contextlib import nullcontext
from functools import partial
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Literal

import attrs
import pluggy

from groundwire._base.wording import suggestion
from groundwire._contracts import hooks
from groundwire._contracts.plugin import Plugin, Spec, requires
from groundwire._contracts.reader import ReaderSpec
from groundwire.errors import ConfigError, GroundwireError, PluginError

log = logging.getLogger("groundwire")

Kind = Literal["provider", "fetcher", "reader", "ranker", "cache", "adapter", "records"]

_HOOKS: dict[Kind, str] = {
    "provider": "groundwire_search_providers",
    "fetcher": "groundwire_fetchers",
    "reader": "groundwire_readers",
    "ranker": "groundwire_rankers",
    "cache": "groundwire_cache_backends",
    "adapter": "groundwire_protocol_adapters",
    "records": "groundwire_record_stores",
}


@attrs.frozen
class PluginInfo:
    """One thing that a plugin offers, or a plugin that would not load."""

    kind: Kind | Literal["observer", "broken"]
    name: str
    distribution: str
    error: str | None = None


class Registry:
    """The specs of the installed plugins and of those given to one `Web`."""

    def __init__(self, given: Iterable[object] = ()) -> None:
        self._manager = pluggy.PluginManager("groundwire")
        self._manager.add_hookspecs(hooks)
        self._origins: dict[str, EntryPoint | None] = {}
        self._broken: list[tuple[str, str]] = []
        for point in entry_points(group="groundwire"):
            self._load(point)
        for plugin in given:
            self._register(plugin, f"{getattr(plugin, '__name__', type(plugin).__name__)} ({id(plugin):x})")
        self._offers = {kind: self._collect(kind) for kind in _HOOKS}
        self.observers = self._manager.hook.groundwire_on_event.get_hookimpls()

    def specs(self, kind: Kind) -> list[Spec]:
        """Return what is on offer, in the order of loading."""
        return [spec for spec, _ in self._offers[kind].values()]

    def spec(self, kind: Kind, name: str) -> Spec:
        """Return the spec of that name."""
        offers = self._offers[kind]
        if name not in offers:
            broken = "".join(f" {self._owner(plugin)} did not load: {why}" for plugin, why in self._broken)
            what = {"cache": "cache backend", "records": "record store"}.get(kind, kind)
            raise ConfigError(f"There is no {what} named {name!r}. {suggestion(name, offers)}{broken}")
        return offers[name][0]

    def load(self, kind: Kind, name: str) -> type[Plugin[Any]]:
        """Import a plugin's class."""
        spec = self.spec(kind, name)
        owner = partial(self.distribution, kind, name)  # It parses a file, so only at need.
        try:
            with requires(spec.extra, owner()) if spec.extra else nullcontext():
                loaded = pkgutil.resolve_name(spec.target) if isinstance(spec.target, str) else spec.target
        except GroundwireError:
            raise
        except Exception as error:
            raise PluginError(f"{name!r} of {owner()} did not load: {error!r}") from error
        if not (isinstance(loaded, type) and issubclass(loaded, Plugin)):
            raise PluginError(f"{name!r} of {owner()} is {loaded!r}, which is not a plugin's class.")
        return loaded

    def distribution(self, kind: Kind, name: str) -> str:
        """Return who offers it."""
        return self._owner(self._offers[kind][name][1])

    def describe(self) -> list[PluginInfo]:
        """List everything that was found."""
        return [
            *(
                PluginInfo(kind, name, self._owner(plugin))
                for kind, offers in self._offers.items()
                for name, (_, plugin) in offers.items()
            ),
            *(PluginInfo("observer", o.plugin_name, self._owner(o.plugin_name)) for o in self.observers),
            *(PluginInfo("broken", plugin, self._owner(plugin), why) for plugin, why in self._broken),
        ]

    def _load(self, point: EntryPoint) -> None:
        # pluggy's own loader stops at the first broken plugin and skips a repeated name in silence.
        name = point.value
        self._origins[name] = point
        try:
            plugin = point.load()
        except Exception as error:
            self._report(name, error)
        else:
            self._register(plugin, name)

    def _register(self, plugin: object, name: str) -> None:
        if self._manager.is_registered(plugin):
            return
        try:
            self._manager.register(plugin, name)
            self._manager.check_pending()
        except pluggy.PluginValidationError as error:
            known = ", ".join([*_HOOKS.values(), "groundwire_on_event"])
            raise PluginError(
                f"{self._owner(name)} has a bad hook: {error}. The hooks are {known}."
            ) from None
        for caller in self._manager.get_hookcallers(plugin) or ():
            if any(hook.wrapper or hook.hookwrapper for hook in caller.get_hookimpls()):
                # Each hook is called by itself, so that a broken plugin cannot take the others with it.
                raise PluginError(
                    f"{self._owner(name)} declares {caller.name} as a wrapper, which groundwire does not "
                    "support. Make it a plain hook."
                )
            if any(inspect.iscoroutinefunction(hook.function) for hook in caller.get_hookimpls()):
                raise PluginError(f"{self._owner(name)} declares {caller.name} async. Make it a plain hook.")

    def _collect(self, kind: Kind) -> dict[str, tuple[Spec, str]]:
        offers: dict[str, tuple[Spec, str]] = {}
        for hook in getattr(self._manager.hook, _HOOKS[kind]).get_hookimpls():
            try:
                specs = [(spec.name, spec) for spec in hook.function() or ()]
                if kind == "reader" and not all(isinstance(spec, ReaderSpec) for _, spec in specs):
                    raise TypeError("groundwire_readers must return ReaderSpecs")
            except Exception as error:
                self._report(hook.plugin_name, error)
                continue
            for name, spec in specs:
                if name in offers:
                    owners = f"{self._owner(offers[name][1])} and {self._owner(hook.plugin_name)}"
                    raise PluginError(f"Both {owners} offer the {kind} {name!r}. Remove or rename one.")
                offers[name] = spec, hook.plugin_name
        return offers

    def _report(self, plugin: str, error: Exception) -> None:
        self._broken.append((plugin, repr(error)))
        log.warning("The plugin %s of %s is broken and was left out: %r", plugin, self._owner(plugin), error)

    def _owner(self, plugin: str) -> str:
        point = self._origins.get(plugin)
        return point.dist.name if point and point.dist else plugin
