"""Any web page."""

from groundwire import Document
from groundwire.plugin import Body, Reader, read_web_page


class Html(Reader):
    def read(self, body: Body) -> Document:
        return read_web_page(
            body.data, body.url, charset=body.charset, status=body.status, full=body.full, tree=body.tree
        )
