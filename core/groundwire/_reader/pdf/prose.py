"""Make paragraphs, listings and possible headings of the lines of a flow."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from statistics import median

import attrs

from groundwire._reader.pdf.words import SPLIT, Run
from groundwire._text.blocks import fenced

LEADER = re.compile(r" ?\.(?: ?\.){5,}+ ?")

_ITEM = re.compile(r"[•◦▪‣●■*–-]\s|\(?\d{1,3}(?:\.\d+)*[.)]\s|\([a-z]\)\s|\[\d+\]\s")
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]{2}")
_SENTENCE_ENDS = (".", "!", "?", ":", '."', ".”", ".)", "。", "！", "？", "：")
_ADDRESS = re.compile(r"\(?(?:https?://|www\.)\S+|\S+@\S+\.\S+")
_CONTENTS_ENTRY = re.compile(r"\. \. \. [\d, ]++$")
_PAGE_NUMBER = re.compile(r"(?:\d|\b[ivxlc]+|\b[IVXLC]+)$")
_MOST_INDENT = 200


@attrs.frozen(eq=False)
class PdfBlock:
    """A piece of a page. One with a size is short and set apart, so that it may be a heading."""

    text: str
    size: float = 0
    is_bold: bool = False
    is_verbatim: bool = False


def join_wrapped(runs: list[Run]) -> str:
    """Return the text of runs that were parted only to fit their place."""
    parts = [run.text for run in runs[:1]]
    for before, run in pairwise(runs):
        parts += (_space_between(before.text, run.text), run.text)
    return "".join(parts)


def _space_between(before: str, after: str) -> str:
    return "" if before[-1] == SPLIT or _UNSPACED.match(before[-1] + after[0]) else " "


def is_code(line: list[Run]) -> bool:
    """Whether a line is in a monospaced font, but for its number, stray signs and a comment."""
    if not any(word.font.is_monospaced for word in line[0].words[:2] + line[-1].words[:1]):
        return False
    seen = False
    for word in (word for run in line for word in run.words):
        if word.font.is_monospaced:
            if word.text.startswith(("#", "//", "/*")):
                return True
            seen = True
        elif (word.text.isascii() or not seen) and any(map(str.isalpha, word.text)):
            return False
    return seen


def blocks_of(runs: list[Run], right: float) -> Iterator[PdfBlock]:
    """Read runs in the order in which they were drawn. `right` is where a full line ends."""
    lines = _lines(runs)
    steps = [(two.y - one.y) / two.size for one, two in pairwise(lines) if two.y - one.y > 0.9 * two.size]
    leading = min(sorted(steps)[len(steps) // 4], 2.4) if len(steps) > 2 else 1.4
    code: list[bool] = []
    for index, line in enumerate(lines):
        before = lines[index - 1]
        is_listed = is_code([line]) and not _CONTENTS_ENTRY.search(line.text)
        if is_listed and not (index and code[-1]):  # a sentence may wrap onto a name or an address
            is_wrapped = index > 0 and _is_close(before, line, leading) and _is_full(before, line, right)
            is_listed = not (is_wrapped and not before.text.endswith(":")) and not _ADDRESS.fullmatch(
                line.text
            )
        code.append(is_listed)
    for is_listed, group in groupby(zip(lines, code, strict=True), lambda pair: pair[1]):
        stretch = [line for line, _ in group]
        if is_listed:
            yield PdfBlock(_listing(stretch), is_verbatim=True)
        else:
            yield from _paragraphs(stretch, right, leading)


def _lines(runs: list[Run]) -> list[Run]:
    lines = [runs[:1]]
    for before, run in pairwise(runs):
        if abs(run.y - before.y) < 0.5 * max(run.size, before.size):
            lines[-1].append(run)
        else:
            lines.append([run])
    return [
        line[0] if len(line) == 1 else Run.of([word for run in line for word in run.words]) for line in lines
    ]


def _is_close(line: Run, following: Run, leading: float) -> bool:
    return following.y - line.y < (leading + 0.2) * max(line.size, following.size)


def _is_full(line: Run, following: Run, right: float) -> bool:
    """Whether the next word found no room on a line."""
    word = following.words[0]
    needed = word.right - word.left if word.text[0] < "\u0e00" else line.size
    is_justified = abs(line.right - following.right) < 0.03 * line.size and len(line.words) > 5
    return (
        is_justified or line.right + needed + 2 * line.size > right
    ) and line.right - line.left > 10 * line.size


def _listing(lines: list[Run]) -> str:
    """Set each word at the column where it stands."""
    rows = [line.words for line in lines]
    if len(rows) > 1 and all(len(row[0].text) < 5 and row[0].text.isdecimal() for row in rows):
        is_gutter = all(
            not row[0].font.is_monospaced or row[0].size < 0.9 * row[-1].size or len(row) == 1 for row in rows
        )
        if is_gutter and all(int(two[0].text) == int(one[0].text) + 1 for one, two in pairwise(rows)):
            rows = [row[1:] for row in rows]
    words = [word for row in rows for word in row]
    if not words:
        return "\n".join(line.text for line in lines)
    pitch = max(median((word.right - word.left) / len(word.text) for word in words), 0.1)
    margin = min(word.left for word in words)
    steps = [two.y - one.y for one, two in pairwise(lines)]
    step = min([each for each in steps if each > 0.8 * lines[0].size] + [1.5 * lines[0].size])
    written = []
    for row, down in zip(rows, [0, *steps], strict=True):
        text, end = "\n" * (min(round(down / step), 3) - 1), margin
        for word in row:
            spaces = min(round((word.left - end) / pitch), _MOST_INDENT)
            text += " " * max(spaces, word is not row[0] and word.left - end > 0.3 * pitch) + word.text
            end = word.right
        written.append(text.replace(SPLIT, "-"))
    return fenced("\n".join(written))


def _is_bold(line: Run) -> bool:
    return line.words[0].font.is_bold and all(
        word.font.is_bold or word.font.is_monospaced or word.font.is_mathematical for word in line.words
    )


def _paragraphs(lines: list[Run], right: float, leading: float) -> Iterator[PdfBlock]:
    paragraphs = [lines[:1]]
    for line, following in pairwise(lines):
        is_full = line.text[-1] == SPLIT or _is_full(line, following, right)
        is_restyled = abs(line.size - following.size) > 0.08 * line.size or _is_bold(line) != _is_bold(
            following
        )
        is_indented = 0.8 < (following.left - line.left) / line.size < 4 and len(paragraphs[-1]) > 1
        goes_on = is_full and following.text[0].islower()
        has_ended = line.text.endswith(_SENTENCE_ENDS) and (is_indented or not is_full)
        if (
            not _is_close(line, following, leading + 0.5 * (goes_on and line.text[-1] not in ".:"))
            or (is_restyled and not goes_on)
            or (has_ended and not _ITEM.match(following.text))
        ):
            paragraphs.append([])
        paragraphs[-1].append(following)
    for paragraph in paragraphs:
        first, parts = paragraph[0], [paragraph[0].text]
        for line, following in pairwise(paragraph):
            parts += (_separator(line, following, right), following.text)
        text = "".join(parts)
        text = LEADER.sub(" … ", text) if ". ." in text or "..." in text else text
        is_short = (
            len(paragraph) <= 3 and len(text) < 160 and "…" not in text and not _is_entry(paragraph[-1])
        )
        yield PdfBlock(
            text, round(first.size, 1) if is_short else 0, is_short and all(map(_is_bold, paragraph))
        )


def _is_entry(line: Run) -> bool:
    """Whether it has cells, or ends in a page number as in a table of contents."""
    gaps = [(two.left - one.right) / line.size for one, two in pairwise(line.words)]
    return bool(gaps) and (max(gaps) > 4 or (gaps[-1] > 1.5 and line.words[-1].text.isdecimal()))


def _ends_entry(line: Run) -> bool:
    """Whether dots or a wide gap lead to its page numbers, as in a table of contents or an index."""
    if len(line.words) < 2 or not _PAGE_NUMBER.search(line.words[-1].text):
        return False
    gap = (line.words[-1].left - line.words[-2].right) / line.size
    return gap > 1.5 or bool(LEADER.search(line.text)) or line.text.rpartition(" ")[0].endswith(". .")


def _separator(line: Run, following: Run, right: float) -> str:
    if line.text[-1] == SPLIT:
        return ""
    is_row = line.text[-1].isdigit() and not following.text[0].islower()
    numbers = [each.words[0].text[:6] for each in (line, following)]
    is_row |= all(map(str.isdecimal, numbers)) and int(numbers[1]) == int(numbers[0]) + 1
    if is_row or _ends_entry(line) or following.text.isdigit() or _ITEM.match(following.text):
        return "\n"
    goes_on = following.text[0].islower() and line.right - line.left > max(
        12 * line.size, 0.4 * (right - line.left)
    )
    return _space_between(line.text, following.text) if goes_on or _is_full(line, following, right) else "\n"
