"""Put content that came with the page, but that a browser moves into place, where a person would see it."""

import re
from itertools import islice

from groundwire._reader.html.tree import Element, Text

_MAX_FALLBACK = 100
_FRAGMENTS = "[id*='S:']:is([hidden], [hidden] *), div[id^=af][style*=none]"
_REORDERED = re.compile(r"""\$(af\w{0,40})\(["']?([\w-]{1,40})""")
_STREAMED = re.compile(r"""\$R([CS])\(\s*["']([^"']{1,40})["']\s*,\s*["']([^"']{1,40})["']""")


def place_deferred_content(body: Element) -> None:
    """Resolve declarative shadow trees and the fragments that React and Marko stream."""
    _flatten_shadow_trees(body)
    fragments = {each.attr("id") or "": each for each in body.select(_FRAGMENTS)}
    if for_react := {name: each for name, each in fragments.items() if "S:" in name}:
        _place_react_fragments(body, for_react)
    if len(fragments) > len(for_react):
        _place_marko_fragments(body, fragments)


def _flatten_shadow_trees(body: Element) -> None:
    """Replace each host's children with its shadow tree, the children going to their slots."""
    for shadow in reversed(body.select("template[shadowrootmode]")):
        host = shadow.parent
        if not isinstance(host, Element):
            continue
        shadow.extract()
        slotted: dict[str, list[Element | Text]] = {}
        for child in list(host):
            if isinstance(child, Element | Text):
                name = child.attr("slot") if isinstance(child, Element) else ""
                slotted.setdefault(name or "", []).append(child.extract())
        host.extend([node for content in shadow for node in content])
        for slot in list(host.iter_elements("slot")):
            if nodes := slotted.pop(slot.attr("name") or "", None):
                slot.replace_with(*nodes)
            else:
                slot.tag = "span"


def _place_marko_fragments(body: Element, fragments: dict[str, Element]) -> None:
    """A call of `$afNAME(1)` moves `#afNAME1` to `#afNAMEph1`."""
    places = {element.attr("id"): element for element in body.select("[id^=af][id*=ph]")}
    for script in list(body.iter_elements("script")):
        for runtime, key in _REORDERED.findall(script.text):
            if (place := places.pop(f"{runtime}ph{key}", None)) and runtime + key in fragments:
                _fill(place, fragments.pop(runtime + key), has_fallback=False)


def _place_react_fragments(body: Element, fragments: dict[str, Element]) -> None:
    """Do what React's inline scripts do: move each hidden fragment to its placeholder."""
    places = {element.attr("id"): element for element in body.select("template[id]")}
    called_for = set()
    for script in list(body.iter_elements("script")):
        for kind, first, second in _STREAMED.findall(script.text):
            place_id, fragment_id = (first, second) if kind == "C" else (second, first)
            called_for.add(fragment_id)
            if (place := places.pop(place_id, None)) and fragment_id in fragments:
                _fill(place, fragments.pop(fragment_id), has_fallback=kind == "C")
    for name, fragment in fragments.items():
        if name in called_for:  # its placeholder is missing, so it stays where it is
            fragment.attrs.pop("hidden", None)
        for prefix in ("B:", "P:"):
            if place := places.pop(name.replace("S:", prefix), None):
                _fill(place, fragment, has_fallback=prefix == "B:")


def _fill(place: Element, fragment: Element, *, has_fallback: bool) -> None:
    if fragment in place.ancestors:
        return
    if has_fallback:
        fallback: list[Element | Text] = []
        for sibling in islice(place.next_siblings, _MAX_FALLBACK):
            if not isinstance(sibling, Element | Text):  # the comment that closes the boundary
                for node in fallback:
                    node.extract()
                break
            fallback.append(sibling)
    place.replace_with(*fragment.children)
