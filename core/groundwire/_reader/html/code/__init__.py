"""Leave each listing as a `<pre>` of its source and its language, however the site marks it up."""

import re

from groundwire._reader.html.classes import Classes
from groundwire._reader.html.code.detection import is_listing
from groundwire._reader.html.code.furniture import (
    CONTROLS,
    clear_surroundings,
    remove_furniture,
    remove_unmarked_numbers,
)
from groundwire._reader.html.code.inline import SPANS_OF_CODE, join_to_previous, keep_as_prose, unwrap_lines
from groundwire._reader.html.code.languages import language_of, stated_language
from groundwire._reader.html.code.lines import KEEPS_SPACE, source_of, undo_pretty_printing
from groundwire._reader.html.tabs import label_tabs
from groundwire._reader.html.tree import Element, Text, elements_in

_CANDIDATES = (
    "pre", "code", "kbd", "samp", "table", "xmp", "listing", "[style*=white-space]", "div[class*=code i]",
    "div.syntaxhighlighter", "div.cm-content", "div.view-lines", "div.ace_text-layer", "div.crayon-pre",
    "div.enlighter", "div.urvanov-syntax-highlighter-pre", "div.fragment",
)  # fmt: skip
_LEADING_BLANK_LINES = re.compile(r"\A(?:[^\S\n]*+\n)++")


def prepare_code(body: Element, classes: Classes) -> None:
    """Find the listings in what is visible, and take from them all that is not their source."""
    listings: list[Element] = []
    taken: set[Element] = set()
    candidates = classes.narrow(_CANDIDATES)
    for element in body.select(candidates):
        if element in taken:
            continue
        if element.tag == "pre" or is_listing(element):
            taken.update(element.select(candidates))
            listings += _flavours(element)
        elif element.tag in SPANS_OF_CODE:
            unwrap_lines(element)
            join_to_previous(element)
        elif KEEPS_SPACE.search(element.attr("style") or ""):
            keep_as_prose(element)
    for listing in listings:
        if listing.parent is not None:
            _write_listing(listing)
    if listings:
        label_tabs(body)


def _flavours(listing: Element) -> list[Element]:
    """Part the versions of an example that share a `<pre>`, and of which a switch shows one."""
    if len(listing) < 2 or listing.find("code") is None:  # A highlighted listing has hundreds of children.
        return [listing]
    versions = [child for child in elements_in(listing) if child.tag == "code"]
    names = [(version.attr("class") or "").split() for version in versions]
    if len(versions) < 2 or names[0] == names[1] or not all(map(stated_language, versions)):
        return [listing]
    if any(type(node) is Text and node.data.strip() for node in listing):
        return [listing]
    shared = set(names[0]).intersection(*names)
    listing.tag = "div"
    listing.remove(CONTROLS)
    for version, own in zip(versions, names, strict=True):
        version.tag = "pre"
        if label := next((name for name in own if name not in shared and name.isalnum()), ""):
            version.attrs["data-flavour"] = label[:20]
    return versions


def _write_listing(listing: Element) -> None:
    language = language_of(listing)
    if listing.tag != "pre" or listing.find("pre"):
        undo_pretty_printing(listing)
    anchors = []
    if any(listing.iter_elements()):
        anchors = [Element("span", {"id": each.attr("id") or ""}) for each in listing.select("[id]")]
        language = remove_furniture(listing) or language
        remove_unmarked_numbers(listing)
    source = _LEADING_BLANK_LINES.sub("", source_of(listing)).rstrip()
    listing.tag = "pre"
    listing.text = source
    listing.extend(anchors)
    clear_surroundings(listing, language, source.count("\n") + 1)
    if flavour := listing.attr("data-flavour"):
        language += f'\xa0tab="{flavour}"'
    if language:
        listing.attrs["class"] = f"language-{language}"
    while (holder := listing.closest("code, kbd, samp, h1, h2, h3, h4, h5, h6")) is not None:
        holder.tag = "div"
