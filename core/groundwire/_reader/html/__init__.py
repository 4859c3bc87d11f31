"""Read an HTML page: its main content as Markdown, its title and its date."""

import attrs

from groundwire._reader.html.network import shipped_network
from groundwire._reader.html.reader import read_tree
from groundwire._reader.html.tree import parse
from groundwire._reader.html.walls import note_signs, refuse_walls
from groundwire._types.results import Document

__all__ = ["read_html", "read_web_page"]


def read_html(html: str | bytes, url: str = "") -> Document:
    """Return a page's main content as Markdown, with its title and publication date.

    Links are made absolute against `url`. Bytes are decoded as a browser would decode them. The content is
    empty if the page has nothing but menus. Raises `TooLarge` for more than a million tags, or for nesting
    that would stall the parser.
    """
    return read_tree(parse(html), url, shipped_network())


def read_web_page(body: bytes, url: str, *, charset: str | None = None, status: int = 200) -> Document:
    """Read a downloaded page, with all its visible text, or raise if something came instead of the page.

    A bot challenge or a JavaScript shell raises `NeedsBrowser`, a login wall `LoginRequired`, and a page
    without text `UnreadablePage`. Under an error status only a challenge raises.
    """
    tree = parse(body, charset)
    signs = note_signs(tree)
    document = read_tree(tree, url, shipped_network(), with_visible_text=True)
    refuse_walls(document, signs, body, status)
    return document if document.content else attrs.evolve(document, content=document.visible_text or "")
