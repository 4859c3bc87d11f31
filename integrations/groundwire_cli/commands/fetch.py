"""`groundwire fetch`."""

import sys
from typing import Any

import click

from groundwire_cli import options, output

_WHOLE = 10**9


@click.command("fetch")
@click.argument("url")
@click.option("--query", metavar="TEXT", help="Show the passages that best answer this.")
@click.option("--find", metavar="TEXT", help="Show each match of this, in context.")
@click.option("--start", type=int, default=0, help="Go on from this character.")
@click.option("--max-chars", type=int, help="The most characters to show. A file or a pipe gets all.")
@options.folder_option
@options.fresh_option
@options.conversation_option
@options.json_option
@options.config_option
def command(url: str, folder: str | None, conversation: str | None, as_json: bool, **part: Any) -> None:
    """Read a page or a PDF as Markdown.

    With --folder, URL is the file:// address of one of that folder's hits.
    """
    access = options.within(options.open_web(folder=folder), conversation)
    # The note that says what was cut goes to standard error, so a file would not show that it is a part.
    if not (as_json or sys.stdout.isatty() or part["query"] or part["find"]) and part["max_chars"] is None:
        part["max_chars"] = _WHOLE
    with output.working("Reading"):
        page = access.fetch(url, **part)
    if as_json:
        output.show_json(page.as_dict())
        return
    if page.title:
        output.show((page.title, "bold"), output.dated(page.published_at))
    output.show_link(page.url)
    output.show()
    output.show(*_with_bold_headings(page.content))
    if page.note:
        output.note(page.note)


def _with_bold_headings(markdown: str) -> list[output.Span]:
    spans: list[output.Span] = []
    in_code = False
    for line in markdown.splitlines(keepends=True):
        in_code ^= line.startswith("```")
        spans.append((line, "bold") if line.startswith("#") and not in_code else line)
    return spans
