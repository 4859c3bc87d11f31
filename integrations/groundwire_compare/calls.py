"""What the records of one answer say of its searches and fetches."""

from groundwire import CallRecord
from groundwire_compare.answers import CallSummary, opened_by
from groundwire_compare.setups import digest

_MODELS_OWN_FAULTS = ("invalid_request", "policy")


def search_outage(records: list[CallRecord]) -> str | None:
    """Return the last error if every search failed, by no fault of the model's."""
    searches = [r for r in records if r.tool == "search" and r.outcome not in _MODELS_OWN_FAULTS]
    if searches and all(record.outcome != "ok" for record in searches):
        return searches[-1].error or searches[-1].outcome
    return None


def summaries(records: list[CallRecord]) -> tuple[CallSummary, ...]:
    """The pages that a search reads are part of that call, and are opened only for the first to make it."""
    opened = {record.id: opened_by(record, records) for record in records}
    within = {page.id for pages in opened.values() for page in pages}
    return tuple(_call(record, opened[record.id]) for record in records if record.id not in within)


def _call(record: CallRecord, opened: list[CallRecord]) -> CallSummary:
    sources = [(s.url, s.title, s.snippet, *filter(None, [s.passages])) for s in record.sources]
    return CallSummary(
        tool=record.tool,
        request=record.request,
        error=None if record.outcome == "ok" else record.error or record.outcome,
        usd=sum(each.usd + each.usd_saved for each in (record, *opened)),
        asked=digest(record.tool, record.request, dict(record.options)),
        shown=digest(record.outcome, sources, record.text if record.tool == "fetch" else None),
    )
