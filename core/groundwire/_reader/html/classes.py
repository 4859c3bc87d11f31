"""Search a page only for the classes that it has. Most pages have none of those that the reader knows."""

import re
from functools import cache
from typing import cast

from groundwire._reader.html.tree import Element, Tree

_NEEDED = re.compile(r"[^(\[]*?(?:\.([\w-]+)|\[class\*=([\w-]+))")


class Classes:
    """The classes in a tree, read once. A selector reads them all again for each class that it names."""

    def __init__(self, tree: Tree) -> None:
        values = cast("list[str]", tree.xpath("/descendant::*/@class"))  # twice as fast as `//@class`
        self.names = set(" ".join(set(values)).lower().split())  # a page in quirks mode ignores their case
        self._text = " ".join(self.names)

    def add(self, element: Element, name: str) -> None:
        """Give an element a class, in lower case, by which it can be found later."""
        element.add_class(name)
        if name not in self.names:
            self.names.add(name)
            self._text += f" {name}"

    def select(self, root: Element, selectors: tuple[str, ...]) -> list[Element]:
        """Return the elements that match any of the selectors, in the order of the page."""
        return root.select(possible) if (possible := self.narrow(selectors)) else []

    def narrow(self, selectors: tuple[str, ...]) -> str:
        """Join the selectors that may match on this page."""
        names, text = self.names, self._text
        return ", ".join(
            [each for each, name, part in _with_needs(selectors) if (name in names if name else part in text)]
        )


@cache
def _with_needs(selectors: tuple[str, ...]) -> list[tuple[str, str, str]]:
    """Return each selector, none of which may be a list, with the class or the part of one that it needs."""
    needs = ((each, _NEEDED.match(each.lower())) for each in selectors)
    return [(each, found[1] or "", found[2] or "") if found else (each, "", "") for each, found in needs]
