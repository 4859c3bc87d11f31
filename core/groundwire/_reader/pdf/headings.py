"""Tell a PDF's headings by their type and by its bookmarks, and write its blocks as Markdown."""

import re
from collections import Counter

from groundwire._reader.pdf.prose import PdfBlock
from groundwire._reader.pdf.words import SPLIT

_TOP_LEVEL = 3
"""Pages are at level 2, so that the headings above any passage give its page."""
_LEVELS = 4
_LARGER = 1.12
_LONGEST_BOLD = 90
_NUMBER = re.compile(r"(?:(?:chapter|appendix|part) )?(?:\d+|[A-Z](?=[. ]))(?:\.\d+)*\.? ", re.I)
_SECTION = re.compile(r"(?:\d+|[A-Z])(?:\.\d+)*(?=\.? )")
_NO_HEADING = re.compile(
    r"^(?:note|tip|warning|caution|important)$|^(?:fig(?:ure|\.)|table) ?\d"
    r"|^[•◦▪‣●■]|[,;，。]$|^\W*+\w?\W*+$|^[\W\d]*+$",
    re.I,
)
_SPLIT_WORD = re.compile(rf"(?<!\w)(\w*+){SPLIT}(\w*+)")
_MARKDOWN_BLOCK = re.compile(r"^(?=#{1,6} |```|~~~|(?:={3,}|-{3,})$)", re.M)


def title_key(title: str) -> str:
    """Return what a bookmark and its heading have in common."""
    number = _NUMBER.match(title)
    return "".join(filter(str.isalnum, title[number.end() if number else 0 :].casefold()))


def write_pages(
    pages: list[list[PdfBlock]], body_size: float, bookmarks: dict[tuple[int, str], int]
) -> list[str]:
    """Return each page's Markdown. `bookmarks` gives the depth of a title's key on a page."""
    headings: dict[tuple[int, int], tuple[float, int | None]] = {}
    for page, blocks in enumerate(pages):
        for place, block in enumerate(blocks):
            if block.size and not _NO_HEADING.search(block.text):
                depth = bookmarks.get((page, title_key(block.text))) if bookmarks else None
                if depth is not None or _stands_out(block, body_size):
                    headings[page, place] = (block.size, depth)
    levels = _levels(list(headings.values()))
    written, numbered = [], dict[str, int]()
    for page, blocks in enumerate(pages):
        parts = []
        for place, block in enumerate(blocks):
            if heading := headings.get((page, place)):
                level = levels[heading[0]] if heading[1] is None else heading[1]
                if number := _SECTION.match(block.text):
                    # Whatever its type, 2.7.1 lies below 2.7.
                    level = max(level, numbered.get(number[0].rpartition(".")[0], -1) + 1)
                    numbered[number[0]] = level
                parts.append(f"{'#' * (_TOP_LEVEL + min(level, _LEVELS - 1))} {' '.join(block.text.split())}")
            else:
                parts.append(block.text if block.is_verbatim else _MARKDOWN_BLOCK.sub(r"\\", block.text))
        written.append(_with_whole_words("\n\n".join(parts)))
    return written


def _stands_out(block: PdfBlock, body_size: float) -> bool:
    if block.size > _LARGER * body_size:
        return block.is_bold or not (block.text.endswith(".") and len(block.text) > 40)
    is_label = block.is_bold and len(block.text) < _LONGEST_BOLD and not block.text.endswith((".", ":"))
    return is_label and block.size > 0.93 * body_size and "\n" not in block.text


def _levels(headings: list[tuple[float, int | None]]) -> dict[float, int]:
    """A size has the depth of its bookmarks, or else lies one below the next larger size in common use."""
    counts, marked = Counter(size for size, _ in headings), Counter(headings)
    depths = {size: depth for (size, depth), _ in marked.most_common()[::-1] if depth is not None}
    levels, level = {}, 0
    for size in sorted(counts, reverse=True):
        levels[size] = level = depths.get(size, level)
        level += size in depths or counts[size] > len(headings) / 25
    return levels


def _with_whole_words(text: str) -> str:
    if SPLIT not in text:
        return text
    compounds = set(re.findall(r"(?<!\w)\w++-\w++", text))
    return _SPLIT_WORD.sub(lambda halves: _whole_word(halves[1], halves[2], compounds), text)


def _whole_word(start: str, end: str, compounds: set[str]) -> str:
    compound = f"{start}-{end}"
    return start + end if start.isalpha() and end.islower() and compound not in compounds else compound
