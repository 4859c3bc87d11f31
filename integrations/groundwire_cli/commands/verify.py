"""`groundwire verify`."""

from typing import TYPE_CHECKING, BinaryIO

import click

import groundwire
from groundwire_cli import options, output
from groundwire_cli.output import Exit

if TYPE_CHECKING:
    from groundwire import Verification


@click.command("verify")
@click.argument("file", type=click.File("rb"), default="-")
@click.option(
    "--conversation", metavar="ID", required=True, help="The one that was shown the sources; `ask` prints it."
)
@click.option("--judge", metavar="MODEL", help="Ask this configured model as well.")
@options.json_option
@options.config_option
def command(file: BinaryIO, conversation: str, judge: str | None, as_json: bool) -> None:
    """Check an answer's citations against what was shown.

    The answer is read from FILE, or from standard input. The exit code is 1 if a citation is in doubt.
    """
    shown = options.open_web().conversation(conversation)
    # First, because in a pipe from `ask` the sources are on record only when the answer has come.
    answer = text_of(file, "answer")
    if not shown.sources():
        output.note(f"The conversation {conversation!r} has no sources on record. Is its id right?")
    with output.working("Checking"):
        verification = shown.verify(answer, judge=judge)
    if as_json:
        output.show_json(verification.as_dict())
    else:
        _show(verification)
    if not verification.ok:
        raise click.exceptions.Exit(Exit.CHECK_FAILED)


def text_of(file: BinaryIO, what: str) -> str:
    """Read a question or an answer in whatever encoding it was saved."""
    if file.isatty():
        output.tell((f"Paste the {what}, then press Ctrl-D (Ctrl-Z on Windows).", "dim"))
    try:
        document = groundwire.read_document(file.read(), "", content_type="text/markdown")
    except groundwire.FetchError as error:
        raise groundwire.InvalidRequest(f"The {what} must be text or Markdown. {error}") from None
    return document.visible_text or document.content  # With its front matter, which may cite too.


def _show(verification: "Verification") -> None:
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
