"""A small neural network that says how likely each block is to be main content.

Blocks start from their own measures and words. In each round every group looks at its blocks, and every block
at its neighbours, at the groups around it and at the page. Training runs this same code on JAX arrays.
"""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from itertools import repeat
from typing import Any, NamedTuple, Self

import attrs
import numpy as np

from groundwire._reader.html.blocks import Indices
from groundwire._reader.html.features import SEPARATOR, Features, Floats
from groundwire.errors import ConfigError

Array = Any
"""A NumPy or a JAX array."""

FEATURES_VERSION = 1
"""Raised when a page's blocks or features come to mean something else. Training stamps it on the weights."""

ROUNDS = 2
_ROWS_AT_ONCE = 32
_SMALL_PRODUCT = 2**18


class Graph(NamedTuple):
    """The network's input, for one page or for several laid end to end."""

    blocks: Array
    groups: Array
    sizes: Array
    starts: Array
    ends: Array
    by_end: Array
    """The groups in the order in which they end."""
    opened: Array
    """For each block, how many groups start at or before it."""
    closed: Array
    """For each block, how many groups end before it."""
    parents: Array
    previous: Array
    following: Array
    headings: Array
    block_pages: Array
    group_pages: Array
    """The group that is the whole page, for each block and each group."""


class Bag(NamedTuple):
    """Known words, each with the block or group that it belongs to."""

    words: Indices
    owners: Indices


def graph_of(page: Features) -> Graph:
    """Link a page's blocks and groups."""
    place = np.arange(len(page.blocks))
    by_end = page.ends.argsort(kind="stable")
    return Graph(
        blocks=page.blocks,
        groups=page.groups,
        sizes=page.sizes,
        starts=page.starts,
        ends=page.ends,
        by_end=by_end,
        opened=page.starts.searchsorted(place, side="right"),
        closed=page.ends[by_end].searchsorted(place, side="right"),
        parents=page.parents,
        previous=np.maximum(place - 1, 0),
        following=np.minimum(place + 1, place[-1]),
        headings=page.headings,
        block_pages=np.zeros_like(place),
        group_pages=np.zeros_like(by_end),
    )


def bags_of(page: Features, names: Mapping[bytes, int], words: Mapping[bytes, int]) -> tuple[Bag, Bag]:
    """Look up the words of a page's names and of its text, each in its vocabulary."""
    named = _look_up(page.names, names)
    # Each distinct name was looked up once. Every element now gets a copy of its name's known words.
    sizes = np.bincount(named.owners, minlength=len(page.name_numbers))
    copied = sizes[page.name_numbers]
    shifts = (sizes.cumsum()[page.name_numbers] - copied.cumsum()).repeat(copied)
    copies = Bag(named.words[shifts + np.arange(len(shifts))], page.name_owners.repeat(copied))
    return copies, _look_up(page.words, words)


def _look_up(words: list[bytes], vocabulary: Mapping[bytes, int]) -> Bag:
    """A vocabulary numbers its words from 1, and gives the separator 0."""
    found = np.fromiter(map(vocabulary.get, words, repeat(-1)), np.intp, len(words))
    known = (found > 0).nonzero()[0]
    return Bag(found[known], (found == 0).nonzero()[0].searchsorted(known))


class Maths:
    """The few operations that NumPy and JAX do best in different ways."""

    xp: Any = np

    def times(self, rows: Array, matrix: Array) -> Array:
        """Multiply a few rows at a time: given more, BLAS wakes threads that cost more than they save."""
        if len(rows) * matrix.size < _SMALL_PRODUCT:
            return rows @ matrix
        whole = len(rows) - len(rows) % _ROWS_AT_ONCE
        stacked = rows[:whole].reshape(-1, _ROWS_AT_ONCE, len(matrix)) @ matrix
        return np.concatenate((stacked.reshape(whole, matrix.shape[1]), rows[whole:] @ matrix))

    def running(self, rows: Array) -> Array:
        """Return sums down the rows, after a first row of zeros."""
        sums = np.zeros((len(rows) + 1, rows.shape[1]), np.float32)
        # NumPy sums one column after another. Read as complex numbers, they go two at a time.
        kind = np.float32 if rows.shape[1] % 2 else np.complex64
        np.add.accumulate(np.ascontiguousarray(rows).view(kind), out=sums[1:].view(kind))
        return sums

    def pick(self, rows: Array, indices: Array) -> Array:
        """Return `rows[indices]`, which NumPy is slower to work out when asked in that way."""
        return rows.take(indices, 0)

    def embed(self, table: Array, bag: Bag, owners: int) -> Array:
        """Sum each owner's word vectors, and divide by the root of their number."""
        counts = np.bincount(bag.owners, minlength=owners)
        sums = self.running(self.pick(table, bag.words[bag.owners.argsort(kind="stable")]))
        ends = counts.cumsum()
        totals = self.pick(sums, ends) - self.pick(sums, ends - counts)
        return totals / np.sqrt(counts + 1, dtype=np.float32)[:, None]


def forward(weights: Mapping[str, Array], graph: Graph, names: Bag, words: Bag, maths: Maths) -> list[Array]:
    """Return each block's log-odds of being content, before the first round and after each."""
    xp, pick, count = maths.xp, maths.pick, len(graph.blocks)

    def layer(name: str, *inputs: Array) -> Array:
        joined = xp.concatenate(inputs, axis=1)
        return xp.maximum(maths.times(joined, weights[name]) + weights[f"{name}_bias"], 0)

    def around(values: Array) -> Array:
        """Sum, for each block, the values of all the groups that hold it."""
        opened, closed = maths.running(values), maths.running(pick(values, graph.by_end))
        return pick(opened, graph.opened) - pick(closed, graph.closed)

    def verdict(turn: int, blocks: Array) -> Array:
        return maths.times(blocks, weights["verdict"][turn][:, None])[:, 0] + weights["verdict_bias"][turn]

    named = maths.embed(weights["names"], names, count + len(graph.groups))
    worded = maths.embed(weights["words"], words, count)
    groups = layer("group", graph.groups, named[count:])
    blocks = layer("block", graph.blocks, named[:count], worded, around(groups) / 4)
    verdicts = [verdict(0, blocks)]
    sizes = xp.minimum(graph.sizes, 2000)[:, None] / 100
    say = xp.sqrt(sizes)
    for turn in range(1, ROUNDS + 1):
        content = sizes * (0.501 + 0.5 * xp.tanh(verdicts[-1] / 2))[:, None]
        sums = maths.running(xp.concatenate((say, sizes, content, blocks * say), axis=1))
        before = pick(sums, graph.starts)
        totals = pick(sums, graph.ends) - before
        held = xp.maximum(totals[:, :3], 0.001)
        on_page = pick(held[:, 2:], graph.group_pages)
        purity, share = held[:, 2:] / held[:, 1:2], held[:, 2:] / on_page
        near = layer(f"near{turn}", blocks)
        ahead = before[:, 2:3] - pick(before[:, 2:3], graph.group_pages)
        standing = purity, share, purity * share, ahead / on_page
        neighbours = [pick(near, each) for each in (graph.previous, graph.following, graph.headings)]
        opening = pick(near, graph.starts), pick(neighbours[0], graph.starts)
        groups = layer(f"group{turn}", groups, graph.groups, totals[:, 3:] / held[:, :1], *standing, *opening)
        context = pick(groups, graph.parents), around(groups) / 4, pick(groups, graph.block_pages)
        blocks = blocks + layer(f"block{turn}", blocks, *neighbours, *context)
        verdicts.append(verdict(turn, blocks))
    return verdicts


@attrs.frozen
class Network:
    """Trained weights, and the words that they know."""

    weights: dict[str, Floats]
    names: dict[bytes, int]
    words: dict[bytes, int]

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Build a network from the arrays of its file."""
        if (stamp := arrays.get("features_version")) != FEATURES_VERSION:
            raise ConfigError(
                f"network.npz was trained on version {stamp} of the reader's features, which are now at "
                f"version {FEATURES_VERSION}. Reinstall groundwire, or in a checkout train the reader again."
            )
        weights = {
            name: array.astype(np.float32) for name, array in arrays.items() if array.dtype.kind == "f"
        }
        names, words = (vocabulary(arrays[key].tobytes().split()) for key in ("known_names", "known_words"))
        return cls(weights, names, words)

    def chances(self, page: Features) -> Floats:
        """Return the probability that each block is main content."""
        names, words = bags_of(page, self.names, self.words)
        odds = forward(self.weights, graph_of(page), names, words, Maths())[-1]
        return np.asarray(0.5 + 0.5 * np.tanh(odds / 2), np.float32)


def vocabulary(words: list[bytes]) -> dict[bytes, int]:
    """Number words as `bags_of` expects."""
    return {word: index for index, word in enumerate([SEPARATOR, *words])}


@cache
def shipped_network() -> Network:
    """Load the network that comes with the package."""
    with (files("groundwire._reader.html") / "network.npz").open("rb") as file, np.load(file) as arrays:
        return Network.from_arrays(arrays)
