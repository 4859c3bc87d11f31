"""PDFs. pdfium is not thread-safe, and a hostile file can hang it or crash it, so this reader is isolated."""

from groundwire import Document
from groundwire.plugin import Body, Reader, read_pdf


class Pdf(Reader):
    def read(self, body: Body) -> Document:
        return read_pdf(body.data)
