"""From a provider's JSON to hits."""

from collections.abc import Sequence
from datetime import UTC, tzinfo
from typing import Any

from groundwire.errors import Outage
from groundwire.plugin.provider import Hit
from groundwire.plugin.replies import dig, parse_date
from groundwire.text.clean import html_to_text

__all__ = ["find_rows", "html_to_text", "read_hits"]


def find_rows(body: Any, path: str, *, or_only: Sequence[str] = ()) -> list[Any]:
    """Return the list of results at a dotted path, or raise `Outage` if the body is not a search reply.

    A null list means no hits. So does a missing one, if the body holds one of the fields `or_only`.
    """
    parent, _, name = path.rpartition(".")
    holder = dig(body, parent) if parent else body
    rows = dig(holder, name)
    if isinstance(rows, list):
        return rows
    if isinstance(holder, dict):
        is_empty = rows is None and (name in holder or _holds_any(body, or_only))
    else:
        is_empty = holder is None and _holds_any(body, or_only)
    if not is_empty:
        raise Outage(f"answered without a list of results at {path!r}; check its base_url and any proxy")
    return []


def read_hits(
    rows: Sequence[Any],
    *,
    url: str = "url",
    title: str = "title",
    snippet: str | Sequence[str] = "snippet",
    date: str = "",
    zone: tzinfo = UTC,
    html: Sequence[str] = (),
) -> list[Hit]:
    """Make a hit of each row that has a URL, given the names of its fields.

    Of several names for the snippet the first with text counts, and a list of texts is joined.
    The fields named in `html` hold HTML, and are made into text.
    If there are rows and none has a URL, the reply is not understood, and that is an `Outage`.
    """
    for name in html:
        rows = [
            row | {name: html_to_text(_text(row.get(name)))} if isinstance(row, dict) else row for row in rows
        ]
    hits = [
        Hit(
            url=_text(address).strip(),
            title=_text(row.get(title)).strip(),
            snippet=_text(row.get(snippet)) if isinstance(snippet, str) else _first_text(row, snippet),
            published_at=parse_date(row.get(date), zone),
        )
        for row in rows
        if isinstance(row, dict) and isinstance(address := row.get(url), str) and address.strip()
    ]
    if rows and not hits:
        raise Outage(f"answered with results that have no {url!r}; its API may have changed")
    return hits


def _holds_any(body: Any, paths: Sequence[str]) -> bool:
    return any(dig(body, path) is not None for path in paths)


def _first_text(row: dict[str, Any], names: Sequence[str]) -> str:
    return next(filter(None, (_text(row.get(name)) for name in names)), "")


def _text(value: object) -> str:
    if isinstance(value, str):
        # Encoding drops half a surrogate pair, which nothing could store or print.
        text = value if value.isascii() else value.encode(errors="ignore").decode()
        return text.rstrip().lstrip("\r\n") if "\n" in text else text.strip()
    if isinstance(value, list):
        parts = [text for part in value if isinstance(part, str) and (text := _text(part))]
        return ("\n…\n" if any("\n" in part for part in parts) else " … ").join(parts)
    return ""
