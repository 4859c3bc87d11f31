"""`groundwire ask` and `groundwire verify`."""

import sys
from typing import TYPE_CHECKING, Any, BinaryIO

import click

import groundwire
from groundwire.integration import counted, dollars, duration
from groundwire.plugin import strip_invisible
from groundwire_cli import options, output
from groundwire_cli.output import Exit

if TYPE_CHECKING:
    from groundwire import Answer, Step, Verification, Web

_ENDINGS = {
    "length": "The answer is cut off at the model's limit of tokens.",
    "refusal": "The model declined to answer.",
    "rounds": "The model had to answer from what it had, at the limit of rounds.",
    "budget": "The model had to answer from what it had, at the limit of the budget.",
}


@click.command()
@click.argument("question", nargs=-1, required=True)
@click.option(
    "-m", "--model", metavar="NAME", help="A preset, or a [models.NAME] table. A lone table is the default."
)
@options.mode_option
@click.option("--max-rounds", type=int, help="How often the model may call tools.")
@click.option("--max-usd", type=float, help="The most to spend on the model and searches.")
@click.option("--max-total-tokens", type=int, help="The same in tokens, for a model without prices.")
@options.read_option
@options.folder_option
@options.provider_option
@options.conversation_option
@options.json_option
def ask(
    question: tuple[str, ...], model: str | None, conversation: str | None, as_json: bool, **how: Any
) -> None:
    """Have a model search, read and answer, with citations.

    The answer goes to standard output as it is written, and progress to standard error. A QUESTION of - is
    read from standard input.
    """
    web = options.open_web()
    model, asked, stream = model or _only_model(web), web.conversation(conversation), _AnswerPrinter()
    # Nobody watches a file grow, and it should hold the answer without the model's remarks between calls.
    is_live = not as_json and (sys.stdout.isatty() or not sys.stdout.seekable())
    try:
        answer = asked.ask(
            _text_of(sys.stdin.buffer, "question") if question == ("-",) else " ".join(question),
            model=model,
            on_text=stream.write if is_live else None,
            on_event=stream.tell,
            **how,
        )
        if not is_live and not as_json:
            stream.write(answer.text)
    finally:
        stream.end_line()
    if as_json:
        output.show_json(answer.as_dict())
    else:
        _sum_up(answer, asked.verify(answer.text))


def _only_model(web: "Web") -> str:
    names = list(web.settings.models)
    if len(names) == 1:
        return names[0]
    tables = f"one of {', '.join(names)}" if names else "a [models.NAME] table of the settings file"
    raise click.UsageError(f"Give --model, with {tables}, or a preset such as openai, anthropic or deepseek.")


class _AnswerPrinter:
    """The model's text, kept apart from the lines of progress."""

    def __init__(self) -> None:
        self._last = "\n"
        self._has_paused = False

    def write(self, text: str) -> None:
        if self._has_paused:  # Its line was ended for it, so the turns are one blank line apart.
            text, self._has_paused = text.removeprefix("\n"), False
        # Whether a joiner or a variation selector is needed depends on the character before it.
        before = strip_invisible(self._last)
        if visible := strip_invisible(before + text).removeprefix(before):
            print(visible, end="", flush=True)
            self._last = visible[-1]

    def end_line(self) -> None:
        if self._last != "\n":
            self.write("\n")
            self._has_paused = True

    def tell(self, step: "Step") -> None:
        self.end_line()
        output.tell((str(step), "yellow" if step.kind in ("error", "limit") else "dim"))


def _sum_up(answer: "Answer", verification: "Verification") -> None:
    output.tell()
    if ending := _ENDINGS.get(answer.stop):
        output.note(ending)
    for url in dict.fromkeys(check.url for check in verification.citations if check.seen == "never"):
        if url:
            output.note(f"No search or fetch showed {url}, so it may be invented.")
    facts = [
        counted(len(answer.citations), "citation"),
        counted(len(answer.actions), "tool call"),
        counted(answer.tokens.total, "token"),
        f"{dollars(answer.tool_cost)} for searches" if answer.cost is None else dollars(answer.cost),
        duration(answer.seconds),
    ]
    output.tell((f"{', '.join(facts)}.", "dim"))
    output.tell((f"To go on, or to verify: --conversation {answer.conversation}", "dim"))


@click.command()
@click.argument("file", type=click.File("rb"), default="-")
@click.option(
    "--conversation", metavar="ID", required=True, help="The one that was shown the sources; `ask` prints it."
)
@click.option("--judge", metavar="MODEL", help="Ask this configured model as well.")
@options.json_option
def verify(file: BinaryIO, conversation: str, judge: str | None, as_json: bool) -> None:
    """Check an answer's citations against what was shown.

    The answer is read from FILE, or from standard input. The exit code is 1 if a citation is in doubt.
    """
    shown = options.open_web().conversation(conversation)
    # First, because in a pipe from `ask` the sources are on record only when the answer has come.
    answer = _text_of(file, "answer")
    if not shown.sources():
        output.note(f"The conversation {conversation!r} has no sources on record. Is its id right?")
    with output.working("Checking"):
        verification = shown.verify(answer, judge=judge)
    if as_json:
        output.show_json(verification.as_dict())
    else:
        _show_verification(verification)
    if not verification.ok:
        raise click.exceptions.Exit(Exit.CHECK_FAILED)


def _text_of(file: BinaryIO, what: str) -> str:
    """Read a question or an answer in whatever encoding it was saved."""
    if file.isatty():
        output.tell((f"Paste the {what}, then press Ctrl-D (Ctrl-Z on Windows).", "dim"))
    try:
        document = groundwire.read_document(file.read(), "", content_type="text/markdown")
    except groundwire.FetchError as error:
        raise groundwire.InvalidRequest(f"The {what} must be text or Markdown. {error}") from None
    return document.visible_text or document.content  # With its front matter, which may cite too.


def _show_verification(verification: "Verification") -> None:
    summary, *reports = str(verification).split("\n\n")
    output.show((summary, "bold"))
    for citation, report in zip(verification.citations, reports, strict=True):
        heading, *details = report.split("\n")
        colour = "red" if not citation.ok else "green" if citation.verdict == "likely_supported" else "yellow"
        output.show()
        output.show((heading, colour))
        for detail in details:
            label, _, text = detail.strip().partition(":")
            output.show((f"{label}:", "dim"), text, indent=3)
