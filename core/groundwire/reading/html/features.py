"""Describe a page's blocks, and the groups that elements make of them, in numbers and words."""

from collections import Counter
from itertools import repeat

import attrs
import numpy as np
from numpy.typing import NDArray

from groundwire.reading.html.blocks import Flags, Indices, Outline

Floats = NDArray[np.float32]

SEPARATOR = b"\0"
"""Stands between the words of one owner and the next."""


def _letters(extra: bytes) -> bytes:
    """A translation table that lowers ASCII letters, keeps `extra` and turns the rest into spaces."""
    return bytes(code if bytes([code]).isalpha() or code in extra else 32 for code in range(256)).lower()


_NAME_LETTERS = _letters(SEPARATOR + b"123456")  # the digits tell headings apart
_TEXT_LETTERS = _letters(SEPARATOR + bytes(range(128, 256)))
_OPENING = 64
_HEADINGS = np.array(["h1", "h2", "h3", "h4", "h5", "h6"])

# Kinds of character, for counting: other, space, capital, digit, pause, stop, colon, symbol, wide.
_KINDS = np.zeros(0x10000, np.uint8)
_KINDS[0x2E80:0xD7B0] = 8
_KINDS[[code for code in range(0x590) if chr(code).isupper()]] = 2
for _kind, _characters in {
    1: " \n\t\r\xa0",
    3: "0123456789",
    4: ",;，、；،",
    5: '.!?。！？؟।"”',
    6: ":：",
    7: "|/©»›→·•@#$€£%…>",
}.items():
    _KINDS[list(map(ord, _characters))] = _kind
_KIND_COUNT = 9


@attrs.frozen
class Features:
    """What the network reads. A group is a run of blocks that some element holds; the first is the page."""

    blocks: Floats
    groups: Floats
    sizes: Floats
    """The length of each block's text."""
    linked: Floats
    """The share of each block's text that is in links."""
    starts: Indices
    ends: Indices
    parents: Indices
    """The smallest group around each block."""
    headings: Indices
    """The last heading at or before each block."""
    headline: int | None
    """The block that looks most like the page's title."""
    names: list[bytes]
    """The words of tags, classes and ids, element by element."""
    name_owners: Indices
    """For each element its block, or the number of blocks plus its group."""
    words: list[bytes]
    """The opening words of the text, block by block."""


def describe(page: Outline, title: str, description: str, kind: str, host: str) -> Features:
    """Describe a page that has at least one block. `kind` is what its metadata says that it is."""
    count = len(page.texts)
    first, last = page.block_of(page.starts), page.block_of(page.ends - 1) + 1
    is_group = last - first > 1
    is_group[-1] = True
    # Wrappers around the same blocks make one group. Groups are sorted by start, the widest first.
    keys, group_of = np.unique((first * (count + 1) + count - last)[is_group], return_inverse=True)
    starts, ends = keys // (count + 1), count - keys % (count + 1)
    owners = first.copy()
    owners[is_group] = count + group_of
    parents = np.zeros(count, np.intp)
    for group, (start, end) in enumerate(zip(starts.tolist(), ends.tolist(), strict=True)):
        parents[start:end] = group

    classes = [element.attr("class") or "" for element in page.elements]
    tags = np.array(page.tags, "U6")
    words = _words([text[:_OPENING] for text in page.texts], _TEXT_LETTERS)
    text = _TextMeasures(
        page, tags, first, title, description, _on_topic(words, f"{title} {description[:300]}")
    )
    blocks, groups = text.of_blocks(starts, ends), text.of_groups(starts, ends)
    repeats = _repeats(page.tags, classes, owners, count + len(starts))
    return Features(
        blocks=np.vstack((blocks, repeats[:count]), dtype=np.float32).T,
        groups=np.vstack((groups, repeats[count:]), dtype=np.float32).T,
        sizes=text.sizes.astype(np.float32),
        linked=text.linked.astype(np.float32),
        starts=starts,
        ends=ends,
        parents=parents,
        headings=text.headings,
        headline=text.headline if text.has_headline else None,
        names=_names(page, classes, is_group, kind, host),
        name_owners=owners,
        words=words,
    )


def _names(page: Outline, classes: list[str], is_group: Flags, kind: str, host: str) -> list[bytes]:
    names = []
    for element, tag, own, group in zip(page.elements, page.tags, classes, is_group.tolist(), strict=True):
        if tag == "a":
            target = element.attr("href") or "#"
            names.append(f"taga {own[:80]} {_link_kind(target, host)}")
        elif group or tag == "div":
            attr = element.attr
            names.append(
                f"tag{tag} {own[:120]} {attr('id', '')} {attr('role', '')} {attr('itemprop', '')} {attr('data-testid', '')} {'ariahidden' if attr('aria-hidden') == 'true' else ''}"
            )
        else:
            names.append(f"tag{tag} {own[:80]}")
    names[-1] += f" {kind}"
    return _words(names, _NAME_LETTERS)


def _link_kind(target: str, host: str) -> str:
    if "#" in target or target.startswith("javascript"):
        return "hrefhere"
    return "hrefaway" if "//" in target[:8] and host not in target[:60] else ""


def _words(texts: list[str], letters: bytes) -> list[bytes]:
    """Split many texts into words in one pass. They are joined by NUL, which no parsed page holds."""
    return _split_humps(" \0 ".join(texts).encode(errors="ignore")).translate(letters).split()


def _split_humps(names: bytes) -> bytes:
    """Put a space into camelCase. A regular expression takes several times as long."""
    codes = np.frombuffer(names, np.uint8)
    humps = np.flatnonzero((codes[1:] - 65 < 26) & (codes[:-1] - 97 < 26))
    return np.insert(codes, humps + 1, 32).tobytes() if len(humps) else names


def _on_topic(words: list[bytes], topic: str) -> NDArray[np.float64]:
    """Count each block's opening words that the page's title or description has too."""
    marks = {word: 1 for word in _words([topic], _TEXT_LETTERS) if len(word) > 3} | {SEPARATOR: 2}
    found = np.frombuffer(bytes(map(marks.get, words, repeat(0))), np.uint8)
    return np.asarray(np.bincount((found == 2).cumsum(), found == 1, minlength=1), np.float64)


def _repeats(tags: list[str], classes: list[str], owners: Indices, units: int) -> NDArray[np.float64]:
    """How often the page repeats each block's or group's outermost element: posts, cards and comments do."""
    kinds = list(zip(tags, classes, strict=True))
    seen = Counter(kinds)
    outermost = np.zeros(units, np.intp)
    np.maximum.at(outermost, owners, np.arange(len(owners)))
    return np.log([seen[kinds[index]] for index in outermost.tolist()]) / 3


def _running(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    """Sums along each row that start from zero, so that a range's total is one subtraction."""
    sums = np.zeros((len(rows), rows.shape[1] + 1))
    rows.cumsum(axis=1, out=sums[:, 1:])
    return sums


class _TextMeasures:
    """Counts over each block's text, none of which depends on its language."""

    def __init__(
        self,
        page: Outline,
        tags: NDArray[np.str_],
        first: Indices,
        title: str,
        description: str,
        on_topic: NDArray[np.float64],
    ) -> None:
        self.on_topic = on_topic
        texts, count = page.texts, len(page.texts)
        lengths = np.fromiter(map(len, texts), np.intp, count)
        codes = np.frombuffer("".join(texts).encode("utf-32-le", "replace"), np.uint32)
        kinds = _KINDS.take(codes, mode="clip")
        cells = np.repeat(np.arange(count) * _KIND_COUNT, lengths) + kinds
        self.kinds = np.bincount(cells, minlength=count * _KIND_COUNT).reshape(count, _KIND_COUNT).T
        self.last_kind = kinds[lengths.cumsum() - 1]
        # A Chinese, Japanese or Korean character says about as much as two or three letters.
        self.sizes = np.maximum(lengths - self.kinds[1] + 1.5 * self.kinds[8], 1)

        is_link = tags == "a"
        self.linked = page.share_inside(is_link)
        self.stressed = page.share_inside((tags == "b") | (tags == "strong"))
        self.slanted = page.share_inside((tags == "i") | (tags == "em"))
        self.links = np.bincount(first[is_link], minlength=count)
        self.pieces = np.diff(page.block_starts)
        self.marks = np.zeros((3, count + 1))
        if page.marks:
            rows = np.array([("img", "input", "br").index(tag) for tag, _ in page.marks])
            np.add.at(self.marks, (rows, page.block_of(np.array([piece for _, piece in page.marks]))), 1)

        earliest: dict[str, int] = {}
        original = np.array([earliest.setdefault(text, index) for index, text in enumerate(texts)])
        self.is_copy = original != np.arange(count)
        self.copies = np.bincount(original)[original]
        self.prose = np.maximum(self.sizes * (1 - self.linked) - 40, 0) * ~self.is_copy + 0.01

        opening = description[:40]
        self.is_summary = np.array([opening in text for text in texts]) & (len(opening) > 20)
        self.is_title = np.array([text in title for text in texts]) & (lengths * 3 > len(title))
        is_h1 = np.zeros(count, bool)
        is_h1[first[tags == "h1"]] = True
        headings = first[np.isin(tags, _HEADINGS)]
        self.headings = np.zeros(count, np.intp)
        self.headings[headings] = headings
        np.maximum.accumulate(self.headings, out=self.headings)
        likeness = (2 * self.is_title + 1.5 * is_h1) * (1 - 0.5 * self.linked)
        self.headline = int(likeness.argmax())
        self.has_headline = float(likeness[self.headline] > 0)
        self.totals = _running(
            np.array([
                self.sizes, self.prose, self.sizes * self.linked, self.is_copy, self.is_summary,
                self.marks[0, :-1], self.marks[1, :-1], self.last_kind == 5, self.kinds[3], on_topic > 0,
            ])
        )  # fmt: skip

    def of_blocks(self, starts: Indices, ends: Indices) -> NDArray[np.float64]:
        count, sizes = len(self.sizes), self.sizes
        place = np.arange(count)
        text_before, prose_before = self.totals[0], self.totals[1]
        # How much of the page the smallest group holds that has both the block and the headline, or the
        # middle of the prose: a distance in the tree.
        reach = np.ones((2, count))
        for row, anchor in zip(
            reach, (self.headline, prose_before.searchsorted(prose_before[-1] / 2) - 1), strict=True
        ):
            holds = (starts <= anchor) & (anchor < ends)
            for start, end in zip(starts[holds].tolist(), ends[holds].tolist(), strict=True):
                row[start:end] = (text_before[end] - text_before[start]) / text_before[-1]
        counts = [
            self.on_topic, place - self.headings, sizes, self.prose, self.kinds[4], self.kinds[5], self.kinds[7], self.links, self.pieces,
            self.copies - 1, *self.marks[:, :-1], self.marks[0, 1:], np.abs(place - self.headline),
            np.abs(prose_before[:-1] - prose_before[self.headline]) / 100,
        ]  # fmt: skip
        shares = [
            self.linked, self.stressed, self.slanted, self.is_copy, self.is_summary, self.is_title,
            self.last_kind == 3, self.last_kind == 5, self.last_kind == 6, self.last_kind == 7,
            np.sign(place - self.headline) * self.has_headline, place / count,
            text_before[:-1] / text_before[-1], prose_before[:-1] / prose_before[-1],
            np.sqrt(self.prose / prose_before[-1]), *reach,
        ]  # fmt: skip
        return np.vstack(
            (np.log1p(np.array(counts)) / 2, np.array(shares), np.sqrt(self.kinds[[2, 3, 7]] / sizes))
        )

    def of_groups(self, starts: Indices, ends: Indices) -> NDArray[np.float64]:
        size, prose, linked, copies, summaries, images, inputs, sentences, digits, on_topic = (
            self.totals[:, ends] - self.totals[:, starts]
        )
        blocks = ends - starts
        counts = [blocks, size / 50, prose / 50, size / blocks, images, inputs]
        shares = [
            size / size[0], prose / prose[0], blocks / blocks[0], linked / size, prose / size, copies / blocks,
            sentences / blocks, np.sqrt(digits / size), np.minimum(images / blocks, 1), summaries > 0, on_topic / blocks,
            (starts <= self.headline) & (self.headline < ends), starts > self.headline,
            self.totals[1, starts] / prose[0], 1 - self.totals[1, ends] / prose[0],
        ]  # fmt: skip
        return np.vstack((np.log1p(np.array(counts)) / 2, np.array(shares)))
