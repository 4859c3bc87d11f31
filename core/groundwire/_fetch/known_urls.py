"""`known_urls_only`: a model may open only what it was given, so it cannot send data out in a URL."""

from collections.abc import Iterator

from groundwire._base.urls import canonical_url, host_of, with_credentials_of
from groundwire._runtime.records import ConversationRecords, Records
from groundwire._text.links import urls_in
from groundwire._types.records import CallRecord
from groundwire.errors import UnknownUrl


async def known_spelling(url: str, records: Records, conversation: str | None) -> str:
    """Return the URL as the conversation was given it, or refuse it.

    The model's own spelling is never requested: data would fit in what `canonical_url` ignores.
    """
    if conversation is None:
        raise UnknownUrl(
            "Only URLs from the user or from a tool result may be opened (known_urls_only), and outside a "
            "conversation there are none. The application must take its tools from web.conversation()."
        )
    kept, host = ConversationRecords(records, conversation), host_of(url).removeprefix("www.")
    if url not in (known := await kept.user_urls()):
        known += (shown for record in await kept.calls() for shown in _shown_by(record, host))
    if url in known:
        return url
    wanted = canonical_url(url)
    if same := next((each for each in known if canonical_url(each) == wanted), None):
        return with_credentials_of(url, same)
    raise UnknownUrl(
        "Only URLs that the user gave or a tool result showed may be opened (known_urls_only). "
        "Copy one exactly, or search for the page first."
    )


def _shown_by(record: CallRecord, host: str) -> Iterator[str]:
    is_search = record.tool == "search"
    for source in record.sources:
        yield source.url
        shown = (source.snippet, source.passages) if is_search else (record.text,)
        text = " ".join(filter(None, (source.title, *shown)))
        if host in text.lower() or "xn--" in host:
            # A snippet may quote the query, which the model wrote.
            echoed = set(map(canonical_url, urls_in(record.request))) if is_search else set()
            yield from (url for url in urls_in(text) if not echoed or canonical_url(url) not in echoed)
