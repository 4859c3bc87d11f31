"""`groundwire compare`."""

import sys
from contextlib import nullcontext
from itertools import count
from pathlib import Path
from textwrap import shorten
from typing import TYPE_CHECKING, Any

import attrs
import click

from groundwire.integration import counted, duration
from groundwire.plugin import strip_invisible
from groundwire_cli import options, output
from groundwire_cli.output import Exit

if TYPE_CHECKING:
    from groundwire_compare import Comparison, ComparisonReport, ModelAnswer, SearchTrial


@click.command()
@click.argument("path", metavar="QUESTIONS", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@click.option("-m", "--model", "models", metavar="NAME", multiple=True, help="Repeat it, or leave it out.")
@click.option(
    "-s", "--search", metavar="NAME", multiple=True, help="A provider to compare, or none; repeat it."
)
@click.option("--column", metavar="NAME", help="The heading, number or JSON field of the questions.")
@click.option("--answer-column", metavar="NAME", help="The same for the expected answers.")
@options.mode_option
@click.option("--max-rounds", type=click.IntRange(0, 1000), metavar="N", help="For each answer.")
@click.option("--max-usd", type=click.FloatRange(0, min_open=True), metavar="USD", help="For each answer.")
@click.option(
    "--concurrency",
    type=click.IntRange(1, 64),
    default=4,
    metavar="N",
    help="Questions at once per model (4).",
)
@click.option(
    "-o",
    "--output",
    "place",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="For the page, answers and evidence; QUESTIONS-comparison by default.",
)
@click.option("--restart", is_flag=True, help="Discard that folder's answers and evidence first.")
@options.folder_option
@options.provider_option
@options.json_option
def compare(
    path: str,
    models: tuple[str, ...],
    column: str | None,
    answer_column: str | None,
    concurrency: int,
    place: Path | None,
    restart: bool,
    as_json: bool,
    **how: Any,
) -> None:
    """Put the same questions to several models or providers, over the same evidence.

    QUESTIONS is a file of lines, CSV or JSON Lines, or - for standard input. Expected answers in it are
    scored. With no model, it reports how often each provider showed them. The same command goes on after
    an interruption, and tries what failed again.
    """
    from groundwire_compare import Comparison, read_questions

    source = "standard input" if path == "-" else click.format_filename(path, shorten=True)
    with click.open_file(path, "rb") as file:
        listed = read_questions(file, source, column, answer_column)
    if repeats := len(listed) - len(set(listed)):
        output.note(f"Left out {counted(repeats, 'repeated question')}.")
    place = place or Path(f"{'questions' if path == '-' else Path(path).stem}-comparison")
    settings = options.web_arguments()
    if models and not how["search"] and len(options.given("provider") or ()) > 1:
        output.note("The providers stand in for each other. To compare them, name each with --search.")
    with Comparison(
        listed, models, place, restart=restart, source=source, settings=settings, **how
    ) as comparison:
        _tell_what_is_kept(comparison)
        try:
            report, interrupted = _run(comparison, concurrency), False
        except KeyboardInterrupt:
            report, interrupted = comparison.write_report(), True
    if as_json:
        output.show_json(attrs.asdict(report, recurse=False) | {"page": str(comparison.page.resolve())})
    else:
        if report.providers:
            _show_providers(report)
        if report.models:
            _show_models(report)
    output.tell(("Side by side: ", "dim"), click.format_filename(place / comparison.page.name))
    if unfinished := sum(len(comparison.left_for(name)) for name in comparison.names):
        missing = counted(unfinished, "missing result" if report.providers else "missing answer")
        output.note(f"Run it again{', without --restart,' * restart} to get the {missing}.")
    done = [model.answered for model in report.models] or [each.searched for each in report.providers]
    if interrupted or not any(done):
        raise click.exceptions.Exit(Exit.INTERRUPTED if interrupted else Exit.SERVICE)


def _tell_what_is_kept(comparison: "Comparison") -> None:
    if kept := [answer.finished_at for answer in comparison.answers.values() if not answer.error]:
        output.note(
            f"Keeping {counted(len(kept), 'answer')} given since {min(kept):%Y-%m-%d %H:%M} UTC. "
            "--restart begins anew."
        )
    if others := comparison.set_aside:
        output.note(f"Not counting {counted(others, 'answer')} given under other settings.")


def _run(comparison: "Comparison", concurrency: int) -> "ComparisonReport":
    """Show a bar for each model or provider on a terminal, and elsewhere a line for each answer."""
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    bars = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        console=output.console(sys.stderr),
        transient=True,
    )
    left = {model: len(comparison.left_for(model)) for model in comparison.names}
    tasks = {model: bars.add_task(strip_invisible(model), total=number) for model, number in left.items()}
    numbers, total = count(1), sum(left.values())

    def advance(answer: "ModelAnswer | SearchTrial") -> None:
        bars.advance(tasks[answer.name])
        question = " ".join(answer.question.split())
        how = (
            f"failed: {shorten(answer.error, 200)}" if answer.error else duration(answer.seconds) or "cached"
        )
        line = f"[{next(numbers)}/{total}] {answer.name}: {question[:60]}{'…' * (len(question) > 60)} ({how})"
        if not bars.live.is_started:
            output.tell(line)
        elif answer.error:
            bars.console.print(strip_invisible(line), style="yellow")

    with bars if sys.stderr.isatty() else nullcontext():
        return comparison.run(concurrency, advance, advance)


def _show_providers(report: "ComparisonReport") -> None:
    figures = list(report.providers[0].spelled())
    rows: list[list[output.Span]] = [
        [
            each.name,
            (f"{each.searched}/{len(report.questions)}", "red" if each.failed else ""),
            str(each.score or "–"),
            *each.spelled().values(),
        ]
        for each in report.providers
    ]
    headings = ["Worked", "Answer shown (95% interval)", *figures]
    output.show_table(["Provider", *headings], rows, numbers=headings)
    output.tell()
    for note in report.provider_notes:
        output.note(note)


def _show_models(report: "ComparisonReport") -> None:
    from groundwire_compare.report import MEASURES

    # Models are few and measures many, so a column for each model is what fits a terminal.
    rows: list[list[output.Span]] = [
        ["Answered", *(f"{model.answered}/{len(report.questions)}" for model in report.models)],
        ["Failed", *((str(model.failed), "red" if model.failed else "") for model in report.models)],
    ]
    if any(model.score for model in report.models):
        rows.append(["Correct (95% interval)", *(str(model.score or "-") for model in report.models)])
    rows += [
        [
            measure.heading,
            *(measure.spelled(s.averages[measure.key]) if s.answered else "-" for s in report.models),
        ]
        for measure in MEASURES
    ]
    names = [model.model for model in report.models]
    output.show_table(["Average answer", *names], rows, numbers=names)
    output.tell()
    for note in report.notes:
        output.note(note)
