"""Sources, as a person reads them."""

from collections.abc import Iterable
from datetime import datetime
from typing import TYPE_CHECKING

from groundwire_cli import output

if TYPE_CHECKING:
    from groundwire import Source


def show_sources(sources: Iterable["Source"]) -> None:
    """Write each source's title, date, URL and snippet."""
    for number, source in enumerate(sources, 1):
        output.show(
            (f"{number:>2}. ", "dim"), (source.title or source.source, "bold"), dated(source.published_at)
        )
        output.show_link(source.url, indent=4)
        if source.snippet:
            output.show(source.snippet, indent=4)
        output.show()


def dated(published_at: datetime | None) -> output.Span:
    """Return the date as it follows a title."""
    return (f"  {published_at:%Y-%m-%d}", "dim") if published_at else ""
