"""`groundwire search`."""

from typing import TYPE_CHECKING, Any

import click

import groundwire
from groundwire.integration import counted, dollars
from groundwire_cli import options, output

if TYPE_CHECKING:
    from groundwire import SearchResults


@click.command("search")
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
@click.option("--max-chars", type=int, help="The size of the result that a model would be shown.")
@options.fresh_option
@options.conversation_option
@options.json_option
@options.config_option
def command(
    query: tuple[str, ...],
    folder: str | None,
    providers: tuple[str, ...],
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
    access = options.within(options.open_web(folder=folder, providers=providers), conversation)
    with output.working("Searching" if folder is None else "Indexing what changed, and searching"):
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
