"""`known_urls_only`: a model may open only what it was given, so it cannot send data out in a URL."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import msgspec

from groundwire._base.urls import canonical_url, host_of, with_credentials_of
from groundwire._contracts.stores import RecordFilter
from groundwire._text.links import urls_in
from groundwire._types.records import CallRecord
from groundwire.errors import UnknownUrl

if TYPE_CHECKING:
    from groundwire._runtime.call import Call

USER_URLS = "user_urls"
"""The journal in which a conversation keeps the URLs that its user gave."""


async def known_spelling(call: "Call", url: str) -> str:
    """Return the URL as the conversation was given it, or refuse it.

    The model's own spelling is never requested: data would fit in what `canonical_url` ignores.
    """
    conversation, engine = call.caller.conversation, call.engine
    if conversation is None:
        raise UnknownUrl(
            "Only URLs from the user or from a tool result may be opened (known_urls_only), and outside a "
            "conversation there are none. The application must take its tools from web.conversation()."
        )
    namespace, host = engine.settings.namespace, host_of(url).removeprefix("www.")
    journal = await engine.records.entries(namespace, conversation, USER_URLS)
    known = [given for entry in journal for given in msgspec.json.decode(entry)]
    if url not in known:
        records = await engine.records.calls(RecordFilter(namespace=namespace, conversation=conversation))
        known += (shown for record in records for shown in _shown_by(record, host))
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
        text = f"{source.title} {source.snippet if is_search else record.text or ''}"
        if host in text.lower() or "xn--" in host:
            # A snippet may quote the query, which the model wrote.
            echoed = set(map(canonical_url, urls_in(record.request))) if is_search else set()
            yield from (url for url in urls_in(text) if not echoed or canonical_url(url) not in echoed)
