"""Checking a table of settings against its attrs class."""

import os
import types
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

import attrs
import msgspec

from groundwire._base.wording import ADVICE, suggestion
from groundwire.errors import ConfigError, GroundwireError

T = TypeVar("T")


def structure(cls: type[T], table: object, where: str = "") -> T:
    """Build `cls` from a table. Errors name the setting and never its value, which may be a key."""
    if isinstance(table, cls):
        return table
    fields = {field.alias: field for field in attrs.fields(cls) if field.init}  # type: ignore[arg-type]
    given = _table(table, where)
    hints = get_type_hints(cls, include_extras=True) if given else {}
    prefix = f"{where}." if where else ""
    refuse_unknown(given, fields, prefix)
    values = {key: _convert(value, hints[fields[key].name], prefix + key) for key, value in given.items()}
    for key, field in fields.items():
        if key not in values and field.default is attrs.NOTHING:
            raise ConfigError(f"The setting '{prefix}{key}' is missing.")
    try:
        return cls(**values)
    except GroundwireError:
        raise
    except (TypeError, ValueError) as error:
        raise ConfigError(f"Bad setting in [{where}]: {error.args[0]}") from None


def refuse_unknown(keys: Iterable[str], known: Collection[str], prefix: str = "") -> None:
    """Raise for the first key that is not known."""
    for key in keys:
        if key not in known:
            advice = ADVICE.get(key) if prefix in ("", "search.") else None
            raise ConfigError(f"Unknown setting '{prefix}{key}'. {advice or suggestion(key, known)}")


def _table(value: object, where: str) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise ConfigError(f"The setting '{where}' must be a table.")
    return value


def _convert(value: object, hint: Any, where: str) -> Any:
    choices = get_args(hint) if get_origin(hint) in (Union, types.UnionType) else (hint,)
    if Any in choices or (value is None and type(None) in choices):
        return value
    plain = [choice for choice in choices if get_origin(choice) is not Callable]
    if callable(value) and len(plain) < len(choices):
        return value
    problem = "it must be a function"
    for choice in plain:
        if choice is not type(None):
            try:
                return _convert_to(value, choice, where)
            except msgspec.ValidationError as error:
                allowed = [repr(option) for option in get_args(choice) if isinstance(option, str)]
                problem = f"it must be one of {', '.join(allowed)}" if allowed else str(error)
    raise ConfigError(f"Bad setting '{where}': {problem}.")


def _convert_to(value: Any, hint: Any, where: str) -> Any:
    origin = get_origin(hint)
    if isinstance(hint, type) and attrs.has(hint):
        return structure(hint, value, where)
    if origin in (dict, Mapping):
        item = get_args(hint)[1]
        return {key: _convert(each, item, f"{where}.{key}") for key, each in _table(value, where).items()}
    if origin in (tuple, list) and isinstance(value, str):
        value = [part.strip() for part in value.split(",") if part.strip()]
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if hint is Path:
        return Path(msgspec.convert(value, str))
    # Not strict, because the environment has only strings.
    return msgspec.convert(value, hint, strict=False)
