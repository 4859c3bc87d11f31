"""Where in a page's text the fragment of a URL leads."""

import re
from collections import Counter
from itertools import islice, pairwise
from urllib.parse import unquote

from groundwire._text.blocks import split_blocks
from groundwire._text.links import without_links
from groundwire._text.phrases import Phrases
from groundwire._text.reading import Reading, bare_words
from groundwire._text.units import last_edge

_PAGE = re.compile(r"(?:^|&)page=0*(\d+)", re.I)
_QUOTED = re.compile(r"(?:^|&)text=(?:([^,&]*)-,)?([^,&]+)(?:,(?!-)([^,&]*))?(?:,-([^,&]*))?")
_LINES = re.compile(r"L(\d{1,9})(?:C\d+)?(?:-L?\d+(?:C\d+)?)?")
_LEAD = 400


def locate(reading: Reading, fragment: str) -> int | None:
    """Return the offset of a quoted text, an anchor, a line, a PDF's page, or a slug's heading."""
    text = reading.text
    written, _, directive = fragment.partition(":~:")
    if (quoted := _QUOTED.search(directive)) and (at := _quotation(text, quoted)) is not None:
        return at
    name = unquote(written).removeprefix("user-content-")
    if not name:
        return None
    for spelling in written, name:
        if spelling in reading.anchors:
            return reading.anchors[spelling]
    for anchor, at in reading.anchors.items():
        if unquote(anchor).casefold() == name.casefold():
            return at
    if (lines := _LINES.fullmatch(name)) and "L1" in reading.anchors:
        starts = (line.start() for line in re.compile("^", re.M).finditer(text, reading.anchors["L1"]))
        return next(islice(starts, max(int(lines[1]) - 1, 0), None), None)
    page, spelt = _PAGE.search(name), re.escape(name)
    # Markdown names a place in HTML, or in braces after a heading.
    mark = rf"^## Page {page[1]}$" if page else rf"""<\w+ (?:id|name)=["']{spelt}["']|\{{:? ?#{spelt} ?\}}"""
    if found := re.search(mark, text, re.M):
        return text.rfind("\n", 0, found.start()) + 1
    return _heading(reading, name)


def same_line(main: str, full: str, at: int) -> int | None:
    """Return where the main content goes on as the full text does from a place, if it does just once."""
    wanted = bare_words(full[at : at + 10_000]).split()[:2]
    worded = [(line.start(), words) for line in re.finditer(".+", main) if (words := bare_words(line[0]))]
    same = [start for (start, one), (_, two) in pairwise(worded) if [one, two] == wanted]
    return same[0] if len(same) == 1 else None


def content_end(main: str, full: str) -> int:
    """Return where the main content ends in the full text. A line that comes again there is a menu's copy."""
    unmet, end = Counter(bare_words(main).split()), 0
    for line in re.finditer(".+", full):
        if unmet[words := bare_words(line[0])]:
            unmet[words] -= 1
            end = line.end()
    return end


def _quotation(text: str, quoted: re.Match[str]) -> int | None:
    before, words, last, after = (unquote(part or "") for part in quoted.groups())
    phrases = Phrases(text, keep=words)
    for phrase in f"{before} {words} {'' if last else after}", words:
        for at, _ in phrases.find(phrase):
            line = text.rfind("\n", 0, at) + 1
            return line if at - line < _LEAD else last_edge(text, at - _LEAD, at)
    return None


def _heading(reading: Reading, slug: str) -> int | None:
    """Sites make slugs in many ways, which agree on the letters and on numbering the repeats from 1."""
    wanted, seen = bare_words(slug).casefold(), Counter[str]()
    for block in split_blocks(reading.text, reading.terms):
        if block.kind == "heading":
            title = without_links(reading.text[block.start : block.end])
            if key := bare_words(title).replace("\n", "").casefold():
                if wanted == f"{key}{seen[key] or ''}":
                    return block.start
                seen[key] += 1
    return None
