"""From a file's bytes to documents. Reading takes many times a text's size, so a long one goes in slices."""

import time
from collections.abc import Iterator

import attrs

import groundwire
from groundwire import Document
from groundwire_plugins.providers.folder.cutting import sections

_FILE_SECONDS = 30
_SLICE = 1_000_000

# A reader tells a body's format by its start. This start suits text, Markdown and JSON, and keeps a slice
# from being taken for anything else.
_PREAMBLE = "[" * 4096 + "\n"


def documents(body: bytes, url: str, media_type: str) -> Iterator[Document]:
    """Yield the file as one document, or as several that share its title and date."""
    if not body or body.isspace():
        return
    is_whole = media_type not in ("text/plain", "text/markdown") or body.startswith(b"%PDF-")
    if is_whole or len(body) <= _SLICE:
        yield _read(body, url, media_type)
        return
    from turbohtml.detect import detect

    # Without its brackets, a <meta> tag that the text merely quotes does not choose the encoding.
    text = body.decode(detect(body.replace(b"<", b" ")).codec or "utf-8").lstrip("\ufeff")
    del body
    is_markdown = media_type == "text/markdown"
    label = (
        "application/json" if not is_markdown and text[:100].lstrip().startswith(("{", "[")) else media_type
    )
    first = None
    for section in sections(text, _SLICE, is_markdown=is_markdown):
        if first is None and section.strip():
            yield (first := _read(section.encode(), url, f"{label}; charset=utf-8"))
        elif first:
            later = _read((_PREAMBLE + section).encode(), url, f"{label}; charset=utf-8")
            yield attrs.evolve(first, content=later.content[len(_PREAMBLE) :], visible_text=None)


def _read(body: bytes, url: str, label: str) -> Document:
    return groundwire.read_document(body, url, content_type=label, deadline=time.monotonic() + _FILE_SECONDS)
