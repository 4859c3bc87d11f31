"""Sharing the room of one result between its hits' snippets and their pages' passages."""

import re
import sys
from collections.abc import Callable, Container, Sequence

import attrs

from groundwire._text.pool import SHORTEST_REPEAT, PagePool, letters
from groundwire._text.selection import GAP
from groundwire._text.units import SENTENCE_END
from groundwire._types.results import Passage, Source

Render = Callable[[Sequence[Source], int], tuple[str, tuple[Source, ...]]]

_SNIPPETS_SHARE = 0.3
_ROUNDS = 3
_NEARLY_FULL = 0.03
_FRAGMENT = re.compile(rf".+?(?:(?:\.\.\.|…|\[…\]|\[\.\.\.\]| · )\s*+|{SENTENCE_END}|\n+|\Z)", re.S)


def with_passages(
    hits: Sequence[Source], read: Sequence[int], pool: PagePool, render: Render, max_chars: int
) -> tuple[str, tuple[Source, ...]]:
    """Render the hits, with the pool's passages under those whose places are in `read`."""
    bare, _ = render([hit.with_text(hit.title, "") for hit in hits], max_chars)
    plain, short = render(hits, min(len(bare) + int(_SNIPPETS_SHARE * max_chars), max_chars))
    room, fitting = int((max_chars - len(plain)) * (1 - _NEARLY_FULL)), dict.fromkeys(read, "")
    # What indentation takes, and what a snippet gives up to the passages, shows only once they are chosen.
    for _ in range(_ROUNDS):
        chosen = dict(zip(read, pool.passages(max(room, 0)), strict=True))
        spare = max_chars - len(render(_merged(short, chosen), sys.maxsize)[0])
        is_settled = chosen == fitting or 0 <= spare < _NEARLY_FULL * max_chars
        fitting = chosen if spare >= 0 else fitting
        if is_settled:
            break
        room += spare - int(_NEARLY_FULL * max_chars / 2)
    text, shown = render(merged := _merged(hits, fitting), max_chars)
    # What left a snippet for the passages was shown all the same.
    return text, tuple(
        each.with_text(each.title, hit.snippet) if each.snippet == trimmed.snippet else each
        for each, trimmed, hit in zip(shown, merged, hits, strict=False)
    )


def best_passages(
    hits: Sequence[Source], pooled: Sequence[int], read: Container[int], pool: PagePool, count: int
) -> tuple[list[Source], list[Passage]]:
    """Return the best passages one by one, and the hits that they come from, each with its own."""
    best = [(pooled[page], text, score) for page, text, score in pool.best(count)]
    shown = {
        place: attrs.evolve(
            hits[place], snippet="", passages=f"\n{GAP}\n".join(text for at, text, _ in best if at == place)
        )
        if place in read
        else hits[place]
        for place in sorted({place for place, _, _ in best})
    }
    return list(shown.values()), [Passage(text, hits[place], score) for place, text, score in best]


def _merged(hits: Sequence[Source], passages: dict[int, str]) -> list[Source]:
    return [
        attrs.evolve(hit, passages=passages[at], snippet=_rest(hit.snippet, passages[at]))
        if at in passages
        else hit
        for at, hit in enumerate(hits)
    ]


def _rest(snippet: str, passages: str) -> str:
    """Return the snippet without the broken-off sentences that the passages have whole."""
    said, rest, repeated = letters(passages), "", ""
    # A table's rows may each be too short to count as a repeat.
    for fragment in _FRAGMENT.findall(snippet) if said and letters(snippet) not in said else [snippet]:
        own = letters(fragment)
        if repeated and repeated + own in said:
            repeated += own
        elif len(own) >= SHORTEST_REPEAT and own in said:
            repeated = own
        else:
            rest, repeated = rest + "… " * bool(repeated) + fragment, ""
    return rest.rstrip() if repeated else rest
