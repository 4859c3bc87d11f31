"""A report as one HTML page that needs no network and runs no script."""

from base64 import b64encode
from collections.abc import Iterable
from hashlib import sha256
from importlib.resources import files
from urllib.parse import urlsplit

import attrs
import jinja2
from markupsafe import Markup

from groundwire.integration import counted, duration
from groundwire.plugin import strip_invisible
from groundwire_compare.answers import ModelAnswer
from groundwire_compare.prose import answer_html
from groundwire_compare.report import (
    ACCURACY,
    MEASURES,
    ComparisonReport,
    Measure,
    ModelSummary,
    QuestionAnswers,
)
from groundwire_compare.trials import SearchTrial

_VERDICTS = {
    "likely_supported": ("good", "Likely supported"),
    "likely_unsupported": ("doubt", "Likely unsupported"),
    "misquoted": ("bad", "Misquoted"),
    "never_shown": ("never", "Never shown"),
    "unchecked": ("plain", "Not checked"),
    "listed": ("listed", "Listed only"),
}
"""Each verdict's class and name."""


@attrs.frozen
class _Bar:
    """One model's line in a chart. Positions are in per cent."""

    model: str
    text: str
    length: float | None
    dots: list[float]


def page_of(report: ComparisonReport, title: str) -> str:
    """Return the whole page."""
    folder = files(__package__)
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: strip_invisible(value) if type(value) is str else value,
    )
    environment.filters |= {"host": _web_host, "counted": counted, "duration": duration}
    style = (folder / "page.css").read_text(encoding="utf-8")
    results = [
        result
        for row in report.questions
        for result in (*row.answers.values(), *row.trials.values())
        if result
    ]
    return environment.from_string((folder / "page.html").read_text(encoding="utf-8")).render(
        report=report,
        title=title,
        days=sorted({result.finished_at.date() for result in results}),
        style=Markup(style),
        style_hash=b64encode(sha256(style.encode()).digest()).decode(),
        measures={measure.key: measure for measure in MEASURES},
        charts=[(m, _bars(report, m)) for m in MEASURES if m is not ACCURACY and m.key != "citations"],
        leaders=_leaders(report),
        verdicts=_VERDICTS,
        shares=_shares,
        state=_state,
        trial_state=_trial_state,
        searches=list(dict.fromkeys(each.provider for each in report.providers)),
        has_problem=_has_problem,
        answer_html=answer_html,
    )


def _web_host(url: str) -> str:
    """Return the host of an http or https URL. Nothing else becomes a link."""
    try:
        return (urlsplit(url).hostname or "") if url.lower().startswith(("http://", "https://")) else ""
    except ValueError:
        return ""


def _bars(report: ComparisonReport, measure: Measure) -> list[_Bar]:
    each = [[v for v in map(measure.of, report.averaged(s)) if v is not None] for s in report.models]
    scale = 100 / (max((value for values in each for value in values), default=0) or 1)
    bars = []
    for summary, values in zip(report.models, each, strict=True):
        mean = summary.averages[measure.key]
        text = measure.spelled(mean) if summary.answered else "no answers"
        dots = sorted({round(value * scale * 2) / 2 for value in values})
        bars.append(_Bar(summary.model, text, None if mean is None else round(mean * scale, 1), dots))
    return bars


def _leaders(report: ComparisonReport) -> set[tuple[str, str]]:
    """Return the best model by each measure that has a better end, where all are known and not all tie."""
    leaders = set()
    for measure in MEASURES:
        values = {s.model: s.averages[measure.key] for s in report.models if s.comparable}
        known = [value for value in values.values() if value is not None]
        spelled = {model: measure.spelled(value) for model, value in values.items()}
        is_ranked = measure is ACCURACY or measure.key in ("tokens", "cost", "seconds")
        if is_ranked and len(known) == len(values) and len(set(spelled.values())) > 1:
            best = measure.spelled(max(known) if measure is ACCURACY else min(known))
            leaders |= {(model, measure.key) for model in values if spelled[model] == best}
    return leaders


def _shares(summary: ModelSummary) -> Iterable[tuple[str, int, float, float]]:
    """Yield each verdict with its count, and where its share of the bar begins and how long it is."""
    total, before = sum(summary.verdicts.values()), 0
    for verdict in _VERDICTS:
        if count := summary.verdicts.get(verdict):
            yield verdict, count, round(100 * before / total, 2), round(100 * count / total, 2)
            before += count


def _state(result: ModelAnswer | None) -> tuple[str, str]:
    """Return a class and a few words that sum up a result."""
    if result is None:
        return "listed", "not asked"
    if result.error:
        return "bad", "failed"
    checked = result.supported + result.doubted
    if not checked:
        return "plain", "unchecked" if result.citations else "uncited"
    return "doubt" if result.doubted else "good", f"{result.supported}/{checked}"


def _trial_state(trial: SearchTrial | None) -> tuple[str, str]:
    if trial is None or trial.error:
        return ("bad", "failed") if trial else ("listed", "not asked")
    if trial.found is None or not trial.hits:
        return "plain" if trial.hits else "doubt", counted(trial.hits, "hit")
    return ("good", f"in hit {trial.rank}") if trial.found else ("doubt", "not shown")


def _has_problem(row: QuestionAnswers) -> bool:
    faulty = any(
        each and (each.error or each.doubted or each.correct is False) for each in row.answers.values()
    )
    missed = any(each and (each.error or each.found is False) for each in row.trials.values())
    return faulty or missed or bool(row.evidence_differed)
