"""A document as the index holds it: plain passages, and the terms of each."""

import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import PurePosixPath

import attrs

from groundwire import Document, terms

BREAK = "\f"
"""Parts the passages. No document holds it."""

_SHORTEST_PASSAGE = 200
_LONGEST_PASSAGE = 1200

# Stems are short, so "internet" and "international" share one. A long word is also kept whole.
_LONG_WORD = re.compile(r"(?<![0-9a-z\u00df-\u052f])[a-z\u00df-\u052f]{7,}+(?![0-9])")

_CODE = re.compile(r"^[ \t]*+(?:```|~~~)[^\n]*+\n(.*?)(?:^[ \t]*+(?:```|~~~)|\Z)|`([^`\n]++)`", re.M | re.S)
_INLINE_MARKUP = re.compile(
    r"\\(?P<escaped>[^\w\s])|!?\[(?P<label>(?:[^\[\]\\]|\\.)*+)\]\((?:[^()\n]|\([^()\n]*+\))*+\)"
    r"|\*(?<![0-9A-Za-z]\*)\*{0,2}+(?P<stressed>[^\s*][^*\n]*+)(?<! )\*{1,3}+"
    r"|_(?<![\w_]_)(?P<underlined>[^\s_][^_\n]*+)_(?!\w)"
)
_LINE_MARKUP = re.compile(r"^[ \t]*+(?:[-=*_|: ]{3,}+$|(?:> ?|[-*+] |\| )++)| \|$", re.M)
_COMMENT = re.compile(r"<!--[^<>]*+(?<=--)>")
_HEADING = re.compile(r"^#{1,6} +", re.M)


@attrs.frozen(kw_only=True)
class Entry:
    """One file's text. The terms have a line for each passage, with a space on both sides of each term."""

    title: str
    published_at: datetime | None
    text: str
    title_terms: str
    main_terms: str

    side_terms: str
    """Of the passages after the main ones: menus, comments and whatever else the reader set aside."""


def make_entry(name: str, document: Document, *, is_markdown: bool) -> Entry:
    """Prepare a file's document for the index."""
    path = PurePosixPath(name)
    main = list(_passages(_plain(document.content) if is_markdown else document.content))
    kept = set(document.content.split("\n"))
    aside = "\n".join(line for line in (document.visible_text or "").split("\n") if line not in kept)
    side = list(_passages(_plain(aside)))
    return Entry(
        title=document.title or path.name.encode(errors="replace").decode(),
        published_at=document.published_at,
        text=BREAK.join(main + side),
        title_terms=_term_line(f"{document.title} {path.stem}"),
        main_terms="".join(map(_term_line, main)),
        side_terms="".join(map(_term_line, side)),
    )


def whole_words(text: str) -> list[str]:
    """Return the words that are longer than their stems."""
    return _LONG_WORD.findall(text.lower())


def _term_line(text: str) -> str:
    return f" {' '.join(terms(text) + whole_words(text))} \n"


def _plain(markdown: str) -> str:
    """Drop the markup outside code, but for the marks of headings, where passages begin."""
    pieces = _CODE.split(markdown)
    # Code is set apart behind a character that no document holds, so that a link may still span it.
    prose = _LINE_MARKUP.sub("", "\0".join(_COMMENT.sub("", piece) for piece in pieces[::3]))
    code = (
        _HEADING.sub(r" \g<0>", block or span or "")
        for block, span in zip(pieces[1::3], pieces[2::3], strict=True)
    )
    return re.sub("\0", lambda _: next(code), _INLINE_MARKUP.sub(_without_markup, prose))


def _without_markup(markup: re.Match[str]) -> str:
    inner = markup[markup.lastgroup or 0]
    return _INLINE_MARKUP.sub(_without_markup, inner) + "\0" * (markup[0].count("\0") - inner.count("\0"))


def _passages(text: str) -> Iterator[str]:
    """Yield runs of paragraphs that begin at a heading where they can."""
    passage = ""
    for paragraph in _paragraphs(text):
        heading = _HEADING.match(paragraph)
        if len(passage) > _SHORTEST_PASSAGE and (heading or len(passage) + len(paragraph) > _LONGEST_PASSAGE):
            yield passage.rstrip()
            passage = ""
        if heading:
            line, _, rest = paragraph[heading.end() :].partition("\n")
            paragraph = f"{line.rstrip()}{':' if line.rstrip()[-1:].isalnum() else ''} {rest}"
        passage += " ".join(paragraph.split()) + ("\n" if not heading else " ")
    if passage.strip():
        yield passage.rstrip()


def _paragraphs(text: str) -> Iterator[str]:
    for paragraph in re.split(r"\n(?:[ \t]*+\n|(?=#{1,6} ))", text):
        start = 0
        while len(paragraph) - start > _LONGEST_PASSAGE:
            earliest, latest = start + _SHORTEST_PASSAGE, start + _LONGEST_PASSAGE
            edges = (paragraph.rfind(mark, earliest, latest) + 1 for mark in (". ", "。", "\n", " "))
            end = next(filter(None, edges), latest)
            yield paragraph[start:end]
            start = end
        if paragraph[start:].strip():
            yield paragraph[start:].strip("\n")
