"""A comparison's figures."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean

import attrs

from groundwire.integration import counted, dollars, duration
from groundwire_compare.answers import ModelAnswer


@attrs.frozen
class Measure:
    """Something that is reported of each model."""

    key: str
    heading: str

    of: Callable[[ModelAnswer], float | None]
    """One answer's value, or None where it is unknown."""

    spell: Callable[[float], str] = "{:.1f}".format

    def spelled(self, value: float | None) -> str:
        """Write a value for a person."""
        return "unknown" if value is None else self.spell(value)


def _accuracy(results: Sequence[ModelAnswer]) -> float | None:
    supported, doubted = sum(r.supported for r in results), sum(r.doubted for r in results)
    return supported / (supported + doubted) if supported + doubted else None


ACCURACY = Measure("citation_accuracy", "Citation accuracy", lambda r: _accuracy([r]), "{:.0%}".format)
MEASURES = (
    ACCURACY,
    Measure("citations", "Citations", lambda result: len(result.citations)),
    Measure("rounds", "Rounds", lambda result: result.rounds),
    Measure("searches", "Searches", lambda result: result.count("search")),
    Measure("fetches", "Fetches", lambda result: result.count("fetch")),
    Measure("tokens", "Tokens", lambda r: r.tokens.total if r.tokens else None, "{:,.0f}".format),
    Measure("cost", "Cost", lambda result: result.cost, dollars),
    Measure("seconds", "Time", lambda result: result.seconds, duration),
)


@attrs.frozen(kw_only=True)
class ModelSummary:
    """How one model did."""

    model: str

    model_id: str
    """As its vendor knows it."""

    answered: int
    failed: int
    not_asked: int

    comparable: bool
    """Its averages are over the questions that the comparison has in common, and not over its own."""

    averaged_over: int
    averages: dict[str, float | None]

    verdicts: dict[str, int]
    """The citations of the answers that were averaged."""

    total_cost: float | None


@attrs.frozen(kw_only=True)
class QuestionAnswers:
    """One question, with each model's result, or None where it was not asked."""

    question: str
    answers: dict[str, ModelAnswer | None]

    in_common: bool
    """It counts towards the averages."""

    evidence_differed: list[str]
    """The queries and URLs that did not give every model the same."""


@attrs.frozen(kw_only=True)
class ComparisonReport:
    """All that a comparison found."""

    mode: str
    models: list[ModelSummary]
    questions: list[QuestionAnswers]
    notes: list[str]

    def averaged(self, summary: ModelSummary) -> list[ModelAnswer]:
        """Return the answers behind a model's averages."""
        return _averaged(self.questions, summary.model, summary.comparable)


def report_on(
    questions: Sequence[str],
    model_ids: Mapping[str, str],
    results: Mapping[tuple[str, str], ModelAnswer],
    mode: str,
) -> ComparisonReport:
    """Average over the questions that all models answered, so that none gains by failing the hard ones."""
    answered = {
        model: {q for q in questions if (result := results.get((q, model))) and not result.error}
        for model in model_ids
    }
    # A model that hardly works must not shrink what the others are judged on.
    most = max(map(len, answered.values()))
    working = [model for model in model_ids if 2 * len(answered[model]) > most]
    common = set.intersection(*(answered[model] for model in working)) if working else set()
    rows = []
    for question in questions:
        answers = {model: results.get((question, model)) for model in model_ids}
        rows.append(
            QuestionAnswers(
                question=question,
                answers=answers,
                in_common=question in common,
                evidence_differed=_differing(answers.values()),
            )
        )
    summaries = [_summary(rows, *named, bool(common) and named[0] in working) for named in model_ids.items()]
    return ComparisonReport(mode=mode, models=summaries, questions=rows, notes=list(_notes(summaries, rows)))


def _averaged(rows: list[QuestionAnswers], model: str, comparable: bool) -> list[ModelAnswer]:
    results = (row.answers[model] for row in rows if row.in_common or not comparable)
    return [result for result in results if result and not result.error]


def _summary(rows: list[QuestionAnswers], model: str, model_id: str, comparable: bool) -> ModelSummary:
    answers, averaged = _averaged(rows, model, False), _averaged(rows, model, comparable)
    not_asked = sum(row.answers[model] is None for row in rows)
    averages = {measure.key: _if_known(fmean, map(measure.of, averaged)) for measure in MEASURES}
    return ModelSummary(
        model=model,
        model_id=model_id,
        answered=len(answers),
        failed=len(rows) - len(answers) - not_asked,
        not_asked=not_asked,
        comparable=comparable,
        averaged_over=len(averaged),
        averages=averages | {ACCURACY.key: _accuracy(averaged)},
        verdicts=dict(Counter(citation.verdict for result in averaged for citation in result.citations)),
        total_cost=_if_known(sum, (result.cost for result in answers)),
    )


def _if_known(combine: Callable[[list[float]], float], values: Iterable[float | None]) -> float | None:
    given = list(values)
    known = [value for value in given if value is not None]
    return combine(known) if known and len(known) == len(given) else None


def _differing(results: Iterable[ModelAnswer | None]) -> list[str]:
    last_shown: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for result in results:
        if result and not result.error:
            for call in result.calls:
                last_shown[call.asked, call.request][result.model] = call.shown
    return [request for (_, request), shown in last_shown.items() if len(set(shown.values())) > 1]


def _notes(summaries: list[ModelSummary], rows: list[QuestionAnswers]) -> Iterable[str]:
    common = sum(row.in_common for row in rows)
    compared = [summary.model for summary in summaries if summary.comparable]
    if 0 < common < len(rows):
        who = "every model" if len(compared) == len(summaries) else " and ".join(compared)
        yield f"Averages are over the {common:,} of {len(rows):,} questions that {who} answered."
    for summary in summaries:
        if failures := [r for row in rows if (r := row.answers[summary.model]) and r.error]:
            last = max(failures, key=lambda result: result.finished_at)
            yield f"{summary.model} failed {counted(len(failures), 'question')}. Last: {last.error}"
        if summary.answered and not summary.comparable:
            own = counted(summary.answered, "answer")
            yield f"The averages of {summary.model} are over its own {own}, so they cannot be compared."
        if summary.answered and summary.total_cost is None:
            yield (
                f"The cost of {summary.model} is unknown: "
                + (
                    "its endpoint reported no tokens."
                    if summary.averages["tokens"] is None
                    else "set its usd_per_million_input and usd_per_million_output."
                )
            )
    if differed := sum(bool(row.evidence_differed) for row in rows):
        yield (
            f"In {counted(differed, 'question')}, the same search or fetch did not give every model "
            "the same result."
        )
