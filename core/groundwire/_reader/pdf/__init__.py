"""Read a PDF by its layout."""

from groundwire._reader.pdf.text import extract
from groundwire._types.results import Document


def read_pdf(body: bytes) -> Document:
    """Return the text under a `## Page N` heading for each page. Call it only in an `isolated` reader."""
    return extract(body)
