"""Turn a page's labels into a target and a weight for each of its blocks."""

from collections import Counter

import attrs
import numpy as np

from groundwire._reader.html.blocks import outline
from groundwire._reader.html.features import Features
from groundwire._reader.html.page import visible_page
from groundwire._reader.html.tree import parse
from tests.benchmarks.reader.corpus import fold_of, host_of, ngrams, words

SHINGLE = 4


@attrs.frozen
class Example:
    corpus: str
    host: str
    fold: int
    features: Features
    targets: np.ndarray
    weights: np.ndarray
    shares: np.ndarray
    """Each block's words, as a share of the labelled text's; zeros where only snippets are labelled."""


def example_of(row):
    """Return None for a page without text."""
    page = visible_page(parse(row["html"]))
    blocks = outline(page.body)
    if not blocks.texts:
        return None
    tokens = [words(text) for text in blocks.texts]
    labels = _from_snippets(tokens, row) if row["text"] is None else _from_text(tokens, row["text"])
    return Example(
        row["corpus"], host_of(row), fold_of(row), page.features(blocks, row["url"] or ""), *labels
    )


def _from_text(blocks, text):
    wanted = words(text)
    sizes = np.array([len(block) for block in blocks])
    targets = _align(blocks, wanted, text)
    found = (targets * sizes).sum()
    # Between counting words, as the score does, and counting blocks, as a reader does.
    say = (sizes + 1) ** 0.75
    weights = say / ((say * targets).sum() + 0.1 * say.sum())
    trust = min(1, found / max(len(wanted), 1) / 0.7)  # some labels hold text that the HTML does not
    return targets, weights * trust, sizes / max(found, 20) * (trust > 0.5)


def _align(blocks, wanted, text):
    """The share of each block's words that the labelled text holds, in the same order."""
    stream = [word for block in blocks for word in block]
    shingles = Counter(ngrams(wanted, SHINGLE))
    covered = np.zeros(len(stream) + 1)
    for start, shingle in enumerate(ngrams(stream, SHINGLE)):
        if shingle in shingles:
            covered[start : start + SHINGLE] = 1
    ends = np.cumsum([len(block) for block in blocks])
    targets = np.array([
        covered[end - len(block) : end].mean() if block else 0
        for block, end in zip(blocks, ends, strict=True)
    ])  # fmt: skip
    lines = {tuple(words(line)) for line in text.splitlines()}
    near = np.convolve(targets, np.ones(7))[3:-3]
    copies = {}
    for index, block in enumerate(blocks):
        if block and tuple(block) in lines and near[index] > 0.5:
            targets[index] = 1
        if targets[index] > 0.5:
            copies.setdefault(" ".join(block), []).append(index)
    # Of a block that the page repeats more often than the label does, the copies amid content are meant.
    joined, near = f" {' '.join(wanted)} ", np.convolve(targets, np.hanning(13))[6:-6]
    for block, places in copies.items():
        if len(places) > 1:
            places.sort(key=lambda index: -round(near[index], 1))
            targets[places[max(1, joined.count(f" {block} ")) :]] = 0
    return targets


def _from_snippets(blocks, row):
    letters = ["".join(block) for block in blocks]
    targets, weights = np.zeros(len(blocks)), np.zeros(len(blocks))
    must, must_not = ([_places(snippet, letters) for snippet in row[key]] for key in ("must", "must_not"))
    if sure := [places[0] for places in must if len(places) == 1]:
        # What lies between wanted snippets is mostly wanted too, and what lies far from them mostly is not.
        say = np.array([len(block) + 1 for block in blocks]) ** 0.75
        place = np.arange(len(blocks))
        targets[min(sure) : max(sure) + 1] = 0.9
        weights[min(sure) : max(sure) + 1] = 0.3 * say[targets > 0] / say[targets > 0].sum()
        for places in must_not:
            if len(places) == 1 and not min(sure) <= places[0] <= max(sure):
                beyond = place > places[0] + 3 if places[0] > max(sure) else place < places[0] - 3
                weights[beyond] = 0.5 * say[beyond] / say.sum()
    for places in must_not:
        targets[places], weights[places] = 0, 0.25 / max(len(places), 1) ** 0.5
    for places in must:
        if places:
            longest = max(places, key=lambda index: len(letters[index]))
            targets[longest], weights[longest] = 1, 0.25
    return targets, weights, np.zeros(len(blocks))


def _places(snippet, letters):
    """The blocks that hold a snippet, or else its start or its end."""
    whole = "".join(words(snippet))
    for part in (whole, whole[:20], whole[-20:]):
        if part and (places := [index for index, block in enumerate(letters) if part in block]):
            return places
    return []
