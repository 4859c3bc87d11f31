"""How values are stored. Stores outlive releases, so a field may be added here but never changed."""

import hashlib
import json
import zlib
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec

from groundwire import Attempt, CallRecord, Source

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def to_micros(moment: datetime) -> int:
    return ((moment if moment.tzinfo else moment.astimezone()) - _EPOCH) // _MICROSECOND


def from_micros(micros: int) -> datetime:
    return _EPOCH + micros * _MICROSECOND


def to_key(name: str) -> str:
    """Escape a name as JSON would, since PostgreSQL's text holds neither NUL nor half a surrogate pair."""
    return _dump(name)[1:-1]


def from_key(key: str) -> str:
    name: str = _load(f'"{key}"')
    return name


def to_text(text: str) -> tuple[bytes, bytes]:
    """Return the hash under which a text is kept, and its bytes."""
    data = text.encode(errors="surrogatepass")
    return hashlib.sha256(data).digest(), data


def compress(data: bytes) -> bytes:
    return zlib.compress(data, 1)


def to_json(record: CallRecord) -> str:
    """Return all of a record but its text."""
    return _dump(
        {
            "id": record.id,
            "namespace": record.namespace,
            "conversation": record.conversation,
            "tool": record.tool,
            "request": record.request,
            "options": dict(record.options),
            "started_at": record.started_at,
            "seconds": record.seconds,
            "outcome": record.outcome,
            "error": record.error,
            "provider": record.provider,
            "cached": record.cached,
            "usd": record.usd,
            "usd_saved": record.usd_saved,
            "withheld": record.withheld,
            "attempts": [
                {
                    "provider": attempt.provider,
                    "started_at": attempt.started_at,
                    "seconds": attempt.seconds,
                    "outcome": attempt.outcome,
                    "error": attempt.error,
                    "usd": attempt.usd,
                }
                for attempt in record.attempts
            ],
            "sources": [
                {
                    "title": source.title,
                    "url": source.url,
                    "source": source.source,
                    "published_at": source.published_at,
                    "retrieved_at": source.retrieved_at,
                    "snippet": source.snippet,
                    "search_provider": source.search_provider,
                }
                for source in record.sources
            ],
        }
    )


def from_json(stored: str, compressed_text: bytes | None) -> CallRecord:
    fields = _load(stored)
    return CallRecord(
        id=fields["id"],
        namespace=fields["namespace"],
        conversation=fields["conversation"],
        tool=fields["tool"],
        request=fields["request"],
        options=fields["options"],
        started_at=datetime.fromisoformat(fields["started_at"]),
        seconds=fields["seconds"],
        outcome=fields["outcome"],
        error=fields["error"],
        provider=fields["provider"],
        cached=fields["cached"],
        usd=fields["usd"],
        usd_saved=fields["usd_saved"],
        withheld=fields["withheld"],
        attempts=tuple(map(_attempt, fields["attempts"])),
        sources=tuple(map(_source, fields["sources"])),
        text=zlib.decompress(compressed_text).decode(errors="surrogatepass") if compressed_text else None,
    )


def may_hold(stored: str, folded: str) -> bool:
    """Rule out, without decoding it, a record in none of whose strings the case-folded text can be."""
    return to_key(folded) in stored.casefold() or "\\ud" in stored  # `json` escapes more than `to_key`.


def _attempt(fields: dict[str, Any]) -> Attempt:
    return Attempt(
        provider=fields["provider"],
        started_at=datetime.fromisoformat(fields["started_at"]),
        seconds=fields["seconds"],
        outcome=fields["outcome"],
        error=fields["error"],
        usd=fields["usd"],
    )


def _source(fields: dict[str, Any]) -> Source:
    return Source(
        title=fields["title"],
        url=fields["url"],
        source=fields["source"],
        published_at=fields["published_at"] and datetime.fromisoformat(fields["published_at"]),
        retrieved_at=datetime.fromisoformat(fields["retrieved_at"]),
        snippet=fields["snippet"],
        search_provider=fields["search_provider"],
    )


def _dump(value: object) -> str:
    try:
        return msgspec.json.encode(value).decode()
    except UnicodeEncodeError:  # Half a surrogate pair, which a model can send and only `json` can escape.
        return json.dumps(msgspec.to_builtins(value))


def _load(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError:
        return json.loads(text)
