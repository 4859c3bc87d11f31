"""Describe a page's blocks, and the groups that elements make of them, in numbers and words."""

import itertools
from collections import defaultdict
from functools import cached_property
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from groundwire._reader.html.blocks import HEADINGS, Flags, Indices, Outline

Floats = NDArray[np.float32]

SEPARATOR = b"\0"
"""Stands between the words of one owner and the next."""


def _letters(extra: bytes) -> bytes:
    """A translation table that lowers ASCII letters, keeps `extra` and turns the rest into spaces."""
    return bytes(code if bytes([code]).isalpha() or code in extra else 32 for code in range(256)).lower()


_NAME_LETTERS = _letters(SEPARATOR + b"123456")  # the digits tell headings apart
_TEXT_LETTERS = _letters(SEPARATOR + bytes(range(128, 256)))
_OPENING = 28

_SPACE, _CAPITAL, _DIGIT, _PAUSE, _STOP, _COLON, _SYMBOL, _WIDE, _KIND_COUNT = range(1, 10)


def _character_kinds() -> NDArray[np.uint8]:
    kinds = np.zeros(0x10000, np.uint8)
    kinds[0x2E80:0xD7B0] = _WIDE
    kinds[[code for code in range(0x590) if chr(code).isupper()]] = _CAPITAL
    for kind, characters in {
        _SPACE: " \n\t\r\xa0",
        _DIGIT: "0123456789",
        _PAUSE: ",;，、；،",
        _STOP: '.!?。！？؟।"”',
        _COLON: ":：",
        _SYMBOL: "|/©»›→·•@#$€£%…>",
    }.items():
        kinds[list(map(ord, characters))] = kind
    return kinds


_KINDS = _character_kinds()


@attrs.frozen
class Features:
    """What the network reads. A group is a run of blocks that some element holds; the first is the page."""

    blocks: Floats
    groups: Floats
    sizes: Floats
    """The length of each block's text."""
    linked: Floats
    """The share of each block's text that is in links."""
    is_copy: Flags
    """Whether an earlier block has the same text."""
    starts: Indices
    ends: Indices
    parents: Indices
    """The smallest group around each block."""
    headings: Indices
    """The last heading at or before each block."""
    headline: int | None
    """The block that looks most like the page's title."""
    names: list[bytes]
    """The words of each distinct name: an element's tag, classes and id."""
    name_numbers: Indices
    """For each element, which of the names it has."""
    name_owners: Indices
    """For each element its block, or the number of blocks plus its group."""
    words: list[bytes]
    """The opening words of the text, block by block."""

    @cached_property
    def unlinked(self) -> Floats:
        """The length of each block's text outside links."""
        return self.sizes * (1 - self.linked)

    @cached_property
    def is_heading(self) -> Flags:
        """Which blocks are headings. The first counts as one."""
        return np.asarray(self.headings == np.arange(len(self.headings)))


def describe(page: Outline, title: str, description: str, kind: str) -> Features:
    """Describe a page that has at least one block. `kind` holds words for what sort of page it is."""
    count = len(page.texts)
    first, last = page.first, page.last
    is_group = last - first > 1
    is_group[-1] = True
    # Wrappers around the same blocks make one group. Groups are sorted by start, the widest first.
    keys = (first * (count + 1) + count - last)[is_group]
    distinct = np.array(sorted(set(keys.tolist())))
    starts, ends = distinct // (count + 1), count - distinct % (count + 1)
    owners = first.copy()
    owners[is_group] = count + distinct.searchsorted(keys)
    parents = np.zeros(count, np.intp)
    for group, (start, end) in enumerate(zip(starts.tolist(), ends.tolist(), strict=True)):
        parents[start:end] = group

    names = _names(page, is_group)
    names[-1] += f" {kind}"
    distinct_names, name_numbers = _numbered(names)
    repeats = _repeats(name_numbers, owners)
    text = _Measures(page, title, description)
    return Features(
        blocks=text.of_blocks(repeats[:count]),
        groups=text.of_groups(starts, ends, repeats[count:]),
        sizes=text.sizes.astype(np.float32),
        linked=text.linked.astype(np.float32),
        is_copy=text.is_copy,
        starts=starts,
        ends=ends,
        parents=parents,
        headings=text.headings,
        headline=text.headline if text.has_headline else None,
        names=_words(distinct_names, _NAME_LETTERS),
        name_numbers=name_numbers,
        name_owners=owners,
        words=_words([text[:_OPENING] for text in page.texts], _TEXT_LETTERS),
    )


def _names(page: Outline, is_group: Flags) -> list[str]:
    return [
        f"tag{tag} {(each.attr('class') or '')[:100]} {each.attr('id') or ''} {each.attr('itemprop') or ''}"
        if group or tag == "div"
        else f"tag{tag} {(each.attr('class') or '')[:60]}"
        for each, tag, group in zip(page.elements, page.tags, is_group.tolist(), strict=True)
    ]


def _words(texts: list[str], letters: bytes) -> list[bytes]:
    """Split many texts into words in one pass. They are joined by NUL, which no parsed page holds."""
    codes = np.frombuffer(" \0 ".join(texts).encode(errors="ignore"), np.uint8)
    # Put a space into camelCase. A regular expression takes several times as long.
    humps = ((codes[1:] - ord("A") < 26) & (codes[:-1] - ord("a") < 26)).nonzero()[0] + 1
    joined = codes.tobytes().translate(letters)
    parts = [joined[start:end] for start, end in itertools.pairwise([0, *humps.tolist(), len(joined)])]
    return b" ".join(parts).split()


def _numbered(texts: list[str]) -> tuple[list[str], Indices]:
    """Return the distinct texts in the order in which they appear, and each text's place among them."""
    numbers = defaultdict[str, int](itertools.count().__next__)
    places = np.fromiter(map(numbers.__getitem__, texts), np.intp, len(texts))
    return list(numbers), places


def _repeats(name_numbers: Indices, owners: Indices) -> Indices:
    """How often the page repeats each block's or group's outermost element, as posts and cards are."""
    outermost = np.full(owners.max() + 1, -1)  # the default is the body, whose name never repeats
    np.maximum.at(outermost, owners, np.arange(len(owners)))
    return np.bincount(name_numbers)[name_numbers[outermost]] - 1


def _table(counts: list[Any], shares: list[Any]) -> Floats:
    """Make a row for each block or group, with counts on a logarithmic scale."""
    columns = np.array(counts + shares, np.float32)
    columns[: len(counts)] = np.log1p(columns[: len(counts)]) / 2
    return columns.T


class _Measures:
    """Counts over each block's text, none of which depends on its language."""

    def __init__(self, page: Outline, title: str, description: str) -> None:
        texts, count, first = page.texts, len(page.texts), page.first
        self.place = place = np.arange(count)
        lengths = np.fromiter(map(len, texts), np.intp, count)
        kinds = _KINDS.take(
            np.frombuffer("".join(texts).encode("utf-32-le", "replace"), np.uint32), mode="clip"
        )
        cells = (place * _KIND_COUNT).repeat(lengths) + kinds
        self.kinds = np.bincount(cells, minlength=count * _KIND_COUNT).reshape(count, _KIND_COUNT).T
        self.last = kinds[lengths.cumsum() - 1]
        # A Chinese, Japanese or Korean character says about as much as two or three letters.
        self.sizes = np.maximum(lengths - self.kinds[_SPACE] + 1.5 * self.kinds[_WIDE], 1)

        self.linked = page.share_tagged("a", "menu")
        self.strong, self.slanted = page.share_tagged("b", "strong"), page.share_tagged("i", "em")
        self.links = np.bincount(first[page.having("a", "menu")], minlength=count)
        self.pieces = page.block_starts[1:] - page.block_starts[:-1]
        self.images = np.bincount(page.block_of(page.images), minlength=count + 1)
        headings = first[page.having(*HEADINGS)]
        self.headings = np.zeros(count, np.intp)
        self.headings[headings] = headings
        np.maximum.accumulate(self.headings, out=self.headings)

        earliest: dict[str, int] = {}
        original = np.fromiter(map(earliest.setdefault, texts, range(count)), np.intp, count)
        self.is_copy = original != place
        self.copies = np.bincount(original)[original] - 1
        self.prose = np.maximum(self.sizes * (1 - self.linked) - 40, 0) * ~self.is_copy + 0.01

        opening = description[:40]
        self.is_summary, self.is_title = np.zeros((2, count), bool)
        for index in (lengths >= len(opening)).nonzero()[0].tolist() if len(opening) > 20 else ():
            self.is_summary[index] = opening in texts[index]
        for index in ((lengths * 3 > len(title)) & (lengths <= len(title))).nonzero()[0].tolist():
            self.is_title[index] = texts[index] in title
        likeness = 2.0 * self.is_title
        likeness[first[page.having("h1")]] += 1.5
        likeness *= 1 - 0.5 * self.linked
        self.headline = int(likeness.argmax())
        self.has_headline = bool(likeness[self.headline])

        summed = [
            self.sizes, self.prose, self.sizes * self.linked, self.is_copy, self.is_summary, self.images[:-1],
            self.last == _STOP, self.kinds[_DIGIT],
        ]  # fmt: skip
        self.before = np.zeros((len(summed), count + 1))
        np.array(summed).cumsum(axis=1, out=self.before[:, 1:])

    def of_blocks(self, repeats: Indices) -> Floats:
        text_before, prose_before = self.before[0], self.before[1]
        past_headline = self.place - self.headline
        counts = [
            self.sizes, self.prose, *self.kinds[[_PAUSE, _STOP, _SYMBOL]], self.links, self.pieces,
            self.copies, self.images[:-1], self.images[1:], abs(past_headline), self.place - self.headings,
            abs(prose_before[:-1] - prose_before[self.headline]) / 100, repeats,
        ]  # fmt: skip
        shares = [
            self.linked, self.strong, self.slanted, self.is_copy, self.is_summary, self.is_title,
            *(self.last == kind for kind in (_DIGIT, _STOP, _COLON, _SYMBOL)),
            np.sign(past_headline) * self.has_headline, self.place / len(self.place),
            text_before[:-1] / text_before[-1], prose_before[:-1] / prose_before[-1],
            np.sqrt(self.prose / prose_before[-1]),
            *np.sqrt(self.kinds[[_CAPITAL, _DIGIT, _SYMBOL]] / self.sizes),
        ]  # fmt: skip
        return _table(counts, shares)

    def of_groups(self, starts: Indices, ends: Indices, repeats: Indices) -> Floats:
        before, through = self.before[:, starts], self.before[:, ends]
        size, prose, linked, copies, summaries, images, sentences, digits = through - before
        blocks = ends - starts
        counts = [blocks, size / 50, prose / 50, size / blocks, images, repeats]
        shares = [
            size / size[0], prose / prose[0], blocks / blocks[0], linked / size, prose / size,
            copies / blocks, sentences / blocks, np.sqrt(digits / size), np.minimum(images / blocks, 1),
            summaries > 0, (starts <= self.headline) & (self.headline < ends), starts > self.headline,
            before[1] / prose[0], 1 - through[1] / prose[0],
        ]  # fmt: skip
        return _table(counts, shares)
