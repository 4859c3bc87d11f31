"""Find the elements that a page's own `<style>` sheets keep out of sight.

Sheets are often larger than the text, so they are searched for the few rules that matter, not parsed.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple, cast

from groundwire.reading.html.declarations import COMMENT, Hiding, declared, is_important, ways_hidden
from groundwire.reading.html.tree import Element, SelectorSyntaxError, Tree

_WHITE = r"\s*+(?:#fff|white)"
_MAY_HIDE = re.compile(
    r":(?=[-\s.01#chinrstw])(?:(?<=display:)\s*+none|(?<=ility:)\s*+[hc]"
    r"|(?<=olor:)(?<!-color:)\s*+(?:transp|#0000\b|rgba\([^)]{5,20}[ ,]0\))"
    rf"|{_WHITE}[^}}]{{0,80}}?[;\s](?:color|background(?:-color)?):{_WHITE}"
    r"|(?:(?<=acity:)|(?<=-size:)|(?<=font:)|(?<=scale:)|(?<=height:)(?<!e-height:))\s*+(?:0(?![.\d])|0?\.0|1px)"
    r"|\s*+(?:-\d{3}|rect\(|inset\(|circle\(0|scale\(0\))|(?<=\s:))"
)
_ALWAYS = (
    r"(?:only\s+)?(?:all|screen)\s*+(?:[,{]|$)|[^{@]{0,80},\s*screen\s*+(?:[,{]|$)"
    r"|(?:(?:only )?(?:all|screen) and )?\(min-width:\s*+(?:0|\d\d?px)\)\s*+\{"
)
_NEVER = r"(?:only\s+)?(?:print|speech)"
_BLOCK = r"[^{};@]*+\{(?:[^{}]*+\{(?:[^{}]*+\{[^{}]*+\})*+[^{}]*+\})*+[^{}]*+\}"
_CONDITIONAL = re.compile(rf"@(?:media\s*+(?!{_ALWAYS})|supports|container|[\w-]{{0,8}}keyframes){_BLOCK}")
_UNUSED = re.compile(rf"@(?:media\s*+{_NEVER}|[\w-]{{0,8}}keyframes){_BLOCK}")
_SETS_SIZE = re.compile(r"font(?:-size)?\s*+:(?!\s*+(?:0(?![.\d])|0?\.0|1px))")
_UNCERTAIN = re.compile(r"[(\[]|[.#][\w-]*+\\")
_NAME = re.compile(r"[.#]([\w-]++)")
_COMMA = re.compile(r",(?![^(),]*+(?:,[^(),]*+){0,8}\))")
_MAX_CSS = 4_000_000
_MAX_RULES = 20_000
_MAX_SELECTOR = 300
_MAX_COMPARISONS = 10_000_000
_MAX_OVERRIDES = 60
_MAX_RULE = 5000


class _Rule(NamedTuple):
    selectors: str
    declarations: str
    offset: int

    def each_selector(self) -> list[str]:
        parts = _COMMA.split(self.selectors) if "(" in self.selectors else self.selectors.split(",")
        return [part.strip() for part in parts if len(part) < _MAX_SELECTOR]

    def rank(self, selector: str, way: Hiding) -> tuple[bool, int, int, int]:
        """Where the rule stands in the cascade for one property."""
        specificity = selector.count("#"), sum(map(selector.count, ".[:"))
        return is_important(self.declarations, way), *specificity, self.offset


class Stylesheet:
    """All of a page's sheets that a screen may use."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._css = COMMENT.sub("", "\n".join(map(_source, tree.iter_elements("style")))[:_MAX_CSS])
        self._found: dict[tuple[str, Hiding], list[_Rule]] = {}
        self._comparisons_left = _MAX_COMPARISONS

    def hidden(self, body: Element) -> Iterator[tuple[Element, Hiding]]:
        """Yield what is hidden at every window size, unless another rule or state shows it again."""
        for rule in _rules_with(_MAY_HIDE, _blank(_CONDITIONAL, self._css)):
            for selector in filter(self._may_match, rule.each_selector()):
                if not (ways := ways_hidden(rule.declarations)):
                    break
                elements = [each for each in self._select(body, selector) if any(each.stripped_strings)]
                for way in ways if elements else ():
                    shown = self._shown_again(body, elements, rule, selector, way)
                    yield from ((each, way) for each in elements if each not in shown)

    def sized_classes(self) -> set[str]:
        """Return the classes that some rule gives a readable font size."""
        return set(_NAME.findall(" ".join(rule.selectors for rule in _rules_with(_SETS_SIZE, self._usable))))

    def mentions(self, name: str) -> bool:
        """Whether some rule ends in this class or id."""
        return any(f"{name}{end}" in self._css for end in ("{", " {", ","))

    @property
    def is_empty(self) -> bool:
        """Whether the page has no rules of its own."""
        return "{" not in self._css

    @cached_property
    def _usable(self) -> str:
        return _blank(_UNUSED, self._css)

    @cached_property
    def _names(self) -> set[str]:
        """The page's classes and ids, without their signs."""
        values = [cast("list[str]", self._tree.xpath(path)) for path in ("//@class", "//@id")]
        return set(" ".join({*values[0], *values[1]}).split())

    @cached_property
    def _by_name(self) -> dict[str, list[Element]]:
        index = defaultdict(list)
        for element in self._tree.select("body :is([class], [id])"):
            index[f"#{element.attr('id')}"].append(element)
            for name in (element.attr("class") or "").split():
                index[f".{name}"].append(element)
        return index

    @cached_property
    def _size(self) -> int:
        return len(list(self._tree.iter_elements()))

    def _may_match(self, selector: str) -> bool:
        """Most rules are about classes that the page does not have, and that is quick to see."""
        if ":defined" in selector:  # it hides custom elements only until their scripts load
            return False
        if "(" in selector or "[" in selector or "\\" in selector:
            selector = _UNCERTAIN.split(selector, maxsplit=1)[0]
        if not self._names.issuperset(_NAME.findall(selector)):
            return False
        return "::" not in selector and not selector.endswith((":before", ":after"))

    def _select(self, body: Element, selector: str) -> list[Element]:
        self._comparisons_left -= self._size
        if self._comparisons_left < 0:  # too many rules for so large a page: only the simplest still count
            return self._by_name.get(selector, [])
        try:
            return body.select(selector)
        except (SelectorSyntaxError, RecursionError):
            return []

    def _rules_about(self, name: str, way: Hiding) -> list[_Rule]:
        if (name, way) not in self._found:
            self._found[name, way] = list(self._find_rules(name, way.value))
        return self._found[name, way]

    def _find_rules(self, name: str, word: str) -> Iterator[_Rule]:
        """The last rules whose selectors hold a name and whose declarations hold a word."""
        css, position = self._usable, len(self._usable)
        self._comparisons_left -= len(css) // 30
        for _ in range(_MAX_OVERRIDES if self._comparisons_left > 0 else 0):
            if (position := css.rfind(name, 0, position)) < 0:
                return
            brace, end = (
                css.find("{", position, position + _MAX_RULE),
                css.find("}", position, position + _MAX_RULE),
            )
            if 0 <= brace < end and word in (declarations := css[brace + 1 : end].lower()):
                start = _rule_start(css, max(0, position - _MAX_RULE), position)
                yield _Rule(css[start:brace], declarations, brace)

    def _shown_again(
        self, body: Element, elements: list[Element], hiding: _Rule, selector: str, way: Hiding
    ) -> set[Element]:
        """Those that a stronger rule shows: now, or once they are opened or the window is resized."""
        rank = hiding.rank(selector, way)
        styles = ((each, each.attr("style") or "") for each in elements if not rank[0])
        shown = {each for each, style in styles if style and _undoes(style, way)}
        if len(shown) == len(elements):
            return shown
        subject = selector.rpartition(" ")[2]
        own = {f".{name}" for name in (elements[0].attr("class") or "").split()[:8]} | {subject}
        for rule in {rule for name in filter(None, own) for rule in self._rules_about(name, way)} - {hiding}:
            if not _undoes(rule.declarations, way):
                continue
            for other in [other for other in rule.each_selector() if rule.rank(other, way) > rank]:
                if _is_state_of(selector, other):
                    return set(elements)
                if self._may_match(other):
                    shown.update(self._select(body, other))
        return shown


def _source(sheet: Element) -> str:
    if sheet.closest("noscript, template"):
        return ""
    media, css = sheet.attr("media"), sheet.text.strip().removeprefix("<!--").removesuffix("-->")
    return f"@media {media.lower()}{{{css}}}" if media else css


def _blank(blocks: re.Pattern[str], css: str) -> str:
    """Overwrite some blocks, leaving the rest at its offsets."""
    return blocks.sub(lambda block: "}" * (block.end() - block.start()), css)


def _rules_with(declaration: re.Pattern[str], css: str) -> Iterator[_Rule]:
    lowered = css.lower() if css.isascii() else css.encode("ascii", "replace").decode().lower()
    end = 0
    for _ in range(_MAX_RULES):
        if not (found := declaration.search(lowered, end)):
            return
        previous, brace = end, css.rfind("{", end, found.start())
        end = css.find("}", found.end()) + 1 or len(css) + 1
        if brace >= 0 and css.find("}", brace, found.start()) < 0:
            yield _Rule(css[_rule_start(css, previous, brace) : brace], lowered[brace + 1 : end - 1], brace)


def _rule_start(css: str, earliest: int, inside: int) -> int:
    earliest = max(earliest, css.rfind("}", earliest, inside) + 1)
    return max(earliest, css.rfind("{", earliest, inside) + 1, css.rfind(";", earliest, inside) + 1)


def _undoes(style: str, way: Hiding) -> bool:
    return way not in ways_hidden(style) and not declared(style).keys().isdisjoint(
        (way.value, f"max-{way.value}", f"background-{way.value}")
    )


def _is_state_of(hiding: str, showing: str) -> bool:
    """Whether `showing` is about the same elements, as `.open .answer` is to `.answer`."""
    subject, other = (selector.replace(">", " ").split()[-1:] or [""] for selector in (hiding, showing))
    if "::" in showing:
        return False
    if names := _NAME.findall(subject[0]):
        return names[-1] in _NAME.findall(other[0])
    return other[0].startswith(subject[0]) and set(_NAME.findall(hiding)) <= set(_NAME.findall(showing))
