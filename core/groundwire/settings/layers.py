"""The three places that settings come from: the file, the environment and the arguments."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import attrs

from groundwire.errors import ConfigError
from groundwire.settings.schema import Settings, Table

_SHORT_VARIABLES = {
    "GROUNDWIRE_HOME": "home",
    "GROUNDWIRE_NAMESPACE": "namespace",
    "GROUNDWIRE_PROVIDERS": "search.providers",
    "GROUNDWIRE_ENABLED": "policy.enabled",
    "GROUNDWIRE_OFFLINE": "cache.offline",
}


@attrs.frozen
class Layer:
    """Settings from one place."""

    origin: str
    table: Table = attrs.field(repr=False)


def config_path(given: str | os.PathLike[str] | None, environ: Mapping[str, str]) -> Path:
    """Choose the settings file. It is never looked for in the current folder, which may be a stranger's."""
    if named := given or environ.get("GROUNDWIRE_CONFIG"):
        if not isinstance(named, str | os.PathLike):
            raise ConfigError(
                "`config` is the settings file's path. Give the rest by name, as in providers=[...]."
            )
        path = Path(named).expanduser().absolute()
        if not path.exists():
            raise ConfigError(f"The settings file {path} does not exist.")
        return path
    import platformdirs

    return platformdirs.user_config_path("groundwire", appauthor=False) / "config.toml"


def file_layer(path: Path) -> Layer:
    """Read the settings file, which need not exist."""
    if not os.path.exists(path):  # noqa: PTH110 - unlike Path.exists, it is false in a folder we may not enter
        return Layer(str(path), {})
    import tomllib

    try:
        raw = path.read_bytes()
        table = tomllib.loads(raw.decode(json.detect_encoding(raw)))
    except (OSError, ValueError, RecursionError) as error:
        raise ConfigError(f"The settings file {path} cannot be read as TOML: {error}") from None
    _anchor_paths(table, path.parent)
    return Layer(str(path), table)


def environment_layers(environ: Mapping[str, str]) -> list[Layer]:
    """Read the short variables, and `GROUNDWIRE_TABLE__KEY` for any setting."""
    layers = []
    for variable, value in sorted(environ.items()):
        if variable in _SHORT_VARIABLES and value:
            keys = _SHORT_VARIABLES[variable].split(".")
        elif variable.startswith("GROUNDWIRE_") and "__" in variable:
            keys = variable.removeprefix("GROUNDWIRE_").lower().split("__")
            if keys[0] in ("providers", "fetchers"):
                keys[1] = keys[1].replace("_", "-")
        else:
            _refuse_near_miss(variable)
            continue
        table: Any = value
        for key in reversed(keys):
            table = {key: table}
        layers.append(Layer(f"${variable}", table))
    return layers


def argument_layer(arguments: Mapping[str, Any]) -> Layer:
    """Read the keywords of `Web`, where `providers` names the providers and may give their tables."""
    table = {key: as_table(value) for key, value in arguments.items() if value is not None}
    if (providers := table.pop("providers", None)) is not None:
        names = (
            list(providers)
            if isinstance(providers, Iterable) and not isinstance(providers, str)
            else providers
        )
        if not names:
            raise ConfigError("`providers` is empty. Name at least one, or leave it out.")
        if isinstance(search := table.get("search", {}), Mapping):
            table["search"] = {"providers": names, **search}
        if isinstance(providers, Mapping):
            table["providers"] = dict(providers)
    return Layer("argument", table)


def _refuse_near_miss(variable: str) -> None:
    """A cap that is passed over would be no cap. Other names may be a plugin's or a platform's."""
    if not variable.startswith("GROUNDWIRE_"):
        return
    meant = {"GROUNDWIRE_PROVIDER": "GROUNDWIRE_PROVIDERS"}
    for table in attrs.fields(Settings):
        for key in attrs.fields_dict(table.type) if table.type and attrs.has(table.type) else ():
            spelling = f"GROUNDWIRE_{table.name}__{key}".upper()
            meant[spelling.replace("__", "_")] = spelling
    if variable in meant:
        raise ConfigError(f"Unknown variable {variable}. Did you mean {meant[variable]}?")


def as_table(value: Any) -> Any:
    """Return a settings object as the table that would have given it, and any other value as it is."""
    if attrs.has(type(value)):
        return attrs.asdict(value, recurse=False, filter=lambda field, given: given != field.default)
    return value


def _anchor_paths(table: Table, folder: Path) -> None:
    """Make the file's paths mean the same whatever folder a process starts in."""
    for key, value in table.items():
        if isinstance(value, dict):
            _anchor_paths(value, folder)
        elif key in ("home", "path") and isinstance(value, str) and value:
            table[key] = str(folder / Path(value).expanduser())
