"""Whether a text holds an expected answer, and what a count of such texts is worth."""

import math
import re
from collections.abc import Iterable, Sequence

import attrs

from groundwire.integration import fold, unspaced_runs
from groundwire.plugin import without_links

_NUMBER = re.compile(
    r"""((?<![^\s(:=])[-−])?
    (?<![A-Za-z\d])  # As in "mp3", it is part of a name.
    (\d{1,3}(?:[,\u00a0\u202f]\d{3})+(?!\d)|\d+)
    ((?:\.\d+)+|,\d\d?(?![\d,]))?""",
    re.VERBOSE,
)
_INITIALS = re.compile(r"\b(?:[A-Za-z]\.){1,9}[A-Za-z]\b")
_LANGUAGE_MARK = re.compile(r"(?<=[A-Za-z])(?:\+\+|#)(?![A-Za-z])")
_URL_OR_MARKER = re.compile(r"https?://[!-~]+|[\[【]\^?\d+(?:[,–-] ?\d+)*[\]】]")
_ARTICLE = re.compile(r"\A\s*(?:[Tt]he|[Aa]n?) (?=\S)")
_VERDICTS = ("yes", "no", "true", "false")
_Z = 1.96


def words_of(text: str) -> str:
    """Return whole words and numbers in one spelling, with a space before and after each."""
    text = _LANGUAGE_MARK.sub(lambda mark: "sharp " if mark[0] == "#" else "plusplus ", text)
    pieces = _NUMBER.split(_INITIALS.sub(lambda found: found[0].replace(".", ""), text))
    words = []
    for at in range(0, len(pieces), 4):
        words += unspaced_runs().sub(lambda run: f" {' '.join(run[0])} ", fold(pieces[at])).split()
        if number := pieces[at + 1 : at + 4]:
            sign, whole, fraction = number
            digits = fold(whole).replace(" ", "").lstrip("0") or "0"
            decimals = re.sub(r"\A\.0+\Z", "", fold(fraction or "").replace(" ", "."))
            words.append("-" * bool(sign) + digits + decimals)
    return f" {' '.join(words)} "


def findable(expected: Iterable[str]) -> list[str]:
    """Leave out a yes, a no or an option's letter, which any page may hold."""
    return [
        each for each in expected if not re.fullmatch(rf" (?:[a-z]|{'|'.join(_VERDICTS)}) ", words_of(each))
    ]


def holds(text: str, expected: Iterable[str]) -> bool:
    """Say whether one of the spellings stands in the text."""
    words = words_of(text)
    for spelling in expected:
        wanted = words_of(_ARTICLE.sub("", spelling))
        if wanted in words if wanted.strip() else spelling in text:
            return True
    return False


def is_correct(answer: str, expected: Sequence[str]) -> bool:
    """Judge a model's own words, without its citations. A yes or a no counts only as the first word."""
    text = _URL_OR_MARKER.sub(" ", without_links(answer))
    for spelling in expected:
        if findable([spelling]):
            found = holds(text, [spelling])
        elif (word := words_of(spelling)).strip() in _VERDICTS:
            found = words_of(text).startswith(word)
        else:  # A capital that stands alone, unless it is the word that opens a sentence.
            letter = word.strip().upper()
            found = bool(re.search(rf"(?<![\w.'’-])(?![AI] [a-z]){letter}(?![\w'’-]|\.\w)", text))
        if found:
            return True
    return False


@attrs.frozen(kw_only=True)
class Score:
    """How often the expected answer was there."""

    found: int
    of: int
    share: float

    low: float
    high: float
    """The ends of Wilson's 95% interval."""

    @classmethod
    def over(cls, marks: Iterable[bool | None]) -> "Score | None":
        """Count the marks that are known."""
        if not (known := [mark for mark in marks if mark is not None]):
            return None
        found, total = sum(known), len(known)
        middle, spread = found + _Z**2 / 2, _Z * math.sqrt(found * (total - found) / total + _Z**2 / 4)
        low, high = ((middle + side * spread) / (total + _Z**2) for side in (-1, 1))
        return cls(found=found, of=total, share=found / total, low=max(low, 0.0), high=min(high, 1.0))

    @property
    def interval(self) -> str:
        return f"{100 * self.low:.0f}–{self.high:.0%}"

    def __str__(self) -> str:
        return f"{self.share:.0%} ({self.interval})"


def sign_test(wins: int, losses: int) -> float:
    """Return the chance of a split at least so uneven between two who are as good as each other."""
    total, ways, tail = wins + losses, 1, 0
    for taken in range(min(wins, losses) + 1):
        tail += ways
        ways = ways * (total - taken) // (taken + 1)
    return min(1.0, 2 * tail / (1 << total))
