"""Records as JSON Lines or CSV."""

import csv
import unicodedata
from collections.abc import Iterable
from typing import TYPE_CHECKING, TextIO

import msgspec

from groundwire.plugin import strip_invisible
from groundwire_cli import output

if TYPE_CHECKING:
    from groundwire import CallRecord

_OF_CALL = (
    "id",
    "started_at",
    "conversation",
    "tool",
    "request",
    "outcome",
    "error",
    "provider",
    "cached",
    "usd",
)
_OF_SOURCE = ("title", "url", "source", "published_at", "retrieved_at", "snippet", "search_provider")


def write_json_lines(records: Iterable["CallRecord"], file: TextIO) -> None:
    """Write each record whole."""
    file.writelines(output.as_json(record) + "\n" for record in records)


def write_csv(records: Iterable["CallRecord"], file: TextIO) -> None:
    """Write a row for each source, and one for each call that has none."""
    file.write("\ufeff")  # Without this mark Excel takes the file for the local code page.
    rows = csv.writer(file, quoting=csv.QUOTE_ALL)
    rows.writerow(_OF_CALL + _OF_SOURCE)
    for record in map(msgspec.to_builtins, records):
        for number, source in enumerate(record["sources"] or [{}]):
            # A call's price stands on its first row only, so that the column sums to the spend.
            call = record if number == 0 else record | {"usd": None}
            rows.writerow(
                [_inert(call[name]) for name in _OF_CALL] + [_inert(source.get(n)) for n in _OF_SOURCE]
            )


def _inert(value: object) -> object:
    """Keep a spreadsheet from running text as a formula."""
    if not isinstance(value, str):
        return value
    text = strip_invisible(value)
    return f"'{text}" if unicodedata.normalize("NFKC", text.lstrip()[:1]) in ("=", "+", "-", "@") else text
