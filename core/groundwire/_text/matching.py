"""Which units of a text hold which words of a query.

Words are compared by their runs of four letters, so inflections, compounds and attached articles match in
part, in any language. The text is hashed as one array and never split into words.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from groundwire._text.links import LINK_TARGET
from groundwire._text.units import Unit
from groundwire._text.words import FOLDED, fold, grams, stem, unspaced_runs

Floats = NDArray[np.float64]
Codes = NDArray[np.uint32]

_GRAM = 4
_LONGEST_WORD = 24
_MOST_CELLS = 4_000_000
_BATCH_CHARS = 1 << 16
_MULTIPLIER = 0x9E3779B1
_SLOT_BITS = 16


class Word(NamedTuple):
    """A word of a query, or a few characters of a script without spaces."""

    text: str
    grams: tuple[str, ...]

    stem_grams: int
    """How many of the first grams make up the stem."""


class Matches(NamedTuple):
    """Each array has a row for each word and a column for each unit."""

    words: list[Word]

    whole: Floats
    """1 where the unit holds the word's stem."""

    partial: Floats
    """The mean rarity of the word's grams, counting those that the unit lacks as 0."""

    found: bool
    """Some word occurs, be it only inside another."""


def match(text: str, units: Sequence[Unit], query: str, most_words: int = 96) -> Matches:
    """Look for the query's words in each unit."""
    words = list(dict.fromkeys(_words(query)))[: min(most_words, _MOST_CELLS // (len(units) + 1))]
    row_of = {gram: row for row, gram in enumerate(dict.fromkeys(g for word in words for g in word.grams))}
    present = np.zeros((len(row_of), len(units)), dtype=np.bool_)
    finder = _GramFinder(list(row_of))
    for first, batch in _batches(units):
        codes = _folded(text, batch)
        starts = np.flatnonzero(codes == ord("\n"))
        codes[starts] = ord(" ")
        for hits, positions in finder.find(codes):
            present[hits, first + np.searchsorted(starts, positions, side="right") - 1] = True
    weights = rarity(present.sum(axis=1), len(units))
    whole, partial = np.zeros((2, len(words), len(units)))
    for index, word in enumerate(words):
        rows = [row_of[gram] for gram in word.grams]
        held = present.take(rows, axis=0)
        whole[index] = np.logical_and.reduce(held[: word.stem_grams])
        partial[index] = np.dot(weights.take(rows), held)
    partial /= np.array([len(word.grams) for word in words])[:, None]
    inner = (
        [row_of[gram] for gram in word.grams[1:-1]]
        for word in words
        if word.text.isalpha() and len(word.text) >= _GRAM
    )
    found = whole.any() or any(present[rows].all(axis=0).any() for rows in inner)
    return Matches(words, whole, partial, bool(found))


def rarity(holders: Floats, units: int) -> Floats:
    """Return the inverse document frequency of terms that so many of the units hold."""
    return np.log((units + 1) / (holders + 0.5))


def _words(query: str) -> Iterator[Word]:
    for index, part in enumerate(unspaced_runs().split(fold(query))):
        if index % 2 == 0:
            for word in part.split():
                runs = grams(f" {word} "[:_LONGEST_WORD], _GRAM)
                exact = len(word) < _GRAM or word.isdigit()
                yield Word(word, runs, len(runs) if exact else max(len(stem(word)) + 2 - _GRAM, 1))
        elif part < "\u3000":  # Thai and its neighbours are alphabets, where two letters say little.
            yield from (Word(gram, (gram, *grams(gram, 2)), 1) for gram in grams(part, 3))
        else:
            yield from (Word(gram, (gram, *gram), 1) for gram in grams(part, 2))


def _batches(units: Sequence[Unit]) -> Iterator[tuple[int, Sequence[Unit]]]:
    first = 0
    for index, unit in enumerate(units):
        if unit.end - units[first].start > _BATCH_CHARS or index == len(units) - 1:
            yield first, units[first : index + 1]
            first = index + 1


def _folded(text: str, units: Sequence[Unit]) -> Codes:
    """Return what `fold` would, many times as fast, with a line end before each unit and at the end."""
    lines = "\n".join(["", *[text[unit.start : unit.end].replace("\n", " ") for unit in units], ""])
    codes = _codes(re.sub(LINK_TARGET, " ", lines)).astype(np.intp)
    seen = np.zeros(codes.max() + 1, dtype=np.bool_)
    seen[codes] = True
    folds = {code: FOLDED[code] for code in np.flatnonzero(seen).tolist()} | {ord("\n"): "\n"}
    table = np.zeros(len(seen), dtype="<u4")
    table[list(folds)] = [ord(folded) if len(folded) == 1 else code for code, folded in folds.items()]
    letters = "".join(folds.values())
    resized = "".join(chr(code) for code, folded in folds.items() if len(folded) != 1)
    if not resized and max(letters) < "\u0900":
        return table.take(codes)
    lines = table.take(codes).tobytes().decode("utf-32-le")
    if resized:
        lines = re.sub(f"[{resized}]", lambda char: FOLDED[ord(char[0])], lines)
    if max(letters) >= "\u0900":
        lines = unicodedata.normalize("NFC", lines)
    if unspaced_runs().search(letters):
        # A word in Latin letters often touches Chinese or Thai, with no space to show where it starts.
        lines = " ".join(unspaced_runs().split(lines))
    return _codes(lines).copy()


def _codes(text: str) -> Codes:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), dtype="<u4")


class _GramFinder:
    def __init__(self, grams: list[str]) -> None:
        self._widths = {len(gram) for gram in grams}
        hashes = np.array([self._hash(gram) for gram in grams], dtype=np.uint32)
        self._rows = np.argsort(hashes)
        self._hashes = hashes[self._rows]
        self._slots = np.zeros(1 << _SLOT_BITS, dtype=np.bool_)
        self._slots[hashes >> (32 - _SLOT_BITS)] = True

    def find(self, codes: Codes) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
        """Yield, for each width of gram, which grams occur and where."""
        hashes = np.zeros_like(codes)
        for width in range(1, max(self._widths, default=0) + 1):
            tail = codes[width - 1 :]
            hashes = (hashes[: len(tail)] + tail) * np.uint32(_MULTIPLIER)
            if width in self._widths:
                likely = np.flatnonzero(self._slots.take(hashes >> (32 - _SLOT_BITS)))
                nearest = np.searchsorted(self._hashes[:-1], hashes[likely])
                equal = self._hashes[nearest] == hashes[likely]
                yield self._rows[nearest[equal]], likely[equal]

    @staticmethod
    def _hash(gram: str) -> int:
        value = 0
        for char in gram:
            value = (value + ord(char)) * _MULTIPLIER & 0xFFFFFFFF
        return value
