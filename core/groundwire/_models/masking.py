"""A model's words without the keys in them. Some proxies report their errors, key and all, as such words."""

from functools import partial
from itertools import accumulate
from typing import Any

import attrs

from groundwire._base.secrets import Secrets, Span, shifted
from groundwire._types.exchange import ReasoningDelta, Reply, StreamEvent, TextDelta
from groundwire._types.messages import Message, Opaque, Part, Text, ToolResult, with_strings


class MaskedEvents:
    """Masks the events of one reply. The deltas of its text still add up to its message's."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._text, self._reasoning = secrets.stream(), secrets.stream()
        self._opening: tuple[Part, ...] = ()

    def of(self, event: StreamEvent) -> list[StreamEvent]:
        """Return what may be shown once this event has come."""
        if isinstance(event, ReasoningDelta):
            return [ReasoningDelta(thought)] if (thought := self._reasoning.feed(event.text)) else []
        shown: list[StreamEvent] = []
        if self._reasoning.held and (isinstance(event, Reply) or event.text.strip()):
            shown.append(ReasoningDelta(self._reasoning.flush()))
        if isinstance(event, Reply):
            reply = attrs.evolve(event, message=without_keys(event.message, self._secrets))
            return [*shown, *self._delta(self._text.flush()), reply]
        if event.opening:
            self._opening = _masked_parts(event.opening, self._secrets)
        text = self._text.feed(event.text)
        return shown + ([event] if text and text is event.text and not self._opening else self._delta(text))

    def _delta(self, text: str) -> list[StreamEvent]:
        if not text:
            return []
        opening, self._opening = self._opening, ()
        return [TextDelta(text, opening=opening)]


def without_keys(message: Message, secrets: Secrets) -> Message:
    """Mask every part. Citations move with their text, and `with_keys` makes the reasoning valid again."""
    return Message(message.role, _masked_parts(message.parts, secrets))


def with_keys(message: Message, secrets: Secrets, origin: str) -> Message:
    """Return a message with its reasoning as the model at this origin signed it."""
    restore = partial(secrets.restore, origin=origin)
    parts = (
        with_strings(part, restore) if isinstance(part, Opaque) and not part.essential else part
        for part in message.parts
    )
    return Message(message.role, tuple(parts))


def _masked_parts(parts: tuple[Part, ...], secrets: Secrets) -> tuple[Any, ...]:
    pieces = [part.text for part in parts if isinstance(part, Text)]
    spans = secrets.find("".join(pieces))
    texts = zip(
        secrets.redact_pieces(pieces) if spans else pieces,
        accumulate(map(len, pieces), initial=0),
        strict=False,
    )
    masked: list[Part] = []
    for part in parts:
        if isinstance(part, Text):
            masked.append(_retold(part, *next(texts), spans, secrets))
        elif isinstance(part, ToolResult):
            masked.append(attrs.evolve(part, content=_masked_parts(part.content, secrets)))
        elif isinstance(part, Opaque) and not part.essential:
            masked.append(with_strings(part, partial(secrets.redact_content, restorable_for=part.origin)))
        else:
            masked.append(with_strings(part, secrets.redact_content))
    return tuple(masked)


def _retold(part: Text, text: str, origin: int, spans: list[Span], secrets: Secrets) -> Text:
    move = partial(shifted, spans=spans, origin=origin)
    citations = (
        attrs.evolve(cited, start=move(cited.start), end=min(move(cited.end), len(text)))
        for cited in part.citations
    )
    rest = with_strings((tuple(citations), part.extra), secrets.redact_content)
    return Text(text, *rest)
