"""Put values in place of CSS variables, where the page itself settles them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import partial

from groundwire._reader.html.declarations import COMMENT, Hiding, ways_hidden
from groundwire._reader.html.tree import Element

UNKNOWN = "var()"
"""The value of a variable that depends on the window, on a state or on a linked sheet."""

_HIDING_VALUE = (
    r"(?:none|hidden|collapse|transparent|white|#fff(?:fff)?|#0000|#\w{6}00|1px"
    r"|0[a-z%]{0,3}|0?\.0\d*+[a-z]{0,3}"
    r"|-\d{3,}+[a-z%]*+|\d{4,}+px"
    r"|(?:rect|inset|circle|scale|opacity)\([^;{}()]{1,40}\)|rgba\([^;{}()]{5,20}[ ,]0\))"
)
_SUSPECT = re.compile(rf"(--[\w-]{{1,80}}+)\s*+:\s*+({_HIDING_VALUE}(?=\s*+[;}}!])|var\([^;{{}}!]{{1,200}}+)")
_FALLBACK = re.compile(rf",\s*+({_HIDING_VALUE})\s*+\)")
_NAME = re.compile(r"--[\w-]++")
_USE = re.compile(
    r"var\(\s*+(--[\w-]++)\s*+(?:,((?:[^()]{1,99}+|\((?:[^()]{1,99}+|\([^()]{0,99}+\)){0,9}+\)){0,9}+))?\)"
)
_CAN_HIDE = re.compile(
    r"(?:display|ility|opacity|font|-size|[{;\s]color|height|width|clip|path|scale|transform|filter|left|right|top"
    r"|indent|background(?:-color)?)\s*+:[^;:{]*+\Z"
)
_VALUE = re.compile(r"\s*+:([^;!}]{0,300}+)")
_MAX_DEPTH = 8
_MAX_VALUE = 200
_MAX_GUESSES = 4
_MAX_STEPS = 300_000


def defined(style: str, name: str) -> str | None:
    """Return the value that a list of declarations gives a variable."""
    style = COMMENT.sub("", style.lower()) if "/*" in style else style.lower()
    found = (
        _VALUE.match(style, max(starts) + len(name)) if (starts := list(definitions(name, style))) else None
    )
    return found[1].strip() if found else None


def definitions(name: str, css: str) -> Iterator[int]:
    """Yield the places at which a variable is set."""
    end = 0
    while (start := css.find(name, end)) >= 0:
        end = start + len(name)
        if css[start - 1 : start] in "{; \t\r\n" and _VALUE.match(css, end):
            yield start


class Variables:
    """A page's custom properties. Few can hide anything, and only those are worked out for an element."""

    def __init__(
        self, css: str, set_by_rules: Callable[[str], Mapping[Element, str]], *, is_all_css: bool
    ) -> None:
        self._set_by_rules = set_by_rules
        self._is_all_css = is_all_css
        self._values: dict[tuple[str, Element], str | None] = {}
        self._steps_left = _MAX_STEPS
        self._suspects: defaultdict[str, list[str]] = defaultdict(list)
        aliases = defaultdict(list)
        for name, value in dict.fromkeys(_SUSPECT.findall(css)):
            if not value.startswith("var("):
                self._suspects[name].append(value)
                continue
            for source in _NAME.findall(value):
                aliases[source].append(name)
            if is_all_css and (fallback := _FALLBACK.search(value)):
                self._suspects[name].append(fallback[1])
        pending = list(self._suspects)
        while pending:
            for alias in aliases.pop(source := pending.pop(), ()):
                self._suspects[alias] += self._suspects[source][:_MAX_GUESSES]
                pending.append(alias)

    def suspect_uses(self, css: str) -> list[int]:
        """Return where a property that can hide has a variable with a hiding value somewhere on the page."""
        if not self._suspects and not self._is_all_css:
            return []
        names = self._suspects.keys()
        return [
            use.start()
            for use in _USE.finditer(css)
            if (use[1] in names or (use[2] and self._has_suspect_fallback(use[0])))
            and _CAN_HIDE.search(css, max(0, use.start() - 40), use.start())
        ]

    def _has_suspect_fallback(self, use: str) -> bool:
        if self._is_all_css and _FALLBACK.search(use):
            return True
        return use.count("var(") > 1 and not self._suspects.keys().isdisjoint(_NAME.findall(use))

    def may_hide(self, style: str) -> bool:
        """Whether some value that the page gives its variables makes these declarations hide."""
        most = max((len(self._guesses(use)) for use in _USE.finditer(style)), default=0)
        return any(ways_hidden(_USE.sub(partial(self._guess, turn), style)) for turn in range(most))

    def ways_hidden(self, style: str, element: Element) -> list[Hiding]:
        """Return the ways in which these declarations hide this element."""
        ways = ways_hidden(self._resolve(style, element, 0))
        # A theme's colours are handed down to boxes whose classes set their own.
        return [way for way in ways if way is not Hiding.COLOUR or not element.select_one("[class]")]

    def _resolve(self, style: str, element: Element, depth: int) -> str:
        def value(use: re.Match[str]) -> str:
            self._steps_left -= 1
            if depth > _MAX_DEPTH or self._steps_left < 0:
                return use[0]
            found = self._value(use[1], element, depth)
            if found is None and use[2] and self._is_all_css:
                found = self._resolve(use[2].strip(), element, depth + 1)
            return found if found and len(found) <= _MAX_VALUE and "var(" not in found else use[0]

        return _USE.sub(value, style)

    def _guesses(self, use: re.Match[str]) -> list[str]:
        guesses = self._suspects.get(use[1], [])[:_MAX_GUESSES]
        if use[2] and (inner := _USE.search(use[2])):
            return guesses + self._guesses(inner)
        if use[2] and self._is_all_css and _FALLBACK.search(use[0]):
            guesses.append(use[2].strip())
        return guesses

    def _guess(self, turn: int, use: re.Match[str]) -> str:
        return guesses[turn % len(guesses)] if (guesses := self._guesses(use)) else use[0]

    def _value(self, name: str, element: Element, depth: int) -> str | None:
        """Return the value that the element or its nearest ancestor sets."""
        by_rules, heirs, value = self._set_by_rules(name), [], None
        holder: object = element
        while isinstance(holder, Element):
            if (name, holder) in self._values:
                value = self._values[name, holder]
                break
            heirs.append(holder)
            style = holder.attr("style") or ""
            self._steps_left -= 1 + len(style) // 100
            if stated := defined(style, name) or by_rules.get(holder):
                value = self._resolve(stated, holder, depth + 1)
                break
            holder = holder.parent
        self._values.update(((name, heir), value) for heir in heirs)
        return value
