"""Finding texts in another, also where a URL or JSON has escaped any of their characters."""

import json
import re
from bisect import bisect_right
from urllib.parse import quote

import attrs
from propcache.api import cached_property

Span = tuple[int, int]

# JSON inside JSON doubles the backslashes.
_ESCAPE = re.compile(r"(?:\\{1,4}u00|%)([2-7][0-9a-fA-F])|\\{1,4}/")
_BEGUN_ESCAPE = re.compile(r"(?:\\{1,4}(?:u(?:0(?:0[2-7]?)?)?)?|%[2-7]?)\Z")
_LONGEST_ESCAPE = len(r"\\\\u0041")


@attrs.frozen(slots=False)
class Spellings:
    """The texts to look for."""

    texts: tuple[str, ...] = ()
    """Sorted."""

    def including(self, text: str) -> "Spellings":
        """Return these and one more."""
        in_json = json.dumps(text)[1:-1]
        ways = {text, quote(text, safe="", errors="replace"), in_json, json.dumps(in_json)[1:-1]}
        return Spellings(tuple(sorted({*self.texts, *ways, *map(_unescaped, ways)})))

    def is_clear(self, text: str) -> bool:
        """Say quickly of most short texts that none of them begins there."""
        return not ("%" in text or "\\" in text or self._beginning.search(text))

    def find(self, text: str) -> list[Span]:
        """Return their places in order. Those that overlap become one."""
        found = self._occurrences(text)
        if self.texts and (plain := _unescaped(text)) != text and (more := self._occurrences(plain)):
            places = _places(text)
            found += ((places[start], places[end]) for start, end in more)
        spans: list[Span] = []
        for start, end in sorted(found):
            if spans and start < spans[-1][1]:
                spans[-1] = spans[-1][0], max(end, spans[-1][1])
            else:
                spans.append((start, end))
        return spans

    def undecided(self, text: str) -> int:
        """Return the place from which more text could complete one of them, or else the length."""
        start = self._begun(text)
        if self.texts and ("%" in text or "\\" in text):
            begun = _BEGUN_ESCAPE.search(text, max(len(text) - _LONGEST_ESCAPE, 0))
            text = text[: begun.start()] if begun else text
            start = min(start, _places(text)[self._begun(_unescaped(text))])
        return start

    def _occurrences(self, text: str) -> list[Span]:
        spans = []
        for wanted in filter(text.__contains__, self.texts):
            end = 0
            while (start := text.find(wanted, end)) >= 0:
                spans.append((start, end := start + len(wanted)))
        return spans

    def _begun(self, text: str) -> int:
        for found in self._beginning.finditer(text):
            after = bisect_right(self.texts, tail := text[found.start() : found.start() + self._longest])
            if after < len(self.texts) and self.texts[after].startswith(tail):
                return found.start()
        return len(text)

    @cached_property
    def _beginning(self) -> re.Pattern[str]:
        pairs = {rf"{re.escape(each[0])}(?={re.escape(each[1:2])}|\Z)" for each in self.texts}
        return re.compile("|".join(pairs) or "(?!)")

    @cached_property
    def _longest(self) -> int:
        return max(map(len, self.texts))


def _unescaped(text: str) -> str:
    if "%" not in text and "\\" not in text:
        return text
    return _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else "/", text)


def _places(text: str) -> list[int]:
    """Return where each character of the unescaped text is written, and then the end."""
    places: list[int] = []
    done = 0
    for escape in _ESCAPE.finditer(text):
        places += range(done, escape.start() + 1)
        done = escape.end()
    return [*places, *range(done, len(text) + 1)]
