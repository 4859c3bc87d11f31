"""Checking values, and walking nested ones: tables, JSON and SDK objects."""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from groundwire.errors import ConversionError


def plain(value: object) -> Any:
    """Return a deep copy as it was on the wire: pydantic models become dicts, and bytes base64."""
    try:
        return msgspec.to_builtins(value, enc_hook=_dump)
    except RecursionError:
        raise ConversionError("A message is nested too deeply.") from None


def _dump(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(by_alias=True, exclude_unset=True, warnings=False)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, str):
        return str(value)
    raise ConversionError(f"Expected an SDK's object or JSON values, not {type(value).__name__}.")


def flatten(table: Mapping[str, Any], prefix: str = "", lists: bool = False) -> Iterator[tuple[str, Any]]:
    """Yield each value of nested tables under its dotted key. A list's members share the list's key."""
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.", lists)
        elif lists and isinstance(value, list | tuple):
            yield from (each for member in value for each in flatten({key: member}, prefix, lists))
        else:
            yield f"{prefix}{key}", value
