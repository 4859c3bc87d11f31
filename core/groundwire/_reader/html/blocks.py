"""Cut a page into blocks of text, and later prune the unwanted ones from its tree."""

from functools import cache
from itertools import pairwise, repeat
from operator import attrgetter
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from groundwire._reader.html.tree import Element, Text

Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]
Tags = NDArray[np.int64]

BLOCK_TAGS = frozenset({
    "address", "article", "aside", "blockquote", "body", "center", "dd", "details", "dialog", "div", "dl",
    "dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header",
    "hgroup", "hr", "legend", "li", "main", "menu", "nav", "ol", "p", "pre", "section", "summary", "table",
    "ul",
})  # fmt: skip
HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BITS = {
    tag: 1 << place
    for place, tag in enumerate(
        sorted(BLOCK_TAGS | {"a", "b", "strong", "i", "em", "button", "label", "time", "relative-time"})
    )
}
"""A bit for each tag that may be asked about, so that a set of them is one number."""
_MAYBE_WHOLE = frozenset({"pre", "ul", "nav"})
_MAX_DEPTH = 150
_MENU_LABEL = 45
_tag = attrgetter("tag")


@attrs.frozen
class Outline:
    """A page's text as pieces, the blocks that they form, and the elements that hold them.

    Elements come children first, the body last. Each covers the pieces from `starts` up to `ends`.
    """

    pieces: list[Element | Text]
    piece_sizes: Indices
    block_sizes: Indices
    piece_tags: Tags
    """The tags around each piece."""
    block_starts: Indices
    """The first piece of each block, and then the number of pieces."""
    texts: list[str]
    """The text of each block."""
    block_tags: Tags
    """The tags around the whole of each block."""
    elements: list[Element]
    element_tags: Tags
    tags: list[str]
    """Each element's tag, or `menu` for one that holds nothing but short links."""
    starts: Indices
    ends: Indices
    first: Indices
    last: Indices
    """Each element's first block, and the one after its last."""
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
        return self._share(depth.cumsum()[:-1] > 0)

    def having(self, *tags: str) -> Flags:
        """Return which elements have one of these tags."""
        return (self.element_tags & _bits(tags)).astype(bool)

    def is_whole_blocks(self) -> Flags:
        """Return which elements begin and end where blocks do."""
        is_cut = np.zeros(len(self.pieces) + 1, bool)
        is_cut[self.block_starts] = True
        return np.asarray(is_cut[self.starts] & is_cut[self.ends])

    def covered(self, first: Indices, last: Indices) -> Flags:
        """Return which blocks lie in any of these spans."""
        bins = len(self.texts) + 1
        return (np.bincount(first, minlength=bins) - np.bincount(last, minlength=bins)).cumsum()[:-1] > 0

    def tagged(self, *tags: str) -> Flags:
        """Return which blocks lie in an element with one of these tags."""
        return (self.block_tags & _bits(tags)).astype(bool)

    def share_tagged(self, *tags: str) -> NDArray[np.float64]:
        """Return the share of each block's text that lies in such elements."""
        return self._share((self.piece_tags & _bits(tags)).astype(bool))

    def _share(self, pieces: Flags) -> NDArray[np.float64]:
        return np.asarray(
            np.add.reduceat(self.piece_sizes * pieces, self.block_starts[:-1]) / self.block_sizes
        )

    def selected(self, selector: str) -> Flags:
        """Return which elements match a selector."""
        found = set(self.elements[-1].select(selector))
        if not found:
            return np.zeros(len(self.elements), bool)
        return np.frombuffer(bytes(map(found.__contains__, self.elements)), bool)

    def matching(self, selector: str) -> Flags:
        """Return which blocks lie mostly in elements that match a selector."""
        return self.share_inside(self.selected(selector)) > 0.5

    def touching(self, selector: str) -> Flags:
        """Return which blocks have any text in such elements."""
        return self.share_inside(self.selected(selector)) > 0

    def holding(self, blocks: Flags) -> Flags:
        """Return which elements hold any of these blocks' text."""
        before = np.zeros(len(blocks) + 1, np.intp)
        np.add.accumulate(blocks, dtype=np.intp, out=before[1:])
        return np.asarray(before[self.last] > before[self.first])

    def pieces_of(self, blocks: Flags) -> Flags:
        """Return which pieces are in these blocks."""
        return blocks.repeat(self.block_starts[1:] - self.block_starts[:-1])


@cache
def _bits(tags: tuple[str, ...]) -> int:
    return sum(_BITS[tag] for tag in tags)


def totals(values: NDArray[Any], first: Indices, last: Indices) -> NDArray[Any]:
    """Sum the values of the blocks in each span."""
    before = np.zeros(len(values) + 1)
    values.cumsum(dtype=float, out=before[1:])
    return np.asarray(before[last] - before[first])


def between(keep: Flags) -> Flags:
    """Return all from the first chosen block to the last."""
    return np.logical_or.accumulate(keep) & np.logical_or.accumulate(keep[::-1])[::-1]


def holds_blocks(element: Element) -> bool:
    """Whether an element has more than a line in it."""
    if len(element) == 1 and type(element[0]) is Text:  # most links, and quicker than a search
        return False
    return not BLOCK_TAGS.isdisjoint(map(_tag, element.iter_elements()))


def outline(body: Element) -> Outline:
    """Walk the tree once. Code, tables and menus are single blocks, and so are never kept in part."""
    walk = _Walk()
    walk.visit(body, "body", 0, 0, walk.cuts)
    bounds, strings = sorted(walk.cuts), walk.strings
    block_starts, piece_tags = np.array(bounds, np.intp), np.array(walk.around, np.int64)
    starts, ends = np.array(walk.starts, np.intp), np.array(walk.ends, np.intp)
    sizes = np.fromiter(map(len, strings), np.intp, len(strings))
    return Outline(
        pieces=walk.pieces,
        piece_sizes=sizes,
        block_sizes=np.add.reduceat(sizes, block_starts[:-1]),
        piece_tags=piece_tags,
        block_starts=block_starts,
        texts=[" ".join(strings[start:end]) for start, end in pairwise(bounds)],
        block_tags=np.bitwise_and.reduceat(piece_tags, block_starts[:-1]),
        elements=walk.elements,
        element_tags=np.fromiter(map(_BITS.get, walk.tags, repeat(0)), np.int64, len(walk.tags)),
        tags=walk.tags,
        starts=starts,
        ends=ends,
        first=block_starts.searchsorted(starts, side="right") - 1,
        last=block_starts.searchsorted(ends),
        images=np.array(walk.images, np.intp),
    )


@attrs.define
class _Walk:
    pieces: list[Element | Text] = attrs.Factory(list)
    strings: list[str] = attrs.Factory(list)
    around: list[int] = attrs.Factory(list)
    cuts: set[int] = attrs.Factory(set)
    elements: list[Element] = attrs.Factory(list)
    tags: list[str] = attrs.Factory(list)
    starts: list[int] = attrs.Factory(list)
    ends: list[int] = attrs.Factory(list)
    images: list[int] = attrs.Factory(list)

    def visit(self, element: Element, tag: str, depth: int, around: int, cuts: set[int]) -> None:
        pieces = self.pieces
        start = len(pieces)
        around |= _BITS.get(tag, 0)
        if (tag in _MAYBE_WHOLE or depth > _MAX_DEPTH) and (
            whole := self._take_whole(element, tag, depth, around)
        ):
            tag = whole
        else:
            inner_cuts = set() if tag == "table" else cuts
            for node in element:
                if type(node) is Text:
                    if text := node.data.strip():
                        pieces.append(node)
                        self.strings.append(text)
                        self.around.append(around)
                elif type(node) is Element:
                    if (name := node.tag) == "img":
                        self.images.append(len(pieces))
                    elif name in BLOCK_TAGS or len(node):
                        self.visit(node, name, depth + 1, around, inner_cuts)
        end = len(pieces)
        if tag in BLOCK_TAGS:
            cuts.add(start)
            cuts.add(end)
        if end > start:
            self.elements.append(element)
            self.tags.append(tag)
            self.starts.append(start)
            self.ends.append(end)

    def _take_whole(self, element: Element, tag: str, depth: int, around: int) -> str | None:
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
            self.around.append(around | _BITS.get(tag, 0))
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
        element.attrs.pop("id", None)
        # An empty box stays, so that the text on either side of it does not run together.
        element.tag = "div" if page.tags[index] in BLOCK_TAGS else "span"
    for index in np.flatnonzero(~kept).tolist():
        page.pieces[index].extract()
