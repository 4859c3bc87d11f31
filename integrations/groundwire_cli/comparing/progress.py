"""How far a comparison has come: a bar for each model on a terminal, and elsewhere a line for each answer."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from textwrap import shorten

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from groundwire import strip_invisible
from groundwire_cli import output
from groundwire_cli.comparing.results import Result


@contextmanager
def progress(left: Mapping[str, int]) -> Iterator[Callable[[Result], None]]:
    """Give the function to call with each result. `left` is the number of questions for each model."""
    bars = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        disable=not sys.stderr.isatty(),
    )
    tasks = {model: bars.add_task(strip_invisible(model), total=number) for model, number in left.items()}
    numbers, total = count(1), sum(left.values())

    def advance(result: Result) -> None:
        bars.advance(tasks[result.model])
        question = " ".join(result.question.split())
        how = f"failed: {shorten(result.error, 200)}" if result.error else output.duration(result.seconds)
        line = (
            f"[{next(numbers)}/{total}] {result.model}: {question[:60]}{'…' * (len(question) > 60)} ({how})"
        )
        if bars.disable:
            output.tell(line)
        elif result.error:
            bars.console.print(
                strip_invisible(line), style="yellow", markup=False, highlight=False, emoji=False
            )

    if bars.disable:
        yield advance
        return
    with bars:
        yield advance
