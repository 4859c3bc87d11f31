"""`groundwire sources` and `groundwire usage`."""

import io
import os
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, TextIO

import attrs
import click

from groundwire import InvalidRequest
from groundwire.integration import counted, dollars, duration
from groundwire_cli import options, output
from groundwire_cli.export import write_csv, write_json_lines

if TYPE_CHECKING:
    from groundwire import CallRecord

_DEFAULT = click.core.ParameterSource.DEFAULT
_WHEN = "a date, or an age such as 7d."
_conversation_option = click.option("--conversation", metavar="ID", help="Only this conversation's calls.")
_before_option = click.option("--before", type=options.when, help=f"Only calls before {_WHEN}")
_limit_option = click.option(
    "-n", "--limit", type=click.IntRange(1), default=20, metavar="N", help="How many calls (20)."
)
_SUMMED = ("calls", "cached_calls", "attempts", "failed_attempts", "usd", "usd_saved")
_HEADINGS = ["Calls", "Cached", "Requests", "Failed", "Spent", "Saved", "Median", "p95"]


def _filters(function: Callable[..., None]) -> Callable[..., None]:
    since_option = click.option("--since", type=options.when, help=f"Only calls since {_WHEN}")
    return _conversation_option(since_option(_before_option(function)))


@click.group(invoke_without_command=True, subcommand_metavar="[COMMAND]")
@_filters
@_limit_option
@options.json_option
@click.pass_context
def sources(context: click.Context, /, **given: Any) -> None:
    """List, search, export and prune the record of sources.

    With no command, it lists the latest calls.
    """
    if context.invoked_subcommand is None:
        context.invoke(list_calls, **given)
        return
    # Ignoring a filter that stands before the command would have `prune` remove more than was meant.
    name = context.invoked_subcommand
    takes = {parameter.name for parameter in sources.commands[name].params}
    early = {key: value for key, value in given.items() if context.get_parameter_source(key) != _DEFAULT}
    if early.keys() - takes:
        raise click.UsageError(f"An option before {name!r} does not apply to it.")
    context.default_map = {name: early}


@sources.command("list")
@_filters
@_limit_option
@options.json_option
def list_calls(limit: int, as_json: bool, containing: str | None = None, **which: Any) -> None:
    """List the latest calls with their sources."""
    found = options.open_web().records(containing=containing, **which)
    records = list(islice(found, limit))
    more = next(found, None) is not None
    if as_json:
        output.show_json({"records": records, "more": more})
        return
    wanted = (containing or "").casefold()
    for record in records:
        _show_heading(record)
        matching = [s for s in record.sources if wanted in f"{s.url}\n{s.title}\n{s.snippet}".casefold()]
        for source in matching or record.sources:
            output.show_link(source.url, indent=2, title=source.title)
        output.show()
    if more:
        output.note("There are older calls; --limit shows more.")
    elif not records:
        output.tell("No records.")


@sources.command("search")
@click.argument("text", nargs=-1, required=True)
@_filters
@_limit_option
@options.json_option
@click.pass_context
def search_calls(context: click.Context, /, text: tuple[str, ...], **given: Any) -> None:
    """List the calls whose query, URLs, titles or snippets hold TEXT."""
    context.invoke(list_calls, containing=" ".join(text), **given)


@sources.command()
@click.argument("record_id", metavar="ID")
@options.json_option
def show(record_id: str, as_json: bool) -> None:
    """Show one call: its attempts, sources and text."""
    record = next(options.open_web().records(id=record_id), None)
    if record is None:
        raise InvalidRequest(f"There is no record {record_id!r}. `groundwire sources` lists the ids.")
    if as_json:
        output.show_json(record)
        return
    _show_heading(record)
    for attempt in record.attempts:
        cost = f"{duration(attempt.seconds)}, {dollars(attempt.usd)}"
        output.show((f"{attempt.provider}: {attempt.error or attempt.outcome} ({cost})", "dim"), indent=2)
    output.show()
    output.show_sources(record.sources)
    if record.withheld:
        output.note("This provider's results may not be stored, so only their URLs were kept.")
    elif record.text:
        output.show(("The text that was shown", "bold"))
        output.show(record.text)


@sources.command()
@_filters
@click.option("--containing", metavar="TEXT", help="Only calls that `search` finds with this.")
@click.option(
    "--format", "kind", type=click.Choice(["jsonl", "csv"]), help="By default the file's, or jsonl."
)
@click.option("-o", "--output", "path", type=click.Path(dir_okay=False), help="Write to this file.")
def export(kind: str | None, path: str | None, **which: Any) -> None:
    """Write records as JSON Lines or CSV, oldest first."""
    records = options.open_web().records(newest=False, **which)
    first = list(islice(records, 1))  # A store that cannot be read must not cost the file that is there.
    is_csv = kind == "csv" if kind else (path or "").lower().endswith(".csv")
    with _utf8(path) as file:
        (write_csv if is_csv else write_json_lines)(chain(first, records), file)


@sources.command()
@_conversation_option
@_before_option
@click.option("-y", "--yes", is_flag=True, help="Do not ask on a terminal.")
@options.json_option
def prune(conversation: str | None, before: datetime | None, yes: bool, as_json: bool) -> None:
    """Remove old records, or one conversation's. Spend totals stay."""
    if (conversation is None) == (before is None):
        raise click.UsageError("Give either --before or --conversation.")
    web = options.open_web()
    if not yes and sys.stdin.isatty():
        which = f"from before {before:%Y-%m-%d %H:%M %Z}" if before else f"of {conversation!r}"
        click.confirm(f"Remove the records {which} for good?", abort=True, err=True)
    removed = web.prune(before) if before else web.conversation(conversation).delete()
    if as_json:
        output.show_json({"removed": removed})
    else:
        output.show(f"Removed {counted(removed, 'record')}.")


@sources.command()
@click.argument("url")
@options.json_option
def move(url: str, as_json: bool) -> None:
    """Carry all records, histories and totals to PostgreSQL at URL.

    It can be run again to carry over what came since. The old store is left as it is.
    Give the password in PGPASSWORD, to keep it out of the shell's history.
    """
    target = options.open_web(records={"store": "postgres", "url": url})
    with output.working("Copying records"):
        copied = options.open_web().copy_records_to(target)
    if as_json:
        output.show_json({"copied": copied})
        return
    output.show(f"Copied {counted(copied, 'new record')}.")
    output.note('To use them, set store = "postgres" and url under [records] in the settings file.')


def _show_heading(record: "CallRecord") -> None:
    output.show((f"{record.started_at:%Y-%m-%d %H:%M} {record.tool}  ", "dim"), (record.request, "bold"))
    facts = [
        record.id,
        record.provider,
        record.cached and "cached",
        record.usd and dollars(record.usd),
    ]
    facts.append(record.conversation and f"conversation {record.conversation}")
    output.show((", ".join(fact for fact in facts if isinstance(fact, str)), "dim"), indent=2)
    if record.outcome != "ok":
        output.show((record.error or record.outcome, "red"), indent=2)


def _utf8(path: str | None) -> AbstractContextManager[TextIO]:
    if path is None or path == "-":
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        return nullcontext(sys.stdout)
    return open(path, "w", encoding="utf-8", newline="", opener=lambda p, flags: os.open(p, flags, 0o600))


@click.command()
@click.option("--since", type=options.when, help="From this UTC day on: a date, or an age such as 7d.")
@click.option("--key", metavar="NAME", help="Only the calls of this server key or account.")
@_conversation_option
@click.option(
    "--by",
    type=click.Choice(["provider", "key", "conversation"]),
    default="provider",
    help="What each row stands for (provider).",
)
@options.json_option
def usage(since: datetime | None, key: str | None, conversation: str | None, by: str, as_json: bool) -> None:
    """Show spend, cache hits, savings and latency by provider, key or conversation."""
    web, day = options.open_web(), since.date() if since else None
    view = (
        web.limited(account=key)
        if conversation is None
        else web.limited(account=key).conversation(conversation)
    )
    if by == "provider":
        rows = [_with_hit_rate(attrs.asdict(usage)) for usage in view.usage(day)]
        total = _summed(rows)
    else:
        groups = view.usage_by("account" if by == "key" else "conversation", day)
        rows = [{by: name, **_summed(list(map(attrs.asdict, group)))} for name, group in groups.items()]
        rows.sort(key=lambda row: -row["usd"])
        # A call may stand under several accounts, or under none.
        total = _summed(list(map(attrs.asdict, view.usage(day))))
    if as_json:
        output.show_json({f"{by}s": rows, "total": total})
    elif not total["calls"]:
        output.tell("No calls are recorded.")
    else:
        headings = [by.title(), *(_HEADINGS if by == "provider" else _HEADINGS[:-2])]
        lines: list[list[output.Span]] = [[row[by] or "(unanswered)", *_cells(row)] for row in rows]
        lines.append(
            [(cell, "bold") for cell in ("Total" if by == "provider" else "All calls", *_cells(total))]
        )
        output.show_table(headings, [line[: len(headings)] for line in lines], numbers=headings[1:])


def _summed(rows: list[dict[str, Any]]) -> dict[str, Any]:
    return _with_hit_rate({field: round(sum(row[field] for row in rows), 6) for field in _SUMMED})


def _with_hit_rate(row: dict[str, Any]) -> dict[str, Any]:
    return row | {"hit_rate": row["cached_calls"] / row["calls"] if row["calls"] else None}


def _cells(row: dict[str, Any]) -> list[str]:
    return [
        f"{row['calls']:,}",
        "" if row["hit_rate"] is None else f"{row['hit_rate']:.0%}",
        f"{row['attempts']:,}",
        f"{row['failed_attempts']:,}",
        dollars(row["usd"]),
        dollars(row["usd_saved"]),
        duration(row.get("median_seconds")),
        duration(row.get("p95_seconds")),
    ]
