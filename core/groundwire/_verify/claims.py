"""Whether a text bears out a claim, judged by their words alone."""

import math
from collections.abc import Sequence

import attrs
import numpy as np

from groundwire._base.clean import strip_invisible
from groundwire._text.matching import Floats, Matches, match
from groundwire._text.ranking import relevance
from groundwire._text.units import Unit, split_units
from groundwire._text.words import fold, unspaced_runs
from groundwire._types.options import string
from groundwire._verify.entries import absent_identifiers, part_about
from groundwire._verify.facts import Token, missing_facts, says_the_opposite, tokens
from groundwire._verify.lexicon import FUNCTION_WORDS
from groundwire._verify.order import negates_a_phrase, swapped_names

# A logistic regression. `python -m tests.training.evidence DATA` prints these.
WEIGHTS = {
    "bias": -2.21,
    "in_text": 1.51,
    "in_best_3": 1.62,
    "in_best_5": 0.8,
}

_LONGEST = 500
_EVIDENCE_UNITS = 6


@attrs.frozen(kw_only=True)
class ClaimCheck:
    """A heuristic's view of one claim. It compares words and figures, and does not understand them."""

    supported: bool

    score: float
    """From 0 to 1; the claim counts as supported from 0.5."""

    passage: str
    """The part of the text that bears on the claim most; empty if they share no word."""

    missing: tuple[str, ...] = ()
    """The claim's numbers, dates and names that the text lacks or gives otherwise."""

    negated: bool = False
    """One of the claim and the passage denies what the other says."""

    def __bool__(self) -> bool:
        return self.supported


@attrs.frozen(kw_only=True)
class Findings:
    """What a comparison found, before it is weighed."""

    passage: str
    missing: tuple[str, ...]
    negated: bool
    features: dict[str, float]


def check_claim(claim: str, text: str) -> ClaimCheck:
    """Estimate whether the text supports the whole claim. One wrong number, date or name means no."""
    claim, text = strip_invisible(string("claim", claim)), strip_invisible(string("text", text))
    units = sentences_of(text)
    parts = (
        [claim] if len(claim) <= _LONGEST else [claim[u.start : u.end] for u in split_units(claim, _LONGEST)]
    )
    checks = [weigh(compare(part, text, units)) for part in parts or [""]]
    missing = tuple(dict.fromkeys(fact for check in checks for fact in check.missing))
    return attrs.evolve(min(checks, key=lambda check: check.score), missing=missing)


def sentences_of(text: str) -> list[Unit]:
    """Split even short lines, so that a figure is tied to its own sentence."""
    return split_units(text, _LONGEST, whole_line=0)


def weigh(findings: Findings) -> ClaimCheck:
    """Turn findings into a score."""
    score = 1 / (1 + math.exp(-sum(WEIGHTS[name] * value for name, value in findings.features.items())))
    if not findings.passage:
        score = 0.0
    elif findings.missing or findings.negated:
        score /= 4
    return ClaimCheck(
        supported=score >= 0.5,
        score=round(score, 3),
        passage=findings.passage,
        missing=findings.missing,
        negated=findings.negated,
    )


def compare(claim: str, text: str, units: Sequence[Unit]) -> Findings:
    """Find the units that bear on the claim, and what of the claim they and the whole text hold."""
    claimed, whole = tokens(claim), text
    if any(token.figure for token in claimed) and (text := part_about(claim, whole)) is not whole:
        units = sentences_of(text)
    matches = match(text, units, claim, most_words=_LONGEST)
    if not matches.found:
        return Findings(
            passage="", missing=tuple(missing_facts(claimed, [[]], whole)), negated=False, features={}
        )
    order = np.argsort(-relevance(text, units, matches), kind="stable")[:_EVIDENCE_UNITS]
    weights = _weights(matches, claimed)
    sentences = {
        sentence: tokens(sentence) for sentence in (_sentence(text, units[index]) for index in order)
    }
    # The ranking also favours context; a claim's own sentence is the one that holds most of it.
    # Whole numbers add up alike in any order, so a tie falls the same way in every process.
    worth = {
        token.key: 1 if token.figure or token.written.lower() in FUNCTION_WORDS else 10 for token in claimed
    }
    best = max(
        sentences, key=lambda sentence: sum(worth.get(key, 0) for key in {t.key for t in sentences[sentence]})
    )
    evidence = [sentences.pop(best), *sentences.values()]
    figures = sum(token.figure is not None for token in claimed)
    total = float(weights.sum()) + figures or 1.0
    places = {
        "in_text": matches.whole,
        "in_best_3": matches.whole[:, order[:3]],
        "in_best_5": matches.whole[:, order[:5]],
    }
    shares = {
        name: (float(np.sum(weights * _held(matches, held.max(axis=1)))) + figures) / total
        for name, held in places.items()
    }
    missing = missing_facts(claimed, evidence, whole) or swapped_names(claimed, evidence)
    return Findings(
        passage=best,
        missing=(*absent_identifiers(claim, whole), *missing),
        negated=says_the_opposite(claimed, evidence[0]) or negates_a_phrase(claimed, evidence),
        features={"bias": 1.0, **shares},
    )


def _sentence(text: str, unit: Unit) -> str:
    """Return a unit's text. A table's row says little without the header."""
    return unit.opening * (unit.kind == "row") + text[unit.start : unit.end]


def _weights(matches: Matches, claimed: Sequence[Token]) -> Floats:
    """Return how much of the claim each word is. Figures are left out, as they are compared by value."""
    spelt = set(fold(" ".join(token.written for token in claimed if token.figure)).split())
    return np.array(
        [
            0.0 if word.text in FUNCTION_WORDS or word.text in spelt else 0.5 if _is_gram(word.text) else 1.0
            for word in matches.words
        ]
    )


def _held(matches: Matches, held: Floats) -> Floats:
    """Count a pair of characters that only spans two words as held where its neighbours are."""
    padded = np.pad(held, 1, mode="edge")
    is_gram = np.array([_is_gram(word.text) for word in matches.words])
    bridged: Floats = np.maximum(held, is_gram * (padded[:-2] + padded[2:]) / 2)
    return bridged


def _is_gram(word: str) -> bool:
    return not word.isascii() and unspaced_runs().match(word) is not None
