"""`groundwire search` and `groundwire fetch`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import groundwire
from groundwire.integration import counted, dollars
from groundwire_cli import options, output

if TYPE_CHECKING:
    from groundwire import SearchResults

_WHOLE = 10**9


@click.command()
@click.argument("query", nargs=-1, required=True)
@options.folder_option
@options.provider_option
@click.option("-n", "--count", "--max-results", type=int, help="How many hits.")
@click.option("--freshness-days", type=int, metavar="DAYS", help="Only pages published this recently.")
@click.option(
    "--domain", "--allowed-domain", "allowed", metavar="HOST", multiple=True, help="Only this site."
)
@click.option(
    "--block", "--blocked-domain", "blocked", metavar="HOST", multiple=True, help="Never this site."
)
@click.option("--language", metavar="TAG", help="Such as de or zh-TW.")
@click.option("--country", metavar="CODE", help="Where the user is, such as DE.")
@click.option("--region", help="The user's region.")
@click.option("--city", help="The user's city.")
@click.option("--timezone", metavar="NAME", help="The user's time zone, such as Europe/Berlin.")
@click.option("--read", is_flag=True, help="Also open the top hits, and show their best passages.")
@click.option("--max-chars", type=int, help="The size of the result that a model would be shown.")
@options.fresh_option
@options.conversation_option
@options.json_option
def search(
    query: tuple[str, ...],
    allowed: tuple[str, ...],
    blocked: tuple[str, ...],
    conversation: str | None,
    as_json: bool,
    **filters: Any,
) -> None:
    """Search the web, or a folder.

    --provider, --domain and --block may be repeated.
    """
    place = {part: filters.pop(part) for part in ("country", "region", "city", "timezone")}
    access = options.open_access(conversation)
    with output.working(
        "Searching" if options.given("folder") is None else "Indexing what changed, and searching"
    ):
        results = access.search(
            " ".join(query),
            allowed_domains=allowed,
            blocked_domains=blocked,
            location=groundwire.Location(**place) if any(place.values()) else None,
            **filters,
        )
    if as_json:
        output.show_json(results.as_dict())
        return
    output.show_sources(results)
    for note in results.notes:
        output.note(note)
    output.tell((_summary(results), "dim"))


def _summary(results: "SearchResults") -> str:
    parts = [f"{counted(len(results), 'hit') if results else 'No hits'} from {results.provider}"]
    if results.cached:
        parts.append("cached")
    if results.usd:
        parts.append(dollars(results.usd))
    return ", ".join(parts) + "."


@click.command()
@click.argument("url")
@click.option("--query", metavar="TEXT", help="Show the passages that best answer this.")
@click.option("--find", metavar="TEXT", help="Show each match of this, in context.")
@click.option("--start", type=int, default=0, help="Go on from this character.")
@click.option("--full", is_flag=True, help="Show all the visible text, with every link.")
@click.option("--max-chars", type=int, help="The most characters to show. A file or a pipe gets all.")
@options.folder_option
@options.fresh_option
@options.conversation_option
@options.json_option
def fetch(url: str, conversation: str | None, as_json: bool, **part: Any) -> None:
    """Read a page or a PDF as Markdown.

    With --folder, URL is the path or the file:// address of one of that folder's files.
    """
    # Without a scheme, a path's first part would be looked up as a host.
    if os.path.isfile(url):  # noqa: PTH113 (`Path.is_file` raises for a long URL)
        if options.given("folder") is None:
            raise click.UsageError(
                f"{url} is a file. To read it, name its folder with --folder. For a site, begin with https://."
            )
        url = Path(url).resolve().as_uri()
    access = options.open_access(conversation)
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
    if page.outline:
        output.tell(page.outline)


def _with_bold_headings(markdown: str) -> list[output.Span]:
    spans: list[output.Span] = []
    in_code = False
    for line in markdown.splitlines(keepends=True):
        in_code ^= line.startswith("```")
        spans.append((line, "bold") if line.startswith("#") and not in_code else line)
    return spans
