"""Write as HTML the trees in which content systems and React keep text."""

import re
from html import escape
from typing import Any

MARKUP = re.compile(r"</(?:p|div|h[1-6]|li|span|a|b|strong|em|td|pre|section)>|<(?:br|p)\s*/?>", re.I)

_DEEPEST = 120
_MOST_WORK = 8_000_000
_WORK_A_NODE = 50
_TEXTS = ("text", "value", "html", "code")
_CHILDREN = (
    "children", "content", "root", "document", "json", "blocks", "nodes", "paragraphs", "bodyModel", "data",
    "items", "rendered", "acceptedAnswer", "suggestedAnswer", "itemListElement",
)  # fmt: skip
_KINDS = ("tag", "style", "nodeType", "type", "_type", "@type")
_HEADING = re.compile(r"h(?:ead(?:ing|er))?[-_]?([1-6])|head(?:ing|er)")
_TAGS = {
    kind: tag
    for tag, kinds in {
        "": "text span link hyperlink a strong em b i",
        "ul": "ul list unorderedlist bulletlist",
        "ol": "ol orderedlist",
        "li": "li listitem uli oli",
        "blockquote": "blockquote quote",
        "pre": "pre codeblock",
        "code": "code inlinecode",
        "table": "table",
        "tr": "tr tablerow",
        "td": "td th tablecell tableheader tableheadercell",
        "template": "script style template image img comment",
    }.items()
    for kind in kinds.split()
}
_NAME = re.compile(r"[a-z][a-z\d]*")
_ATTRIBUTES = {"className": "class", "id": "id", "href": "href", "role": "role", "hidden": "hidden"}


def is_element(node: Any) -> bool:
    """Whether it is a React element, as server components send them."""
    return isinstance(node, list) and len(node) >= 4 and node[0] == "$" and isinstance(node[3], dict)


class HtmlWriter:
    """Writes each node once, since data may refer to one many times, or to itself."""

    def __init__(self) -> None:
        self._written: set[int] = set()
        self._room = _MOST_WORK

    def anew(self, node: Any) -> str:
        """Write a node that may share parts with the last. All the writing together has one limit."""
        self._written.clear()
        return self.html(node)

    def html(self, node: Any, depth: int = 0) -> str:
        """Return the node as HTML, or nothing if it has no text."""
        if isinstance(node, str):
            return escape(node) if self._is_new(node) else ""
        if not isinstance(node, dict | list) or depth > _DEEPEST or not self._is_new(node):
            return ""
        if isinstance(node, dict):
            return self._block(node, depth + 1)
        if is_element(node):
            return self._element(node[1], node[3], depth + 1)
        return "".join(self.html(each, depth + 1) for each in node if type(each) is not int)

    def _is_new(self, node: Any) -> bool:
        is_new = id(node) not in self._written
        self._written.add(id(node))
        self._room -= _WORK_A_NODE + len(node)
        return self._room > 0 and (is_new or (isinstance(node, str) and len(node) < 100))

    def _block(self, node: dict[str, Any], depth: int) -> str:
        kind = next((node[key] for key in _KINDS if isinstance(node.get(key), str)), "")
        kind = re.sub(r"[-_]", "", kind[:40].lower())
        inner = "".join(
            self.html(node.get(key), depth) for key in _CHILDREN if key in node and key != "content"
        )
        for key in ("content", *_TEXTS):
            value = node.get(key)
            if isinstance(value, str) and "code" not in kind + key and MARKUP.search(value):
                inner = inner or (value if self._is_new(value) else "")
            else:
                inner = inner or self.html(value, depth)
        if kind == "question":
            inner = f"<h2>{self.html(node.get('name'), depth)}</h2>{inner}"
        if heading := _HEADING.fullmatch(kind):
            tag = f"h{heading[1] or 2}"
        else:
            tag = "li" if node.get("listItem") else _TAGS.get(kind, "div" if kind or depth < 3 else "")
        tag = "pre" if tag == "code" and "\n" in inner else tag
        return f"<{tag}>{inner}</{tag}>" if tag and inner else inner

    def _element(self, name: Any, props: dict[str, Any], depth: int) -> str:
        if "strategy" in props or props.get("type") == "application/ld+json":  # Next.js's `Script`
            return ""
        raw, children = props.get("dangerouslySetInnerHTML"), props.get("children")
        if isinstance(markup := isinstance(raw, dict) and raw.get("__html"), str):
            inner = markup if isinstance(name, str) else ""  # a component with markup is a script
        else:
            parts = children if isinstance(children, list) and not is_element(children) else [children]
            inner = "".join(
                str(each) if type(each) in (int, float) else self.html(each, depth) for each in parts
            )
        if not (isinstance(name, str) and _NAME.fullmatch(name)):
            name = "a" if props.get("href") else "span"  # a component, whose code is elsewhere
        stated = {html: props[prop] for prop, html in _ATTRIBUTES.items() if isinstance(props.get(prop), str)}
        if props.get("hidden") is True:
            stated["hidden"] = ""
        if isinstance(style := props.get("style"), dict):
            plain = ((key, value) for key, value in style.items() if isinstance(value, str | int | float))
            stated["style"] = ";".join(f"{re.sub('(?=[A-Z])', '-', key)}:{value}" for key, value in plain)
        attributes = "".join(f' {key}="{escape(value)}"' for key, value in stated.items())
        return "<br>" if name == "br" else f"<{name}{attributes}>{inner}</{name}>"
