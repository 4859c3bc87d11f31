"""Finding a phrase as a person reads it, whatever its case, its spacing or the Markdown inside it."""

import re
import unicodedata
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import lru_cache

from groundwire._text.links import LINK_TARGET
from groundwire._text.words import WIDE

_MARKUP = "*_`~\\[]|>"
_LOOKALIKES = {"'": "‘’ʼ", '"': "“”„", "-": "‐‑–—−", "σ": "ς", " ": "\xa0\u202f"}


class Phrases:
    """A text in which phrases are looked for. Characters in `keep` count even if they might be markup."""

    def __init__(self, text: str, keep: str = "") -> None:
        self._noise = _noise("".join(char for char in _MARKUP if char not in keep), "](" not in keep)
        self._flat, self._flat_marks, self._marks = self._flatten(text)

    def find(self, phrase: str, start: int = 0) -> Iterator[tuple[int, int]]:
        """Yield the range of each match in the original text, from `start` on."""
        flat = self._flat_phrase(phrase)
        at = self._flat_position(start)
        while flat and (at := self._flat.find(flat, at)) >= 0:
            yield self._position(at), self._position(at + len(flat) - 1) + 1
            at += len(flat)

    def count(self, phrase: str, start: int = 0) -> int:
        """Return the number of matches from `start` on."""
        flat = self._flat_phrase(phrase)
        return self._flat.count(flat, self._flat_position(start)) if flat else 0

    def _flat_phrase(self, phrase: str) -> str:
        """Return the phrase as the text would have it: an accent may be a character of its own."""
        flat = self._flatten(phrase)[0].strip()
        forms = (flat, unicodedata.normalize("NFC", flat), unicodedata.normalize("NFD", flat))
        return next((form for form in forms if form in self._flat), "")

    def _position(self, flat: int) -> int:
        mark = bisect_right(self._flat_marks, flat) - 1
        return self._marks[mark] + flat - self._flat_marks[mark]

    def _flat_position(self, position: int) -> int:
        return bisect_left(range(len(self._flat)), position, key=self._position)

    def _flatten(self, text: str) -> tuple[str, "array[int]", "array[int]"]:
        """Return the text as it is read, and the positions at which it and the original agree again."""
        text = text.replace("İ", "i").lower()  # The one letter whose lower case is longer.
        for plain, lookalikes in _LOOKALIKES.items():
            for lookalike in lookalikes:
                text = text.replace(lookalike, plain)
        flat_marks, marks = array("q", [0]), array("q", [0])

        def replace(noise: re.Match[str]) -> str:
            start, end = noise.span()
            beside = text[start - 1 : start] + text[end : end + 1]
            is_space = noise["space"] and (beside.isascii() or not re.search(f"[{WIDE}]", beside))
            kept = " " if is_space else ""
            flat_marks.append(flat_marks[-1] + start - marks[-1] + len(kept))
            marks.append(end)
            return kept

        return self._noise.sub(replace, text), flat_marks, marks


@lru_cache(maxsize=32)
def _noise(markup: str, link_targets: bool) -> re.Pattern[str]:
    """Return a pattern for each run of white space and markup, except a lone space between two words."""
    space = r"\s" + "|" * ("|" in markup)
    quoted = r"(?:(?<=\n)[> ]++)?" * (">" in markup)
    inline = re.escape(markup.replace("|", "").replace(">", ""))
    choices = [rf"(?P<space>[{space}]{quoted})"]
    if link_targets:
        choices.append(LINK_TARGET)
    if inline:
        # As in `max_retries` or `3*4`, a mark between two letters or digits is no markup.
        choices.append(rf"(?!(?<=[a-z0-9])[*_~][a-z0-9])[{inline}]")
    lone_space = rf"(?<![{WIDE}]) [^{space}{inline}\]{WIDE}]"
    return re.compile(rf"(?=[{space}{inline}\]])(?!{lone_space})(?:{'|'.join(choices)}){{1,200}}")
