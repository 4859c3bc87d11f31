"""A file as the index holds it: its text in parts, and their terms."""

import re
import time
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from itertools import zip_longest
from pathlib import PurePosixPath
from typing import NamedTuple

import attrs

from groundwire import Document, decode_text
from groundwire.plugin import Readers, split_spans, terms, without_targets

_FILE_SECONDS = 30
_SLICE = 1_000_000
_LONGEST_PART = 50_000
_NEAR = 1200

# A reader tells a body's format by its start. This start suits text, Markdown and JSON, and keeps a slice
# from being taken for anything else.
_PREAMBLE = "[" * 4096 + "\n"

# Stems are short, so "internet" and "international" share one. A long word is also kept whole.
_LONG_WORD = re.compile(r"(?<![0-9a-z\u00df-\u052f])[a-z\u00df-\u052f]{7,}+(?![0-9])")
_FENCE = re.compile(r"^[ \t]*+(?:```|~~~)", re.M)


class Part(NamedTuple):
    """A file's text, or a part of a long one.

    The terms have a line for each few paragraphs, with a space on both sides of each term.
    """

    title: str
    published_at: datetime | None
    main: str

    side: str
    """Menus, comments and whatever else the reader set aside."""

    title_terms: str
    main_terms: str
    side_terms: str


def documents(body: bytes, url: str, media_type: str, readers: Readers) -> Iterator[Document]:
    """Yield the file as one document. Reading copies a text, so a long one goes in slices under one title."""

    def read(body: bytes, label: str) -> Document:
        reading = partial(
            readers.read, body, url, content_type=label, deadline=time.monotonic() + _FILE_SECONDS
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
    title = document.title or path.name.encode(errors="replace").decode()
    title_terms = _term_lines(f"{document.title} {path.stem}")
    for content, side in zip_longest(
        _sections(document.content, _LONGEST_PART, is_markdown=is_markdown),
        _sections(_set_aside(document), _LONGEST_PART, is_markdown=True),
        fillvalue="",
    ):
        main = without_targets(content) if is_markdown else content
        yield Part(title, document.published_at, main, side, title_terms, *map(_term_lines, (main, side)))


def _sections(text: str, longest: int, *, is_markdown: bool) -> Iterator[str]:
    """Yield large pieces. One that begins within a block of code opens its fence again."""
    section = ""
    for start, end in split_spans(text, longest):
        is_in_code = is_markdown and len(_FENCE.findall(section)) % 2
        yield (section := "```\n" * is_in_code + text[start:end])


def _set_aside(document: Document) -> str:
    kept = set(without_targets(document.content).split("\n")) if document.visible_text else ()
    return "\n".join(
        line for line in without_targets(document.visible_text or "").split("\n") if line not in kept
    )


def whole_words(text: str) -> list[str]:
    """Return the words that are longer than their stems."""
    return _LONG_WORD.findall(text.lower())


def _term_lines(text: str) -> str:
    pieces = (text[start:end] for start, end in split_spans(text, _NEAR))
    return "".join(f" {' '.join(terms(piece) + whole_words(piece))} \n" for piece in pieces)
