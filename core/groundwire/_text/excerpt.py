"""The part of a page that one fetch asks for."""

from itertools import islice
from typing import TYPE_CHECKING

import attrs
from propcache.api import cached_property

from groundwire._text.blocks import Block, split_blocks
from groundwire._text.finding import best_links, in_context, links_named, phrases_in
from groundwire._text.fragments import content_end
from groundwire._text.outline import outline, places
from groundwire._text.reading import Reading, Searched
from groundwire._text.selection import GAP
from groundwire._text.units import last_edge
from groundwire.errors import InvalidRequest

if TYPE_CHECKING:
    from groundwire._text.passages import Ranking

_LONGEST_OUTLINE = 900
_SHORTEST_OUTLINE = 300
_MATCHES_AHEAD = 500


@attrs.frozen
class Excerpt:
    """Part of a page, and what was left out."""

    text: str
    """Only the page's own text, and marks of where it was cut."""

    next_start: int | None = None

    note: str | None = None
    """Sentences for the model, with none of the page's words: what was cut, and how to go on."""

    outline: str = ""

    def noted(self, note: str | None) -> "Excerpt":
        """Return the excerpt with a sentence put before its note."""
        return attrs.evolve(self, note=f"{note} {self.note or ''}".rstrip()) if note else self


@attrs.frozen(slots=False)
class Excerpts:
    """Cuts one reading of a page to size."""

    main: Reading
    max_chars: int

    full: Reading | None = None
    """The full text, in which `find` and `query` look too."""

    how: str = ""
    """The arguments that a call needs before `start` to get `main`."""

    _rankings: dict[str, "Ranking"] = attrs.field(factory=dict, init=False)

    def ranking(self, query: str) -> "Ranking":
        """Return the ranking from which `part` takes the query's passages, for a ranker to improve."""
        from groundwire._text.passages import rank

        if query not in self._rankings:
            self._rankings[query] = rank(self._searched, query)
        return self._rankings[query]

    def part(self, *, query: str | None = None, find: str | None = None, start: int = 0) -> Excerpt:
        """Return the matches of `find`, else the text from a `start`, else the passages for `query`."""
        if find:
            if found := self._matches(find, start):
                return found
            missing = "No match for the text to find anywhere on the page."
            if not query:
                return Excerpt("", note=f"{missing} Try fewer words, or a query.")
            return self._passages(query).noted(missing)
        if query and not start:
            return self._passages(query)
        return self._read(start).noted(
            query and "With start the page is read in order, so query was not used."
        )

    def _read(self, start: int) -> Excerpt:
        text, total = self.main.text, len(self.main.text)
        _check_start(start, total)
        if not start and total <= self.max_chars:
            return Excerpt(text)
        blocks = list(split_blocks(text, self.main.terms))
        room = min(max(self.max_chars // 6, _SHORTEST_OUTLINE), _LONGEST_OUTLINE) // (2 if start else 1)
        if total - start <= self.max_chars:
            note = f"Characters {start}-{total} of {total}: the end of the page."
            return Excerpt(text[start:], None, note, outline(text, blocks, start, total, room, self.how))
        end = _clean_end(text, blocks, start, start + self.max_chars)
        note = f"Characters {start}-{end} of {total}. Continue with {self.how}start={end}."
        return Excerpt(text[start:end], end, note, outline(text, blocks, start, end, room, self.how))

    @cached_property
    def _searched(self) -> Searched:
        """Markdown cannot close a section, so a sidebar would stand under the content's last headings."""
        page = Searched(self.main, self.full, self.max_chars)
        if self.full and page.own < len(page.units):
            end = page.border + content_end(self.main.text, self.full.text)
            for index, unit in enumerate(page.units[page.own + 1 :], page.own + 1):
                if page.units[unit.heading].start < end <= unit.start:
                    page.units[index] = unit._replace(heading=page.own)
        return page

    def _passages(self, query: str) -> Excerpt:
        page, ranking = self._searched, self.ranking(query)
        if not ranking.found:
            return self._read(0).noted(
                "Nothing on the page matches the query, so it is shown from the start."
            )
        text, starts = ranking.shown(self.max_chars)
        if text.removesuffix(GAP).strip() == self.main.text.strip():
            return Excerpt(self.main.text)
        note = (
            f"The passages that best match the query, from a page of {len(self.main.text)} characters; {GAP} "
            "marks a cut. For more, read on from one with its start, change the query, or use find."
        )
        listed = _listed("These passages are at:", places(page, starts, _LONGEST_OUTLINE, self.how))
        return Excerpt(text, None, note, listed)

    def _matches(self, phrase: str, start: int) -> Excerpt | None:
        page = self._searched
        _check_start(start, len(page.text))
        phrases, in_menus = phrases_in(page, phrase)
        count, left = phrases.count(phrase), phrases.count(phrase, start)
        links = links_named(self.full.text, phrase) if self.full and not start else []
        if not count:
            text = best_links(links, phrase, "", self.max_chars).lstrip()
            return Excerpt(text, note="Only links match.") if text else None
        matches = f"{count} match{'es' * (count > 1)}"
        if not left:
            return Excerpt("", note=f"The page has {matches}, all before start={start}. Leave start out.")
        room = self.max_chars - len(best_links(links, phrase, "", self.max_chars // 2))
        text, starts, shown, next_start = in_context(page, phrases.find(phrase, start), room)
        text += best_links(links, phrase, text, self.max_chars - len(text))
        if shown < count:
            matches = f"Matches {count - left + 1}-{count - left + shown} of {count}"
        note = f"{matches}, in context; {GAP} marks a cut. To read on from one, give its start without find."
        if in_menus:
            note += f" Menus have {in_menus} more, which full=true shows."
        listed = _listed("These matches are at:", places(page, starts, _LONGEST_OUTLINE, self.how))
        if next_start is not None:
            note += f" Continue with the same find and {self.how}start={next_start}."
            ahead = (page.unit_at(at) for at, _ in islice(phrases.find(phrase, next_start), _MATCHES_AHEAD))
            titles = [unit.start for unit in map(page.units.__getitem__, ahead) if unit.kind == "heading"]
            later = places(page, titles, _LONGEST_OUTLINE - len(listed), self.how)
            listed += _listed("\nLater matches in headings:", later)
        return Excerpt(text, next_start, note, listed)


def _clean_end(text: str, blocks: list[Block], start: int, latest: int) -> int:
    """End a part after a paragraph, before a listing or table that the next can hold, and not on a title."""
    earliest = (start + latest) // 2
    end = last_edge(text, earliest, latest)
    for block in reversed(blocks):
        if earliest < block.start < end:
            is_cut = block.kind != "prose" and end < block.end <= block.start + latest - start
            if is_cut or (block.kind == "heading" and not text[block.end : end].strip()):
                end = block.start
    return end


def _listed(caption: str, lines: list[str]) -> str:
    return "\n".join([caption, *lines]) if lines else ""


def _check_start(start: int, length: int) -> None:
    if start and not 0 < start < length:
        raise InvalidRequest(
            f"start={start} is outside the page, which has {length} characters. Use a start from 0 to "
            f"{max(length - 1, 0)}."
        )
