"""Migration 1 of a pinned cache: from the `evidence.sqlite` of a comparison of release 0.1.

That held the usual cache's entries under their hashed keys, and the download behind each redirect.
"""

import json
import sqlite3
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

import msgspec

from groundwire import FetchError
from groundwire.plugin import Pin, Readers

_LIFETIME = 100 * 365 * 86400
_HEADER_BYTES = 21
_SECONDS_TO_READ = 60


def pins_in(database: sqlite3.Connection, readers: Readers) -> Iterator[Pin]:
    """Yield its hits and pages. Leases, pacing and rests are left behind."""

    def rows(kind: str) -> Iterator[tuple[str, float, bytes]]:
        query = "SELECT key, expires, value FROM held WHERE key GLOB ? AND value NOTNULL ORDER BY rowid"
        return database.execute(query, (f"{kind}:*",))

    def answers(kind: str) -> Iterator[tuple[str, str]]:
        return ((key, value[_HEADER_BYTES:].decode()) for key, _, value in rows(kind) if value[:1] == b"A")

    for key, hits in answers("search"):
        yield _pin("entry", key, hits)
    pages: dict[str, list[tuple[float, str, str]]] = {}
    for key, page in answers("page"):
        fields = json.loads(page)
        read_at = datetime.fromisoformat(fields["retrieved_at"]).timestamp()
        pages.setdefault(fields["url"], []).append((read_at, key, page))
        if fields["fetcher"] != "pinned":  # Only its key knows by which URL another fetcher was asked.
            yield _pin("entry", key, page)
    redirected = set()
    for key, expires, packed in rows("redirected"):
        url, download, at = key.partition(":")[2], msgspec.msgpack.decode(packed), expires - _LIFETIME
        # The reading that followed is what was shown. None was kept if the redirect forbade storing.
        if same := [each for each in pages.get(download["url"], ()) if 0 <= each[0] - at < _SECONDS_TO_READ]:
            redirected.add(min(same)[1])
            yield _pin("download", url, min(same)[2])
        elif read := _read(download, at, readers):
            yield _pin("download", url, read)
    for url, readings in pages.items():
        yield _pin("download", url, min(readings, key=lambda each: each[1] in redirected)[2])


def _pin(kind: str, name: str, value: str) -> Pin:
    return Pin(json.dumps({kind: name}), value)


def _read(download: dict[str, Any], at: float, readers: Readers) -> str | None:
    body, url, kind = download["body"], download["url"], download["headers"]["content-type"]
    try:
        main = readers.read(body, url, content_type=kind)
        full = readers.read(body, url, content_type=kind, full=True).content if main.abridged else None
    except FetchError:  # No model was shown it either.
        return None
    parts = urlsplit(url)
    port = parts.port or (443 if parts.scheme == "https" else 80)
    page = {
        "url": url,
        "title": main.title,
        "content": main.content,
        "visible_text": full or main.visible_text,
        "published_at": main.published_at and main.published_at.isoformat(),
        "retrieved_at": datetime.fromtimestamp(at, UTC),
        "fetcher": "pinned",
        "hops": [{"origin": f"{parts.scheme}://{parts.netloc}", "host": parts.hostname, "port": port}],
    }
    return msgspec.json.encode(page).decode()
