"""What a vendor's own hosted search showed its model."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from groundwire._base.urls import host_of
from groundwire._types.messages import HostedCall, Message, Text
from groundwire._types.records import Evidence
from groundwire._types.results import Source


def hosted_evidence(messages: Iterable[Message], now: datetime, provider: str) -> Iterator[Evidence]:
    """Yield what a vendor's own search showed its model. That text is sealed, so at most a part is known."""

    def evidence(url: str, title: str, text: str, read: bool) -> Evidence:
        source = Source(
            title=title,
            url=url,
            source=host_of(url),
            published_at=None,
            retrieved_at=now,
            snippet="" if read else text,
            search_provider=None if read else provider,
        )
        return Evidence(source=source, seen="read" if read else "snippet", text=text or None)

    listed: set[str] | None = None
    for part in (part for message in messages for part in message.parts):
        if isinstance(part, HostedCall):
            listed = set() if listed is None else listed
            for hit in part.hits:
                listed.add(hit.url)
                yield evidence(hit.url, hit.title, hit.text, part.tool == "web_fetch")
        elif isinstance(part, Text) and listed is not None:
            # OpenAI lists a search's hits only on request, but cites nothing else.
            for cited in part.citations:
                if cited.url not in listed:
                    listed.add(cited.url)
                    yield evidence(cited.url, cited.title, cited.cited_text, read=False)
