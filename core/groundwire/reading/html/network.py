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

from groundwire.reading.html.blocks import Indices
from groundwire.reading.html.features import SEPARATOR, Features, Floats

Array = Any
"""A NumPy or a JAX array."""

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


def bag_of(words: list[bytes], vocabulary: Mapping[bytes, int], owners: Indices) -> Bag:
    """Look up words. A vocabulary numbers its words from 1, and gives the separator 0."""
    found = np.fromiter(map(vocabulary.get, words, repeat(-1)), np.intp, len(words))
    known = found > 0
    return Bag(found[known], owners[(found == 0).cumsum()[known]])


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
        rows.cumsum(axis=0, out=sums[1:])
        return sums

    def embed(self, table: Array, bag: Bag, owners: int) -> Array:
        """Sum each owner's word vectors, and divide by the root of their number."""
        counts = np.bincount(bag.owners, minlength=owners)
        sums = self.running(table.take(bag.words[bag.owners.argsort(kind="stable")], axis=0))
        ends = counts.cumsum()
        return (sums[ends] - sums[ends - counts]) / np.sqrt(counts + 1, dtype=np.float32)[:, None]


def forward(weights: Mapping[str, Array], graph: Graph, names: Bag, words: Bag, maths: Maths) -> list[Array]:
    """Return each block's log-odds of being content, before the first round and after each."""
    xp, count = maths.xp, len(graph.blocks)

    def layer(name: str, *inputs: Array) -> Array:
        joined = xp.concatenate(inputs, axis=1)
        return xp.maximum(maths.times(joined, weights[name]) + weights[f"{name}_bias"], 0)

    def around(values: Array) -> Array:
        """Sum, for each block, the values of all the groups that hold it."""
        return maths.running(values)[graph.opened] - maths.running(values[graph.by_end])[graph.closed]

    def verdict(turn: int, blocks: Array) -> Array:
        return (blocks * weights["verdict"][turn]).sum(axis=1) + weights["verdict_bias"][turn]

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
        totals = sums[graph.ends] - sums[graph.starts]
        held = xp.maximum(totals[:, :3], 0.001)
        purity, share = held[:, 2:] / held[:, 1:2], held[:, 2:] / held[graph.group_pages, 2:]
        near = layer(f"near{turn}", blocks)
        ahead = sums[graph.starts, 2:3] - sums[graph.starts[graph.group_pages], 2:3]
        standing = purity, share, purity * share, ahead / held[graph.group_pages, 2:]
        opening = near[graph.starts], near[graph.previous[graph.starts]]
        groups = layer(f"group{turn}", groups, graph.groups, totals[:, 3:] / held[:, :1], *standing, *opening)
        context = groups[graph.parents], around(groups) / 4, groups[graph.block_pages]
        blocks = blocks + layer(
            f"block{turn}",
            blocks,
            near[graph.previous],
            near[graph.following],
            near[graph.headings],
            *context,
        )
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
        weights = {
            name: array.astype(np.float32) for name, array in arrays.items() if array.dtype.kind == "f"
        }
        names, words = (vocabulary(arrays[key].tobytes().split()) for key in ("known_names", "known_words"))
        return cls(weights, names, words)

    def chances(self, page: Features) -> Floats:
        """Return the probability that each block is main content."""
        names = bag_of(page.names, self.names, page.name_owners)
        words = bag_of(page.words, self.words, np.arange(len(page.blocks)))
        odds = forward(self.weights, graph_of(page), names, words, Maths())[-1]
        return np.asarray(0.5 + 0.5 * np.tanh(odds / 2), np.float32)


def vocabulary(words: list[bytes]) -> dict[bytes, int]:
    """Number words as `bag_of` expects."""
    return {word: index for index, word in enumerate([SEPARATOR, *words])}


@cache
def shipped_network() -> Network:
    """Load the network that comes with the package."""
    with (files("groundwire.reading.html") / "network.npz").open("rb") as file, np.load(file) as arrays:
        return Network.from_arrays(arrays)
