"""How likely each unit of a text is to hold evidence for a query."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from groundwire.text.matching import Floats, Matches, rarity
from groundwire.text.units import Unit

# A logistic regression. `python -m tests.benchmarks.evidence_fit DATA` prints these.
WEIGHTS = {
    "bias": -5.2,
    "match": 2.26,
    "density": 0.83,
    "best_for_a_word": 4.29,
    "adds_to_the_best": 0.71,
    "with_neighbours": 2.29,
    "near_matches": 0.76,
    "region": 1.6,
    "paragraph": -0.83,
    "position": -0.46,
    "length": -0.3,
}

_TINY = 1e-9
_FAR = 20_000


def relevance(text: str, units: Sequence[Unit], matches: Matches) -> Floats:
    """Return each unit's log-odds of holding evidence."""
    odds = np.zeros(len(units))
    for name, values in features(text, units, matches).items():
        odds += WEIGHTS[name] * values
    # A heading names what its section is about, so what follows it need not repeat the words.
    headings = np.array([unit.heading for unit in units])
    inherited = odds[headings] - 1 - 0.4 * (np.arange(len(units)) - headings)
    return np.where(headings >= 0, np.maximum(odds, inherited), odds)


def features(text: str, units: Sequence[Unit], matches: Matches) -> dict[str, Floats]:
    """Describe each unit by where the query's words fall in it and around it. No language is assumed."""
    starts = np.array([unit.start for unit in units])
    lengths = np.array([unit.end for unit in units]) - starts
    held = _weighted(matches)
    own = held.sum(axis=0)
    score = _relative(own / (0.7 + 0.3 * lengths / np.average(lengths, weights=lengths)))

    holders = matches.whole * score
    leads = holders / (holders.max(axis=1, keepdims=True) + _TINY)

    around = held[:, [unit.heading if unit.heading >= 0 else index for index, unit in enumerate(units)]]
    np.maximum(around[:, 1:], held[:, :-1], out=around[:, 1:])
    np.maximum(around[:, :-1], held[:, 1:], out=around[:, :-1])

    opens = np.array(
        [True, *("\n" in text[a.end : b.start] and b.kind != "code" for a, b in pairwise(units))]
    )
    paragraphs = _relative(np.maximum.reduceat(held, np.flatnonzero(opens), axis=1).sum(axis=0))
    return {
        "bias": np.ones(len(units)),
        "match": np.sqrt(score),
        "density": _relative(own / (lengths + 30)),
        "best_for_a_word": (held * leads * leads * leads).sum(axis=0) / (held.max(axis=1).sum() + _TINY),
        "adds_to_the_best": _relative(np.maximum(held - held[:, [score.argmax()]], 0).sum(axis=0)),
        "with_neighbours": _relative(np.maximum(held, 0.7 * around).sum(axis=0)),
        "near_matches": _spread(score * score, 3),
        "region": _spread(score * score, 10),
        "paragraph": paragraphs[opens.cumsum() - 1] ** 2,
        "position": np.log1p(np.minimum(starts, _FAR) / 200),
        "length": np.log(lengths),
    }


def _weighted(matches: Matches) -> Floats:
    """Return what each word is worth in each unit. Short words say less, unless they are numbers or Chinese."""
    sizes = [1 if w.text >= "\u0e00" or w.text.isdigit() else min(len(w.text), 6) / 6 for w in matches.words]
    rare = rarity(matches.whole.sum(axis=1, keepdims=True), matches.whole.shape[1])
    return (matches.whole * rare + matches.partial) * np.array(sizes)[:, None]


def _relative(values: Floats) -> Floats:
    return values / (float(values.max()) + _TINY)


def _spread(values: Floats, width: int) -> Floats:
    reach = 3 * width
    kernel = np.exp(-np.abs(np.arange(-reach, reach + 1)) / width)
    return _relative(np.convolve(values, kernel)[reach:-reach])
