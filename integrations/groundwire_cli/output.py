"""Write for a person on a terminal, or plainly for a pipe. Whatever is written stays text."""

import json
import re
import sys
import textwrap
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from enum import IntEnum
from functools import cache
from typing import TYPE_CHECKING, TextIO

import msgspec

from groundwire.plugin import strip_invisible

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

    from groundwire import Source

Span = str | tuple[str, str]
"""Text, or text and the name of a rich style."""

# JSON allows these unescaped, but a terminal may act on them.
_ACTIVE = "[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"


class Exit(IntEnum):
    """What a script can do next."""

    CHECK_FAILED = 1
    USAGE = 2
    CONFIG = 3
    REFUSED = 4
    SERVICE = 5
    PAGE = 6
    TIMEOUT = 7
    SYSTEM = 8
    INTERRUPTED = 130
    CLOSED_PIPE = 141


def show(*spans: Span, indent: int = 0) -> None:
    """Write a line of the result."""
    _write(sys.stdout, spans, indent)


def tell(*spans: Span) -> None:
    """Write a line that is not part of the result: progress, a note or an error."""
    sys.stdout.flush()
    _write(sys.stderr, spans, 0)


def note(text: str) -> None:
    """Tell something that the reader of the result should know."""
    tell(("Note: ", "yellow"), text)


def show_link(url: str, *, indent: int = 0, title: str = "") -> None:
    """Write a URL without breaking it, so that it can be clicked and copied."""
    _write(sys.stdout, [" " * indent, (url, "cyan"), title and f"  {title}"], 0, wrap=False)


def show_sources(sources: Iterable["Source"]) -> None:
    """Write each source's title, date, URL, snippet and passages."""
    for number, source in enumerate(sources, 1):
        show((f"{number:>2}. ", "dim"), (source.title or source.source, "bold"), dated(source.published_at))
        show_link(source.url, indent=4)
        if source.snippet:
            show(source.snippet, indent=4)
        if source.passages:
            show()
            show(source.passages, indent=6)
        show()


def dated(published_at: datetime | None) -> Span:
    """Return the date as it follows a title."""
    return (f"  {published_at:%Y-%m-%d}", "dim") if published_at else ""


def show_json(value: object) -> None:
    """Write attrs classes, dates and JSON values as JSON."""
    print(as_json(value, indent=2, only_ascii=(sys.stdout.encoding or "").lower() != "utf-8"))


def as_json(value: object, *, indent: int | None = None, only_ascii: bool = False) -> str:
    """Return JSON that no terminal acts on."""
    text = json.dumps(msgspec.to_builtins(value), ensure_ascii=only_ascii, indent=indent)
    return re.sub(_ACTIVE, lambda found: f"\\u{ord(found[0]):04x}", text)


def show_table(
    headings: Sequence[str], rows: Iterable[Sequence[Span]], *, numbers: Sequence[str] = ()
) -> None:
    """Write columns, parted by tabs in a pipe. Those named in `numbers` are aligned to the right."""
    if not sys.stdout.isatty():
        print("\t".join(headings))
        for row in rows:
            print("\t".join(" ".join(_plain([cell]).split()) for cell in row))
        return
    from rich.table import Table

    table = Table(box=None, pad_edge=False, header_style="bold dim")
    for heading in headings:
        table.add_column(
            _styled([heading]), justify="right" if heading in numbers else "left", overflow="fold"
        )
    for row in rows:
        table.add_row(*(_styled([cell]) for cell in row))
    console(sys.stdout).print(table)


def working(message: str) -> AbstractContextManager[object]:
    """Show a spinner on a terminal for as long as the block runs."""
    if not sys.stderr.isatty():
        return nullcontext()
    return console(sys.stderr).status(_styled([(message, "dim")]), spinner="line")


def _write(stream: TextIO, spans: Sequence[Span], indent: int, *, wrap: bool = True) -> None:
    if not stream.isatty():
        print(textwrap.indent(_plain(spans), " " * indent), file=stream)
        return
    from rich.padding import Padding

    text = _styled(spans)
    console(stream).print(
        Padding(text, (0, 0, 0, indent), expand=False) if indent else text, soft_wrap=not wrap
    )


def _plain(spans: Sequence[Span]) -> str:
    return strip_invisible("".join(span if isinstance(span, str) else span[0] for span in spans))


def _styled(spans: Sequence[Span]) -> "Text":
    from rich.text import Text

    return Text.assemble(*((_plain([span]), "" if isinstance(span, str) else span[1]) for span in spans))


@cache
def console(stream: TextIO) -> "Console":
    """Return the console of a stream. It takes no text for markup."""
    from rich.console import Console

    return Console(file=stream, highlight=False, markup=False, emoji=False)
