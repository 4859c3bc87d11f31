"""Mend what is no listing and would be written badly: code in a sentence, and prose that keeps its spaces."""

import re

from groundwire._reader.html.code.lines import KEEPS_SPACE
from groundwire._reader.html.tree import Element, Text, text_nodes

SPANS_OF_CODE = ("code", "kbd", "samp")
_MAX_JOINED = 100


def keep_as_prose(element: Element) -> None:
    """Site builders keep the spaces of every paragraph, and the library would fence each as code."""
    element.attrs["style"] = KEEPS_SPACE.sub("", element.attr("style") or "")
    if "\n" not in element.text.strip():
        return
    for node in [node for node in text_nodes(element) if "\n" in node.data.strip()]:
        if isinstance(node.parent, Element) and node.parent.closest("pre, code"):
            continue
        first, *rest = node.data.split("\n")
        node.replace_with(Text(first), *(part for line in rest for part in (Element("br"), Text(line))))


def unwrap_lines(code: Element) -> None:
    """In a sentence, a line end of the markup and its indentation are one space."""
    for node in code:
        if type(node) is Text and "\n" in node.data and not code.find("pre"):
            node.data = re.sub(r"\n\s*+", " ", node.data)


def join_to_previous(code: Element) -> None:
    """Markdown cannot set code right next to a backtick, so the library would write it as escaped HTML."""
    before, after = code.previous_sibling, code.next_sibling
    if (type(before) is Text and before.data[-1:] == "`") or (type(after) is Text and after.data[:1] == "`"):
        code.tag = "span"
    elif type(before) is Element and before.tag in SPANS_OF_CODE:
        if (before.text[-1:] + code.text[:1]).replace("#", "a").isalnum() or len(before) > _MAX_JOINED:
            code.insert_before(Text(" "))
        else:
            before.extend(list(code))
            code.extract()
    elif (link := code.parent) and _is_linked_code(link) and type(before := link.previous_sibling) is Element:
        # In prose a link loses its target, and then nothing stands between the two.
        if before.tag in SPANS_OF_CODE or _is_linked_code(before):
            link.insert_before(Text(" "))
    elif _is_linked_code(before):
        code.insert_before(Text(" "))


def _is_linked_code(node: object) -> bool:
    return (
        type(node) is Element and node.tag == "a" and len(node) == 1 and getattr(node[0], "tag", "") == "code"
    )
