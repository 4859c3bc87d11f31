"""A file as the index holds it: plain passages, and the terms of each."""

import re
import time
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from itertools import zip_longest
from pathlib import PurePosixPath
from typing import NamedTuple

import attrs

from groundwire import Document, decode_text, read_document
from groundwire.plugin import MARKDOWN_LINK, split_spans, terms

BREAK = "\f"
"""Parts the passages. No document holds it."""

_FILE_SECONDS = 30
_SLICE = 1_000_000

# A reader tells a body's format by its start. This start suits text, Markdown and JSON, and keeps a slice
# from being taken for anything else.
_PREAMBLE = "[" * 4096 + "\n"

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
    rf"\\(?P<escaped>[^\w\s])|(?=[!\[]){MARKDOWN_LINK}"
    r"|\*(?<![0-9A-Za-z]\*)\*{0,2}+(?P<stressed>[^\s*][^*\n]*+)(?<! )\*{1,3}+"
    r"|_(?<![\w_]_)(?P<underlined>[^\s_][^_\n]*+)_(?!\w)"
)
_FENCE = re.compile(r"^[ \t]*+(?:```|~~~)", re.M)
_LINE_MARKUP = re.compile(r"^[ \t]*+(?:[-=*_|: ]{3,}+$|(?:> ?)++)", re.M)
_COMMENT = re.compile(r"<!--[^<>]*+(?<=--)>")
_LINE_OF_PROSE = re.compile(r"\w.*[.?!。]")
_HEADING = re.compile(r"^#{1,6} +", re.M)


class Part(NamedTuple):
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


def documents(body: bytes, url: str, media_type: str) -> Iterator[Document]:
    """Yield the file as one document. Reading copies a text, so a long one goes in slices under one title."""

    def read(body: bytes, label: str) -> Document:
        reading = partial(
            read_document, body, url, content_type=label, deadline=time.monotonic() + _FILE_SECONDS
        )
        main = reading()
        return attrs.evolve(main, visible_text=reading(full=True).content) if main.abridged else main

    if not body or body.isspace():
        return
    if len(body) <= _SLICE or media_type not in ("text/plain", "text/markdown") or body.startswith(b"%PDF-"):
        yield read(body, media_type)
        return
    text, is_markdown = decode_text(body), media_type == "text/markdown"
    del body
    is_json = not is_markdown and text[:100].lstrip().startswith(("{", "["))
    label = f"{'application/json' if is_json else media_type}; charset=utf-8"
    slices = _sections(text, _SLICE, is_markdown=is_markdown)
    yield (first := read(next(slices, "").encode(), label))
    for later in slices:
        content = read((_PREAMBLE + later).encode(), label).content[len(_PREAMBLE) :]
        yield attrs.evolve(first, content=content, visible_text=None)


def make_parts(name: str, document: Document, *, is_markdown: bool) -> Iterator[Part]:
    """Prepare a document for the index, a part at a time."""
    path = PurePosixPath(name)
    for content, aside in zip_longest(
        _sections(document.content, _LONGEST_PART, is_markdown=is_markdown),
        _sections(_set_aside(document), _LONGEST_PART, is_markdown=True),
        fillvalue="",
    ):
        main = list(_passages(_plain(content) if is_markdown else content))
        side = list(_passages(_plain(aside)))
        yield Part(
            title=document.title or path.name.encode(errors="replace").decode(),
            published_at=document.published_at,
            text=BREAK.join(main + side),
            title_terms=_term_line(f"{document.title} {path.stem}"),
            main_terms="".join(map(_term_line, main)),
            side_terms="".join(map(_term_line, side)),
        )


def _sections(text: str, longest: int, *, is_markdown: bool) -> Iterator[str]:
    """Yield large pieces. One that begins within a block of code opens its fence again."""
    section = ""
    for start, end in split_spans(text, longest):
        is_in_code = is_markdown and len(_FENCE.findall(section)) % 2
        yield (section := "```\n" * is_in_code + text[start:end])


def _set_aside(document: Document) -> str:
    if not document.visible_text:
        return ""
    kept = set(map(_without_links, document.content.split("\n")))
    return "\n".join(line for line in document.visible_text.split("\n") if _without_links(line) not in kept)


def _without_links(line: str) -> str:
    """The main content has fewer link targets than the same lines of the whole text."""
    return _plain(line) if "](" in line else line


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
    inner = "".join(filter(None, markup.group("escaped", "anchor", "stressed", "underlined")))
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
        for start, end in split_spans(paragraph or "", _LONGEST_PASSAGE):
            yield paragraph[start:end].lstrip("\n")
