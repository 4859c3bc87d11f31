"""Settings that hold their keys in memory, and leave them out of a pickle."""

import copy
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Self

import attrs

from groundwire._base.secrets import Secrets, names_a_secret, password_in
from groundwire._base.urls import mask_credentials

IsSecret = Callable[[str, object], bool]
"""Judges a setting by its dotted name and its value."""


def holds_a_key(secrets: Secrets, setting: str, value: object) -> bool:
    """Say whether a setting holds a key or a password, as far as that shows without its plugin."""
    if not isinstance(value, str | list | tuple):
        return False
    text = value if isinstance(value, str) else repr(value)
    if password_in(text) or mask_credentials(secrets.redact_content(text)) != text:
        return True
    table, _, name = setting.rpartition(".")
    return name in ("api_key", "secret") or (table.endswith(".headers") and names_a_secret(name))


class Keyless:
    """The base of an attrs class of settings. In a pickle, each field that is a key becomes None."""

    __slots__ = ()

    def __reduce__(self) -> tuple[Any, ...]:
        (secrets := Secrets()).keep_those_of(self)
        is_secret, values = partial(holds_a_key, secrets), {}
        for field, value in _fields(self):
            is_key = isinstance(value, str) and (not field.repr or is_secret(field.name, value))
            values[field.alias] = None if is_key else guarded(value, is_secret, f".{field.name}")
        return partial(type(self), **values), ()

    def __copy__(self) -> Self:
        return type(self)(**{field.alias: value for field, value in _fields(self)})

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return type(self)(**{field.alias: copy.deepcopy(value, memo) for field, value in _fields(self)})


class _KeylessTable(dict[str, Any]):
    """Is pickled as a plain table without its keys."""

    is_secret: IsSecret

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, ({name: value for name, value in self.items() if not self.is_secret(name, value)},)

    def __copy__(self) -> dict[str, Any]:
        return dict(self)

    def __deepcopy__(self, memo: dict[int, Any]) -> dict[str, Any]:
        return copy.deepcopy(dict(self), memo)


def guarded(value: Any, is_secret: IsSecret, name: str = "") -> Any:
    """Return equal settings, whose free-form tables leave out of a pickle what `is_secret` tells them to."""

    def inner(key: str) -> str:
        # A store's options are written in its own table.
        return name if key == "options" and isinstance(value, Keyless) else f"{name}.{key}" if name else key

    if isinstance(value, Keyless):
        return type(value)(**{f.alias: guarded(each, is_secret, inner(f.name)) for f, each in _fields(value)})
    if not isinstance(value, Mapping) or isinstance(value, _KeylessTable):
        return value
    table = _KeylessTable({key: guarded(each, is_secret, inner(key)) for key, each in value.items()})
    table.is_secret = lambda key, each: is_secret(inner(key), each)
    return table


def _fields(settings: Any) -> list[tuple[Any, Any]]:
    return [(field, getattr(settings, field.name)) for field in attrs.fields(type(settings)) if field.init]
