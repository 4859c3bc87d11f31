"""Lists of places in a page, each with the `start` that reads on from it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from groundwire._base.clean import shorten
from groundwire._text.blocks import Block
from groundwire._text.links import without_links
from groundwire._text.reading import Searched

_TITLE_CHARS = 60
_MOST_PLACES = 12
_PDF_PAGE = re.compile(r"## Page \d+\n")
_OPENING_MARKS = re.compile(r"\A(?:[#=>-]*+\s)++")
_INLINE_MARKS = re.compile(r"\\(?=\W|_)|(?<![\w*])\*{1,2}(?=\w)([^*\n]+)\*{1,2}")
_WORDED = re.compile(r"[^\W_]")
_OPERATOR = re.compile(r"`[^`\s]+`")
_PARAMETERS = re.compile(r"(?<=[\w>\]])\([^)].*")


def outline(text: str, blocks: Sequence[Block], start: int, end: int, room: int, how: str) -> str:
    """Say where a part begins, and list the headings beyond it, as deep as there is room for."""
    here = next((block for block in blocks if block.end > start), blocks[-1])
    lines = []
    if here.path and start:
        above = [text[title.start : title.end] for title in here.path]
        above += _running_on(text, here.path[-1].start)
    else:
        above = [] if text.startswith("###", here.end + 2) else _running_on(text, start)
    if names := _names(above):
        lines.append(f"This part begins under: {' > '.join(names)}")
    if here.kind == "row" and here.start < start:
        lines.append(f"It begins in a table of: {shorten(here.head.strip().splitlines()[0], 300)}")
    written = [(block, text[block.start : block.end]) for block in blocks if block.kind == "heading"]
    counts = Counter(words for _, words in written)
    named = [(title, words) for title, words in written if _is_named(words)]
    # A PDF's pages open by their numbers, so its own headings say more. Nor does one "Note" of many help.
    titles = [title for title, words in named if counts[words] < 3] or [title for title, _ in named]
    titles = [title for title in titles if not _PDF_PAGE.match(text, title.start)] or titles
    titles = [title for title in titles if title.start >= end] or [
        each for each in titles if each.start < start
    ]
    chosen = _shallowest(titles, room // 36)
    if chosen:
        lines.append("Other sections:" if len(chosen) == len(titles) else "Some of the other sections:")
    depths = sorted(set(map(_depth, chosen)))
    for title in chosen:
        name = _name(text[title.start : title.end])
        lines.append(f"{'  ' * depths.index(_depth(title))}- {name}: {how}start={title.start}")
    return "\n".join(lines)


def places(page: Searched, starts: Iterable[int], room: int, how: str) -> list[str]:
    """Return a line for each section with a passage, naming as many of its titles as there is room for."""
    found: dict[tuple[int, ...], tuple[list[str], str]] = {}
    for start in starts:
        index = page.unit_at(start)
        path = [index] if page.units[index].kind == "heading" else []
        while (index := page.units[index].heading) >= 0:
            path.insert(0, index)
        if len(path) > 1 and page.units[path[0]].start == 0 and not _PDF_PAGE.match(page.text):
            del path[0]  # The page's title is shown anyway.
        titles = [page.text[page.units[index].start : page.units[index].end] for index in path]
        if path:
            titles += _running_on(page.text, page.units[path[-1]].start)
        opening_lines = page.text[start : start + 500].replace("|", "").splitlines()
        names = _names(titles) or _names(opening_lines)[:1] or ["Untitled"]
        is_outside = page.unit_at(start) >= page.own
        opening = f"full=true, start={max(start - page.border, 0)}" if is_outside else f"{how}start={start}"
        found.setdefault(tuple(path) or (start,), (names, opening))
        if len(found) == _MOST_PLACES:
            break
    for depth in 4, 2, 1:
        lines = [f"- {' > '.join(names[-depth:])}: {opening}" for names, opening in found.values()]
        if sum(map(len, lines)) <= room:
            break
    return lines


def _running_on(text: str, title: int) -> list[str]:
    """Return the heading whose section runs on to a PDF's page, if the title at this offset is a page's."""
    at = text.rfind("\n###", 0, title) if _PDF_PAGE.match(text, title) else -1
    return [text[at + 1 : text.index("\n", at + 1)]] if at >= 0 else []


def _shallowest(titles: list[Block], most: int) -> list[Block]:
    """Return whole levels of titles. If those are too few to find the way by, add some of the next level."""
    chosen: list[Block] = []
    levels: dict[int, list[Block]] = {}
    for title in titles:
        levels.setdefault(_depth(title), []).append(title)
    for _, level in sorted(levels.items()):
        if len(level) > (spare := most - len(chosen)):
            if len(chosen) <= most // 2:
                chosen += (level[len(level) * step // spare] for step in range(spare))
            break
        chosen += level
    return sorted(chosen, key=lambda title: title.start)


def _depth(title: Block) -> int:
    """Terms come after headings of any level."""
    return title.level or 6 + len([outer for outer in title.path if not outer.level]) + 1


def _is_named(title: str) -> bool:
    """Marks alone name nothing, unless they are code, as in a list of operators."""
    return bool(_WORDED.search(title := without_links(title).partition("\n")[0]) or _OPERATOR.search(title))


def _names(titles: Iterable[str]) -> list[str]:
    return [*filter(None, map(_name, filter(_is_named, titles)))]


def _name(title: str) -> str:
    title = _OPENING_MARKS.sub("", without_links(title).replace("`", ""), count=1)
    if "*" in title or "\\" in title:
        title = _INLINE_MARKS.sub(r"\1", title)
    name = " ".join(title.partition("\n")[0].split())
    if len(name) > _TITLE_CHARS // 2 and "(" in name:
        name = _PARAMETERS.sub("(…)", name)
    return shorten(name, _TITLE_CHARS)
