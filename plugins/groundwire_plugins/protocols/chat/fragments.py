"""Joining the lists that a stream sends in fragments, which servers take back only whole."""

from collections.abc import Iterable
from itertools import groupby

from groundwire.history import Json
from groundwire_plugins.protocols.common import blocks_of

_WORDS = {"reasoning.text": "text", "reasoning.summary": "summary"}


def joined_content(fragments: Iterable[str | Json]) -> str | list[Json]:
    """Join a content that came as strings, as blocks or, from Mistral, as both in turn."""
    blocks: list[Json] = []
    for kind, run in groupby(fragments, lambda each: "text" if isinstance(each, str) else each["type"]):
        if kind == "text":
            if text := "".join([each if isinstance(each, str) else each["text"] for each in run]):
                blocks.append({"type": "text", "text": text})
            continue
        others = [each for each in run if isinstance(each, dict)]
        if kind == "thinking":
            thought = joined_content(inner for each in others for inner in blocks_of(each.get("thinking")))
            others = [{**_merged(others), "thinking": blocks_of(thought)}]
        blocks += others
    is_plain = all(block["type"] == "text" for block in blocks)
    return "".join(block["text"] for block in blocks) if is_plain else blocks


def joined_details(fragments: Iterable[Json]) -> list[Json]:
    """Join `reasoning_details`. A signature comes last, and is valid only with all the text before it."""
    entries: list[list[Json]] = []
    unsigned: dict[str, list[Json]] = {}
    for fragment in fragments:
        key = f"{fragment.get('type')} {fragment.get('index')}"
        if (entry := unsigned.pop(key, None)) is None:
            entries.append(entry := [])
        entry.append(fragment)
        if fragment.get("type") in _WORDS and not fragment.get("signature"):
            unsigned[key] = entry
    joined = list(map(_merged, entries))
    for whole, entry in zip(joined, entries, strict=True):
        if field := _WORDS.get(whole.get("type", "")):
            whole[field] = "".join(fragment.get(field) or "" for fragment in entry)
    return joined


def unrepeated(detail: Json) -> Json:
    """Undo what OpenAI's SDK does to the labels that each fragment repeats: it joins them like text."""
    labels = ((name, detail.get(name)) for name in ("format", "id"))
    return detail | {
        n: text[: (text * 2).find(text, 1)] for n, text in labels if isinstance(text, str) and text
    }


def _merged(fragments: list[Json]) -> Json:
    return fragments[0] | {name: value for each in fragments for name, value in each.items() if value}
