"""A call that names several queries or URLs. Each is run apart, and they share one result's room."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

import attrs

from groundwire._base.clean import one_line, shorten
from groundwire._types.render import render_page
from groundwire._types.results import Page, ToolOutput

MOST_AT_ONCE = 5
"""The most queries or URLs that one tool call may hold."""

_SMALLEST_SHARE = 500
_LABEL_CHARS = 100

# A fetch's size is that of its content. Each further page also brings a heading and a note.
_AROUND_A_PAGE = 350

RunOne = Callable[[dict[str, Any], int], Awaitable[ToolOutput]]
"""Runs a call of one query or URL, within a number of characters."""


async def run_apart(
    arguments: dict[str, Any], plural: str, max_chars: int, run_one: RunOne, mask: Callable[[str], str]
) -> ToolOutput:
    """Run a call for each value of the argument `plural`, and return their outputs as one."""
    name, subjects = "query" if plural == "queries" else "url", arguments[plural]
    around = _AROUND_A_PAGE if name == "url" else 0
    fitting = (max_chars + around) // (_SMALLEST_SHARE + max(around, 2 * _LABEL_CHARS))
    taken = subjects[: max(min(MOST_AT_ONCE, fitting), 1)]
    labels = [
        f"{number}. {name}: {shorten(one_line(mask(subject)), _LABEL_CHARS).replace('<', '‹')}\n"
        for number, subject in enumerate(taken, 1)
    ]
    tail = ""
    if len(taken) < len(subjects):
        tail = f"\n\nNote: only the first {len(taken)} of {len(subjects)} were run. Call again for the rest."
    room = max_chars - len(tail) - sum(len(label) + 2 for label in labels) - around * (len(taken) - 1)
    share = max(room // len(taken), min(max_chars, _SMALLEST_SHARE))
    if len(taken) == 1 and share > room:
        labels = [""]
    common = {key: value for key, value in arguments.items() if key != plural}
    parts = await asyncio.gather(*(run_one(common | {name: subject}, share) for subject in taken))
    if sum(len(part.text) for part in parts) > max_chars + around:
        parts = list(map(_without_outline, parts))
    text = "\n\n".join(label + part.text for label, part in zip(labels, parts, strict=True)) + tail
    first = next((part for part in parts if not part.error), parts[0])
    return attrs.evolve(first, text=text, parts=tuple(parts))


def _without_outline(output: ToolOutput) -> ToolOutput:
    if not isinstance(page := output.data, Page):
        return output
    shown = {
        name: getattr(page, name)
        for name in ("url", "title", "published_at", "retrieved_at", "content", "note")
    }
    text = render_page(**shown, outline="")
    return attrs.evolve(output, text=text, data=attrs.evolve(page, outline="", text=text))
