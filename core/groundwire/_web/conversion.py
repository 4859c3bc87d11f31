"""Carrying a history from one protocol to another."""

import time
from collections.abc import Sequence
from functools import cache
from typing import Any

from groundwire._base.values import plain
from groundwire._runtime.plugins import Adapters
from groundwire._runtime.registry import Registry
from groundwire._types.messages import Json
from groundwire._web.access import Access
from groundwire.errors import ConversionError


def convert(
    history: Sequence[Any], *, source: str, target: str, web: Access | None = None, **quirks: Any
) -> list[Json]:
    """Return the messages or items, which may be SDK objects, as the target protocol takes them.

    Hosted searches become ordinary calls and results, and reasoning is left out. A history that stays
    in its protocol is only copied. `quirks` are settings of the target's adapter. With a `web`, the
    adapters of its own plugins can be named too.
    """
    adapters = web._engine.plugins.adapters if web else _installed()
    reader = adapters.for_history(source, {})
    writer = adapters.for_history(target, quirks)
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


@cache
def _installed() -> Adapters:
    return Adapters(Registry(), time.time)
