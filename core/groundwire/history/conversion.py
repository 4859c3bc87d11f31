"""Carrying a history from one protocol to another."""

import time
from collections.abc import Sequence
from functools import cache
from typing import Any, NoReturn

from groundwire.errors import ConversionError, PluginError
from groundwire.history.messages import Json
from groundwire.history.plain import plain
from groundwire.plugin.adapter import HistoryAdapter
from groundwire.plugin.base import Context
from groundwire.runtime.registry import Registry
from groundwire.settings.structure import structure


def convert(history: Sequence[Any], *, source: str, target: str, **quirks: Any) -> list[Json]:
    """Return the messages or items, which may be SDK objects, as the target protocol takes them.

    Hosted searches become ordinary calls and results, and reasoning is left out. A history that stays
    in its protocol is only copied. `quirks` are settings of the target's adapter.
    """
    reader, writer = _adapter(source, {}), _adapter(target, quirks)
    items = plain(history)
    if not isinstance(items, list | tuple):
        raise ConversionError(f"The history must be a list of messages, not {type(history).__name__}.")
    messages = reader.read_history(items)
    return list(items) if source == target else writer.write_history(messages)


_installed = cache(Registry)


def _adapter(name: str, options: Json) -> HistoryAdapter[Any]:
    cls = _installed().load("adapter", name)
    if not issubclass(cls, HistoryAdapter):
        raise ConversionError(f"{name} histories cannot be converted. Use responses, anthropic or chat.")
    settings = structure(cls.Settings, options)
    return cls(Context(name=name, settings=settings, clock=time.time, home=None, client=_no_client))


def _no_client() -> NoReturn:
    raise PluginError("An adapter only translates, and has no HTTP client.")
