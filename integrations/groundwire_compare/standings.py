"""What the figures of models and of providers share: the questions that count, and who is really ahead."""

from collections.abc import Iterator, Mapping
from math import comb

from groundwire.integration import counted
from groundwire_compare.scoring import sign_test

_CHANCE = 0.05


def in_common(done: Mapping[str, set[str]]) -> tuple[list[str], set[str]]:
    """Return who is compared, and the questions that they all got through.

    So none gains by failing the hard ones, and one that hardly works does not shrink the others' sample.
    """
    most = max(map(len, done.values()), default=0)
    working = [name for name in done if 2 * len(done[name]) > most]
    common = set.intersection(*(done[name] for name in working)) if working else set()
    return working if common else [], common


def verdicts(marks: Mapping[str, Mapping[str, bool | None]]) -> Iterator[str]:
    """Set the best against each other one, by the questions on which they differ."""
    found = {name: {question for question, mark in each.items() if mark} for name, each in marks.items()}
    best = max(found, key=lambda name: len(found[name]), default="")
    if not (total := sum(mark is not None for mark in marks.get(best, {}).values())):
        return
    behind, level = list[str](), list[str]()
    for other in (name for name in found if name != best):
        wins, losses = len(found[best] - found[other]), len(found[other] - found[best])
        # The best was picked after the fact, so any pair could have been this one.
        chance = min(1.0, sign_test(wins, losses) * comb(len(found), 2))
        p = "p < 0.001" if chance < 0.001 else f"p = {chance:.2g}"
        (behind if chance < _CHANCE else level).append(f"{other} ({counted(wins, 'win')} to {losses:,}, {p})")
    sample = counted(total, "question")
    if behind:
        yield f"Over {sample}, {best} is ahead of {' and of '.join(behind)}, which is unlikely to be chance."
    if level:
        yield f"A sample of {sample} does not tell {best} from {' or from '.join(level)}."
