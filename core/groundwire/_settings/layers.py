"""The three places that settings come from: the file, the environment and the arguments."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, get_origin

import attrs

from groundwire._settings.schema import Settings, Table
from groundwire.errors import ConfigError

_SHORT_VARIABLES = {
    "GROUNDWIRE_HOME": "home",
    "GROUNDWIRE_NAMESPACE": "namespace",
    "GROUNDWIRE_PROVIDERS": "search.providers",
    "GROUNDWIRE_ENABLED": "policy.enabled",
    "GROUNDWIRE_OFFLINE": "cache.offline",
}
_VARIABLES = (*_SHORT_VARIABLES, "GROUNDWIRE_CONFIG", "GROUNDWIRE_FOLDER", "GROUNDWIRE_OTEL")
_PROVIDER_SETTING = re.compile(r"GROUNDWIRE_PROVIDERS?_(\w+)_(API_KEY|BASE_URL)")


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
    if variable in _VARIABLES or variable[:2].upper() != "GR":
        return
    slips = _slips(variable)
    meant = [ours for spelling, ours in _spellings().items() if slips & _slips(spelling)]
    if setting := _PROVIDER_SETTING.fullmatch(variable):
        meant.append(setting.expand(r"GROUNDWIRE_PROVIDERS__\1__\2"))
    if meant:
        raise ConfigError(f"Unknown variable {variable}. Did you mean {meant[0]}?")


@cache
def _spellings() -> dict[str, str]:
    """Return each variable under its own name, and each limit also under a name without its table."""
    spellings = {name: name for name in (*_VARIABLES, "GROUNDWIRE_CACHE__URL", "GROUNDWIRE_RECORDS__URL")}
    for table in attrs.fields(Settings):
        for key in attrs.fields(table.type) if table.type and attrs.has(table.type) else ():
            if get_origin(key.type) is not dict:
                name = f"GROUNDWIRE_{table.name}__{key.name}".upper()
                spellings[name] = name
                if table.name in ("budget", "policy"):
                    spellings.setdefault(f"GROUNDWIRE_{key.name.upper()}", name)
    return spellings


def _slips(name: str) -> set[str]:
    """Two names share one of these if a letter was left out, added, changed or moved."""
    letters = name.upper().replace("_", "")
    return {letters[:at] + letters[at + 1 :] for at in range(len(letters) + 1)}


def as_table(value: Any) -> Any:
    """Return a settings object as the table that would have given it, and any other value as it is."""
    if attrs.has(type(value)):
        return attrs.asdict(value, recurse=False, filter=lambda field, given: given != field.default)
    return value


def _anchor_paths(table: Table, folder: Path) -> None:
    """Make the file's paths mean the same whatever folder a process starts in."""
    for key, value in table.items():
        if isinstance(value, dict) and key not in ("body", "headers"):  # Those are sent as they are written.
            _anchor_paths(value, folder)
        elif key in ("home", "path") and isinstance(value, str) and value:
            table[key] = str(folder / Path(value).expanduser())
