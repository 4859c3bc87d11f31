"""Order the files that hold a query's terms.

SQLite's BM25 only chooses the candidates. It gives no weight to a term that half of the files hold, which
in a small folder is most of them, and it cannot tell whether the terms stand together.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import pairwise

import attrs

from groundwire.plugin import terms
from groundwire_plugins.providers.folder.parts import Part, whole_words

# Rarity discounts these in a large folder. In a small one "how" may be as rare as the subject.
_ASKING_WORDS = frozenset(
    terms(
        "a an the of to in on at for and or is are was be do does did can i my me we you it this that with "
        "what which who when where why how should about 什么 怎么 怎样 如何 为何 哪 的 是 吗 呢 了"
    )
)
_MOST_TERMS = 64
_TITLE = 1.0
_NEARNESS = 0.7
_PHRASE = 0.3
_SIDE = 0.2


@attrs.frozen
class QueryTerms:
    """The terms of a query."""

    sequence: list[str]

    weights: dict[str, float]
    """A whole word repeats its stem, and a Han character is often only part of a word, so they count less."""

    @classmethod
    def parse(cls, text: str) -> "QueryTerms":
        sequence = terms(text)
        telling = [term for term in sequence if term not in _ASKING_WORDS] or sequence
        weights = {term: 0.3 if _is_character(term) else 1.0 for term in telling[:_MOST_TERMS]}
        return cls(sequence[:_MOST_TERMS], dict.fromkeys(whole_words(text)[:_MOST_TERMS], 0.4) | weights)


@attrs.frozen
class Match:
    """A file that answers, and the part of its text in which the terms stand closest."""

    score: float
    name: str
    title: str
    published_at: datetime | None
    text: str


def rank(
    query: QueryTerms,
    candidates: Iterable[tuple[str, int, Iterable[Part]]],
    holders: Mapping[str, int],
    files: int,
    mean_length: float,
) -> list[Match]:
    """Return the candidates that answer, best first. `holders` says how many of all `files` hold each term.

    A candidate is a file's name, the length of its main terms, and its parts that hold any of the query's.
    """
    weights = {
        f" {term} ": query.weights[term] * math.log(1 + (files - held + 0.5) / (held + 0.5))
        for term, held in holders.items()
    }
    phrases = {
        f" {first} {second} ": _PHRASE * (weights.get(f" {first} ", 0) + weights.get(f" {second} ", 0))
        for first, second in pairwise(query.sequence)
    }
    matches, marks = [], weights | phrases
    for name, length, parts in candidates:
        in_main: dict[str, int] = defaultdict(int)
        in_side, closeness, text = set(), -1.0, ""
        for part in parts:
            everything = part.title_terms + part.main_terms + part.side_terms
            held = {mark: weight for mark, weight in marks.items() if mark in everything}
            for term in held:
                if term in weights:
                    in_main[term] += part.main_terms.count(term)
                    if term in part.side_terms:
                        in_side.add(term)
            for lines, worth, shown in (part.main_terms, 1, part.main), (part.side_terms, _SIDE, part.side):
                for line in lines.splitlines():
                    if (score := worth * sum(held[mark] for mark in held if mark in line)) > closeness:
                        closeness, text = score, shown
        if _is_chance(query, [term.strip() for term in in_main]):
            continue
        damping = 1.2 * (0.25 + 0.75 * length / max(mean_length, 1))
        score = _NEARNESS * closeness
        score += _TITLE * sum(weight for mark, weight in marks.items() if mark in part.title_terms)
        for term, times in in_main.items():
            count = times + (term in part.title_terms) + _SIDE * (term in in_side)
            score += weights[term] * count * 2.2 / (count + damping)
        matches.append(Match(score, name, part.title, part.published_at, text))
    return sorted(matches, key=lambda match: (-match.score, match.name))


def _is_chance(query: QueryTerms, held: Sequence[str]) -> bool:
    """Say whether all that matches is a few characters out of longer words."""
    characters = sum(map(_is_character, query.weights))
    return all(map(_is_character, held)) and len(held) <= characters // 2 and characters > 2


def _is_character(term: str) -> bool:
    return len(term) == 1 and term >= "\u3400"
