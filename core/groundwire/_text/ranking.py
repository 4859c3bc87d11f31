"""How likely each unit of a text is to hold evidence for a query."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from groundwire._text.matching import Floats, Matches, rarity
from groundwire._text.units import Unit

# A logistic regression. `python -m tests.training.evidence DATA` prints these.
WEIGHTS = {
    "bias": -4.97,
    "match": 1.93,
    "density": 0.9,
    "best_for_a_word": 3.65,
    "adds_to_the_best": 0.75,
    "with_neighbours": 2.18,
    "near_matches": 0.45,
    "region": 1.79,
    "position": -0.47,
    "length": -0.33,
}

# This weight is not fitted, as in the labelled data paragraphs only tell one set from the other.
_PARAGRAPH = 2.0

_TINY = 1e-9
_FAR = 20_000


def relevance(text: str, units: Sequence[Unit], matches: Matches, origins: Sequence[int] = (0,)) -> Floats:
    """Return each unit's log-odds of holding evidence. A text of several pages gives where each begins."""
    held = weighted(matches)
    odds = _PARAGRAPH * _paragraph_scores(text, units, held) ** 2
    for name, values in features(units, matches, held, origins).items():
        odds += WEIGHTS[name] * values
    # A heading names what its section is about, so what follows it need not repeat the words.
    headings = np.array([unit.heading for unit in units])
    inherited = odds[headings] - 1 - 0.4 * (np.arange(len(units)) - headings)
    return np.where(headings >= 0, np.maximum(odds, inherited), odds)


def features(
    units: Sequence[Unit], matches: Matches, held: Floats, origins: Sequence[int] = (0,)
) -> dict[str, Floats]:
    """Describe each unit by where the query's words fall in it and around it. No language is assumed."""
    starts = np.array([unit.start for unit in units])
    lengths = np.array([unit.end for unit in units]) - starts
    starts -= np.take(origins, np.searchsorted(origins, starts, side="right") - 1)
    own = held.sum(axis=0)
    score = _relative(own / (0.7 + 0.3 * lengths / np.average(lengths, weights=lengths)))

    holders = matches.whole * score
    leads = holders / (holders.max(axis=1, keepdims=True) + _TINY)

    around = held[:, [unit.heading if unit.heading >= 0 else index for index, unit in enumerate(units)]]
    np.maximum(around[:, 1:], held[:, :-1], out=around[:, 1:])
    np.maximum(around[:, :-1], held[:, 1:], out=around[:, :-1])

    return {
        "bias": np.ones(len(units)),
        "match": np.sqrt(score),
        "density": _relative(own / (lengths + 30)),
        "best_for_a_word": (held * leads * leads * leads).sum(axis=0) / (held.max(axis=1).sum() + _TINY),
        "adds_to_the_best": _relative(np.maximum(held - held[:, [score.argmax()]], 0).sum(axis=0)),
        "with_neighbours": _relative(np.maximum(held, 0.7 * around).sum(axis=0)),
        "near_matches": _spread(score * score, 3),
        "region": _spread(score * score, 10),
        "position": np.log1p(np.minimum(starts, _FAR) / 200),
        "length": np.log(lengths),
    }


def _paragraph_scores(text: str, units: Sequence[Unit], held: Floats) -> Floats:
    """Return how well each unit's paragraph matches. Code belongs to the paragraph that introduces it."""
    opens = np.array(
        [True, *("\n" in text[a.end : b.start] and b.kind != "code" for a, b in pairwise(units))]
    )
    scores = np.maximum.reduceat(held, np.flatnonzero(opens), axis=1).sum(axis=0)
    return _relative(scores[opens.cumsum() - 1])


def weighted(matches: Matches) -> Floats:
    """Return what each word is worth in each unit. Short words say less, except numbers and Chinese."""
    sizes = [1 if w.text >= "\u0e00" or w.text.isdigit() else min(len(w.text), 6) / 6 for w in matches.words]
    rare = rarity(matches.whole.sum(axis=1, keepdims=True), matches.whole.shape[1])
    worth: Floats = (matches.whole * rare + matches.partial) * np.array(sizes)[:, None]
    return worth


def _relative(values: Floats) -> Floats:
    return values / (float(values.max()) + _TINY)


def _spread(values: Floats, width: int) -> Floats:
    reach = 3 * width
    kernel = np.exp(-np.abs(np.arange(-reach, reach + 1)) / width)
    return _relative(np.convolve(values, kernel)[reach:-reach])
