"""Carrying a history from one protocol to another."""

import time
from collections.abc import Sequence
from functools import cache
from typing import Any, NoReturn

from groundwire._base.values import plain
from groundwire._contracts.adapter import HistoryAdapter
from groundwire._contracts.plugin import Context
from groundwire._runtime.registry import Registry
from groundwire._settings.structure import structure
from groundwire._types.messages import Json
from groundwire.errors import ConversionError, PluginError


def convert(history: Sequence[Any], *, source: str, target: str, **quirks: Any) -> list[Json]:
    """Return the messages or items, which may be SDK objects, as the target protocol takes them.

    Hosted searches become ordinary calls and results, and reasoning is left out. A history that stays
    in its protocol is only copied. `quirks` are settings of the target's adapter.
    """
    reader, writer = _adapter(source, {}), _adapter(target, quirks)
    if not isinstance(history, list | tuple):
        raise ConversionError(f"The history must be a list of messages, not {type(history).__name__}.")
    messages = reader.read_history(_PlainItems(history))
    return list(plain(history)) if source == target else writer.write_history(messages)


class _PlainItems(Sequence[Json]):
    """Copies each item as it is read, as a copy of the whole would keep the garbage collector busy."""

    def __init__(self, items: Sequence[Any]) -> None:
        self._items = items

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: int | slice) -> Any:
        return plain(self._items[index])


_installed = cache(Registry)


def _adapter(name: str, options: Json) -> HistoryAdapter[Any]:
    cls = _installed().load("adapter", name)
    if not issubclass(cls, HistoryAdapter):
        raise ConversionError(f"{name} histories cannot be converted. Use responses, anthropic or chat.")
    settings = structure(cls.Settings, options)
    return cls(Context(name=name, settings=settings, clock=time.time, home=None, client=_no_client))


def _no_client() -> NoReturn:
    raise PluginError("An adapter only translates, and has no HTTP client.")
