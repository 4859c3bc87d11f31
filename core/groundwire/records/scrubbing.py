"""What a record may hold."""

from collections.abc import Callable
from typing import Any

import attrs

from groundwire.plugin.records import CallRecord
from groundwire.results import Source


def scrubbed(record: CallRecord, scrub: Callable[[str], str]) -> CallRecord:
    """Pass each text of a record that came from a caller or from the web through `scrub`."""

    def source(given: Source) -> Source:
        return attrs.evolve(
            given, url=scrub(given.url), title=scrub(given.title), snippet=scrub(given.snippet)
        )

    texts = [record.request, repr(record.options), record.error or "", record.text or ""]
    for each in record.sources:
        texts += each.url, each.title, each.snippet
    if scrub(joined := "\n".join(texts)) == joined:
        return record
    return attrs.evolve(
        record,
        request=scrub(record.request),
        options=in_strings(record.options, scrub),
        error=record.error and scrub(record.error),
        text=record.text and scrub(record.text),
        sources=tuple(map(source, record.sources)),
    )


def in_strings(value: Any, change: Callable[[str], str]) -> Any:
    """Change each string of a JSON value."""
    if isinstance(value, dict):
        return {name: in_strings(each, change) for name, each in value.items()}
    if isinstance(value, list):
        return [in_strings(each, change) for each in value]
    return change(value) if isinstance(value, str) else value
