"""What is done to every document, whichever reader or fetcher made it."""

from itertools import accumulate, pairwise

import attrs

from groundwire._base.clean import one_line, strip_invisible
from groundwire._types.documents import Document


def tidy(document: Document) -> Document:
    """Drop invisible characters, which escapes can spell too, and the blank lines at both ends."""
    if _trimmed(strip_invisible(document.content)) != document.content:
        document = _with_clean_content(document)
    return attrs.evolve(
        document,
        title=one_line(document.title),
        note=document.note and one_line(document.note),
        missing=document.missing and one_line(document.missing),
        visible_text=document.visible_text and strip_invisible(document.visible_text),
    )


def _trimmed(text: str) -> str:
    return text.lstrip("\n").rstrip()


def _with_clean_content(document: Document) -> Document:
    """Clean the pieces between the offsets, so that these still lead to their places."""
    text, anchors, terms = document.content, document.anchors, document.terms
    cuts = sorted({0, len(text), *anchors.values(), *(at for term in terms for at in term)})
    pieces = [strip_invisible(text[start:end]) for start, end in pairwise(cuts)]
    whole = "".join(pieces)
    content, lead = _trimmed(whole), len(whole) - len(whole.lstrip("\n"))
    ends = accumulate(map(len, pieces), initial=-lead)
    moved = {cut: min(max(end, 0), len(content)) for cut, end in zip(cuts, ends, strict=True)}
    return attrs.evolve(
        document,
        content=content,
        anchors={name: moved[at] for name, at in anchors.items()},
        terms=tuple((moved[start], moved[end], moved[last]) for start, end, last in terms),
    )
