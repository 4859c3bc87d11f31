"""Plain text, and XML that is no feed."""

from groundwire import Document
from groundwire.plugin import Body, Reader
from groundwire_plugins.readers.markdown import read_markdown


class PlainText(Reader):
    def read(self, body: Body) -> Document:
        return read_markdown(body.text) if body.text.startswith("---\n") else Document(content=body.text)
