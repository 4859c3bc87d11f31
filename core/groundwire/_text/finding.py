"""The places where a phrase occurs in a page, each in its paragraph and under its title."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import islice

from groundwire._text.links import MARKDOWN_LINK
from groundwire._text.phrases import Phrases
from groundwire._text.reading import Searched, bare_words
from groundwire._text.selection import PARAGRAPH, SECTION, Selection, Span

_LINKS = "\n\n[Links that match]"
_MOST_LINKS = 6
_LONGEST_LINK = 2500
_ENOUGH_CONTEXT = 100
_MATCHES_FOR_LINKS = 200


def phrases_in(page: Searched, phrase: str) -> tuple[Phrases, int]:
    """Return what to look in, and the number of matches in menus that this passes over.

    Menus count only if nothing else has the phrase, and the addresses of links only after them.
    """
    outside = range(page.own + 1, len(page.units))
    phrases = Phrases(_only(page, (index for index in outside if index not in page.labels)), keep=phrase)
    if phrases.count(phrase):
        menus = "\0".join(page.text[page.units[index].start : page.units[index].end] for index in page.labels)
        return phrases, Phrases(menus, keep=phrase).count(phrase)
    if (phrases := Phrases(text := _only(page, outside), keep=phrase)).count(phrase):
        return phrases, 0
    return Phrases(text, keep=phrase + "]("), 0


def links_named(full: str, phrase: str) -> list[str]:
    """Return the links that have the phrase in their words or their address, each target once."""
    phrases, links = Phrases(full, keep=phrase), dict[str, str]()
    if not phrases.count(phrase):
        phrases = Phrases(full, keep=phrase + "](")
    for start, end in islice(phrases.find(phrase), _MATCHES_FOR_LINKS):
        line = full.rfind("\n", max(start - _LONGEST_LINK, 0), start) + 1 or max(start - _LONGEST_LINK, 0)
        if full.find("[", line, end) < 0:
            continue
        for link in re.compile(MARKDOWN_LINK).finditer(full, line, end + _LONGEST_LINK):
            if link.start() < end and start < link.end():
                links.setdefault(link["target"] or link["angled"], link[0])
    return list(links.values())


def best_links(links: list[str], phrase: str, shown: str, room: int) -> str:
    """List a few links whose targets are not shown: those that the phrase names, then those in view."""
    wanted, seen = bare_words(phrase).casefold(), bare_words(shown).casefold()

    def rank(link: str) -> tuple[bool, bool]:
        words = bare_words(link).casefold()
        return words != wanted, words not in seen

    lines = [f"\n- {link}" for link in sorted(links, key=rank) if link[link.rfind("](") :] not in shown]
    del lines[_MOST_LINKS:]
    while lines and len(_LINKS) + sum(map(len, lines)) > room:
        lines.pop()
    return _LINKS + "".join(lines) if lines else ""


def in_context(
    page: Searched, matches: Iterable[Span], max_chars: int
) -> tuple[str, list[int], int, int | None]:
    """Return as many matches as fit, where their passages begin, their number, and the next one's start."""
    selection, units = Selection(page.text, page.units, max_chars), page.units
    pieces = list(selection.pieces(0, len(units) - 1))
    taken: dict[Span, bool] = {}
    shown, following, bare = 0, None, None
    for start, end in matches:
        first, last = page.unit_at(start), page.unit_at(end - 1)
        low, high = (bisect_right(pieces, (index, len(units))) - 1 for index in (first, last))
        # A title needs some of what stands under it.
        while units[pieces[high][1]].kind == "heading" and selection.seams[pieces[high][1] + 1] != SECTION:
            high += 1
        if bare or not (
            selection.add(pieces[low][0], pieces[high][1]) or (not shown and selection.add(first, last))
        ):
            if shown:
                following = start
                break
            bare = start, page.text[max(start - max(max_chars - end + start, 0) // 2, 0) :][:max_chars]
        shown += 1
        taken[low, high] = taken.get((low, high)) or units[last].kind == "heading"
    if bare:
        return bare[1], [bare[0]], shown, following
    # Room that is left goes to the definitions that the phrase names, then to matches that say little.
    for (low, high), is_title in sorted(taken.items(), key=lambda each: not each[1]):
        if is_title:
            all(selection.add(*piece) for piece in _section(selection, pieces, high))
        elif selection.length(pieces[low][0], pieces[high][1]) < _ENOUGH_CONTEXT:
            if selection.seams[pieces[low][0]] <= PARAGRAPH:
                selection.add(*pieces[low - 1])
            all(selection.add(*piece) for piece in islice(_section(selection, pieces, high), 1))
    return selection.render(), list(selection.starts()), shown, following


def _section(selection: Selection, pieces: list[Span], place: int) -> Iterator[Span]:
    """Yield the pieces that follow one, as far as its section goes."""
    while selection.seams[pieces[place][1] + 1] != SECTION:
        yield pieces[place := place + 1]


def _only(page: Searched, outside: Iterable[int]) -> str:
    """Return the main text and these units, at their own offsets, with nothing to match between them."""
    end = page.units[page.own - 1].end if page.own else 0
    parts = [page.text[:end]]
    for unit in map(page.units.__getitem__, outside):
        between = page.text[end : unit.start]
        parts += "\0" * len(between) if between.strip() else between, page.text[unit.start : unit.end]
        end = unit.end
    return "".join(parts)
