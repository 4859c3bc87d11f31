"""Find the elements that a page's own `<style>` sheets keep out of sight.

Sheets are often larger than the text, so they are searched for the few rules that matter, not parsed.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from itertools import islice
from typing import NamedTuple, cast

from groundwire._reader.html.classes import Classes
from groundwire._reader.html.declarations import (
    COMMENT,
    Hiding,
    declared,
    is_important,
    unescape,
    ways_hidden,
)
from groundwire._reader.html.tree import Element, SelectorSyntaxError, Tree
from groundwire._reader.html.variables import UNKNOWN, Variables, defined, definitions

_WHITE = r"\s*+(?:#fff|white)"
_MAY_HIDE = re.compile(
    r":(?=[-\s.\d#chinorstw])(?:(?<=display:)\s*+none|(?<=ility:)\s*+[hc]"
    r"|(?<=olor:)(?<!-color:)\s*+(?:transp|#0000\b|rgba\([^)]{5,20}[ ,]0\))"
    rf"|{_WHITE}[^}}]{{0,80}}?[;\s](?:color|background(?:-color)?):{_WHITE}"
    r"|(?:(?<=acity:)|(?<=-size:)|(?<=font:)|(?<=scale:)|(?<=height:)(?<!e-height:))\s*+(?:0(?![.\d])|0?\.0|1px)"
    r"|(?:(?<=left:)|(?<=right:))\s*+(?:\d{4}|\d{3}v)"
    r"|\s*+(?:-\d{3}|opacity\(0|rect\(|inset\(|circle\(0|scale\(0\))|(?<=\s:))"
)
_ALWAYS = (
    r"(?:only\s+)?(?:all|screen)\s*+(?:[,{]|$)|[^{@]{0,80},\s*screen\s*+(?:[,{]|$)"
    r"|(?:(?:only )?(?:all|screen) and )?\(min-width:\s*+(?:0|\d\d?px)\)\s*+\{"
)
_NEVER = r"(?:only\s+)?(?:print|speech)"
_BLOCK = r"[^{};@]*+\{[^{}]*+(?:\{[^{}]*+(?:\{[^{}]*+\}[^{}]*+)*+\}[^{}]*+)*+\}"
_CONDITIONAL = re.compile(rf"@(?:media\s*+(?!{_ALWAYS})|supports|container|[\w-]{{0,8}}keyframes){_BLOCK}")
_UNUSED = re.compile(rf"@(?:media\s*+{_NEVER}|[\w-]{{0,8}}keyframes){_BLOCK}")
_SETS_SIZE = re.compile(r"font(?:-size)?\s*+:(?!\s*+(?:0(?![.\d])|0?\.0|1px))")
_STRIKES = re.compile(r"line-through(?=[^{}]*+\})")
_DOES_NOT_STRIKE = re.compile(r"text-decoration(?:-line)?\s*+:\s*+(?:none|underline\s*+[;}!])")
_UNCERTAIN = re.compile(r"[(\[]|[.#][\w-]*+\\")
_NAME = re.compile(r"[.#]([\w-]++)")
_SUBJECT = re.compile(r"(?:^|[.#]|:(?=root))[\w-]++")
_COMMA = re.compile(r",(?![^(),]*+(?:,[^(),]*+){0,8}\))")
_VEILS = (Hiding.VISIBILITY, Hiding.OPACITY)
_STATE = re.compile(r":(?:hover|focus(?:-within|-visible)?|active|checked|target)\b")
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

    def rank(self, selector: str, name: str) -> tuple[bool, int, int, int]:
        """Where the rule stands in the cascade for one property."""
        specificity = selector.count("#"), sum(map(selector.count, ".[:"))
        return is_important(self.declarations, name), *specificity, self.offset


class Stylesheet:
    """All of a page's sheets that a screen may use."""

    def __init__(self, tree: Tree, classes: Classes) -> None:
        self._tree = tree
        self._classes = classes
        self._source = unescape(COMMENT.sub("", "\n".join(map(_source, tree.select("style")))[:_MAX_CSS]))
        # Only selectors are read from the source. All else is sought in lower case, at the same offsets.
        self._css = _lower(self._source)
        self._unconditional = _blank(_CONDITIONAL, self._css)
        self._hiders: defaultdict[tuple[Element, Hiding], set[int]] = defaultdict(set)
        self._selected: dict[tuple[Element | Tree, str], list[Element]] = {}
        self._found: dict[tuple[str, Hiding], list[_Rule]] = {}
        self._comparisons_left = _MAX_COMPARISONS

    def hidden(self, body: Element) -> Iterator[tuple[Element, Hiding]]:
        """Yield what is hidden at every window size, unless another rule or state shows it again."""
        for rule in self._rules_with(_MAY_HIDE, self._unconditional):
            for selector in filter(self._may_match, rule.each_selector()):
                if not (ways := ways_hidden(rule.declarations)):
                    break
                elements = [each for each in self._select(body, selector) if any(each.stripped_strings)]
                for way in ways if elements else ():
                    for each in self._still_hidden(body, elements, rule, selector, way):
                        self._hiders[each, way].add(rule.offset)
                        yield each, way

    def hidden_by_variables(
        self, body: Element, styled: list[tuple[Element, str]]
    ) -> Iterator[tuple[Element, Hiding]]:
        """Yield what a rule or an inline style hides once its variables have their values."""
        users = [
            (element, style.lower())
            for element, style in styled
            if "var(" in style and any(element.stripped_strings)
        ]
        if not users and "var(" not in self._css:
            return
        inline = [each.attr("style") or "" for each in (body.parent, body) if isinstance(each, Element)]
        inline += {style for _, style in styled if "--" in style}
        css = self._unconditional
        variables = Variables(
            f"{css};{';'.join(inline).lower()};", cache(self._cascade), is_all_css=not self.has_linked_sheet
        )
        may_hide = cache(variables.may_hide)
        for element, style in users:
            if may_hide(style):
                yield from ((element, way) for way in variables.ways_hidden(style, element))
        for rule in self._rules_at(variables.suspect_uses(css), css):
            selectors = list(filter(self._may_match, rule.each_selector()))
            for selector in selectors if selectors and may_hide(rule.declarations) else ():
                by_way = defaultdict(list)
                for element in (each for each in self._select(body, selector) if any(each.stripped_strings)):
                    for way in variables.ways_hidden(rule.declarations, element):
                        by_way[way].append(element)
                for way, elements in by_way.items():
                    yield from (
                        (each, way) for each in self._still_hidden(body, elements, rule, selector, way)
                    )

    def struck(self, body: Element) -> list[Element]:
        """Return what a rule strikes through, unless a stronger one decorates it otherwise."""
        if "line-through" not in self._css or not (found := self._decorated(body, _STRIKES)):
            return []
        undone = self._decorated(body, _DOES_NOT_STRIKE)
        return [each for each, rank in found.items() if each not in undone or undone[each] < rank]

    def _decorated(self, body: Element, declaration: re.Pattern[str]) -> dict[Element, tuple[int, ...]]:
        ranks: dict[Element, tuple[int, ...]] = {}
        for rule in self._rules_with(declaration, self._unconditional):
            for selector in filter(self._may_match, rule.each_selector()):
                rank = rule.rank(selector, "text-decoration")
                for each in self._select(body, selector) if "." in selector or "#" in selector else ():
                    ranks[each] = max(rank, ranks.get(each, rank))
        return ranks

    def sized_classes(self) -> set[str]:
        """Return the classes that some rule gives a readable font size."""
        rules = self._rules_with(_SETS_SIZE, self._usable)
        return set(_NAME.findall(" ".join(rule.selectors for rule in rules)))

    def mentions(self, name: str) -> bool:
        """Whether some rule ends in this class or id."""
        return any(f"{name}{end}" in self._css for end in ("{", " {", ","))

    def hidden_with(self, cloaks: set[Element]) -> set[tuple[Element, Hiding]]:
        """Return what only the rules that veil these elements hide: a script lifts a whole rule."""
        lifted = {rule for cloak in cloaks for way in _VEILS for rule in self._hiders.get((cloak, way), ())}
        return {hidden for hidden, rules in self._hiders.items() if rules <= lifted}

    @property
    def is_empty(self) -> bool:
        """Whether the page has no rules of its own."""
        return "{" not in self._css

    @cached_property
    def has_linked_sheet(self) -> bool:
        """Whether the page has rules that are not in it."""
        links = self._tree.select("link")
        return (
            any("stylesheet" in (link.attr("rel") or "").lower() for link in links) or "@import" in self._css
        )

    @cached_property
    def _usable(self) -> str:
        return _blank(_UNUSED, self._css)

    @cached_property
    def _names(self) -> set[str]:
        """The page's classes and ids, in lower case and without their signs."""
        ids = cast("list[str]", self._tree.xpath("/descendant::*/@id"))
        return self._classes.names.union(" ".join(ids).lower().split())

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
        return int(cast("float", self._tree.xpath("count(/descendant::*)")))

    def _rules_with(self, declaration: re.Pattern[str], css: str) -> Iterator[_Rule]:
        return self._rules_at(map(re.Match.start, declaration.finditer(css)), css)

    def _rules_at(self, positions: Iterable[int], css: str) -> Iterator[_Rule]:
        """Yield the rules whose declarations hold these positions, once each."""
        end = 0
        for position in islice((position for position in positions if position >= end), _MAX_RULES):
            previous, brace = end, css.rfind("{", end, position)
            end = css.find("}", position) + 1 or len(css) + 1
            if brace >= 0 and css.find("}", brace, position) < 0:
                yield _Rule(
                    self._source[_rule_start(css, previous, brace) : brace], css[brace + 1 : end - 1], brace
                )

    def _may_match(self, selector: str) -> bool:
        """Most rules are about classes that the page does not have, and that is quick to see."""
        if ":defined" in selector:  # it hides custom elements only until their scripts load
            return False
        if "(" in selector or "[" in selector or "\\" in selector:
            selector = _UNCERTAIN.split(selector, maxsplit=1)[0]
        known = self._names if "#" in selector else self._classes.names
        if not known.issuperset(_NAME.findall(selector.lower())):
            return False
        return "::" not in selector and not selector.endswith((":before", ":after"))

    def _select(self, body: Element | Tree, selector: str) -> list[Element]:
        if (body, selector) not in self._selected:
            self._selected[body, selector] = self._search(body, selector)
        return self._selected[body, selector]

    def _search(self, body: Element | Tree, selector: str) -> list[Element]:
        self._comparisons_left -= self._size
        if self._comparisons_left < 0:  # too many rules for so large a page: only the simplest still count
            return self._by_name.get(selector, [])
        try:
            return body.select(selector)
        except (SelectorSyntaxError, RecursionError):
            return []

    def _cascade(self, name: str) -> dict[Element, str]:
        """Return the elements on which rules set a variable, each with the value that wins."""
        self._comparisons_left -= len(self._css) // 10
        css = self._usable
        places = (
            list(islice(definitions(name, css), _MAX_OVERRIDES + 1)) if self._comparisons_left > 0 else None
        )
        if places is None or len(places) > _MAX_OVERRIDES:
            return dict.fromkeys(self._tree.select(":root"), UNKNOWN)
        setters = [
            (rule.rank(selector, name), selector, value, self._unconditional[rule.offset] == "{")
            for rule in self._rules_at(places, css)
            if (value := defined(rule.declarations, name))
            for selector in rule.each_selector()[:_MAX_OVERRIDES]
        ]
        values: dict[Element, str] = {}
        by_subject: defaultdict[str, list[Element]] = defaultdict(list)
        for _, selector, value, is_unconditional in sorted(setters):
            resting = _STATE.sub("", selector)
            elements = self._select(self._tree, resting) if self._may_match(resting) else []
            subject = _SUBJECT.findall(resting.replace(">", " ").rpartition(" ")[2])
            if elements and resting == selector and is_unconditional:
                values.update(dict.fromkeys(elements, value))
                by_subject[subject[-1] if subject else ""] += elements
                continue
            # It applies in another window or state, so that a person may see either value.
            elements = elements or [each for part in subject for each in by_subject.get(part, ())]
            self._comparisons_left -= len(elements) * 10
            if self._comparisons_left < 0:
                return dict.fromkeys(values, UNKNOWN)
            values.update((each, UNKNOWN) for each in elements if values.get(each) != value)
        return values

    def _rules_undoing(self, name: str, way: Hiding) -> list[_Rule]:
        if (name, way) not in self._found:
            rules = self._find_rules(_lower(name), way.value)
            self._found[name, way] = [rule for rule in rules if _undoes(rule.declarations, way)]
        return self._found[name, way]

    def _find_rules(self, name: str, word: str) -> Iterator[_Rule]:
        """The last rules whose selectors hold a name and whose declarations hold a word."""
        css, position = self._usable, len(self._usable)
        self._comparisons_left -= len(css) // 30
        for _ in range(_MAX_OVERRIDES if self._comparisons_left > 0 else 0):
            if (position := css.rfind(name, 0, position)) < 0:
                return
            reach = position + _MAX_RULE
            brace, end = css.find("{", position, reach), css.find("}", position, reach)
            if 0 <= brace < end and word in (declarations := css[brace + 1 : end]):
                start = _rule_start(css, max(0, position - _MAX_RULE), position)
                yield _Rule(self._source[start:brace], declarations, brace)

    def _still_hidden(
        self, body: Element, elements: list[Element], hiding: _Rule, selector: str, way: Hiding
    ) -> list[Element]:
        """Those that no stronger rule shows: now, or once they are opened or the window is resized."""
        rank = hiding.rank(selector, way.value)
        styles = ((each, each.attr("style") or "") for each in elements if not rank[0])
        shown = {each for each, style in styles if style and _undoes(style, way)}
        if len(shown) == len(elements):
            return []
        own = (f".{name}" for name in (elements[0].attr("class") or "").split()[:8])
        for name in filter(None, dict.fromkeys((selector.rpartition(" ")[2], *own))):
            for rule in self._rules_undoing(name, way):
                for other in rule.each_selector() if rule != hiding else ():
                    if rule.rank(other, way.value) > rank:
                        if _is_state_of(selector, other):
                            return []
                        shown.update(self._select(body, other) if self._may_match(other) else ())
        return [each for each in elements if each not in shown]


def _source(sheet: Element) -> str:
    if sheet.closest("noscript, template"):
        return ""
    media, css = sheet.attr("media"), sheet.text.strip().removeprefix("<!--").removesuffix("-->")
    return f"@media {media.lower()}{{{css}}}" if media else css


def _blank(blocks: re.Pattern[str], css: str) -> str:
    """Overwrite some blocks, leaving the rest at its offsets."""
    return blocks.sub(lambda block: "}" * (block.end() - block.start()), css)


def _lower(css: str) -> str:
    """Change the case, and no offset."""
    return css.encode("ascii", "replace").lower().decode()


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
