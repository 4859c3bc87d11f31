"""`groundwire compare`."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from groundwire import ConfigError
from groundwire_cli import options, output
from groundwire_cli.exits import Exit

if TYPE_CHECKING:
    from groundwire import Web
    from groundwire_cli.comparing.contest import Contest
    from groundwire_cli.comparing.report import Report


@click.command("compare")
@click.argument("path", metavar="QUESTIONS", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@click.option("-m", "--model", "models", metavar="NAME", multiple=True, required=True, help="Repeat it.")
@click.option("--column", metavar="NAME", help="The heading, number or JSON field of the questions.")
@click.option(
    "--mode", type=click.Choice(["quick", "agentic", "deep"]), default="agentic", help="As for `ask`."
)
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
@options.config_option
def command(
    path: str,
    models: tuple[str, ...],
    column: str | None,
    concurrency: int,
    place: Path | None,
    restart: bool,
    folder: str | None,
    providers: tuple[str, ...],
    as_json: bool,
    **how: Any,
) -> None:
    """Put the same questions to several models, over the same evidence.

    QUESTIONS is a file of lines, CSV or JSON Lines, or - for standard input. The same command goes on after
    an interruption, and tries failed answers again.
    """
    from groundwire_cli.comparing.contest import Contest
    from groundwire_cli.comparing.evidence import PinnedEvidence
    from groundwire_cli.comparing.page import page_of
    from groundwire_cli.comparing.report import report_on
    from groundwire_cli.comparing.results import ResultLog

    source = "standard input" if path == "-" else click.format_filename(path, shorten=True)
    questions = _questions(path, source, column)
    usual = options.open_web(folder=folder, providers=providers)
    model_ids = _checked(usual, models, needs_prices=how["max_usd"] is not None)

    place = place or Path(f"{'questions' if path == '-' else Path(path).stem}-comparison")
    place.mkdir(mode=0o700, parents=True, exist_ok=True)
    held, log, page = place / "evidence.sqlite", ResultLog(place / "answers.jsonl"), place / "report.html"
    _private(held)
    evidence = click.get_current_context().with_resource(closing(PinnedEvidence(held)))
    if restart:
        log.path.unlink(missing_ok=True)
        evidence.clear()
    web = options.open_web(folder=folder, providers=providers, **evidence.settings_over(usual.settings))
    _private(log.path)
    contest = Contest(web, questions, list(model_ids), how, log)
    interrupted = not _run(contest, concurrency)

    report = report_on(questions, model_ids, contest.results, how["mode"])
    _private(page)
    page.write_text(page_of(report, source), encoding="utf-8", newline="\n")
    if as_json:
        _show_json(report, page)
    else:
        _show_table(report)
    output.tell(("Side by side: ", "dim"), click.format_filename(page))
    if unfinished := sum(standing.failed + standing.not_asked for standing in report.models):
        missing = output.counted(unfinished, "missing answer")
        output.note(f"Run it again{', without --restart,' * restart} to get the {missing}.")
    if interrupted or not any(standing.answered for standing in report.models):
        raise click.exceptions.Exit(Exit.INTERRUPTED if interrupted else Exit.SERVICE)


def _private(path: Path) -> None:
    """Create a file for its owner alone, as the records are. A folder that was there may be open to all."""
    if not path.exists():
        path.touch(mode=0o600)


def _questions(path: str, source: str, column: str | None) -> list[str]:
    from groundwire_cli.comparing.questions import read_questions

    with click.open_file(path, "rb") as file:
        listed = read_questions(file, source, column)
    questions = list(dict.fromkeys(listed))
    if repeats := len(listed) - len(questions):
        output.note(f"Left out {output.counted(repeats, 'repeated question')}.")
    return questions


def _checked(web: "Web", models: tuple[str, ...], *, needs_prices: bool) -> dict[str, str]:
    """Return each model's id, having found a wrong name or setting before anything is spent or discarded."""
    from groundwire.history import Tokens
    from groundwire_cli.comparing.contest import clients_of

    web.explain_settings()
    clients = clients_of(web, models)
    for name, client in clients.items():
        if needs_prices and client.cost(Tokens()) is None:
            raise ConfigError(
                f"--max-usd needs prices. Set usd_per_million_input and usd_per_million_output in "
                f"[models.{name}], or limit the work with --max-rounds."
            )
    return {name: client.model for name, client in clients.items()}


def _run(contest: "Contest", concurrency: int) -> bool:
    """Say whether it came to its end."""
    import asyncio

    from groundwire_cli.comparing.progress import progress

    if kept := [result.finished_at for result in contest.results.values() if not result.error]:
        output.note(
            f"Keeping {output.counted(len(kept), 'answer')} given since {min(kept):%Y-%m-%d %H:%M} UTC. "
            "--restart begins anew."
        )
    if contest.set_aside:
        output.note(f"Not counting {output.counted(contest.set_aside, 'answer')} given under other settings.")
    try:
        with progress({model: len(contest.left_for(model)) for model in contest.clients}) as advance:
            asyncio.run(contest.run(concurrency, advance))
    except KeyboardInterrupt:
        return False
    return True


def _show_json(report: "Report", page: Path) -> None:
    import attrs

    output.show_json(attrs.asdict(report, recurse=False) | {"page": str(page.resolve())})


def _show_table(report: "Report") -> None:
    from groundwire_cli.comparing.report import MEASURES

    # Models are few and measures many, so a column for each model is what fits a terminal.
    standings = report.models
    rows: list[list[output.Span]] = [
        ["Answered", *(f"{standing.answered}/{len(report.questions)}" for standing in standings)],
        ["Failed", *((str(standing.failed), "red" if standing.failed else "") for standing in standings)],
    ]
    rows += [
        [
            measure.heading,
            *(measure.spelled(s.averages[measure.key]) if s.answered else "-" for s in standings),
        ]
        for measure in MEASURES
    ]
    names = [standing.model for standing in standings]
    output.show_table(["Average answer", *names], rows, numbers=names)
    output.tell()
    for note in report.notes:
        output.note(note)
