"""The settings in force, for people to read."""

from collections.abc import Iterator, Mapping
from typing import Any

import attrs

from groundwire.runtime.engine import Engine
from groundwire.runtime.registry import Kind
from groundwire.runtime.secrets import MASK, password_in


@attrs.frozen
class SettingOrigin:
    """One setting in force."""

    key: str
    value: Any

    origin: str
    """`default`, `argument`, a variable such as `$BRAVE_API_KEY`, or the file's path."""


def explain_engine(engine: Engine, providers: list[str]) -> list[SettingOrigin]:
    """List the core's settings, then those of each plugin in use."""
    configuration, settings = engine.configuration, engine.settings
    listed = [SettingOrigin(k, v, configuration.origins.get(k, "default")) for k, v in _values(settings, "")]
    in_use: list[tuple[Kind, str]] = [("cache", settings.cache.backend), ("records", settings.records.store)]
    in_use += [("provider", name) for name in providers]
    in_use += [("fetcher", name) for name in settings.fetch.fetchers]
    for kind, name in in_use:
        spec, section = engine.registry.spec(kind, name), engine.section(kind, name)
        own = configuration.plugin_settings(engine.registry.load(kind, name).Settings, spec, section)
        _, origins = configuration.plugin_table(spec, section)
        listed += [SettingOrigin(f"{section}.{k}", v, origins.get(k, "default")) for k, v in _values(own, "")]
    return listed


def _values(value: Any, key: str) -> Iterator[tuple[str, Any]]:
    dotted = f"{key}." if key else ""
    if attrs.has(type(value)):
        for field in attrs.fields(type(value)):
            member = getattr(value, field.name)
            if field.repr:
                yield from _values(member, dotted + field.name)
            elif not isinstance(member, Mapping):
                yield dotted + field.name, MASK if member else None
    elif isinstance(value, Mapping):
        for name, member in value.items():
            yield from _values(member, dotted + name)
    elif isinstance(value, str) and (password := password_in(value)):
        yield key, value.replace(f":{password}@", f":{MASK}@")
    elif isinstance(value, tuple | list):
        yield key, [str(member) for member in value]
    elif isinstance(value, str | int | float | None):
        yield key, value
    else:
        yield key, "a function" if callable(value) else str(value)
