"""Read an HTML page: its main content as Markdown, its title and its date."""

from functools import partial

from groundwire._reader.html.consent import LONGEST_WALL, has_choice_form, mentions_cookies
from groundwire._reader.html.markdown import write_markdown
from groundwire._reader.html.network import shipped_network
from groundwire._reader.html.page import visible_page
from groundwire._reader.html.reader import read_all, read_main
from groundwire._reader.html.thin import ThinPage, may_be_thin, may_lead_on
from groundwire._reader.html.tree import Tree, parse
from groundwire._reader.html.walls import may_be_wall, note_signs, refuse_walls
from groundwire._types.documents import Document

__all__ = ["html_to_markdown", "parse_html", "read_html", "read_web_page"]


def read_html(html: str | bytes, url: str = "", *, full: bool = False) -> Document:
    """Return a page's main content as Markdown, with its title and publication date.

    Links are made absolute against `url`. Bytes are decoded as a browser would decode them. The content is
    empty if the page has nothing but menus; with `full` it is all the visible text. Raises `TooLarge` for
    more than a million tags, or for nesting that would stall the parser.
    """
    tree = parse(html)
    return read_all(tree, url) if full else read_main(tree, url, shipped_network(), sparing=False).document


def parse_html(html: bytes, charset: str | None = None) -> Tree:
    """Return a turbohtml document, or raise `TooLarge` for markup that would stall the parser."""
    return parse(html, charset)


def html_to_markdown(html: str, url: str = "") -> str:
    """Return all that a piece of HTML shows, as Markdown. Links are made absolute against `url`."""
    return write_markdown(visible_page(parse(html)).body, url)


def read_web_page(
    body: bytes,
    url: str,
    *,
    charset: str | None = None,
    status: int = 200,
    full: bool = False,
    tree: Tree | None = None,
) -> Document:
    """Read a downloaded page for a model, or raise if something came instead of the page.

    A bot challenge or a JavaScript shell raises `NeedsBrowser`, a login wall `LoginRequired`, a consent wall
    `ConsentRequired` and a page without text `UnreadablePage`, unless the page holds its text as data.
    Under an error status only a challenge raises. With `full`, or if it has
    no main content, the page gives all its visible text and every link. A `tree` of the body saves a parse,
    and is taken apart.
    """
    tree = parse(body, charset) if tree is None else tree
    has_choice = has_choice_form(tree)
    whole = read_all(tree, url) if full else None
    if whole and not may_be_wall(whole.content):
        return whole
    tree = parse(body, charset) if full else tree
    main, prose, is_in_notice = read_main(tree, url, shipped_network(), sparing=True)
    may_ask_consent = len(main.content) <= LONGEST_WALL and (
        has_choice or is_in_notice or mentions_cookies(main.content)
    )
    if not (whole or may_ask_consent or may_be_thin(main.content, prose, body)):
        return main
    # So little text is rare, and is worth more parses to save every other page a look for walls.
    tree = parse(body, charset)
    signs, leads_on = note_signs(tree), may_lead_on(tree)
    whole = whole or read_all(tree, url, bylines=not main.content)
    document = main if main.content and not full else whole
    if status >= 400:
        refuse_walls(main, whole.content, signs, body, status)
        return document
    reparse = partial(parse, body, charset)
    return ThinPage(body, url, reparse, main, whole, signs, may_ask_consent, leads_on).settle(document)
