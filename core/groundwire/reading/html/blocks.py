"""Cut a page into blocks of text, and later prune the unwanted ones from its tree."""

from itertools import pairwise

import attrs
import numpy as np
from numpy.typing import NDArray

from groundwire.reading.html.tree import Element, Text

Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]

BLOCK_TAGS = frozenset({
    "address", "article", "aside", "blockquote", "body", "center", "dd", "details", "dialog", "div", "dl", "dt",
    "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hgroup",
    "hr", "legend", "li", "main", "menu", "nav", "ol", "p", "pre", "section", "summary", "table", "ul",
})  # fmt: skip
_KEPT_WHOLE = frozenset({"pre", "table"})
_MARKS = frozenset({"img", "input", "br"})
_MAX_DEPTH = 150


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
    starts: Indices
    ends: Indices
    marks: list[tuple[str, int]]
    """Images, inputs and line breaks, each with the piece that follows it."""

    def block_of(self, pieces: Indices) -> Indices:
        """Return the block that each piece is in."""
        return self.block_starts.searchsorted(pieces, side="right") - 1

    def share_inside(self, chosen: Flags) -> NDArray[np.float64]:
        """Return the share of each block's text that lies inside the chosen elements."""
        bins = len(self.pieces) + 1
        depth = np.bincount(self.starts[chosen], minlength=bins) - np.bincount(
            self.ends[chosen], minlength=bins
        )
        inside = self.piece_sizes * (depth.cumsum()[:-1] > 0)
        starts = self.block_starts[:-1]
        return np.asarray(np.add.reduceat(inside, starts) / np.add.reduceat(self.piece_sizes, starts))

    def holding(self, blocks: Flags) -> Flags:
        """Return which elements hold any of these blocks' text."""
        before = np.concatenate(([0], np.repeat(blocks, np.diff(self.block_starts)).cumsum()))
        return np.asarray(before[self.ends] > before[self.starts])


def outline(body: Element) -> Outline:
    """Walk the tree once. Code and tables are single blocks, so that they are never kept in part."""
    pieces: list[Element | Text] = []
    strings: list[str] = []
    cuts = {0}
    held: list[tuple[Element, str, int, int]] = []
    marks: list[tuple[str, int]] = []

    def visit(element: Element, tag: str, depth: int, whole: bool) -> None:
        start = len(pieces)
        if tag == "pre" or depth > _MAX_DEPTH:
            if text := element.text.strip():
                pieces.append(element)
                strings.append(text)
        else:
            inside_whole = whole or tag in _KEPT_WHOLE
            for node in element:
                if type(node) is Text:
                    if text := node.data.strip():
                        pieces.append(node)
                        strings.append(text)
                elif type(node) is Element:
                    if (name := node.tag) in _MARKS:
                        marks.append((name, len(pieces)))
                    else:
                        visit(node, name, depth + 1, inside_whole)
        end = len(pieces)
        if tag in BLOCK_TAGS and not whole:
            cuts.add(start)
            cuts.add(end)
        if end > start:
            held.append((element, tag, start, end))

    visit(body, "body", 0, False)
    del visit  # it refers to itself, which would keep the tree alive until a collection
    bounds = sorted(cuts)
    elements, tags, starts, ends = zip(*held, strict=True) if held else ((), (), (), ())
    return Outline(
        pieces=pieces,
        piece_sizes=np.fromiter(map(len, strings), np.intp, len(strings)),
        block_starts=np.array(bounds, np.intp),
        texts=[" ".join(strings[start:end]) for start, end in pairwise(bounds)],
        elements=list(elements),
        tags=list(tags),
        starts=np.array(starts, np.intp),
        ends=np.array(ends, np.intp),
        marks=marks,
    )


def prune(page: Outline, keep: Flags) -> None:
    """Remove from the tree every block that is not to be kept."""
    kept = np.repeat(keep, np.diff(page.block_starts))
    dead = np.flatnonzero(~page.holding(keep))[::-1]
    reached = len(kept)
    # Backwards, an element comes before its descendants, which then need no work of their own.
    for index, start, end in zip(
        dead.tolist(), page.starts[dead].tolist(), page.ends[dead].tolist(), strict=True
    ):
        if end <= reached:
            reached = start
            kept[start:end] = True
            element = page.elements[index]
            element.clear()
            # An empty box stays, so that the text on either side of it does not run together.
            element.tag = "div" if page.tags[index] in BLOCK_TAGS else "span"
    for index in np.flatnonzero(~kept).tolist():
        page.pieces[index].extract()
