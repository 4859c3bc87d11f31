"""A body as readers are given it."""

import re
from typing import TYPE_CHECKING

import attrs
from propcache.api import cached_property

from groundwire._contracts.reader import Body
from groundwire._reader.charsets import decode_text

if TYPE_CHECKING:
    from groundwire._reader.html.tree import Tree

_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*+[mK]")


@attrs.define(slots=False)
class SharedBody(Body):
    """Keeps what one reader had decoded or parsed for the next."""

    @cached_property
    def text(self) -> str:
        return _COLOUR_CODE.sub("", decode_text(self.data, self.charset))

    @cached_property
    def tree(self) -> "Tree":
        from groundwire._reader.html.tree import parse

        return parse(self.data, self.charset)

    def forget_tree(self) -> None:
        """Parse anew for the next reader, after one that may have changed the tree."""
        vars(self).pop("tree", None)
