"""The figures of providers, from searches with no model."""

from collections.abc import Iterator, Mapping, Sequence
from math import ceil
from statistics import fmean, median

import attrs

from groundwire.integration import counted, dollars, duration
from groundwire_compare.scoring import Score
from groundwire_compare.standings import in_common, verdicts
from groundwire_compare.trials import SearchTrial, trial_name

_FEWEST_FOR_P95 = 20


@attrs.frozen(kw_only=True)
class ProviderSummary:
    """How one provider did, with or without `read`."""

    name: str
    provider: str
    read: bool
    searched: int
    failed: int
    not_asked: int

    comparable: bool
    """The figures below are over the questions that the providers have in common, and not over its own."""

    score: Score | None
    """How often the expected answer was in what it showed."""

    empty: int
    """Searches that worked and had no hit. They count as misses."""

    chars: float | None
    usd_per_thousand: float | None
    median_seconds: float | None

    p95_seconds: float | None
    """None for fewer than 20 searches."""

    def spelled(self) -> dict[str, str]:
        """Write the cost, the times and the size for a person, under their headings."""
        return {
            "Cost per 1,000": "–" if self.usd_per_thousand is None else dollars(self.usd_per_thousand),
            "Median time": duration(self.median_seconds) or "–",
            "95% within": duration(self.p95_seconds) or "–",
            "Characters": "–" if self.chars is None else f"{self.chars:,.0f}",
        }


def providers_report(
    questions: Sequence[str], providers: Sequence[str], trials: Mapping[tuple[str, str], SearchTrial]
) -> tuple[list[ProviderSummary], list[str]]:
    """Return the figures, and the sentences that say what they are worth."""
    ways = {trial_name(each, read): (each, read) for read in (False, True) for each in providers}
    made = {name: [trials[q, name] for q in questions if (q, name) in trials] for name in ways}
    compared, common = in_common({name: {t.question for t in made[name] if not t.error} for name in ways})
    summaries, notes = [], list[str]()
    for read in (False, True):
        names = [name for name in compared if ways[name][1] == read]
        notes += verdicts({n: {q: trials[q, n].found for q in common} for n in names})
    if 0 < len(common) < len(questions):
        who = "every provider" if len(compared) == len(ways) else " and ".join(compared)
        notes.append(
            f"Figures are over the {len(common):,} of {len(questions):,} questions that worked for {who}."
        )
    for name, (provider, read) in ways.items():
        worked = [trial for trial in made[name] if not trial.error]
        counting = [trial for trial in worked if trial.question in common or name not in compared]
        times = sorted(trial.seconds for trial in counting if trial.seconds is not None)
        summaries.append(
            ProviderSummary(
                name=name,
                provider=provider,
                read=read,
                searched=len(worked),
                failed=len(made[name]) - len(worked),
                not_asked=len(questions) - len(made[name]),
                comparable=name in compared,
                score=Score.over(trial.found for trial in counting),
                empty=sum(not trial.hits for trial in counting),
                chars=fmean(trial.chars for trial in counting) if counting else None,
                usd_per_thousand=1000 * fmean(trial.usd for trial in counting) if counting else None,
                median_seconds=median(times) if times else None,
                p95_seconds=times[ceil(0.95 * len(times)) - 1] if len(times) >= _FEWEST_FOR_P95 else None,
            )
        )
        notes += _caveats(summaries[-1], made[name])
    return summaries, notes


def _caveats(summary: ProviderSummary, made: Sequence[SearchTrial]) -> Iterator[str]:
    name = summary.name
    if failures := [trial for trial in made if trial.error]:
        strict = summary.score and Score.over(trial.mark for trial in made)
        cost = f"; with those as misses, it showed the answer in {strict.share:.0%}" if strict else ""
        last = max(failures, key=lambda trial: trial.finished_at)
        yield f"{name} failed {len(failures):,} of {counted(len(made), 'question')}{cost}. Last: {last.error}"
    if summary.searched and not summary.comparable:
        own = counted(summary.searched, "question")
        yield f"The figures of {name} are over its own {own}, so they cannot be compared."
    if summary.empty and not summary.read:
        yield f"{name} had no hit for {counted(summary.empty, 'question')}."
    if summary.usd_per_thousand == 0 and not summary.read:
        yield f"{name} is counted as free. If it has a price, set its usd_per_call and use --restart."
