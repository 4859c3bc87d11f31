"""A document as the index holds it: plain passages, and the terms of each."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import zip_longest
from pathlib import PurePosixPath

import attrs

from groundwire import Document, terms
from groundwire_plugins.providers.folder.cutting import pieces, sections

BREAK = "\f"
"""Parts the passages. No document holds it."""

_SHORTEST_PASSAGE = 200
_LONGEST_PASSAGE = 1200
_LONGEST_PART = 250_000

# No document holds this character either.
_HEADING_MARK = "\x01"

# Stems are short, so "internet" and "international" share one. A long word is also kept whole.
_LONG_WORD = re.compile(r"(?<![0-9a-z\u00df-\u052f])[a-z\u00df-\u052f]{7,}+(?![0-9])")

_CODE = re.compile(
    r"^[ \t]*+(?:```|~~~)[^\n]*+\n(.*?)(?:^[ \t]*+(?:```|~~~)|\Z)|`([^`\n]++)`"
    r"|^(?<=\n\n)((?:(?: {4}|\t)(?![ \t]*+(?:```|~~~|[-*+] |\d+\. ))[^\n]*+\n?)++)",
    re.M | re.S,
)
_INLINE_MARKUP = re.compile(
    r"\\(?P<escaped>[^\w\s])|!?\[(?P<label>(?:[^\[\]\\]|\\.)*+)\]\((?:[^()\n]|\([^()\n]*+\))*+\)"
    r"|\*(?<![0-9A-Za-z]\*)\*{0,2}+(?P<stressed>[^\s*][^*\n]*+)(?<! )\*{1,3}+"
    r"|_(?<![\w_]_)(?P<underlined>[^\s_][^_\n]*+)_(?!\w)"
)
_LINE_MARKUP = re.compile(r"^[ \t]*+(?:[-=*_|: ]{3,}+$|(?:> ?)++)", re.M)
_COMMENT = re.compile(r"<!--[^<>]*+(?<=--)>")
_LINE_OF_PROSE = re.compile(r"\w.*[.?!。]")
_HEADING = re.compile(r"^#{1,6} +", re.M)


@attrs.frozen(kw_only=True)
class Entry:
    """A file's text, or a part of a long one.

    The terms have a line for each passage, with a space on both sides of each term.
    """

    title: str
    published_at: datetime | None
    text: str
    title_terms: str
    main_terms: str

    side_terms: str
    """Of the passages after the main ones: menus, comments and whatever else the reader set aside."""


def make_entries(name: str, document: Document, *, is_markdown: bool) -> Iterator[Entry]:
    """Prepare a document for the index, a part at a time."""
    path = PurePosixPath(name)
    for content, aside in zip_longest(
        sections(document.content, _LONGEST_PART, is_markdown=is_markdown),
        sections(_set_aside(document), _LONGEST_PART, is_markdown=True),
        fillvalue="",
    ):
        main = list(_passages(_plain(content) if is_markdown else content))
        side = list(_passages(_plain(aside)))
        yield Entry(
            title=document.title or path.name.encode(errors="replace").decode(),
            published_at=document.published_at,
            text=BREAK.join(main + side),
            title_terms=_term_line(f"{document.title} {path.stem}"),
            main_terms="".join(map(_term_line, main)),
            side_terms="".join(map(_term_line, side)),
        )


def _set_aside(document: Document) -> str:
    if not document.visible_text:
        return ""
    kept = set(document.content.split("\n"))
    return "\n".join(line for line in document.visible_text.split("\n") if line not in kept)


def whole_words(text: str) -> list[str]:
    """Return the words that are longer than their stems."""
    return _LONG_WORD.findall(text.lower())


def _term_line(text: str) -> str:
    return f" {' '.join(terms(text) + whole_words(text))} \n"


def _plain(markdown: str) -> str:
    """Drop the markup outside code, but for lists and tables. Headings are marked: passages begin there."""
    parts = _CODE.split(markdown)
    # Code is set apart behind a character that no document holds, so that a link may still span it.
    prose = _LINE_MARKUP.sub("", "\0".join(_COMMENT.sub("", part) for part in parts[::4]))
    code = (
        fenced or span or indented or ""
        for fenced, span, indented in zip(parts[1::4], parts[2::4], parts[3::4], strict=True)
    )
    prose = _INLINE_MARKUP.sub(_without_markup, _HEADING.sub(_HEADING_MARK, prose))
    return re.sub("\0", lambda _: next(code), prose)


def _without_markup(markup: re.Match[str]) -> str:
    inner = markup[markup.lastgroup or 0]
    return _INLINE_MARKUP.sub(_without_markup, inner) + "\0" * (markup[0].count("\0") - inner.count("\0"))


def _passages(text: str) -> Iterator[str]:
    """Yield runs of paragraphs that begin at a heading where they can. Lines and indentation stay."""
    passage, is_after_heading = "", False
    for paragraph in _paragraphs(text):
        is_heading = paragraph.startswith(_HEADING_MARK)
        is_full = len(passage) + len(paragraph) > _LONGEST_PASSAGE
        if len(passage) > _SHORTEST_PASSAGE and (is_heading or is_full):
            yield passage
            passage = ""
        paragraph = paragraph.replace(_HEADING_MARK, "")
        if is_heading and paragraph[-1:].isalnum():
            paragraph += ":"
        runs_on = is_after_heading and _LINE_OF_PROSE.fullmatch(paragraph)
        passage += (passage and (" " if runs_on else "\n")) + paragraph
        is_after_heading = is_heading
    if passage:
        yield passage


def _paragraphs(text: str) -> Iterator[str]:
    for paragraph in re.split(rf"\n[ \t]*+\n|^({_HEADING_MARK}.*)", text, flags=re.M):
        for piece in pieces(paragraph or "", _SHORTEST_PASSAGE, _LONGEST_PASSAGE):
            if piece.strip():
                yield piece.rstrip().lstrip("\n")
