"""What a page says about itself in `<title>`, `<meta>` and JSON-LD."""

import re
from functools import cached_property

import attrs

from groundwire._reader.html.tree import Tree

_TYPE = re.compile(r'"@type"\s*+:\s*+\[?\s*+"(\w{1,40})"')


@attrs.frozen
class Metadata:
    """A page's own statements, as written."""

    title: str
    tags: dict[str, str]
    """The first `<meta>` of each name, the names in lower case."""
    scripts: list[str]
    """The source of each JSON-LD script."""

    @cached_property
    def linked_data(self) -> str:
        """All the JSON-LD. So much of it is invalid JSON that it is better searched than parsed."""
        return "\n".join(self.scripts)

    @property
    def description(self) -> str:
        """The page's summary of itself."""
        return self.tags.get("og:description") or self.tags.get("description", "")

    @cached_property
    def kind(self) -> str:
        """Words for what kind of page this claims to be."""
        kinds = {self.tags.get("og:type", ""), *_TYPE.findall(self.linked_data)}
        return " ".join(f"kind{kind.lower()}" for kind in sorted(kinds))


def read_metadata(tree: Tree) -> Metadata:
    """Collect the metadata, before scripts are removed from the tree."""
    title = ""
    tags: dict[str, str] = {}
    scripts = []
    for element in tree.iter_elements(("title", "meta", "script")):
        tag, attr = element.tag, element.attr
        if tag == "meta":
            name = attr("property") or attr("name") or attr("itemprop") or attr("http-equiv")
            if name and (content := attr("content")):
                tags.setdefault(name.lower(), content.strip())
        elif tag == "script":
            if attr("type") == "application/ld+json":
                scripts.append(element.text)
        elif not title and not element.closest("svg"):
            title = " ".join(element.text.split())
    return Metadata(title, tags, scripts)
