"""Search terms in any language, without a dictionary."""

import re
import unicodedata
from functools import cache, lru_cache

# Thai, Lao, Myanmar, Khmer, kana and Han leave no space between words, and Korean joins its particles on.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
    "\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3\U00020000-\U000323af"
)
WIDE = "\u2e80-\u9fff\uff00-\uffef"
"""Chinese and Japanese with their punctuation, beside which a space or a line end means nothing."""

_VOWELS = "aeiouyаеиоуыэюяьіαεηιουω"
_PLAIN_LETTERS = {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "ى": "ي", "ة": "ه", "ـ": ""}
_STEM_CHARS = 6


def terms(text: str) -> list[str]:
    """Return the text's search terms, in order.

    Case and accents are folded and words are stemmed. A script without spaces gives each pair of
    neighbouring characters, and each Han character too, since one is often a word.
    """
    folded = fold(text)
    if folded.isascii() or not unspaced_runs().search(folded):
        return list(map(stem, folded.split()))
    found: list[str] = []
    for index, part in enumerate(unspaced_runs().split(folded)):
        found += _unspaced_terms(part) if index % 2 else map(stem, part.split())
    return found


def fold(text: str) -> str:
    """Return the text without case or accents, and with a space for whatever is not part of a word."""
    return unicodedata.normalize("NFC", text).translate(FOLDED)


@lru_cache(maxsize=1 << 15)
def stem(word: str) -> str:
    """Return the start of a folded word, which its inflections share in most languages that have suffixes."""
    if len(word) <= 3 or any(map(str.isdigit, word)):
        return word
    for ending in ("ing", "ed", "s"):
        if word.endswith(ending) and len(word) - len(ending) >= 3 and not word.endswith("ss"):
            word = word.removesuffix(ending)
            if ending != "s" and len(word) > 3 and word[-1] == word[-2] and word[-1] in "bgmnprt":
                word = word[:-1]
            break
    return word[: min(max(len(word.rstrip(_VOWELS)), 4), _STEM_CHARS)]


@cache
def unspaced_runs() -> re.Pattern[str]:
    """Return a pattern that captures each run of a script without spaces."""
    return re.compile(f"([{UNSPACED}]+)")


def grams(text: str, width: int) -> tuple[str, ...]:
    """Return each run of so many characters, or the text if it is shorter."""
    return tuple([text[at : at + width] for at in range(max(len(text) - width + 1, 1))])


def _unspaced_terms(run: str) -> list[str]:
    return [*grams(run, 2), *(char for char in run if len(run) > 1 and "\u3400" <= char <= "\u9fff")]


def _fold_char(char: str) -> str:
    kind = unicodedata.category(char)
    if kind == "Nd":
        return str(unicodedata.digit(char))
    if kind == "Cf" or "\ufe00" <= char <= "\ufe0f":
        return " " if char == "\u200b" else ""
    if kind[0] not in "LMN":
        return " "
    plain = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", char).casefold())
    # Marks below U+0900 are accents or optional vowels. Later ones, as in Hindi, spell the word.
    kept = (c for c in plain if not unicodedata.combining(c) or c >= "\u0900")
    letters = (_PLAIN_LETTERS.get(c, c) if unicodedata.category(c)[0] in "LMN" else " " for c in kept)
    folded = unicodedata.normalize("NFC", "".join(letters))
    return f" {folded} " if kind == "No" and len(folded) > 1 else folded  # "6½" is not "61 2".


class _Folded(dict[int, str]):
    """A table for `str.translate` that works each character out when it first meets it."""

    def __missing__(self, code: int) -> str:
        folded = self[code] = _fold_char(chr(code))
        return folded


FOLDED = _Folded()
