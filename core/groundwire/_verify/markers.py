"""Citation numbers that are written as other things are too: `(1)`, `¹` and `<sup>1</sup>`."""

import re
from collections.abc import Collection, Iterator

from groundwire._verify.lexicon import FUNCTION_WORDS, NUMBER_WORDS

PLAIN_DIGITS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹˒⁻", "0123456789,-")

_LARGEST_UNLISTED = 20
_NUMBERS = r"[1-9]\d?(?: ?[-–,，、;] ?\d\d?){0,20}+"
_RAISED = re.compile(
    r"(?<![⁰¹²³⁴-⁾ⁿ])(?P<unicode>[¹²³⁴-⁹][⁰¹²³⁴-⁹]?(?:[,˒⁻–-][⁰¹²³⁴-⁹]{1,2}){0,20}+)(?![⁰¹²³⁴-⁾⁄A-Za-z])"
    rf"|<sup>(?P<html>{_NUMBERS})</sup>(?![A-Za-z])|\^(?P<caret>{_NUMBERS})\^"
)
_BASE = re.compile(
    r"(?:(?<![A-Za-zÀ-ɏ])(?P<symbol>[A-Za-zα-ωµ]{1,2}|sin|cos|tan|log|chi|sec)|met(?:er|re)s?|miles?|feet"
    r"|inch(?:es)?|seconds?|(?<!\d)(?![12]\d{3}$)\d+|[)\]米里])$"
)
_PARENTHESES = re.compile(
    rf"(?<![A-Za-z0-9_\0])[(（](?P<named>(?i:sources?|refs?\.?|来源) ?)?(?P<numbers>{_NUMBERS})[)）]"
)
_ENDS_SENTENCE = re.compile(r"(?:,? ?\(\d\d?\)){0,20}+[*_ \t\r]{0,9}+(?:[.!?。！？\n|]|\Z)")
_OPENS_ITEM = re.compile(r"(?:^|[\n:;,：；，*-]|\b(?:and|or|either|both|then|to|by|is|are))\s*$")
_NUMBERED = re.compile(
    r"\b(?:\d\d?|eq|equation|formula|step|item|option|case|point|rule|figure|section|"
    rf"{'|'.join(NUMBER_WORDS)})s?\.? $",
    re.IGNORECASE,
)


def raised_markers(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield the range and the numbers of each superscript that is no exponent, as that of `m²` is."""
    for found in _RAISED.finditer(text):
        numbers = (found["unicode"] or found["html"] or found["caret"]).translate(PLAIN_DIGITS)
        before = text[max(found.start() - 12, 0) : found.start()]
        base = _BASE.search(before.rstrip("*_"))
        is_word = base and base["symbol"] in FUNCTION_WORDS and len(base[0]) > 1 and base[0] != "in"
        if before.rpartition("\n")[2].strip() and (not base or is_word or numbers == "1"):
            yield *found.span(), numbers


def parenthesised_markers(
    text: str, listed: Collection[str], *, has_links: bool, has_markers: bool
) -> Iterator[tuple[int, int, str]]:
    """Yield the range and the numbers of each `(1)` that cites, and does not count or enumerate.

    Where the answer has other markers or links, it takes more to show that it cites in this way too.
    """
    candidates = list(_PARENTHESES.finditer(text))
    is_style = not has_markers and (not has_links or any(found["numbers"] == "1" for found in candidates))
    for found in candidates:
        before = text[max(found.start() - 16, 0) : found.start()]
        numbers = [int(number) for number in re.findall(r"\d+", found["numbers"])]
        if not before.rpartition("\n")[2].strip():
            continue
        ends_sentence = bool(_ENDS_SENTENCE.match(text, found.end()))
        if str(numbers[0]) in listed:
            cites = ends_sentence or not (
                has_markers or _OPENS_ITEM.search(before) or _NUMBERED.search(before)
            )
        else:
            is_likely = numbers == sorted(set(numbers)) and numbers[-1] <= len(listed) + _LARGEST_UNLISTED
            cites = is_style and ends_sentence and is_likely and not _NUMBERED.search(before)
        if cites or found["named"]:
            yield *found.span(), found["numbers"]
