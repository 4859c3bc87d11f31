"""A call that names several queries or URLs. Each is run apart, and they share one result's room."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

import attrs

from groundwire._base.clean import one_line, shorten
from groundwire._types.results import ToolOutput

MOST_AT_ONCE = 5

_SMALLEST_SHARE = 500
_LABEL_CHARS = 100

RunOne = Callable[[dict[str, Any], int], Awaitable[ToolOutput]]
"""Runs a call of one query or URL, within a number of characters."""


async def run_apart(
    arguments: dict[str, Any], plural: str, max_chars: int, run_one: RunOne, mask: Callable[[str], str]
) -> ToolOutput:
    """Run a call for each value of the argument `plural`, and return their outputs as one."""
    name, subjects = "query" if plural == "queries" else "url", arguments[plural]
    taken = subjects[: max(min(MOST_AT_ONCE, max_chars // (_SMALLEST_SHARE + 2 * _LABEL_CHARS)), 1)]
    labels = [
        f"{number}. {name}: {shorten(one_line(mask(subject)), _LABEL_CHARS).replace('<', '‹')}\n"
        for number, subject in enumerate(taken, 1)
    ]
    tail = ""
    if len(taken) < len(subjects):
        tail = f"\n\nNote: only the first {len(taken)} of {len(subjects)} were run. Call again for the rest."
    share = (max_chars - len(tail) - sum(len(label) + 2 for label in labels)) // len(taken)
    common = {key: value for key, value in arguments.items() if key != plural}
    parts = await asyncio.gather(
        *(run_one(common | {name: subject}, max(share, min(max_chars, _SMALLEST_SHARE))) for subject in taken)
    )
    text = "\n\n".join(label + part.text for label, part in zip(labels, parts, strict=True)) + tail
    first = next((part for part in parts if not part.error), parts[0])
    return attrs.evolve(first, text=text, parts=tuple(parts))
