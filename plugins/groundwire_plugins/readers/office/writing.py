"""The Markdown that the office formats share: styled text, lists, tables, and the note of omissions."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import attrs

from groundwire import Document, TooLarge

MOST_POSITIONS = 5_000_000

_FALSE_MARKUP = re.compile(r"^(?=[ \t]*+(?:#{1,6}(?:\s|$)|```|~~~|>|(?:=+|-+)[ \t]*$))[ \t]*+", re.M)
_LINE_BREAKS = re.compile(r"[\n\r\v]\s*+")
_FOLLOWABLE = ("http://", "https://", "mailto:", "ftp://")
_IN_LINKS = str.maketrans({" ": "%20", "(": "%28", ")": "%29", "\n": "", "\r": ""})
_RAISABLE = "0123456789+-−()n"
_RAISED = str.maketrans(_RAISABLE, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁽⁾ⁿ")
_LONGEST_REPEATED = 100


class StyledRun(NamedTuple):
    """Text in one style."""

    text: str
    marks: tuple[str, ...] = ()
    """Of `**`, `*` and `~~`, and `^` for a superscript."""
    link: str = ""


class TextBlock(NamedTuple):
    """A paragraph, a table or the like. The items of a list stand closer together."""

    text: str
    is_item: bool = False


def write_runs(runs: Iterable[StyledRun]) -> str:
    """Write a paragraph's text. Programs split it at every edit, so like neighbours are joined first."""
    pieces = []
    for link, linked in groupby((run for run in runs if run.text), lambda run: run.link):
        styled = [
            StyledRun("".join(run.text for run in alike), marks)
            for marks, alike in groupby(linked, lambda run: run.marks)
        ]
        texts = [" ", *(run.text for run in styled), " "]
        text = "".join(_marked(run, texts[at][-1], texts[at + 2][0]) for at, run in enumerate(styled))
        pieces.append(write_link(text, link))
    return "".join(pieces).strip()


def _marked(run: StyledRun, before: str, after: str) -> str:
    text = core = run.text.strip()
    if not core:
        return run.text
    if "^" in run.marks and core not in ("st", "nd", "rd", "th", "®", "™"):
        text = f"^({core})" if core.strip(_RAISABLE) else core.translate(_RAISED)
    # Stars within a word would hide it from a search.
    splits_word = (before + run.text[0]).isalnum() or (run.text[-1] + after).isalnum()
    can_stress = not splits_word and "*" not in core and any(map(str.isalnum, core))
    for mark in run.marks:
        if mark == "~~" or (mark != "^" and can_stress):
            text = f"{mark}{text}{mark}"
    return run.text.replace(core, text, 1)


def write_link(text: str, target: str) -> str:
    """Link the text, if the target is one that can be followed."""
    core = text.strip()
    if not core or not target.lower().startswith(_FOLLOWABLE) or core == target.removeprefix("mailto:"):
        return text
    words = core.replace("[", r"\[").replace("]", r"\]")
    return text.replace(core, f"[{words}]({target.translate(_IN_LINKS)})", 1)


def paragraph(text: str) -> TextBlock:
    """Keep text from reading as a heading, a quotation or a listing that never ends."""
    return TextBlock(_FALSE_MARKUP.sub(r"\\", text))


def heading(level: int, text: str) -> TextBlock:
    """Write a heading on one line."""
    return TextBlock(f"{'#' * min(level, 6)} {' '.join(text.split())}")


def join_blocks(blocks: Iterable[TextBlock]) -> str:
    """Write the blocks that have text."""
    filled = [TextBlock(""), *(block for block in blocks if block.text)]
    return "".join(
        ("\n" if last.is_item and block.is_item else "\n\n") + block.text for last, block in pairwise(filled)
    ).lstrip("\n")


class ListWriter:
    """Indents each item under the nearest one of a higher level."""

    def __init__(self) -> None:
        self._open: list[tuple[int, int]] = []

    def item(self, level: int, label: str, text: str) -> TextBlock:
        """Write an item. A label that Markdown lacks, such as `(b)`, follows a bullet."""
        while self._open and self._open[-1][0] >= level:
            self._open.pop()
        indent = self._open[-1][1] if self._open else 0
        if not re.fullmatch(r"\d{1,9}[.)]", label):
            label, text = "-", f"{label} {text}".strip()
        self._open.append((level, inner := indent + len(label) + 1))
        return TextBlock(
            f"{' ' * indent}{label} " + paragraph(text).text.replace("\n", "\n" + " " * inner), True
        )

    def close(self) -> None:
        """End the list."""
        self._open.clear()


def repeated(text: str) -> str:
    """Return what stands in the further positions of a merged cell, so that each row can be read alone."""
    return text if len(text) <= _LONGEST_REPEATED else "(same cell)"


def check_size(rows: int, columns: int) -> None:
    """Refuse a table before its empty positions are filled in."""
    if rows * columns > MOST_POSITIONS:
        raise TooLarge(f"A table of {rows:,} rows and {columns:,} columns is too large to be written.")


def table(rows: Sequence[Sequence[str]]) -> TextBlock:
    """Write a pipe table whose first row is its header."""
    if not any(map(any, rows)):
        return TextBlock("")
    check_size(len(rows), width := max(map(len, rows)))
    lines = [
        "| " + " | ".join([*map(_cell, row), *[""] * (width - len(row))]) + " |"
        for row in (rows[0], ["---"] * width, *rows[1:])
    ]
    return TextBlock("\n".join(lines))


def _cell(text: str) -> str:
    return _LINE_BREAKS.sub("<br>", text.strip()).replace("|", r"\|")


class Omissions:
    """Counts what a document lacks. The note names nothing that the file's author wrote."""

    def __init__(self, full: bool) -> None:
        self.full = full
        self.counts: Counter[str] = Counter()
        self.remarks: set[str] = set()
        self._has_more = False

    def holds_back(self, what: str, count: int = 1) -> bool:
        """Say whether something hidden is left out, as it is from all but the full text."""
        if count and not self.full:
            self.counts[f"hidden {what}"] += count
            self._has_more = True
        return not self.full

    def note(self) -> str | None:
        """Say it in a sentence or two."""
        listed = ", ".join(f"{count:,} {what}{'s' * (count > 1)}" for what, count in (+self.counts).items())
        return " ".join([*[f"Left out: {listed}."] * bool(listed), *sorted(self.remarks)]) or None

    def added_to(self, document: Document) -> Document:
        """Return the document with its note."""
        return attrs.evolve(document, note=self.note(), abridged=self._has_more)
