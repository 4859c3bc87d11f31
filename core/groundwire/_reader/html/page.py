"""A parsed page, cut down to what a person would see."""

import re

import attrs

from groundwire._reader.html.blocks import Outline
from groundwire._reader.html.classes import Classes
from groundwire._reader.html.code import prepare_code
from groundwire._reader.html.containers import put_versions_after_names
from groundwire._reader.html.deferred import place_deferred_content
from groundwire._reader.html.features import Features, describe
from groundwire._reader.html.formulas import write_formulas
from groundwire._reader.html.labels import Labels
from groundwire._reader.html.looks import keep_looks, label_icon_cells
from groundwire._reader.html.metadata import Metadata, read_metadata
from groundwire._reader.html.tables import unwrap_layout_tables
from groundwire._reader.html.tree import Element, Tree
from groundwire._reader.html.visibility import keep_visible


@attrs.frozen
class VisiblePage:
    """The visible part of a page, and what the rest said about it."""

    body: Element
    metadata: Metadata
    labels: Labels
    classes: Classes

    def features(self, blocks: Outline, url: str) -> Features:
        """Describe the page's blocks for the network."""
        said = self.metadata
        rest = url.partition("//")[2].partition("/")[2]
        path = " ".join(f"url{word}" for word in re.findall("[a-z]+", rest[:100].lower())[:3]) or "urlhome"
        return describe(
            blocks,
            f"{said.tags.get('og:title') or said.title}"[:300],
            said.description,
            f"{said.kind} {path}",
        )


def visible_page(tree: Tree) -> VisiblePage:
    """Take a tree apart; it is of no other use afterwards."""
    metadata = read_metadata(tree)
    body = tree.find("body") or Element("body")
    place_deferred_content(body)
    classes = Classes(tree)
    write_formulas(body, classes)
    label_icon_cells(body)
    labels = keep_visible(tree, body, classes)
    prepare_code(body, classes)
    keep_looks(body, classes)
    unwrap_layout_tables(body)
    put_versions_after_names(body)
    return VisiblePage(body, metadata, labels, classes)
