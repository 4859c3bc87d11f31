"""The steps from a parsed tree to a document."""

from typing import Any, NamedTuple

from groundwire._reader.html.anchors import mark_anchors, take_anchors
from groundwire._reader.html.blocks import outline, prune
from groundwire._reader.html.classes import Classes
from groundwire._reader.html.consent import LONGEST_WALL, may_be_notice
from groundwire._reader.html.containers import known_container
from groundwire._reader.html.dates import find_date
from groundwire._reader.html.labels import put_back
from groundwire._reader.html.links import Linking, base_url
from groundwire._reader.html.markdown import mend, write_mended
from groundwire._reader.html.network import Network
from groundwire._reader.html.omissions import note_omissions
from groundwire._reader.html.page import visible_page
from groundwire._reader.html.posts import set_apart
from groundwire._reader.html.products import add_stated_offer
from groundwire._reader.html.selection import LANDMARKS, choose
from groundwire._reader.html.title import find_title
from groundwire._reader.html.tree import Element, Tree
from groundwire._types.documents import Document

_MAX_JUDGED_ELEMENTS = 30_000
_MAX_JUDGED_CHARACTERS = 2_000_000


class MainContent(NamedTuple):
    """A document, and what reading it showed of the rest of the page."""

    document: Document
    prose: float
    """The characters outside links, kept or not; 0 if they were not counted."""

    may_be_notice: bool
    """Whether the content lies in something that is named as a request for consent."""


def read_main(tree: Tree, url: str, network: Network, *, sparing: bool) -> MainContent:
    """Read the main content, taking the tree apart. `sparing` leaves the links in prose only their words."""
    linking = Linking(base_url(tree, url), url, sparing)
    page = visible_page(tree)
    title = find_title(page.body, page.metadata, url)
    root, note, prose = page.body, None, 0.0
    if container := known_container(root, page.classes):
        root, published_at = container, find_date(page.metadata)
    elif _is_huge(root) or not (blocks := outline(root)).texts:
        root, published_at = root.remove(LANDMARKS), find_date(page.metadata)
    else:
        features = page.features(blocks, url)
        published_at = find_date(page.metadata, blocks, features.headline)
        chances = network.chances(features)
        keep, thread = choose(blocks, features, chances, url, page.metadata.kind)
        note, prose = note_omissions(blocks, features, chances, keep, thread), features.unlinked.sum()
        prune(blocks, keep)
        if thread:
            set_apart(root, thread)
    is_in_notice = 0 < prose < LONGEST_WALL and may_be_notice(root)
    add_stated_offer(root, page.metadata)
    document = _write(
        root, page.classes, linking, title=title, published_at=published_at, abridged=True, note=note
    )
    return MainContent(document, prose, is_in_notice)


def read_all(tree: Tree, url: str, *, bylines: bool = True) -> Document:
    """Read all the visible text, with every link, taking the tree apart. `bylines` seeks a date in it."""
    linking = Linking(base_url(tree, url), url)
    page = visible_page(tree)
    title = find_title(page.body, page.metadata, url)
    published_at = find_date(page.metadata)
    if bylines and not published_at and not _is_huge(page.body) and (blocks := outline(page.body)).texts:
        published_at = find_date(page.metadata, blocks, page.features(blocks, url).headline)
    put_back(page.labels)
    return _write(page.body, page.classes, linking, title=title, published_at=published_at)


def _write(root: Element, classes: Classes, linking: Linking, **facts: Any) -> Document:
    mend(root, linking)
    names = mark_anchors(root, classes)
    content, anchors, terms = take_anchors(write_mended(root), names)
    return Document(content=content, anchors=anchors, terms=terms, **facts)


def _is_huge(body: Element) -> bool:
    """A page this large is nearly all content, and judging its blocks would take seconds."""
    return (
        bool(body.xpath(f"count(.//*) > {_MAX_JUDGED_ELEMENTS}")) or len(body.text) > _MAX_JUDGED_CHARACTERS
    )
