"""The part of a page that one fetch asks for."""

import attrs

from groundwire.errors import InvalidRequest
from groundwire.text.passages import select_passages


@attrs.frozen
class Excerpt:
    """Part of a page, and what was left out."""

    text: str
    next_start: int | None
    note: str | None
    total_chars: int


def excerpt(
    content: str, visible_text: str | None, *, query: str | None, find: str | None, start: int, max_chars: int
) -> Excerpt:
    """Return the matches of `find`, else the passages for `query`, else the content from `start` on."""
    total = len(content)
    if wanted := find or query:
        text = select_passages(visible_text or content, wanted, max_chars)
        return Excerpt(text, None, f"The best passages of {total} characters.", total)
    if start and not 0 < start < total:
        raise InvalidRequest(f"start={start} is outside the page, which has {total} characters.")
    end = min(start + max_chars, total)
    if end == total:
        return Excerpt(
            content[start:], None, f"Characters {start}-{end} of {total}." if start else None, total
        )
    return Excerpt(
        content[start:end], end, f"Characters {start}-{end} of {total}. Continue with start={end}.", total
    )
