"""The words in drawings, menus of options and text fields: visible, but never part of the main content."""

import re

from groundwire._reader.html.tree import Element, Text

LABELLED = ("svg", "select", "textarea")
WRITTEN_LABELS = re.compile("⟨[^⟨⟩]*+⟩")

Labels = list[tuple[Element, str]]
"""Empty elements that hold a place in the tree, each with the words that stood there."""

_NOT_DRAWN = (
    "defs, symbol, clipPath, mask, pattern, marker, desc, metadata, [display=none], [visibility=hidden], "
    "[opacity='0'], [font-size='0'], [width='0'], [height='0'], "
    "text:is([fill=none], [fill=transparent], [fill-opacity='0']):not([stroke])"
)


def set_aside(holders: list[Element]) -> Labels:
    """Take the words out of the tree, so that they do not sway the choice of content."""
    labels = []
    for holder in holders:
        words = " / ".join(filter(None, (" ".join(text.split()) for text in _texts(holder))))
        before = holder.closest("a") or holder
        if words and before.parent:
            before.insert_after(place := Element("span"))
            labels.append((place, f" ⟨{words}⟩ "))
        holder.extract()
    return labels


def put_back(labels: Labels) -> None:
    """Write the words where they stood."""
    for place, words in labels:
        place.text = words


def _texts(holder: Element) -> list[str]:
    if holder.tag == "textarea":
        return [] if "</" in holder.text else [holder.text]  # markup here is a template for a script
    if holder.tag == "select":
        parts = holder.iter_elements(("optgroup", "option"))
        return [part.attr("label") or (part.text if part.tag == "option" else "") for part in parts]
    if holder.matches(_NOT_DRAWN):
        return []
    holder.remove(_NOT_DRAWN)
    for line in holder.select("tspan:is([x], [y], [dy]), br, p, div"):
        line.insert_before(Text(" "))
    # Inner ones are taken out first, so that none is read twice.
    return [part.extract().text for part in reversed(holder.select("text, foreignObject"))][::-1]
