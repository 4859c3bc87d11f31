"""The structure of Markdown or plain text: its titles, listings and tables, and what stands under which."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

Kind = Literal["prose", "heading", "code", "row"]

Term = tuple[int, int, int]
"""Where a term begins, where it ends, and where its definition ends. Markdown has no mark for these."""

FENCE = r"[ \t>]*+(?:[-*+] |\d{1,3}[.)] )?(?P<ticks>`{3,}+(?![^\n]*`)|~{3,}+)"
"""The pattern of a line's start that opens or closes a block of code."""

_MARKED = re.compile(
    rf"\n(?:(?P<hashes>#{{1,6}})[ \t][^\n]{{1,400}}+(?![^\n])|(?P<fence>{FENCE}[^\n]{{0,80}}+\n)"
    r"|(?P<header>[ \t]*+\|[^\n]*+\n[ \t]*+\|[ \t:]*+-[ \t:|-]*+\r?\n)(?:[ \t]*+\|[^\n]*+\n)*+"
    r"|(?<![^\n]\n)(?:={3,}+\n *+)?[\w`][^\n]{0,100}+\n(?P<underline>={3,}+|-{3,}+)(?![^\r\n]))"
)
_MOST_BLOCKS = 80_000
_LONGEST_TERM = 400


class Block(NamedTuple):
    """A heading or a term, a listing, a table, or the prose between them."""

    kind: Kind
    start: int
    end: int

    path: tuple["Block", ...] = ()
    """The headings and terms that it stands under, outermost first."""

    head: str = ""
    """The line that opens a listing, or a table's header."""

    level: int = 0
    """A heading's, from 1. A term has none."""

    until: int = 1 << 62
    """Where a term's definition ends."""


def split_blocks(text: str, terms: Sequence[Term] = ()) -> Iterator[Block]:
    """Yield the blocks in order. Only white space lies between them."""
    path: tuple[Block, ...] = ()
    earliest_ends: list[int] = []  # For each title of the path, the least `until` up to it.
    for block in _with_terms(text, _marked_blocks(text), terms):
        while path and (earliest_ends[-1] <= block.start or 0 < block.level <= path[-1].level):
            path = path[:-1]
            earliest_ends.pop()
        block = Block(block.kind, block.start, block.end, path, *block[4:])
        yield block
        if block.kind == "heading":
            earliest_ends.append(min(block.until, earliest_ends[-1]) if path else block.until)
            path = (*path, block)


def _marked_blocks(text: str) -> Iterator[Block]:
    # With a line end put first, a block's position in `padded` is that of its first character in `text`.
    padded, position = f"\n{text}\n", 0
    for _ in range(_MOST_BLOCKS):
        if not (found := _MARKED.search(padded, position)):
            break
        yield Block("prose", position, found.start())
        if header := found["header"]:
            position = found.end() - 2
            yield Block("row", found.start(), position, head=header)
        elif ticks := found["ticks"]:
            fence = re.compile(rf"\n[ \t>]*+{ticks[0]}{{{len(ticks)},}}+[ \t\r]*+(?=\n)")
            closing = fence.search(padded, found.end() - 1)
            position = closing.end() - 1 if closing else len(text)
            yield Block("code", found.start(), position, head=found["fence"])
        else:
            position = found.end() - 1
            level = len(found["hashes"] or "") or (1 if found["underline"][0] == "=" else 2)
            yield Block("heading", found.start(), position, level=level)
    yield Block("prose", position, len(text))


def _with_terms(text: str, blocks: Iterator[Block], terms: Sequence[Term]) -> Iterator[Block]:
    """Cut the prose where a term begins or its definition ends."""
    begun = {start: (end, until) for start, end, until in terms}
    cuts = sorted({*begun, *(until for _, _, until in terms)})
    for block in blocks:
        if block.kind == "heading" and block.start in begun:  # It heads only its box.
            block = block._replace(level=0, until=begun[block.start][1])
        if block.kind != "prose" or not cuts:
            yield block
            continue
        at = block.start
        for cut in cuts[bisect_left(cuts, at) : bisect_left(cuts, block.end)]:
            if cut < at:
                continue
            yield Block("prose", at, cut)
            at = cut
            if cut in begun:
                end, until = begun[cut]
                at = min(end, block.end)
                if at - cut > _LONGEST_TERM:
                    at = max(text.rfind(" ", cut, cut + _LONGEST_TERM), cut + 1)
                yield Block("heading", cut, at, until=until)
        yield Block("prose", at, block.end)


def fenced(code: str, language: str = "") -> str:
    """Return a block of code that nothing in it can end."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", code))])
    return f"{fence}{language}\n{code}\n{fence}"
