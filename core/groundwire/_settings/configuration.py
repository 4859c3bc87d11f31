"""The merged settings, and where each came from."""

import logging
import os
import re
from collections.abc import Callable, Container, Mapping
from pathlib import Path
from typing import Any, TypeVar

import attrs

from groundwire._base.values import flatten
from groundwire._contracts.plugin import Spec
from groundwire._settings.layers import (
    Layer,
    argument_layer,
    as_table,
    config_path,
    environment_layers,
    file_layer,
)
from groundwire._settings.policy import LivePolicy
from groundwire._settings.schema import (
    CacheSettings,
    PassageSettings,
    RecordSettings,
    ServerSettings,
    Settings,
    Table,
)
from groundwire._settings.structure import refuse_unknown, structure
from groundwire.errors import ConfigError

log = logging.getLogger("groundwire")

T = TypeVar("T")

# Each of these tables holds settings of the core and of the plugin that its first setting names.
_SHARED_TABLES: dict[str, type[Any]] = {
    "cache": CacheSettings,
    "records": RecordSettings,
    "passages": PassageSettings,
}


@attrs.frozen
class Recipe:
    """What a `Web` was given. Unlike the file's and the environment's part, it goes into a pickle."""

    file: Path | None
    arguments: Table = attrs.field(repr=False)
    reads_environment: bool = True

    withheld: tuple[str, ...] = ()
    """The arguments that stayed behind in another process, because they hold keys."""

    @classmethod
    def of(
        cls, file: str | os.PathLike[str] | None, arguments: Mapping[str, Any], reads_environment: bool = True
    ) -> "Recipe":
        """Take a `Web`'s arguments as they are now."""
        table = _kept(argument_layer(arguments).table, "", lambda *_: False)
        return cls(config_path(file, {}) if file else None, table, reads_environment)

    def without(self, is_secret: Callable[[str, object], bool]) -> "Recipe":
        """Leave out each argument, known by its dotted name and its value, that holds a key."""
        withheld = (name for name, value in flatten(self.arguments) if is_secret(name, value))
        return attrs.evolve(
            self, arguments=_kept(self.arguments, "", is_secret), withheld=(*self.withheld, *withheld)
        )


class Configuration:
    """Arguments win over the environment, and that over the file; policies intersect."""

    def __init__(self, recipe: Recipe, environ: Mapping[str, str]) -> None:
        self.environ = environ
        self.path = config_path(recipe.file, environ)
        self._withheld = recipe.withheld
        layers = [file_layer(self.path), *environment_layers(environ), Layer("argument", recipe.arguments)]
        self._file, *self._overrides = _without_replaced_options(layers)
        merged, self.origins = _merge([self._file, *self._overrides])
        for name, cls in _SHARED_TABLES.items():
            if isinstance(merged.get(name), dict):
                merged[name] = _set_options_apart(merged[name], cls)
        settings = structure(Settings, merged)
        self.policy = LivePolicy(self.path, self._file, self._overrides)
        self.settings = attrs.evolve(settings, policy=self.policy.as_settings())

    def variables(self, spec: Spec) -> dict[str, str]:
        """Return, for each of a plugin's settings that the environment gives, the variable's name."""
        found = {}
        for key, names in spec.env.items():
            # A variable with a value comes before one that is set but empty.
            if present := sorted((n for n in names if n in self.environ), key=lambda n: not self.environ[n]):
                found[key] = present[0]
        return found

    def plugin_table(self, spec: Spec, section: str) -> tuple[Table, dict[str, str]]:
        """Merge a plugin's table, such as `providers.brave`, with its own variables; give the origins too."""
        own = [Layer(f"${name}", {key: self.environ[name]}) for key, name in self.variables(spec).items()]
        file, *overrides = (_section(layer, section) for layer in (self._file, *self._overrides))
        if (
            spec.shares_key
            and section.startswith("fetchers.")
            and "api_key" not in _merge([file, *overrides])[1]
        ):
            table, origins = self.plugin_table(spec, provider := f"providers.{spec.name}")
            self.require_withheld(provider, origins, spec.env)
            shared = [
                Layer(origins[key], {key: table[key]}) for key in ("api_key", "base_url") if key in origins
            ]
            return _merge([*shared, file, *overrides])
        return _merge([file, *own, *overrides])

    def require_withheld(
        self, section: str, given: Container[str], env: Mapping[str, tuple[str, ...]]
    ) -> None:
        """Refuse to go on without a table's key that stayed behind when the `Web` was pickled."""
        for name in self._withheld:
            if name.startswith(f"{section}.") and (own := name[len(section) + 1 :]) not in given:
                variable = (*env.get(own, ()), f"GROUNDWIRE_{name.replace('.', '__').upper()}")[0]
                raise ConfigError(
                    f"{name} was an argument of a Web that was pickled, and a pickle holds no key. "
                    f"Give it to this process in {variable.replace('-', '_')} or in the settings file."
                )

    def plugin_settings(self, cls: type[T], spec: Spec, section: str, replaced: Container[str] = ()) -> T:
        """Check a plugin's table against its settings class. `replaced` has the default plugin's settings."""
        table, origins = self.plugin_table(spec, section)
        self.require_withheld(section, origins, spec.env)
        if shared := _SHARED_TABLES.get(section):
            options, own = _set_options_apart(table, shared)["options"], attrs.fields_dict(cls)  # type: ignore[arg-type]
            chosen_by = origins.get(attrs.fields(shared)[0].name)
            table = {
                key: value
                for key, value in options.items()
                if key in own or key not in replaced or origins.get(key) == chosen_by
            }
            # A misspelt key may have been meant for the core or for the plugin, so suggest from both.
            classes: tuple[type[Any], ...] = (cls, shared)
            known = [name for each in classes for name in attrs.fields_dict(each) if name != "options"]
            refuse_unknown(table, known, f"{section}.")
        if isinstance(key := table.get("api_key"), str):
            table["api_key"] = _usable_key(key, f"The key of {spec.name} (from {origins['api_key']})")
        if isinstance(url := table.get("base_url"), str) and not re.match("(?i)https?://", url):
            raise ConfigError(f"Bad setting '{section}.base_url': it must begin with http:// or https://.")
        return structure(cls, table, section)


def _without_replaced_options(layers: list[Layer]) -> list[Layer]:
    """Where a later layer names another cache, store or ranker, an earlier one's options are not for it."""
    for section, cls in _SHARED_TABLES.items():
        choice, own = attrs.fields(cls)[0].name, attrs.fields_dict(cls)
        tables = [table if isinstance(table := each.table.get(section), Mapping) else {} for each in layers]
        names = [table[choice] for table in tables if table.get(choice)]
        layers = [
            Layer(layer.origin, layer.table | {section: {key: table[key] for key in table if key in own}})
            if table.get(choice) and table[choice] != names[-1]
            else layer
            for layer, table in zip(layers, tables, strict=True)
        ]
    return layers


def _kept(value: Any, name: str, is_dropped: Callable[[str, object], bool]) -> Any:
    """Copy nested tables, of which some may have been given as settings objects."""
    if attrs.has(type(value)) and name.partition(".")[0] in ("models", "server"):
        value = as_table(value)
    if not isinstance(value, Mapping):
        return value
    members = ((key, f"{name}.{key}" if name else key, member) for key, member in value.items())
    return {
        key: _kept(member, dotted, is_dropped)
        for key, dotted, member in members
        if isinstance(member, Mapping) or not is_dropped(dotted, member)
    }


def _merge(layers: list[Layer]) -> tuple[Table, dict[str, str]]:
    merged: Table = {}
    origins = {}
    for layer in layers:
        _overlay(merged, layer.table)
        origins.update({key: layer.origin for key, value in flatten(layer.table) if value is not None})
    return merged, origins


def _overlay(target: Table, source: Mapping[str, Any]) -> None:
    for key, value in source.items():
        if isinstance(value, Mapping):
            if not isinstance(target.get(key), dict):
                target[key] = {}
            _overlay(target[key], value)
        elif value is not None:
            target[key] = value


def _section(layer: Layer, section: str) -> Layer:
    table = layer.table
    for key in section.split(".", 1):
        table = table.get(key) or {}
    return Layer(layer.origin, table)


def _set_options_apart(table: Table, cls: type[Any]) -> Table:
    own = attrs.fields_dict(cls).keys() - {"options"}
    options = {key: value for key, value in table.items() if key not in own}
    return {**{key: table[key] for key in table.keys() & own}, "options": options}


def _usable_key(key: str, described: str) -> str:
    key = key.strip()
    if not key:
        raise ConfigError(f"{described} is empty. Give the key, or remove the setting.")
    if not (key.isascii() and key.isprintable()):
        raise ConfigError(f"{described} holds a character that no key has. Copy it again.")
    return key


def read_client_keys(server: ServerSettings) -> dict[str, str]:
    """Return the name under which `[server.keys]` has each key."""
    names: dict[str, str] = {}
    for name, entry in server.keys.items():
        variable = entry.api_key_env or ""
        if not re.fullmatch(r"[\w.@-]{1,64}", name):
            raise ConfigError(f"server.keys: {name!r} must be 1 to 64 letters, digits or any of _.@-")
        if not (key := (entry.api_key or os.environ.get(variable, "")).strip()):
            remedy = f"the variable {variable}" if variable else "its api_key or api_key_env"
            raise ConfigError(f"server.keys.{name} has no key. Set {remedy}.")
        if names.setdefault(key, name) != name:
            raise ConfigError(f"server.keys.{names[key]} and server.keys.{name} hold the same key.")
    return names


def open_home(chosen: str | None) -> Path | None:
    """Make the data folder, for its owner alone. None means that the default one cannot be written."""
    if chosen:
        folder = Path(chosen).expanduser().absolute()
    else:
        import platformdirs

        folder = platformdirs.user_data_path("groundwire", appauthor=False)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK | os.X_OK):
            raise PermissionError("it is read-only")
    except OSError as error:
        problem = f"The data folder {folder} cannot be written ({error.strerror or error})."
        if chosen:
            raise ConfigError(f"{problem} Set GROUNDWIRE_HOME to one that can.") from None
        log.warning("%s The cache and the records stay in memory; set GROUNDWIRE_HOME to keep them.", problem)
        return None
    return folder
