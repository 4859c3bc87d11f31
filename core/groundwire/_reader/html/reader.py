"""The steps from a parsed tree to a document."""

from groundwire._reader.html.blocks import outline, prune
from groundwire._reader.html.dates import find_date
from groundwire._reader.html.labels import in_place
from groundwire._reader.html.markdown import base_url, mend, write_markdown, write_mended
from groundwire._reader.html.network import Network
from groundwire._reader.html.page import VisiblePage, visible_page
from groundwire._reader.html.selection import LANDMARKS, choose
from groundwire._reader.html.title import find_title
from groundwire._reader.html.tree import Element, Tree
from groundwire._types.results import Document

_MAX_JUDGED_ELEMENTS = 30_000
_MAX_JUDGED_CHARACTERS = 2_000_000


def read_tree(tree: Tree, url: str, network: Network, *, with_visible_text: bool = False) -> Document:
    """Read a tree, taking it apart on the way."""
    base = base_url(tree, url)
    page = visible_page(tree)
    title = find_title(page.body, page.metadata, url)
    if _is_huge(page.body):
        return _read_unjudged(page, title, base)
    blocks = outline(page.body)
    if not blocks.texts:
        only_labels = _write_visible(page, base) if with_visible_text and page.labels else None
        return Document(
            content="", title=title, published_at=find_date(page.metadata), visible_text=only_labels
        )
    features = page.features(blocks, url)
    keep = choose(blocks, features, network.chances(features))
    published_at = find_date(page.metadata, blocks, features.headline)
    visible = None
    if with_visible_text:
        visible = _write_visible(page, base)
        prune(blocks, keep)
    else:
        prune(blocks, keep)  # first, so that there is less to mend
        mend(page.body, base)
    content = write_mended(page.body)
    return Document(content=content, title=title, published_at=published_at, visible_text=visible)


def _write_visible(page: VisiblePage, base: str) -> str:
    """Write all the text, and leave the tree mended."""
    with in_place(page.labels):
        return write_markdown(page.body, base)


def _is_huge(body: Element) -> bool:
    return bool(
        body.xpath(f"count(.//*) > {_MAX_JUDGED_ELEMENTS} or string-length() > {_MAX_JUDGED_CHARACTERS}")
    )


def _read_unjudged(page: VisiblePage, title: str, base: str) -> Document:
    """A page this large is nearly all content, and judging its blocks would take seconds."""
    content = visible = _write_visible(page, base)
    if page.labels or page.body.select_one(LANDMARKS):
        content = write_mended(page.body.remove(LANDMARKS))
    return Document(content=content, title=title, published_at=find_date(page.metadata), visible_text=visible)
