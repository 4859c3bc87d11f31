"""Find the elements that a page's own CSS keeps out of sight."""

import re
from collections import defaultdict
from collections.abc import Iterator
from enum import Enum
from functools import cached_property
from itertools import islice

import attrs

from groundwire.reading.html.tree import Element, SelectorSyntaxError, Tree


class Hiding(Enum):
    """The ways to hide text, each named by the property that undoes it."""

    DISPLAY = "display"
    VISIBILITY = "visibility"
    OPACITY = "opacity"
    FONT_SIZE = "font-size"
    COLOUR = "color"
    POSITION = "position"
    HEIGHT = "height"


_ZERO = r"(?:0*\.)?0++(?:[a-z]{1,4}|%)?"
_SUSPECT = re.compile(
    r"none|hidden|collapse|transparent|rgba|clip|scale|(?:opacity|font|size)\s*:\s*[0.1]|-\d{3}"
)
_HIDING_VALUES = {
    "display": (Hiding.DISPLAY, re.compile("none")),
    "visibility": (Hiding.VISIBILITY, re.compile("hidden|collapse")),
    "opacity": (Hiding.OPACITY, re.compile(rf"{_ZERO}|0?\.0[01]\d*")),
    "font-size": (Hiding.FONT_SIZE, re.compile(rf"{_ZERO}|(?:1|0?\.\d+)p[xt]|0?\.0\d+r?em")),
    "font": (Hiding.FONT_SIZE, re.compile(r"0(?:px)?[/ ].*")),
    "color": (Hiding.COLOUR, re.compile(r"transparent|rgba\((?:[^,]*,){3}\s*0\s*\)")),
    "clip": (Hiding.POSITION, re.compile(r"rect\((?:[01](?:px)?[\s,]*+){4}\)")),
    "clip-path": (Hiding.POSITION, re.compile(r"inset\((?:50|100)%\)")),
    "transform": (Hiding.POSITION, re.compile(r"scale\(0\)|translate[xy]?\(-\d{4,}px.*")),
    **dict.fromkeys(
        ("left", "right", "top", "text-indent", "margin-left", "margin-top"),
        (Hiding.POSITION, re.compile(r"-(?:999|\d{4,})(?:\.\d+)?(?:p[xt]|%)|-\d{3,}(?:r?em|v[wh])")),
    ),
}
_DECLARATION = re.compile(r"(?:^|;)\s*+([a-z-]++)\s*+:([^;!]*+)(!?)")
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_MAY_HIDE = re.compile(
    r":\s*+(?:none(?<=y:none)|none(?<=y: none)|hidden|collapse|transparent(?:(?<=r:transparent)|(?<=r: transparent))|-\d{3}|rect|inset\(|scale\(0\)"
    r"|(?:(?<=ity:)|(?<=ity: )|(?<=ize:)|(?<=ize: )|(?<=font:))(?:0(?!\.[1-9])|1px))|\s:|:\s\s"
)
_ALWAYS = re.compile(r"@layer\b|@media\s+(?:only\s+)?(?:all|screen)\s*(?:,|$)|@media[^{]*,\s*screen\s*$")
_NEVER = re.compile(r"@(?:-\w+-)?keyframes|@media\s+(?:only\s+)?(?:print|speech)")
_SUBJECT = re.compile(r"[.#](?:[\w-]|\\.)++|^[a-zA-Z][\w-]*+")
_BRACKETED = re.compile(r"\([^()]*+\)|\[[^\[\]]*+\]")
_COMMA = re.compile(r",(?![^(),]*+(?:,[^(),]*+){0,8}\))")
_MAX_RULES = 100_000
_MAX_RULES_PER_NAME = 24


@attrs.frozen
class _Rule:
    selector: str
    declarations: str
    order: int

    @cached_property
    def ways(self) -> list[Hiding]:
        return ways_hidden(self.declarations)

    @cached_property
    def properties(self) -> dict[str, bool]:
        """The properties that the rule sets, and whether each is important."""
        return {name: bool(bang) for name, _, bang in _DECLARATION.findall(self.declarations)}

    def rank(self, way: Hiding) -> tuple[bool, int, int, int]:
        """Where the rule stands in the cascade for one property."""
        important = self.properties.get(way.value, False)
        return important, self.selector.count("#"), sum(map(self.selector.count, ".[:")), self.order


def declared(style: str) -> dict[str, str]:
    """Return the winning value of each property in a list of declarations."""
    found = _DECLARATION.findall(_COMMENT.sub("", style.lower()))
    return {name: value.strip() for name, value, _ in sorted(found, key=lambda each: each[2])}


def ways_hidden(style: str) -> list[Hiding]:
    """Return the ways in which a list of declarations hides an element."""
    if not _SUSPECT.search(style.lower()):
        return []
    values = declared(style)
    ways = [
        test[0]
        for name, value in values.items()
        if (test := _HIDING_VALUES.get(name)) and test[1].fullmatch(value)
    ]
    sizes = (values.get(name, "auto") for name in ("height", "max-height", "width"))
    if values.get("overflow") == "hidden" and any(size in ("0", "0px", "1px") for size in sizes):
        # A box with no height is also how pages keep an aspect ratio and fold a panel.
        if not any(name.startswith(("padding", "transition")) for name in values):
            ways.append(Hiding.HEIGHT)
    if any(name.startswith(("transition", "animation", "transform", "will-change")) for name in values):
        ways = [way for way in ways if way is not Hiding.OPACITY]  # it fades in
    if any("background" in name for name in values):
        ways = [way for way in ways if way is not Hiding.COLOUR]  # the letters show a gradient
    return ways


def hidden_by_sheets(tree: Tree, body: Element) -> Iterator[tuple[Element, Hiding]]:
    """Yield what `<style>` rules hide, unless another rule or state shows it again."""
    rules = list(islice(_rules(tree), _MAX_RULES))
    hiding = _by_subject([rule for rule in rules if not rule[3] and _hides(rule[1])])
    if not hiding:
        return
    others = _Showing(rules)
    for element, name in _named(body, hiding):
        for rule in hiding[name][-_MAX_RULES_PER_NAME:]:
            if (rule.selector == name or _matches(element, rule.selector)) and any(element.stripped_strings):
                for way in rule.ways:
                    if not others.shows(element, rule, way):
                        yield element, way


def sized_classes(tree: Tree) -> set[str]:
    """Return the classes that some rule gives a readable font size."""
    rules = islice(_rules(tree), _MAX_RULES)
    sizing = [rule for rule in rules if "font" in rule[1] and Hiding.FONT_SIZE not in ways_hidden(rule[1])]
    return {name[1:] for name in _by_subject(sizing) if name[0] == "."}


def _hides(declarations: str) -> bool:
    return bool(_MAY_HIDE.search(declarations) and ways_hidden(declarations))


_Raw = tuple[str, str, int, bool]


def _rules(tree: Tree) -> Iterator[_Raw]:
    """Yield selectors, declarations, order, and whether a condition applies, for rules that a screen may use."""
    order = 0
    for sheet in tree.iter_elements("style"):
        media = f"@media {sheet.attr('media') or 'all'}".lower()
        if _NEVER.match(media) or sheet.closest("noscript, template"):
            continue
        # One entry per open block: whether it is conditional, or None where nothing in it applies.
        contexts: list[bool | None] = [not _ALWAYS.match(media)]
        for chunk in _COMMENT.sub("", sheet.text).split("}"):
            *openers, declarations = chunk.split("{")
            if not openers:
                del contexts[max(1, len(contexts) - 1) :]
                continue
            for opener in openers[:-1]:
                contexts.append(_context(opener.rpartition(";")[2].strip().lower(), contexts[-1]))
            if (conditional := contexts[-1]) is not None:
                order += 1
                yield openers[-1], declarations.lower(), order, conditional


def _context(opener: str, outer: bool | None) -> bool | None:
    if outer is None or _NEVER.match(opener):
        return None
    return outer or not _ALWAYS.match(opener)


def _by_subject(rules: list[_Raw]) -> dict[str, list[_Rule]]:
    """Index each selector by a class, id or tag that the element it styles must have."""
    index = defaultdict(list)
    for selectors, declarations, order, _ in rules:
        for selector in _COMMA.split(selectors.rpartition(";")[2]):
            compounds = (
                _BRACKETED.sub("", selector).replace(">", " ").replace("+", " ").replace("~", " ").split()
            )
            if not compounds or "::" in selector or selector.rstrip().endswith((":before", ":after")):
                continue
            if names := _SUBJECT.findall(compounds[-1]):
                rule = _Rule(selector.strip(), declarations, order)
                for name in names if len(names) == 1 else [name for name in names if name[0] in ".#"]:
                    index[name.replace("\\", "") if name[0] in ".#" else name.lower()].append(rule)
    return dict(index)


def _named(body: Element, index: dict[str, list[_Rule]]) -> Iterator[tuple[Element, str]]:
    """Yield each element with text that has one of the index's names, and that name."""
    classes = {name[1:] for name in index if name[0] == "."}
    if classes:
        for element in body.select("[class]"):
            if not classes.isdisjoint(own := (element.attr("class") or "").split()):
                yield from ((element, f".{name}") for name in classes.intersection(own))
    if any(name[0] == "#" for name in index):
        for element in body.select("[id]"):
            if (name := f"#{element.attr('id')}") in index:
                yield element, name
    if tags := [name for name in index if name[0] not in ".#"]:
        yield from ((element, element.tag) for element in body.iter_elements(tags))


def _matches(element: Element, selector: str) -> bool:
    try:
        return element.matches(selector)
    except (SelectorSyntaxError, RecursionError):
        return False


class _Showing:
    """The rules that could undo a hiding one, indexed only when something is hidden."""

    def __init__(self, rules: list[_Raw]) -> None:
        self._rules = rules
        self._indexes: dict[Hiding, dict[str, list[_Rule]]] = {}

    def shows(self, element: Element, hiding: _Rule, way: Hiding) -> bool:
        """Whether a stronger rule shows the element, now or once it is opened or the window is resized."""
        rank = hiding.rank(way)
        style = element.attr("style") or ""
        if way.value in declared(style) and not rank[0]:
            return way not in ways_hidden(style)
        if way not in self._indexes:
            self._indexes[way] = _by_subject([rule for rule in self._rules if way.value in rule[1]])
        names = [f".{name}" for name in (element.attr("class") or "").split()]
        return any(
            way.value in rule.properties
            and way not in rule.ways
            and rule.rank(way) > rank
            and (_subject_holds(name, hiding) or _matches(element, rule.selector))
            for name in (*names, f"#{element.attr('id')}", element.tag)
            for rule in self._indexes[way].get(name, [])[-_MAX_RULES_PER_NAME:]
        )


def _subject_holds(name: str, rule: _Rule) -> bool:
    """Whether the rule hides by this class or id, so that another rule about it describes an opened state."""
    return name[0] in ".#" and rule.selector.endswith(name)
