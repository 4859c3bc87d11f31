"""Cut a page into blocks of text, and later prune the unwanted ones from its tree."""

from itertools import pairwise

import attrs
import numpy as np
from numpy.typing import NDArray

from groundwire._reader.html.tree import Element, Text

Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]

BLOCK_TAGS = frozenset({
    "address", "article", "aside", "blockquote", "body", "center", "dd", "details", "dialog", "div", "dl",
    "dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header",
    "hgroup", "hr", "legend", "li", "main", "menu", "nav", "ol", "p", "pre", "section", "summary", "table",
    "ul",
})  # fmt: skip
_MAYBE_WHOLE = frozenset({"pre", "ul", "nav"})
_MAX_DEPTH = 150
_MENU_LABEL = 45


@attrs.frozen
class Outline:
    """A page's text as pieces, the blocks that they form, and the elements that hold them.

    Elements come children first, the body last. Each covers the pieces from `starts` up to `ends`.
    """

    pieces: list[Element | Text]
    piece_sizes: Indices
    block_starts: Indices
    """The first piece of each block, and then the number of pieces."""
    texts: list[str]
    """The text of each block."""
    elements: list[Element]
    tags: list[str]
    """Each element's tag, or `menu` for one that holds nothing but short links."""
    starts: Indices
    ends: Indices
    images: Indices
    """The piece that follows each image."""

    def block_of(self, pieces: Indices) -> Indices:
        """Return the block that each piece is in."""
        return self.block_starts.searchsorted(pieces, side="right") - 1

    def share_inside(self, chosen: Flags) -> NDArray[np.float64]:
        """Return the share of each block's text that lies inside the chosen elements."""
        opened, closed, bins = self.starts[chosen], self.ends[chosen], len(self.pieces) + 1
        if not len(opened):
            return np.zeros(len(self.texts))
        depth = np.bincount(opened, minlength=bins) - np.bincount(closed, minlength=bins)
        inside = self.piece_sizes * (depth.cumsum()[:-1] > 0)
        starts = self.block_starts[:-1]
        return np.asarray(np.add.reduceat(inside, starts) / np.add.reduceat(self.piece_sizes, starts))

    def holding(self, blocks: Flags) -> Flags:
        """Return which elements hold any of these blocks' text."""
        chosen = self.pieces_of(blocks).nonzero()[0]
        return np.asarray(chosen.searchsorted(self.ends) > chosen.searchsorted(self.starts))

    def pieces_of(self, blocks: Flags) -> Flags:
        """Return which pieces are in these blocks."""
        return blocks.repeat(self.block_starts[1:] - self.block_starts[:-1])


def outline(body: Element) -> Outline:
    """Walk the tree once. Code, tables and menus are single blocks, and so are never kept in part."""
    walk = _Walk()
    walk.visit(body, "body", 0, walk.cuts)
    bounds, strings = sorted(walk.cuts), walk.strings
    return Outline(
        pieces=walk.pieces,
        piece_sizes=np.fromiter(map(len, strings), np.intp, len(strings)),
        block_starts=np.array(bounds, np.intp),
        texts=[" ".join(strings[start:end]) for start, end in pairwise(bounds)],
        elements=walk.elements,
        tags=walk.tags,
        starts=np.array(walk.starts, np.intp),
        ends=np.array(walk.ends, np.intp),
        images=np.array(walk.images, np.intp),
    )


@attrs.define
class _Walk:
    pieces: list[Element | Text] = attrs.Factory(list)
    strings: list[str] = attrs.Factory(list)
    cuts: set[int] = attrs.Factory(set)
    elements: list[Element] = attrs.Factory(list)
    tags: list[str] = attrs.Factory(list)
    starts: list[int] = attrs.Factory(list)
    ends: list[int] = attrs.Factory(list)
    images: list[int] = attrs.Factory(list)

    def visit(self, element: Element, tag: str, depth: int, cuts: set[int]) -> None:
        pieces = self.pieces
        start = len(pieces)
        if (tag in _MAYBE_WHOLE or depth > _MAX_DEPTH) and (whole := self._take_whole(element, tag, depth)):
            tag = whole
        else:
            inner_cuts = set() if tag == "table" else cuts
            for node in element:
                if type(node) is Text:
                    if text := node.data.strip():
                        pieces.append(node)
                        self.strings.append(text)
                elif type(node) is Element:
                    if (name := node.tag) == "img":
                        self.images.append(len(pieces))
                    elif len(node) or name in BLOCK_TAGS:
                        self.visit(node, name, depth + 1, inner_cuts)
        end = len(pieces)
        if tag in BLOCK_TAGS:
            cuts.add(start)
            cuts.add(end)
        if end > start:
            self.elements.append(element)
            self.tags.append(tag)
            self.starts.append(start)
            self.ends.append(end)

    def _take_whole(self, element: Element, tag: str, depth: int) -> str | None:
        """Take an element as one piece and return its kind, unless it is a list of more than links."""
        strings = list(element.stripped_strings)
        text = " ".join(strings)
        if tag != "pre" and depth <= _MAX_DEPTH:
            links = [link.text.strip() for link in element.iter_elements("a")]
            unlinked = len(text) - len(strings) - sum(map(len, links))
            if len(text) > _MENU_LABEL * len(links) or unlinked > len(text) * (0.5 if tag == "nav" else 0.1):
                return None
            tag = "menu"
        if text:
            self.pieces.append(element)
            self.strings.append(text)
        return tag


def prune(page: Outline, keep: Flags) -> None:
    """Remove from the tree every block that is not to be kept."""
    kept = page.pieces_of(keep)
    # Backwards, an element comes before its descendants, which then need no work of their own.
    dead = (~page.holding(keep)).nonzero()[0][::-1]
    reached = np.minimum.accumulate(np.concatenate(([len(kept)], page.starts[dead])))
    for index in dead[page.ends[dead] <= reached[:-1]].tolist():
        kept[page.starts[index] : page.ends[index]] = True
        element = page.elements[index]
        element.clear()
        # An empty box stays, so that the text on either side of it does not run together.
        element.tag = "div" if page.tags[index] in BLOCK_TAGS else "span"
    for index in np.flatnonzero(~kept).tolist():
        page.pieces[index].extract()
