"""Fit the reader's network with JAX."""

from collections import Counter, defaultdict
from typing import NamedTuple

import attrs
import jax
import jax.numpy as jnp
import numpy as np
import optax

from groundwire._reader.html.features import SEPARATOR
from groundwire._reader.html.network import (
    FEATURES_VERSION,
    ROUNDS,
    Bag,
    Graph,
    Maths,
    bags_of,
    forward,
    graph_of,
    vocabulary,
)

# JAX compiles for one shape, so pages are packed into batches of these sizes, the last row of each spare.
BLOCKS, GROUPS, NAMES, WORDS, PAGES = 2048, 768, 14336, 4096, 32


@attrs.frozen
class Recipe:
    epochs: int = 60
    width: int = 32
    group_width: int = 24
    near_width: int = 8
    name_width: int = 8
    word_width: int = 4
    min_name_hosts: int = 30
    min_word_hosts: int = 40
    rate: float = 0.004
    decay: float = 0.1
    word_dropout: float = 0.4
    f1_weight: float = 4.0
    news_weight: float = 4.0
    mixed_weight: float = 0.7
    tolerance: float = 2.0
    noise: float = 0.35
    seed: int = 0


class Batch(NamedTuple):
    graph: Graph
    names: Bag
    words: Bag
    targets: np.ndarray
    weights: np.ndarray
    shares: np.ndarray
    pages: np.ndarray
    page_weights: np.ndarray


class JaxMaths(Maths):
    xp = jnp

    def times(self, rows, matrix):
        return rows @ matrix

    def running(self, rows):
        """Sum within chunks by a matrix product, which XLA does far faster than a long `cumsum`."""
        chunks = jnp.tril(jnp.ones((32, 32))) @ rows.reshape(-1, 32, rows.shape[1])
        before = jnp.tril(jnp.ones((len(chunks), len(chunks))), -1) @ chunks[:, -1]
        return jnp.pad((chunks + before[:, None]).reshape(rows.shape), ((1, 0), (0, 0)))

    def pick(self, rows, indices):
        return rows[indices]

    def embed(self, table, bag, owners):
        counts = jax.ops.segment_sum(jnp.ones(len(bag.words)), bag.owners, owners)
        return jax.ops.segment_sum(table[bag.words], bag.owners, owners) / jnp.sqrt(counts + 1)[:, None]


def fit(examples, recipe):
    """Return the arrays of a network's file."""
    rng = np.random.default_rng(recipe.seed)
    known_names = _common(examples, "names", recipe.min_name_hosts)
    known_words = _common(examples, "words", recipe.min_word_hosts)
    pages = _encode(examples, vocabulary(known_names), vocabulary(known_words), recipe)
    plan = [group for _ in range(recipe.epochs) for group in _pack(pages, rng)]
    schedule = optax.warmup_cosine_decay_schedule(
        0, recipe.rate, len(plan) // 20, len(plan), recipe.rate / 30
    )
    optimiser = optax.chain(optax.clip_by_global_norm(1), optax.adamw(schedule, weight_decay=recipe.decay))

    @jax.jit
    def step(weights, average, state, batch):
        updates, state = optimiser.update(jax.grad(_loss)(weights, batch, recipe), state, weights)
        weights = optax.apply_updates(weights, updates)
        return weights, optax.incremental_update(weights, average, min(1, 6 / len(plan))), state

    weights = average = _initial(examples[0].features, len(known_names), len(known_words), recipe, rng)
    state = optimiser.init(weights)
    for group in plan:
        weights, average, state = step(weights, average, state, _batch(group, recipe, rng))
    return {
        **{name: np.asarray(array, np.float16) for name, array in average.items()},
        "features_version": np.array(FEATURES_VERSION),
        "known_names": np.frombuffer(b" ".join(known_names), np.uint8),
        "known_words": np.frombuffer(b" ".join(known_words), np.uint8),
    }


def _common(examples, field, min_hosts):
    """Words that many sites use; rarer ones would teach the network to recognise sites."""
    by_host = defaultdict(set)
    for example in examples:
        by_host[example.host].update(getattr(example.features, field))
    hosts = Counter(word for words in by_host.values() for word in words)
    return sorted(word for word, count in hosts.items() if count >= min_hosts and word != SEPARATOR)


def _encode(examples, names, words, recipe):
    corpus_weights = {"wcxb": 1, "news": recipe.news_weight, "mixed": recipe.mixed_weight}
    pages_on = Counter(example.host for example in examples)
    pages = []
    for example in examples:
        page, weight = example.features, corpus_weights[example.corpus] / pages_on[example.host] ** 0.3
        named, worded = bags_of(page, names, words)
        labels = example.targets, example.weights * weight, example.shares
        pages.append(Batch(graph_of(page), named, worded, *labels, None, weight * example.shares.any()))
    return pages


def _pack(pages, rng):
    """Shuffle the pages into lists that each fill a batch."""
    limits = np.array([BLOCKS, GROUPS, NAMES, WORDS, PAGES])
    bins = []
    for index in rng.permutation(len(pages)):
        page = pages[index]
        size = np.array([*map(len, (page.targets, page.graph.groups, page.names.words, page.words.words)), 1])
        if (size >= limits).any():
            continue
        room = next((each for each in bins[-4:] if (each[0] + size < limits).all()), None)
        if room is None:
            bins.append(room := (np.zeros(5, int), []))
        room[0][:] += size
        room[1].append(page)
    return [group for _, group in bins]


def _join(arrays, size, fill=0):
    joined = np.concatenate(arrays)
    padded = np.full((size, *joined.shape[1:]), fill, np.float32 if joined.dtype.kind == "f" else np.int32)
    padded[: len(joined)] = joined
    return padded


def _batch(pages, recipe, rng):
    columns = defaultdict(list)
    blocks = groups = 0
    for number, page in enumerate(pages):
        count = len(page.targets)
        for name, array in page.graph._asdict().items():
            points_at_blocks = name in ("starts", "ends", "previous", "following", "headings")
            columns[name].append(
                array + (0 if array.dtype.kind == "f" else blocks if points_at_blocks else groups)
            )
        for name in ("blocks", "groups"):  # one shift for the whole page, as between one site and the next
            columns[name][-1] += rng.normal(0, recipe.noise, columns[name][-1].shape[1])
        for name, bag in (("names", page.names), ("words", page.words)):
            # Hiding a word from a whole page, or all words, stands in for other sites and languages.
            dropout = 1 if name == "words" and rng.random() < 0.15 else recipe.word_dropout
            kept = (rng.random(bag.words.max(initial=0) + 1) >= dropout)[bag.words]
            owners = bag.owners[kept]
            columns[name].append(bag.words[kept])
            columns[f"{name}_owners"].append(
                owners + np.where(owners < count, blocks, BLOCKS + groups - count)
            )
        columns["pages"].append(np.full(count, number))
        blocks, groups = blocks + count, groups + len(page.graph.groups)
    per_group = ("groups", "starts", "ends", "by_end", "group_pages")
    return Batch(
        Graph(*(_join(columns[name], GROUPS if name in per_group else BLOCKS) for name in Graph._fields)),
        Bag(_join(columns["names"], NAMES), _join(columns["names_owners"], NAMES, BLOCKS - 1)),
        Bag(_join(columns["words"], WORDS), _join(columns["words_owners"], WORDS, BLOCKS - 1)),
        *(
            _join([getattr(page, name) for page in pages], BLOCKS)
            for name in ("targets", "weights", "shares")
        ),
        _join(columns["pages"], BLOCKS, PAGES - 1),
        _join([[float(page.page_weights) for page in pages]], PAGES),
    )


def _loss(weights, batch, recipe):
    """Cross-entropy of every round's verdict, plus a smooth stand-in for each page's F1."""
    *early, last = forward(weights, batch.graph, batch.names, batch.words, JaxMaths())
    entropy = optax.sigmoid_binary_cross_entropy
    by_block = entropy(last, batch.targets) + 0.25 * sum(entropy(odds, batch.targets) for odds in early)
    kept = jax.nn.sigmoid(last) * batch.shares
    hits, found = (jax.ops.segment_sum(each, batch.pages, PAGES) for each in (kept * batch.targets, kept))
    by_page = 1 - 2 * hits / (found + 1)
    # A page that stays far off is usually mislabelled, so its loss grows ever more slowly.
    surprise = jax.ops.segment_sum(by_block * batch.weights, batch.pages, PAGES)
    scale = recipe.tolerance * jnp.where(batch.page_weights > 0, batch.page_weights, 3)
    return (scale @ jnp.log1p(surprise / scale) + recipe.f1_weight * by_page @ batch.page_weights) / 10


def _initial(page, names, words, recipe, rng):
    width, group, near = recipe.width, recipe.group_width, recipe.near_width
    block_measures, group_measures = page.blocks.shape[1], page.groups.shape[1]
    shapes = {
        "group": (group_measures + recipe.name_width, group),
        "block": (block_measures + recipe.name_width + recipe.word_width + group, width),
    }
    for turn in range(1, ROUNDS + 1):
        shapes[f"group{turn}"] = (group + group_measures + width + 4 + 2 * near, group)
        shapes[f"near{turn}"] = (width, near)
        shapes[f"block{turn}"] = (width + 3 * near + 3 * group, width)
    weights = {name: rng.normal(0, shape[0] ** -0.5, shape) for name, shape in shapes.items()}
    weights |= {f"{name}_bias": np.full(shape[1], 0.05) for name, shape in shapes.items()}
    weights["names"] = rng.normal(0, 0.03, (names + 1, recipe.name_width))
    weights["words"] = rng.normal(0, 0.03, (words + 1, recipe.word_width))
    weights["verdict"] = rng.normal(0, 0.1, (ROUNDS + 1, width))
    weights["verdict_bias"] = np.zeros(ROUNDS + 1)
    return {name: jnp.asarray(array, jnp.float32) for name, array in weights.items()}
