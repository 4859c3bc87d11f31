"""Claims that are made of a source's own words, and say something else by their order or by a "not"."""

from collections.abc import Iterator, Sequence
from itertools import combinations, groupby
from typing import NamedTuple

from groundwire._verify.facts import Token
from groundwire._verify.lexicon import (
    CONTRACTED,
    FILLERS,
    FUNCTION_WORDS,
    JOINERS,
    MUTUAL,
    NEGATIONS,
    WEAK_NEGATIONS,
)

_MOST_NAMES = 16
_PHRASE = 6
"""The words that two sentences must share around a negation."""

Sentence = Sequence[Token]


class _Link(NamedTuple):
    """Two names and the words between them. A passive is turned round."""

    first: Sentence
    words: list[str]
    second: Sentence
    is_mutual: bool


def swapped_names(claim: Sentence, evidence: Sequence[Sentence]) -> list[str]:
    """Return two names that the evidence links by the same words, but only the other way round."""
    mine = [link for link in _links(claim) if not link.is_mutual]
    theirs = [link for sentence in evidence for link in _links(sentence)] if mine else []
    for link in mine:
        alike = [other for other in theirs if _says_the_same(link.words, other.words)]
        ways = {_way(link, other) for other in alike}
        if -1 in ways and 1 not in ways:
            return [" ".join(token.written for token in name) for name in (link.first, link.second)]
    return []


def _links(sentence: Sentence) -> Iterator[_Link]:
    tokens = [
        token._replace(is_name=True) if at and token.written.istitle() else token  # As in "Los Angeles".
        for at, token in enumerate(sentence)
        if token.written.lower() not in FILLERS
    ]
    words = [token.written.lower() for token in tokens]
    runs = (
        list(run) for is_name, run in groupby(range(len(tokens)), lambda at: tokens[at].is_name) if is_name
    )
    names = [slice(run[0], run[-1] + 1) for run in runs][:_MOST_NAMES]
    for one, two in combinations(names, 2):
        between = words[one.stop : two.start]
        is_list = all(
            token.is_name or token.written.lower() in JOINERS for token in tokens[one.stop : two.start]
        )
        is_mutual = is_list or _is_parallel(words[: one.start], between, words[two.stop :])
        is_mutual |= len(between) < 6 and not MUTUAL.isdisjoint(between)
        if between[1:] and between[-1] == "by":
            yield _Link(tokens[two], between[:-1], tokens[one], is_mutual)
        else:
            yield _Link(tokens[one], between, tokens[two], is_mutual)


def _is_parallel(before: list[str], between: list[str], after: list[str]) -> bool:
    """Whether both names have the same words around them, as in "from Oslo by sea and from Bern by sea"."""
    before, between, after = (
        [word for word in part if word not in JOINERS] for part in (before, between, after)
    )
    return any(
        between[:cut] == after[:cut] and between[cut:] == before[len(before) - len(between) + cut :]
        for cut in range(min(len(between), len(after)) + 1)
    )


def _says_the_same(mine: list[str], theirs: list[str]) -> bool:
    """The claim may leave out an aside. The last word gives the second name its role."""
    if mine[-1] != theirs[-1]:
        return False
    rest = iter(theirs)
    is_part = len(theirs) < len(mine) + 8 and all(word in rest for word in mine)
    return mine == theirs or (is_part and not FUNCTION_WORDS.issuperset(mine))


def _way(mine: _Link, theirs: _Link) -> int:
    """Return 1 if the names stand in the same order, -1 if in the other, and 0 if they are other names."""
    a, b, x, y = (
        {token.key for token in name} for link in (mine, theirs) for name in (link.first, link.second)
    )
    a, b = a - b, b - a  # A shared title tells nobody apart.
    return bool(a & x and b & y) - bool(a & y and b & x)


def negates_a_phrase(claim: Sentence, evidence: Sequence[Sentence]) -> bool:
    """Say whether a phrase that both have is negated on one side, and clearly not on the other."""
    mine, theirs = _phrases([claim]), _phrases(evidence)
    return any(
        (mine[phrase], theirs[phrase]) in (({True}, {False}), ({False}, {True}))
        for phrase in mine.keys() & theirs.keys()
    )


def _phrases(sentences: Sequence[Sentence]) -> dict[tuple[str, ...], set[bool | None]]:
    """Return whether each phrase is negated. None is for doubt, as in "no trace was found"."""
    found: dict[tuple[str, ...], set[bool | None]] = {}
    for sentence in sentences:
        keys, negated, doubted = list[str](), set[int](), set[int]()
        words = [token.written.lower() for token in sentence]
        for token, last, word, following in zip(
            sentence, ["", *words], words, [*words[1:], ""], strict=False
        ):
            is_idiom = following in ("only", "just", "until") or last == "or"
            if not is_idiom and (word in ("not", "never", "cannot") or (word == "t" and last in CONTRACTED)):
                keys += ["can"] * (word == "cannot")
                negated.add(len(keys))
            elif following == "t" and word in CONTRACTED:
                keys += CONTRACTED[word].split()
            elif word not in ("do", "does", "did"):
                keys.append(word if token.figure or word in FUNCTION_WORDS else token.key)
            if word in NEGATIONS or word in WEAK_NEGATIONS or word == "t":
                doubted.update(range(len(keys), len(keys) + _PHRASE))
            elif word in ("and", "but", "because"):  # A new clause.
                doubted.difference_update(range(len(keys) - 1, len(keys) + _PHRASE))
        for at in range(len(keys) - _PHRASE + 1):
            if not FUNCTION_WORDS.issuperset(phrase := tuple(keys[at : at + _PHRASE])):
                is_negated = not negated.isdisjoint(range(at + 1, at + _PHRASE))
                found.setdefault(phrase, set()).add(is_negated or (None if at in doubted else False))
    return found
