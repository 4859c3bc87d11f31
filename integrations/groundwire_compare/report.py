"""A comparison's figures."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean

import attrs

from groundwire.integration import counted, dollars, duration
from groundwire_compare.answers import ModelAnswer
from groundwire_compare.providers import ProviderSummary, providers_report
from groundwire_compare.scoring import Score, findable, holds, words_of
from groundwire_compare.standings import in_common, verdicts
from groundwire_compare.trials import SearchTrial

_MOST_WORDS = 8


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
    """With its provider, in a comparison that names them."""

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

    score: Score | None = None
    """How many of the answers that were averaged hold the expected one."""


@attrs.frozen(kw_only=True)
class QuestionAnswers:
    """One question, with each model's result, or None where it was not asked."""

    question: str
    answers: dict[str, ModelAnswer | None]

    in_common: bool
    """It counts towards the averages."""

    evidence_differed: list[str]
    """The queries and URLs that did not give every model the same."""

    expected: tuple[str, ...] = ()

    trials: dict[str, SearchTrial | None] = attrs.field(factory=dict)
    """Under the name of each `ProviderSummary`."""


@attrs.frozen(kw_only=True)
class ComparisonReport:
    """All that a comparison found."""

    mode: str
    models: list[ModelSummary]
    questions: list[QuestionAnswers]
    notes: list[str]
    providers: list[ProviderSummary] = attrs.field(factory=list)
    provider_notes: list[str] = attrs.field(factory=list)

    def averaged(self, summary: ModelSummary) -> list[ModelAnswer]:
        """Return the answers behind a model's averages."""
        return _averaged(self.questions, summary.model, summary.comparable)


def report_on(
    questions: Mapping[str, tuple[str, ...]],
    model_ids: Mapping[str, str],
    results: Mapping[tuple[str, str], ModelAnswer],
    mode: str,
    providers: Sequence[str],
    trials: Mapping[tuple[str, str], SearchTrial],
) -> ComparisonReport:
    """Average over the questions that all models answered, so that none gains by failing the hard ones."""
    answered = {
        model: {q for q in questions if (result := results.get((q, model))) and not result.error}
        for model in model_ids
    }
    working, common = in_common(answered)
    searchers, provider_notes = providers_report(list(questions), providers, trials)
    rows = []
    for question, expected in questions.items():
        answers = {model: results.get((question, model)) for model in model_ids}
        rows.append(
            QuestionAnswers(
                question=question,
                answers=answers,
                in_common=question in common,
                evidence_differed=_differing(answers.values()),
                expected=expected,
                trials={each.name: trials.get((question, each.name)) for each in searchers},
            )
        )
    summaries = [_summary(rows, *named, named[0] in working) for named in model_ids.items()]
    marks = {model: {q: results[q, model].correct for q in common} for model in working}
    notes = [*verdicts(marks), *_notes(summaries, rows)]
    (provider_notes if providers else notes).extend(_on_expected(questions, searched=bool(providers)))
    return ComparisonReport(
        mode=mode,
        models=summaries,
        questions=rows,
        notes=notes,
        providers=searchers,
        provider_notes=provider_notes,
    )


def _on_expected(questions: Mapping[str, tuple[str, ...]], *, searched: bool) -> Iterable[str]:
    """Say where matching words is a poor test."""
    known = {question: expected for question, expected in questions.items() if expected}
    if searched and not known:
        yield "No question has an expected answer, so nothing is scored. Add a column headed 'answer'."
    counts = {
        "no answer is expected, so nothing is scored": len(questions) - len(known),
        "a yes, a no or a letter is expected, which is not looked for in results": sum(
            searched and not findable(expected) for expected in known.values()
        ),
        "the expected answer stands in the question, so finding it says little": sum(
            holds(question, findable(expected)) for question, expected in known.items()
        ),
        f"the expected answer has over {_MOST_WORDS} words, which seldom match word for word": sum(
            all(len(words_of(each).split()) > _MOST_WORDS * (1 if " " in each else 2) for each in expected)
            for expected in known.values()
        ),
    }
    yield from (
        f"For {counted(number, 'question')}, {why}." for why, number in counts.items() if number and known
    )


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
        score=Score.over(result.correct for result in averaged),
    )


def _if_known(combine: Callable[[list[float]], float], values: Iterable[float | None]) -> float | None:
    given = list(values)
    known = [value for value in given if value is not None]
    return combine(known) if known and len(known) == len(given) else None


def _differing(results: Iterable[ModelAnswer | None]) -> list[str]:
    last_shown: dict[tuple[str, str, str | None], dict[str, str]] = defaultdict(dict)
    for result in results:
        if result and not result.error:
            for call in result.calls:
                last_shown[call.asked, call.request, result.search][result.model] = call.shown
    return [request for (_, request, _), shown in last_shown.items() if len(set(shown.values())) > 1]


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
