"""`groundwire usage`."""

from datetime import datetime
from typing import TYPE_CHECKING, Any

import attrs
import click

from groundwire.integration import dollars, duration
from groundwire_cli import options, output

if TYPE_CHECKING:
    from groundwire import Usage

_SUMMED = ("calls", "cached_calls", "attempts", "failed_attempts", "usd", "usd_saved")
_HEADINGS = ["Provider", "Calls", "Cached", "Requests", "Failed", "Spent", "Saved", "Median", "p95"]


@click.command("usage")
@click.option("--since", type=options.when, help="From this UTC day on: a date, or an age such as 7d.")
@options.json_option
@options.config_option
def command(since: datetime | None, as_json: bool) -> None:
    """Show spend, cache hits, savings and latency by provider."""
    usages: list[Usage] = options.open_web().usage(since.date() if since else None)
    rows = [_with_hit_rate(attrs.asdict(usage)) for usage in usages]
    total = _with_hit_rate({field: round(sum(row[field] for row in rows), 6) for field in _SUMMED})
    if as_json:
        output.show_json({"providers": rows, "total": total})
    elif not rows:
        output.tell("No calls are recorded.")
    else:
        lines: list[list[output.Span]] = [[row["provider"] or "(unanswered)", *_cells(row)] for row in rows]
        lines.append([(cell, "bold") for cell in ("Total", *_cells(total))])
        output.show_table(_HEADINGS, lines, numbers=_HEADINGS[1:])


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
