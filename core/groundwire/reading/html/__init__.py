"""Read an HTML page's main content, title and date."""

import turbohtml
from turbohtml import Markdown

from groundwire.errors import NeedsBrowser, UnreadablePage
from groundwire.reading.document import Document

_STYLE = Markdown(images=Markdown.Images(mode="ignore"))


def read_html(html: str | bytes, url: str = "") -> Document:
    """Return the page's main content as Markdown, with its title."""
    return _read(turbohtml.parse(html), url)


def read_web_page(body: bytes, url: str, *, charset: str | None = None, status: int = 200) -> Document:
    """Read a downloaded page, or raise if what came is not the page."""
    tree = turbohtml.parse(body, encoding=charset)
    scripted = tree.select_one("script") is not None
    document = _read(tree, url)
    if document.content or status >= 400:
        return document
    if scripted:
        raise NeedsBrowser("The page has no text until its JavaScript runs.")
    raise UnreadablePage("The page has no text.")


def _read(tree: turbohtml.Document, url: str) -> Document:
    title = tree.article().title or ""
    if url:
        tree.resolve_links(tree.base_url(url))
    tree.remove("head, script, style, template, [hidden]")
    visible = tree.to_markdown(_STYLE)
    main = tree.main_content()
    return Document(content=main.to_markdown(_STYLE) if main else visible, title=title, visible_text=visible)
