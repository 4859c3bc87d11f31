"""`groundwire ask`."""

from typing import TYPE_CHECKING, Any

import click

from groundwire import strip_invisible
from groundwire_cli import options, output

if TYPE_CHECKING:
    from groundwire import Answer, Step, Web

_ENDINGS = {
    "length": "The answer is cut off at the model's limit of tokens.",
    "refusal": "The model declined to answer.",
    "rounds": "The model had to answer from what it had, at the limit of rounds.",
    "budget": "The model had to answer from what it had, at the limit of the budget.",
}


@click.command("ask")
@click.argument("question", nargs=-1, required=True)
@click.option("-m", "--model", metavar="NAME", help="A [models.NAME] table; needless if there is only one.")
@click.option(
    "--mode",
    type=click.Choice(["quick", "agentic", "deep"]),
    default="agentic",
    help="One search, the model's own searches (the default), or a planned report.",
)
@click.option("--max-rounds", type=int, help="How often the model may call tools.")
@click.option("--max-usd", type=float, help="The most to spend on the model and searches.")
@options.folder_option
@options.provider_option
@options.conversation_option
@options.json_option
@options.config_option
def command(
    question: tuple[str, ...],
    model: str | None,
    folder: str | None,
    providers: tuple[str, ...],
    conversation: str | None,
    as_json: bool,
    **how: Any,
) -> None:
    """Have a model search, read and answer, with citations.

    The answer goes to standard output as it is written, and progress to standard error.
    """
    web = options.open_web(folder=folder, providers=providers)
    stream = _Stream()
    try:
        answer = web.conversation(conversation).ask(
            " ".join(question),
            model=model or _only_model(web),
            on_text=None if as_json else stream.write,
            on_event=stream.tell,
            **how,
        )
    finally:
        stream.end_line()
    if as_json:
        output.show_json(answer.as_dict())
    else:
        _sum_up(answer)


def _only_model(web: "Web") -> str:
    names = list(web.settings.models)
    if len(names) == 1:
        return names[0]
    choice = (
        f"one of {', '.join(names)}" if names else "the name of a [models.NAME] table in the settings file"
    )
    raise click.UsageError(f"Give --model, with {choice}.")


class _Stream:
    """The model's text, kept apart from the lines of progress."""

    def __init__(self) -> None:
        self._last = "\n"

    def write(self, text: str) -> None:
        # Whether a joiner or a variation selector is needed depends on the character before it.
        before = strip_invisible(self._last)
        if visible := strip_invisible(before + text).removeprefix(before):
            print(visible, end="", flush=True)
            self._last = visible[-1]

    def end_line(self) -> None:
        if self._last != "\n":
            self.write("\n")

    def tell(self, step: "Step") -> None:
        self.end_line()
        output.tell((str(step), "yellow" if step.kind in ("error", "limit") else "dim"))


def _sum_up(answer: "Answer") -> None:
    output.tell()
    if ending := _ENDINGS.get(answer.stop):
        output.note(ending)
    facts = [
        output.counted(len(answer.citations), "citation"),
        output.counted(len(answer.actions), "tool call"),
        output.counted(answer.tokens.total, "token"),
        f"{output.dollars(answer.tool_cost)} for searches"
        if answer.cost is None
        else output.dollars(answer.cost),
        output.duration(answer.seconds),
    ]
    output.tell((f"{', '.join(facts)}.", "dim"))
    output.tell((f"To go on, or to verify: --conversation {answer.conversation}", "dim"))
