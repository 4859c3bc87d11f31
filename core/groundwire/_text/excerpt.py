"""The part of a page that one fetch asks for."""

from bisect import bisect_right
from collections.abc import Iterable

import attrs

from groundwire._text.phrases import Phrases
from groundwire._text.selection import GAP, Selection, longest_unit
from groundwire._text.units import last_edge, split_units
from groundwire.errors import InvalidRequest

_ENOUGH_CONTEXT = 100


@attrs.frozen
class Excerpt:
    """Part of a page, and what was left out."""

    text: str
    """Only the page's own text, and gap marks."""

    next_start: int | None

    note: str | None
    """A sentence for the model: what was cut, and how to go on."""

    total_chars: int
    """The length of the main content."""


def excerpt(
    content: str, visible_text: str | None, *, query: str | None, find: str | None, start: int, max_chars: int
) -> Excerpt:
    """Return the matches of `find`, else the passages for `query`, else the content from `start` on."""
    if max_chars < 1:
        raise InvalidRequest(f"max_chars must be at least 1, not {max_chars}.")
    query = query and query.strip()
    if find and find.strip():
        if found := _find(visible_text or content, find, start, max_chars, len(content)):
            return found
        missing = "No match for the text to find anywhere on the page."
        if not query:
            return Excerpt("", None, f"{missing} Try fewer words, or a query.", len(content))
        return _noted(missing, _query(content, visible_text, query, max_chars))
    if not query:
        return _page(content, start, max_chars)
    passages = _query(content, visible_text, query, max_chars)
    return _noted("A query covers the whole page, so start was not used.", passages) if start else passages


def _page(content: str, start: int, max_chars: int) -> Excerpt:
    total = len(content)
    _check_start(start, total)
    if total - start <= max_chars:
        note = f"Characters {start}-{total} of {total}: the end of the page." if start else None
        return Excerpt(content[start:], None, note, total)
    earliest = start + max_chars * 3 // 4
    end = last_edge(content, earliest, start + max_chars)
    last_line = content.rfind("\n", earliest, max(end - 2, 0)) + 1
    if last_line and content.startswith("#", last_line):  # A heading goes with what follows it.
        end = last_line
    note = f"Characters {start}-{end} of {total}. Continue with start={end}."
    return Excerpt(content[start:end], end, note, total)


def _query(content: str, visible_text: str | None, query: str, max_chars: int) -> Excerpt:
    from groundwire._text.passages import best_passages

    main = content if visible_text and visible_text != content else None
    text = best_passages(visible_text or content, query, max_chars, main)
    if text is None:
        first = _page(content, 0, max_chars)
        advice = " Leave the query out when you do." if first.next_start else ""
        note = f"Nothing on the page matches the query, so it is shown from the start. {first.note or ''}"
        return attrs.evolve(first, note=note.rstrip() + advice)
    if text in (content, visible_text):
        return Excerpt(text, None, None, len(content))
    note = (
        f"The passages that best match the query, from a page of {len(content)} characters; {GAP} marks a "
        "cut. For more, change the query, use find, or leave both out and read on with start."
    )
    return Excerpt(text, None, note, len(content))


def _find(text: str, phrase: str, start: int, max_chars: int, total: int) -> Excerpt | None:
    _check_start(start, len(text))
    phrases = Phrases(text, keep=phrase)
    if not phrases.count(phrase):  # The phrase may be part of a link's address.
        phrases = Phrases(text, keep=phrase + "](")
    count, left = phrases.count(phrase), phrases.count(phrase, start)
    if not count:
        return None
    matches = f"{count} match{'es' * (count > 1)}"
    if not left:
        return Excerpt("", None, f"The page has {matches}, all before start={start}. Use start=0.", total)
    shown_text, shown, next_start = _in_context(text, phrases.find(phrase, start), max_chars)
    if shown == count:
        return Excerpt(shown_text, None, f"{matches}, in context; {GAP} marks a cut.", total)
    note = f"Matches {count - left + 1}-{count - left + shown} of {count}, in context; {GAP} marks a cut."
    if next_start is not None:
        note += f" Continue with the same find and start={next_start}."
    return Excerpt(shown_text, next_start, note, total)


def _in_context(text: str, spans: Iterable[tuple[int, int]], max_chars: int) -> tuple[str, int, int | None]:
    """Return as many matches as fit, their number, and where the next one starts."""
    units = split_units(text, longest_unit(max_chars))
    starts = [unit.start for unit in units]
    selection = Selection(text, units, max_chars)
    neighbours: list[int] = []
    bare = ""
    for shown, (start, end) in enumerate(spans):
        first, last = (max(bisect_right(starts, at) - 1, 0) for at in (start, end - 1))
        if bare or not all(map(selection.add, range(first, last + 1))):
            if shown:
                return bare or selection.render(), shown, start
            bare = text[max(start - max(max_chars - end + start, 0) // 2, 0) :][:max_chars]
        beside = [index for index in (last + 1, first - 1) if 0 <= index < len(units)]
        neighbours += beside
        if units[last].end - units[first].start < _ENOUGH_CONTEXT and units[first].kind != "row":
            for index in beside:
                selection.add(index)
    for index in neighbours:
        selection.add(index)
    return bare or selection.render(), shown + 1, None


def _check_start(start: int, length: int) -> None:
    if start and not 0 < start < length:
        raise InvalidRequest(
            f"start={start} is outside the page, which has {length} characters. Use a start from 0 to "
            f"{max(length - 1, 0)}."
        )


def _noted(note: str, part: Excerpt) -> Excerpt:
    return attrs.evolve(part, note=f"{note} {part.note or ''}".rstrip())
