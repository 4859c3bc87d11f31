"""Estimating a request's tokens without the model's tokenizer."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import attrs
import msgspec

from groundwire._types.exchange import Request
from groundwire._types.messages import HostedCall, Media, Part, Text, ToolCall, ToolResult

_FRAME_CHARS = 80
"""What a part's role, id and markup are taken to cost."""

_MEDIA_CHARS = 5000

_SMALLEST_SAMPLE = 1500
"""The tokens of a shorter request are mostly its template's."""


class Size(NamedTuple):
    """Text, in two classes whose tokens differ severalfold."""

    ascii: int

    other: int
    """The bytes that UTF-8 adds for other characters: one for a Cyrillic letter, two for a Chinese sign."""

    has_media: bool = False
    """Then the characters say little of the tokens."""


@attrs.frozen
class Rates:
    """Tokens for each unit of a `Size`. The defaults are on the high side for today's tokenizers."""

    ascii: float = 0.3
    other: float = 1.0

    def tokens(self, size: Size) -> int:
        return round(self.ascii * size.ascii + self.other * size.other)

    def fitted(self, size: Size, tokens: int) -> "Rates":
        """Return rates that give this count. The class that weighs more in it takes more of the change."""
        is_sample = size.ascii + size.other >= _SMALLEST_SAMPLE and not size.has_media
        if not is_sample or not _LOWEST.tokens(size) < tokens < _HIGHEST.tokens(size):
            return self
        plain, other = self.ascii * size.ascii, self.other * size.other
        step = (tokens - plain - other) / (plain**2 + other**2)
        return Rates(
            round(min(max(self.ascii * (1 + step * plain), _LOWEST.ascii), _HIGHEST.ascii), 4),
            round(min(max(self.other * (1 + step * other), _LOWEST.other), _HIGHEST.other), 4),
        )


# A count outside these is no tokenizer's: some servers make one up, or leave out what they had cached.
_LOWEST, _HIGHEST = Rates(0.14, 0.15), Rates(1.1, 2.0)

THRIFTY = Rates(0.21, 0.2)
"""What a good tokenizer needs for prose."""


def size_of(request: Request, origin: str) -> Size:
    """Measure what the model at this origin would be sent."""
    texts = [request.system, msgspec.json.encode(request.tools).decode()]
    parts = [part for message in request.messages for part in message.parts]
    plain, other, media = _FRAME_CHARS * len(parts), 0, 0
    for text in (*texts, *_texts(parts, origin)):
        if text is None:
            media += 1
        elif text.isascii():
            plain += len(text)
        else:
            plain += len(text.encode("ascii", "ignore"))
            other += len(text.encode(errors="replace")) - len(text)
    return Size(plain + media * _MEDIA_CHARS, other, bool(media))


def _texts(parts: Iterable[Part], origin: str) -> Iterator[str | None]:
    """Yield None for what is no text."""
    for part in parts:
        if isinstance(part, Text):
            yield part.text
        elif isinstance(part, ToolCall):
            yield from (part.id, part.name, part.arguments)
        elif isinstance(part, ToolResult):
            yield from _texts(part.content, origin)
        elif isinstance(part, HostedCall):
            yield from (part.printed, *(f"{hit.title}{hit.url}{hit.text}" for hit in part.hits))
        elif isinstance(part, Media) or part.essential:
            yield None
        elif part.origin == origin:
            yield str(part.data)
