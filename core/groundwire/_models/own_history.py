"""Compacting the history of a user's own loop, in its protocol's own spelling."""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from groundwire._base.values import plain
from groundwire._contracts.adapter import ProtocolAdapter
from groundwire._models import stubs
from groundwire._types.messages import Json
from groundwire.errors import ConversionError


def compacted(history: Sequence[Any], adapter: ProtocolAdapter[Any], max_chars: int) -> list[Any]:
    """Replay the history's growth, and halve it whenever it passes the limit.

    So a longer history gets the same stubs as its beginning did, until it is due for the next step.
    """
    try:
        items = [_editable(item) for item in history]
        results: list[list[tuple[Json, str]]] = [[] for _ in items]
        for place, holder, key in adapter.results_in(items):
            results[place].append((holder, key))
        changed = _stub_oldest(items, results, max_chars)
        shown = [items[place] if place in changed else item for place, item in enumerate(history)]
        for place in range(min(changed, default=len(items)), len(items)):
            if (bare := adapter.without_bound_reasoning(items[place])) != items[place]:
                shown[place] = bare
    except (LookupError, TypeError, AttributeError, RecursionError) as error:
        problem = f"{type(error).__name__}: {error}"
        raise ConversionError(f"This is no {adapter.context.name} history ({problem}).") from None
    return [item for item in shown if item is not None]


def _stub_oldest(items: list[Json], results: list[list[tuple[Json, str]]], max_chars: int) -> set[int]:
    """Change results in place, and return the places of their items."""
    waiting: deque[tuple[int, Json, str]] = deque()
    changed: set[int] = set()
    chars, replied = 1, 0
    for place, item in enumerate(items):
        chars += _chars(item) + len(",")
        waiting += ((place, holder, key) for holder, key in results[place])
        replied = place if _is_the_models(item) else replied
        if chars > max_chars:
            # The model has yet to read the results after its last message.
            while chars > max_chars // 2 and waiting and waiting[0][0] < replied:
                at, holder, key = waiting.popleft()
                if (saved := _chars(holder[key]) - _chars(short := _stub(holder[key]))) > 0:
                    holder[key], chars = short, chars - saved
                    changed.add(at)
    return changed


def _stub(result: object) -> object:
    if isinstance(result, list):
        # Citations count these blocks, so each keeps its place.
        return [{**block, "text": "…" if n else stubs.LEFT_OUT} for n, block in enumerate(result)]
    return stubs.stub(result) if isinstance(result, str) and stubs.is_web_result(result) else result


def _is_the_models(item: Json | str) -> bool:
    if isinstance(item, str):
        return False
    if role := item.get("role"):
        return role in ("assistant", "model")
    return str(item.get("type")).endswith(("_call", "reasoning"))


def _chars(value: object) -> int:
    try:
        return len(msgspec.json.encode(plain(value)).decode())
    except UnicodeEncodeError:
        raise ConversionError("The history holds half of a surrogate pair. Remove it.") from None


def _editable(value: Any) -> Any:
    """Return a copy in dicts and lists. Bytes stay bytes, as boto3 would encode their base64 again."""
    if isinstance(value, Mapping):
        return {name: _editable(member) for name, member in value.items()}
    if isinstance(value, list | tuple):
        return [_editable(member) for member in value]
    return plain(value) if hasattr(value, "model_dump") else value
