"""The places where an answer points to a URL, and the sources that they cite."""

import re
from bisect import bisect_left
from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

from groundwire._base.urls import canonical_url
from groundwire._text.links import BARE_URL, MARKDOWN_LINK, url_readings
from groundwire._types.messages import Citation
from groundwire._types.options import string
from groundwire._types.records import Evidence
from groundwire._types.results import Source
from groundwire._verify.code import code_blocks, inline_code
from groundwire._verify.markers import PLAIN_DIGITS, parenthesised_markers, raised_markers

_LINK = re.compile(rf"{MARKDOWN_LINK}|<?(?P<bare>{BARE_URL})>?", re.IGNORECASE)
_ENTRY = re.compile(
    r"^[ \t]*+(?:[-*+] )?\**+(?:[\[【［](?P<label>[^\[\]\n】］]{1,100}+)[\]】］](?!\()\**+(?P<colon>:)?"
    r"|(?:[(（^]|<sup>)?(?P<item>\d{1,3}(?=[.)] |[、）^]|</sup>)|[⁰¹²³⁴-⁹]{1,3}))"
    r"[^\n]*+(?:\n[ \t]*+(?:[A-Za-z ]{3,20}: )?<?https?://[^\n]*+)?",
    re.MULTILINE,
)
# An entry may also stand within a line, as in "Sources: [1] URL [2] URL" or a table's row.
_INLINE_ENTRY = re.compile(r"[\[(](?P<label>\d{1,3})[\])][ :|]{0,4}+")
_NUMBER_LABEL = re.compile(r"(?:(?:source|ref|来源) ?)?\d+")
_MARKER = re.compile(
    r"[\[【［](?P<text>[^\[\]\n【】［］]{1,300}+)[\]】］](?:\[(?P<label>[^\[\]\n]{0,100}+)\])?"
)
_NUMBERS = re.compile(r"\d{1,3}(?: ?[-–,，、;] ?\d{1,3})*")


class Reference(NamedTuple):
    """A link, a bare URL or a marker such as `[1]`."""

    start: int
    end: int

    url: str
    """Empty for a number that no list explains."""

    anchor: str = ""
    """The words of a link."""


def find_citations(answer: str, sources: Iterable[Source | Evidence]) -> list[Citation]:
    """Return the answer's citations of these sources, in order. A URL that is not among them is left out.

    A range covers the link, the bare URL or the marker such as `[1]`, in code points with an exclusive end.
    Given `Evidence`, a URL that redirected to a source cites it too.
    """
    known = sources_by_url(sources)
    return [
        Citation(
            url=source.url, title=source.title or reference.anchor, start=reference.start, end=reference.end
        )
        for reference in references_in(answer, known)[0]
        if reference.url and (source := known.get(canonical_url(reference.url)))
    ]


def sources_by_url(sources: Iterable[Source | Evidence]) -> dict[str, Source]:
    """Return the source that each canonical URL stands for, following redirects."""
    known: dict[str, Source] = {}
    redirects: dict[str, str] = {}
    for item in sources:
        source = item.source if isinstance(item, Evidence) else item
        key = canonical_url(source.url)
        if key not in known or not known[key].title:
            known[key] = source
        if isinstance(item, Evidence):
            redirects |= dict.fromkeys(map(canonical_url, item.aliases), key)
    return known | {alias: known[key] for alias, key in redirects.items()}


def references_in(answer: str, known: Container[str]) -> tuple[list[Reference], str]:
    """Return the references outside code, and the answer with spaces over code blocks and used list entries.

    The `known` canonical URLs only settle where a bare URL ends.
    """
    string("answer", answer)
    prose = blanked(answer, code_blocks(answer))
    text = blanked(prose, list(inline_code(prose)), "\0")
    links = list(_links(text, answer, known))
    entries = _entries(text, links)
    labels = [(entry.start, entry.start + len(entry.anchor)) for entry in entries.values()]
    unlinked = blanked(text, sorted([link[:2] for link in links] + labels), "\0")
    markers = list(_markers(unlinked, entries))
    markers += _other_markers(unlinked, entries, links, [marker for _, marker in markers])
    used = {label for label, _ in markers}
    listed = sorted(entry[:2] for label, entry in entries.items() if label in used)
    unlisted = blanked(text, listed)
    found = [marker for _, marker in markers] + [link for link in links if link.url]
    kept = [reference for reference in found if unlisted[reference.start] != " " or not reference.url]
    # An entry may list more than one URL, and none of them may pass unchecked.
    explained = {marker.url for _, marker in markers}
    kept += [link for link in links if link.url and unlisted[link.start] == " " and link.url not in explained]
    return sorted(kept, key=lambda reference: reference.start), blanked(prose, listed)


def blanked(text: str, spans: list[tuple[int, int]], filler: str = " ") -> str:
    """Return the text with a filler over each of the spans, which are in order."""
    parts: list[str] = []
    position = 0
    for start, end in spans:
        if end > position:
            parts += text[position:start], filler * (end - max(start, position))
            position = end
    return "".join(parts) + text[position:]


def _links(text: str, answer: str, known: Container[str]) -> Iterator[Reference]:
    position = 0
    while link := _LINK.search(text, position):
        position = link.end()
        if bare := link["bare"]:
            readings = url_readings(bare)
            written = next((url for url in readings if canonical_url(_absolute(url)) in known), readings[-1])
            start = link.start("bare")
            position = start + len(written)
            angled = link[0] == f"<{written}>"
            yield Reference(start - angled, position + angled, _absolute(written))
        else:
            target = re.sub(r"\\([^\w])|\\(_)", r"\1\2", link["angled"] or link["target"])
            # In "Yes![a](b)" the mark belongs to the word.
            is_cited = not link["image"] or text[link.start() - 1 : link.start()].isalnum()
            start = link.start() + bool(link["image"] and is_cited)
            anchor = answer[link.start("anchor") : link.end("anchor")]
            url = _absolute(target) if is_cited else ""
            if is_cited and not url and "://" in link[0]:  # As in "[https://a.example](source)".
                position = link.start("anchor")
            else:
                yield Reference(start, position, url, anchor)


def _absolute(target: str) -> str:
    if target.lower().startswith(("http://", "https://", "file://")):
        return target
    target = target.removeprefix("//")
    return f"https://{target}" if re.match(r"www\.|(?:[\w-]+\.)+[a-z]{2,}/", target, re.IGNORECASE) else ""


def _entries(text: str, links: list[Reference]) -> dict[str, Reference]:
    """Return the last line that gives each label a URL, with what opens the line as its anchor."""
    starts = [link.start for link in links]
    entries = {}
    for entry in _ENTRY.finditer(text):
        label = (entry["label"] or entry["item"]).lower().translate(PLAIN_DIGITS)
        place = bisect_left(starts, entry.start())
        has_url = place < len(links) and links[place].start < entry.end() and links[place].url
        if has_url and (entry["colon"] or _NUMBER_LABEL.fullmatch(label)):
            opening = text[entry.start() : entry.end("label") + 1 if entry["label"] else entry.end("item")]
            entries[label] = Reference(entry.start(), entry.end(), links[place].url, opening)
    by_start = {link.start: link for link in links if link.url}
    for entry in _INLINE_ENTRY.finditer(text):
        if (link := by_start.get(entry.end())) and entry["label"] not in entries:
            entries[entry["label"]] = Reference(entry.start(), link.end, link.url, entry[0])
    return entries


def _markers(text: str, entries: dict[str, Reference]) -> Iterator[tuple[str, Reference]]:
    position = 0
    while marker := _MARKER.search(text, position):
        label, words = (marker["label"] or marker["text"]).lower(), marker["text"]
        start, position = marker.start(), marker.end("text") + 1
        if _NUMBERS.fullmatch(words) or words.startswith("^"):
            # Without a list, `items[1]` and `[1, 2]` are more likely to be code.
            stands_alone = words.isdigit() and not re.match(r"[\w\]\0]", text[start - 1 : start], re.ASCII)
            for label in _labels(words.lower()):
                if label in entries:
                    yield label, Reference(start, position, entries[label].url)
                elif label != "0" and (entries or stands_alone or label.startswith("^")):
                    yield label, Reference(start, position, "")
        elif label in entries:
            position = marker.end()
            yield label, Reference(start, position, entries[label].url, words)
        elif (_NUMBER_LABEL.fullmatch(label) and not label.isdigit()) or re.match(r"[\d:]+†", label):
            yield label, Reference(start, position, "")


def _other_markers(
    text: str, entries: dict[str, Reference], links: list[Reference], markers: list[Reference]
) -> Iterator[tuple[str, Reference]]:
    text = blanked(text, sorted(marker[:2] for marker in markers), "\0")
    raised = list(raised_markers(text))
    has_links, has_markers = any(link.url for link in links), bool(markers or raised)
    # A title in a list of sources may hold an issue's number, as in "Nature 12 (3)".
    text = blanked(text, sorted(entry[:2] for entry in entries.values()), "\0")
    for start, end, numbers in (
        *raised,
        *parenthesised_markers(text, entries, has_links=has_links, has_markers=has_markers),
    ):
        for label in _labels(numbers):
            yield label, Reference(start, end, entries[label].url if label in entries else "")


def _labels(marker: str) -> Iterator[str]:
    if marker.startswith("^"):
        yield marker
        return
    for first, last in re.findall(r"(\d+)(?: ?[-–] ?(\d+))?", marker):
        is_range = last and 0 < int(last) - int(first) <= 20
        yield from map(str, range(int(first), int(last) + 1)) if is_range else filter(None, (first, last))
